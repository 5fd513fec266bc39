"""A row for each request behind a table of runs, with all that decides what a provider's cache held for it."""

import json
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from reasonlab.runs.spend import token_counts
from reasonlab.runs.table import read_transcript, texts
from reasonlab.runs.variants import read_extra_body, read_options

COUNTS = ("input", "output", "cached", "written", "written_1h")
# The options that change how a prompt begins. Settings that differ only in others share a cache.
_SHAPING = ("system", "template", "tools", "schema", "solver")


def requests_of(runs: pd.DataFrame) -> pd.DataFrame:
    """The requests whose input was counted. The index of `runs` is their position.

    `run` is that position. Requests of one `family` go to one `seller`, and begin alike. `step` counts from 0 within
    a run. A request that carries on from an earlier one has that one's `earlier_input` and `earlier_output`.
    `is_sum` marks a run of several requests whose tokens are known only in total. `marks_end` says that the
    provider was told to cache each prompt up to its end.
    """
    whole = pd.DataFrame(dict(zip(COUNTS, token_counts(runs), strict=True)))
    options = _texts(runs, "options")
    shapes = _per_value(options, _shape)
    has_options = shapes.notna()
    whole = whole.assign(
        run=runs.index,
        task=pd.factorize(runs["task"])[0],
        seller=sellers(runs),
        has_options=has_options,
        shared_system=_per_value(options, _system_length),
        marks_end=_per_value(options, _marks_end),
        system=_texts(runs, "system"),
        prompt=_texts(runs, "prompt"),
        start=_starts(runs),
        seconds=_numbers(runs, "latency_s"),
        step=0,
        earlier_input=np.nan,
        earlier_output=np.nan,
        is_sum=_numbers(runs, "steps") > 1,
    )
    whole["family"] = whole.groupby(["seller", shapes.where(has_options, _texts(runs, "variant"))]).ngroup()
    whole = whole[whole["input"] > 0]
    transcripts = _texts(runs, "transcript")[whole.index[whole["is_sum"]]]
    steps = pd.DataFrame([step for run, text in transcripts.items() for step in _steps(run, text)])
    if steps.empty:
        return whole.reset_index(drop=True)
    steps["seconds"] = _numbers(steps, "seconds")
    of_their_runs = whole.loc[steps["run"]].reset_index(drop=True)
    steps = of_their_runs.assign(**{str(name): steps[name] for name in steps}, is_sum=False)
    return pd.concat([whole.drop(index=steps["run"].unique()), steps], ignore_index=True)


def sellers(runs: pd.DataFrame) -> "pd.Series[int]":
    """A number for each model on each server, since each has its own cache and prices."""
    return runs.groupby([_texts(runs, "model"), _texts(runs, "server")]).ngroup()


def _steps(run: Any, transcript: str) -> Iterator[dict[str, Any]]:
    """Nothing if a step that replied has no count."""
    steps = [step for step in read_transcript(transcript) or () if step["status"] not in ("error", "skipped")]
    if not all(isinstance(step.get("input_tokens"), int) for step in steps):
        return
    earlier: list[dict[str, Any]] = []
    for number, step in enumerate(steps):
        request: dict[str, Any] = dict(zip(COUNTS, map(float, token_counts(step)), strict=True))
        prompt = str(step.get("prompt") or "")
        # After a tool's result there is no prompt. A solver's conversation is a JSON list, which grows before its "]".
        sources = [
            each for each in earlier if not prompt or (each["prompt"] and prompt.startswith(each["prompt"][:-1]))
        ]
        source = sources[-1] if sources else {"input": np.nan, "output": np.nan}
        request |= {"run": run, "step": number, "prompt": prompt, "seconds": step.get("latency_s")}
        request |= {"earlier_input": source["input"], "earlier_output": source["output"]}
        earlier.append(request)
        yield request


def _shape(text: str) -> str | None:
    if (options := read_options(text)) is None:
        return None
    caching = {name: value for name, value in read_extra_body(text).items() if "cache" in name}
    return json.dumps([*map(options.get, _SHAPING), caching], sort_keys=True)


def _marks_end(text: str) -> bool:
    return "cache_control" in read_extra_body(text)


def _system_length(text: str) -> int:
    return len(str((read_options(text) or {}).get("system") or ""))


def _per_value(values: "pd.Series[Any]", function: Callable[[str], Any]) -> "pd.Series[Any]":
    return pd.Series(list(map(cache(function), values.tolist())))


def _texts(runs: pd.DataFrame, name: str) -> "pd.Series[Any]":
    return pd.Series(texts(runs, name), dtype=object)


def _numbers(runs: pd.DataFrame, name: str) -> "pd.Series[float]":
    if name not in runs:
        return pd.Series(np.nan, runs.index)
    return pd.to_numeric(runs[name], errors="coerce").astype(float)


def _starts(runs: pd.DataFrame) -> "pd.Series[float]":
    """In seconds from the first."""
    if "started_at" not in runs or pd.api.types.is_numeric_dtype(runs["started_at"]):
        return pd.Series(np.nan, runs.index)
    times = pd.to_datetime(runs["started_at"], utc=True, format="ISO8601", errors="coerce", cache=False)
    return (times - times.min()) / pd.Timedelta(seconds=1)
