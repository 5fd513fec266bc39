import csv
import json
import sqlite3
import stat
from contextlib import closing
from pathlib import Path

import openpyxl
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import reasonlab as rl
from reasonlab.runs.table import COLUMNS, typed
from reasonlab.storage.files import replacing
from tests.standins.replies import Said

SUFFIXES = [".csv", ".jsonl", ".parquet", ".xlsx"]
AWKWARD = [
    "=1+1",
    "@SUM(A1)",
    "-x",
    "'=quoted",
    "007",
    "NA",
    "None",
    "#N/A",
    "a\r\nb\x1b\x00",
    "_x000D_",
    "x005F_",
    " é😊 ",
]


def table(texts):
    return typed(pd.DataFrame({"task": texts, "model": "a/b", "effort": "low", "expected": texts, "answer": texts}))


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_sweep_round_trips_with_its_types(hosted, notices, suffix):
    _, model = hosted(lambda request: Said(request.prompt).to(request))
    tasks = pd.DataFrame(
        {
            "prompt": ["007", "NA"],
            "expected": ["007", None],
            "level": [1, 2],
            "code": ["01", "NA"],
            "hard": [True, False],
        }
    )
    runs = rl.sweep(tasks, model, ["low", "max"])
    pd.testing.assert_frame_equal(rl.load(rl.save(runs, f"out/runs{suffix}")), runs)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_awkward_and_long_text_comes_back_whole(suffix):
    runs = table([*AWKWARD, "long 😊\r" * 20_000])
    pd.testing.assert_frame_equal(rl.load(rl.save(runs, f"runs{suffix}")), runs)


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
@settings(derandomize=True, max_examples=20, deadline=None, database=None, suppress_health_check=list(HealthCheck))
@given(texts=st.lists(st.text("='-+;\u2060 \t\r\n,\"_x05F\x01é", min_size=1, max_size=9), min_size=10, max_size=10))
def test_any_text_survives_a_spreadsheet_format(suffix, texts):
    assert list(rl.load(rl.save(table(texts), f"runs{suffix}")).answer) == texts


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_an_empty_table_round_trips(suffix):
    runs = typed(pd.DataFrame(columns=list(COLUMNS)))
    assert rl.load(rl.save(runs, f"runs{suffix}")).dtypes.equals(runs.dtypes)


