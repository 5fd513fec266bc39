"""The parts that runs play in a replay of production traffic."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from reasonlab.runs.setting import LOGGED_MIXTURE, effort_names
from reasonlab.runs.table import REPLIED, numbers, usable_columns

# The values of `replay_role`. The first and the last are also the variants of those runs.
LOGGED, REPLAY, CONTROL = "logged", "replay", "control"
# How many calls a sampled task stands for. A replay has the second in place of the first if its log is too short to
# tell a month's volume.
VOLUMES = ("monthly_calls", "logged_calls")
# A flag that a replay has only if some route's weighted sample does not give that route's logged bill exactly.
BILL_ESTIMATED = "logged_bill_estimated"
# Only where some of the log's calls have no sampled call to stand for them: their routes, and their share of its cost.
LEFT_OUT_ROUTES, LEFT_OUT_SHARE = "left_out_routes", "left_out_share"


def has_role(runs: pd.DataFrame, *roles: str) -> NDArray[np.bool_]:
    """A log has no `replay_role` until it is replayed, and its variant says what it is."""
    found = np.zeros(len(runs), dtype=bool)
    if "replay_role" in runs:
        found |= runs["replay_role"].isin(roles).to_numpy(dtype=bool)
    if LOGGED in roles and "variant" in runs:
        found |= runs["variant"].isin([LOGGED]).to_numpy(dtype=bool)
    return found


def are_cache_hits(log: pd.DataFrame) -> NDArray[np.bool_]:
    """The calls that a gateway answered from its own cache. They repeat an earlier call's tokens, and cost nothing."""
    if "cache_hit" not in log:
        return np.zeros(len(log), dtype=bool)
    return log["cache_hit"].isin([True]).to_numpy(dtype=bool) & has_role(log, LOGGED)


def are_billed(log: pd.DataFrame) -> NDArray[np.bool_]:
    """The calls that a model answered. A failure has no baseline, and a gateway's cache hit costs nothing anywhere."""
    return log["status"].isin(REPLIED).to_numpy(dtype=bool) & ~are_cache_hits(log)


def volume_column(runs: pd.DataFrame) -> str:
    return "logged_calls" if "logged_calls" in runs and "monthly_calls" not in runs else "monthly_calls"


def calls_stood_for(runs: pd.DataFrame) -> NDArray[np.float64]:
    """For each run, the calls that its task stands for. NaN where that is not known."""
    name = volume_column(runs)
    return numbers(usable_columns(runs, [name]), name)


def with_one_baseline(runs: pd.DataFrame) -> pd.DataFrame:
    """Where a replayed route was logged at several efforts of a model, that mixture is the setting to beat."""
    if "route" not in runs or not is_replay(runs):
        return runs
    logged = runs[has_role(runs, LOGGED)]
    settings = logged.groupby([effort_names(logged), "variant"], observed=True, dropna=False).ngroup()
    counts = settings.groupby([logged["route"], logged["model"]], observed=True, dropna=False).transform("nunique")
    is_mixed = (counts > 1).reindex(runs.index, fill_value=False)
    if not is_mixed.any():
        return runs
    unknown = {name: runs[name].mask(is_mixed) for name in ("effort", "thinking_budget", "effort_sent") if name in runs}
    return runs.assign(**unknown, variant=runs["variant"].mask(is_mixed, LOGGED_MIXTURE))


def is_replay(runs: pd.DataFrame) -> bool:
    return bool(has_role(runs, REPLAY, CONTROL).any())
