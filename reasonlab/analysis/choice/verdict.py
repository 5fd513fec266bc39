"""Whether any setting is recommended. Whatever stars, rings or bills a recommended setting asks here."""

from typing import NamedTuple, Self

from reasonlab.analysis.choice.pick import recommendation_of
from reasonlab.analysis.choice.recommendation import Recommendation
from reasonlab.analysis.samples.alerts import alerts
from reasonlab.analysis.samples.failures import Failures
from reasonlab.analysis.samples.sample import Sample
from reasonlab.errors import InputError
from reasonlab.runs.setting import Setting, SettingLike

NO_ADVICE = "No setting is recommended."


class Verdict(NamedTuple):
    """Either `advice` to follow, or `why_not`.

    What `recommend` `found` always holds a setting, even when its words warn against using it. That is no advice.
    """

    found: Recommendation | None
    why_not: str = ""
    alerts: tuple[str, ...] = ()

    @classmethod
    def of(cls, found: Recommendation) -> Self:
        return cls(found, found._warning, found.alerts)

    @classmethod
    def on(cls, sample: Sample, margin: float, baseline: SettingLike | None = None) -> Self:
        if not sample.has("score") and len(sample.rows):
            why_not = "The answers were not graded, so cost and depth can be compared, but not quality."
        else:
            try:
                return cls.of(recommendation_of(sample, margin, baseline=baseline))
            except InputError as error:
                why_not = str(error)
        return cls(None, why_not, tuple(alerts(sample, Failures(sample))))

    @property
    def advice(self) -> Recommendation | None:
        return None if self.why_not else self.found

    @property
    def pick(self) -> Setting | None:
        return self.advice.setting if self.advice else None

    @property
    def is_provisional(self) -> bool:
        return bool(self.found and self.found._is_provisional)

    @property
    def title(self) -> str:
        """What a picture calls the pick."""
        return "best so far" if self.is_provisional else "recommended"

    def findings(self) -> list[str]:
        """The first is the headline."""
        return self.advice.findings() if self.advice else [NO_ADVICE, self.why_not, *self.alerts]
