"""The answer of `recommend`, and how it is put into words."""

import math
from dataclasses import dataclass

from reasonlab.analysis.setting import Setting
from reasonlab.analysis.wording import Prose, amount, listing, plural, points


@dataclass(frozen=True, repr=False)
class Recommendation(Prose):
    """The setting to use, what it saves, and whether the runs establish that.

    `cost` is the mean per call in `cost_measure`: `cost_usd`, or `latency_s` or `output_tokens` where
    there are no prices. `saving` (a share of the baseline's cost) and `score_change` are against
    `baseline`, on shared tasks. Each `_low` and `_high` is an end of a 95% interval. `more_tasks` is 0
    when settled, and None when no practical number would settle it.
    """

    model: str
    effort: str
    variant: str
    score: float
    score_low: float
    score_high: float
    cost: float
    cost_measure: str
    best: Setting
    baseline: Setting
    saving: float
    saving_low: float
    saving_high: float
    score_change: float
    score_change_low: float
    score_change_high: float
    margin: float
    settled: bool
    more_tasks: int | None
    unranked: dict[Setting, str]
    caveats: tuple[str, ...]
    _doubts: tuple[str, ...]
    _unit: str
    _units: int
    _alone: bool

    @property
    def setting(self) -> Setting:
        return self.best._replace(model=self.model, effort=self.effort, variant=self.variant)

    def sentences(self) -> list[str]:
        said = [*self.findings(), *self.caveats]
        if self.unranked:
            said.append(f"Unranked: {listing([f'{setting} ({why})' for setting, why in self.unranked.items()])}.")
        return said

    def findings(self) -> list[str]:
        """The advice, the numbers behind it, and how sure it is."""
        verb = {"cost_usd": "costs", "latency_s": "takes", "output_tokens": "generates"}[self.cost_measure]
        measured = (
            f"Over {plural(self._units, self._unit)} it scores {self.score:.0%} "
            f"(95%: {100 * self.score_low:.0f} to {100 * self.score_high:.0f}) "
            f"and {verb} {amount(self.cost, self.cost_measure)} a call."
        )
        return [f"Use {self.setting}: {self._reason()}.", measured, self._certainty()]

    def _reason(self) -> str:
        if self.baseline == self.setting and self._alone:
            return "it is the only setting that qualifies"
        if self.baseline == self.setting != self.best:
            return f"the baseline is already the cheapest setting within {points(self.margin)} of the best"
        if self.baseline == self.setting:
            return "it has the best score, and nothing cheaper qualifies"
        change = round(100 * self.score_change)
        score = f"score {plural(abs(change), 'point')} {'higher' if change > 0 else 'lower'}"
        if not change:
            score = "the same score" if math.isclose(self.score_change, 0, abs_tol=1e-9) else "about the same score"
        low, high = round(100 * self.score_change_low), round(100 * self.score_change_high)
        return f"{self._saving()} {self.baseline.named_beside(self.setting)}, {score} (95%: {low:+d} to {high:+d})"

    def _saving(self) -> str:
        less, more = {
            "cost_usd": ("cheaper", "more expensive"),
            "latency_s": ("less time", "more time"),
            "output_tokens": ("fewer tokens", "more tokens"),
        }[self.cost_measure]
        if math.isnan(self.saving):
            return "no known saving against"
        # Rounding must not turn a small cost into none.
        share = "over 99%" if 0.995 <= self.saving < 1 else f"{abs(self.saving):.0%}"
        return f"{share} {less if self.saving >= 0 else more} than"

    def _certainty(self) -> str:
        if self.settled:
            return (
                f"This is settled: no ranked setting that meets your limits is more than {points(self.margin)} "
                "better, and the cheaper ones fall short."
            )
        doubts = f"This is not settled: {'; '.join(self._doubts)}."
        if self.more_tasks is None:
            return doubts if self._alone else f"{doubts} It is too close to call with any practical number of runs."
        more = plural(self.more_tasks, f"more {self._unit}")
        return f"{doubts} About {more} would settle it, if the scores hold."
