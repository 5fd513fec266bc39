"""How often `check` raises a false alarm, and how often it catches a drop, on real tables.

    python benchmarks/check_alarms.py [--trials N] [TABLE ...]

These tables hold one run of each task, so a rerun is simulated. Two settings of a table with close scores are drawn,
and a coin decides for each task which of their two runs is the earlier. Nothing has then changed, and the runs differ
at least as much as those of one setting would. A drop turns right answers wrong at random, and a rise scales costs.
"""

import argparse

import numpy as np
import pandas as pd

import reasonlab as rl

TABLES = ["nonobench", "pricing-reversal", "simpleqa", "gpt-oss-mmlu"]


def close_pairs(runs: pd.DataFrame) -> list[tuple[pd.DataFrame, pd.DataFrame]]:
    """Each setting that scores 40% or more, with the one whose answers are most like its own."""
    runs = runs.dropna(subset="score").drop_duplicates(["task", "model", "effort"])
    settings = [own.set_index("task") for _, own in runs.groupby(["model", "effort"], observed=True)]
    pairs = []
    for one in (each for each in settings if each["score"].mean() >= 0.4):
        other = min((each for each in settings if each is not one), key=lambda it: (it.score - one.score).abs().mean())
        shared = one.index.intersection(other.index)
        pairs.append((one.loc[shared], other.loc[shared]))
    return pairs


def rerun(pair: tuple[pd.DataFrame, pd.DataFrame], tasks: int, rng: np.random.Generator) -> list[pd.DataFrame]:
    drawn, coins = rng.choice(len(pair[0]), tasks, replace=False), rng.integers(2, size=tasks)
    names = pair[0].columns.intersection(["score", "cost_usd", "reasoning_tokens"])
    both = np.stack([each[names].to_numpy(dtype=float, na_value=np.nan)[drawn] for each in pair])
    sides = [pd.DataFrame(both[side, np.arange(tasks)], columns=names) for side in (coins, 1 - coins)]
    return [side.assign(task=range(tasks), model="m", effort="low") for side in sides]


def dropped(runs: pd.DataFrame, drop: float, usual_score: float, rng: np.random.Generator) -> pd.DataFrame:
    return runs.assign(score=runs["score"] * (rng.random(len(runs)) > drop / usual_score))


def trial(pair: tuple[pd.DataFrame, pd.DataFrame], tasks: int, rng: np.random.Generator) -> dict[str, float]:
    before, after = rerun(pair, tasks, rng)
    score = (before["score"].mean() + after["score"].mean()) / 2
    same = rl.check(before, after)
    costs = after.columns.intersection(["cost_usd", "reasoning_tokens"])
    found = {
        "false alarms": not same,
        "by the limits alone": bool(
            same.table.eval("score_before - score_after > 0.05 + 1e-9 or cost_after > 1.1 * cost_before").any()
        ),
        "caught 20 points": not rl.check(before, dropped(after, 0.2, score, rng), max_cost_rise=np.inf),
        "caught twice the cost": not rl.check(before, after.assign(**after[costs] * 2), max_drop=1),
        "stated drop": same.detectable_drop,
    }
    if not np.isnan(same.detectable_drop):
        lower = dropped(after, same.detectable_drop, score, rng)
        found["caught the stated drop"] = not rl.check(before, lower, max_cost_rise=np.inf)
    return found


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("tables", nargs="*", default=TABLES, help="names of examples, or files")
    parser.add_argument("--trials", type=int, default=200)
    arguments, rng = parser.parse_args(), np.random.default_rng(0)
    rows = []
    for name in arguments.tables:
        pairs = close_pairs(rl.example(name) if name in TABLES else rl.load(name))
        for tasks in (size for size in (30, 100, 300) if size <= min(len(pair[0]) for pair in pairs)):
            trials = (trial(pairs[each % len(pairs)], tasks, rng) for each in range(arguments.trials))
            rows += [{"table": name, "tasks": tasks} | each for each in trials]
    results = pd.DataFrame(rows).set_index(["table", "tasks"]).astype(float)
    print(results.groupby(["table", "tasks"]).mean().round(3).to_string())
    print(results.groupby("tasks").mean().round(3).to_string())


if __name__ == "__main__":
    main()
