"""A user's function as a tool: how it is described to a model, and how a model's arguments are checked."""

import inspect
import re
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Annotated, Any

import docstring_parser
from pydantic import BaseModel, ConfigDict, Field, PydanticUserError, ValidationError, create_model
from pydantic.fields import FieldInfo
from pydantic.json_schema import GenerateJsonSchema

from reasonlab.errors import InputError
from reasonlab.runs.variants import name_of
from reasonlab.wire.tools import Declaration

_VALID_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")  # OpenAI's rule, which is the strictest


class BadArguments(Exception):
    """Its message is for the model."""


class Tool:
    def __init__(self, function: Callable[..., Any], version: str) -> None:
        self.function, self.version = function, version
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
        self.declaration = Declaration(self.name, (docstring.description or "").strip(), schema)

    def bound(self, arguments: str) -> Callable[[], Any]:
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


class Toolbox(dict[str, Tool]):
    """Tools by name."""

    def __init__(self, functions: Any) -> None:
        if isinstance(functions, str | Mapping) or not isinstance(functions, Iterable):
            raise InputError(f"tools must be a list of functions, not {type(functions).__name__}.")
        for function in functions:
            if not callable(function):
                raise InputError(f"A tool is a plain function with annotations and a docstring, not {function!r:.80}.")
            tool = Tool(function, name_of(function))
            if self.setdefault(tool.name, tool) is not tool:
                raise InputError(f"Two tools are named {tool.name!r}.")

    @property
    def declarations(self) -> list[Declaration]:
        return [tool.declaration for tool in self.values()]


class _WithoutTitles(GenerateJsonSchema):
    """A title only repeats the name, and is paid for in every request."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def _parameters(function: Callable[..., Any]) -> list[inspect.Parameter]:
    """What a `partial` has fixed is not the model's to choose."""
    fixed = function.keywords if isinstance(function, partial) else {}
    parameters = inspect.signature(function, eval_str=True).parameters.values()
    return [each for each in parameters if each.name not in fixed and each.kind is not each.VAR_POSITIONAL]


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
