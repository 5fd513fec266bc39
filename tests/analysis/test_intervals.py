import numpy as np
import pytest
from scipy import stats

from reasonlab.analysis.stats import intervals
from reasonlab.analysis.stats.intervals import moments


def coverage(interval, truth):
    return np.mean((interval.low <= truth) & (truth <= interval.high))


@pytest.mark.parametrize("n", [*range(8, 31), 52, 100])
def test_pass_or_fail_scores_are_covered_at_every_rate_by_an_interval_narrower_than_the_exact_one(n):
    right = np.arange(n + 1)
    low, high = intervals.score_interval(moments((right[:, None] > np.arange(n)).astype(float)))
    rates = np.linspace(0.001, 0.999, 999)[:, None]
    assert (stats.binom.pmf(right, n, rates) * ((low <= rates) & (rates <= high))).sum(axis=1).min() >= 0.92
    assert (high - low)[n // 2] < np.diff(stats.binomtest(n // 2, n).proportion_ci())[0]


@pytest.mark.parametrize("tasks", [8, 30])
@pytest.mark.parametrize("rate", [0.5, 0.9, 0.98])
@pytest.mark.parametrize("correlation", [0.05, 0.5, 0.95])
def test_scores_with_correlated_repeats_are_covered(tasks, rate, correlation):
    rng, size = np.random.default_rng(1), 1 / correlation - 1
    means = rng.binomial(5, rng.beta(rate * size, (1 - rate) * size, (3_000, tasks))) / 5
    assert coverage(intervals.score_interval(moments(means)), rate) >= 0.92


@pytest.mark.parametrize("tasks", [8, 30])
@pytest.mark.parametrize(("won", "lost"), [(0.02, 0), (0.1, 0.05), (0.3, 0), (0.5, 0.2)])
def test_score_changes_are_covered(tasks, won, lost):
    changes = np.random.default_rng(2).choice([1.0, -1.0, 0.0], (3_000, tasks), p=[won, lost, 1 - won - lost])
    assert coverage(intervals.score_change_interval(moments(changes)), won - lost) >= 0.92


def test_the_score_change_interval_is_bonett_and_prices():
    won, lost, n = 6, 2, 30
    up, down = (won + 1) / (n + 2), (lost + 1) / (n + 2)
    reach = stats.norm.ppf(0.975) * np.sqrt((up + down - (up - down) ** 2) / (n + 2))
    found = intervals.score_change_interval(moments(np.repeat([1.0, -1.0, 0.0], [won, lost, n - won - lost])))
    assert found == pytest.approx((up - down - reach, up - down + reach))


@pytest.mark.parametrize("tasks", [3, 8, 30])
def test_heavy_tailed_costs_are_covered_nine_times_in_ten(tasks):
    costs = np.random.default_rng(3).lognormal(0, 1, (3_000, tasks))
    interval = intervals.amount_interval(moments(costs))
    assert coverage(interval, np.exp(0.5)) >= 0.9
    assert (interval.low > 0).all()


def test_the_t_interval_is_scipys():
    values = np.array([1.0, 4, 2, 8, 5])
    assert intervals.t_interval(moments(values)) == pytest.approx(stats.ttest_1samp(values, 0).confidence_interval())


def test_paired_moments_match_a_direct_calculation_with_gaps():
    rng = np.random.default_rng(4)
    grid = np.where(rng.random((4, 12)) < 0.25, np.nan, rng.random((4, 12)))
    np.testing.assert_allclose(intervals.paired_moments(grid), moments(grid[:, None] - grid), atol=1e-12)
