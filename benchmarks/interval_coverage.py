"""How often the 95% intervals hold the truth, through the public functions.

    python benchmarks/interval_coverage.py [nonobench.csv]

nonobench.csv holds the runs of mauricekleine/nonobench (MIT). Everything else is simulated from a fixed seed.
"""

import sys
from itertools import combinations, cycle, islice, product

import numpy as np
import pandas as pd
from scipy import stats

from reasonlab.analysis import audit, compare, forecast, project, summarize

TRIALS = 2_000


def as_runs(**measures: np.ndarray) -> pd.DataFrame:
    """Arrays of trial by task by repeat as runs, with each trial as a model of its own."""
    model, task, _ = np.indices(next(iter(measures.values())).shape).reshape(3, -1)
    names = pd.Categorical.from_codes(model, [f"{trial:06}" for trial in range(model.max() + 1)])
    return pd.DataFrame({"model": names, "task": task, "effort": "low"} | {k: v.ravel() for k, v in measures.items()})


def holds(low, truth, high) -> float:
    return float(np.mean((np.asarray(low) <= truth + 1e-12) & (truth - 1e-12 <= np.asarray(high))))


def pass_or_fail_scores() -> None:
    print("Pass-or-fail scores, exactly, over true rates from 0.001 to 0.999")
    rates = np.linspace(0.001, 0.999, 999)[:, None]
    found = {}
    for n in range(8, 101):
        right = np.arange(n + 1)
        table = summarize(as_runs(score=(right[:, None] > np.arange(n))[..., None]))
        tests = [stats.binomtest(each, n) for each in right]
        intervals = {"ours": table[["score_low", "score_high"]].to_numpy().T} | {
            method: np.array([test.proportion_ci(method=method) for test in tests]).T
            for method in (("wilson", "exact") if n in (8, 30) else ())
        }
        for name, (low, high) in intervals.items():
            coverage = (stats.binom.pmf(right, n, rates) * ((low <= rates) & (rates <= high))).sum(axis=1)
            found[name, n] = coverage.min()
            if n in (8, 30):
                print(f"  {n} tasks, {name}: least {coverage.min():.1%}, mean width {np.mean(high - low):.3f}")
    print(f"  least from 8 to 100 tasks: {min(value for (name, _), value in found.items() if name == 'ours'):.1%}")


def repeated_scores(rng: np.random.Generator) -> None:
    print("Scores with correlated repeats (2 or 5 repeats, rates 0.5 to 0.98, correlations 0.05 to 0.95)")
    for tasks in (8, 30):
        found = []
        for repeats, rate, correlation in product((2, 5), (0.5, 0.8, 0.9, 0.98), (0.05, 0.5, 0.95)):
            size = 1 / correlation - 1
            ease = rng.beta(rate * size, (1 - rate) * size, (TRIALS, tasks, 1))
            table = summarize(as_runs(score=rng.random((TRIALS, tasks, repeats)) < ease))
            found.append(holds(table["score_low"], rate, table["score_high"]))
        print(f"  {tasks} tasks: least {min(found):.1%}, mean {np.mean(found):.1%}")


def score_changes(rng: np.random.Generator) -> None:
    print("Paired score changes (tasks won 0 to 50%, lost 0 to 20%)")
    for tasks in (8, 30):
        found = []
        for won, lost in product((0.02, 0.1, 0.3, 0.5), (0, 0.05, 0.2)):
            draw = rng.random((TRIALS, tasks, 1))
            lower, higher = as_runs(score=draw > 1 - lost), as_runs(score=draw < won).assign(effort="high")
            table = audit(pd.concat([lower, higher]).assign(output_tokens=1))
            found.append(holds(table["score_change_low"], won - lost, table["score_change_high"]))
        print(f"  {tasks} tasks: least {min(found):.1%}, mean {np.mean(found):.1%}")


def ignored_effort(rng: np.random.Generator, trials: int = 10_000) -> None:
    print("An ignored effort called deeper or shallower (log-normal lengths; even and uneven repeats)")
    for tasks in (3, 8, 30):
        found = []
        for noise, repeats in product((0.1, 1), (1, 4)):
            length = rng.normal(7, 1, (trials, tasks, 1))
            lower = as_runs(output_tokens=rng.lognormal(length, noise).round() + 1)
            higher = as_runs(output_tokens=rng.lognormal(length, noise, (trials, tasks, repeats)).round() + 1)
            verdicts = audit(pd.concat([lower, higher.assign(effort="high")]))["verdict"]
            found.append(verdicts.isin(["deeper", "shallower"]).mean())
        print(f"  {tasks} tasks: most {max(found):.1%}, mean {np.mean(found):.1%}")


