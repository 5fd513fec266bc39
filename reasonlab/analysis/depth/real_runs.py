"""Real runs at each level, placed beside the curve that probes predict."""

import numpy as np
import pandas as pd

from reasonlab.analysis.depth.probes import ProbedRun
from reasonlab.analysis.describing.summary import summary_of
from reasonlab.analysis.samples.sample import Sample
from reasonlab.runs.table import numbers


def runs_behind(probed: list[ProbedRun]) -> pd.DataFrame:
    """What a table of probes knows of the runs that it cut."""
    kept = ("task", "model", "effort", "variant", "thinking_budget")
    rows = [{name: run.about.get(name) for name in kept} | _measured(run) for run in probed]
    return pd.DataFrame(rows)


def real_levels(runs: pd.DataFrame, tasks: pd.Index) -> pd.DataFrame:
    """A summary of one model's levels on these tasks, with each one's thinking `budget` where it had one."""
    sample = Sample(runs[runs["task"].isin(tasks)])
    budgets = pd.Series(numbers(sample.all_rows, "thinking_budget")).groupby(sample.all_groups).first()
    levels = summary_of(sample)
    levels["budget"] = np.where(levels["effort"] == "off", 0, budgets)
    return levels[levels["n"] > 0]


def with_like_budgets(levels: pd.DataFrame, curve: pd.DataFrame) -> pd.DataFrame:
    """A level with no budget gets the one under which the probed runs would think as much as it does."""
    curve = curve.dropna(subset="reasoning_tokens").drop_duplicates("reasoning_tokens")
    alike = np.interp(levels["reasoning_tokens"], curve["reasoning_tokens"], curve["budget"])
    return levels.assign(budget=levels["budget"].fillna(pd.Series(alike, levels.index)))


def _measured(run: ProbedRun) -> dict[str, float | None]:
    return {
        "score": run.about["run_score"],
        "reasoning_tokens": run.tokens,
        "output_tokens": run.about["run_output_tokens"],
        "cost_usd": run.cost_of(run.about["run_output_tokens"]),
    }
