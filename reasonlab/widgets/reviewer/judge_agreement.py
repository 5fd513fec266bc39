"""How far a judge's marks agree with a person's."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from reasonlab.analysis.stats.intervals import Moments, score_interval
from reasonlab.display.wording import Prose, percent, plural

PASS_MARK = 0.5  # from which a rating counts as "right"


@dataclass(frozen=True, repr=False)
class JudgeAgreement(Prose):
    """How far a judge agrees with you, on the distinct answers that you both marked.

    Attributes:
        share: The share of those answers that you marked alike.
        low: The lower end of its 95% confidence interval.
        high: The upper end.
        answers: How many answers you both marked.
        tasks: How many tasks they are from.
        too_lenient: How many the judge passed and you did not.
        too_strict: How many you passed and the judge did not.

    Example:
        print(rl.Reviewer(reviewed, check_judge=30).judge_agreement)
    """

    share: float
    low: float
    high: float
    answers: int
    tasks: int
    too_lenient: int
    too_strict: int

    def sentences(self) -> list[str]:
        return [
            f"The judge agrees with you on {percent(self.share)} of {plural(self.answers, 'answer')} "
            f"(95%: {100 * self.low:.0f} to {100 * self.high:.0f}), from {plural(self.tasks, 'task')}.",
            f"It passed {self.too_lenient:,} that you failed, and failed {self.too_strict:,} that you passed.",
        ]


def agreement_of(marks: pd.DataFrame) -> JudgeAgreement:
    """`marks` has a row for each answer, with its `task` and the scores of the `judge` and the `person`."""
    judge, person = marks["judge"] >= PASS_MARK, marks["person"] >= PASS_MARK
    by_task = (judge == person).groupby(marks["task"])
    alike, answers = by_task.sum().to_numpy(dtype=float), by_task.size().to_numpy(dtype=float)
    share = alike.sum() / answers.sum()
    # A judge that misreads a task tends to get all of its answers wrong, so the task is the unit.
    deviations = (alike - share * answers) / answers.mean()
    low, high = score_interval(Moments(np.array(float(len(answers))), np.array(share), np.sum(deviations**2)))
    return JudgeAgreement(
        share=float(share),
        low=float(low),
        high=float(high),
        answers=len(marks),
        tasks=len(answers),
        too_lenient=int((judge & ~person).sum()),
        too_strict=int((person & ~judge).sum()),
    )
