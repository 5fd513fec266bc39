"""One setting's new runs against the earlier ones, on the tasks that they share."""

import math
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from reasonlab.analysis.checking.reruns import Reruns
from reasonlab.analysis.checking.side import COST_MEASURES
from reasonlab.analysis.samples.ranking import ENOUGH_TASKS
from reasonlab.analysis.stats.intervals import ROUNDING, divide
from reasonlab.display.wording import amount, listing, percent, plural, points
from reasonlab.runs.setting import Setting

# A change this far past its limit fails even where it may be noise, or a few tasks would let almost anything pass.
LARGE_SHARE, LARGE_FACTOR = 0.2, 2
# The same for failed runs where none failed before, since nothing then shows that they come and go.
LARGE_NEW_FAILURES = 0.05
_COST_NOUNS = {"cost_usd": "cost", "output_tokens": "output", "reasoning_tokens": "reasoning"}


class Limits(NamedTuple):
    """The changes that are accepted, and the chance of a false alarm that each measure of each pair is allowed."""

    drop: float
    cost_rise: float
    failure_rise: float
    alpha: float


@dataclass
class Findings:
    """Clauses on what `failed`, on what is in the way of a verdict, and on what is over a limit but may be noise."""

    failed: list[str] = field(default_factory=list)
    obstacles: list[str] = field(default_factory=list)
    suspicions: list[str] = field(default_factory=list)

    def add(self, clause: str, reruns: Reruns, chance: float, alpha: float, *, is_large: bool) -> None:
        """Of a change that is over its limit."""
        if chance <= alpha:
            self.failed.append(clause)
        elif is_large or reruns.least_chance > alpha:
            self.failed.append(
                f"{clause} (too much to pass, though {plural(reruns.tasks, 'task')} cannot rule out noise)"
            )
        else:
            self.suspicions.append(clause)


