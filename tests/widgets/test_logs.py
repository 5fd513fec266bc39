import pandas as pd

from reasonlab.widgets import Explorer, Playground
from tests.widgets.driving import text


def test_a_logged_call_that_failed_may_name_no_model():
    calls = {"task": ["a", "b"], "model": ["m", None], "status": ["ok", "error"], "error": [None, "Overloaded"]}
    log = pd.DataFrame(calls).assign(effort="low", replay_role="logged", cost_usd=[0.01, None])
    playground = Playground(log, "b")
    assert text(playground, "rl-model-name").startswith("unknown model")
    assert "Overloaded" in text(playground, "rl-answer")
    assert "unknown model" in text(Explorer(log))
