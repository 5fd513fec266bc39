"""Earlier runs, as evidence of what a planned sweep will cost."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from reasonlab.collect.calling.outcome import price
from reasonlab.collect.planning.route import Route
from reasonlab.errors import InputError
from reasonlab.runs.table import COLUMNS, typed
from reasonlab.wire.reply import Usage
from reasonlab.wording import listing


def as_if_planned(runs: pd.DataFrame, routes: Sequence[Route]) -> tuple[pd.DataFrame, list[str]]:
    """The runs under the planned variant, token limit and prices, and what a reader must be told of that.

    A model's runs stand for the planned variant if they have it, or have only one.
    """
    if not isinstance(runs, pd.DataFrame) or not {"task", "model", "effort"} <= set(runs):
        raise InputError("runs must be a table of earlier runs, with task, model and effort.")
    earlier = typed(runs.reset_index(drop=True).reindex(columns=list(COLUMNS)))
    earlier["variant"] = earlier["variant"].fillna("")
    only_one = earlier.groupby("model")["variant"].transform("nunique") == 1
    borrowed: set[str] = set()
    for route in routes:
        variant = route.columns["variant"]
        same = (earlier["model"] == route.profile.name) & (earlier["effort"] == route.effort)
        rows = earlier.index[same & (only_one | (earlier["variant"] == variant))]
        borrowed |= set(earlier.loc[rows, "variant"]) - {variant}
        earlier.loc[rows, "variant"] = variant
        if len(counted := earlier.loc[rows].dropna(subset=["input_tokens", "output_tokens"])):
            adjusted = [_adjusted(run, route) for run in counted.to_dict("records")]
            earlier.loc[counted.index] = typed(pd.DataFrame(adjusted, counted.index))
    names = listing([repr(each) if each else "the default" for each in sorted(borrowed)])
    return earlier, [f"It goes by runs with other options ({names}), which may be longer or shorter."] * bool(borrowed)


def _adjusted(run: dict[Any, Any], route: Route) -> dict[Any, Any]:
    profile, output = route.profile, run["output_tokens"]
    limited = min(output, route.limit or output) if route.is_bounded else output
    if limited < output:
        run |= {"output_tokens": limited, "latency_s": run["latency_s"] and run["latency_s"] * limited / output}
    if profile.tariff and (profile.model.price or limited < output or pd.isna(run["cost_usd"])):
        usage = Usage(run["input_tokens"], run["cached_tokens"], output=limited)
        run["cost_usd"], run["cost_source"] = price(profile, usage)
    return run
