import pytest

import reasonlab as rl
from tests.analysis.test_budget_settings import study
from tests.widgets.driving import control, having, text

pytestmark = pytest.mark.usefixtures("drawn")


def test_the_explorer_has_a_card_and_a_filter_for_each_budget():
    explorer = rl.Explorer(study(tasks=4))
    assert [text(card).split()[0] for card in having(explorer, "rl-card")] == ["off", "512", "2,048", "16,384"]
    control(explorer, "Filters").value = True
    control(explorer, "512 tokens").value = False
    assert "3 of 4 settings" in text(explorer)
