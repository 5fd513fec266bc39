"""Whether each step up in effort changed anything."""

import numpy as np
import pandas as pd

from reasonlab.analysis.describing.budget_use import BudgetUse
from reasonlab.analysis.describing.summary import FAILED, PARTIAL, reasoned_while_off
from reasonlab.analysis.samples.comparability import GRADED_APART, Comparability
from reasonlab.analysis.samples.failures import Failures
from reasonlab.analysis.samples.ladders import steps_between_levels
from reasonlab.analysis.samples.reference import AGREEMENT, rests_on_agreement
from reasonlab.analysis.samples.sample import Sample
from reasonlab.analysis.samples.unfair_zeros import Unread
from reasonlab.analysis.samples.unsure import SETTLE, Unsure
from reasonlab.analysis.stats.contrasts import (
    FEWEST_PAIRS,
    NO_EFFECT,
    SAME_AMOUNT,
    SAME_SCORE,
    Contrast,
    verdict,
    within,
)
from reasonlab.analysis.stats.intervals import Integers, Interval, Mask, ratio_interval, score_change_interval
from reasonlab.display.wording import notes
from reasonlab.runs.effort import Budget
from reasonlab.runs.setting import budgets_column, effort_column

# A level that adds only a few percent of tokens has not made the model think more, however steady the gap is.
SAME_DEPTH = (1 / 1.1, 1.1)
NO_STEP = "nothing to compare"
UNREAD_GAP = "one level has more answers with no readable conclusion, so the score change may be the grader's"
UNSURE_GAIN = f"unsure scores could change what the step gained, and {SETTLE} settles them"


def audit(runs: pd.DataFrame) -> pd.DataFrame:
    """Check whether each step up in effort made a model generate more. Some servers accept a level and ignore it.

    The verdict describes these runs. It cannot show what the provider did with the request.

    Args:
        runs: A runs table with `output_tokens`, and at least two levels of one model, or a thinking budget.

    Returns:
        A row per step from a `lower` level to the next `higher` one. `token_ratio` is the paired geometric mean of
        `output_tokens`, higher over lower. `verdict` is `deeper` or `shallower` when its 95% interval excludes 1 and
        reaches past 10%. Otherwise it is `no measurable effect` if the interval lies within 0.8-1.25, and `too few
        runs` if not. `score_change` is what the step gained.
        `off_reasoned` flags a step from an `off` that reasoned all the same. Where thinking budgets were sent,
        `lower_budget` and `higher_budget` give them, `_used` is the mean share of each that a run's reasoning took, and
        `_reached` is the share of runs that took at least 95% of it. A budget that is in no step has a row with
        no `lower`, and the verdict `nothing to compare`.

    Example:
        >>> rl.audit(rl.example("arithmetic"))["verdict"].tolist()
        ['deeper', 'deeper', 'deeper']
    """
    sample = Sample(runs)
    sample.require("output_tokens")
    pairs = steps_between_levels(sample)
    pairs += [(group, group) for group in _lone_budgets(sample, pairs)]
    lower, higher = np.array(pairs, dtype=np.intp).reshape(-1, 2).T
    tokens = sample.values("output_tokens")
    # Logs before the mean of repeats, or the level with more repeats would seem deeper.
    logs, scores = sample.grid(np.log(np.where(tokens > 0, tokens, np.nan))), sample.grid("score")
    growth, gain = (
        Contrast.of(each[lower], each[higher], paired=sample.paired).difference() for each in (logs, scores)
    )
    ratio, gain_interval = ratio_interval(growth), score_change_interval(gain)
    ran = ~np.isnan(sample.grid(np.zeros(len(tokens))))
    truncated = sample.count(sample.where("status", "truncated")) > 0
    out_of_steps = sample.count(sample.where("status", "max_steps")) > 0
    off_reasoned = reasoned_while_off(sample)[lower]
    failed = Failures(sample).count > 0
    use = BudgetUse.of(sample)
    remarks = {
        "no shared task with a token count": growth.n == 0,
        "reasoned while off": off_reasoned,
        "truncated runs hide some depth": truncated[lower] | truncated[higher],
        **use.remarks(lower, higher),
        "some runs ran out of steps": out_of_steps[lower] | out_of_steps[higher],
        GRADED_APART: _graded_apart(sample, lower, higher),
        FAILED: (failed[lower] | failed[higher]),
        PARTIAL: sample.is_partial()[lower] | sample.is_partial()[higher],
        AGREEMENT: rests_on_agreement(sample)[lower],
        UNSURE_GAIN: _gain_is_unsure(sample, lower, higher),
        UNREAD_GAP: Unread(sample).differs(lower, higher),
        "one prompt: the counts are of its repeats": sample.from_repeats[lower],
    }
    steps = [sample.settings[group] for group in lower]
    table = pd.DataFrame(
        {
            "model": [setting.model for setting in steps],
            "variant": [setting.variant for setting in steps],
            "lower": effort_column(setting.effort for setting in steps),
            "higher": effort_column(sample.settings[group].effort for group in higher),
            **_budget_columns(sample, use, lower, higher),
            "verdict": [_verdict(Interval(low, high), n) for low, high, n in zip(*ratio, growth.n, strict=True)],
            "token_ratio": np.exp(growth.mean),
            "token_ratio_low": ratio.low,
            "token_ratio_high": ratio.high,
            "score_change": gain.mean,
            "score_change_low": gain_interval.low,
            "score_change_high": gain_interval.high,
            "tasks": growth.n.astype(int),
            "dropped": ((ran[lower] | ran[higher]).sum(axis=1) - growth.n.astype(int)) * sample.paired,
            "off_reasoned": off_reasoned,
            "note": notes(len(steps), remarks),
        }
    )
    if (is_lone := lower == higher).any():
        table.loc[is_lone, table.columns.str.startswith(("lower", "token_ratio", "score_change"))] = np.nan
        table.loc[is_lone, "verdict"] = NO_STEP
    return table


