import pytest
from matplotlib.figure import Figure

import reasonlab as rl
from reasonlab.analysis import run_race
from tests.analysis.tables import full_table, replayer


def arguments_of(name):
    if name == "race":
        return [run_race(*replayer(full_table(models=1)), order_seed=0)]
    if name == "trace":
        probes = rl.example("riddles_probes")
        return [probes, probes["task"].iloc[0]]
    return [full_table(models=1)]


@pytest.mark.parametrize("name", sorted(set(rl.plot.__all__) - {"model_colors"}))
def test_every_plot_can_leave_out_its_title_and_keeps_its_alt_text(name):
    draw, arguments = getattr(rl.plot, name), arguments_of(name)
    titled, bare = (draw(*arguments, title=title, ax=Figure().add_subplot()) for title in (True, False))
    assert titled.get_title(loc="left")
    assert not bare.get_title(loc="left")
    assert len(bare.texts) == len(titled.texts) - 1
    assert bare.get_label() == titled.get_label()
