from reasonlab.analysis.samples.sample import Sample
from reasonlab.plot.notes import provenance
from tests.analysis.tables import setting, table


def test_a_plot_of_scores_says_when_only_some_tasks_have_one():
    sample = Sample(table(*(setting(effort, score=[1, 0, None], cost_usd=0.01) for effort in ("low", "high"))))
    assert provenance(sample, "score", "cost_usd") == ["The scores are of 2 tasks."]
    assert provenance(sample, "cost_usd") == []
