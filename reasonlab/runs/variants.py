"""The name of a variant: the options that a run was made with, unless the user gave it a label."""

import hashlib
import json
from collections.abc import Mapping
from typing import Any

import pandas as pd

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


def with_labels_split(runs: pd.DataFrame) -> pd.DataFrame:
    """Where one label was used with several options, each gets a variant of its own, as in "a (temperature=0.5)"."""
    if "options" not in runs or not (labelled := runs["variant"].ne("").to_numpy(dtype=bool)).any():
        return runs
    keys = ["model", "variant", "options"]
    ways = runs.loc[labelled, [*keys, "effort"]].dropna().drop_duplicates()
    names: dict[tuple[Any, ...], str] = {}
    for (model, label), own in ways.groupby(["model", "variant"]):
        options = {text: _parsed(text) for text in own["options"]}
        meanings = own["options"].map({text: variant_name(each) for text, each in options.items()})
        if meanings.groupby(own["effort"], observed=True).nunique().max() > 1:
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
    """A user's own table may have anything in a column of this name."""
    try:
        options = json.loads(text)
    except (TypeError, ValueError):
        return {}
    if not isinstance(options, dict):
        return {}
    return {name: value for name, value in options.items() if name not in _SAME_THING}
