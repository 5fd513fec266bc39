import numpy as np
import pytest
from matplotlib.figure import Figure

import reasonlab as rl
from tests.analysis.tables import full_table


def drawn(runs, **options):
    ax = rl.plot.break_even(runs, ax=Figure((8.6, 5.8)).add_subplot(), **options)
    return ax, {line.get_gid(): line for line in ax.lines if line.get_gid()}


def test_the_curves_are_the_chances_that_recommend_gives():
    runs = full_table(models=1, levels=("off", "high"))
    _, lines = drawn(runs)
    for point in (30, 60, 110):
        pick = rl.recommend(runs, error_cost=lines["made-up/model-0 at off"].get_xdata()[point])
        assert lines[str(pick.setting)].get_ydata()[point] == pytest.approx(pick.chance_best)


def test_of_forty_settings_a_few_are_named_and_the_rest_share_a_curve():
    runs = full_table(models=10, repeats=1)
    ax, lines = drawn(runs)
    ranges = rl.break_even(runs)
    assert len(lines) <= len(ranges) + 4
    assert np.allclose(sum(line.get_ydata() for line in lines.values()), 1)
    assert [patch.get_x() for patch in ax.patches[1:]] == pytest.approx(list(ranges["error_cost_from"][1:]))
    assert ranges.sentences[0] in ax.get_label()


def test_your_own_error_cost_is_in_view():
    ax, lines = drawn(full_table(), error_cost=5000)
    assert lines["error cost"].get_xdata()[0] == 5000 < ax.get_xlim()[1]
