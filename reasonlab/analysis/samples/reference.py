"""Scores that measure agreement with a reference setting, and not correctness."""

import numpy as np

from reasonlab.analysis.samples.sample import Sample
from reasonlab.analysis.stats.intervals import Integers, Mask
from reasonlab.display.wording import listing
from reasonlab.runs.setting import Setting

AGREEMENT = "the score is agreement with a reference, not correctness"  # for a table's `note`


def rests_on_agreement(sample: Sample) -> Mask:
    """For each group. A table that an earlier release saved has only the grader's name to show it."""
    runs = sample.where("agreement_role", "reference", "compared") | sample.where("grader", "agreement")
    return sample.count(runs) > 0


def references(sample: Sample) -> Integers:
    return np.flatnonzero(sample.count(sample.where("agreement_role", "reference")))


def unscored_references(sample: Sample) -> Integers:
    """Those with no second repeat to be scored against."""
    groups = references(sample)
    has_partner = sample.rows.reindex(columns=["agreement_answer"]).notna().to_numpy()[:, 0]
    is_unscored = sample.count(has_partner | ~np.isnan(sample.values("score"))) == 0
    return np.intersect1d(groups, np.flatnonzero(is_unscored))


def why_unscored(reference: Setting) -> str:
    return (
        f"The reference, {reference}, has one answer to each task, so how often it agrees with itself is unknown. "
        "Run it with repeats=2."
    )


def reference_warning(sample: Sample) -> str:
    """What to say in place of advice, when the other settings cannot be held against the reference."""
    if len(unscored := unscored_references(sample)):
        return why_unscored(sample.settings[unscored[0]])
    if "agreement_role" not in sample.rows and rests_on_agreement(sample).any():
        return "Use `grade` with reference= again: an earlier release scored the reference against its own runs."
    return ""


def agreement_alerts(sample: Sample) -> list[str]:
    if not rests_on_agreement(sample).any():
        return []
    names = list(dict.fromkeys(str(sample.settings[group]) for group in references(sample)))
    reference = listing(names) if names else "a reference setting"
    return [f"The scores measure agreement with {reference}, not correctness: settings can agree on a wrong answer."]
