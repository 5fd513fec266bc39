"""Check a sweep's options before anything is sent."""

import json
import math
from collections.abc import Iterable, Mapping
from numbers import Integral, Real
from typing import Any, cast

from reasonlab.collect.planning.options import DECLARED, Option, Options
from reasonlab.errors import InputError, did_you_mean
from reasonlab.grading.grader import check_grader
from reasonlab.tasks.task import check_unicode
from reasonlab.wire.request import check_extra_body


def checked(given: Mapping[str, Any], own_arguments: Iterable[str] = ()) -> Options:
    """Every option, with its default where it was not given. `own_arguments` are other names that may be meant."""
    for name in given:
        if name not in DECLARED:
            known = [*DECLARED, "prompts", "models", "efforts", *own_arguments]
            raise InputError(f"There is no option {name!r}.{did_you_mean(name, known, most=1)}")
    options = {name: _of_its_kind(name, given.get(name, option.default), option) for name, option in DECLARED.items()}
    if options["timeout"] == 0:
        raise InputError("timeout must be above 0 seconds, or None for no limit.")
    if not isinstance(options["stream"], bool | None):
        raise InputError(f"stream must be a bool, not {options['stream']!r}.")
    check_grader(options["grader"])
    check_body(options["extra_body"])
    if options["schema"] is not None:
        options["schema"] = _checked_schema(options["schema"])
    return cast(Options, options)


def _of_its_kind(name: str, value: Any, option: Option) -> Any:
    is_needed = option.kind is int and option.default is not None
    if value is None and not is_needed:
        return None
    if option.kind is int:
        if not isinstance(value, Integral) or isinstance(value, bool) or int(value) < option.least:
            raise InputError(f"{name} must be a whole number, {option.least} or more, not {value!r}.")
        return int(value)
    if option.kind is float and not (isinstance(value, Real) and 0 <= float(value) < math.inf):
        raise InputError(f"{name} must be a number, 0 or more, not {value!r}.")
    if option.kind is str:
        if not isinstance(value, str):
            raise InputError(f"{name} must be a str, not {value!r}.")
        check_unicode(value, name)
    return value


def check_body(extra_body: object) -> None:
    if extra_body is None:
        return
    if not isinstance(extra_body, Mapping):
        raise InputError(f"extra_body must be a dict, not {type(extra_body).__name__}.")
    try:
        json.dumps(dict(extra_body), allow_nan=False)
    except (TypeError, ValueError) as error:
        raise InputError(f"extra_body must hold only JSON values: {error}.") from None
    check_extra_body(extra_body)


def _checked_schema(schema: Any) -> dict[str, Any]:
    from jsonschema import Draft202012Validator, SchemaError

    schema = schema.model_json_schema() if hasattr(schema, "model_json_schema") else schema
    if not isinstance(schema, Mapping):
        raise InputError("schema must be a JSON schema as a dict, or a pydantic model.")
    try:
        Draft202012Validator.check_schema(dict(schema))
    except SchemaError as error:
        raise InputError(f"schema is not a valid JSON schema: {error.message}.") from None
    return dict(schema)
