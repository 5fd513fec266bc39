"""The files in earlier/ were written by e624ef9, with earlier/write.py. They never change."""

import json
from pathlib import Path

import nbformat
import pandas as pd
import pytest

import reasonlab as rl
from reasonlab.grading.graders import grader_columns, recorded_grader
from reasonlab.storage.earlier_tables import upgraded_row

pytestmark = pytest.mark.usefixtures("notices")
FOLDER = Path(__file__).with_name("earlier")
NOTE = "Not graded: the grader raised InputError: the expected answer 'none' holds no number"


def assert_upgraded(runs):
    """Of the first sweep's three runs."""
    assert list(runs.source_final_answer) == [70, 80, 90]
    assert list(runs.source_steps.fillna(-1)) == [5, -1, 6]
    assert (set(runs.source_server), set(runs.price)) == ({"mine"}, {2.5})
    assert list(runs.final_answer.fillna("")) == ["007", "007", ""]
    assert list(runs.thinking_budget) == [128] * 3
    assert list(runs.grading_note.fillna("")) == ["", "", NOTE]
    assert runs.grader.iloc[0] == "numeric(0.5, relative=0)"
    assert not [name for name in runs if name.endswith("_")]


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet", "xlsx"])
def test_a_saved_table_opens_whole(suffix, notices):
    runs = rl.load(FOLDER / f"runs.{suffix}")
    assert len(notices().splitlines()) == 1
    assert_upgraded(runs[(runs.variant == "") & (runs.thinking_budget == 128)].sort_values("prompt"))
    assert set(runs.query("thinking_budget == 8192").output_price) == {20}
    summary = rl.summarize(runs)
    assert list(summary.variant) == ["agent", "thinking_budget=128", "thinking_budget=8192"]
    assert list(summary.steps) == [2, 1, 1]
    assert rl.grade(runs, rl.graders.exact()).error.isna().all()
    assert rl.load(rl.save(runs, "again.parquet")).equals(runs)


def test_a_table_of_plain_runs_gains_no_column_of_steps():
    runs = rl.load(FOLDER / "plain.csv")
    assert_upgraded(runs)
    assert "steps" not in runs


def test_a_table_of_probes_opens_whole():
    probes = rl.load(FOLDER / "probes.csv")
    assert list(probes.thinking_budget) == [100] * 3
    assert list(probes.final_answer) == ["0", "7", "42"]
    assert list(rl.budget_curve(probes).cost_usd > 0) == [True] * 3


def test_a_report_runs_again():
    namespace = {}
    for cell in nbformat.read(FOLDER / "report.json", 4).cells:
        if cell.cell_type == "code" and "rl.plot" not in cell.source:
            exec(cell.source, namespace)
    assert_upgraded(namespace["runs"])


def test_the_rows_of_a_store_come_across():
    rows = [json.loads(line) for line in (FOLDER / "store_rows.jsonl").read_text("utf-8").splitlines()]
    runs = pd.DataFrame(upgraded_row(row, row.pop("_reasonlab")) for row in rows)
    assert_upgraded(runs.head(3).sort_values("prompt"))
    assert runs.server.str.startswith("http://127.0.0.1").all()
    assert list(runs.steps.tail(3)) == [2] * 3


@pytest.mark.parametrize(
    "grader",
    [
        rl.graders.exact(),
        rl.graders.exact(case_sensitive=True),
        rl.graders.math(),
        rl.graders.regex(),
        rl.graders.regex(r"(?i)#(\d+)"),
        rl.graders.choice("ABC"),
        rl.graders.field("a.b"),
        rl.graders.field("a", rl.graders.numeric(0.5, relative=0.1)),
    ],
    ids=lambda grader: grader.name,
)
def test_a_built_in_grader_is_made_again_from_its_spec(grader):
    assert recorded_grader(grader_columns(grader)["grader_spec"]).name == grader.name
