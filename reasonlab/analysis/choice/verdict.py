"""Whether any setting is recommended. Whatever stars, rings or bills a recommended setting asks here."""

from typing import NamedTuple, Self

from reasonlab.analysis.choice.pick import recommendation_of
from reasonlab.analysis.choice.recommendation import Recommendation
from reasonlab.analysis.samples.sample import Sample
from reasonlab.errors import InputError
from reasonlab.runs.setting import Setting, SettingLike


class Verdict(NamedTuple):
    """Either `advice` to follow, or `why_not`.

    A `Recommendation` always holds a setting, even when its words warn against using it. Here that is no advice.
    """

    advice: Recommendation | None
    why_not: str = ""

    @classmethod
    def of(cls, found: Recommendation) -> Self:
        return cls(None, found._warning) if found._warning else cls(found)

    @classmethod
    def on(cls, sample: Sample, margin: float, baseline: SettingLike | None = None) -> Self:
        if not sample.has("score") and len(sample.rows):
            return cls(None, "The answers were not graded, so cost and depth can be compared, but not quality.")
        try:
            return cls.of(recommendation_of(sample, margin, baseline=baseline))
        except InputError as error:
            return cls(None, str(error))

    @property
    def pick(self) -> Setting | None:
        return self.advice.setting if self.advice else None
