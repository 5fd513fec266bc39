"""Check an answer against the whole of the user's schema, whatever part of it the provider enforced."""

import json
from collections.abc import Callable, Iterator
from datetime import datetime
from fractions import Fraction
from functools import cache, partial
from typing import Any

from reasonlab.answers.text import as_json
from reasonlab.request import Json, Schema


def misfit(schema: Schema, answer: str) -> str | None:
    """How the answer breaks the schema, or None if it fits.

    >>> misfit(Schema({"properties": {"stars": {"maximum": 5}}}), '{"stars": 7}')
    "$.stars breaks the rule 'maximum'"
    """
    from referencing.exceptions import Unresolvable

    if schema.json_schema is None:  # any JSON object; not every API can enforce that, so a code fence is allowed
        return None if isinstance(as_json(answer), dict) else "it is not a JSON object"
    try:
        value = json.loads(answer, parse_constant=int)  # int() raises on NaN and Infinity, which are not JSON
        error = next(_validator_maker()(schema.json_schema).iter_errors(value), None)
    except (ValueError, RecursionError):
        return "it is not JSON"
    except Unresolvable:
        return None
    return None if error is None else f"{error.json_path[:100]} breaks the rule {error.validator!r}"


@cache
def _validator_maker() -> Callable[[Json], Any]:
    from jsonschema import Draft202012Validator, FormatChecker, validators
    from referencing import Registry

    # Only these formats: jsonschema checks the others only if optional packages happen to be installed.
    formats = FormatChecker(["date", "email", "ipv4", "ipv6", "uuid"])
    formats.checks("date-time", raises=ValueError)(_is_date_time)
    exact = validators.extend(Draft202012Validator, {"multipleOf": _multiple_of})  # type: ignore[no-untyped-call]
    return partial(exact, registry=Registry(), format_checker=formats)  # an empty registry never fetches a $ref


def _is_date_time(value: object) -> bool:
    return not isinstance(value, str) or bool(datetime.fromisoformat(value.upper()))


def _multiple_of(validator: Any, step: float, value: Any, _: object) -> Iterator[Exception]:
    """In fractions, so that 0.07 is a multiple of 0.01."""
    from jsonschema import ValidationError

    if validator.is_type(value, "number") and Fraction(str(value)) % Fraction(str(step)):
        yield ValidationError(f"{value} is not a multiple of {step}")
