import pytest

from reasonlab.answers.reading import read

QUESTION = "Which gas is noble?\nA. Oxygen\nB. Neon\nC. Carbon dioxide\nD. None of the above"


@pytest.mark.parametrize("question", [QUESTION, ""])
@pytest.mark.parametrize(
    "answer",
    [
        "B",
        "b",
        "(B)",
        "[B]",
        "**B**",
        "B.",
        "B) Neon",
        "B Neon",
        "B – it has a full shell, unlike option A.",
        "**Answer: B** – it is inert.\n\nOption C would be wrong.",
        "**Answer:**\nB – Neon",
        "**Answer**: (b)",
        "Answer: $B",
        "Answer: B\nA full shell makes it so.",
        "Answer: B, A full shell being the test",
        "Answer: B, I think.",
        "Answer: B, C is a compound.",
        "Answer: B. A and C react.",
        "The answer is A. Let me check again.\n\nFinal answer: B",
        "Answer: A\n\nWait, oxygen burns things. B is correct.",
        "If the answer is A, it would not burn. It does, so I choose B.",
        "The answer is not A. It is B.",
        "The answer is most likely B.",
        "The answer is Neon (B).",
        "The correct answer is:\n\n**B. Neon**",
        "The right option is choice B.",
        r"We need $\boxed{n = 10}$." "\n\n**Answer: B**",
        r"Answer: B. The count is \boxed{A + 2}.",
        r"Answer: B, as $\boxed{C = 10}$",
        r"\boxed{10}\quad\text{(Answer B)}",
        r"$\boxed{\textbf{(B) } 10}$",
        r"\boxed{\text{B}}",
        r"\text{Answer: } B",
        "<answer>B</answer>",
        '{"why": "not A", "answer": "B"}',
        "Antwort:\n\nAntwort: B",
        "La réponse est B.",
        "答案是B。",
        "答案：B",
        "A. Oxygen reacts.\nB. Neon does not.\nC. It is a compound.\n\nSo **B** it is.",
        "A. Oxygen reacts.\nB. Neon does not.\nC. It is a compound.\n\nB",
        "B. Neon\n\nWhy not:\nA. Oxygen reacts.\nC. It is a compound.\nD. One fits.",
        "Option A reacts and option C is a compound, which leaves\n\n**B) Neon**",
        "A noble gas has a full shell, so B is the right one.",
        "Answer: B\n\n" + "Option A is discussed at length. " * 500,
        "Answer: B\n\nQuestion: Which burns?\nAnswer: A",
    ],
)
def test_the_last_commitment_wins(answer, question):
    assert [read(answer, expected, question)[:2] for expected in ("B", "(B)", "A")] == [
        ("B", True),
        ("B", True),
        ("B", False),
    ]


@pytest.mark.parametrize(
    "answer",
    [
        "A or B",
        "B, D",
        "Answer: B, D",
        "Answer: B/C",
        "Answer: B & C",
        "The answer is (A) and (B).",
        "The answer is either B or C.",
        "The answer is B or possibly C.",
        "The answer is option B or option C.",
        "The answer is B) Neon or C) Carbon dioxide",
        "Answer: **B** or **C**",
        r"\boxed{B} or \boxed{C}",
        r"\boxed{A, B}",
        "I would pick A or B.",
        "A or B is correct.",
    ],
)
def test_a_hedge_is_wrong_and_shows_why(answer):
    final_answer, right = read(answer, "B", QUESTION)[:2]
    assert ("B" in final_answer, len(final_answer) > 1, right) == (True, True, False)


@pytest.mark.parametrize(
    "answer", ["Neon", "The answer is neon.", r"\boxed{\text{Neon}}", "Not oxygen. It is **Neon**."]
)
def test_an_options_text_stands_for_its_letter(answer):
    assert read(answer, "B", QUESTION)[:2] == ("B", True)


@pytest.mark.parametrize(
    "answer",
    [
        "I cannot tell.",
        "A hard question.",
        "It is not B.",
        "Option B is wrong.",
        "A. It burns.\nB. It glows.\nC. It is",
    ],
)
def test_no_commitment_is_no_final_answer(answer):
    assert read(answer, "B", QUESTION)[:2] == (None, False)


def test_a_list_may_go_past_j_and_the_expected_answer_may_spell_its_option_out():
    assert read("So the answer is (M).", "(M)").right
    assert read("B", "B. Neon", QUESTION).right
    assert read("It is rich in vitamin C.", "C", "Which vitamin prevents scurvy?").right
