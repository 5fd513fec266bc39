"""How much effort each task needed."""

import numpy as np
import pandas as pd

from reasonlab.analysis.choice.limits import check_share
from reasonlab.analysis.describing.summary import FAILED, PARTIAL
from reasonlab.analysis.samples.comparability import GRADED_APART, PRICED_APART, Comparability
from reasonlab.analysis.samples.failures import Failures
from reasonlab.analysis.samples.ladders import deepest, ladders
from reasonlab.analysis.samples.reference import AGREEMENT, rests_on_agreement
from reasonlab.analysis.samples.reviewed import UPPER_BOUND, has_upper_bound
from reasonlab.analysis.samples.sample import Sample
from reasonlab.analysis.samples.unsure import UNSURE, Unsure
from reasonlab.analysis.stats.intervals import ROUNDING, Floats, Mask
from reasonlab.display.wording import notes
from reasonlab.runs.budgets import BUDGET
from reasonlab.runs.setting import budgets_column, effort_column

SPEND = ("cost_usd", "output_tokens", "latency_s")


def sufficient_effort(runs: pd.DataFrame, *, min_score: float = 1.0) -> pd.DataFrame:
    """Find the lowest level that got each task right, and what the deepest level spent above that.

    This is hindsight, so it is an upper bound on what routing tasks to levels could save.

    Args:
        runs: A runs table with scores.
        min_score: The mean score over a task's repeats that counts as right.

    Returns:
        A row per task and model. `effort` is the lowest level that was right, or NA if none was. `held` says whether
        every deeper level was right too; if not, the success may have been luck. `cost_usd`, `output_tokens` and
        `latency_s` are that level's, and the `excess_` column of each is what the `deepest` level spent above it.
        Runs of `budgets` add `thinking_budget` and `deepest_budget`, and have rows apart from those of levels.

    Example:
        rl.sufficient_effort(rl.example("arithmetic"))["effort"].value_counts()
    """
    check_share("min_score", min_score)
    sample = Sample(runs)
    sample.require("score")
    grids = {name: sample.task_grid(name) for name in ("score", *SPEND)}
    comparability = Comparability(sample)
    remarks = {
        AGREEMENT: rests_on_agreement(sample),
        UPPER_BOUND: has_upper_bound(sample),
        "assumed prices": sample.count(sample.where("cost_source", "assumed")) > 0,
        PRICED_APART: comparability.priced_apart,
        GRADED_APART: comparability.graded_apart,
        FAILED: Failures(sample).count > 0,
        PARTIAL: sample.is_partial(),
    }

    def table_with(scores: Floats) -> pd.DataFrame:
        tables = [_of_model(sample, each, grids | {"score": scores}, min_score, remarks) for each in ladders(sample)]
        return pd.concat(tables, keys=range(len(tables)))

    table = table_with(grids["score"])
    if unsure := Unsure(sample):
        found = table.columns.intersection(["effort", BUDGET, "held"])
        worst, best = (table_with(each).loc[table.index, found] for each in unsure.task_bounds())
        differs = (worst.astype(object).fillna("") != best.astype(object).fillna("")).any(axis=1)
        table.loc[differs, "note"] = (f"{UNSURE}; " + table.loc[differs, "note"]).str.removesuffix("; ")
    return table.reset_index(drop=True)


def _of_model(
    sample: Sample, ladder: list[int], grids: dict[str, Floats], min_score: float, remarks: dict[str, Mask]
) -> pd.DataFrame:
    top = deepest(sample, ladder)
    scores = grids["score"][ladder]
    right, wrong = scores >= min_score - ROUNDING, scores < min_score - ROUNDING
    solved, rung = np.asarray(right.any(axis=0)), right.argmax(axis=0)
    groups, tasks = np.array(ladder)[rung], np.arange(len(rung))
    deeper = (np.arange(len(ladder))[:, None] > rung) & (np.array(ladder)[:, None] <= top)
    table = pd.DataFrame(
        {
            "task": sample.task_names,
            "model": sample.settings[top].model,
            "variant": sample.settings[top].variant,
            "effort": sample.keys["effort"].iloc[groups].reset_index(drop=True).where(solved),
            "held": pd.Series(~(wrong & deeper).any(axis=0), dtype="boolean").where(solved),
            "deepest": effort_column([sample.settings[top].effort] * len(tasks)),
        }
    )
    if BUDGET in sample.keys:
        budgets = budgets_column(sample.settings)
        table.insert(4, BUDGET, budgets.iloc[groups].reset_index(drop=True).where(solved))
        table["deepest_budget"] = budgets.iloc[[top] * len(tasks)].reset_index(drop=True)
    for name in SPEND:
        table[name] = np.where(solved, grids[name][groups, tasks], np.nan)
        table[f"excess_{name}"] = np.where(groups <= top, grids[name][top] - table[name], np.nan)
    table["note"] = notes(1, {remark: np.array(applies[ladder].any()) for remark, applies in remarks.items()})[0]
    return table[np.asarray((right | wrong).any(axis=0))]
