import pytest

import reasonlab as rl


@pytest.fixture(scope="session", autouse=True)
def rl_in_docstrings(doctest_namespace):
    """Docstring examples are written as a user would type them."""
    doctest_namespace["rl"] = rl
