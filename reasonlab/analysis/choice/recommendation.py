"""The answer of `recommend`, and how it is put into words."""

import math
from dataclasses import dataclass

from reasonlab.display.wording import Prose, amount, listing, percent, plural, points
from reasonlab.runs.setting import Setting


@dataclass(frozen=True, repr=False)
class Recommendation(Prose):
    """The answer of `recommend`: the setting to use, what it saves, and whether the runs establish that.

    It prints as a few sentences. Its intervals are 95% confidence intervals.

    Attributes:
        model: The model to use.
        effort: The level to use it at.
        variant: Its variant, or "" if it has none.
        setting: Those three together, as `compare` takes them.
        score: Its mean score.
        score_low: The lower end of the score's interval.
        score_high: The upper end.
        cost: Its mean cost per call, in `cost_measure`.
        cost_measure: "cost_usd", or "latency_s" or "output_tokens" where there are no prices.
        best: The setting with the best score.
        baseline: The setting that `saving` and `score_change` are measured against, on shared tasks.
        saving: The share of the baseline's cost that it saves.
        saving_low: The lower end of the saving's interval.
        saving_high: The upper end.
        score_change: Its score less the baseline's.
        score_change_low: The lower end of that change's interval.
        score_change_high: The upper end.
        margin: The loss of score that was accepted.
        settled: Whether the choice holds over the whole of every interval, also with failed runs counted as wrong.
            A partial table is never settled.
        more_tasks: About how many more tasks would settle it. It is 0 when settled, and None when no number of new
            tasks is known to do so.
        unranked: The settings that could not be compared, each with the reason.
        alerts: Sentences on failed runs, skipped calls and replies from another model. They follow the first line.
        caveats: Sentences on what else to know.

    Example:
        pick = rl.recommend(rl.example("nonobench"), margin=0.1)
        print(pick.model, pick.effort, pick.settled)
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
    alerts: tuple[str, ...]
    caveats: tuple[str, ...]
    _setting: Setting
    _certainty: str
    _warning: str
    _is_provisional: bool
    _score_with_failures: float | None
    _unit: str
    _units: int
    _rivals: int
    _left_out: bool

    @property
    def setting(self) -> Setting:
        return self._setting

    def sentences(self) -> list[str]:
        said = [*self.findings(), *self.caveats]
        if self.unranked:
            said.append(f"Unranked: {listing([f'{setting} ({why})' for setting, why in self.unranked.items()])}.")
        return said

    def findings(self) -> list[str]:
        """The advice, the numbers behind it, and how sure it is."""
        verb = {"cost_usd": "costs", "latency_s": "takes", "output_tokens": "generates"}[self.cost_measure]
        subject = self.setting if self._warning or self.alerts else "it"
        measured = (
            f"Over {plural(self._units, self._unit)} {subject} scores {percent(self.score)} "
            f"(95%: {100 * self.score_low:.0f} to {100 * self.score_high:.0f}) "
            f"and {verb} {amount(self.cost, self.cost_measure)} a call."
        )
        if self._score_with_failures is not None and percent(self._score_with_failures) != percent(self.score):
            measured += f" With its failed runs counted as wrong, it scores {percent(self._score_with_failures)}."
        opening = "The best so far is" if self._is_provisional else "Use"
        headline = self._warning or f"{opening} {self.setting}: {self._reason()}."
        return [headline, *self.alerts, measured, self._certainty]

    def _reason(self) -> str:
        if self.baseline == self.setting and self._rivals == 1:
            return "it is the only setting that qualifies"
        if self.baseline == self.setting != self.best:
            return f"the baseline is already the cheapest setting within {points(self.margin)} of the best"
        if self.baseline == self.setting:
            among = f" of the {self._rivals} settings that qualify" if self._left_out else ""
            return f"it has the best score{among}, and nothing cheaper scored well enough"
        change = round(100 * self.score_change)
        score = f"score {plural(abs(change), 'point')} {'higher' if change > 0 else 'lower'}"
        if not change:
            score = "the same score" if math.isclose(self.score_change, 0, abs_tol=1e-9) else "about the same score"
        low, high = round(100 * self.score_change_low), round(100 * self.score_change_high)
        return f"{self._saving()} {self.baseline.named_beside(self.setting)}, {score} (95%: {low:+d} to {high:+d})"

    def _saving(self) -> str:
        noun, less, more = {
            "cost_usd": ("cost", "cheaper", "more expensive"),
            "latency_s": ("time", "less time", "more time"),
            "output_tokens": ("tokens", "fewer tokens", "more tokens"),
        }[self.cost_measure]
        if math.isnan(self.saving):
            return "no known saving against"
        if math.isinf(self.saving):
            return f"{more} than"
        if abs(self.saving) < 0.005:
            return f"about the same {noun} as"
        if self.saving <= -9:
            return f"{1 - self.saving:,.0f} times the {noun} of"
        return f"{percent(self.saving)} {less} than" if self.saving > 0 else f"{-self.saving:.0%} {more} than"
