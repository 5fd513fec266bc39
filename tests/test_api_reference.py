"""Shift-Tab must be enough to use any public name. tests/test_docs.py runs the examples."""

import dataclasses
import inspect

import pytest

from reasonlab.display.wording import Prose
from scripts.api_reference import PAGE, describe, entries_in, page, parameters_of, public_names, sections_of

NAMES = public_names()
RESULTS = [name for name, each in NAMES.items() if inspect.isclass(each) and issubclass(each, Prose)]


def test_the_page_is_up_to_date():
    assert PAGE.read_text("utf-8") == page(), "Run python scripts/api_reference.py"


def test_the_page_has_every_public_name():
    assert {"sweep", "graders.judge", "plot.tradeoff", "report.section", "Recommendation"} <= set(NAMES)
    headings = [line.removeprefix("### ") for line in page().splitlines() if line.startswith("### ")]
    assert sorted(headings) == sorted(NAMES)


@pytest.mark.parametrize("name", NAMES)
def test_a_docstring_has_each_argument_the_result_and_an_example(name):
    sections = sections_of(NAMES[name])
    assert sections[""]
    assert set(entries_in(sections.get("Args", ""))) == {each.name for each in parameters_of(NAMES[name]) or ()}
    assert inspect.isclass(NAMES[name]) or sections.get("Returns")
    assert sections.get("Example")


@pytest.mark.parametrize("name", RESULTS)
def test_a_result_documents_each_attribute(name):
    result = NAMES[name]
    fields = [field.name for field in dataclasses.fields(result)]
    properties = [key for key, value in inspect.getmembers(result) if isinstance(value, property)]
    public = {key for key in fields + properties if not key.startswith("_")}
    assert set(entries_in(sections_of(result).get("Attributes", ""))) == public


def test_how_a_docstring_is_laid_out():
    def double(number: int, *, times: int = 2) -> int:
        """Multiply.

        Args:
            number: An int,
                or a | b.
            times: The factor.

        Returns:
            The product.

        Example:
            double(2)
        """

    assert describe("double", double) == [
        "### double",
        "```\nrl.double(number, *, times=2)\n```",
        "Multiply.",
        "| Argument | Meaning |\n|-|-|\n| `number` | An int, or a &#124; b. |\n| `times` | The factor. |",
        "**Returns:** The product.",
        "```python\ndouble(2)\n```",
    ]
