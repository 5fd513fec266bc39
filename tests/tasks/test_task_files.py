import gzip
import json
from datetime import datetime
from pathlib import Path

import openpyxl
import pandas as pd
import pytest

import reasonlab as rl

ROWS = [["Who, exactly?", "007"], ['Say "é"\nplease', "NA"], ["Null in Python?", "None"]]
CLEAN = 'prompt,expected\n"Who, exactly?",007\n"Say ""é""\nplease",NA\nNull in Python?,None\n'
RECORDS = [{"prompt": prompt, "expected": expected} for prompt, expected in ROWS]


def read(name, content, encoding="utf-8"):
    Path(name).write_bytes(content.encode(encoding))
    return rl.read_tasks(name)


def workbook(*rows, formats=None):
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet("tasks")
    for row in rows:
        sheet.append(row)
    for cell, shown_as in (formats or {}).items():
        sheet[cell].number_format = shown_as
    book.save("tasks.xlsx")
    return rl.read_tasks("tasks.xlsx")


@pytest.mark.parametrize(
    ("name", "content", "encoding"),
    [
        ("t.csv", CLEAN, "utf-8"),
        ("T.CSV", CLEAN.replace("\n", "\r\n"), "utf-8-sig"),
        ("t.csv", CLEAN.replace("\n", "\r"), "utf-8"),
        ("t.csv", "sep=;\n" + CLEAN.replace(",", ";").replace("Who;", "Who,"), "utf-8"),
        ("t.csv", "My tasks,,\n,,\n" + CLEAN.replace("prompt,expected", " Prompt , EXPECTED,") + ",,\n\n", "utf-8"),
        ("t.tsv", CLEAN.replace(",", "\t").replace("Who\t", "Who,"), "utf-8"),
        ("t.txt", CLEAN.replace(",", "\t").replace("Who\t", "Who,"), "utf-16"),
        ("t.csv", CLEAN.replace('",', '" , ').replace("prompt,expected", '"prompt" ,"expected" '), "utf-8"),
        ("t.csv", f"```csv\n{CLEAN}```\n", "utf-8"),
        ("t.csv", CLEAN.replace("Null", "Prompt,Expected\nNull"), "utf-8"),
        ("t.csv", "Input,Output\n" + CLEAN, "utf-8"),
        ("t.csv", "My quiz\n" + CLEAN.replace("prompt,expected", "Question,Answer"), "utf-8"),
        (
            "t.txt",
            CLEAN.replace("prompt,expected", "input,target").replace(",", "\t").replace("Who\t", "Who,"),
            "utf-8",
        ),
        ("t.json", pd.DataFrame(ROWS, columns=["question", "answer"]).to_json(), "utf-8"),
        ("t.json", json.dumps(RECORDS), "utf-8-sig"),
        ("t.json", json.dumps({"name": "mine", "tasks": RECORDS}, indent=2), "utf-16"),
        ("t.json", json.dumps(dict(zip(RECORDS[0], zip(*ROWS, strict=True), strict=True))), "utf-8"),
        ("t.json", "\n".join(map(json.dumps, RECORDS)), "utf-8"),
        ("t.jsonl", "\r\n\r\n".join(map(json.dumps, RECORDS)), "utf-8"),
    ],
)
def test_every_way_of_saving_gives_the_same_tasks(name, content, encoding):
    assert read(name, content, encoding).to_dict("records") == RECORDS


def test_a_workbook_gives_them_too():
    assert (
        workbook(["Title"], [], [None, "Prompt", "Expected"], *([None, *row] for row in ROWS)).to_dict("records")
        == RECORDS
    )


def test_cells_are_read_as_the_spreadsheet_shows_them():
    values = [7, 42.0, 0.1 + 0.2, 0.25, datetime(2026, 1, 2), True]
    tasks = workbook(["prompt", "expected"], *(["q", value] for value in values), formats={"B2": "000", "B5": "0%"})
    assert list(tasks.expected) == ["007", "42", "0.3", "25%", "2026-01-02", "True"]


def test_plain_text_is_a_prompt_a_line():
    assert list(read("t.txt", "One, two?\r\n\r\n  Three\u2028four\r\n").prompt) == ["One, two?", "Three\u2028four"]


