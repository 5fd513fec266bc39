"""How long the statistics take on 100,000 made-up runs, and a redraw on 10,000, beside plain pandas and matplotlib.

python -m benchmarks.reading
"""

import io
import statistics
import time
from collections.abc import Callable

import pandas as pd
from matplotlib.figure import Figure

from reasonlab import analysis
from reasonlab.analysis.choice.decision import Decider
from reasonlab.analysis.samples.sample import Sample
from reasonlab.plot.png import render_png
from tests.analysis.tables import full_table

MEASURES = ["score", "cost_usd", "output_tokens", "latency_s"]


def report(name: str, work: Callable[[], object], times: int = 7) -> None:
    work()
    taken = []
    for _ in range(times):
        start = time.perf_counter()
        work()
        taken.append(time.perf_counter() - start)
    print(f"  {name:44} {1000 * statistics.median(taken):5.0f} ms")


def plain_means(runs: pd.DataFrame) -> pd.DataFrame:
    by_task = runs.groupby(["model", "effort", "task"], observed=True)[MEASURES].mean()
    return by_task.groupby(["model", "effort"], observed=True).agg(["mean", "sem"])


def plain_plot(runs: pd.DataFrame) -> None:
    figure = Figure((8.6, 5.4), layout="constrained")
    ax = figure.add_subplot(xlabel="tokens", ylabel="cost", yscale="log")
    for model, means in plain_means(runs).groupby("model"):
        cost = means["cost_usd"]
        ax.errorbar(means["output_tokens", "mean"], cost["mean"], cost["sem"], marker="o", label=model)
    ax.legend()
    figure.savefig(io.BytesIO(), format="png")


def redraw(runs: pd.DataFrame, plot: str) -> None:
    chosen = runs[runs["model"] != "made-up/model-0"]
    analysis.recommend(chosen)
    analysis.project(chosen, 100_000)
    render_png(plot, chosen)


def main() -> None:
    runs = full_table(models=10, tasks=1_250, repeats=2)
    print(f"{len(runs):,} runs of 40 settings (median of 7)")
    report("pandas groupby, means and standard errors", lambda: plain_means(runs))
    for function in (analysis.summarize, analysis.audit, analysis.recommend):
        report(function.__name__, lambda function=function: function(runs))
    runs = full_table(models=10, tasks=1_250, repeats=1)
    print(f"Deciding in dollars on {len(runs):,} runs of 40 settings")
    report("pandas groupby, means and standard errors", lambda: plain_means(runs))
    report("recommend with error_cost", lambda: analysis.recommend(runs, error_cost=0.5, calls=100_000))
    report("break_even", lambda: analysis.break_even(runs))
    decider = Decider(Sample(runs))
    report("another error cost on the same runs", lambda: decider.at(0.2, 100_000))
    for models in (5, 10):
        runs = full_table(models=models, tasks=1_250 // models, repeats=2)
        print(f"Filter, recommend, project and draw a PNG: {len(runs):,} runs, {4 * (models - 1)} settings shown")
        report("pandas groupby and a plain errorbar plot", lambda runs=runs: plain_plot(runs))
        for plot in ("tradeoff", "frontier", "tokens", "latency", "tasks"):
            report(plot, lambda runs=runs, plot=plot: redraw(runs, plot))


if __name__ == "__main__":
    main()
