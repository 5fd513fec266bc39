"""A list of messages, as each of the three formats takes it."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from reasonlab.wire.tags import split_thinking

Body = dict[str, Any]
Message = Mapping[str, Any]

_THOUGHTS = ("thinking", "redacted_thinking", "reasoning")
_INSTRUCTING = ("system", "developer")


class OpenThought(NamedTuple):
    """A last assistant turn that stops in the middle of its reasoning, for the model to go on from."""

    text: str  # with its opening tag
    thought: str


def conversation(api: str, messages: Sequence[Message], *, only_text: bool = False) -> Body:
    """Text blocks are joined, unless one carries more than its text and `only_text` is not set."""
    turns = [_turn(api, message, only_text) for message in messages if message.get("type") not in _THOUGHTS]
    if api != "messages":
        return {"input" if api == "responses" else "messages": turns}
    system = [turn["content"] for turn in turns if turn["role"] in _INSTRUCTING]
    body: Body = {"messages": [turn for turn in turns if turn["role"] not in _INSTRUCTING]}
    if any(isinstance(content, list) for content in system):
        return body | {"system": [block for content in system for block in _as_blocks(content)]}
    return body | {"system": "\n\n".join(system)} if system else body


def block_fields(messages: Sequence[Message]) -> set[str]:
    """What the text blocks carry besides their text, such as `cache_control`."""
    lists = [message["content"] for message in messages if isinstance(message.get("content"), list)]
    return {name for blocks in lists for block in blocks if "text" in block for name in _other_fields(block)}


def open_thought(messages: Sequence[Message]) -> OpenThought | None:
    last = messages[-1]
    if last.get("role") != "assistant" or last.get("tool_calls"):
        return None
    blocks = _as_blocks(last["content"])
    text = "\n".join(str(block["text"]) for block in blocks if "text" in block and block.get("type") not in _THOUGHTS)
    thoughts, _ = split_thinking(text)
    if thoughts and thoughts[-1].stop == len(text):
        return OpenThought(text, text[thoughts[-1]].lstrip("\n"))
    apart = [last.get("reasoning_content"), last.get("reasoning"), *(block.get("thinking") for block in blocks)]
    thought = next((each for each in apart if each and isinstance(each, str)), None)
    return OpenThought(f"<think>\n{thought}", thought) if thought and not text else None


def _turn(api: str, message: Message, only_text: bool) -> Body:
    """Earlier reasoning is not passed to the model, and some providers refuse it."""
    turn = {key: value for key, value in message.items() if key not in _THOUGHTS and not key.startswith("reasoning_")}
    content, is_reply = turn["content"], turn["role"] == "assistant"
    if isinstance(content, list):
        content = [part for part in content if part.get("type") not in _THOUGHTS]
        if all("text" in part for part in content):
            is_plain = only_text or not any(map(_other_fields, content))
            content = "\n".join(part["text"] for part in content) if is_plain else _kept(api, content, is_reply)
    if is_reply and isinstance(content, str):
        content = content[split_thinking(content)[1].start :]
    return turn | {"content": content}


def _kept(api: str, blocks: list[Body], is_reply: bool) -> list[Body]:
    kind = "text"
    if api == "responses":
        kind = "output_text" if is_reply else "input_text"
    kept = []
    # A reply's reasoning may run over several blocks, so it is measured in their joined text.
    to_skip = split_thinking("\n".join(block["text"] for block in blocks))[1].start if is_reply else 0
    for block in blocks:
        if text := block["text"][to_skip:]:
            kept.append({**block, "type": kind, "text": text})
        to_skip = max(0, to_skip - len(block["text"]) - 1)
    return kept


def _other_fields(block: Message) -> list[str]:
    """SDKs write an empty `annotations` or `citations` into every block."""
    return [name for name, value in block.items() if name not in ("type", "text") and value]


def _as_blocks(content: str | list[Body]) -> list[Body]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else content
