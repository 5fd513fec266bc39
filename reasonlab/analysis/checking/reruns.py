"""One measure of the same tasks, run twice: how much it moved, and whether chance could have moved it so far."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from scipy import special

from reasonlab.analysis.stats.contrasts import Contrast
from reasonlab.analysis.stats.intervals import ROUNDING, Floats, Integers, Mask, grouped_moments

SHUFFLES = 10_000
# With more runs than this that could change sides, the shuffles' distribution is as good as normal.
MOST_SHUFFLED = 160
POWER = 0.8


@dataclass(frozen=True)
class Reruns:
    """The runs of the tasks that have a value on both sides, in the order of their tasks."""

    values: Floats
    task: Integers
    is_after: Mask

    @classmethod
    def of(cls, before: "pd.Series[float]", after: "pd.Series[float]") -> Self:
        """Each holds a value for each run, with its task as the index."""
        before, after = before.dropna(), after.dropna()
        before, after = before[before.index.isin(after.index)], after[after.index.isin(before.index)]
        values = np.concatenate([before.to_numpy(dtype=float), after.to_numpy(dtype=float)])
        task = pd.factorize(before.index.append(after.index), sort=True)[0]
        is_after = np.arange(len(values)) >= len(before)
        order = np.lexsort((values, is_after, task))
        return cls(values[order], task[order], is_after[order])

    @property
    def tasks(self) -> int:
        return int(self.task.max(initial=-1)) + 1

    @cached_property
    def contrast(self) -> Contrast:
        """Each task's mean before and after."""
        sides = (~self.is_after, self.is_after)
        before, after = (grouped_moments(self.values[own], self.task[own], self.tasks).mean for own in sides)
        return Contrast(before, after, paired=True)

    @property
    def before(self) -> float:
        return float(self.contrast.a.mean()) if self.tasks else np.nan

    @property
    def after(self) -> float:
        return float(self.contrast.b.mean()) if self.tasks else np.nan

    def chance_of_rise(self, values: Floats | None = None) -> float:
        """The one-sided p-value of a permutation test, of these runs' values or of others in their place.

        If nothing changed, any of a task's runs could as well have been on the other side. With one run a side and
        scores of 0 or 1, this is McNemar's mid-p test. A tie counts as half, or few tasks would hide a plain change.
        """
        values = self.values if values is None else values
        rise = values @ self._weights
        varies = (grouped_moments(values, self.task, self.tasks).squares > ROUNDING**2)[self.task]
        if not varies.any():
            return 1.0
        if varies.sum() > MOST_SHUFFLED:
            return float(special.ndtr(-rise / np.sqrt(self._variance(values))))
        places = np.argsort(np.random.default_rng(0).random((SHUFFLES, varies.sum())) + self.task[varies], axis=1)
        shuffled = values[varies][places] @ self._weights[varies]
        is_tied = np.isclose(shuffled, rise, rtol=ROUNDING, atol=0)
        return float(np.where(is_tied, 0.5, shuffled > rise).sum() + 0.5) / (1 + SHUFFLES)

    def chance_of_fall(self) -> float:
        return self.chance_of_rise(-self.values)

    @property
    def least_chance(self) -> float:
        """The chance of any one shuffle. A test at a lower level than this has too few runs to go by."""
        before, after = self._counts
        return float(np.exp(-np.log(special.comb(before + after, after)).sum()))

    def detectable_drop(self, limit: float, alpha: float) -> float:
        """The smallest true drop in score that would be both over `limit` and beyond chance, four times in five.

        It is NaN if even a fall to 0 would not be. The drop is taken to be of right answers that turn wrong.
        """
        if self.least_chance > alpha:
            return np.nan
        before, after = self._counts
        runs = 2 * self.tasks**2 / np.sum(1 / before + 1 / after)
        noise = runs * self._variance_by_chance() + 1 / runs  # the share of runs that change, plus one for doubt
        drops = np.arange(1, int(1000 * self.before) + 1) / 1000
        beyond_chance = special.ndtri(1 - alpha) * np.sqrt((noise + drops) / runs)
        luck = special.ndtri(POWER) * np.sqrt((noise + drops - drops**2) / runs)
        enough = drops[drops >= np.maximum(beyond_chance, limit) + luck]
        return float(enough[0]) if len(enough) else np.nan

    @cached_property
    def _counts(self) -> tuple[Integers, Integers]:
        return np.bincount(self.task[~self.is_after]), np.bincount(self.task[self.is_after])

    @cached_property
    def _weights(self) -> Floats:
        """The change in the mean over tasks is the values' sum at these weights."""
        before, after = self._counts
        return np.where(self.is_after, 1 / after[self.task], -1 / before[self.task]) / self.tasks

    def _variance_by_chance(self) -> float:
        """The variance that the change in the mean would have if nothing had truly changed.

        A task with repeats shows it in their spread on each side. For tasks with one run a side, it is the size of
        their changes, less the net change, which may be real.
        """
        before, after = self._counts
        is_repeated = before + after > 2
        sides = grouped_moments(self.values, 2 * self.task + self.is_after, 2 * self.tasks)
        spread = sides.squares.reshape(-1, 2).sum(axis=1) / np.maximum(before + after - 2, 1)
        changes = (self.contrast.b - self.contrast.a)[~is_repeated]
        of_single_runs = max(np.sum(changes**2) - abs(np.sum(changes)), 0)
        return float(np.sum(spread * (1 / before + 1 / after)) + of_single_runs) / self.tasks**2

    def _variance(self, values: Floats) -> float:
        """The variance of the change in the mean, over all the shuffles."""
        before, after = self._counts
        spread = grouped_moments(values, self.task, self.tasks).squares / (before + after - 1)
        return float(np.sum(spread * (1 / before + 1 / after))) / self.tasks**2
