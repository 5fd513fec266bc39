import base64
import gzip
import json

import nbformat

import reasonlab as rl


def test_a_notebook_packs_no_column_that_it_does_not_use(monkeypatch):
    monkeypatch.setattr("reasonlab.report.sections.plots_of", lambda facts: {})
    runs = rl.example("arithmetic").assign(patient="Private Name", judge_reason="Private Name was right.")
    notebook = nbformat.read(rl.write_report(runs.set_index(runs["patient"].rename("id")), "report.ipynb"), 4)
    packed = gzip.decompress(base64.b64decode(notebook.cells[0].source.split('"""')[1])).decode()
    assert "Private Name" not in packed + json.dumps(notebook)
    assert runs["task"].iloc[0] in packed
