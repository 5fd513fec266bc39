"""What `policy` saves on tasks that it did not see, beside the plain best setting of each group, on real tables.

    python benchmarks/policy.py [--trials N]

Each trial chooses on half of each group's tasks, and is judged on the other half. Figures are points of score's
worth of total cost, saved over the best single setting. `chance_best` stands beside how often the pick is best on its
whole group, in percent. gpt-oss-mmlu has no prices, so its reasoning is given one.
"""

import argparse

import numpy as np
import pandas as pd

import reasonlab as rl


def tables() -> dict[str, pd.DataFrame]:
    mmlu = rl.example("gpt-oss-mmlu")
    mmlu = mmlu.assign(group=mmlu["subject"], cost_usd=mmlu["reasoning_tokens"].astype(float) * 2e-7)
    subjects = mmlu.groupby("task")["subject"].first()
    shuffled = subjects.sample(frac=1, random_state=0).set_axis(subjects.index)
    puzzles, questions = rl.example("nonobench"), rl.example("pricing-reversal")
    facts = rl.example("simpleqa")
    facts = facts[facts["task"].isin(facts["task"].unique()[:200])]
    mixed = pd.concat([questions[questions["model"].isin(facts["model"])], facts], ignore_index=True)
    return {
        "gpt-oss-mmlu by subject": mmlu,
        "the same, subjects shuffled": mmlu.assign(group=mmlu["task"].map(shuffled)),
        "nonobench by size": puzzles.assign(group=puzzles["size"]),
        "pricing-reversal by dataset": questions.assign(group=questions["dataset"]),
        "the same with simpleqa": mixed.assign(group=mixed["dataset"]),
    }


def trial(runs: pd.DataFrame, error_cost: float, rng: np.random.Generator) -> dict[str, float]:
    tasks = runs.drop_duplicates("task").sample(frac=1, random_state=rng)
    seen = runs["task"].isin(tasks["task"][tasks.groupby("group").cumcount() % 2 == 0])
    runs = runs.assign(total=runs["cost_usd"] + error_cost * (1 - runs["score"]), effort=runs["effort"].astype(str))
    train, test = (
        half.pivot_table("total", "group", ["model", "effort"]).dropna(axis="columns")
        for half in (runs[seen], runs[~seen])
    )
    train = train[train.columns.intersection(test.columns)]
    shares = tasks["group"].value_counts(normalize=True)
    plan = rl.policy(
        runs[seen & runs.set_index(["model", "effort"]).index.isin(train.columns)], "group", error_cost=error_cost
    )

    def points(picks: dict, totals: pd.DataFrame) -> float:
        single = train.mul(shares, axis="index").sum().idxmin()
        gains = [shares[group] * (row[single] - row[picks[group][:2]]) for group, row in totals.iterrows()]
        return 100 * sum(gains) / error_cost

    plain = train.idxmin(axis="columns").to_dict()
    whole = runs.pivot_table("total", "group", ["model", "effort"])[train.columns]
    is_best = [np.isclose(row[plan.settings[group][:2]], row.min(), atol=0) for group, row in whole.iterrows()]
    return {
        "each group's best, seen": points(plain, train),
        "each group's best, unseen": points(plain, test),
        "policy, unseen": points(plan.settings, test),
        "its held_out_saving": 100 * plan.held_out_saving / error_cost,
        "chance_best": 100 * plan.table["chance_best"].mean(),
        "best": 100 * np.mean(is_best),
    }


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--trials", type=int, default=40)
    trials, rng, rows = parser.parse_args().trials, np.random.default_rng(0), []
    for name, runs in tables().items():
        for multiple in (3, 30, 300):
            error_cost = multiple * runs["cost_usd"].median()
            rows += [{"table": name, "error / call": multiple} | trial(runs, error_cost, rng) for _ in range(trials)]
    found = pd.DataFrame(rows).set_index(["table", "error / call"])
    for by in (["table", "error / call"], ["table"]):
        print(found.groupby(by).mean().round(1).to_string(), end="\n\n")


if __name__ == "__main__":
    main()
