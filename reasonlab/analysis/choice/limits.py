"""The limits that a user puts on a choice, and which settings meet them."""

import math
from numbers import Real
from typing import NamedTuple, Self

import numpy as np

from reasonlab.analysis.describing.summary import latency_quantile
from reasonlab.analysis.samples.ranking import require_ranked, unranked_reasons
from reasonlab.analysis.samples.sample import Sample
from reasonlab.analysis.stats.intervals import ROUNDING, Floats, Integers, Mask
from reasonlab.display.wording import amount
from reasonlab.errors import InputError

# Beyond any real amount, and far enough from infinity that products of two stay finite.
LARGEST = 1e18


class Eligible(NamedTuple):
    """Of a sample's groups, `rivals` are ranked and fast enough, and `allowed` also score high enough."""

    reasons: list[str]
    ranked: Mask
    fast: Mask
    rivals: Integers
    allowed: Integers

    @classmethod
    def of(cls, sample: Sample, min_score: float | None, max_latency: float | None) -> Self:
        sample.require("score")
        sample.require_cost()
        require_ranked(sample, reasons := unranked_reasons(sample))
        ranked = np.array([not reason for reason in reasons])
        fast = _fast_enough(sample, ranked, max_latency)
        rivals = np.flatnonzero(ranked & fast)
        allowed = _high_enough(sample, rivals, sample.moments("score").mean, min_score, max_latency)
        return cls(reasons, ranked, fast, rivals, allowed)


def check_share(name: str, value: float) -> None:
    if not _is_number(value) or not 0 <= value <= 1:
        raise InputError(f"`{name}` is on the scale of scores, from 0 to 1 (0.05 is 5 points), not {value!r}.")


def check_error_cost(value: float | None) -> None:
    if value is None or (_is_number(value) and math.isnan(value)):
        raise InputError(
            "`error_cost` is missing. It is what one wrong answer costs you in dollars, such as 0.50. "
            "If you do not know, `break_even` gives the best buy at each cost."
        )
    if _is_number(value) and value < 0:
        raise InputError(f"`error_cost` cannot be negative: it is what one wrong answer costs you, not {value}.")
    if not _is_number(value) or value > LARGEST:
        raise InputError(f"`error_cost` is a finite number of dollars for one wrong answer, not {value!r}.")


def check_calls(value: float | None) -> None:
    if value is not None and not (_is_number(value) and 0 < value <= LARGEST):
        raise InputError(f"`calls` is a number of calls a month, above 0, not {value!r}.")


def check_dollars(error_cost: float | None, calls: float | None) -> None:
    """Both may be left out, but `calls` means nothing alone."""
    check_calls(calls)
    if error_cost is not None or calls is not None:
        check_error_cost(error_cost)


def has_prices(sample: Sample) -> bool:
    return bool((sample.values("cost_usd") > 0).any())


def require_prices(sample: Sample) -> None:
    sample.require()
    if not has_prices(sample):
        found = "every 'cost_usd' is 0 or unknown" if sample.has("cost_usd") else "no run has a 'cost_usd'"
        raise InputError(
            f"These runs have no prices ({found}), so errors cannot be weighed against a bill. "
            "Give them prices with `reprice`."
        )


def _is_number(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def _fast_enough(sample: Sample, ranked: Mask, max_latency: float | None) -> Mask:
    if max_latency is None:
        return np.ones(sample.size, dtype=bool)
    if not isinstance(max_latency, Real) or not max_latency > 0:
        raise InputError(f"`max_latency` is a number of seconds above 0, not {max_latency!r}.")
    sample.require("latency_s")
    latency = latency_quantile(sample, 0.95)
    if not (latency[ranked] <= max_latency).any():
        fastest = np.argsort(np.where(ranked, latency, np.nan))[0]
        raise InputError(
            f"No setting meets max_latency={max_latency:g}. The fastest, {sample.settings[fastest]}, "
            f"takes {amount(latency[fastest], 'latency_s')} at the 95th percentile."
        )
    return np.less_equal(latency, float(max_latency))


def _high_enough(
    sample: Sample, groups: Integers, scores: Floats, min_score: float | None, max_latency: float | None
) -> Integers:
    if min_score is None:
        return groups
    check_share("min_score", min_score)
    if not len(passed := groups[scores[groups] >= min_score - ROUNDING]):
        best, within = groups[scores[groups].argmax()], "" if max_latency is None else " within max_latency"
        raise InputError(
            f"No setting{within} meets min_score={min_score:g}. "
            f"The best, {sample.settings[best]}, scores {scores[best]:.2f}."
        )
    return passed
