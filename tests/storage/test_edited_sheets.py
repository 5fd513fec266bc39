import gzip
from datetime import datetime
from pathlib import Path

import openpyxl
import pandas as pd
import pytest

import reasonlab as rl
from reasonlab.runs.table import COLUMNS, typed

HEADER = "task,model,effort,cost_usd,started_at,topic\n"
ROWS = "Total,a/b,low,0.25,2026-03-04T09:30:00+00:00,sums\n007,a/b,high,1234.5,2026-03-14T15:00:00+00:00,NA\n"
CLEAN = HEADER + ROWS


def load(content, name="runs.csv"):
    Path(name).write_text(content)
    return rl.load(name)


def dated(first, second):
    return CLEAN.replace("2026-03-04T09:30:00+00:00", first).replace("2026-03-14T15:00:00+00:00", second)


def test_a_task_may_be_named_total():
    runs = load(CLEAN)
    assert runs[["task", "cost_usd", "topic"]].to_numpy().tolist() == [["Total", 0.25, "sums"], ["007", 1234.5, "NA"]]


@pytest.mark.parametrize(
    "content",
    [
        "Task,MODEL ,Effort,Cost USD,Started At,topic \n" + ROWS,
        CLEAN.replace(",", ", "),
        CLEAN.replace("a/b,", '"a/b" ,'),
        "March runs\nModel,a/b\n\n" + CLEAN,
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace(",", ";").replace("0.25", "0,25").replace("1234.5", "1.234,5"),
        CLEAN + ",,,,,\nTotal,,,1234.75,,\n",
        CLEAN + ",Grand total,,1234.75\n",
        CLEAN.replace("\n007", f"\n{HEADER}007").replace("\n", ",\n"),
        dated("3/4/2026 9:30", "3/14/2026 15:00"),
        dated("3/4/26 9:30 AM", "3/14/26 3:00 PM"),
        dated("04/03/2026 09:30", "14/03/2026 15:00"),
        dated("04.03.2026 09:30", "2026-03-14 15:00"),
        dated("2026/03/04 09:30", "14 Mar 2026 15:00"),
    ],
)
def test_an_edited_file_gives_the_same_runs(content):
    pd.testing.assert_frame_equal(load(content), load(CLEAN))


def test_an_edited_workbook_gives_the_same_runs():
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet("runs")
    sheet.append(["March runs"])
    sheet.append([None, *HEADER.strip().title().replace("Topic", "topic").split(",")])
    sheet.append([None, "Total", "a/b", "low", 0.25, datetime(2026, 3, 4, 9, 30), "sums"])
    sheet.append([None, "007", "a/b", "high", 1234.5, datetime(2026, 3, 14, 15), "NA"])
    sheet.append([None, "Total", None, None, 1234.75])
    book.save("runs.xlsx")
    pd.testing.assert_frame_equal(rl.load("runs.xlsx"), load(CLEAN))


def test_a_date_that_could_be_two_days_is_not_guessed():
    with pytest.warns(rl.Notice, match="'3/4/2026 9:30' could have the day or the month first"):
        runs = load(dated("3/4/2026 9:30", "3/3/2026 9:30"))
    assert list(runs.started_at) == [pd.NaT, pd.Timestamp("2026-03-03 09:30Z")]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN + "Checked by Ann,,,,,\n", "Line 4 .* no model and no effort"),
        (CLEAN + "q,a/b,low\n", "Line 4 .* 3 cells under a header of 6"),
        (CLEAN + "model,task,effort\na/b,q,low\n", "Line 1 and line 4"),
        (CLEAN.replace("topic", "task"), "two columns named 'task'"),
        (CLEAN.replace(",", ";").replace("1234.5", "1,234"), "'1,234'"),
        (dated("31/02/2026 9:30", ""), "'31/02/2026 9:30' is not a time"),
        (dated("30:00.0", ""), "'started_at' must hold"),
    ],
)
def test_what_is_unclear_names_the_cause(content, message):
    with pytest.raises(rl.InputError, match=message):
        load(content)


@pytest.mark.parametrize("suffix", [".csv", ".jsonl", ".parquet", ".xlsx"])
def test_own_columns_that_resemble_ours_stay_own_even_gzipped(suffix):
    row = {"task": " Total ", "model": "a/b", "effort": "low", "Answer": "mine", "Cost USD": " x"}
    runs = typed(pd.DataFrame([dict.fromkeys(COLUMNS) | row])).drop(columns="cost_usd")
    Path(f"runs{suffix}.gz").write_bytes(gzip.compress(rl.save(runs, f"runs{suffix}").read_bytes()))
    pd.testing.assert_frame_equal(rl.load(f"runs{suffix}.gz"), runs)


def test_a_file_that_unpacks_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr("reasonlab.storage.files.MAX_GZIP_BYTES", len(CLEAN) - 1)
    Path("runs.csv.gz").write_bytes(gzip.compress(CLEAN.encode()))
    with pytest.raises(rl.InputError, match="unpacks to more than the limit"):
        rl.load("runs.csv.gz")
