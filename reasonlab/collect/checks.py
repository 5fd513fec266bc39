"""Check a sweep's options before anything is sent."""

import inspect
import json
import math
from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import islice
from numbers import Integral, Real
from typing import Any, cast

from reasonlab.catalog.environment import note_environment
from reasonlab.catalog.secrets import note_fields
from reasonlab.collect.options import DECLARED, SHAPING, Option, Options
from reasonlab.collect.tools import Toolbox
from reasonlab.errors import InputError, did_you_mean
from reasonlab.grading.grader import check_grader
from reasonlab.tasks.conversations import checked_schema
from reasonlab.tasks.task import check_unicode
from reasonlab.wire.dialect import check_extra_body

MAX_BUDGETS = 10_000


def checked(given: Mapping[str, Any], own_arguments: Iterable[str] = ()) -> Options:
    """Every option, with its default where it was not given. `own_arguments` are other names that may be meant."""
    note_environment()
    for name in given:
        if name not in DECLARED:
            known = [*DECLARED, "prompts", "models", "efforts", *own_arguments]
            raise InputError(f"There is no option {name!r}.{did_you_mean(name, known, most=1)}")
    options = {name: _of_its_kind(name, given.get(name, option.default), option) for name, option in DECLARED.items()}
    if options["timeout"] == 0:
        raise InputError("timeout must be above 0 seconds, or None for no limit.")
    if not isinstance(options["stream"], bool | None):
        raise InputError(f"stream must be a bool, not {options['stream']!r}.")
    if not isinstance(options["batch"], bool):
        raise InputError(f"batch must be True or False, not {options['batch']!r}.")
    if options["budgets"] is not None:
        options["budgets"] = _checked_budgets(options["budgets"])
    check_grader(options["grader"])
    check_body(options["extra_body"])
    if options["schema"] is not None:
        options["schema"] = checked_schema(options["schema"])
    _check_steps(options)
    return cast(Options, options)


def variants_of(options: Options) -> list[Options]:
    """A variant is the sweep with its own options, and with its name for a label."""
    variants = options["variants"]
    if variants is None:
        return [options]
    if not (isinstance(variants, Mapping) and variants and all(isinstance(v, Mapping) for v in variants.values())):
        raise InputError('variants must be options by name, such as {"terse": {"system": "Be brief."}, "plain": {}}.')
    if options["label"] is not None:
        raise InputError("Give either label or variants: each variant's name is its label.")
    return [_variant(options, name, changes) for name, changes in variants.items()]


def _variant(options: Options, name: str, changes: Mapping[str, Any]) -> Options:
    if not (isinstance(name, str) and name.strip()):
        raise InputError(f"A variant's name must be text, not {name!r}.")
    for option in changes:
        if option not in SHAPING:
            hint = did_you_mean(str(option), SHAPING, most=1) or f" A variant may set {', '.join(SHAPING)}."
            raise InputError(f"The variant {name!r} cannot set {option!r}.{hint}")
    try:
        return checked({**options, **changes, "label": name, "variants": None})
    except InputError as error:
        raise InputError(f"In the variant {name!r}: {error}") from None


def _checked_budgets(given: Any) -> list[int]:
    is_list = isinstance(given, Iterable) and not isinstance(given, str | bytes | Mapping)
    budgets = list(islice(given, MAX_BUDGETS + 1)) if is_list else [given]
    if not 1 <= len(budgets) <= MAX_BUDGETS:
        raise InputError(f"budgets takes from 1 to {MAX_BUDGETS:,} numbers of tokens, such as [1024, 4096].")
    for each in budgets:
        if not isinstance(each, Integral) or isinstance(each, bool) or not 0 <= int(each) < 2**31:
            raise InputError(f"Each of budgets must be a whole number of tokens, 0 or more, not {each!r:.60}.")
    return sorted(set(map(int, budgets)))


def _check_steps(options: dict[str, Any]) -> None:
    if options["max_steps"] is not None:
        options["max_steps"] = _of_its_kind("max_steps", options["max_steps"], replace(DECLARED["max_steps"], kind=int))
    if options["tools"] is not None:
        tools = options["tools"]
        options["tools"] = (tools if isinstance(tools, Toolbox) else Toolbox(tools)) or None
        if options["tools"] and "tools" in (options["extra_body"] or ()):
            raise InputError("tools is given both as an argument and in extra_body. Keep the argument.")
    if options["solver"] is not None:
        try:
            inspect.signature(options["solver"]).bind("task", "ask")
        except (TypeError, ValueError):
            raise InputError(f"A solver is a function of (task, ask), which {options['solver']!r} is not.") from None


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
    note_fields(extra_body)
    check_extra_body(extra_body)