def test_plain_tsv_keeps_its_quotation_marks():
    assert read("t.tsv", 'prompt\texpected\n"Hi" means what?\thello\n').prompt[0] == '"Hi" means what?'


def test_json_numbers_and_missing_answers_do_not_become_floats():
    tasks = read(
        "t.json", '[{"prompt": "a", "expected": 7}, {"prompt": "b"}, {"prompt": "c", "expected": 12345678901234567891}]'
    )
    assert list(tasks.expected) == ["7", None, "12345678901234567891"]


def test_own_columns_keep_their_meaning():
    tasks = read("t.csv", "prompt,size,zip\na,1,01234\nb,2,99999\n")
    assert (list(tasks["size"]), list(tasks.zip)) == ([1, 2], ["01234", "99999"])


@pytest.mark.parametrize(
    ("name", "content", "encoding", "message"),
    [
        ("t.csv", "prompt\ncafé\n", "cp1252", "line 2 .* Save it as UTF-8"),
        ("t.csv", "text,label\na,b\n", "utf-8", "(?s)'prompt' column. Its first row is: text, label.*--prompt"),
        ("t.csv", "text,label\nIt broke,bug\nHow so?,question\nHi,other\n", "utf-8", "first row is: text, label"),
        ("t.csv", "prompt,notes\nq1,a\nq2,b\nprompt,expected\nq3,7\n", "utf-8", "Line 1 and line 4 "),
        ("t.csv", "prompt,expected\nq1,7\n\nprompt,notes\nq2,b\n", "utf-8", "Line 1 and line 4 "),
        ("t.csv", "prompt,expected\nq1,7\nexpected,prompt\n8,q2\n", "utf-8", "Line 1 and line 3 "),
        ("t.csv", "question,answer\nq1,7\nprompt,expected\nq2,8\n", "utf-8", "Line 1 and line 3 "),
        ("t.csv", 'prompt,expected\n"a" b,c\n', "utf-8", "Line 2 .* quotation mark"),
        ("t.csv", "question;answer\nHalf of 7?;3,5\n", "utf-8", "Line 2 .* '3,5'"),
        ("t.csv", "Input,Output\nprompt,notes\nq,a\n", "utf-8", "Line 1 and line 2 "),
        ("t.csv.gz", "prompt\na\n", "utf-8", "not a gzip file"),
        ("t.parquet", "prompt\na\n", "utf-8", "not a Parquet file"),
        ("t.json", '{"train": [{"input": "a"}], "test": [{"input": "b"}]}', "utf-8", "several lists .*train, test"),
        ("t.csv", "prompt,expected\nWho, me?,no\n", "utf-8", "Line 2 .* more cells"),
        ("t.csv", 'prompt\nfine\n"never closed\nmore\n', "utf-8", "Line 3 .* quotation mark"),
        ("t.csv", "prompt,expected\n,7\n", "utf-8", "Line 2 .* no prompt"),
        ("t.csv", "prompt;expected\nHalf of 7?;3,5\n", "utf-8", "Line 2 .* '3,5'"),
        ("t.tsv", "prompt\texpected\na\t0.5\nb\t2,25\n", "utf-8", "Line 3 .* '2,25'"),
        ("t.tsv", "prompt\texpected\na\t45.000\n", "utf-8", "Line 2 .* '45.000'"),
        ("t.txt", "prompt\texpected\na\t2,25 €\n", "utf-8", "Line 2 .* '2,25 €'"),
        ("t.csv", 'prompt,expected\na,"2,25"\n', "utf-8", "Line 2 .* '2,25'"),
        ("t.csv", "prompt,Prompt\na,b\n", "utf-8", "two columns"),
        ("t.csv", "prompt\n", "utf-8", "no tasks"),
        ("t.csv", "", "utf-8", "no tasks"),
        ("t.json", '[{"prompt": "a"},]', "utf-8", "not valid JSON"),
        ("t.json", '[{"promt": "a"}]', "utf-8", "no 'prompt' column"),
        ("t.jsonl", '{"prompt": "a"}\n{"prompt": \n', "utf-8", "Line 2"),
        ("t.xls", "x", "utf-8", "Save it as one of"),
        ("t.xlsx", "prompt\na\n", "utf-8", "not an .xlsx"),
    ],
)
def test_what_cannot_be_read_surely_names_the_cause(name, content, encoding, message):
    with pytest.raises(rl.InputError, match=message):
        read(name, content, encoding)


