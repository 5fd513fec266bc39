"""Measure what more reasoning effort buys, and what it costs, on your own prompts."""

import lazy_loader

__version__ = "0.2.0"

# The public names are listed in __init__.pyi and load on first use, so a script that only
# collects runs never pays for matplotlib, scipy or ipywidgets.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
