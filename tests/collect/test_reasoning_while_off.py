import pytest

import reasonlab as rl
from tests.standins.replies import Said


@pytest.mark.parametrize(
    ("said", "is_announced"),
    [
        (Said(reasoning="Let me think.", reasoning_tokens=4), True),
        (Said("<think>Let me think.</think>7", counts_reasoning=False), True),
        (Said(reasoning_tokens=64), True),
        (Said(reasoning_tokens=500, counts_reasoning=False), True),
        (Said("", "Let me", reasoning_tokens=2, truncated=True), True),
        (Said(), False),
        (Said("<think>\n\n</think>7", reasoning_tokens=3), False),
        (Said('{"age": 34}', answer_tokens=50, counts_reasoning=False), False),
    ],
)
def test_a_model_that_still_reasons_at_off_gets_a_notice(hosted, notices, said, is_announced):
    _, model = hosted(said.to, efforts=["off", "high"])
    rl.sweep(["a", "b"], model)
    assert ("acme/m still reasoned at 'off', in 2 of 2 runs" in notices()) == is_announced
