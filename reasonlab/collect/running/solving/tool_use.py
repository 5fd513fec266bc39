"""Run the tools that a reply calls. Whatever goes wrong becomes a result, for the model to read."""

import asyncio
import hashlib
import json
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import pandas as pd
from pydantic_core import to_json

from reasonlab.collect.calling.call import Call
from reasonlab.collect.planning.tools import BadArguments, Tool, Toolbox
from reasonlab.collect.running.recorder import Recorder
from reasonlab.collect.running.solving.user_code import Returned, call_user_code
from reasonlab.wire.tools import ToolCall, ToolResult

MAX_RESULT_CHARACTERS = 50_000
TOOLS_AT_ONCE = 16  # of one reply


async def use_tools(step: Call, toolbox: Toolbox, recorder: Recorder) -> list[ToolResult]:
    """A result is stored with its step, so that a resumed run sends the very requests that it sent before."""
    assert step.outcome is not None
    assert step.outcome.turn is not None
    step_id, slots = step.outcome.run_id, asyncio.Semaphore(TOOLS_AT_ONCE)

    async def use(position: int, call: ToolCall) -> ToolResult:
        if call.name not in toolbox:
            return _error(f"There is no tool named {call.name[:100]!r}. The tools are: {', '.join(toolbox)}.")
        tool = toolbox[call.name]
        key = hashlib.sha256(json.dumps([step_id, position, tool.version]).encode()).hexdigest()
        if step.from_store and (stored := await recorder.recall_result(key)):
            return stored
        async with slots:
            result = await _result(tool, call.arguments, step.route.options["timeout"])
        result = result._replace(text=_shortened(step.route.redactor.answer(result.text)))
        await recorder.commit_result(key, result)
        return result

    return await asyncio.gather(*(use(*each) for each in enumerate(step.outcome.turn.calls)))


async def _result(tool: Tool, arguments: str, timeout: float | None) -> ToolResult:
    try:
        function = tool.bound(arguments)
    except BadArguments as error:
        return _error(f"{tool.name} cannot take the arguments {arguments[:1000]}. {error}")
    started = time.perf_counter()
    try:
        returned = await asyncio.wait_for(_called_for_text(function), timeout)
    except TimeoutError:
        return _error(f"{tool.name} gave no result within {timeout:g} s.", time.perf_counter() - started)
    seconds = time.perf_counter() - started
    if returned.error:
        return _error(f"{tool.name} raised {returned.failure}", seconds)
    return ToolResult(returned.value, seconds=seconds)


async def _called_for_text(function: Callable[[], Any]) -> Returned:
    returned = await call_user_code(function)
    if returned.error or isinstance(returned.value, str):
        return returned
    return await call_user_code(partial(_as_json, returned.value))  # a generator does its work only now


def _as_json(value: Any) -> str:
    value = list(value) if isinstance(value, Iterator) else value
    try:
        return to_json(value, fallback=_plain).decode()
    except ValueError:  # bytes that are no text, or a list that holds itself
        return str(value)


def _plain(value: Any) -> Any:
    """A table's own text would leave rows out."""
    if isinstance(value, pd.DataFrame):
        is_numbered = value.index.name is None and pd.api.types.is_integer_dtype(value.index)
        return value.reset_index(drop=is_numbered).to_dict("records")
    if isinstance(value, pd.Series):
        return value.to_dict()
    return value.tolist() if hasattr(value, "tolist") else str(value)


def _error(message: str, seconds: float = 0.0) -> ToolResult:
    return ToolResult(f"Error: {message}", is_error=True, seconds=seconds)


def _shortened(text: str) -> str:
    left_out = len(text) - MAX_RESULT_CHARACTERS
    if left_out > 0:
        text = f"{text[:MAX_RESULT_CHARACTERS]}\n[The result was cut here. {left_out:,} more characters are left out.]"
    return text.encode(errors="replace").decode()