@pytest.mark.parametrize(("cell", "message"), [("=1+1", "formula with no saved value"), ("#DIV/0!", "error")])
def test_a_cell_with_no_value_is_not_taken_for_an_answer(cell, message):
    with pytest.raises(rl.InputError, match=f"B2 .* {message}"):
        workbook(["prompt", "expected"], ["q", cell])


def test_a_file_past_the_limit_is_refused_unread(monkeypatch):
    monkeypatch.setattr("reasonlab.tasks.files.MAX_FILE_BYTES", 10)
    with pytest.raises(rl.InputError, match="larger than the limit"):
        read("t.csv", CLEAN)


def test_one_tasks_options_are_not_taken_for_prompts(tmp_path):
    (file := tmp_path / "t.json").write_text('{"question": "What colour?", "choices": ["red", "green"]}')
    assert list(rl.read_tasks(file).prompt) == ["What colour?\n\nA. red\nB. green"]


def test_a_title_that_says_prompt_is_not_the_header_and_code_keeps_its_indentation(tmp_path):
    (file := tmp_path / "t.csv").write_text('Prompt,v2\nprompt,expected\n"    if x:\n        y\n",7\n')
    assert rl.read_tasks(file).to_dict("records") == [{"prompt": "    if x:\n        y", "expected": "7"}]


@pytest.mark.parametrize("header", ["prompt,expected", "question,answer"])
def test_an_answer_that_says_prompt_is_no_header(header):
    assert list(read("t.csv", f"{header}\nSlow?,late\nQuick?,prompt\nCold?,icy\n").expected) == [
        "late",
        "prompt",
        "icy",
    ]


def test_spaces_inside_quotes_are_not_taken_for_padding():
    assert read("t.csv", 'prompt,note\n"Say ""a"" , ""b"" ,c" ,x\n').prompt[0] == 'Say "a" , "b" ,c'


def test_a_last_prompt_that_says_total_is_kept_and_pointed_out(notices):
    assert list(read("t.csv", "prompt,points\na,1\nTotal,1\n").prompt) == ["a", "Total"]
    assert "Line 3 of t.csv has the prompt 'Total'" in notices()


def test_a_sheet_of_prompts_wins_over_a_sheet_of_questions():
    with pd.ExcelWriter("t.xlsx") as book:
        pd.DataFrame({"question": ["How?"], "answer": ["=1+1"]}).to_excel(book, sheet_name="help", index=False)
        pd.DataFrame({"prompt": ["q"]}).to_excel(book, sheet_name="tasks", index=False)
    assert rl.read_tasks("t.xlsx").to_dict("records") == [{"prompt": "q"}]


@pytest.mark.parametrize(("name", "text"), [("t.CSV.GZ", CLEAN), ("t.jsonl.gz", "\n".join(map(json.dumps, RECORDS)))])
def test_a_gzipped_file_gives_the_same_tasks(name, text):
    Path(name).write_bytes(gzip.compress(text.encode()))
    assert rl.read_tasks(name).to_dict("records") == RECORDS


@pytest.mark.parametrize("name", ["t.csv.gz", "t.parquet"])
def test_a_file_that_unpacks_past_the_limit_is_refused(monkeypatch, name):
    table = pd.DataFrame({"prompt": ["word " * 200] * 500})
    table.to_csv("t.csv.gz")
    table.to_parquet("t.parquet")
    monkeypatch.setattr("reasonlab.tasks.files.MAX_FILE_BYTES", 100_000)
    with pytest.raises(rl.InputError, match="unpacks to more than the limit"):
        rl.read_tasks(name)


@pytest.mark.parametrize(
    ("name", "answers"),
    [("t.tsv", ["3.142", "0.5", "1,200", "2, 3", "(2,3)"]), ("t.csv", ["3.142", "1,200"]), ("t.csv", ["2,3", "0.5"])],
)
def test_numbers_whose_file_shows_a_decimal_point_are_kept(tmp_path, name, answers):
    table = pd.DataFrame({"prompt": "q", "expected": answers})
    table.to_csv(tmp_path / name, sep="\t" if name == "t.tsv" else ",", index=False)
    assert list(rl.read_tasks(tmp_path / name).expected) == answers
