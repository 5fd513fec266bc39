import pandas as pd

import reasonlab as rl


def test_on_one_task_the_wrong_settings_are_hollow_and_say_so():
    runs = pd.DataFrame({"effort": ["low", "high"], "score": [0, 1], "output_tokens": [5, 50], "cost_usd": [1, 2]})
    ax = rl.plot.tradeoff(runs.assign(model="m", task="t"))
    faces = {each.get_gid(): each.get_facecolor().tolist() for each in ax.collections}
    assert faces["low"] == [[1, 1, 1, 1]] != faces["high"]
