import pytest

from reasonlab.answers.reading import read
from reasonlab.answers.sameness import same_answer

PRIME = "Is 221 a prime number?"


def meets(answer, expected, question=""):
    return read(answer, expected, question).right


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ("No, 221 = 13 x 17", "no"),
        ("**No.** It has the factor 13.", "No"),
        ("No it isn't.", "no"),
        ("No 221 is 13 x 17", "no"),
        ("Let me see. Yes, 13 divides it. So the answer is no.", "no"),
        ("It has no divisors, so yes.", "yes"),
        ("13 x 17 = 221. Therefore, 221 is **not** a prime number.", "no"),
        ("221 isn't prime.", "no"),
        ("So, 221 = 13 * 17.\n\nSince 221 has divisors other than 1 and itself, it is not a prime number.", "no"),
        ("Suppose 221 is prime. But 13 divides it, so it's not prime.", "no"),
        ("Nothing divides it. It is therefore a prime.", "yes"),
        ("Not a prime.", "no"),
        ("221 is a prime number, since it is not divisible by 2.", "yes"),
        ('{"answer": false}', "no"),
        ("True", "yes"),
        ("**1,234.0**", "1234"),
        ("That comes to $1,234.", "1234.0"),
        ('```json\n{"answer": 1234}\n```', "1,234"),
        (r"So $\boxed{1{,}234}$ in all, after 3 steps.", "1234"),
        ("42, because 6 x 7 is 42 and not 43", "42"),
        ("42\n\nCheck: 42 / 6 = 7", "42"),
        ("1. Multiply: 282\n2. Subtract: 282 - 19 = 263", "263"),
        ("**Step 1:** 5 + 5\nThe total is **10** apples for 2 people.", "10"),
        ("Final answer: 47 * 6 = 282", "282"),
        ("The answer is 78 * 4. Let me compute that. 78 * 4 = 312. So the final result is 312.", "312"),
        (r"The answer is $(49 + 29) \times 4$. That makes 312.", "312"),
        ("Answer: 50 - 8\nwhich leaves 42", "42"),
        ("The answer is 12 - a dozen.", "12"),
        ("The answer is −5.", "-5"),
        ("10-3 leaves 7", "7"),
        (r"\frac{1}{2}", "0.5"),
        ("About 25%", "25%"),
        ("The agent is 007.", "007"),
        ("The capital is **Paris**.", "paris"),
        ("I would use C++.", "C++"),
        ("(B) 42", "B"),
        ("The correct option is C.", "c"),
        ('{"b": 2, "a": [1]}', '{"a": [1], "b": 2}'),
        ("None", "None"),
        ("By 2? No. By 13? Yes, 13 x 17 = 221. So 221 is not a prime number.", "no"),
        ("- 2: no\n- 3: no\n\nTherefore, **221 is a prime number**.", "yes"),
        ("The answer is C because it is the largest.", "C"),
        ("The answer is 42, since 42 / 6 = 7.", "42"),
        ("The answer is 17 (221 = 13 x 17).", "17"),
        ("Answer: St. Petersburg", "St. Petersburg"),
        ("The answer is J. K. Rowling.", "Rowling"),
        ("Paris. I hope this answer is helpful!", "Paris"),
        (r"\boxed{\frac{-1}{2}}", "-1/2"),
        (r"\boxed{30^\circ}", "30"),
        ("The area is 25 cm^2.", "25"),
        ("9.9 is larger than 9.11.", "9.9"),
        ("答案是北京。", "北京"),
    ],
)
def test_answers_that_meet(answer, expected):
    assert meets(answer, expected, PRIME)


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ("I don't know", "no"),
        ("Yes. It has no divisors.", "no"),
        ("It has no divisors, so 221 is a prime number.", "no"),
        ("To see if 221 is a prime number, divide.", "yes"),
        ("If nothing divides a number, it is prime.", "yes"),
        ("No idea", "no"),
        ("12345", "1234"),
        ("1234.5", "1234"),
        ("-5", "5"),
        ("6 x 7 = 42, minus 2 is 40", "42"),
        ("The answer is 78 * 4.", "78"),
        (r"\boxed{78 \cdot 4}", "4"),
        ("7", "007"),
        ("It is Lyon, not Paris.", "Paris"),
        ("Paris is large. The answer is Lyon.", "Paris"),
        ("Comparison", "Paris"),
        ("I would use C++.", "C#"),
        ("A good pick is B.", "A"),
        ("", "no"),
        (r"From 3 we get \boxed{3\sqrt{2}}", "3"),
        (r"\boxed{2^{10}}", "2"),
        ("5²", "52"),
        ("9.11 is larger than 9.9.", "9.9"),
        ("9" * 5000, "9"),
    ],
)
def test_answers_that_do_not(answer, expected):
    assert not meets(answer, expected, PRIME)


