"""A thinking budget, from probes: the model is stopped there and made to answer."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from reasonlab.analysis.depth.probes import ProbedRun, probed_runs
from reasonlab.analysis.depth.replay import Endings, Replay
from reasonlab.analysis.samples.sample import Sample
from reasonlab.display.wording import plural
from reasonlab.errors import InputError
from reasonlab.runs.setting import Setting

MOST_USUAL_BUDGETS = 65


class ThinkingBudget(Replay):
    method = "probe"

    def __init__(self, runs: list[ProbedRun], left_out: int) -> None:
        self.sample = Sample(pd.DataFrame([run.setting._asdict() | {"task": run.about["task"]} for run in runs]))
        self.run_ids = [run.about["run_id"] for run in runs]
        self.notes = [f"{plural(left_out, 'run')} with failed or unmade probes left out"] if left_out else []
        self._stops = [stop for run in runs for stop in run.stops]
        self._positions = np.array([stop.tokens for stop in self._stops])
        self._first_stops = np.cumsum([0, *(len(run.stops) for run in runs[:-1])])
        self._lengths = np.array([run.tokens for run in runs], dtype=float)
        self._input_usd = np.array([run.about["run_input_usd"] for run in runs], dtype=float)
        self._output_price = np.array([run.about["output_price"] for run in runs], dtype=float)
        self._lowest = max(run.stops[0].tokens for run in runs)
        self._highest = min((run.tokens for run in runs if not run.is_complete), default=np.inf)

    def at(self, budget: float) -> Endings:
        reached = np.add.reduceat((self._positions <= budget).astype(int), self._first_stops)
        stops = [self._stops[number] for number in self._first_stops + reached - 1]
        # The answer is that of the cut below, but a real run would think, and pay, up to the budget.
        thinking = np.minimum(self._lengths, budget)
        output = thinking + np.array([stop.after_thinking for stop in stops], dtype=float)
        score = np.array([stop.score for stop in stops], dtype=float)
        cost = self._input_usd + output * self._output_price / 1e6
        is_cut = (self._lengths > budget) | ((self._lengths == budget) & (budget == self._highest))
        return Endings(score, cost, output, thinking, is_cut.astype(float))

    def usual_budgets(self) -> list[int]:
        """The cuts themselves, or as many as fit in a table."""
        cuts = np.unique(self._positions[(self._positions >= self._lowest) & (self._positions <= self._highest)])
        if len(cuts) > MOST_USUAL_BUDGETS:
            cuts = np.unique(np.linspace(cuts[0], cuts[-1], MOST_USUAL_BUDGETS).round())
        return [int(each) for each in cuts] or [self._lowest]

    def why_unknown(self, budget: int) -> str | None:
        if budget < self._lowest:
            return f"no cut is below {plural(self._lowest, 'token')} in every trace"
        if budget > self._highest:
            return f"a limit ended some traces at {plural(self._highest, 'token')}, so what came later is unknown"
        return None


def thinking_budgets(probes: pd.DataFrame) -> Iterator[ThinkingBudget]:
    """One for each setting. A run that lacks a probe is left out whole, so that every budget has the same tasks."""
    runs = probed_runs(probes)
    if all(run.has_failures for run in runs):
        raise InputError("No run has all of its probes. The columns 'status' and 'error' say why.")
    by_setting: dict[Setting, list[ProbedRun]] = {}
    for run in runs:
        by_setting.setdefault(run.setting, []).append(run)
    for own in by_setting.values():
        if whole := [run for run in own if not run.has_failures]:
            yield ThinkingBudget(whole, left_out=len(own) - len(whole))
