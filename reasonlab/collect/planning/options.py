"""The options of a sweep, checked before anything is sent."""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from pathlib import Path
from typing import Any

from reasonlab.errors import InputError
from reasonlab.grading.grader import Grader, check_grader
from reasonlab.wire.request import check_extra_body

RETRIES = 5
TIMEOUT_S = 900.0  # of silence; some models think for many minutes before their first byte

_WHOLE_NUMBERS = {"repeats": 1, "max_tokens": 1, "concurrency": 1, "retries": 0, "max_total_tokens": 0, "seed": 0}
_ALWAYS_SET = ("repeats", "retries")


@dataclass(frozen=True, kw_only=True)
class Options:
    repeats: int = 1
    expected: Any = None
    grader: Grader | None = None
    system: str | None = None
    schema: Any = None
    max_tokens: int | None = None
    temperature: float | None = None
    seed: int | None = None
    extra_body: Mapping[str, Any] | None = None
    api: str | None = None
    stream: bool | None = None
    concurrency: int | None = None
    retries: int = RETRIES
    timeout: float | None = TIMEOUT_S
    max_cost: float | None = None
    max_total_tokens: int | None = None
    label: str | None = None
    store: str | Path | None = None
    progress: bool = True

    def __post_init__(self) -> None:
        for name, least in _WHOLE_NUMBERS.items():
            value = getattr(self, name)
            if value is None and name not in _ALWAYS_SET:
                continue
            if not isinstance(value, Integral) or isinstance(value, bool) or int(value) < least:
                raise InputError(f"{name} must be a whole number, {least} or more, not {value!r}.")
            object.__setattr__(self, name, int(value))
        for name in ("temperature", "timeout", "max_cost"):
            value = getattr(self, name)
            if value is not None and not (isinstance(value, Real) and 0 <= float(value) < math.inf):
                raise InputError(f"{name} must be a number, 0 or more, not {value!r}.")
        if self.timeout == 0:
            raise InputError("timeout must be above 0 seconds, or None for no limit.")
        for name, kind in {"system": str, "label": str, "stream": bool}.items():
            if not isinstance(getattr(self, name), kind | None):
                raise InputError(f"{name} must be a {kind.__name__}, not {getattr(self, name)!r}.")
        check_grader(self.grader)
        check_body(self.extra_body)
        if self.schema is not None:
            object.__setattr__(self, "schema", _checked_schema(self.schema))

    @property
    def capped(self) -> bool:
        return self.max_cost is not None or self.max_total_tokens is not None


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
