"""Choose the setting whose bill and errors together cost least."""

import math
from dataclasses import replace
from functools import cached_property

import numpy as np

from reasonlab.analysis.choice.caveats import MAY_NOT_BE_FREE, unconfirmed_free_runs
from reasonlab.analysis.choice.evidence import Evidence
from reasonlab.analysis.choice.limits import Eligible, check_calls, check_error_cost, require_prices
from reasonlab.analysis.choice.measured import as_measured
from reasonlab.analysis.choice.outcomes import Outcomes, other_counts_of, price_of_a_task, scores_with_failed_calls
from reasonlab.analysis.choice.ranges import Range, ranges_of
from reasonlab.analysis.choice.recommendation import Decision, Recommendation
from reasonlab.analysis.choice.rule import leader
from reasonlab.analysis.choice.standing import FEWEST_FOR_ADVICE, nothing_right, too_few_runs, units_compared
from reasonlab.analysis.samples.comparability import Comparability
from reasonlab.analysis.samples.failures import Failures
from reasonlab.analysis.samples.ranking import baselines_warning, lacks_cost
from reasonlab.analysis.samples.reference import reference_warning
from reasonlab.analysis.samples.reviewed import has_upper_bound
from reasonlab.analysis.samples.sample import Sample
from reasonlab.analysis.samples.unsure import Unsure
from reasonlab.analysis.stats import intervals
from reasonlab.analysis.stats.contrasts import FEWEST_PAIRS
from reasonlab.analysis.stats.intervals import ROUNDING, Floats, Integers, Mask
from reasonlab.analysis.stats.posterior import Posterior, best_buy
from reasonlab.display.wording import percent, plural, points
from reasonlab.runs.setting import Setting, SettingLike

SURE = 0.95
# A setting with less chance than this of being the best buy is left out of the further tasks.
CONTENDER = 0.01
# The further tasks that are priced are the first of these that would at least double the table.
ROUND_COUNTS = np.outer(10 ** np.arange(1, 9), [1, 2, 5]).ravel()


