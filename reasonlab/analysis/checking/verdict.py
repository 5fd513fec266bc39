"""Check new runs against earlier ones."""

import math
from numbers import Real
from typing import Literal

import numpy as np
import pandas as pd

from reasonlab.analysis.checking.matching import counterparts, replayed
from reasonlab.analysis.checking.pair import Limits, Pair
from reasonlab.analysis.checking.result import Check
from reasonlab.analysis.checking.side import Side
from reasonlab.analysis.choice.limits import check_share
from reasonlab.analysis.samples.unsure import SETTLE
from reasonlab.analysis.stats.intervals import Mask
from reasonlab.display.wording import listing, percent, plural, points
from reasonlab.errors import InputError
from reasonlab.runs.batched import at_one_price, is_batch_study
from reasonlab.runs.setting import Setting, settings_table

# The chance of a false alarm on the score, and on failed runs, shared among the settings. Five tasks can reach it.
ALPHA = 0.04
_NEW_CALLS = "A store answers a repeated request from its cache, so make the new runs with a new store or `label`."


def check(
    before: pd.DataFrame,
    after: pd.DataFrame,
    *,
    max_drop: float = 0.05,
    max_cost_rise: float = 0.10,
    max_failure_rise: float = 0.01,
) -> Check:
    """Check that new runs are no worse than earlier ones in score, cost and failed calls, on the tasks that they share.

    A change fails the check if it is over its limit and is more than the noise between two runs. A large one
    fails even if it may be noise: 20 points past its limit, twice the accepted cost on most tasks, several tasks
    dearer and none cheaper, or failed runs over 5 points past their limit where none failed before. With too few tasks
    for a test, the limits alone decide.

    Each setting is checked against itself, or else against the setting that it replaced. Without prices, tokens stand
    in for cost. Two tables that hold the same stored runs are refused.

    Args:
        before: The runs table to hold to.
        after: New runs of the same tasks.
        max_drop: The drop in score that you accept, from 0 to 1. 0.05 is 5 points.
        max_cost_rise: The rise in the mean cost of a call that you accept. 0.10 is 10%.
        max_failure_rise: The rise in the share of runs that fail that you accept, from 0 to 1.

    Returns:
        A `Check`, with `passed`. It prints its reasons, names a changed `served_model`, and says what size of drop
        these tasks could have shown.

    Example:
        >>> runs = rl.example("simpleqa")
        >>> rl.check(runs.query("model == 'gpt-5.2'"), runs.query("model == 'gpt-5-mini'")).passed
        False
    """
    check_share("max_drop", max_drop)
    check_share("max_failure_rise", max_failure_rise)
    if isinstance(max_cost_rise, bool) or not isinstance(max_cost_rise, Real) or not float(max_cost_rise) >= 0:
        raise InputError(f"`max_cost_rise` is a share of 0 or more (0.10 is 10%), not {max_cost_rise!r}.")
    old, new = Side(before, "before"), Side(after, "after")
    if before is after:
        raise InputError(f"The two tables are the same stored runs. {_NEW_CALLS}")
    if is_batch_study(old.sample.all_rows) != is_batch_study(new.sample.all_rows):  # a discount is no change of cost
        old, new = (Side(at_one_price(side.sample.all_rows, batch=False), side.name) for side in (old, new))
    is_replayed = replayed(old.sample.all_rows, new.sample.all_rows) & new.sample.counted
    is_new = ~is_replayed & ~new.sample.all_rows["status"].isin(["unsupported"]).to_numpy(dtype=bool)
    earlier = old.settings(old.sample.counted)
    # A setting has run again if it has new replies, or has no stored ones to show in their place.
    stored = [each for each in new.settings(is_replayed) if each not in new.settings(is_new & new.sample.counted)]
    later = [each for each in new.settings(is_new | _among(new, earlier)) if each not in stored]
    if not later:
        raise InputError(f"The two tables are the same stored runs. {_NEW_CALLS}" if stored else "`after` has no call.")
    matched = counterparts(earlier, later, kept=stored)
    gone = [each for each in earlier if each not in (*matched.values(), *stored)]
    added = [each for each in later if each not in matched]
    if not matched:
        raise InputError(_unmatched(added, gone or earlier))

    limits = Limits(max_drop, max_cost_rise, max_failure_rise, ALPHA / len(matched))
    pairs = [Pair(was, now, old.runs_of(was), _new_runs(new, now, is_replayed), limits) for now, was in matched.items()]
    if not any(pair.is_shared for pair in pairs):
        raise InputError(
            "The two tables have no task in common. Tasks are matched by `task` and `expected`, so where prompts are "
            "edited, give each task an id of its own."
        )
    alerts = [*_changes(pairs), *new.alerts(), *old.alerts(), *_left_out(pairs, gone, added, int(is_replayed.sum()))]
    return _verdict(pairs, limits, alerts, [_unmatched(added, gone)] if added and gone else [])


def _among(side: Side, settings: list[Setting]) -> Mask:
    return np.array([each in settings for each in side.sample.settings])[side.sample.all_groups]


