"""How often settings give the same answer as a reference. It needs no expected answers."""

from collections import defaultdict
from functools import cache

import numpy as np
import pandas as pd

from reasonlab.analysis.describing.text import texts_in
from reasonlab.analysis.samples.ladders import deepest, ladders
from reasonlab.analysis.samples.sample import Sample, require_columns
from reasonlab.analysis.stats.intervals import Floats, score_interval
from reasonlab.answers.sameness import Said, fields_set_aside, free_text_fields, question_in, same, what_is_said
from reasonlab.answers.unfinished import gradable_answers
from reasonlab.runs.budgets import BUDGET
from reasonlab.runs.setting import SettingLike, budgets_column, effort_column
from reasonlab.runs.table import TEXT


def agreement(runs: pd.DataFrame, *, reference: SettingLike | None = None) -> pd.DataFrame:
    """`reasonlab.agreement`, with no grader."""
    pairs = Pairs(Sample(runs), reference)
    return pairs.table(*pairs.compared())


def agreement_per_run(sample: Sample) -> Floats:
    return Pairs(sample).compared()[0]


class Pairs:
    """Each counted run with its `partners`: the reference's other runs that answered the same task."""

    def __init__(self, sample: Sample, reference: SettingLike | None = None) -> None:
        sample.require()
        require_columns(sample.rows, "answer")
        self._sample = sample
        self.answers = gradable_answers(sample.rows)
        self._references = _references(sample, reference)
        cells = list(zip(sample.group.tolist(), sample.task.tolist(), strict=True))
        answered = defaultdict(list)
        for row, cell in enumerate(cells):
            if self.answers[row].strip():
                answered[cell].append(row)
        self.partners = [
            [other for other in answered[self._references[group], task] if other != row]
            for row, (group, task) in enumerate(cells)
        ]

    def compared(self) -> tuple[Floats, list[str]]:
        """The share of its partners that each run agrees with, and the free-text fields that were set aside."""
        free_text = free_text_fields(self.answers)
        cases = list(zip(self.answers, map(question_in, texts_in(self._sample, "prompt")), strict=True))
        said: dict[tuple[str, str], Said] = {case: what_is_said(*case, free_text) for case in set(cases)}

        @cache
        def agrees(case: tuple[str, str], partner: tuple[str, str]) -> bool | None:
            return None if said[partner].is_prose else same(said[case], said[partner])

        shares = np.full(len(cases), np.nan)
        for row, partners in enumerate(self.partners):
            found = (agrees(cases[row], cases[partner]) for partner in partners)
            if known := [each for each in found if each is not None]:
                shares[row] = sum(known) / len(known)
        return shares, fields_set_aside(said.values())

    def table(self, shares: Floats, set_aside: list[str]) -> pd.DataFrame:
        sample = self._sample
        means = sample.moments(shares)
        low, high = score_interval(means)
        references = [self._references.get(group) for group in range(sample.size)]
        settings = [None if group is None else sample.settings[group] for group in references]
        has_partner = np.array([bool(each) for each in self.partners])
        of_reference = {"deepest": effort_column(each and each.effort for each in settings)}
        if BUDGET in sample.keys:
            of_reference["deepest_budget"] = budgets_column(settings)
        return sample.keys.assign(
            **of_reference,
            tasks=np.where(sample.from_repeats, means.n > 0, means.n).astype(int),
            agreement=means.mean,
            agreement_low=low,
            agreement_high=high,
            reference=pd.Series([each and str(each) for each in settings], dtype=TEXT),
            not_compared=sample.count(has_partner & np.isnan(shares)),
            set_aside=", ".join(set_aside),
        )


def _references(sample: Sample, reference: SettingLike | None) -> dict[int, int]:
    """Each group's. By default it is the model's deepest level, and a model with only one is held against another."""
    if reference is not None:
        return dict.fromkeys(range(sample.size), sample.find(reference))
    found = ladders(sample)
    if any(len(ladder) > 1 for ladder in found):
        return {group: deepest(sample, ladder) for ladder in found for group in ladder}
    spent = np.nan_to_num(sample.moments(sample.cost_measure).mean, nan=-1)
    dearest = max((group for (group,) in reversed(found)), key=lambda group: spent[group])
    return {group: dearest for (group,) in found}
