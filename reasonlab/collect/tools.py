"""A sweep's tools: how they are declared to a model, and how its calls are checked and run."""

import asyncio
import inspect
import re
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Annotated, Any, NamedTuple

import docstring_parser
import msgspec
import pandas as pd
from pydantic import BaseModel, ConfigDict, Field, PydanticUserError, ValidationError, create_model
from pydantic.fields import FieldInfo
from pydantic.json_schema import GenerateJsonSchema
from pydantic_core import to_json

from reasonlab.collect import threads
from reasonlab.errors import InputError
from reasonlab.redaction import redact, redact_error
from reasonlab.request import Tool, ToolCall, digest
from reasonlab.runs.variants import name_of
from reasonlab.tasks.conversations import declared_tool

MAX_RESULT_CHARACTERS = 50_000
TOOLS_AT_ONCE = 16  # of one reply

_VALID_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")  # OpenAI's rule, which is the strictest


class BadArguments(Exception):
    """Its message is for the model."""


class Output(NamedTuple):
    """What a call to a tool gave. Whatever goes wrong becomes text too, for the model to read."""

    text: str
    is_error: bool = False
    seconds: float = 0.0


class Toolbox:
    """Functions, which are run, and JSON declarations, a call to which is the model's answer."""

    def __init__(self, tools: Any) -> None:
        if isinstance(tools, str | Mapping) or not isinstance(tools, Iterable):
            raise InputError(f"tools must be a list of functions or JSON declarations, not {type(tools).__name__}.")
        self.declarations: list[Tool] = []
        self.functions: dict[str, _Function] = {}
        self.labels: list[str] = []  # for the name of the variant
        for each in tools:
            if callable(each):
                function = _Function(each)
                self.functions[function.name] = function
                tool, label = function.declaration, name_of(each)
            else:
                tool = declared_tool(each)
                label = f"{tool.name}#{digest(msgspec.to_builtins(tool))[:6]}"
            if any(tool.name == earlier.name for earlier in self.declarations):
                raise InputError(f"Two tools are named {tool.name!r}.")
            self.declarations.append(tool)
            self.labels.append(label)

    def __len__(self) -> int:
        return len(self.declarations)

    async def run(self, calls: Sequence[ToolCall], timeout: float | None) -> list[Output]:
        slots = asyncio.Semaphore(TOOLS_AT_ONCE)

        async def run_one(call: ToolCall) -> Output:
            if call.name not in self.functions:
                names = ", ".join(tool.name for tool in self.declarations)
                return _error(f"There is no tool named {call.name[:100]!r}. The tools are: {names}.")
            async with slots:
                output = await self.functions[call.name].run(call.arguments, timeout)
            text = redact_error(output.text) if output.is_error else redact(output.text)
            return output._replace(text=_shortened(text))

        return await asyncio.gather(*map(run_one, calls))


