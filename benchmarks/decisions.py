"""Choose in dollars from a few tasks of each real table, and judge the choice on the whole table.

    python benchmarks/decisions.py [--tables FOLDER] [--samples 100] [--replace]

By default the tables are the shipped examples of published runs, which data/README.md describes. A table with a
`dataset` column counts as one table for each dataset. In a table with no prices, a second stands in for a dollar.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

import reasonlab as rl
from reasonlab.analysis.choice.decision import Decider
from reasonlab.analysis.choice.thresholds import break_even_of
from reasonlab.analysis.samples.sample import Sample
from reasonlab.analysis.stats.intervals import divide

EXAMPLES = ("gpt-oss-mmlu", "nonobench", "pricing-reversal", "simpleqa")
SIZES = (10, 30, 100)
ERROR_COSTS = (3, 30, 300)  # times the median cost of a call
MARGIN = 0.05
ROUNDING = 1e-9


def tables(folder: Path | None) -> Iterator[tuple[str, pd.DataFrame]]:
    if folder:
        found = {path.name.split(".")[0]: rl.load(path) for path in sorted(folder.glob("*.csv*"))}
    else:
        found = {name: rl.example(name) for name in EXAMPLES}
    for name, runs in found.items():
        if "cost_usd" not in runs or not (runs["cost_usd"] > 0).any():
            runs = runs.assign(cost_usd=runs["latency_s"])
        runs = runs.dropna(subset=["cost_usd", "score"])
        # Only tasks that every setting ran, so that plain means are the truth.
        counts = runs.groupby("task")["score"].transform("size")
        runs = runs[counts == counts.max()]
        parts = runs.groupby("dataset") if "dataset" in runs and runs["dataset"].nunique() > 1 else [(name, runs)]
        for part, rows in parts:
            yield part, rows[["task", "model", "effort", "score", "cost_usd"]]


def drawn(runs: pd.DataFrame, size: int, rng: np.random.Generator, *, replace: bool) -> pd.DataFrame:
    tasks = pd.DataFrame({"task": rng.choice(runs["task"].unique(), size, replace=replace), "number": range(size)})
    return tasks.merge(runs).drop(columns="task").rename(columns={"number": "task"})


def means(runs: pd.DataFrame) -> pd.DataFrame:
    return runs.groupby(["model", "effort"], observed=True)[["score", "cost_usd"]].mean().astype(float)


def total_costs(table: pd.DataFrame, error_cost: float) -> pd.Series:
    return table["cost_usd"] + error_cost * (1 - table["score"])


def share_held(ranges: pd.DataFrame, truth: pd.DataFrame) -> float:
    """The share of break-even intervals that hold the true error cost at which their two settings tie."""
    true = truth.loc[list(zip(ranges["model"], ranges["effort"], strict=True))]
    extra, avoided = np.diff(true["cost_usd"]), np.diff(true["score"])
    ties = divide(np.maximum(extra, 0), avoided, otherwise=np.inf)
    low, high = ranges[["error_cost_to_low", "error_cost_to_high"]].to_numpy(dtype=float)[:-1].T
    return np.mean((low <= ties) & (ties <= high)) if len(ties) else np.nan


def trials(runs: pd.DataFrame, size: int, samples: int, *, replace: bool) -> Iterator[dict[str, float]]:
    """Losses are in points: a loss of 1 costs as much as one more wrong answer in 100 calls."""
    truth, median = means(runs), float(runs["cost_usd"].median())
    for seed in range(samples):
        few = drawn(runs, size, np.random.default_rng([seed, size]), replace=replace)
        decider, seen = Decider(Sample(few)), means(few)
        by_margin = seen[seen["score"] >= seen["score"].max() - MARGIN - ROUNDING]["cost_usd"].idxmin()
        ends_held = share_held(break_even_of(decider), truth)
        for multiple in ERROR_COSTS:
            error_cost = multiple * median
            pick, totals = decider.at(error_cost), total_costs(truth, error_cost)
            loss = totals - totals.min()
            own, points = loss[pick.model, pick.effort], 100 / error_cost
            yield {
                "tasks": size,
                "error cost": multiple,
                "loss": own * points,
                "lowest mean": loss[total_costs(seen, error_cost).idxmin()] * points,
                "margin rule": loss[by_margin] * points,
                "expected loss": pick.expected_loss * points,
                "covered": own <= pick.loss_high + ROUNDING * error_cost,
                "chance": pick.chance_best,
                "best": own <= ROUNDING * error_cost,
                "ends held": ends_held,
            }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--tables", type=Path, metavar="FOLDER", help="a folder of runs tables as .csv or .csv.gz")
    parser.add_argument("--samples", type=int, default=100, help="for each table and size")
    parser.add_argument("--replace", action="store_true", help="draw with replacement, as from an endless workload")
    args = parser.parse_args()
    found = pd.DataFrame(
        trial | {"table": name}
        for name, runs in tables(args.tables)
        for size in SIZES
        if args.replace or size < runs["task"].nunique()
        for trial in trials(runs, size, args.samples, replace=args.replace)
    )
    for by, left_out in (
        (["tasks", "table"], "error cost"),
        (["tasks", "error cost"], "table"),
        (["tasks"], "error cost"),
    ):
        print(found.drop(columns=left_out).groupby(by).mean(numeric_only=True).round(3).to_string(), end="\n\n")


if __name__ == "__main__":
    main()
