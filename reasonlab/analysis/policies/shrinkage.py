"""Each group's results, drawn toward what all the groups show, as far as their differences may be noise.

The model is a random-effects one: a result is a group's level, plus a setting's effect, plus an interaction whose
variance is learnt from the table.
"""

from collections.abc import Sequence

import numpy as np
from scipy import special

from reasonlab.analysis.stats.intervals import Floats, Integers, divide

# A group's spread between tasks is pooled with this many tasks of the whole table's.
PRIOR_TASKS = 10
# A result is moved by at most this many standard errors, so one group that truly differs is not lost among many.
MOST_ERRORS = 2.5
# The variances of the interaction that are tried, as multiples of a typical group's noise.
_RATIOS = np.logspace(-3, 4, 22)
# Beforehand, it is as likely as not that the groups are alike. If they differ, any share may be shrunk.
_PRIOR = _RATIOS / (1 + _RATIOS) ** 2
_PRIOR[0] += _PRIOR.sum()
_TINY = 1e-12


def noise_of(grids: Sequence[Floats], weights: Sequence[Floats]) -> Floats:
    """For each group's grid of settings by tasks, the sampling variance of a setting's mean beside the others'."""
    spreads, tasks, freedom = np.zeros((3, len(grids)))
    for group, (grid, own) in enumerate(zip(grids, weights, strict=True)):
        shares = own / own.sum()
        tasks[group] = 1 / np.sum(shares**2)
        if min(grid.shape) > 1:
            beside = grid - grid.mean(axis=0)
            squares = np.sum(((beside - (beside @ shares)[:, None]) * shares) ** 2) / (len(grid) - 1)
            freedom[group] = tasks[group] - 1
            spreads[group] = squares * tasks[group] ** 2 / max(freedom[group], _TINY)
    # With no spread to go by, it is that of a coin.
    usual = divide(spreads @ freedom, freedom.sum(), otherwise=0.25)
    pooled = (spreads * freedom + usual * PRIOR_TASKS) / (freedom + PRIOR_TASKS)
    return np.maximum(pooled / tasks, _TINY)


def gap_squares(grids: Sequence[Floats], columns: Sequence[Integers], width: int) -> Floats:
    """Settings by settings: the mean square of the gap between two on a task, over the groups that have both."""
    squares, tasks = np.zeros((2, width, width))
    for grid, own in zip(grids, columns, strict=True):
        products = grid @ grid.T
        squares[np.ix_(own, own)] += products.diagonal() + products.diagonal()[:, None] - 2 * products
        tasks[np.ix_(own, own)] += grid.shape[1]
    return divide(np.maximum(squares, 0), tasks, otherwise=0)


def within_reach(shrunk: Floats, measured: Floats, leader: int, gap_noise: Floats) -> Floats:
    """One group's shrunk results, with each gap to its `leader` moved no further than that gap's own noise allows.

    `shrink` takes all gaps to be equally noisy, and so would part two settings that agree on every task.
    """
    moves, reach = shrunk - measured, MOST_ERRORS * np.sqrt(gap_noise)
    return np.asarray(measured + moves[leader] + np.clip(moves - moves[leader], -reach, reach))


def shrink(means: Floats, noise: Floats) -> Floats:
    """`means` is groups by settings, with NaN where a group lacks a setting, and `noise` is from `noise_of`."""
    has = ~np.isnan(means)
    counts = np.maximum(has.sum(axis=1), 1)
    centred = np.where(has, means - (np.nansum(means, axis=1) / counts)[:, None], 0)
    interactions = _RATIOS * np.exp(np.log(noise).mean())
    weights = 1 / (interactions[:, None] + noise)  # variances by groups

    # Weighted least squares for the settings' effects, with each group's level taken out.
    totals = (weights @ has)[:, :, None] * np.eye(has.shape[1])
    normal = totals - (has.T * (weights / counts)[:, None, :]) @ has
    sizes, axes = np.linalg.eigh(normal)
    is_free = sizes > 1e-10 * (weights @ has).max(axis=1, keepdims=True, initial=_TINY)
    along = np.einsum("vs,vsa->va", weights @ centred, axes) * divide(1, sizes * is_free, otherwise=0)
    effects = np.einsum("vsa,va->vs", axes, along)
    fitted = effects[:, None, :] - ((effects @ has.T) / counts)[:, :, None]
    residuals = (centred - fitted) * has

    # The restricted likelihood of each variance.
    misfit = np.sum(weights * np.sum(residuals**2, axis=2), axis=1)
    log_sizes = np.log(np.where(is_free, sizes, 1)).sum(axis=1)
    log_likelihood = (np.log(weights) @ (counts - 1) - log_sizes - misfit) / 2
    chances = special.softmax(log_likelihood + np.log(_PRIOR))

    pull = noise * weights
    reach = MOST_ERRORS * np.sqrt(noise)[:, None]
    moves = np.clip(np.einsum("v,vg,vgs->gs", chances, pull, residuals), -reach, reach)
    return np.asarray(means - moves)
