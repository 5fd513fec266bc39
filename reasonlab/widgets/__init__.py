"""Notebook widgets: live calls, and recorded runs."""

from reasonlab.widgets.explorer import Explorer
from reasonlab.widgets.playground import Playground

__all__ = ["Explorer", "Playground"]
