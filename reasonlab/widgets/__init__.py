"""Notebook widgets: live calls, and recorded runs."""

from reasonlab.widgets.explorer.widget import Explorer
from reasonlab.widgets.playground.widget import Playground

__all__ = ["Explorer", "Playground"]
