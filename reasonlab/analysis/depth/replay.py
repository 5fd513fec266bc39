"""One setting's runs, as they would have ended had they been stopped at some number of tokens.

Under a thinking budget, which needs probes, the model is stopped and made to answer. Under a hard `max_tokens`, which
needs only token counts, a run that needs more scores 0 and pays for the limit.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from reasonlab.analysis.depth.probes import ProbedRun, probed_runs
from reasonlab.analysis.samples.rates import output_shares
from reasonlab.analysis.samples.sample import Sample
from reasonlab.analysis.stats.intervals import Floats, divide
from reasonlab.display.wording import plural
from reasonlab.errors import InputError
from reasonlab.runs.setting import Setting, settings_table
from reasonlab.runs.table import numbers
from reasonlab.runs.transcript import step_counts

MOST_USUAL_BUDGETS = 65
# Their max_tokens limits the answer, and leaves the reasoning alone.
LIMIT_ONLY_THE_ANSWER = ("shannon", "xai")
_ROUND_LIMITS = np.unique(np.outer(10.0 ** np.arange(10), [1, 1.25, 1.5, 2, 2.5, 3, 4, 5, 6, 8]).astype(int))
_SHORTEST_SHARE = 0.05  # limits that cut off more than the rest are of no use


class Endings(NamedTuple):
    """A value for each run; NaN where unknown."""

    score: Floats
    cost_usd: Floats
    output_tokens: Floats
    reasoning_tokens: Floats
    is_cut: Floats


class Replay(ABC):
    method: str
    sample: Sample
    notes: list[str]

    @abstractmethod
    def at(self, cutoff: float) -> Endings:
        """An infinite cutoff gives the runs as they were."""

    @abstractmethod
    def usual_cutoffs(self) -> list[int]: ...

    def why_unknown(self, cutoff: int) -> str | None:
        return None


class ThinkingBudget(Replay):
    method = "probe"

    def __init__(self, runs: list[ProbedRun], left_out: int) -> None:
        self.sample = Sample(
            settings_table(run.setting for run in runs).assign(task=[run.about["task"] for run in runs])
        )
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

    def at(self, cutoff: float) -> Endings:
        reached = np.add.reduceat((self._positions <= cutoff).astype(int), self._first_stops)
        stops = [self._stops[number] for number in self._first_stops + reached - 1]
        # The answer is that of the cut below, but a real run would think, and pay, up to the budget.
        thinking = np.minimum(self._lengths, cutoff)
        output = thinking + np.array([stop.after_thinking for stop in stops], dtype=float)
        score = np.array([stop.score for stop in stops], dtype=float)
        cost = self._input_usd + output * self._output_price / 1e6
        is_cut = (self._lengths > cutoff) | ((self._lengths == cutoff) & (cutoff == self._highest))
        return Endings(score, cost, output, thinking, is_cut.astype(float))

    def usual_cutoffs(self) -> list[int]:
        """The cuts themselves, or as many as fit in a table."""
        cuts = np.unique(self._positions[(self._positions >= self._lowest) & (self._positions <= self._highest)])
        if len(cuts) > MOST_USUAL_BUDGETS:
            cuts = np.unique(np.linspace(cuts[0], cuts[-1], MOST_USUAL_BUDGETS).round())
        return [int(each) for each in cuts] or [self._lowest]

    def why_unknown(self, cutoff: int) -> str | None:
        if cutoff < self._lowest:
            return f"no cut is below {plural(self._lowest, 'token')} in every trace"
        if cutoff > self._highest:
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


class HardLimit(Replay):
    method = "limit"

    def __init__(self, runs: pd.DataFrame, of_the_model: pd.DataFrame) -> None:
        tokens, takes_steps = _tokens_of(runs), _takes_steps(runs)
        usable = ~np.isnan(tokens) & ~takes_steps
        self.sample, self._tokens = Sample(runs[usable]), tokens[usable]
        self._output_share, is_split_known = output_shares(self.sample.rows, of_the_model)
        remarks = {
            f"{plural(np.isnan(tokens).sum(), 'run')} with no token count left out": np.isnan(tokens).any(),
            f"{plural(takes_steps.sum(), 'run')} of several requests left out": takes_steps.any(),
            "the limit is on reasoning tokens, since output tokens are unknown": self._lacks("output_tokens"),
            "too few runs to tell the input's cost from the output's": not is_split_known,
            "some runs were already cut off": self.sample.where("status", "truncated").any(),
            "this provider's max_tokens does not limit reasoning": not self.can_be_set,
        }
        self.notes = [remark for remark, applies in remarks.items() if applies]

    @property
    def can_be_set(self) -> bool:
        return self.sample.settings[0].model.partition("/")[0] not in LIMIT_ONLY_THE_ANSWER

    def at(self, cutoff: float) -> Endings:
        score, cost, output, reasoning = map(self.sample.values, Endings._fields[:-1])
        is_cut = self._tokens > cutoff
        unwritten = divide(np.maximum(self._tokens - cutoff, 0), self._tokens, otherwise=0)
        saved = np.where(is_cut, self._output_share * unwritten, 0)
        limited = (np.minimum(output, cutoff), np.minimum(reasoning, cutoff))
        return Endings(score * ~is_cut, cost * (1 - saved), *limited, is_cut.astype(float))

    def usual_cutoffs(self) -> list[int]:
        """Round limits, from one that cuts off nearly every run to one that cuts off none."""
        first, last = np.searchsorted(_ROUND_LIMITS, np.quantile(self._tokens, [_SHORTEST_SHARE, 1]))
        return [int(each) for each in _ROUND_LIMITS[max(first - 1, 0) : last + 1]]

    def _lacks(self, measure: str) -> bool:
        return bool(np.isnan(self.sample.values(measure)).any())


def hard_limits(runs: pd.DataFrame) -> Iterator[HardLimit]:
    """One for each setting that has token counts."""
    sample = Sample(runs)
    sample.require()
    usable = ~np.isnan(_tokens_of(sample.rows))
    if not usable.any():
        raise InputError("These runs have no token counts: neither 'output_tokens' nor 'reasoning_tokens'.")
    usable &= ~_takes_steps(sample.rows)
    if not usable.any():
        raise InputError("max_tokens limits each request, and every one of these runs made several.")
    by_model = dict(list(sample.rows.groupby("model")))
    for group, rows in pd.Series(sample.group).groupby(sample.group).indices.items():
        if usable[rows].any():
            yield HardLimit(sample.rows.iloc[rows], by_model[sample.settings[int(group)].model])  # type: ignore[call-overload]


def _tokens_of(runs: pd.DataFrame) -> Floats:
    output = numbers(runs, "output_tokens")
    return np.where(np.isnan(output), numbers(runs, "reasoning_tokens"), output)


def _takes_steps(runs: pd.DataFrame) -> np.ndarray:
    return numbers(runs, "steps") > 1 if step_counts(runs) else np.zeros(len(runs), dtype=bool)
