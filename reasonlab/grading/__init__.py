"""Graders. They make no call."""
