"""What a race found, and what it spent."""

from dataclasses import dataclass, replace

import pandas as pd

from reasonlab.analysis.choice.recommendation import Recommendation
from reasonlab.display.wording import Prose, amount, listing, plural
from reasonlab.errors import ReasonlabError
from reasonlab.runs.setting import settings_of
from reasonlab.runs.spend import Total

NOTHING_PAID = Total(0.0)
HEURISTIC = (
    "Dropping is a heuristic, and can lose a good setting to early bad luck. The intervals are not adjusted "
    "for the repeated looks, and only the settings that lasted are ranked. A full sweep has neither fault."
)


@dataclass(frozen=True, repr=False, eq=False)
class Race(Prose):
    """The answer of `tune`: a recommendation, and how it was reached.

    It prints as a few sentences. It also has every attribute of its `Recommendation`, such as `model` and `effort`.

    Attributes:
        recommendation: What `recommend` says of the runs, or None if too little ran to compare anything.
        runs: Every call that was made, as a runs table.
        standings: A row per setting: the `tasks` it was given, its `score` on those, what it `spent`, and the
            `round`, `rule` and `reason` of its drop.
        dropped: The rows of `standings` that left the race, earliest first.
        spent: What the race cost, in `cost_measure`.
        grid_cost: The estimated cost of every setting on every task.
        cost_measure: "cost_usd", or "latency_s" or "output_tokens" where there are no prices.
        task_count: How many tasks there were to race on.
        order_seed: The seed that shuffled them.
        stopped: Why the race was cut short, or None.
        caveats: Sentences on what else to know.

    Example:
        race = rl.tune(rl.read_tasks("tasks.csv"), ["openai/gpt-5.2"], ["low", "high"], max_tokens=8000, max_cost=5)
        print(race.model, race.effort, race.spent / race.grid_cost)
    """

    recommendation: Recommendation | None
    runs: pd.DataFrame
    standings: pd.DataFrame
    spent: float
    grid_cost: float
    cost_measure: str
    task_count: int
    order_seed: int
    stopped: str | None
    caveats: tuple[str, ...]
    _paid: Total = NOTHING_PAID

    @property
    def dropped(self) -> pd.DataFrame:
        """The rows of `standings` that left the race, earliest first."""
        return self.standings.dropna(subset="round").sort_values("round", kind="stable").reset_index(drop=True)

    def __getattr__(self, name: str) -> object:
        if name.startswith("_") or name not in {*Recommendation.__dataclass_fields__, "setting"}:
            raise AttributeError(f"A race has no attribute {name!r}.")
        if self.recommendation is None:
            raise ReasonlabError(f"This race recommends nothing. {' '.join(self.caveats)} Its runs are in `.runs`.")
        return getattr(self.recommendation, name)

    def sentences(self) -> list[str]:
        if self.recommendation is None:
            return ["There is no recommendation.", *self.caveats, self.spending(), *self._drops()]
        # A dropped setting may be the best buy at some error cost, so a race gives no ranges.
        findings = replace(self.recommendation, _ranges="").findings()
        return [*findings, self.spending(), *self._drops(), *self.caveats]

    def spending(self) -> str:
        spent, grid = amount(self.spent, self.cost_measure), amount(self.grid_cost, self.cost_measure)
        if self.cost_measure == "cost_usd" and self._paid.gaps:
            return f"The race spent {self._paid}. By the same count, the full grid would cost at least {grid}."
        # Where seconds or tokens stand in for cost, a judge may still have been paid.
        bill = f" It paid {self._paid}." if self.cost_measure != "cost_usd" and self._paid.usd else ""
        if not self.grid_cost > 0:
            return f"The race spent {spent}; the cost of the full grid is unknown.{bill}"
        share = self.spent / self.grid_cost
        return f"The race spent {spent}, {share:.0%} of the estimated {grid} for the full grid.{bill}"

    def _drops(self) -> list[str]:
        said = []
        for _, rows in self.dropped.groupby("tasks"):
            named = [f"{each} ({why})" for each, why in zip(settings_of(rows), rows["reason"], strict=True)]
            said.append(f"Dropped after {plural(rows['tasks'].iloc[0], 'task')}: {listing(named, limit=2)}.")
        return said
