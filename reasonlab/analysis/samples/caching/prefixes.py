"""How much of each task's text other tasks begin with too. Only that much can be in a cache in production."""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from reasonlab.analysis.stats.intervals import Floats, Mask, divide

# Prose has about four. Text that would need more than this was not sent as it is written, as with an inline image.
MOST_CHARACTERS_PER_TOKEN = 10


class Prefixes:
    """Of tasks that each have a system prompt, a prompt and a count of input tokens.

    `lead` is the length of a text that comes before all of them.
    """

    def __init__(self, lead: int, systems: Sequence[str], prompts: Sequence[str], tokens: Floats) -> None:
        texts = [system + prompt for system, prompt in zip(systems, prompts, strict=True)]
        distinct = sorted(set(texts))
        if len(distinct) == 1:  # nothing shows what another task would share, beyond the system prompt
            with_next, with_all = [], len(systems[0])
        else:
            with_next = [_common_length(first, second) for first, second in pairwise(distinct)]
            with_all = min(with_next)
        with_neighbour = dict(zip(distinct, map(max, pairwise([with_all, *with_next, with_all])), strict=True))
        self._tokens = tokens
        self._length = lead + np.array([len(text) for text in texts], dtype=float)
        self.of_all: Floats = np.full(len(texts), float(lead + with_all))
        self.of_some: Floats = lead + np.array([with_neighbour[text] for text in texts], dtype=float)

    def could_hold(self, prefix: Floats, cached: Floats) -> Mask:
        """Whether this many cached tokens leave enough over for the text that follows the prefix."""
        is_unreadable: Mask = self._length > self._tokens * MOST_CHARACTERS_PER_TOKEN
        fits: Mask = self._length - prefix <= (self._tokens - cached) * MOST_CHARACTERS_PER_TOKEN
        return fits | is_unreadable

    def tokens_in(self, prefix: Floats) -> Floats:
        return np.floor(self._tokens * divide(prefix, self._length, otherwise=0))


def _common_length(first: str, second: str) -> int:
    lengths = range(1, min(len(first), len(second)) + 1)
    return bisect_left(lengths, True, key=lambda length: first[:length] != second[:length])
