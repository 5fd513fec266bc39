"""How many threads a local model gets."""

import os

import psutil

from reasonlab.errors import InputError

VARIABLE = "REASONLAB_THREADS"


def chosen_threads() -> int:
    """One core is left free. llama.cpp's threads wait for each other, so one that shares a core slows them all."""
    if not (chosen := os.environ.get(VARIABLE, "").strip()):
        return max(1, _cores() - 1)
    if not chosen.isdecimal() or int(chosen) < 1:
        raise InputError(f"{VARIABLE} must be a whole number, 1 or more, not {chosen!r}.")
    return int(chosen)


def _cores() -> int:
    """Physical ones, as llama.cpp counts them, and only those that this process may use."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(allowed, psutil.cpu_count(logical=False) or allowed)
