import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reasonlab.answers.phrases import is_sentence
from reasonlab.answers.reading import read

WHO = "Who designed the bridge?"


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ("It was **José Muñoz**.", "Jose Munoz"),
        ("Soren Lokke", "Søren Løkke"),
        ("It was Jean Paul Rey.", "Jean-Paul Rey."),
        ("O’Neil", "O'Neil"),
        ("J.R.R. Hill", "J. R. R. Hill"),
        ("The answer is Sen. Ida Wells.", "Sen. Ida Wells"),
        ("The answer is Sen. Ida Wells.", "Ida Wells"),
        ("The answer is Cmdr. Ida Wells.", "Cmdr. Ida Wells"),
        ("Ida B. Wells did.", "Ida Wells"),
        ("Ida Wells did.", "Ida Bell Wells"),
        ("Saint Louis", "St. Louis"),
        ("The U.S.A.", "United States"),
        ("In the United Kingdom", "UK"),
        ("It is 88 km long.", "88 kilometres"),
        ("Hague", "The Hague"),
        ("Smith and Sons", "Smith & Sons"),
        ("A light-house.", "lighthouse"),
        ("Zinc", "Zinc (Zn)"),
        ("It opened on March 4th, 1921.", "4 March 1921"),
        ("The answer is Mar. 4, 1921.", "March 4, 1921"),
        ("On the 4th of March, 1921", "1921-03-04"),
        ("1921-03-04", "March 4, 1921"),
        ("25/03/1921", "March 25, 1921"),
        ("March 25, 1921", "03/25/1921"),
        ("On September 3, 1921.", "Sept. 1921"),
        ("ash, elm, oak", "ash elm oak"),
        ("1. ash\n2. elm\n3. oak", "ash elm oak"),
        ("Bo Li, with Al Roy", "Al Roy and Bo Li"),
        ("In 1901, 1905 and 1911.", "1901, 1905, 1911"),
        ("I don't have web access, but it was Ida Wells.", "Ida Wells"),
        ("It was not Al Roy, it was Ida Wells.", "Ida Wells"),
        ("The one who did not sign was Ida Wells.", "Ida Wells"),
        ("Not only Ida Wells worked on it.", "Ida Wells"),
        ("The verdict: not guilty.", "not guilty"),
        ("So the answer is ) ].", ") ]"),
        ("The answer is `}>`", "} >"),
        ("Close them in turn:\n```\n) ]\n```", ") ]"),
        ("unknown", "Unknown"),
        ("I do not know.", "I don't know"),
    ],
)
def test_spelling_does_not_matter(answer, expected):
    assert read(answer, expected, WHO).right


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ("It was not Ida Wells.", "Ida Wells"),
        ("It wasn't designed by Ida Wells.", "Ida Wells"),
        ("Ida Wells is not the designer.", "Ida Wells"),
        ("Ida Wells did not design it. Al Roy did.", "Ida Wells"),
        ("I don't think it was Ida Wells.", "Ida Wells"),
        ("I can't confirm that Ida Wells designed it.", "Ida Wells"),
        ("I have no information about Ida Wells, sorry.", "Ida Wells"),
        ("I'm not sure whether it was Ida Wells.", "Ida Wells"),
        ("I don't know. It might be Ida Wells.", "Ida Wells"),
        ("Did you mean Ida Wells?", "Ida Wells"),
        ("Al Roy or Ida Wells", "Ida Wells"),
        ("Al Roy, rather than Ida Wells.", "Ida Wells"),
        ("I cannot confirm that it opened in 1921.", "1921"),
        ("Al Wells", "Ida Wells"),
        ("March 5, 1921", "March 4, 1921"),
        ("March 14, 1921", "4 March 1921"),
        ("March 1921", "March 4, 1921"),
        ("ash, oak, elm", "ash elm oak"),
        ("ash, elm, fir, oak", "ash elm oak"),
        ("Al Roy", "Al Roy and Bo Li"),
        ("invalid", "valid"),
        ("non-toxic", "toxic"),
        ("not guilty", "guilty"),
        ("So the answer is ) ] >.", ") ]"),
        ("That is not true.", "True"),
        ("Yes or no, who can say?", "no"),
    ],
)
def test_a_denial_a_refusal_or_another_fact_is_wrong(answer, expected):
    assert not read(answer, expected, WHO).right


def test_a_denial_answers_a_question_that_asks_for_one():
    assert read("A shark is not a mammal.", "shark", "Which of these is not a mammal: a whale or a shark?").right


@pytest.mark.parametrize(
    ("question", "answer", "final_answer"),
    [
        ("In what year did it open?", "It opened on 4 March 1921. It closed in 1950.", "1921"),
        ("How many arches did it have in 1950?", "In 1950 it had 7 arches. 2 fell in 1960.", "7"),
        (WHO, "The **bridge** is by **Al Roy**.", "Al Roy"),
    ],
)
def test_a_recalled_fact_comes_before_its_background(question, answer, final_answer):
    expected = "Ida Wells" if question == WHO else "1"
    assert read(answer, expected, question)[:2] == (final_answer, False)


def test_a_sentence_is_told_from_a_name_or_a_list():
    texts = ["The moon has no light of its own", "Bank of England", "ash beech elm fir larch oak yew"]
    assert list(map(is_sentence, texts)) == [True, False, False]


PIECES = [*"AB(){}$*_.,-/=:\n 0159é½²٣", "answer is ", r"\boxed{", "#### ", " or ", "not ", "May ", "e9", '"', "\\"]


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(*[st.lists(st.sampled_from(PIECES), min_size=1, max_size=12).map("".join)] * 2)
def test_any_text_can_be_read_and_meets_itself(answer, expected):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("reasonlab.answers.symbolic.equal", lambda *_: False)
        for each in (expected, "B", "no", "15", "x + 1", "Ida Wells"):
            assert read(answer, each).right in (True, False)
    assert read(answer, answer).right