def _lone_budgets(sample: Sample, steps: list[tuple[int, int]]) -> list[int]:
    """They are in no step, but how much of each was used is still worth a row."""
    in_steps = {group for step in steps for group in step}
    ran = np.unique(sample.group).tolist()
    return [group for group in ran if isinstance(sample.settings[group].effort, Budget) and group not in in_steps]


def _budget_columns(sample: Sample, use: BudgetUse, lower: Integers, higher: Integers) -> dict[str, object]:
    if not any(setting.thinking_budget for setting in sample.settings):
        return {}
    ends = {"lower": lower, "higher": higher}
    columns: dict[str, object] = {}
    for end, groups in ends.items():
        columns[f"{end}_budget"] = budgets_column(sample.settings[group] for group in groups)
    for end, groups in ends.items():
        columns |= {f"{end}_budget_used": use.used[groups], f"{end}_budget_reached": use.reached[groups]}
    return columns


def _verdict(ratio: Interval, pairs: float) -> str:
    if pairs >= FEWEST_PAIRS and within(ratio, SAME_DEPTH):
        return NO_EFFECT
    return verdict(ratio, pairs, same=SAME_AMOUNT, no_change=1, up="deeper", down="shallower")


def _gain_is_unsure(sample: Sample, lower: Integers, higher: Integers) -> Mask:
    """Whether the unsure runs could decide if a step is shown to gain, to lose or to make no difference."""
    if not (unsure := Unsure(sample)):
        return np.zeros(len(lower), dtype=bool)
    measured, worst, best = (sample.grid(scores) for scores in ("score", unsure.worst, unsure.best))
    findings = []
    for before, after in ((measured, measured), (worst, best), (best, worst)):
        gain = score_change_interval(Contrast.of(before[lower], after[higher], paired=sample.paired).difference())
        findings.append(np.select([gain.low > 0, gain.high < 0, within(gain, SAME_SCORE)], [1, 2, 3]))
    differs: Mask = np.ptp(findings, axis=0) > 0
    return differs


def _graded_apart(sample: Sample, lower: Integers, higher: Integers) -> Mask:
    suspect = Comparability(sample).graded_apart
    steps = zip(lower, higher, strict=True)
    return np.array([suspect[step[0]] and Comparability(sample, step).graded_apart.any() for step in steps], dtype=bool)
