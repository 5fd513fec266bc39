"""A task's distinct answers as HTML. Tool calls and JSON are shown field by field, with what differs first."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from reasonlab.answers.text import as_json
from reasonlab.answers.tool_calls import calls_in
from reasonlab.redaction import well_formed
from reasonlab.tasks.preview import clipped
from reasonlab.widgets.parts.frame import tag
from reasonlab.widgets.parts.markup import to_html

MOST_CHARACTERS = 40_000  # of an answer, or of one field
DEEPEST = 12

Path = tuple[str | int, ...]
Fields = dict[Path, str]  # each value as JSON
CALLS: Path = ("tool calls",)  # the tools' names. Each argument's path starts with its tool


def answers_html(answers: Sequence[str]) -> list[str]:
    fields = [_fields_of(answer) for answer in answers]
    structured = [each for each in fields if each]
    return [
        _table(own, structured) if own else to_html(well_formed(clipped(answer, MOST_CHARACTERS)))
        for answer, own in zip(answers, fields, strict=True)
    ]


def _fields_of(answer: str) -> Fields:
    """Empty for an answer that is neither tool calls nor JSON."""
    calls = calls_in(answer)
    if not calls:
        value = as_json(answer)
        return dict(_leaves(value, ())) if value else {}
    fields: Fields = {CALLS: ", ".join(call["name"] for call in calls)}
    seen: Counter[str] = Counter()
    for call in calls:
        name = call["name"]
        seen[name] += 1
        if call["arguments"] != {}:
            fields.update(_leaves(call["arguments"], (name if seen[name] == 1 else f"{name} #{seen[name]}",)))
    return fields


def _leaves(value: Any, path: Path) -> Iterator[tuple[Path, str]]:
    if not isinstance(value, dict | list) or not value or len(path) >= DEEPEST:
        yield path, json.dumps(value, ensure_ascii=False)
        return
    for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
        yield from _leaves(inner, (*path, key))


def _table(own: Fields, answers: list[Fields]) -> str:
    """A field that it lacks is listed only if it has the object, or calls the tool, that would hold it."""
    held = {path[:depth] for path in own for depth in range(len(path))}
    roots = [{path[0] for path in each} for each in answers]
    calls_one_tool = CALLS in own and len({path[0] for path in own}) == 2
    first, rest = [], []
    for path in dict.fromkeys(path for each in answers for path in each):
        is_argument = CALLS in own and path != CALLS
        if path not in own and (path[:-1] not in held or path in held or (is_argument and len(path) == 1)):
            continue
        rivals = [each for each, root in zip(answers, roots, strict=True) if path[0] in root or not is_argument]
        name = path[1:] if is_argument and calls_one_tool else path
        value = tag("td", _shown(own[path])) if path in own else tag("td", "absent", "rl-absent")
        cells = tag("th", _shown(_name(name))) + value
        if len({each.get(path) for each in rivals}) > 1:
            first.append(f'<tr class="rl-differs">{cells}</tr>')
        elif path == CALLS:
            first.append(f"<tr>{cells}</tr>")
        else:
            rest.append(f"<tr>{cells}</tr>")
    return f'<table class="rl-fields">{"".join(first + rest)}</table>'


def _name(path: Path) -> str:
    return "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in path).removeprefix(".")


def _shown(text: str) -> str:
    return well_formed(clipped(text, MOST_CHARACTERS))
