"""Graders for `sweep` and `grade`. Each function returns one: `(answer, task row) -> bool or 0..1`."""

from reasonlab.collect.running.judge import judge
from reasonlab.grading.graders import choice, exact, field, math, numeric, regex

__all__ = ["choice", "exact", "field", "judge", "math", "numeric", "regex"]
