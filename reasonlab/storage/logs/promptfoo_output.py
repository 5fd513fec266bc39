"""promptfoo puts a model's reasoning in front of its answer, in one text. This parts them again."""

import re
from typing import Any

from reasonlab.storage.logs.reply import Texts, Tokens, split_think_tags
from reasonlab.storage.logs.run import Json, as_text

_THINKING = "Thinking: "
_ANTHROPIC_THOUGHT = re.compile(r"(?:Thinking: (.*?)\nSignature: \S*|Redacted Thinking: \S+)(?:\n\n|\Z)", re.DOTALL)
# Within these bounds, the text is as long as its token counts say, so the counts can place the boundary.
_CHARACTERS_PER_TOKEN = (2, 8)


def split_output(response: Json, tokens: Tokens) -> tuple[Texts, bool]:
    """The texts, and whether the boundary between them is a guess."""
    text, raw = as_text(response.get("output")), response.get("raw")
    if text.startswith("Reasoning: ") and isinstance(raw, dict) and (texts := _from_responses(raw.get("output"))):
        return texts, False
    if _ANTHROPIC_THOUGHT.match(text):
        return _from_anthropic(text), False
    if not (text.startswith(_THINKING) and "\n\n" in text):
        return split_think_tags(text), False
    text = text.removeprefix(_THINKING)
    breaks = [found.start() for found in re.finditer(r"\n{2,}", text)]
    end, is_cut_off = breaks[-1], text.endswith("\n\n")
    fewest, most = _CHARACTERS_PER_TOKEN
    if tokens.reasoning and tokens.output and not is_cut_off and fewest <= len(text) / tokens.output <= most:
        likely_end = len(text) * tokens.reasoning / tokens.output
        end = min(breaks, key=lambda position: abs(position - likely_end))
    return Texts(text[:end].strip(), text[end:].strip(), "full"), len(breaks) > 1 and not is_cut_off


def _from_anthropic(text: str) -> Texts:
    thoughts, end = [], 0
    while found := _ANTHROPIC_THOUGHT.match(text, end):
        thoughts.append((found[1] or "").strip())
        end = found.end()
    kind = "full" if all(thoughts) else "summary"
    return Texts("\n\n".join(filter(None, thoughts)), text[end:].strip(), kind if any(thoughts) else "hidden")


def _from_responses(items: Any) -> Texts | None:
    if not isinstance(items, list):
        return None
    summaries = [part["text"] for item in items for part in item.get("summary") or ()]
    answers = [part.get("text", "") for item in items if item.get("type") == "message" for part in item["content"]]
    return Texts("\n\n".join(summaries), "".join(answers).strip(), "summary") if summaries else None
