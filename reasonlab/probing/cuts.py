"""Where a trace is cut."""

from collections.abc import Iterable, Sequence
from itertools import islice
from numbers import Integral
from typing import NamedTuple

from reasonlab.errors import InputError
from reasonlab.request import Continuation
from reasonlab.runs.traces import BUDGET_MESSAGE, Trace

MAX_CUTS = 1_000
NO_THINKING = "\n"  # a server takes an empty thought for no turn at all

Cuts = int | list[int]


class Cut(NamedTuple):
    """The start of a trace, from which a model is made to answer."""

    chars: int
    closing: str  # said after it, so that the model does not go on thinking in its answer

    def of(self, trace: Trace) -> Continuation:
        return Continuation(trace.text[: self.chars] + self.closing, is_closed=True)


def checked_cuts(cuts: object) -> Cuts:
    if _is_count(cuts) and 2 <= int(cuts) <= MAX_CUTS:  # type: ignore[call-overload]
        return int(cuts)  # type: ignore[call-overload, no-any-return]
    positions = list(islice(cuts, MAX_CUTS + 1)) if isinstance(cuts, Iterable) else []
    if 1 <= len(positions) <= MAX_CUTS and all(map(_is_count, positions)):
        return sorted(map(int, positions))
    raise InputError(
        f"cuts is a count from 2 to {MAX_CUTS:,}, or a list of up to that many token positions such as [0, 64, 256]. "
        f"It cannot be {cuts!r:.60}."
    )


def cuts_of(trace: Trace, token_ends: Sequence[int], cuts: Cuts) -> dict[int, Cut]:
    """By position in tokens, shortest first. A position past the trace's end stands for the whole trace."""
    length = len(token_ends)
    if isinstance(cuts, int):
        cuts = [round(length * step / (cuts - 1)) for step in range(cuts)]
    return {tokens: _cut(trace, token_ends, tokens) for tokens in (min(each, length) for each in cuts)}


def _cut(trace: Trace, token_ends: Sequence[int], tokens: int) -> Cut:
    if tokens == 0:
        return Cut(0, NO_THINKING)
    is_natural_end = tokens == len(token_ends) and trace.is_complete
    # The server adds the line break that comes before the closing tag.
    return Cut(token_ends[tokens - 1], "" if is_natural_end else BUDGET_MESSAGE.rstrip())


def _is_count(value: object) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool) and int(value) >= 0
