"""What a task's `expected` text accepts."""

import json
import re
from collections.abc import Sequence

from reasonlab.answers.text import as_json

_RESULT_LINE = re.compile(r"\S\s+####[ \t]*([^\s#][^\n#]*)\Z")


def any_of(answers: Sequence[str]) -> str:
    """The `expected` text that any one of these answers meets.

    >>> any_of(["UK", "Britain"]), any_of(["UK"])
    ('{"any_of": ["UK", "Britain"]}', 'UK')
    """
    distinct = list(dict.fromkeys(answers))
    return distinct[0] if len(distinct) == 1 else json.dumps({"any_of": distinct}, ensure_ascii=False)


def accepted(expected: str) -> list[str]:
    """Each answer that `expected` accepts."""
    data = as_json(expected)
    if isinstance(data, dict) and list(data) == ["any_of"] and isinstance(data["any_of"], list):
        return [each if isinstance(each, str) else json.dumps(each) for each in data["any_of"]]
    return [worked_result(expected)]


def worked_result(solution: str) -> str:
    """The 18 of a worked solution that ends in `#### 18`, as GSM8K's do. Any other text is returned as it is."""
    found = _RESULT_LINE.search(solution.rstrip())
    return found[1] if found else solution
