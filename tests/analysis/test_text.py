import numpy as np
import pytest

from reasonlab.analysis import agreement, describe_reasoning
from tests.analysis.tables import setting, table


@pytest.mark.parametrize(
    ("text", "steps", "corrections"),
    [
        ("13 x 17 is 221.", 1, 0),
        ("Try 7.\n\nWait, actually, that's wrong. Try 13.\n\n\nLet me double-check.", 3, 2),
        ("Plan:\n1. divide\n2. check\n- done", 4, 0),
        ("The waiter must wait for the bus, factually.", 1, 0),
    ],
)
def test_steps_and_self_corrections(text, steps, corrections):
    (found,) = describe_reasoning(setting("low", reasoning=text)).itertuples()
    assert (found.steps_heuristic, found.self_corrections_heuristic) == (steps, corrections)
    assert (found.reasoning_chars, found.reasoning_words) == (len(text), len(text.split()))


def test_only_full_reasoning_is_measured():
    runs = table(
        setting("off", reasoning="", reasoning_kind="none"),
        setting("low", reasoning=["a b", "a b c d e f"], reasoning_kind=["full", "summary"]),
        setting("high", reasoning="", reasoning_kind="hidden"),
    )
    found = describe_reasoning(runs)
    np.testing.assert_equal(found["reasoning_words"].to_numpy(), [0, 2, np.nan])
    assert found["traces"].tolist() == [0, 1, 0]


def test_agreement_is_with_the_deepest_level_on_tasks_that_it_answered():
    runs = table(
        setting("low", answer=["The answer is 12.", "5", "", "9"]),
        setting("high", answer=["**12**", "6", "7", ""]),
        setting("auto", answer=["1", "6", "7", "9"]),
    )
    found = agreement(runs)
    np.testing.assert_allclose(found["agreement"], [1 / 3, np.nan, 2 / 3])
    assert (found["deepest"].tolist(), found["tasks"].tolist()) == (["high"] * 3, [3, 0, 3])


def test_the_deepest_level_is_compared_with_its_other_repeats():
    assert agreement(setting("high", task="p", answer=["1", "1", "2"]))["agreement"].item() == pytest.approx(1 / 3)
