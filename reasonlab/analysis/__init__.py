"""Statistics on the runs table: DataFrame in, DataFrame out. No I/O and no matplotlib."""

from reasonlab.analysis.choice import recommend
from reasonlab.analysis.comparison import compare
from reasonlab.analysis.effort_audit import audit
from reasonlab.analysis.pareto import frontier
from reasonlab.analysis.projection import Forecast, forecast, project
from reasonlab.analysis.race_driver import run_race
from reasonlab.analysis.race_result import Race
from reasonlab.analysis.recommendation import Recommendation
from reasonlab.analysis.repricing import reprice
from reasonlab.analysis.setting import Setting
from reasonlab.analysis.sufficient import sufficient_effort
from reasonlab.analysis.summary import summarize
from reasonlab.analysis.text import agreement, describe_reasoning

__all__ = [
    "Forecast",
    "Race",
    "Recommendation",
    "Setting",
    "agreement",
    "audit",
    "compare",
    "describe_reasoning",
    "forecast",
    "frontier",
    "project",
    "recommend",
    "reprice",
    "run_race",
    "sufficient_effort",
    "summarize",
]
