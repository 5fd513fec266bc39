"""Replay whole tables through the race that `tune` runs, and see what it spends and picks.

    python benchmarks/race.py [--tables aime nonobench 30-close ...] [--margin 0.1] [--orders 200]
    python benchmarks/race.py --error-cost 30 --orders 15 [--calls 1000 100000]

The real tables are the shipped examples, which data/README.md describes. The rules of the race were chosen on
nonobench and on the simulated tables, which are drawn afresh for each order. The other five are held out.
"""

import argparse
from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.special import expit

import reasonlab as rl
from reasonlab.analysis import Race, run_race
from reasonlab.runs.table import typed

# The example that holds each, and its `dataset` there.
HELD_OUT = {
    "aime": ("pricing-reversal", "aime"),
    "livemathbench": ("pricing-reversal", "livemathbench"),
    "gpqa": ("pricing-reversal", "gpqa"),
    "gpt-oss-mmlu": ("gpt-oss-mmlu", None),
    "simpleqa": ("simpleqa", None),
}
REAL = HELD_OUT | {"nonobench": ("nonobench", None)}
# Tasks, and the span of the settings' abilities in logits.
SIMULATED = {"30-close": (30, 0.8), "30-apart": (30, 4), "300-close": (300, 0.8), "300-apart": (300, 4)}
ROUNDING = 1e-9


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


def tables(name: str, orders: int) -> Iterator[pd.DataFrame]:
    if name in SIMULATED:
        return (typed(simulate(*SIMULATED[name], seed)) for seed in range(orders))
    example, dataset = REAL[name]
    runs = rl.example(example)
    return iter([runs[runs["dataset"] == dataset] if dataset else runs] * orders)


def replay(table: pd.DataFrame, order_seed: int, **goal: float) -> Race:
    keys = pd.MultiIndex.from_frame(table[["model", "effort"]])

    def run_round(tasks, settings):
        return table[table["task"].isin(tasks) & keys.isin([setting[:2] for setting in settings])]

    return run_race(list(table["task"].unique()), list(keys.unique()), run_round, order_seed=order_seed, **goal)


def good_enough(table: pd.DataFrame, cost: str, margin: float) -> pd.DataFrame:
    """The settings within the margin of the best, cheapest first."""
    means = table.groupby(["model", "effort"], observed=True)[["score", cost]].mean()
    return means[means["score"] >= means["score"].max() - margin - ROUNDING].sort_values(cost)


def outcome(table: pd.DataFrame, margin: float, seed: int) -> dict[str, float]:
    race = replay(table, seed, margin=margin)
    cost, pick = race.cost_measure, (race.model, race.effort)
    good, everything = good_enough(table, cost, margin), good_enough(table, cost, margin=1)
    spent = race.spent / table[cost].sum()

    # The plain way to spend the same: every setting on that share of the tasks, drawn at random.
    tasks = np.random.default_rng([seed, 1]).permutation(table["task"].unique())
    fewer = table[table["task"].isin(tasks[: max(1, round(spent * len(tasks)))])]
    plain_pick = good_enough(fewer, cost, margin).index[0]
    return {
        "spent": spent,
        "within margin": pick in good.index,
        "within twice": pick in good_enough(table, cost, 2 * margin).index,
        "same pick": pick == good.index[0],
        "price": everything.loc[pick, cost] / good[cost].min(),
        "plain: within margin": plain_pick in good.index,
        "plain: same pick": plain_pick == good.index[0],
        "grid estimate": race.grid_cost / table[cost].sum(),
    }


def in_dollars(table: pd.DataFrame, multiple: float, calls: float, seed: int) -> dict[str, float]:
    """What a race spends, and what its pick loses over `calls`, as shares of the cost of a full sweep."""
    if "cost_usd" not in table or table["cost_usd"].isna().all():
        table = table.assign(cost_usd=table["latency_s"])
    error_cost = multiple * table["cost_usd"].median()
    race = replay(table, seed, error_cost=error_cost, calls=calls)
    means = table.groupby(["model", "effort"], observed=True)[["score", "cost_usd"]].mean()
    totals = means["cost_usd"] + error_cost * (1 - means["score"])
    loss, sweep = totals[race.model, race.effort] - totals.min(), table["cost_usd"].sum()
    return {"spent": race.spent / sweep, "lost": loss * calls / sweep, "chance": race.chance_best, "best": loss == 0}


def describe(name: str, found: pd.DataFrame) -> str:
    shares = found.drop(columns=["price", "grid estimate"]).mean()
    low, high = found["grid estimate"].quantile([0.05, 0.95])
    return (
        f"{name}: {', '.join(f'{what} {share:.1%}' for what, share in shares.items())}, "
        f"median cost over the cheapest that suffices {found['price'].median():.2f}, "
        f"grid estimate over truth {low:.2f} to {high:.2f}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument(
        "--tables", nargs="+", choices=[*REAL, *SIMULATED], help="default: all, or the real ones in dollars"
    )
    parser.add_argument("--margin", type=float, default=0.1)
    parser.add_argument("--orders", type=int, default=200)
    parser.add_argument("--error-cost", type=float, help="race in dollars, at this many times a call's median cost")
    parser.add_argument("--calls", type=float, nargs="+", default=[1000, 100_000])
    args = parser.parse_args()
    if args.error_cost:
        races = pd.DataFrame(
            in_dollars(table, args.error_cost, calls, seed) | {"calls": calls, "table": name}
            for calls in args.calls
            for name in args.tables or REAL
            for seed, table in enumerate(tables(name, args.orders))
        )
        for by in (["calls", "table"], ["calls"]):
            print(races.groupby(by).mean(numeric_only=True).round(3))
        return
    found = {}
    for name in args.tables or [*REAL, *SIMULATED]:
        races = enumerate(tables(name, args.orders))
        found[name] = pd.DataFrame(outcome(table, args.margin, seed) for seed, table in races)
        print(describe(name, found[name]), flush=True)
    if HELD_OUT.keys() <= found.keys():
        print(describe("held out, together", pd.concat(found[name] for name in HELD_OUT)))


if __name__ == "__main__":
    main()