class Pair:
    """`before` and `after` are from `Side.runs_of`."""

    def __init__(self, old: Setting, new: Setting, before: pd.DataFrame, after: pd.DataFrame, limits: Limits) -> None:
        self.old, self.new, self._limits = old, new, limits
        self.changed_tasks = _with_other_answers(before, after)
        before = before[~before["is_unmade"] & ~before.index.isin(self.changed_tasks)]
        after = after.drop(self.changed_tasks)
        self.lost_tasks = before.index.difference(after.index)
        self.new_tasks = after.index.difference(before.index)
        self._before, self._after = before.drop(self.lost_tasks), after.drop(self.new_tasks)
        self.unscored_tasks = _without_a_new_score(self._before, self._after)
        self.score, self.failures = self._reruns("score"), self._reruns("failed")
        self.cost_measure = next(filter(self._shows_cost, COST_MEASURES), None)
        self.cost = self._reruns(self.cost_measure or "cost_usd")
        self.detectable_drop = self.score.detectable_drop(limits.drop, limits.alpha) if self.score.tasks else math.nan

        self.findings = Findings()
        self._check_score()
        self._check_cost()
        self._check_failures()
        self._check_coverage()

    @property
    def name(self) -> str:
        if self.old == self.new:
            return str(self.new)
        if self.old[:2] == self.new[:2]:
            return (
                f"{Setting(*self.new)} in place of [{self.old.variant}]"
                if self.old.variant
                else str(Setting(*self.new))
            )
        return f"{self.new} in place of {self.old.named_beside(self.new)}"

    @property
    def is_shared(self) -> bool:
        return not self._after.empty

    @property
    def served_models(self) -> tuple[list[str], list[str]]:
        before, after = (sorted(runs["served_model"].dropna().unique()) for runs in (self._before, self._after))
        return before, after

    def row(self) -> dict[str, Any]:
        served_before, served_after = (", ".join(names) or None for names in self.served_models)
        return {
            "against": self.old,
            "passed": not self.findings.failed and not self.findings.obstacles,
            "tasks": self.failures.tasks,
            "score_before": self.score.before,
            "score_after": self.score.after,
            "detectable_drop": self.detectable_drop,
            "cost_before": self.cost.before,
            "cost_after": self.cost.after,
            "cost_measure": self.cost_measure,
            "failure_rate_before": self.failures.before,
            "failure_rate_after": self.failures.after,
            "served_model_before": served_before,
            "served_model_after": served_after,
        }

    def figures(self) -> str:
        said = []
        if self.score.tasks:
            said.append(f"score {percent(self.score.before)} to {percent(self.score.after)}")
        if self.cost_measure:
            said.append(f"{_COST_NOUNS[self.cost_measure]} {self._costs()} a call")
        if self.failures.before > 0 or self.failures.after > 0:
            said.append(f"failed runs {percent(self.failures.before)} to {percent(self.failures.after)}")
        return f"{self.name}, on {plural(self.failures.tasks, 'task')}: {', '.join(said) or 'no failed runs'}."

    def depends_on_guesses(self) -> bool:
        """Whether the verdict on the score differs between the best and the worst that unsure scores could be."""
        if not (self._before["is_unsure"].any() or self._after["is_unsure"].any()):
            return False
        verdicts = set()
        for right_before in (0.0, 1.0):
            before = self._before["score"].mask(self._before["is_unsure"], right_before)
            reruns = Reruns.of(before, self._after["score"].mask(self._after["is_unsure"], 1 - right_before))
            verdicts.add(self._fails(reruns))
        return len(verdicts) > 1

    def _check_score(self) -> None:
        graders = [set(runs["grader"].dropna()) for runs in (self._before, self._after)]
        if all(graders) and graders[0].isdisjoint(graders[1]):
            names = [listing(sorted(each)) for each in graders]
            self.findings.obstacles.append(f"the grader was {names[0]} and is now {names[1]}, so `grade` both alike")
            return
        if self._has_fallen(self.score):
            clause = f"its score fell by {points(self.score.before - self.score.after)}"
            is_large = self._has_fallen_far(self.score)
            self.findings.add(clause, self.score, self.score.chance_of_fall(), self._limits.alpha, is_large=is_large)
        # A few more wrong answers and a few more failures may each be chance, while both together are not.
        strict, has_failed = self._reruns("score_with_failures"), self.failures.after > self.failures.before
        if has_failed and not self.findings.failed and self.score.after < self.score.before and self._fails(strict):
            drop = points(strict.before - strict.after)
            self.findings.failed.append(f"its score fell by {drop} with failed runs counted as wrong")

    def _check_cost(self) -> None:
        cost, limit = self.cost, 1 + self._limits.cost_rise + ROUNDING
        if self.cost_measure is None or not cost.after > limit * cost.before:
            return
        rise = f" by {percent(cost.after / cost.before - 1)}" if cost.before else ""
        clause = f"its {_COST_NOUNS[self.cost_measure]} rose{rise}"
        if self.cost_measure == "cost_usd" and self._price_ratio() > limit:
            self.findings.failed.append(f"{clause}, at a higher price")
            return
        # The logs show a rise in most calls, and the costs themselves a few calls that ran away. Costs say more than
        # scores do, so given enough tasks each test needs only a quarter of the chance.
        chance = cost.chance_of_rise(np.log(cost.values + 0.01 * cost.values.mean()))
        if cost.least_chance <= self._limits.alpha / 4:
            chance = 4 * min(chance, cost.chance_of_rise())
        # On most tasks too, since one call that runs away can double a small table's mean. Tasks that fell as far
        # count against that: where costs swing widely, half of the tasks rise by chance.
        large, (before, after, _) = LARGE_FACTOR * limit, cost.contrast
        net_share = np.mean(after > large * before) - np.mean(before > large * after)
        is_large = cost.after > large * cost.before and bool(net_share > 0.5)
        # Where several tasks got dearer and none cheaper, nothing shows that costs vary between runs.
        is_large |= bool(np.sum(after > limit * before) > 1 and np.all(after >= before * (1 - ROUNDING)))
        self.findings.add(clause, cost, chance, self._limits.alpha, is_large=is_large)

    def _check_failures(self) -> None:
        failures = self.failures
        excess = failures.after - failures.before - self._limits.failure_rise - ROUNDING
        if not excess > 0:
            return
        clause = f"its failed runs rose from {percent(failures.before)} to {percent(failures.after)}"
        if failures.after == 1:
            self.findings.failed.append(clause)
        else:
            is_large = excess > (LARGE_SHARE if failures.before else LARGE_NEW_FAILURES)
            self.findings.add(clause, failures, failures.chance_of_rise(), self._limits.alpha, is_large=is_large)

    def _check_coverage(self) -> None:
        obstacles = self.findings.obstacles
        if not self.is_shared:
            obstacles.append("it has no task in common with the earlier runs")
        if unmade := int(self._after["is_unmade"].sum()):
            obstacles.append(f"{unmade:,} of its {plural(len(self._after), 'call')} did not finish, so run them")
        # A few tasks that are left cannot speak for all that were run.
        unscored, changed = len(self.unscored_tasks), len(self.changed_tasks)
        if self._before["score"].notna().any() and self._after["is_reply"].any() and not self.score.tasks:
            obstacles.append("its new runs have no score, so `grade` them")
        elif self.score.tasks < ENOUGH_TASKS * (self.score.tasks + unscored):
            obstacles.append(f"its new runs of {plural(unscored, 'task')} have no score, so `grade` them")
        if self.is_shared and changed > self.failures.tasks:
            obstacles.append(f"the expected answer of {plural(changed, 'task')} has changed, so make a new baseline")

    def _has_fallen(self, score: Reruns) -> bool:
        return score.before - score.after > self._limits.drop + ROUNDING

    def _has_fallen_far(self, score: Reruns) -> bool:
        return score.before - score.after >= self._limits.drop + LARGE_SHARE - ROUNDING

    def _fails(self, score: Reruns) -> bool:
        if not self._has_fallen(score):
            return False
        alpha = self._limits.alpha
        return self._has_fallen_far(score) or score.least_chance > alpha or score.chance_of_fall() <= alpha

    def _shows_cost(self, measure: str) -> bool:
        reruns = self._reruns(measure)
        before, after = (runs.index[runs["is_reply"]] for runs in (self._before, self._after))
        return bool(reruns.values.any()) and reruns.tasks >= ENOUGH_TASKS * len(before.intersection(after).unique())

    def _price_ratio(self) -> float:
        """The least that a token's price has risen by. That is no matter of chance, however much the tokens vary."""
        names = ["input_price", "output_price"]
        before, after = (runs.loc[runs["is_reply"], names].astype(float) for runs in (self._before, self._after))
        if self.old.model != self.new.model:
            return math.nan
        return float(divide(after.min().to_numpy(), before.max().to_numpy()).min())

    def _costs(self) -> str:
        return " to ".join(amount(each, str(self.cost_measure)) for each in (self.cost.before, self.cost.after))

    def _reruns(self, measure: str) -> Reruns:
        return Reruns.of(self._before[measure], self._after[measure])


def _without_a_new_score(before: pd.DataFrame, after: pd.DataFrame) -> "pd.Index[Any]":
    """The tasks that had a score, and have been answered again but not scored. A failed run is counted elsewhere."""
    answered = after.index[after["failed"] == 0].difference(after.index[after["score"].notna()])
    return answered.intersection(before.index[before["score"].notna()].unique())


def _with_other_answers(before: pd.DataFrame, after: pd.DataFrame) -> list[str]:
    """The tasks that share no expected answer between the tables, and so are the same only in name."""
    # pandas reads whole numbers as floats where one cell is blank.
    old, new = (set(runs["expected"].dropna().astype(str).str.removesuffix(".0").items()) for runs in (before, after))
    in_both = {task for task, _ in old} & {task for task, _ in new}
    return sorted(map(str, in_both - {task for task, _ in old & new}))