class Decider:
    """Does the slow work on a sample once, so that `at` takes a few milliseconds at any cost of an error.

    `groups` has the sample's group for each row of `outcomes` and `posterior`. Only the rows that are `allowed` can be
    picked. The others are `contenders` if they are unranked for lack of tasks: they may still be the true best.
    `stopped` says that the work was cut short, whether or not the table shows it.
    """

    def __init__(
        self,
        sample: Sample,
        min_score: float | None = None,
        max_latency: float | None = None,
        baseline: SettingLike | None = None,
        *,
        margin: float = 0.05,
        stopped: bool = False,
    ) -> None:
        require_prices(sample)
        self.sample, self.eligible = sample, Eligible.of(sample, min_score, max_latency)
        self.failures, self.unsure = Failures(sample), Unsure(sample)
        self._evidence = evidence = Evidence.of(sample, margin, min_score, max_latency)
        self._baseline, self._is_partial = baseline, stopped or bool(sample.unmade.any())
        self._measured: dict[int, Recommendation] = {}

        ranked = self.eligible.ranked
        # The few runs from before a task's prompt was corrected are no rival.
        self._outsiders: Mask = ~ranked & (sample.tasks_in_group() > 0) & ~sample.is_outdated()
        has_shared_tasks = (evidence.changes.n[:, ranked] >= FEWEST_PAIRS).any(axis=1)
        is_partly_known = self._outsiders & has_shared_tasks & ~lacks_cost(sample)
        self.groups: Integers = np.flatnonzero(ranked | is_partly_known)
        self.allowed: Integers = np.flatnonzero(np.isin(self.groups, self.eligible.allowed))
        within_limits = self.eligible.fast & (evidence.scores.mean >= (min_score or 0) - ROUNDING)
        self.contenders: Integers = np.flatnonzero(within_limits[self.groups])
        self._leaves_some_out = bool((self._outsiders & self.eligible.fast & ~is_partly_known).any())
        self._scores = scores_with_failed_calls(sample)
        self.outcomes = self._outcomes(self._scores)
        self._leader = leader(evidence.changes, self.eligible.allowed, sample.moments("cost_usd").mean.round(12))

    @property
    def posterior(self) -> Posterior:
        return self.outcomes.posterior

    @cached_property
    def ranges(self) -> list[Range]:
        cost, error = self.outcomes.means
        return ranges_of(self.groups[self.allowed], cost[self.allowed], error[self.allowed])

    def row_of(self, group: int) -> int:
        return int(np.searchsorted(self.groups, group))

    def at(self, error_cost: float, calls: float | None = None) -> Decision:
        """`calls` defaults to the calls a month that a replay stands for. Without any, amounts are for one call."""
        check_error_cost(error_cost)
        check_calls(calls)
        period = self.sample.period if calls is None else "a month"
        calls = self.sample.total_calls if calls is None else float(calls)
        error_cost, scale = float(error_cost), calls or 1
        row = self._pick(*self.outcomes.means, error_cost)
        pick = int(self.groups[row])
        found = self._as_measured(pick)
        cost, error = (float(means[row]) for means in self.outcomes.means)

        totals = self.posterior.totals(error_cost)
        losses = totals - totals[self.contenders].min(axis=0)
        chances, expected_loss = np.mean(losses == 0, axis=1), float(losses[row].mean())
        more_tasks, their_cost, their_value = self._more_tasks(row, chances, error_cost)
        saving, saving_low, saving_high = scale * self._saving(row, self.sample.find(found.baseline), error_cost)
        units = units_compared(self._evidence, pick, self.eligible.rivals)
        warning = self._warning(row, units, error_cost)
        doubts = self._under_min_score(pick)
        unsure = [self.unsure.alert()] if self.depends_on_unsure_runs(row, error_cost) else []
        is_open = warning or doubts or unsure or self._is_partial or self._leaves_some_out or len(self.contenders) == 1
        settled = bool(chances[row] >= SURE and not is_open)
        found = replace(
            found,
            cost=cost,
            settled=settled,
            more_tasks=more_tasks,
            alerts=(*found.alerts, *unsure),
            caveats=(*doubts, *found.caveats),
            error_cost=error_cost,
            calls=calls,
            bill=scale * cost,
            errors_cost=scale * error_cost * error,
            total_cost=scale * (cost + error_cost * error),
            chance_best=float(chances[row]),
            expected_loss=scale * expected_loss,
            # Where a loss is less than 5% likely its 95% point is 0, which would read as no risk at all.
            loss_high=scale * max(float(np.quantile(losses[row], SURE)), expected_loss),
            more_tasks_cost=their_cost,
            more_tasks_value=scale * their_value,
            total_saving=float(saving),
            total_saving_low=float(saving_low),
            total_saving_high=float(saving_high),
            _warning=warning,
            _is_provisional=self._is_partial or (not settled and units < FEWEST_FOR_ADVICE),
            _rivals=len(self.contenders),
            _left_out=self._leaves_some_out,
        )
        return Decision(**vars(found), _period=period, _has_own_baseline=self._baseline is not None)

    def depends_on_unsure_runs(self, row: int, error_cost: float) -> bool:
        """Whether a rival would win with its unsure answers right, and those of `row` wrong."""
        if not self.unsure:
            return False
        (cost, measured), (worst, best) = self.outcomes.means, self._errors_if_unsure
        error = np.where(np.arange(len(cost)) == row, worst, best)
        # An unranked setting counts too, since a race may have dropped it for its unsure scores.
        now, then = (cost + error_cost * each for each in (measured, error))
        is_overtaken = ((now >= now[row]) & (then < then[row] * (1 - ROUNDING)))[self.contenders].any()
        return bool(is_overtaken) or self._pick(cost, error, error_cost) != row

    def overturned(self, row: int, error_cost: float) -> str:
        """How the pick changes with another count of the failed runs, if it does."""
        for how, (cost, error) in self._recounts.items():
            if np.isnan(error[row]):
                return f"with the failed runs {how} too little is left to compare"
            if (other := self._pick(cost, np.nan_to_num(error, nan=1), error_cost)) != row:
                return f"with the failed runs {how} the pick is {self.sample.settings[self.groups[other]]}"
        return ""

    def ahead_but_unranked(self, error_cost: float) -> Setting | None:
        """The setting that leads so far, if it lacks the tasks to be picked."""
        first = self.contenders[self.posterior.among(self.contenders).best(error_cost)]
        return None if first in self.allowed else self.sample.settings[self.groups[first]]

    @cached_property
    def basis_warning(self) -> str:
        """Why these runs support no choice at any cost of an error, if so."""
        unlike = " ".join(Comparability(self.sample).warnings())
        return (
            unlike
            or reference_warning(self.sample)
            or baselines_warning(self.sample)
            or nothing_right(self._evidence, self.failures, self._leader)
        )

    def _outcomes(self, scores: Floats) -> Outcomes:
        outcomes = Outcomes.of(self.sample, self.groups, scores)
        of_the_ranked = np.flatnonzero(outcomes.is_measured[self.eligible.ranked[self.groups]].any(axis=0))
        return outcomes.on_tasks(of_the_ranked) if outcomes.paired else outcomes

    def _pick(self, cost: Floats, error: Floats, error_cost: float) -> int:
        return int(self.allowed[best_buy(cost[self.allowed], error[self.allowed], error_cost)])

    def _as_measured(self, pick: int) -> Recommendation:
        if pick not in self._measured:
            arguments = (self._evidence, self.failures, self.eligible, pick, self._leader, self._baseline)
            self._measured[pick] = as_measured(*arguments)
        return self._measured[pick]

    @cached_property
    def _recounts(self) -> dict[str, tuple[Floats, Floats]]:
        """The mean costs and errors under each other way to count the failed runs."""
        counts = other_counts_of(self.sample, self.failures)
        return {how: self._outcomes(scores).means for how, scores in counts.items()}

    @cached_property
    def _errors_if_unsure(self) -> list[Floats]:
        """With every unsure answer wrong, and with every one right."""
        return [self._outcomes(np.where(self.unsure.runs, score, self._scores)).means[1] for score in (0.0, 1.0)]

    @cached_property
    def _task_prices(self) -> Floats:
        return price_of_a_task(self.sample)[self.groups]

    def _more_tasks(self, row: int, chances: Floats, error_cost: float) -> tuple[int, float, float]:
        """How many, what they would cost on the settings that may yet be best, and what they are worth a call."""
        count = int(ROUND_COUNTS[np.searchsorted(ROUND_COUNTS, self.outcomes.is_measured[row].sum())])
        likeliest = self.contenders[np.argsort(-chances[self.contenders], kind="stable")]
        rows = np.unique([row, *likeliest[:2], *likeliest[chances[likeliest] >= CONTENDER]])
        value = self.posterior.among(rows).value_of(count, error_cost)
        return (count, count * float(self._task_prices[rows].sum()), value) if value > 0 else (0, 0.0, 0.0)

    def _saving(self, row: int, baseline: int, error_cost: float) -> Floats:
        """In total for one call, with its interval. It is unknown against a baseline with no price or few tasks."""
        if baseline not in self.groups:
            return np.full(3, math.nan)
        pair = self.posterior.among(np.array([row, self.row_of(baseline)]))
        saving = float(np.diff(pair.cost + error_cost * pair.error)[0])
        low, high = np.quantile(np.diff(pair.totals(error_cost), axis=0), [intervals.TAIL, 1 - intervals.TAIL])
        return np.array([saving, min(low, saving), max(high, saving)])

    def _warning(self, row: int, units: int, error_cost: float) -> str:
        """What to say in place of the advice, if anything."""
        return (
            self.basis_warning
            or self._by_failures(row, error_cost)
            or too_few_runs(self.sample, int(self.groups[row]), units)
            or self._by_being_free(row, error_cost)
            or self._by_giving_up(row)
            or self._by_having_a_price(row, error_cost)
            or self._by_being_ranked(row, error_cost)
        )

    def _by_failures(self, row: int, error_cost: float) -> str:
        pick = int(self.groups[row])
        change = self.overturned(row, error_cost)
        if not change and self._evidence.is_fast_only_without_failures(self.failures, pick):
            change = "it meets max_latency only with its failed calls left out"
        if not change:
            return ""
        counted = "with failed calls counted as wrong" if self.failures.calls.any() else "as measured"
        return (
            f"{self.failures.remedy()} before you choose: {self.sample.settings[pick]} is the pick {counted}, "
            f"but {change}."
        )

    def _by_being_free(self, row: int, error_cost: float) -> str:
        sample, pick = self.sample, self.groups[row]
        costs, own = sample.values("cost_usd"), sample.group == pick
        if not (free := self._free_runs & own).any():
            return ""
        cost, error = self.outcomes.means
        if len(paid := costs[own & (costs > 0)]):
            as_paid = np.where(self.groups == pick, paid.mean(), cost)
            if self._pick(as_paid, error, error_cost) == row:
                return ""
        said = (
            f"Check the price of {sample.settings[pick]} before you choose: it is the pick, but {free.sum():,} of its "
            f"{plural(own.sum(), 'run')} are recorded as free. {MAY_NOT_BE_FREE}"
        )
        if not len(rest := self.allowed[(self.allowed != row) & (cost[self.allowed] > 0)]):
            return said
        next_best = self.groups[rest[best_buy(cost[rest], error[rest], error_cost)]]
        return f"{said} The best buy among the paid settings is {sample.settings[next_best]}."

    @cached_property
    def _free_runs(self) -> Mask:
        return unconfirmed_free_runs(self.sample)

    def _by_giving_up(self, row: int) -> str:
        if self._evidence.scores.mean[pick := self.groups[row]] > 0:
            return ""
        return (
            f"Check the cost of an error before you choose: it is so low that no right answer is worth its price, and "
            f"the pick is {self.sample.settings[pick]}, which got nothing right."
        )

    def _by_having_a_price(self, row: int, error_cost: float) -> str:
        """A setting of unknown cost made so many fewer errors that it would win even at twice the pick's bill."""
        sample, pick = self.sample, self.groups[row]
        unpriced = np.flatnonzero(self._unpriced & (self._evidence.changes.n[:, pick] >= FEWEST_PAIRS))
        lead = self._evidence.changes.mean[unpriced, pick]
        if lead.max(initial=0) * error_cost <= self.outcomes.means[0][row] or lead.max() <= ROUNDING:
            return ""
        return (
            f"Find the cost of {sample.settings[unpriced[lead.argmax()]]} before you choose: it scored "
            f"{points(lead.max())} higher than {sample.settings[pick]}, "
            "the pick among the settings whose cost is known."
        )

    def _by_being_ranked(self, row: int, error_cost: float) -> str:
        if (rival := self.ahead_but_unranked(error_cost)) is None:
            return ""
        return (
            f"Run {rival} on the remaining tasks before you choose: it has too few results to rank, but may be a "
            f"better buy than {self.sample.settings[self.groups[row]]}."
        )

    @cached_property
    def _unpriced(self) -> Mask:
        return self._outsiders & self.eligible.fast & lacks_cost(self.sample)

    def _under_min_score(self, pick: int) -> list[str]:
        if not (floor := self._evidence.min_score):
            return []
        is_shown = self._as_measured(pick).score_low >= floor and not has_upper_bound(self.sample)[pick]
        return [] if is_shown else [f"Its score may be under {percent(floor)}."]
