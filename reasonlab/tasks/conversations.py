"""Prompts that are lists of messages."""

from collections.abc import Mapping
from typing import Any

from reasonlab.wire.tags import split_thinking

Messages = list[dict[str, Any]]

_THOUGHTS = ("thinking", "redacted_thinking", "reasoning")


def is_conversation(prompt: object) -> bool:
    return isinstance(prompt, list | tuple) and bool(prompt) and all(map(_is_turn, prompt))


def is_message_list(prompt: object) -> bool:
    """Looser than `is_conversation`, so that a broken one is refused and is not sent as text."""
    return isinstance(prompt, list | tuple) and bool(prompt) and all(isinstance(turn, Mapping) for turn in prompt)


def split_reply(messages: Messages) -> tuple[Messages, str | None]:
    """The turns before the assistant's closing reply, and that reply's text; None if the assistant is yet to speak."""
    asked = list(messages)
    replies: Messages = []
    while asked and (_role(asked[-1]) == "assistant" or (replies and asked[-1].get("type") in _THOUGHTS)):
        replies.append(asked.pop())
    if not replies:
        return asked, None
    text = text_of(replies[0])
    return asked, text[split_thinking(text)[1].start :]


def text_of(turn: Mapping[str, Any]) -> str:
    content = turn.get("content")
    if isinstance(content, list):
        parts = [part for part in content if isinstance(part, Mapping) and part.get("type") not in _THOUGHTS]
        return "\n".join(part["text"] for part in parts if part.get("text"))
    return "" if content is None else str(content)


def with_text_added(messages: Messages, text: str) -> Messages:
    """The messages with this text at the end of the last."""
    *earlier, last = messages
    content = last.get("content")
    if isinstance(content, list):
        return [*earlier, {**last, "content": [*content, {"type": "text", "text": text}]}]
    return [*earlier, {**last, "content": f"{text_of(last).rstrip()}\n\n{text}"}]


def _role(turn: Mapping[str, Any]) -> str:
    return str(turn.get("role")).strip().lower()


def _is_turn(turn: object) -> bool:
    if not isinstance(turn, Mapping):
        return False
    content = turn.get("content")
    has_content = isinstance(content, str) or (
        isinstance(content, list) and all(isinstance(p, Mapping) for p in content)
    )
    return ("role" in turn and has_content) or turn.get("type") == "reasoning"
