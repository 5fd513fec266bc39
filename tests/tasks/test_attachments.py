import shutil
from pathlib import Path

import pandas as pd
import pytest

import reasonlab as rl
from reasonlab.cli import main

URL = "https://example.com/a.png?size=2"
DATA = "data:image/png;base64,AAAA"


@pytest.fixture(autouse=True)
def scans(isolated):
    Path("set/scans").mkdir(parents=True)
    for name in ("new.png", "b é.pdf", "[1].png"):
        Path("set/scans", name).write_bytes(b"")


def scan(name):
    return str(Path("set/scans", name).resolve())


def read(*cells, name="prompt", **columns):
    pd.DataFrame({name: "Total?", "scan": cells, **columns}).to_csv("set/t.csv", index=False)
    return rl.read_tasks("set/t.csv", images="scan")


@pytest.mark.parametrize(
    ("cell", "names"),
    [
        ("scans/new.png", ["new.png"]),
        (r".\scans\new.png", ["new.png"]),
        (r'"scans\b é.pdf"', ["b é.pdf"]),
        ("scans/[1].png", ["[1].png"]),
        (r'["scans\/new.png", "scans/b \u00e9.pdf"]', ["new.png", "b é.pdf"]),
        (r"['scans\\new.png', '']", ["new.png"]),
        (r'["scans\new.png", "scans\b é.pdf"]', ["new.png", "b é.pdf"]),
        ("[]", []),
    ],
)
def test_paths_are_relative_to_the_file(cell, names):
    tasks = read(cell, None)
    assert list(tasks.attachments) == [[scan(name) for name in names], []]
    assert tasks.scan[0] == cell
    pd.testing.assert_frame_equal(rl.read_tasks(tasks), tasks)
    tasks.to_csv("again.csv", index=False)
    assert list(rl.read_tasks("again.csv", images="attachments").attachments) == list(tasks.attachments)


def test_a_frame_may_have_several_columns_of_paths_and_urls():
    front = [Path("set/scans/new.png"), Path(scan("b é.pdf")).as_uri()]
    frame = pd.DataFrame({"prompt": "q", "front": front, "back": [(URL, DATA), float("nan")]})
    tasks = rl.read_tasks(frame, images=["front", "Back"])
    assert list(tasks.attachments) == [[scan("new.png"), URL, DATA], [scan("b é.pdf")]]


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        ("scans/gone.png", r"Line 3 of t.csv names the file scans/gone.png, but there is none at .*set.scans.gone.png"),
        ("scans", "Line 3 .* there is none"),
        ("word " * 2000, "Line 3 .* there is none"),
        ("[1, 2]", "Line 3 .* not a path, a URL or a list"),
    ],
    ids=["missing", "folder", "paragraph", "numbers"],
)
def test_a_cell_that_names_no_file_is_refused(cell, message):
    with pytest.raises(rl.InputError, match=message):
        read("scans/new.png", cell)


@pytest.mark.parametrize("name", ["prompt", "question"])
def test_one_prompt_on_other_files_is_another_task(name):
    ids = list(read("scans/new.png", URL, ["scans/new.png", URL], name=name, expected=[1, 2, 3]).task)
    assert len(set(ids)) == 3
    assert ids[0].startswith("new-")
    shutil.copytree("set", "moved")
    assert list(rl.read_tasks("moved/t.csv", images="scan").task) == ids
    assert list(read(URL, name=name).task) == ids[1:2]


def test_a_tasks_own_id_is_kept():
    assert list(read("scans/new.png", URL, task=["march", "april"]).task) == ["march", "april"]


def test_the_command_takes_the_column(capsys):
    Path("t.csv").write_text("prompt,scan\nq,gone.png\n")
    assert main(["run", "--tasks", "t.csv", "--images", "scan", "-m", "openai/gpt-5.2"]) != 0
    assert "Line 2 of t.csv names the file gone.png" in capsys.readouterr().err
