"""Whether settings were graded and priced alike. If they were not, a gap between them may be no one's merit."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from reasonlab.analysis.samples.rates import gives_costs, recorded_prices
from reasonlab.analysis.samples.sample import Sample
from reasonlab.analysis.stats.intervals import Integers, Mask
from reasonlab.display.wording import listing, plural
from reasonlab.runs.table import FROM_PRICING

GRADED_APART = "not graded alike, so the scores cannot be compared"
PRICED_APART = "not priced alike, so the costs cannot be compared"


class Comparability:
    """Of all the groups, or of those named."""

    def __init__(self, sample: Sample, groups: Sequence[int] | Integers | None = None) -> None:
        self._sample = sample
        self._among = np.ones(len(sample.rows), dtype=bool) if groups is None else np.isin(sample.group, groups)

    @property
    def graded_apart(self) -> Mask:
        return self._sample.count(self._grading[0]) > 0

    @cached_property
    def priced_apart(self) -> Mask:
        sample, apart = self._sample, np.zeros(self._sample.size, dtype=bool)
        priced = self._among & ~np.isnan(sample.values("cost_usd")) & ~np.isnan(sample.values("output_tokens"))
        assumed, listed = (sample.where("cost_source", source) for source in ("assumed", "listed"))
        models = self._sellers()[sample.group]
        for model in np.unique(models[priced & (assumed | listed)]):
            own = priced & (models == model)
            if self._has_several_prices(own, assumed) or self._list_price_moved(own & listed):
                apart[sample.group[own]] = True
        return apart

    def warnings(self) -> list[str]:
        said = []
        if self.graded_apart.any():
            runs, how = self._grading
            tasks = plural(len(np.unique(self._sample.task[runs])), "task")
            said.append(
                f"The settings were not graded alike: on {tasks}, {how}. Run the sweep again with every setting and "
                "the same store, or use `grade`, to put them on one basis."
            )
        if self.priced_apart.any():
            models = list(dict.fromkeys(self._sample.keys["model"][self.priced_apart]))
            said.append(
                f"The settings were not priced alike: the runs of {listing(models)} are at more than one price. "
                "Use `reprice` to put them on one basis."
            )
        return said

    @cached_property
    def _grading(self) -> tuple[Mask, str]:
        """The runs of the tasks that were graded in more than one way, and how those ways differ."""
        sample = self._sample
        scored = self._among & ~np.isnan(sample.values("score"))
        graders = sample.rows.get("grader")
        if "expected" in sample.rows and (runs := _varies(sample.rows["expected"], sample.task, scored)).any():
            return runs, "their expected answers differ"
        if graders is not None and (runs := _varies(graders, sample.task, scored)).any():
            names = sorted(graders[runs].fillna("the default").unique())
            return runs, f"their graders differ ({listing(names)})"
        # The first release recorded no grader. Only a judge may give one answer two scores.
        unrecorded = scored & ~(sample.values("judge_cost_usd") != 0) & (graders is None)
        if "settled_by" in sample.rows:
            unrecorded &= sample.rows["settled_by"].isna().to_numpy()
        return self._scored_both_ways(unrecorded), "the same answer has different scores"

    def _scored_both_ways(self, runs: Mask) -> Mask:
        sample = self._sample
        runs = _varies(sample.values("score"), sample.task, runs & sample.where("status", "ok"))
        if "answer" not in sample.rows or not runs.any():
            return np.zeros_like(runs)
        answers = sample.rows["answer"]
        runs &= answers.fillna("").ne("").to_numpy(dtype=bool)
        same_answer = pd.factorize(answers)[0] * len(sample.task_names) + sample.task
        return _varies(sample.values("score"), same_answer, runs)

    def _sellers(self) -> Integers:
        """For each group, a number for its model. Two servers of one model may each have their own price."""
        sample = self._sample
        sellers = pd.DataFrame({"model": sample.keys["model"], "server": [each.server for each in sample.settings]})
        sellers["server"] = sellers["server"].where(sellers.groupby("model")["server"].transform("nunique") > 1)
        return sellers.groupby(["model", "server"], dropna=False).ngroup().to_numpy()

    def _has_several_prices(self, runs: Mask, assumed: Mask) -> bool:
        """A price that the user gave must hold for all the model's runs."""
        prices = recorded_prices(self._billing[runs & assumed])
        return len(prices) > 1 or not all(gives_costs(price, self._billing[runs]) for price in prices)

    def _list_price_moved(self, runs: Mask) -> bool:
        """A list price may depend on the hour or the tier, so only a clear change within a variant counts."""
        by_variant: dict[str, set[tuple[float, float]]] = {}
        for group in np.unique(self._sample.group[runs]):
            prices = recorded_prices(self._billing[runs & (self._sample.group == group)])
            if len(prices) == 1:
                variant = self._sample.settings[group].variant
                by_variant.setdefault(variant, set()).add((prices[0].input, prices[0].output))
        return any(len(each) > 1 for each in by_variant.values())

    @cached_property
    def _billing(self) -> pd.DataFrame:
        names = ["input_tokens", "cached_tokens", "output_tokens", "cost_usd", *FROM_PRICING]
        return self._sample.rows.reindex(columns=names)


def _varies(values: Any, keys: Integers, runs: Mask) -> Mask:
    """Those of `runs` that share their key with one that has another value."""
    codes, own = pd.factorize(values[runs], use_na_sentinel=False)[0], pd.factorize(keys[runs])[0]
    any_code = np.zeros(len(own), dtype=np.intp)
    any_code[own] = codes
    varies = np.zeros_like(runs)
    varies[runs] = np.isin(own, own[codes != any_code[own]])
    return varies
