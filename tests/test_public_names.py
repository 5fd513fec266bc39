from importlib.metadata import version

import reasonlab as rl

# A name may be added here, and never removed: programs depend on it.
PROMISED = """
Estimate Explorer InputError Model Notice Playground Price Provider Race ReasonlabError Recommendation Reviewer
TraceViewer agreement asweep audit break_even budget_curve compare describe_reasoning estimate example examples frontier
grade graders list_models load overthinking plan plot prefer probe project read_tasks recommend reprice review save
steps sufficient_effort summarize sweep tune write_report
"""


def test_the_public_names():
    assert sorted(rl.__all__) == PROMISED.split()
    assert all(getattr(rl, name).__doc__ for name in rl.__all__)


def test_the_version_is_the_installed_one():
    assert rl.__version__ == version("reasonlab")
