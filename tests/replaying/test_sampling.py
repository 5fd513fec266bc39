import numpy as np
import pytest

from reasonlab.replaying.sampling import Draw

NAMES = [str(number) for number in range(2000)]
EVERY = np.ones(len(NAMES), dtype=bool)
COSTS = np.random.default_rng(0).lognormal(0, 2, len(NAMES))


def test_the_weights_give_the_routes_calls_and_cost_though_some_calls_cannot_be_drawn():
    replayable = np.arange(len(NAMES)) % 3 > 0
    draw = Draw(NAMES, COSTS, replayable, seed=0)
    chosen = draw.order[:60]
    weights = draw.weights(chosen)
    assert replayable[chosen].all()
    assert weights.min() >= 1
    assert weights.sum() == pytest.approx(len(NAMES))
    assert weights @ COSTS[chosen] == pytest.approx(COSTS.sum())


@pytest.mark.parametrize("spread", [0.05, 0.4, 2])
def test_the_weights_give_the_cost_however_alike_the_calls_are(spread):
    costs = np.random.default_rng(0).lognormal(0, spread, len(NAMES))
    for seed in range(10):
        draw = Draw(NAMES, costs, EVERY, seed)
        assert draw.weights(draw.order[:30]) @ costs[draw.order[:30]] == pytest.approx(costs.sum())


def test_a_cost_that_no_weights_can_give_leaves_like_calls_with_like_weights():
    is_short = np.arange(len(NAMES)) % 10 > 0
    draw = Draw(NAMES, np.where(is_short, np.linspace(1, 1.02, len(NAMES)), 50), is_short, 0)
    weights = draw.weights(draw.order[:30])
    assert not draw.gives_bill(draw.order[:30])
    assert weights.max() < 1.1 * weights.min()


def test_another_settings_bill_is_near_the_truth_where_a_few_calls_cost_most():
    new = COSTS**0.8 * np.random.default_rng(1).lognormal(0, 0.3, len(NAMES))
    errors = []
    for seed in range(40):
        draw = Draw(NAMES, COSTS, EVERY, seed)
        chosen = draw.order[:100]
        errors.append(draw.weights(chosen) @ new[chosen] / new.sum() - 1)
    assert abs(np.mean(errors)) < 0.02
    assert np.abs(errors).max() < 0.15


def test_the_sample_does_not_depend_on_the_order_of_the_log():
    forwards, backwards = Draw(NAMES, COSTS, EVERY, 0), Draw(NAMES[::-1], COSTS[::-1], EVERY, 0)
    assert [NAMES[place] for place in forwards.order[:50]] == [NAMES[::-1][place] for place in backwards.order[:50]]


@pytest.mark.parametrize("costs", [[1.0, 50, 2], [0.0, 0, 0]])
def test_where_every_call_is_drawn_each_stands_for_itself(costs):
    draw = Draw("abc", np.array(costs), np.ones(3, dtype=bool), 0)
    assert draw.weights(draw.order).tolist() == [1, 1, 1]
    assert draw.weights(draw.order[1:]).sum() == pytest.approx(3)
