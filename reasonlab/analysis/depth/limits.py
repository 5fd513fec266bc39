"""A hard `max_tokens`, from token counts alone: a run that needs more scores 0 and pays for the limit."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from reasonlab.analysis.depth.replay import Endings, Replay
from reasonlab.analysis.samples.rates import output_shares
from reasonlab.analysis.samples.sample import Sample
from reasonlab.analysis.stats.intervals import Floats, divide
from reasonlab.display.wording import plural
from reasonlab.errors import InputError
from reasonlab.runs.table import numbers
from reasonlab.runs.transcript import step_counts

# Their max_tokens limits the answer, and leaves the reasoning alone.
LIMIT_ONLY_THE_ANSWER = ("shannon", "xai")
_ROUND_LIMITS = np.unique(np.outer(10.0 ** np.arange(10), [1, 1.25, 1.5, 2, 2.5, 3, 4, 5, 6, 8]).astype(int))
_SHORTEST_SHARE = 0.05  # limits that cut off more than the rest are of no use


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

    def at(self, budget: float) -> Endings:
        score, cost, output, reasoning = map(self.sample.values, Endings._fields[:-1])
        is_cut = self._tokens > budget
        unwritten = divide(np.maximum(self._tokens - budget, 0), self._tokens, otherwise=0)
        saved = np.where(is_cut, self._output_share * unwritten, 0)
        limited = (np.minimum(output, budget), np.minimum(reasoning, budget))
        return Endings(score * ~is_cut, cost * (1 - saved), *limited, is_cut.astype(float))

    def usual_budgets(self) -> list[int]:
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
