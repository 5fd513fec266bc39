"""The name of a variant: the options that a run was made with, unless the user gave it a label."""

import hashlib
import inspect
import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

import pandas as pd

from reasonlab.runs.budgets import own_budgets

_LONG_OPTIONS = ("system", "schema", "extra_body", "template", "tools")
# Runs that differ only in these are more samples of the same thing.
_SAME_THING = ("seed", "api", "stream")


def variant_name(options: Mapping[str, Any]) -> str:
    parts = []
    for name, value in options.items():
        if name in _LONG_OPTIONS:
            value = hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:6]
        if name != "seed":
            parts.append(f"{name}={value}")
    return ", ".join(parts)


def name_of(function: Any) -> str:
    """A label such as "vote#3fa2c1". It is no cache key: the hash misses an edit to anything the function refers to."""
    parts = []
    while isinstance(function, partial):
        parts.append(json.dumps([function.args, function.keywords], default=_fixed_text, skipkeys=True))
        function = function.func
    function = inspect.unwrap(function)
    parts += [_fixed_text(each) for each in (function, *_held_by(function))]
    name = getattr(function, "__name__", type(function).__name__)
    return f"{name}#{hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:6]}"


def _held_by(function: Any) -> Iterator[Any]:
    """Its defaults, attributes and closure, less any counter that it declares nonlocal."""
    yield from getattr(function, "__defaults__", None) or ()
    yield from (getattr(function, "__kwdefaults__", None) or {}).values()
    yield from getattr(getattr(function, "__self__", function), "__dict__", {}).values()
    if inspect.isfunction(function):
        counters = " ".join(re.findall(r"nonlocal (.*)", _fixed_text(function))).replace(",", " ").split()
        for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
            with suppress(ValueError):  # a name that is not yet bound
                yield None if name in counters else cell.cell_contents


def _fixed_text(value: Any) -> str:
    """A function's source, or a plain value. Anything else, such as a list that logs calls, may change as it runs."""
    if isinstance(value, tuple):
        return json.dumps([_fixed_text(each) for each in value])
    if callable(value):
        with suppress(OSError, TypeError):  # a built-in, or code that was typed at a prompt
            return inspect.getsource(value if inspect.isroutine(value) else type(value).__call__).strip()
    return repr(value) if isinstance(value, str | int | float) else ""


def read_options(text: Any) -> dict[str, Any] | None:
    """The options in a run's `options` cell. None if it holds anything else, as a user's own table may."""
    try:
        options = json.loads(text)
    except (TypeError, ValueError):
        return None
    return options if isinstance(options, dict) else None


def read_extra_body(text: str) -> dict[str, Any]:
    """The `extra_body` in a run's `options` cell; empty if there is none."""
    body = (read_options(text) or {}).get("extra_body")
    return body if isinstance(body, dict) else {}


def with_labels_split(runs: pd.DataFrame) -> pd.DataFrame:
    """Where one label was used with several options, each gets a variant of its own, as in "a (temperature=0.5)"."""
    if "options" not in runs or not (labelled := runs["variant"].ne("").to_numpy(dtype=bool, na_value=False)).any():
        return runs
    keys = ["model", "variant", "options"]
    ways = runs.loc[labelled, [*keys, "effort"]].assign(budget=own_budgets(runs)[labelled].fillna(0).to_numpy())
    ways = ways.dropna().drop_duplicates()
    names: dict[tuple[Any, ...], str] = {}
    for (model, label), own in ways.groupby(["model", "variant"]):
        options = {text: _parsed(text) for text in own["options"]}
        meanings = own["options"].map({text: variant_name(each) for text, each in options.items()})
        if meanings.groupby([own["effort"], own["budget"]], observed=True).nunique().max() > 1:
            names |= {(model, label, text): name for text, name in _told_apart(str(label), options).items()}
    if not names:
        return runs
    variants = [names.get(key, key[1]) for key in zip(*(runs[name] for name in keys), strict=True)]
    return runs.assign(variant=pd.Series(variants, runs.index, dtype=runs["variant"].dtype))


def _told_apart(label: str, ways: dict[str, dict[str, Any]]) -> dict[str, str]:
    names = {}
    for text, options in ways.items():
        shared = [name for name in options if all(other.get(name) == options[name] for other in ways.values())]
        own = variant_name({name: value for name, value in options.items() if name not in shared})
        names[text] = f"{label} ({own})" if own else label
    return names


def _parsed(text: Any) -> dict[str, Any]:
    options = read_options(text) or {}
    return {name: value for name, value in options.items() if name not in _SAME_THING}