def test_no_cell_is_a_formula_or_too_long_for_excel():
    runs = table([*AWKWARD, "😊" * 20_000])
    cells = [cell for row in openpyxl.load_workbook(rl.save(runs, "runs.xlsx")).active for cell in row if cell.value]
    assert {cell.data_type for cell in cells} == {"s"}
    assert max(len(cell.value.encode("utf-16-le")) // 2 for cell in cells) <= 32_767
    with rl.save(runs, "runs.csv").open(encoding="utf-8-sig", newline="") as file:
        assert not [cell for row in csv.reader(file) for cell in row if cell.startswith(("=", "@", "-", "+"))]


@pytest.mark.parametrize("delimiter", ",;\t")
def test_no_cell_is_a_formula_however_a_csv_file_is_split(delimiter):
    texts = ["a;=1+1", "a\t@SUM(A1)", "Steps:\n- one\r\n+ two", 'a; "=1', "a;'=1", "a;'\u2060=1", "\n=1", "-1"]
    runs = table(texts).assign(**{"x;=2": [["a;=3"]] * len(texts)})
    with rl.save(runs, "runs.csv").open(encoding="utf-8-sig", newline="") as file:
        cells = [cell.strip() for row in csv.reader(file, delimiter=delimiter) for cell in row]
    assert [cell for cell in cells if cell.startswith(("=", "@", "-", "+")) and cell != "-1"] == []
    loaded = rl.load("runs.csv")
    assert (list(loaded.task), list(loaded.answer), loaded["x;=2"][0]) == (texts, texts, "['a;=3']")


def test_apostrophes_inside_the_text_of_an_earlier_csv_file_stay():
    Path("runs.csv").write_text("""task,model,effort,answer\n'-1,a/b,low,"'=a;'=b\n'-c'\n-d"\n""")
    assert rl.load("runs.csv").loc[0, ["task", "answer"]].tolist() == ["'-1", "=a;'=b\n'-c'\n-d"]


@pytest.mark.parametrize(("count", "heights"), [(3, [4]), (7, [4, 4, 2])])
def test_rows_that_a_sheet_has_no_room_for_go_on_further_sheets(monkeypatch, count, heights):
    monkeypatch.setattr("reasonlab.storage.formats._SHEET_ROWS", 4)
    runs = table([f"q{number}" for number in range(count)])
    assert [sheet.max_row for sheet in openpyxl.load_workbook(rl.save(runs, "runs.xlsx"))] == heights
    pd.testing.assert_frame_equal(rl.load("runs.xlsx"), runs)


def test_more_columns_than_excel_opens_are_refused(monkeypatch):
    monkeypatch.setattr("reasonlab.storage.formats._SHEET_COLUMNS", 4)
    with pytest.raises(rl.InputError, match="this needs 5"):
        rl.save(table(["a"]), "runs.xlsx")


@pytest.mark.parametrize("mode", [0o600, 0o664, 0o400])
@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_replaced_file_keeps_its_mode(suffix, mode):
    rl.save(table(["old"]), f"runs{suffix}").chmod(mode)
    saved = rl.save(table(["new"]), f"runs{suffix}")
    assert (stat.S_IMODE(saved.stat().st_mode), rl.load(saved).task[0]) == (mode, "new")


def test_the_draft_of_a_private_file_is_private_and_a_link_stays():
    Path("private.html").touch(0o600)
    Path("link.html").symlink_to("private.html")
    with replacing(Path("link.html")) as draft:
        draft.write_text("new")
        assert stat.S_IMODE(draft.stat().st_mode) == 0o600
    assert (Path("link.html").is_symlink(), Path("private.html").read_text()) == (True, "new")


def test_a_failed_save_leaves_the_old_file(monkeypatch):
    Path("runs.parquet").write_text("old")
    monkeypatch.setattr(pd.DataFrame, "to_parquet", lambda _, path, **__: (path.write_text("half"), 1 / 0))
    with pytest.raises(ZeroDivisionError):
        rl.save(table(["a"]), "runs.parquet")
    assert [(file.name, file.read_text()) for file in Path().iterdir()] == [("runs.parquet", "old")]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("runs.csv", "prompt,expected\na,b\n", "lacks task, model, effort"),
        ("runs.csv", "task,model,effort,score\na,m,low,good\n", "Line 2 .* 'score', which is not a number"),
        ("runs.csv", "task,model,effort\na,m,low,extra\n", "Line 2"),
        ("runs.jsonl", '{"task": 1}\n{oops\n', "Line 2"),
        ("runs.parquet", "text", "not a Parquet file"),
        ("runs.xlsx", "text", "not an .xlsx"),
        ("runs.db", "text " * 100, "not a reasonlab store"),
    ],
)
def test_a_bad_file_names_the_cause(name, content, message):
    Path(name).write_text(content)
    with pytest.raises(rl.InputError, match=message):
        rl.load(name)


def test_a_mistyped_path_suggests_and_creates_nothing():
    rl.save(table(["a"]), "runs.csv")
    with pytest.raises(rl.InputError, match=r"Did you mean 'runs\.csv'"):
        rl.load("run.csv")
    with pytest.raises(rl.InputError, match="ends in"):
        rl.save(table(["a"]), "runs.db")
    assert len(list(Path().iterdir())) == 1


def test_a_store_of_format_1_opens_whole():
    """The dump is what the first release wrote. It never changes: later formats must migrate it."""
    with closing(sqlite3.connect("old.db")) as db:
        db.executescript(Path(__file__).with_name("store_format_1.sql").read_text("utf-8"))
    runs = rl.load("old.db")
    assert set(COLUMNS) | {"difficulty"} == set(runs)
    assert list(runs.effort) == ["off", "low"]
    assert runs.notna().all()[["answer", "output_tokens", "latency_s", "score", "started_at"]].all()
    first_task = pd.DataFrame({"prompt": runs.prompt[:1]})
    options = {"schema": json.loads(runs.options[0])["schema"], "temperature": 0.6, "seed": 1}
    planned = rl.plan(first_task, "local/smollm3-3b", ["off", "low"], label="short answer", store="old.db", **options)
    assert set(planned.status) == {"stored"}
