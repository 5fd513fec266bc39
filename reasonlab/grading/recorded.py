"""The grader that a table's `grader` column names, where the name is enough to make it again."""

import ast
import re
from collections.abc import Callable
from typing import Any

from reasonlab.grading import graders
from reasonlab.grading.grader import Grader


def _regex(pattern: str | None = None, flags: int = 0) -> Grader:
    return graders.regex(None if pattern is None else re.compile(pattern, flags))


_MAKERS: dict[str, Callable[..., Grader]] = {
    "exact": graders.exact,
    "numeric": graders.numeric,
    "math": graders.math,
    "regex": _regex,
    "choice": graders.choice,
    "field": graders.field,
}


def grader_named(name: str) -> Grader | None:
    """None for a judge or a user's function. The name is parsed, and never run.

    >>> grader_named("field('total', numeric(0.5, relative=0))")('{"total": 7.2}', {"expected": "7"})
    True
    """
    if name == graders.AGREEMENT.name:
        return graders.AGREEMENT
    try:
        grader = _value(ast.parse(name, mode="eval").body)
    except (SyntaxError, ValueError, TypeError, re.error):
        return None
    return grader if callable(grader) and graders.recorded_name(grader) == name else None


def _value(node: ast.expr) -> Any:
    match node:
        case ast.Call(func=ast.Name(id=maker)) if maker in _MAKERS:
            keywords = {str(each.arg): _value(each.value) for each in node.keywords}
            return _MAKERS[maker](*map(_value, node.args), **keywords)
        case ast.Name(id=graders.DEFAULT.name):
            return None
    return ast.literal_eval(node)
