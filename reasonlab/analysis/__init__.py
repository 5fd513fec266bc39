"""Statistics on the runs table: DataFrame in, DataFrame out. No I/O and no matplotlib."""

from reasonlab.analysis.checking.result import Check
from reasonlab.analysis.checking.verdict import check
from reasonlab.analysis.choice.pareto import frontier
from reasonlab.analysis.choice.pick import recommend
from reasonlab.analysis.choice.recommendation import Recommendation
from reasonlab.analysis.choice.sufficient import sufficient_effort
from reasonlab.analysis.choice.thresholds import break_even
from reasonlab.analysis.depth.curve import budget_curve
from reasonlab.analysis.depth.settling import overthinking
from reasonlab.analysis.describing.agreeing import agreement
from reasonlab.analysis.describing.comparison import compare
from reasonlab.analysis.describing.effort_audit import audit
from reasonlab.analysis.describing.step_table import steps
from reasonlab.analysis.describing.summary import summarize
from reasonlab.analysis.describing.text import describe_reasoning
from reasonlab.analysis.money.billing import bill
from reasonlab.analysis.money.projection import Forecast, forecast, project
from reasonlab.analysis.policies.planning import policy
from reasonlab.analysis.policies.result import Policy
from reasonlab.analysis.racing.driver import run_race
from reasonlab.analysis.racing.result import Race
from reasonlab.analysis.repeats.curves import scaling
from reasonlab.analysis.samples.control import replay_control
from reasonlab.runs.setting import Setting

__all__ = [
    "Check",
    "Forecast",
    "Policy",
    "Race",
    "Recommendation",
    "Setting",
    "agreement",
    "audit",
    "bill",
    "break_even",
    "budget_curve",
    "check",
    "compare",
    "describe_reasoning",
    "forecast",
    "frontier",
    "overthinking",
    "policy",
    "project",
    "recommend",
    "replay_control",
    "run_race",
    "scaling",
    "steps",
    "sufficient_effort",
    "summarize",
]
