import re

import pytest

import reasonlab as rl
from tests.analysis.test_budget_settings import study
from tests.widgets.driving import control, having, markup, text

pytestmark = pytest.mark.usefixtures("drawn")


def test_the_explorer_has_a_card_and_a_filter_for_each_budget():
    explorer = rl.Explorer(study(tasks=4))
    titles = [re.search("<b>(.*?)</b>", markup(card))[1] for card in having(explorer, "rl-card")]
    assert titles == ["off", "budget 512", "budget 2,048", "budget 16,384"]
    control(explorer, "Filters").value = True
    control(explorer, "512 tokens").value = False
    assert "3 of 4 settings" in text(explorer)
