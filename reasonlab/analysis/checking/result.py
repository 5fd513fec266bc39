"""The answer of `check`."""

from dataclasses import dataclass
from typing import Literal

import pandas as pd

from reasonlab.display.wording import Prose


@dataclass(frozen=True, repr=False, eq=False)
class Check(Prose):
    """The answer of `check`: whether the new runs are worse, and what these tasks could have shown.

    It prints as a few sentences, and is true if it passed, so a test can `assert` it.

    Attributes:
        passed: Whether the outcome is "passed".
        outcome: "passed", "failed", or "inconclusive" if the tables cannot be compared, as when calls were skipped.
        reasons: A sentence for each setting that kept it from passing.
        detectable_drop: The smallest drop in score, from 0 to 1, that these tasks would tell from noise four times in
            five. With several settings it is the largest that `table` has. It is NaN if they could not show any.
        table: A row for each setting that was checked, with the setting that it was checked `against`, whether it
            `passed`, its `tasks` and `detectable_drop`, and its score, cost, failure rate and served model, each
            before and after.
        alerts: Sentences on a changed `served_model`, on changes that may be noise, and on what was left out.

    Example:
        runs = rl.example("gpt-oss-mmlu")
        result = rl.check(runs.query("effort == 'low'"), runs.query("effort == 'high'"))
        print(result.passed, result.detectable_drop)
    """

    outcome: Literal["passed", "failed", "inconclusive"]
    reasons: tuple[str, ...]
    detectable_drop: float
    table: pd.DataFrame
    alerts: tuple[str, ...]
    _headline: str
    _figures: tuple[str, ...]

    @property
    def passed(self) -> bool:
        return self.outcome == "passed"

    def __bool__(self) -> bool:
        return self.passed

    def sentences(self) -> list[str]:
        return [self._headline, *self.reasons[1:], *self.alerts, *self._figures]