def mean_cost(rng: np.random.Generator, real: np.ndarray | None) -> None:
    print("Mean cost")
    for tasks in (8, 30):
        cases = {
            f"log-normal, sigma {sigma}": (rng.lognormal(0, sigma, (TRIALS, tasks)), np.exp(sigma**2 / 2))
            for sigma in (0.5, 1, 1.5)
        }
        if real is not None:
            rows = real.repeat(100, axis=0)
            cases["nonobench"] = resample(rng, rows, tasks), rows.mean(axis=1)
        for name, (costs, truth) in cases.items():
            table = summarize(as_runs(cost_usd=costs[..., None]))
            print(f"  {tasks} tasks, {name}: {holds(table['cost_low'], truth, table['cost_high']):.1%}")


def cost_changes(rng: np.random.Generator, runs: pd.DataFrame | None, trials: int = 1_000) -> None:
    print("compare's cost ratio and difference (log-normal: tasks vary with sigma 1, runs with 0.5)")
    for tasks in (8, 30):
        length = rng.normal(0, 1, (trials, 1, tasks))
        means = np.exp((1 + 0.5**2) / 2) * np.array([1, 3])
        cases = {
            "log-normal": [(costs, means) for costs in rng.lognormal(length, 0.5, (trials, 2, tasks)) * [[1], [3]]]
        }
        if runs is not None:
            costs = runs.pivot(index=["model", "effort"], columns="task", values="cost_usd")
            ladders = [rows.to_numpy() for _, rows in costs[costs.sum(axis=1) > 0].groupby("model")]
            pairs = [np.array(pair) for ladder in ladders for pair in combinations(ladder, 2)]
            cases["nonobench, levels of one model"] = [
                (rng.choice(pair, tasks, axis=1), pair.mean(axis=1)) for pair in islice(cycle(pairs), trials)
            ]
        for name, samples in cases.items():
            found = pd.DataFrame(compared(costs) for costs, _ in samples)
            a, b = np.array([truth for _, truth in samples]).T
            ratio = holds(found["ratio_low"], b / a, found["ratio_high"])
            print(f"  {tasks} tasks, {name}: {ratio:.1%} and {holds(found['low'], b - a, found['high']):.1%}")


def compared(costs: np.ndarray) -> pd.Series:
    return compare(as_runs(cost_usd=costs[..., None]), ("000000", "low"), ("000001", "low")).loc["cost_usd"]


def resample(rng: np.random.Generator, rows: np.ndarray, tasks: int) -> np.ndarray:
    """For each row, that many of its tasks, drawn with replacement."""
    return np.take_along_axis(rows, rng.integers(rows.shape[1], size=(len(rows), tasks)), axis=1)


def projected_bill(rng: np.random.Generator, real: np.ndarray) -> None:
    print("project on nonobench: the bill for 1,000 new calls")
    rows = real.repeat(100, axis=0)
    for tasks in (8, 30):
        table = project(as_runs(cost_usd=resample(rng, rows, tasks)[..., None]), 1_000)
        bill = resample(rng, rows, 1_000).sum(axis=1)
        print(f"  from {tasks} tasks: {holds(table['cost_low'], bill, table['cost_high']):.1%}")


def pilots(rng: np.random.Generator, runs: pd.DataFrame) -> None:
    print("estimate on nonobench: a pilot's range for the other tasks, 200 pilots")
    for size in (2, 3, 5, 10):
        found = []
        for _ in range(200):
            in_pilot = runs["task"].isin(rng.choice(runs["task"].unique(), size, replace=False))
            rest = runs[~in_pilot].groupby(["model", "effort"])
            guess, truth = forecast(runs[in_pilot], rest.size().to_dict()), rest[["cost_usd", "latency_s"]].sum()
            each, cost, time = guess.settings, truth["cost_usd"].to_numpy(), truth["latency_s"].to_numpy()
            found.append(
                {
                    "cost of a paid setting": holds(
                        each["cost_low"][cost > 0], cost[cost > 0], each["cost_high"][cost > 0]
                    ),
                    "time of a setting": holds(each["time_low"], time, each["time_high"]),
                    "total cost": holds(guess.cost_low, cost.sum(), guess.cost_high),
                    "total time": holds(guess.time_low, time.sum(), guess.time_high),
                    "width": guess.cost_high / guess.cost_low,
                }
            )
        table = pd.DataFrame(found)
        width = table.pop("width").median()
        shares = ", ".join(f"{name} {share:.1%}" for name, share in table.mean().items())
        print(f"  {size} tasks: {shares}; the total's high end is {width:.1f} times its low end")


def main() -> None:
    rng = np.random.default_rng(2026)
    runs = pd.read_csv(sys.argv[1]) if len(sys.argv) > 1 else None
    real = None if runs is None else runs.pivot(index=["model", "effort"], columns="task", values="cost_usd").to_numpy()
    paid = None if real is None else real[real.sum(axis=1) > 0]
    pass_or_fail_scores()
    repeated_scores(rng)
    score_changes(rng)
    ignored_effort(rng)
    mean_cost(rng, paid)
    if runs is not None:
        projected_bill(rng, paid)
        pilots(rng, runs)
    cost_changes(rng, runs)


if __name__ == "__main__":
    main()
