"""Reasoning that arrives inside the answer's text, between tags."""

import re

_CLOSING = {f"<{name}>": f"</{name}>" for name in ("think", "thought", "thinking", "reasoning")} | {
    "[THINK]": "[/THINK]"
}
_OPENING = re.compile(rf"\s*({'|'.join(map(re.escape, _CLOSING))})")
_LONE_CLOSING = re.compile(r"(?<![`'\"])</think>")
_TAGS = [*_CLOSING, *_CLOSING.values()]


def split_thinking(text: str, *, came_apart: bool = False) -> tuple[list[slice], slice]:
    """Where the thoughts and the answer lie in `text`.

    A tag counts only before the answer starts, so an answer may talk about tags. Text before a lone closing tag is
    a thought, unless the reasoning `came_apart` in a field of its own.
    """
    thoughts: list[slice] = []
    position = 0
    while opening := _OPENING.match(text, position):
        closing = _CLOSING[opening[1]]
        end = text.find(closing, opening.end())
        if end < 0:
            return [*thoughts, slice(opening.end(), len(text))], slice(len(text), None)
        thoughts.append(slice(opening.end(), end))
        position = end + len(closing)
    if not thoughts and (lone := _LONE_CLOSING.search(text)):
        before = text[: lone.start()]
        if "<think>" not in before and not (came_apart and before.strip()):
            return [slice(0, lone.start())], slice(lone.end(), None)
    return thoughts, slice(position, None)


def without_open_tag(text: str) -> str:
    """The text so far, less an ending that may yet become a tag."""
    start = max(text.rfind(bracket, -len("</reasoning>")) for bracket in "<[")
    undecided = start >= 0 and text[start:] not in _TAGS and any(tag.startswith(text[start:]) for tag in _TAGS)
    return text[:start] if undecided else text
