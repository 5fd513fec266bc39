"""Replay whole tables through the race that `tune` runs, and see what it spends and picks.

    python benchmarks/race.py [nonobench.csv] [--tables nonobench 30-close ...] [--orders 200]

nonobench.csv holds the runs of mauricekleine/nonobench (MIT). The other tables are simulated, afresh for each order.
"""

import argparse
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

from reasonlab.analysis import Race, run_race
from reasonlab.runs.table import typed

MARGIN = 0.1
# Tasks, and the span of the settings' abilities in logits.
SIMULATED = {"30-close": (30, 0.8), "30-apart": (30, 4), "300-close": (300, 0.8), "300-apart": (300, 4)}


def simulate(tasks: int, span: float, seed: int, settings: int = 12) -> pd.DataFrame:
    """Dearer settings tend to be abler, over a hundredfold range of price; hard tasks cost more."""
    rng = np.random.default_rng([seed, tasks])
    ability = np.linspace(1 - span, 1, settings) + rng.normal(0, span / 6, settings)
    price = np.geomspace(0.001, 0.1, settings) * rng.lognormal(0, 0.5, settings)
    difficulty = rng.normal(0, 1.5, tasks)
    score = rng.random((settings, tasks)) < expit(ability[:, None] - difficulty)
    cost = price[:, None] * rng.lognormal(0.3 * difficulty, 0.5, (settings, tasks))
    model, task = np.indices(score.shape).reshape(2, -1)
    return pd.DataFrame(
        {"task": task, "model": model, "effort": "auto", "score": score.ravel(), "cost_usd": cost.ravel()}
    )


def replay(table: pd.DataFrame, order_seed: int) -> Race:
    keys = pd.MultiIndex.from_frame(table[["model", "effort"]])

    def run_round(tasks, settings):
        return table[table["task"].isin(tasks) & keys.isin([setting[:2] for setting in settings])]

    return run_race(list(table["task"].unique()), list(keys.unique()), run_round, margin=MARGIN, order_seed=order_seed)


def outcome(table: pd.DataFrame, order_seed: int) -> dict[str, float]:
    race = replay(table, order_seed)
    full = table.groupby(["model", "effort"], observed=True)[["score", "cost_usd"]].mean()
    good = full[full["score"] >= full["score"].max() - MARGIN - 1e-9]
    pick, grid_cost = (race.model, race.effort), table["cost_usd"].sum()
    return {
        "spent": race.spent / grid_cost,
        "good": pick in good.index,
        "shortfall": full["score"].max() - full.loc[pick, "score"],
        "price": full.loc[pick, "cost_usd"] / good["cost_usd"].min(),
        "grid_estimate": race.grid_cost / grid_cost,
    }


def figures(tables: Iterable[pd.DataFrame]) -> dict[str, str]:
    found = pd.DataFrame(outcome(table, seed) for seed, table in enumerate(tables))
    return {
        "share of the grid's cost": f"{found['spent'].mean():.1%}",
        "pick within the margin": f"{found['good'].mean():.1%}",
        "within twice the margin": f"{(found['shortfall'] <= 2 * MARGIN + 1e-9).mean():.1%}",
        "median cost over cheapest": f"{found['price'].median():.2f}",
        "grid estimate over truth (5%, 50%, 95%)": str(
            found["grid_estimate"].quantile([0.05, 0.5, 0.95]).round(2).tolist()
        ),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("nonobench", nargs="?", type=Path)
    parser.add_argument("--tables", nargs="+", choices=["nonobench", *SIMULATED])
    parser.add_argument("--orders", type=int, default=200)
    args = parser.parse_args()
    for name in args.tables or (["nonobench"] if args.nonobench else []) + list(SIMULATED):
        if name in SIMULATED:
            tables = (typed(simulate(*SIMULATED[name], seed)) for seed in range(args.orders))
        elif args.nonobench:
            tables = [typed(pd.read_csv(args.nonobench))] * args.orders
        else:
            parser.error("give the path of nonobench.csv")
        print(name, *(f"  {what}: {value}" for what, value in figures(tables).items()), sep="\n", flush=True)


if __name__ == "__main__":
    main()
