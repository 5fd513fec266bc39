from importlib.metadata import version

import reasonlab as rl

# A name may be added here, and never removed: programs depend on it.
PROMISED = """
Check Estimate Explorer InputError Model Notice Playground Policy Price Provider Race ReasonlabError Recommendation
Reviewer TraceViewer agreement asweep audit bill break_even budget_curve check compare describe_reasoning estimate
example examples frontier grade graders list_models load overthinking plan plot policy prefer probe project read_tasks
read_traffic recommend replay replay_control reprice review save scaling steps sufficient_effort summarize sweep tune
write_report
"""


def test_the_public_names():
    assert sorted(rl.__all__) == PROMISED.split()
    assert all(getattr(rl, name).__doc__ for name in rl.__all__)


def test_the_version_is_the_installed_one():
    assert rl.__version__ == version("reasonlab")
