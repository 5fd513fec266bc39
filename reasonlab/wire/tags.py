"""The reasoning that is left out of an assistant's earlier turn when a conversation is sent.

These rules shape request bodies, so changing them makes users pay again for stored runs. inline.py reads replies.
"""

import re

_CLOSING = {f"<{name}>": f"</{name}>" for name in ("think", "thought", "thinking", "reasoning")} | {
    "[THINK]": "[/THINK]"
}
_OPENING = re.compile(rf"\s*({'|'.join(map(re.escape, _CLOSING))})")
_LONE_CLOSING = re.compile(r"(?<![`'\"])</think>")


def split_thinking(text: str) -> tuple[list[slice], slice]:
    """Where the thoughts and the answer lie in `text`. A tag counts only before the answer starts."""
    thoughts: list[slice] = []
    position = 0
    while opening := _OPENING.match(text, position):
        closing = _CLOSING[opening[1]]
        end = text.find(closing, opening.end())
        if end < 0:
            return [*thoughts, slice(opening.end(), len(text))], slice(len(text), None)
        thoughts.append(slice(opening.end(), end))
        position = end + len(closing)
    lone = None if thoughts else _LONE_CLOSING.search(text)
    if lone and "<think>" not in text[: lone.start()]:
        return [slice(0, lone.start())], slice(lone.end(), None)
    return thoughts, slice(position, None)