def test_agreement_is_on_what_is_concluded():
    assert same_answer("No.", "221 is not a prime number.", PRIME)
    assert same_answer("6 x 7 = 42", '{"answer": 42}')
    assert same_answer("Paris", "The capital is Paris.")
    assert not same_answer("It is 41.", "It is 42.")
    assert not same_answer("", "")


PERCENT, LARGER = "What is 15% of 240?", "Which is larger, 9.11 or 9.9?"
WORDY = [
    # question, answer, what it commits to, and something in it that it does not
    ("", "Here is the step-by-step answer:\n\n1. Eggs left: 9\n2. She makes **$18**.", "18", "1"),
    ("", "### Answer:\nAfter using 7 eggs, Janet earns $18 per day.", "18", "7"),
    ("", "She makes $18 per day by selling 9 eggs at $2 each.", "18", "2"),
    ("", "The answer is not 18, it is 20.", "20", "18"),
    ("", "<answer>18</answer>\nI used 9 eggs x 2", "18", "2"),
    ("", "18\nExplanation: 9 eggs times $2", "18", "2"),
    ("", "It has **3** r's (positions **3**, **8**, **9**).", "3", "9"),
    ("", "There are three r's.", "3", "1"),
    ("", "1.5 million", "1500000", "1.5"),
    ("How many million?", "1.5 million", "1.5", "1500000"),
    ("", r"$1.5 \times 10^{6}$", "1500000", "1.5"),
    ("", r"\boxed{1,\!234}", "1234", "234"),
    ("", r"\frac12", "0.5", "12"),
    ("", "1½", "1.5", "5.5"),
    ("", "x = –5", "-5", "5"),
    (PERCENT, "**Answer:** 15% of 240 is **36**.", "36", "15"),
    (PERCENT, "36 is 15% of 240.", "36", "240"),
    ("3 boxes hold 4 each.", "That is 12 for the 3 boxes.", "12", "3"),
    (LARGER, "9.9 is larger than 9.11. This is because 0.90 > 0.11.", "9.9", "9.11"),
    (PRIME, "Divisible by 2? No.\nBy 3? No.\nSo it must be prime.", "yes", "no"),
    (PRIME, "No, wait. Actually yes, 221 is prime.", "yes", "no"),
    ("Is it positive or negative?", "**Negative**\n\nThere is a positive note.", "negative", "positive"),
    ("", "It isn't Canberra; it's Sydney.", "Sydney", "Canberra"),
    ("", "Canberra. A common wrong answer is Sydney.", "Canberra", "Lyon"),
    ("", "This is ham, not a spam message.", "ham", "spam"),
    ("", "About 2.5km", "2.5 km", "5 km"),
    ("", "It is x + 1.5", "x+1.5", "x+1"),
    ("", r"\boxed{-\dfrac{\sqrt{3}}{2}}", r"-\frac{\sqrt{3}}{2}", r"\frac{\sqrt{3}}{2}"),
    ("", "The best choice is **B) Paris**.\n\nWhy not:\n- **A) London**\n- **C) Rome**", "B", "C"),
    ("", "The correct option is A. Option B is tempting but wrong.", "A", "B"),
    ("", "Option B is correct. Option A is wrong.", "B", "A"),
    ("", "A. London - no\nB. Paris - yes\n\nI'd go with B.", "B", "A"),
]


@pytest.mark.parametrize(("question", "answer", "committed", "mentioned"), WORDY)
def test_a_wordy_answer_is_read_for_its_conclusion(question, answer, committed, mentioned):
    assert (meets(answer, committed, question), meets(answer, mentioned, question)) == (True, False)


def test_a_hedge_commits_to_nothing():
    assert not any(meets("The answer is 18 or 20", each) for each in ("18", "20"))


def test_sentences_agree_when_they_add_the_same_to_the_question():
    question, reference = "What is the capital of France?", "The capital of France is Paris."
    assert same_answer("It is Paris.", reference, question)
    assert not same_answer("It is Lyon.", reference, question)
