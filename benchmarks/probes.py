"""Do probes of one trace predict real runs at the same budgets, and how much time do they save?

    python benchmarks/probes.py TASK_FILE [--tasks 12] [--store probes-benchmark.db]

The tasks need whole numbers as answers, as GSM8K's have. The local model runs one call at a time. Stopped, it resumes.
"""

import argparse

import numpy as np
import pandas as pd

import reasonlab as rl

BUDGETS = list(range(0, 384, 32))
BUDGETS_OF_THE_SECOND_SEED = BUDGETS[2::3]
INTEGER = {
    "type": "object",
    "properties": {"answer": {"type": "integer"}},
    "required": ["answer"],
    "additionalProperties": False,
}


def real_runs(task: pd.DataFrame, budgets: list[int], seed: int, store: str) -> pd.DataFrame:
    options = {"schema": INTEGER, "temperature": 0.6, "seed": seed, "store": store, "progress": False}
    models = [rl.Model("smollm3-3b", "local", efforts={"high" if budget else "off": budget}) for budget in budgets]
    return pd.concat([rl.sweep(task, model, **options) for model in models]).assign(budget=budgets)


def measure(task: pd.DataFrame, store: str) -> pd.DataFrame:
    """A row for each budget. The trace is the real run at the largest."""
    real = real_runs(task, BUDGETS, 1, store)
    trace = real.tail(1)
    probes = rl.probe(trace, cuts=BUDGETS, store=store, progress=False)
    again = real_runs(task, BUDGETS_OF_THE_SECOND_SEED, 2, store)
    rows = pd.DataFrame(
        {
            "real": real.set_index("budget")["score"],
            "probed": rl.budget_curve(probes, BUDGETS).set_index("budget")["score"],
            "other_seed": again.set_index("budget")["score"],
            "real_s": real.set_index("budget")["latency_s"],
        }
    )
    return rows.assign(probed_s=(trace["latency_s"].sum() + probes["latency_s"].sum()) / len(BUDGETS))


def agreement(rows: pd.DataFrame, one: str, other: str) -> str:
    both = rows.dropna(subset=other)
    same = int(np.sum(both[one] == both[other]))
    return f"{same} of {len(both)} ({same / len(both):.0%})" if len(both) else "no cases"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file")
    parser.add_argument("--tasks", type=int, default=12)
    parser.add_argument("--store", default="probes-benchmark.db")
    arguments = parser.parse_args()
    tasks = rl.read_tasks(arguments.file).head(arguments.tasks)
    rows = pd.concat([measure(tasks.iloc[[number]], arguments.store) for number in range(len(tasks))])
    print(rows.groupby("budget")[["real", "probed", "other_seed"]].mean().round(2).T.to_string())
    print(f"Real runs that are right: {rows['real'].sum():.0f} of {len(rows)}")
    print("Same score, probes and real runs with the trace's seed:", agreement(rows, "real", "probed"))
    either_right = rows.query("real == 1 or probed == 1")  # two wrong guesses agree too easily
    print("  only where at least one of the two is right:         ", agreement(either_right, "real", "probed"))
    print("Same score, probes and real runs with another seed:    ", agreement(rows, "probed", "other_seed"))
    print("Same score, two real runs with different seeds:        ", agreement(rows, "real", "other_seed"))
    probed, real = rows["probed_s"].sum() / len(tasks), rows["real_s"].sum() / len(tasks)
    print(f"Seconds for a task: a trace and its probes {probed:.0f}, real runs {real:.0f} ({probed / real:.2f})")


if __name__ == "__main__":
    main()
