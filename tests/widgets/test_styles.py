"""A widget's style sheet applies to the whole page, so it must not match another widget's parts."""

import re
from pathlib import Path

import pytest

import reasonlab.widgets

PACKAGES = sorted({sheet.parent for sheet in Path(reasonlab.widgets.__file__).parent.glob("*/*.css")})


def classes_made_in(package):
    return {name for source in package.glob("*.py") for name in re.findall(r"rl-[\w-]+", source.read_text("utf-8"))}


@pytest.mark.parametrize("package", [each for each in PACKAGES if each.name != "parts"], ids=lambda each: each.name)
def test_each_rule_names_a_class_that_no_other_widget_has(package):
    of_others = set().union(*(classes_made_in(each) for each in PACKAGES if each != package))
    (sheet,) = package.glob("*.css")
    rules = re.sub(r"(?s)/\*.*?\*/", "", sheet.read_text("utf-8"))
    selectors = re.findall(r"[^{}]*\.rl\b[^{}]*(?={)", rules)
    assert selectors
    assert [each.strip() for each in selectors if set(re.findall(r"\.(rl-[\w-]+)", each)) <= of_others] == []
