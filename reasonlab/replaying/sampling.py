"""A sample of a route's calls that stands for its bill.

It is a priority sample (Duffield, Lund and Thorup, 2007): each call has a fixed random number, and calls are taken in
the order of that number over their size. Any first part of that order is a fair sample too, so a replay may stop
early, and a larger one starts with the calls of a smaller one.
"""

from collections.abc import Iterable
from hashlib import blake2b

import numpy as np
from scipy.optimize import brentq

from reasonlab.analysis.stats.intervals import Floats, Integers, Mask

# Half of the sample follows the money. The other half is spread evenly, since an error is as bad on a cheap call.
EVEN_SHARE = 0.5
# Calibration changes no weight against another by more than e to this power. More would rest on a few calls.
MOST_TILT = 4.0


class Draw:
    """The order in which a route's calls are replayed, and how many calls each stands for.

    `costs` has one for every call of the route, in any unit. Only the `replayable` calls are drawn.
    """

    def __init__(self, names: Iterable[str], costs: Floats, replayable: Mask, seed: int) -> None:
        self._costs = costs / costs.mean() if costs.any() else np.ones(len(costs))
        self._sizes = EVEN_SHARE + (1 - EVEN_SHARE) * self._costs
        self._ranks = np.where(replayable, _random_numbers(names, seed) / self._sizes, np.inf)
        self.order: Integers = np.argsort(self._ranks, kind="stable")[: replayable.sum()]

    def weights(self, chosen: Integers) -> Floats:
        """The calls that each of these stands for. They add up to the route's calls and, if they can, to its cost."""
        later = self._ranks[self._ranks > self._ranks[chosen].max()]
        chance = np.minimum(1, self._sizes[chosen] * later.min(initial=np.inf))
        # A call stands for itself, and for a share of those that were not chosen or cannot be replayed.
        others = len(self._costs) - len(chosen)
        if not others:
            return np.ones(len(chosen))
        shares = len(self._costs) / len(self.order) / chance - 1
        mean_cost = (self._costs.sum() - self._costs[chosen].sum()) / others
        return 1 + others * _calibrated(shares if shares.any() else chance, self._costs[chosen], mean_cost)

    def gives_bill(self, chosen: Integers) -> bool:
        """Whether their weights give the route's cost. A few calls may all be too cheap, or too dear."""
        return bool(np.isclose(self.weights(chosen) @ self._costs[chosen], self._costs.sum(), rtol=1e-6))


def _random_numbers(names: Iterable[str], seed: int) -> Floats:
    """From 0 to 1. A call keeps its number when the log grows or is put in another order."""
    hashes = b"".join(blake2b(f"{seed} {name}".encode(errors="replace"), digest_size=8).digest() for name in names)
    numbers: Floats = (np.frombuffer(hashes, dtype="<u8") + 0.5) / 2.0**64
    return numbers


def _calibrated(shares: Floats, costs: Floats, mean_cost: float) -> Floats:
    """The shares, which then add up to 1, tilted towards cheap or expensive calls until they give this mean cost."""
    expense = costs / (1 + costs)
    expense -= expense.min()

    def tilted(tilt: float) -> Floats:
        raised: Floats = shares * np.exp(tilt * expense)
        return raised / float(raised.sum())

    def excess(tilt: float) -> float:
        return float(tilted(tilt) @ costs - mean_cost)

    # The more alike the costs are, the steeper a tilt may be. It is only worth that if it reaches the mean.
    steepest = MOST_TILT / (expense.max() or 1)
    if excess(-steepest) >= 0:
        return tilted(-MOST_TILT)
    if excess(steepest) <= 0:
        return tilted(MOST_TILT)
    return tilted(brentq(excess, -steepest, steepest))
