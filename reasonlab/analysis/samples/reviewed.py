"""Scores from a review, in which answers that every setting gave count as right without being checked."""

from reasonlab.analysis.samples.sample import Sample
from reasonlab.analysis.stats.intervals import Mask
from reasonlab.display.wording import plural
from reasonlab.runs.reviews import AGREED

UPPER_BOUND = "the score is an upper bound, since answers that all settings gave were not checked"  # for a `note`


def has_upper_bound(sample: Sample) -> Mask:
    """For each group, whether its true score may be lower. Its differences from the others are not affected."""
    return sample.count(sample.where("reviewed_by", AGREED)) > 0


def review_alerts(sample: Sample) -> list[str]:
    agreed = sample.rows["task"][sample.where("reviewed_by", AGREED)].nunique()
    if not agreed:
        return []
    return [
        "Differences between settings are measured, but scores are upper bounds, and any cost of errors is a lower "
        f"bound: on {plural(agreed, 'task')} all settings gave the same answer, which counts as right unchecked."
    ]
