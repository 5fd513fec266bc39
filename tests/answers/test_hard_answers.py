from pathlib import Path

import pytest

from reasonlab.answers.reading import read

# The (right, unsure) pairs that each verdict allows.
ALLOWED = {
    "right": {(True, False)},
    "wrong": {(False, False)},
    "right?": {(True, False), (True, True)},
    "wrong?": {(False, False), (False, True)},
    "?": {(True, True), (False, True)},
}


def cases():
    question = ""
    for line in Path(__file__).with_name("hard_answers.txt").read_text("utf-8").splitlines():
        line = line.replace("\\n", "\n")
        if " | " in line and not line.startswith("#"):
            yield question, *line.split(" | ")
        elif line.startswith("? "):
            question = line[2:]


@pytest.mark.parametrize(("question", "verdict", "expected", "answer"), list(cases()))
def test_the_score_and_whether_it_is_a_guess(question, verdict, expected, answer):
    reading = read(answer, expected, question)
    assert (reading.right, reading.unsure) in ALLOWED[verdict], reading
