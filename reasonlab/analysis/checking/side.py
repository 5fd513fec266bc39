"""The runs of one of a check's two tables, with the measures that it compares."""

from functools import cached_property

import numpy as np
import pandas as pd

from reasonlab.analysis.samples.alerts import alerts
from reasonlab.analysis.samples.failures import Failures
from reasonlab.analysis.samples.sample import Sample
from reasonlab.analysis.samples.unsure import Unsure
from reasonlab.analysis.stats.intervals import Floats, Mask
from reasonlab.errors import InputError
from reasonlab.runs.setting import Setting
from reasonlab.runs.table import numbers

# Seconds are not among them, since they depend on the machine and the hour.
COST_MEASURES = ("cost_usd", "output_tokens", "reasoning_tokens")


class Side:
    """`name` is "before" or "after"."""

    def __init__(self, runs: pd.DataFrame, name: str) -> None:
        try:
            self.sample = sample = Sample(runs)
            if name == "before":
                sample.require()
        except InputError as error:
            raise InputError(f"The table `{name}` cannot be used. {error}") from None
        self.name, self.failures, self.unsure = name, Failures(sample), Unsure(sample)

    def settings(self, rows: Mask) -> list[Setting]:
        """Those that have any of these rows, less any that holds only runs of prompts that were since edited."""
        sample = self.sample
        return [
            sample.settings[group] for group in np.flatnonzero((sample.count_all(rows) > 0) & ~sample.is_outdated())
        ]

    def runs_of(self, setting: Setting) -> pd.DataFrame:
        """A row for each run, indexed by its task. Costs are at production cache rates."""
        return self._runs.iloc[np.flatnonzero(self.sample.all_groups == self.sample.settings.index(setting))]

    def alerts(self) -> list[str]:
        return [f"{self.name.capitalize()}: {each}" for each in alerts(self.sample, self.failures)]

    @cached_property
    def _runs(self) -> pd.DataFrame:
        sample, failures = self.sample, self.failures
        rows = sample.all_rows
        # A level that the provider has stopped accepting fails every call.
        is_failed = failures.runs | rows["status"].isin(["unsupported"]).to_numpy(dtype=bool)
        score = np.where(sample.counted, numbers(rows, "score"), np.nan)
        measures = {
            "score": score,
            "score_with_failures": np.where(is_failed, 0, score),
            "failed": np.where(is_failed | sample.counted, is_failed, np.nan),
            "is_unsure": self.unsure.runs,
            "is_reply": sample.counted,
            "is_unmade": sample.unmade | sample.set_aside,
        }
        measures |= {name: self._of_all_rows(sample.values(name)) for name in COST_MEASURES}
        kept = rows.reindex(columns=["expected", "grader", "served_model", "input_price", "output_price"])
        return kept.assign(**measures).set_axis(pd.Index(rows["task"].astype(str), dtype=object))

    def _of_all_rows(self, values: Floats) -> Floats:
        spread = np.full(len(self.sample.all_rows), np.nan)
        spread[self.sample.counted] = values
        return spread
