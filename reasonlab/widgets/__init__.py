"""Notebook widgets: live calls, and recorded runs."""

from reasonlab.widgets.explorer.widget import Explorer
from reasonlab.widgets.playground.widget import Playground
from reasonlab.widgets.reviewer.widget import Reviewer
from reasonlab.widgets.trace.widget import TraceViewer

__all__ = ["Explorer", "Playground", "Reviewer", "TraceViewer"]
