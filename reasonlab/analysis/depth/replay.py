"""One setting's runs, as they would have ended under any budget."""

from abc import ABC, abstractmethod
from typing import NamedTuple

from reasonlab.analysis.samples.sample import Sample
from reasonlab.analysis.stats.intervals import Floats


class Endings(NamedTuple):
    """A value for each run; NaN where unknown."""

    score: Floats
    cost_usd: Floats
    output_tokens: Floats
    reasoning_tokens: Floats
    is_cut: Floats


class Replay(ABC):
    method: str
    sample: Sample
    notes: list[str]

    @abstractmethod
    def at(self, budget: float) -> Endings:
        """An infinite budget gives the runs as they were."""

    @abstractmethod
    def usual_budgets(self) -> list[int]: ...

    def why_unknown(self, budget: int) -> str | None:
        return None
