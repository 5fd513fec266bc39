import re
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient
from nbformat.v4 import new_code_cell

from reasonlab.cli import main
from tests.standins.replies import any_provider
from tests.standins.venice import GUIDE, listed

NOTEBOOKS = sorted(Path(__file__).parents[1].glob("notebooks/*.ipynb"))
each_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)

NO_CALLS = """
import asyncio
import reasonlab.collect.runner
reasonlab.collect.runner.Runner.connect = lambda _, routes: 1 / 0 if routes else asyncio.sleep(0)
"""
LOCAL_STAND_IN = """
import reasonlab.collect.transport
reasonlab.collect.transport.serve = lambda *_, **__: reasonlab.Provider("local", "{url}")
"""


def pictures(notebook):
    """Those of the cells' own plots, folded or not. A widget's saved view has others."""
    outputs = [output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", ())]
    own = [data for data in outputs if "rl-static" not in data.get("text/html", "")]
    folded = sum(data.get("text/html", "").count("data:image/png") for data in own if "image/png" not in data)
    return folded + sum("image/png" in data for data in own)


@each_notebook
def test_it_is_committed_run_and_not_live(path):
    code = [cell for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]
    assert [cell.execution_count for cell in code] == list(range(1, len(code) + 1))
    assert "\nLIVE = False" in code[0].source


@pytest.mark.slow
@each_notebook
def test_a_copy_runs_with_no_call_and_draws_each_plot_once(path):
    main(["notebooks", "copy"])
    committed, notebook = nbformat.read(path, 4), nbformat.read(Path("copy", path.name), 4)
    text = "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown")
    solutions = [new_code_cell(code) for code in re.findall(r"```python\n(.*?)```", text, re.DOTALL)]
    notebook.cells = [new_code_cell(NO_CALLS), *notebook.cells, *solutions]
    NotebookClient(notebook, resources={"metadata": {"path": "copy"}}).execute()
    plots = sum(cell.source.count("rl.plot.") for cell in committed.cells if not cell.source.startswith("if LIVE"))
    assert pictures(notebook) == pictures(committed) == plots


@pytest.mark.slow
@each_notebook
def test_the_switch_makes_it_call_models(path, built_in):
    listing = {"data": [listed(name) for name in GUIDE]}
    servers = [
        built_in("venice", any_provider, listing),
        built_in("shannon", any_provider),
        built_in("llamacpp", any_provider),
    ]
    main(["notebooks", "copy"])
    notebook = nbformat.read(path, 4)
    for cell in notebook.cells:
        cell.source = cell.source.replace("\nLIVE = False", "\nLIVE = True")
    notebook.cells.insert(0, new_code_cell(LOCAL_STAND_IN.format(url=servers[-1].url)))
    NotebookClient(notebook, resources={"metadata": {"path": "copy"}}).execute()
    assert any(server.requests for server in servers)
    assert "calls failed" not in str([cell.get("outputs") for cell in notebook.cells])
