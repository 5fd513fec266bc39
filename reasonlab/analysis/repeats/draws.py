"""Exact expected scores over every way to draw `k` of a task's repeats, without replacement."""

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy import special

from reasonlab.analysis.stats.intervals import Floats

NEGLIGIBLE = 1e-17  # a chance that a float cannot add to a score


class Tally(NamedTuple):
    """One setting's repeats of one task: each distinct answer's votes and score, and the repeats that cast no vote."""

    answers: tuple[tuple[int, float], ...]
    abstentions: int = 0


def best_of(scores: Sequence[float], k: int) -> float:
    """The expected best score of `k`. For scores of 0 and 1 it is the unbiased pass@k of Chen et al. (2021).

    >>> best_of([0, 0, 0, 1], k=2)
    0.5
    """
    best, none_yet = 0.0, 1.0
    for passed_over, score in enumerate(sorted(scores, reverse=True)):
        if none_yet == 0:
            break
        is_drawn = k / (len(scores) - passed_over)
        best += score * none_yet * is_drawn
        none_yet *= 1 - is_drawn
    return best


def vote_of(tally: Tally, k: int) -> float:
    """The expected score of the commonest answer among `k`. Tied answers share the win, and no vote at all scores 0.

    >>> round(vote_of(Tally(answers=((2, 1.0), (2, 0.0), (1, 0.0))), k=5), 9)
    0.5
    """
    sizes = sorted(votes for votes, _ in tally.answers)
    expected = 0.0
    for (votes, score), alike in Counter(tally.answers).items():
        if score:
            rivals = sizes.copy()
            rivals.remove(votes)
            expected += alike * score * _chance_to_win(votes, tuple(rivals), tally.abstentions, k)
    return expected


@lru_cache(maxsize=4096)
def _chance_to_win(own: int, rivals: tuple[int, ...], abstentions: int, k: int) -> float:
    """Drawing `k` is the same as drawing each repeat independently, given that this drew `k` in all.

    So each answer's votes are binomial, and adding answers up is a convolution. Counting the draws would overflow.
    """
    others = sum(rivals) + abstentions
    rate = k / (own + others)
    chance = 0.0
    for lead, has_lead in enumerate(_binomial(own, rate)[1 : k + 1], start=1):
        if has_lead > NEGLIGIBLE:
            left = k - lead
            threats = [size for size in rivals if lead <= min(size, left)]
            chance += has_lead * _share_of_win(lead, left, threats, others - sum(threats), rate)
    return float(chance / _binomial(own + others, rate)[k])


def _share_of_win(lead: int, left: int, threats: list[int], harmless: int, rate: float) -> float:
    """The chance that the other repeats fill `left` draws and no answer gets over `lead`, with ties split."""
    if left > harmless + lead * len(threats):
        return 0.0
    # By the number of answers that tie, and then by the number of draws used.
    chances = np.zeros((min(len(threats), left // lead) + 1, left + 1))
    chances[0, : harmless + 1] = _binomial(harmless, rate)[: left + 1]
    for size in threats:
        gets = _binomial(size, rate)
        before, chances = chances, np.zeros_like(chances)
        for votes in range(lead):
            chances[:, votes:] += gets[votes] * before[:, : left + 1 - votes]
        chances[1:, lead:] += gets[lead] * before[:-1, : left + 1 - lead]
    return float(chances[:, left] @ (1 / np.arange(1, len(chances) + 1)))


@lru_cache(maxsize=1024)
def _binomial(size: int, rate: float) -> Floats:
    drawn = np.arange(size + 1)
    ways = special.gammaln(size + 1) - special.gammaln(drawn + 1) - special.gammaln(size - drawn + 1)
    chances: Floats = np.exp(ways + special.xlogy(drawn, rate) + special.xlog1py(size - drawn, -rate))
    return chances
