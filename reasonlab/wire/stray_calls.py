"""A call to a tool that a server left in the answer's text, as one with no tool parser does."""

import re
from collections.abc import Sequence

from reasonlab.request import Tool

# Qwen, GLM, Mistral, Llama, DeepSeek, Kimi, MiniMax, Gemma, Cohere and gpt-oss. One in backticks is only a mention.
_MARKER = (
    r"(?<!`)(?:<(?:\w+:)?tool_call>|\[TOOL_CALLS\]|<\|python_tag\|>|<function=|<(?:｜DSML｜)?invoke name="
    r"|<｜tool▁call▁begin｜>|<\|tool_call(?:_begin\||\|)?>|<\|START_ACTION\|>|\bto=functions\.)"
)


def stray_call(answer: str, tools: Sequence[Tool]) -> str | None:
    """The name of the tool, if the answer holds a call to one of these in a chat template's own words."""
    if not tools:
        return None
    names = "|".join(re.escape(tool.name) for tool in tools)
    found = re.search(rf"{_MARKER}.{{0,80}}?\b({names})\b", answer, re.DOTALL)
    return found[1] if found else None