class _Function:
    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        described = function.func if isinstance(function, partial) else function
        self.name: str = getattr(described, "__name__", type(described).__name__)
        if not _VALID_NAME.fullmatch(self.name):
            raise InputError(f"A tool needs a name of up to 64 letters, digits and _, not {self.name!r}. Use def.")
        docstring = docstring_parser.parse(inspect.getdoc(described) or "")
        try:
            self._parameters = _parameters(function)
            self._model = _model(self._parameters, {each.arg_name: each.description for each in docstring.params})
            schema = self._model.model_json_schema(schema_generator=_WithoutTitles)
        except (PydanticUserError, NameError, TypeError, ValueError) as error:
            reason = str(error).partition(". ")[0].partition("\n")[0]
            raise InputError(f"The arguments of the tool {self.name} cannot be given as JSON: {reason}.") from None
        schema.pop("title", None)
        self.declaration = Tool(self.name, (docstring.description or "").strip(), schema)

    async def run(self, arguments: str, timeout: float | None) -> Output:
        try:
            function = self._bound(arguments)
        except BadArguments as error:
            return _error(f"{self.name} cannot take the arguments {arguments[:1000]}. {error}")
        started = time.perf_counter()
        try:
            async with threads.CLOCK.timeout(timeout):
                returned = await threads.call_user_code(function)
                if not (returned.error or isinstance(returned.value, str)):  # a generator does its work only now
                    returned = await threads.call_user_code(partial(_as_json, returned.value))
        except TimeoutError:
            seconds = time.perf_counter() - started
            await threads.leave_blocked_loop()
            return _error(f"{self.name} gave no result within {timeout:g} s.", seconds)
        seconds = time.perf_counter() - started
        if returned.error:
            return _error(f"{self.name} raised {returned.failure}", seconds)
        return Output(returned.value, seconds=seconds)

    def _bound(self, arguments: str) -> Callable[[], Any]:
        """The function with these arguments, which are JSON."""
        try:
            given = self._model.model_validate_json(arguments)
        except ValidationError as error:
            faults = [f"{'.'.join(map(str, each['loc'])) or 'arguments'}: {each['msg']}" for each in error.errors()]
            raise BadArguments("; ".join(faults[:10])) from None
        except Exception as error:  # from a validator of the user's
            raise BadArguments(f"{type(error).__name__}: {error}") from None
        positional, named = [], dict(given.model_extra or {})
        if isinstance(self.function, partial) and (fixed := named.keys() & self.function.keywords):
            raise BadArguments(f"{min(fixed)}: Extra inputs are not permitted")
        for number, parameter in enumerate(self._parameters):
            if parameter.kind is parameter.POSITIONAL_ONLY:
                positional.append(getattr(given, _field(number)))
            elif parameter.kind is not parameter.VAR_KEYWORD:
                named[parameter.name] = getattr(given, _field(number))
        return partial(self.function, *positional, **named)


class _WithoutTitles(GenerateJsonSchema):
    """A title only repeats the name, and is paid for in every request."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def _parameters(function: Callable[..., Any]) -> list[inspect.Parameter]:
    """What a `partial` has fixed is not the model's to choose. Nor is a key, which a declaration would show it."""
    fixed = function.keywords if isinstance(function, partial) else {}
    parameters = inspect.signature(function, eval_str=True).parameters.values()
    free = [each for each in parameters if each.name not in fixed and each.kind is not each.VAR_POSITIONAL]
    return [each for each in free if not (isinstance(each.default, str) and redact(each.default) != each.default)]


def _model(parameters: list[inspect.Parameter], meanings: Mapping[str, str | None]) -> type[BaseModel]:
    config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)
    fields: dict[str, Any] = {}
    for number, parameter in enumerate(parameters):
        if parameter.kind is parameter.VAR_KEYWORD:
            config["extra"] = "allow"
            continue
        facts: dict[str, Any] = {"alias": parameter.name}
        annotation = Any if parameter.annotation is parameter.empty else parameter.annotation
        if isinstance(parameter.default, FieldInfo):
            annotation = Annotated[annotation, parameter.default]
        elif parameter.default is not parameter.empty:
            facts["default"] = parameter.default
        if meaning := meanings.get(parameter.name):
            facts["description"] = meaning
        fields[_field(number)] = (annotation, Field(**facts))
    return create_model("Arguments", __config__=config, **fields)


def _field(number: int) -> str:
    """Not the parameter's own name, since pydantic keeps some for itself, such as `json` and `_id`."""
    return f"argument_{number}"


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


def _error(message: str, seconds: float = 0.0) -> Output:
    return Output(f"Error: {message}", is_error=True, seconds=seconds)


def _shortened(text: str) -> str:
    left_out = len(text) - MAX_RESULT_CHARACTERS
    if left_out > 0:
        text = f"{text[:MAX_RESULT_CHARACTERS]}\n[The result was cut here. {left_out:,} more characters are left out.]"
    return text
