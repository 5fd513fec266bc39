"""The maths in real answers, as the widgets draw it."""

import html
import re

import pytest

from benchmarks.grading import labelled_answers
from reasonlab.widgets.parts.markup import to_html

pytestmark = pytest.mark.conformance


def test_no_latex_is_left_in_what_is_drawn_and_every_aligned_block_is_a_table(conformance):
    pages = {answer: to_html(answer) for answer in labelled_answers(conformance)["answer"]}
    formulas = [formula for page in pages.values() for formula in re.findall("<math.*?</math>", page, re.DOTALL)]
    texts = [html.unescape(re.sub("<[^>]*>", " ", formula)) for formula in formulas]
    assert len(texts) > 5000
    assert [text for text in texts if re.search(r"&|\\[a-zA-Z]|\[ \d+(pt|mm)", text)] == []
    for answer, page in pages.items():
        assert page.count("<mtable") >= answer.count(r"\begin{aligned}")
