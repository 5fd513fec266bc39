"""Score and cost at each number of calls to a task."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache
from itertools import islice
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from reasonlab.analysis.describing.summary import FAILED, LACKS_TASKS, PARTIAL, cost_remarks, other_model_remarks
from reasonlab.analysis.repeats.ballots import Ballots
from reasonlab.analysis.repeats.draws import best_of, vote_of
from reasonlab.analysis.samples.comparability import GRADED_APART, Comparability
from reasonlab.analysis.samples.failures import Failures
from reasonlab.analysis.samples.price_basis import price_basis_remarks
from reasonlab.analysis.samples.ranking import ENOUGH_TASKS
from reasonlab.analysis.samples.reference import AGREEMENT, rests_on_agreement
from reasonlab.analysis.samples.reviewed import UPPER_BOUND, has_upper_bound
from reasonlab.analysis.samples.sample import Sample
from reasonlab.analysis.samples.unsure import UNSURE, Unsure
from reasonlab.analysis.stats.intervals import Floats, Integers, Mask, Moments, moments, score_interval
from reasonlab.analysis.stats.weighting import weighted
from reasonlab.display.wording import notes
from reasonlab.errors import InputError

EVERY_K_UP_TO = 8
LARGEST_K = 1024


def scaling(runs: pd.DataFrame, k: int | Iterable[int] | None = None) -> pd.DataFrame:
    """Find what `k` calls to each task would score and cost, from the repeats that the table already has.

    `pass_at_k` is the unbiased estimate of the chance that at least one of `k` calls is right; with partial credit, it
    is the best of their scores. `vote_at_k` is the score of their commonest answer, with ties split evenly. Both are
    exact means over every way to choose `k` of a task's repeats. Answers that mean the same, such as `10` and `20/2`,
    vote together. An empty, cut-off or unreadable answer is paid for and casts no vote. Failed runs are left out.

    Args:
        runs: A runs table with scores, from a sweep with `repeats`.
        k: A number of calls up to 1,024, or several. By default, each number up to 8 and then the powers of two, as
            far as each setting's repeats go.

    Returns:
        A row for each setting and `k`. `tasks` counts the tasks that have `k` scored repeats, and the row is measured
        on those. `_low` and `_high` are the ends of a 95% confidence interval over tasks. `cost_usd` and
        `output_tokens` are those of all `k` calls, with no discount for a repeated prompt. The vote is NaN if the table
        has no answers, or they are prose. `note` says what else to know.

    Example:
        rl.scaling(rl.example("repeats"), k=[1, 3, 5])
    """
    return scaling_of(Sample(runs), k).reset_index(drop=True)


def scaling_of(sample: Sample, k: int | Iterable[int] | None) -> pd.DataFrame:
    """Indexed by group."""
    asked = None if k is None else _checked(k)
    sample.require("score")
    repeats = _Repeats(sample)
    wanted = [asked or _usual_ks(counts) for counts in repeats.counts]
    tables = []
    for calls in sorted(set().union(*wanted)):
        groups = np.array([calls in each for each in wanted])
        tables.append(repeats.table_at(calls, groups)[groups])
    return pd.concat(tables).sort_index(kind="stable")


class _Repeats:
    """The scored runs in cells, one for each group and task. `counts` and the other grids are groups by tasks."""

    def __init__(self, sample: Sample) -> None:
        self._sample = sample
        scores = sample.values("score")
        scored = np.flatnonzero(~np.isnan(scores))
        by_cell = pd.Series(scored).groupby([sample.group[scored], sample.task[scored]]).indices
        cells = [scored[places] for places in by_cell.values()]
        firsts = [rows[0] for rows in cells]
        self._places = sample.group[firsts], sample.task[firsts]
        self.counts: Integers = np.zeros((sample.size, len(sample.task_names)), dtype=int)
        self.counts[self._places] = [len(rows) for rows in cells]
        self._scores = [tuple(sorted(scores[rows].tolist())) for rows in cells]
        self._ballots = Ballots(sample, cells)
        self._amounts = {name: sample.task_grid(name) for name in ("cost_usd", "output_tokens")}
        self._remarks = self._ballots.remarks | _remarks(sample)

    def table_at(self, k: int, groups: Mask) -> pd.DataFrame:
        sample = self._sample
        is_measured = (self.counts >= k) & groups[:, np.newaxis]
        tasks = is_measured.sum(axis=1)
        grids = {
            "pass_at_k": self._grid(best_of, self._scores, k, is_measured),
            "vote_at_k": self._grid(vote_of, self._ballots.tallies, k, is_measured & self._ballots.can_vote[:, None]),
        }
        columns: dict[str, Any] = {"k": k, "tasks": tasks}
        for name, grid in grids.items():
            found = self._over_tasks(grid)
            # Rounding must not take a score past 0 or 1, or leave it a hair short.
            found = found._replace(mean=found.mean.round(12).clip(0, 1))
            columns[name] = found.mean
            columns[f"{name}_low"], columns[f"{name}_high"] = score_interval(found)
        for name, grid in self._amounts.items():
            columns[name] = k * self._over_tasks(np.where(is_measured, grid, np.nan)).mean
        remarks = {LACKS_TASKS: tasks < np.count_nonzero(self.counts.any(axis=0))} | self._remarks
        remarks = {remark: applies & (tasks > 0) for remark, applies in remarks.items()}
        columns["note"] = notes(sample.size, {"no task has this many scored repeats": tasks == 0} | remarks)
        details = sample.details.drop(columns=sample.keys.columns, errors="ignore")
        return pd.concat([sample.keys, pd.DataFrame(columns), details], axis=1)

    def _grid(self, score: Callable[[Any, int], float], cells: Sequence[Any], k: int, is_measured: Mask) -> Floats:
        once = cache(score)  # most tasks look like some other
        grid = np.full(self.counts.shape, np.nan)
        measured = zip(cells, is_measured[self._places], strict=True)
        grid[self._places] = [once(cell, k) if is_wanted else np.nan for cell, is_wanted in measured]
        return grid

    def _over_tasks(self, grid: Floats) -> Moments:
        calls = self._sample.task_calls
        return moments(grid if calls is None else weighted(grid, calls))


def _checked(k: int | Iterable[int]) -> list[int]:
    asked = list(islice(k, LARGEST_K + 1)) if isinstance(k, Iterable) else [k]
    are_whole = all(isinstance(each, Integral) and not isinstance(each, bool) for each in asked)
    if not 1 <= len(asked) <= LARGEST_K or not are_whole or min(asked) < 1 or max(asked) > LARGEST_K:
        raise InputError(f"k is a whole number of calls from 1 to {LARGEST_K:,}, or a list of them, not {k!r:.80}.")
    return sorted({int(each) for each in asked})


def _usual_ks(repeats: Integers) -> list[int]:
    """As far as most tasks' repeats go, since the few tasks that have more may be unlike the rest."""
    repeats = repeats[repeats > 0]
    reached = [k for k in np.unique(repeats).tolist() if (repeats >= k).mean() >= ENOUGH_TASKS]
    most = min(max(reached, default=1), LARGEST_K)
    return [k for k in range(1, most + 1) if k <= EVERY_K_UP_TO or k.bit_count() == 1 or k == most]


def _remarks(sample: Sample) -> dict[str, Mask]:
    scores = sample.values("score")
    return {
        FAILED: Failures(sample).count > 0,
        PARTIAL: sample.is_partial(),
        "with partial credit, pass_at_k is the best score of k": sample.count((scores > 0) & (scores < 1)) > 0,
        UNSURE: Unsure(sample).count > 0,
        AGREEMENT: rests_on_agreement(sample),
        UPPER_BOUND: has_upper_bound(sample),
        GRADED_APART: Comparability(sample).graded_apart,
        **other_model_remarks(sample),
        **cost_remarks(sample),
        **price_basis_remarks(sample),
        "one prompt: the intervals are over tasks, and so are wide": sample.from_repeats,
    }
