"""Plots of what `analysis` computes. Each returns its `Axes`, and draws on `ax` if given one."""

from reasonlab.plot.frontier_chart import frontier
from reasonlab.plot.race_chart import race
from reasonlab.plot.stacks import latency, tokens
from reasonlab.plot.style import model_colors
from reasonlab.plot.task_map import tasks
from reasonlab.plot.tradeoff_chart import tradeoff

__all__ = ["frontier", "latency", "model_colors", "race", "tasks", "tokens", "tradeoff"]
