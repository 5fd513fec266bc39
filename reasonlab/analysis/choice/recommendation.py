"""The answer of `recommend`, and how it is put into words."""

import math
from dataclasses import dataclass, field

from reasonlab.display.wording import Prose, amount, dollars, listing, percent, plural, points
from reasonlab.runs.setting import Setting


@dataclass(frozen=True, repr=False)
class Recommendation(Prose):
    """The answer of `recommend`: the setting to use, what it saves, and whether the runs establish that.

    It prints as a few sentences. Its intervals are 95% intervals. The attributes from `error_cost` on are None unless
    an error cost was given. Their amounts are dollars for `calls` calls, or for one call if `calls` is None.

    Attributes:
        model: The model to use.
        effort: The level to use it at. A thinking budget reads as "2,048 tokens", and `effort.tokens` is its number.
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
            With `error_cost`, whether `chance_best` is 95% or more and nothing else is in doubt. A partial table is
            never settled.
        more_tasks: About how many more tasks would settle it. It is 0 when settled, and None when no number of new
            tasks is known to do so. With `error_cost`, it is the round number of further tasks that was priced, or 0
            if they would be worth nothing.
        unranked: The settings that could not be compared, each with the reason.
        alerts: Sentences on failed runs, skipped calls and replies from another model. They follow the first line.
        caveats: Sentences on what else to know.
        error_cost: The dollars that one wrong answer costs.
        calls: The calls a month.
        bill: What the provider charges.
        errors_cost: What the wrong answers and failed calls cost.
        total_cost: The sum of those two.
        chance_best: The chance that no other setting truly has a lower total cost.
        expected_loss: What choosing now is expected to cost against the true best buy.
        loss_high: That loss is under this with a chance of 95% or more.
        more_tasks_cost: What running `more_tasks` on the settings that may yet be best would cost, once.
        more_tasks_value: What choosing after them is expected to save.
        total_saving: The baseline's total cost less its own. NaN if the baseline has no price.
        total_saving_low: The lower end of that saving's interval.
        total_saving_high: The upper end.

    Example:
        pick = rl.recommend(rl.example("nonobench"), error_cost=2, calls=10_000)
        print(pick.model, pick.effort, pick.total_cost, pick.chance_best)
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
    _score_with_failures: float | None
    _unit: str
    _units: int
    _rivals: int
    _left_out: bool
    error_cost: float | None = None
    calls: float | None = None
    bill: float | None = None
    errors_cost: float | None = None
    total_cost: float | None = None
    chance_best: float | None = None
    expected_loss: float | None = None
    loss_high: float | None = None
    more_tasks_cost: float | None = None
    more_tasks_value: float | None = None
    total_saving: float | None = None
    total_saving_low: float | None = None
    total_saving_high: float | None = None
    _certainty: str = ""
    _warning: str = ""
    _is_provisional: bool = False
    _ranges: str = ""

    @property
    def setting(self) -> Setting:
        return self._setting

    def sentences(self) -> list[str]:
        said = [*self.findings(), *self.caveats]
        if self.unranked:
            said.append(f"Unranked: {listing([f'{setting} ({why})' for setting, why in self.unranked.items()])}.")
        return said

    def findings(self) -> list[str]:
        """The break-even ranges if there are any, the advice, the numbers behind it, and how sure it is."""
        if not self._ranges:
            return [self.headline(), *self.alerts, self._measured(), self._certainty]
        if self._is_provisional:
            return [self.headline(), *self.alerts, self._measured(), self._certainty, f"So far, {self._ranges}"]
        rule = f"That is the cheapest setting within {points(self.margin)} of the best."
        return [self._ranges, *self.alerts, self.headline(), f"{rule} {self._measured()}", self._certainty]

    def headline(self) -> str:
        opening = "The best so far is" if self._is_provisional else "Use"
        return self._warning or f"{opening} {self.setting}: {self._reason()}."

    def _measured(self) -> str:
        verb = {"cost_usd": "costs", "latency_s": "takes", "output_tokens": "generates"}[self.cost_measure]
        subject = self.setting if self._warning or self.alerts else "it"
        measured = (
            f"Over {plural(self._units, self._unit)} {subject} scores {percent(self.score)} "
            f"(95%: {100 * self.score_low:.0f} to {100 * self.score_high:.0f}) "
            f"and {verb} {amount(self.cost, self.cost_measure)} a call."
        )
        if self._score_with_failures is not None and percent(self._score_with_failures) != percent(self.score):
            measured += f" With its failed runs counted as wrong, it scores {percent(self._score_with_failures)}."
        return measured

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


@dataclass(frozen=True, repr=False, kw_only=True)
class Decision(Recommendation):
    """A recommendation by total cost, whose amounts are all known."""

    error_cost: float = field()
    bill: float = field()
    errors_cost: float = field()
    total_cost: float = field()
    chance_best: float = field()
    expected_loss: float = field()
    loss_high: float = field()
    more_tasks_cost: float = field()
    more_tasks_value: float = field()
    total_saving: float = field()
    total_saving_low: float = field()
    total_saving_high: float = field()
    _has_own_baseline: bool
    _period: str

    def findings(self) -> list[str]:
        measured = self._measured()
        if self.calls is not None:
            calls = round(self.calls, 2 if self.calls < 100 else 0)  # a route's share of a volume is seldom whole
            measured += f" The amounts are for {plural(calls, 'call')} {self._period}."
        if self._warning:
            return [self._warning, *self.alerts, f"The total cost of {self.setting} is {self._reason()}.", measured]
        said = [self.headline(), *self.alerts, self._chance(), self._further_tasks(), self._against(), measured]
        return list(filter(None, said))

    def _each(self, usd: float) -> str:
        return f"{dollars(usd)} {'a call' if self.calls is None else self._period}"

    def _reason(self) -> str:
        parts = f"{dollars(self.bill)} is the bill and {dollars(self.errors_cost)} errors"
        return f"{self._each(self.total_cost)}, of which {parts}"

    def _chance(self) -> str:
        subject = self.setting if self.alerts else "It"
        if self._rivals == 1:
            return f"{subject} is the only setting that qualifies."
        among = " of the settings that could be compared" if self._left_out else ""
        chance = f"{self.chance_best:.0%}"
        if not 0.01 <= self.chance_best <= 0.99:
            chance = "over 99%" if self.chance_best > 0.99 else "under 1%"
        said = f"{subject} is the best buy{among} with a chance of {chance}."
        if self.chance_best > 0.99:
            return said
        if_not = self.expected_loss / (1 - self.chance_best)
        return f"{said} If it is not, you lose about {self._each(_roughly(if_not))}."

    def _further_tasks(self) -> str:
        if self._rivals == 1:
            return ""
        if not self.more_tasks:
            return f"More {self._unit}s are unlikely to change the choice."
        return (
            f"{plural(self.more_tasks, f'more {self._unit}')} would cost {dollars(_roughly(self.more_tasks_cost))} "
            f"to run, and are worth about {self._each(_roughly(self.more_tasks_value))}."
        )

    def _against(self) -> str:
        if not self._has_own_baseline:
            return ""
        if self.baseline == self.setting:
            return "It is the baseline, so there is nothing to change."
        baseline = self.baseline.named_beside(self.setting)
        if math.isnan(self.total_saving):
            return f"The total cost of the baseline, {baseline}, is unknown."
        ends = [self.total_saving_low, self.total_saving_high]
        change = f"saves {self._each(self.total_saving)}"
        if self.total_saving < 0:
            change, ends = f"adds {self._each(-self.total_saving)}", [-end for end in reversed(ends)]
        low, high = (dollars(end) if end >= 0 else f"-{dollars(-end)}" for end in ends)
        return f"Against {baseline}, it {change} in bill and errors together (95%: {low} to {high})."


def _roughly(usd: float) -> float:
    return float(f"{usd:.2g}")
