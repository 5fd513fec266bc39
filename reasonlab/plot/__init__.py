"""Plots of what `analysis` computes. Each returns its `Axes`, and draws on `ax` if given one."""

from reasonlab.plot.bill_chart import bill
from reasonlab.plot.break_even_chart import break_even
from reasonlab.plot.budget_chart import budget
from reasonlab.plot.frontier_chart import frontier
from reasonlab.plot.race_chart import race
from reasonlab.plot.scaling_chart import scaling
from reasonlab.plot.stacks import latency, tokens
from reasonlab.plot.style import model_colors
from reasonlab.plot.task_map import tasks
from reasonlab.plot.trace_chart import trace
from reasonlab.plot.tradeoff_chart import tradeoff

__all__ = [
    "bill",
    "break_even",
    "budget",
    "frontier",
    "latency",
    "model_colors",
    "race",
    "scaling",
    "tasks",
    "tokens",
    "trace",
    "tradeoff",
]
