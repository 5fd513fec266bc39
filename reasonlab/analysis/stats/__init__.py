"""Intervals and verdicts on arrays of numbers."""
