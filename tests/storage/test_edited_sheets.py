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
        dated("46085.3958333333", '"46095,625"'),
        dated("1772616600", "1773500400000"),
        dated("4-Mar-26 9:30", '"Saturday, March 14, 2026 3:00\u202fPM"'),
        dated("2026年3月4日 9:30", "2026-03-14 3:00 PM"),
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
    with pytest.warns(rl.Notice, match="Line 2 .* '3/4/2026 9:30' .* could have the day or the month first"):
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
        (dated("31/02/2026 9:30", ""), "Line 2 .* '31/02/2026 9:30' .* not a time"),
        (dated("30:00.0", ""), "Line 2 .* 'started_at', which is not a time"),
        (CLEAN.replace("high", "hihg"), "Line 3 .* 'hihg' in 'effort'"),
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


def column(name, *cells, delimiter=";"):
    rows = [["task", "model", "effort", name], *(["q", "a/b", "low", f'"{cell}"'] for cell in cells)]
    return list(load("".join(delimiter.join(row) + "\n" for row in rows))[name])


@pytest.mark.parametrize("delimiter", ",;\t")
@pytest.mark.parametrize(
    ("name", "cells", "values"),
    [
        ("cost_usd", ["$0.031", "US$ 1,204.50", "2 USD", " $ -   ", "3.1E-05"], [0.031, 1204.5, 2, 0, 3.1e-5]),
        ("cost_usd", ["0,031 $", "1.204 $"], [0.031, 1204]),
        ("score", ["7%", "33,3 %", "True", "FALSCH", "1,000"], [0.07, 0.333, 1, 0, 1]),
        ("input_tokens", ["45.000", "870"], [45_000, 870]),
        ("input_tokens", ["45,000", "870"], [45_000, 870]),
        ("input_tokens", ["45.000", "8700.000"], [45, 8700]),
        ("input_tokens", ["4.500", "4\u202f500", "4'500", "1,04,500", "45.0"], [4500, 4500, 4500, 104_500, 45]),
        ("latency_s", ["2.125", "0.5 s"], [2.125, 0.5]),
        ("latency_s", ["2,125", "0,5"], [2.125, 0.5]),
        ("status", ["OK", "Max Steps"], ["ok", "max_steps"]),
    ],
)
def test_a_formatted_cell_has_its_value(delimiter, name, cells, values):
    assert column(name, *cells, delimiter=delimiter) == values


@pytest.mark.parametrize(("cost", "tokens"), [("0,5", 45_000), ("0.5", 45)])
def test_another_column_shows_the_decimal_mark(cost, tokens):
    assert load(f"task;model;effort;cost_usd;input_tokens\nq;a/b;low;{cost};45.000\n").input_tokens[0] == tokens


@pytest.mark.parametrize(
    ("name", "cell", "cause"),
    [
        *(("cost_usd", cell, "not in US dollars") for cell in ("0,03 €", "£3", "R$ 3", "CA$3", "3 CHF", "$3 CAD")),
        ("input_tokens", "45.000", "could be 45 or 45000"),
        ("latency_s", "2.125", "could be 2.125 or 2125"),
        ("input_tokens", "4,5", "not a whole number"),
        ("input_tokens", "$45", "not a whole number"),
        ("latency_s", "5%", "not a number"),
        ("score", "#DIV/0!", "not a number"),
    ],
)
def test_a_cell_that_is_no_sure_number_is_refused_with_its_line(name, cell, cause):
    with pytest.raises(rl.InputError, match=f"Line 3 of runs.csv .* in '{name}', which .*{cause}"):
        column(name, "", cell)