def _new_runs(side: Side, setting: Setting, is_replayed: Mask) -> pd.DataFrame:
    runs, is_old = side.runs_of(setting), is_replayed[_among(side, [setting])]
    if is_old.mean() > 0.5:
        count = f"{is_old.sum():,} of the {plural(len(runs), 'run')}"
        raise InputError(f"{count} of {setting} are the same stored runs in both tables. {_NEW_CALLS}")
    return runs[~is_old]


def _unmatched(added: list[Setting], gone: list[Setting]) -> str:
    return (
        f"It is not plain which of {listing(gone)} to check {listing(added)} against. "
        "Filter each table to one setting, and check those."
    )


def _verdict(pairs: list[Pair], limits: Limits, alerts: list[str], obstacles: list[str]) -> Check:
    failed = [f"{pair.name}: {listing(pair.findings.failed)}." for pair in pairs if pair.findings.failed]
    obstacles = [f"{pair.name}: {each}." for pair in pairs for each in pair.findings.obstacles] + obstacles
    scored = [pair for pair in pairs if pair.score.tasks]
    detectable = max(
        (pair.detectable_drop for pair in scored if not math.isnan(pair.detectable_drop)), default=math.nan
    )
    outcome: Literal["passed", "failed", "inconclusive"]
    if failed:
        outcome, headline = "failed", f"Failed. {failed[0]}"
    elif obstacles:
        outcome, headline = "inconclusive", f"Inconclusive. {obstacles[0]}"
    else:
        outcome, headline = "passed", _passed(pairs, limits)
    figures = [pair.figures() for pair in pairs if pair.failures.tasks]
    if scored:
        figures.append(_sensitivity(scored, detectable, limits))
    table = settings_table(pair.new for pair in pairs).join(pd.DataFrame([pair.row() for pair in pairs]))
    return Check(outcome, (*failed, *obstacles), detectable, table, tuple(alerts), headline, tuple(figures))


def _passed(pairs: list[Pair], limits: Limits) -> str:
    if any(pair.findings.suspicions for pair in pairs):
        return "Passed, but only because a change that is over its limit may be noise."
    checked = [f"no drop in score over {points(limits.drop)}"] if any(pair.score.tasks for pair in pairs) else []
    if any(pair.cost_measure for pair in pairs) and math.isfinite(limits.cost_rise):
        checked.append(f"no rise in cost over {percent(limits.cost_rise)}")
    checked.append(f"no rise in failed runs over {points(limits.failure_rise)}")
    return f"Passed. These runs show {listing(checked)}."


def _sensitivity(pairs: list[Pair], detectable: float, limits: Limits) -> str:
    if math.isnan(detectable):
        return "These tasks are too few, or scored too low, to be sure of showing any drop. Add tasks or `repeats`."
    size = plural(math.ceil(round(100 * detectable, 6)), "point")
    said = f"These tasks would show a drop of {size} beyond noise four times in five"
    blind = [pair.new for pair in pairs if math.isnan(pair.detectable_drop)]
    said += f", but may miss any drop for {listing(blind)}." if blind else "."
    return said + (" To catch a smaller one, add tasks or `repeats`." if detectable > 2 * limits.drop else "")


def _changes(pairs: list[Pair]) -> list[str]:
    """What a reader should know of, though it does not fail the check."""
    said = []
    for pair in pairs:
        was, now = pair.served_models
        if was and now and was != now:
            said.append(f"The served_model of {pair.new} changed from {listing(was)} to {listing(now)}.")
        if pair.findings.suspicions:
            said.append(f"{pair.name}: {listing(pair.findings.suspicions)}, which may be noise.")
    if any(pair.depends_on_guesses() for pair in pairs):
        said.append(f"The grader's unsure scores could change the verdict. Settle them in both tables: {SETTLE}.")
    return list(dict.fromkeys(said))


def _left_out(pairs: list[Pair], gone: list[Setting], added: list[Setting], stored_runs: int) -> list[str]:
    tasks = {
        "not run again": {task for pair in pairs for task in pair.lost_tasks},
        "with no earlier run": {task for pair in pairs for task in pair.new_tasks},
        "with no new score": {task for pair in pairs if pair.score.tasks for task in pair.unscored_tasks},
        "with another expected answer": {task for pair in pairs for task in pair.changed_tasks},
    }
    said = [f"{plural(len(own), 'task')} {why}" for why, own in tasks.items() if own]
    if stored_runs:
        said.append(f"{plural(stored_runs, 'stored run')} found in both tables")
    said += [f"{listing(own)} ({why})" for own, why in ((gone, "not run again"), (added, "new")) if own]
    if unscored := [pair.new for pair in pairs if not pair.score.tasks]:
        said.append(f"the score of {listing(unscored)} (unknown)")
    if uncosted := [pair.new for pair in pairs if not pair.cost_measure]:
        said.append(f"the cost of {listing(uncosted)} (unknown)")
    sentences = [f"Not checked: {'; '.join(said)}."] if said else []
    if any(pair.cost_measure not in ("cost_usd", None) for pair in pairs):
        sentences.append("Where either table has no prices, tokens stand in for cost.")
    return sentences
