"""Which earlier setting each new one is checked against, and which runs are not new at all."""

from collections.abc import Callable, Hashable, Sequence

import numpy as np
import pandas as pd

from reasonlab.analysis.stats.intervals import Mask
from reasonlab.runs.setting import Setting
from reasonlab.runs.table import numbers, texts

_MEASURES = ("score", "cost_usd", "output_tokens", "reasoning_tokens", "latency_s")
# What a setting keeps when it takes another's place: all but its options, its model, its level, or nothing.
_KEPT: tuple[Callable[[Setting], Hashable], ...] = (
    lambda setting: (setting.model, setting.effort),
    lambda setting: (setting.effort, setting.variant),
    lambda setting: setting.model,
    lambda setting: setting.effort,
    lambda setting: None,
)


def counterparts(
    before: Sequence[Setting], after: Sequence[Setting], kept: Sequence[Setting]
) -> dict[Setting, Setting]:
    """For each of `after`: itself, or else the one setting that it has most plainly replaced, if there is one.

    `kept` are settings of `before` whose stored runs the later table still holds, so they are tried last.
    """
    found = {setting: before[before.index(setting)] for setting in after if setting in before}
    for last_resort in (False, True):
        for key in _KEPT:
            gone = [each for each in before if each not in found.values() and (last_resort or each not in kept)]
            for setting in after:
                alike = [each for each in gone if key(each) == key(setting)]
                if setting not in found and len(alike) == 1:
                    found[setting] = alike[0]
    return {setting: found[setting] for setting in after if setting in found}


def replayed(before: pd.DataFrame, after: pd.DataFrame) -> Mask:
    """The runs of `after` that are runs of `before`, as when a store answered from its cache.

    Where runs have no ids, only a setting that is the same in every figure, on every shared task, can be told.
    """
    if any(texts(before, "run_id")) and any(texts(after, "run_id")):
        # The tokens and time too, since a table that was put together by hand may just number its runs.
        ids = [_keys(table, ["run_id"], ("output_tokens", "latency_s")) for table in (before, after)]
        return ids[1].isin(ids[0]) & after["run_id"].notna().to_numpy()
    names = ["task", "model", "effort"]
    is_shared = _keys(after, names, ()).isin(_keys(before, names, ()))
    is_same = _keys(after, [*names, "status"], _MEASURES).isin(_keys(before, [*names, "status"], _MEASURES))
    settings = pd.factorize(_keys(after, ["model", "effort"], ()))[0]
    is_replayed = np.zeros(len(after), dtype=bool)
    for setting in np.unique(settings):
        own = is_shared & (settings == setting)
        is_replayed[own] = is_same[own].all() and _has_noise(after[own])
    return is_replayed


def _keys(table: pd.DataFrame, names: list[str], measures: Sequence[str]) -> pd.MultiIndex:
    figures = [np.nan_to_num(numbers(table, name), nan=-1).round(9) for name in measures]
    return pd.MultiIndex.from_arrays([*(table[name].astype(str) for name in names), *figures])


def _has_noise(runs: pd.DataFrame) -> bool:
    """Two real runs of a few tasks can have the same scores, but hardly the same tokens, costs or times."""
    return any(pd.Series(numbers(runs, name)).nunique() > 1 for name in _MEASURES if name != "score")
