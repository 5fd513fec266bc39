"""One of a cell's several runs."""

from collections.abc import Sequence
from dataclasses import replace

from reasonlab.display.wording import plural
from reasonlab.widgets.parts.snapshot import Snapshot

LATEST = -1  # not None, for which a dropdown shows nothing


def numbered(run: Snapshot, repeat: int, scores: Sequence[float | None]) -> Snapshot:
    """With its number, and how many of the cell's runs are right. `scores` has an entry for each."""
    if len(scores) == 1:
        return run
    tally = [f"{scores.count(1)} of {len(scores)} right"] if set(scores) <= {0, 1} else []
    return replace(run, remarks=(f"run {repeat + 1}", *tally, *run.remarks))


def no_such_run(repeat: int, count: int) -> Snapshot:
    about = f"This cell has only {plural(count, 'run')}. Choose another under Show."
    return Snapshot(state=f"no run {repeat + 1}", about_answer=about)
