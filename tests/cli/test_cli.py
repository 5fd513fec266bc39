import io
import signal
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest

import reasonlab as rl
from reasonlab.cli import main
from tests.standins.clock import HANG_S
from tests.standins.replies import Said
from tests.standins.server import json_response

KIMI = "shannon/Kimi-K3-3BIT-REAP"


def test_run_prints_a_table_stores_and_saves(shannon, capsys):
    command = [
        "run",
        "Is 221 prime?",
        "--expected",
        "no",
        "-m",
        KIMI,
        "-e",
        "off,high",
        "--repeats",
        "2",
        "-o",
        "out.csv",
    ]
    assert [main(command), main(command)] == [0, 0]
    printed = capsys.readouterr().out
    line = next(line.split() for line in printed.splitlines() if " high " in line and ":" not in line)
    assert line[:4] + line[5:9] == [KIMI, "high", "90", "102", "1", "no", "No,", "221"]
    assert str(Path("reasonlab.db").resolve()) in printed
    assert len(shannon.requests) == len(rl.load("out.csv")) == len(rl.load("reasonlab.db")) == 4


def test_many_tasks_are_summarised_tuned_and_reported(shannon, capsys):
    Path("t.csv").write_text("prompt,expected\n" + "".join(f"q{number},no\n" for number in range(12)))
    flags = ["--tasks", "t.csv", "-m", KIMI, "--price", f"{KIMI}=4,20"]
    assert [main(["run", *flags]), main(["tune", *flags]), main(["report", "reasonlab.db"])] == [0, 0, 0]
    printed = capsys.readouterr().out
    assert "95% range" in printed
    assert f"Use {KIMI} at off" in printed
    assert f"Use {KIMI} at off" in Path("report.html").read_text("utf-8")
    assert len(shannon.requests) == 48


def test_a_models_text_cannot_drive_the_terminal(shannon, capsys):
    shannon.respond = Said("\x1b[2J[bold]x[/bold]").to
    main(["run", "q", "-m", KIMI, "-e", "low"])
    printed = capsys.readouterr().out
    assert "[bold]x[/bold]" in printed
    assert "\x1b" not in printed


def test_failed_calls_exit_with_1_and_say_why(shannon, capsys):
    shannon.respond = lambda _: json_response({"error": "no funds"}, 402)
    assert main(["run", "q", "-m", KIMI, "-e", "low"]) == 1
    assert "no funds" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "-m", KIMI], "either a prompt or --tasks"),
        (["run", "q", "-m", KIMI, "-o", "out.doc"], "ends in .csv"),
        (["run", "q", "-m", KIMI, "-o", "file/out.csv"], "not a folder"),
        (["run", "q", "-m", KIMI, "-m", "openai/gpt-5.2"], "OPENAI_API_KEY"),
        (["run", "q", "-m", KIMI, "--price", "a/b=1,2"], "not among the models"),
        (["models", "venise"], "Did you mean 'venice'"),
        (["report", "nothing.db"], "no file"),
    ],
)
def test_bad_input_exits_with_2_before_any_call(shannon, capsys, arguments, message):
    Path("file").touch()
    assert main(arguments) == 2
    assert message in capsys.readouterr().err
    assert not shannon.requests


def test_models_lists_levels(shannon, capsys):
    assert main(["models", "shannon"]) == 0
    assert [KIMI, "off", "low", "medium", "high", "listing"] in map(str.split, capsys.readouterr().out.splitlines())


def test_copying_the_notebooks_keeps_edits():
    main(["notebooks", "mine"])
    edited, removed, *_ = sorted(Path("mine").glob("*.ipynb"))
    edited.write_text("my work")
    removed.unlink()
    main(["notebooks", "mine"])
    assert (edited.read_text(), removed.exists(), Path("mine/tasks.csv").exists()) == ("my work", True, True)


def test_lab_starts_jupyterlab_in_a_copy_of_the_notebooks(monkeypatch):
    Path("stand-in").mkdir()
    Path("stand-in/jupyterlab.py").write_text("import glob, sys; sys.exit(len(glob.glob('*.ipynb')))")
    monkeypatch.setenv("PYTHONPATH", str(Path("stand-in").resolve()))
    assert main(["lab", "mine"]) == 8


@pytest.mark.parametrize(
    ("flags", "page"), [([], "/lab/tree/1-quick-start.ipynb"), (["--", "--LabApp.default_url=/lab"], "/lab")]
)
def test_lab_opens_the_quick_start_unless_told_otherwise(monkeypatch, capfd, flags, page):
    monkeypatch.setattr("os.geteuid", lambda: 1000, raising=False)
    Path("stand-in").mkdir()
    Path("stand-in/jupyterlab.py").write_text("import sys; print(sys.argv[1:])")
    monkeypatch.setenv("PYTHONPATH", str(Path("stand-in").resolve()))
    assert main(["lab", "mine", *flags]) == 0
    assert f"['--LabApp.default_url={page}']" in capfd.readouterr().out


@pytest.mark.parametrize(
    ("flags", "cause"), [(["-o", "t.csv"], "overwrite t.csv"), (["--store", "t.csv"], "A store is a SQLite")]
)
def test_the_task_file_is_never_overwritten(venice, capsys, flags, cause):
    Path("t.csv").write_text("prompt\nq\n")
    assert main(["run", "--tasks", "t.csv", "-m", "venice/kimi-k2-5", *flags]) == 2
    assert cause in capsys.readouterr().err
    assert (Path("t.csv").read_text(), venice.requests) == ("prompt\nq\n", [])


ENDED_WHILE_IT_WAITS = """
import signal, subprocess
from reasonlab.cli import main
wait = subprocess.Popen.wait
def ended(process):
    subprocess.Popen.wait = wait
    signal.raise_signal(signal.SIGTERM)
    return wait(process)
subprocess.Popen.wait = ended
print(main(["lab", "mine"]))
"""


@pytest.mark.skipif(sys.platform == "win32", reason="Windows ends a process without a signal")
def test_ending_the_lab_command_ends_jupyter(monkeypatch):
    Path("stand-in").mkdir()
    Path("stand-in/jupyterlab.py").write_text(f"import time; time.sleep({HANG_S})")
    monkeypatch.setenv("PYTHONPATH", str(Path("stand-in").resolve()))
    ran = subprocess.run([sys.executable, "-c", ENDED_WHILE_IT_WAITS], stdout=subprocess.PIPE, text=True, check=True)
    assert int(ran.stdout.split()[-1]) == -signal.SIGTERM


def test_lab_hands_flags_to_jupyter(capfd):
    assert main(["lab", "copy", "--", "--version"]) == 0
    assert version("jupyterlab") in capfd.readouterr().out


@pytest.mark.parametrize("command", ["run", "tune"])
def test_flags_say_which_column_is_which_and_limit_takes_the_first(shannon, command):
    Path("t.csv").write_text("".join(f"q{number},up,down,1\n" for number in range(5)))
    layout = ["--header", "text,x,y,pick", "--prompt", "text", "--expected", "pick", "--choices", "x,y"]
    flags = ["--expected-as", "index0", "--limit", "2", "-m", KIMI, "-e", "low,high", "-o", "out.csv"]
    assert main([command, "--tasks", "t.csv", *layout, *flags]) == 0
    assert {request.prompt for request in shannon.requests} == {"q0\n\nA. up\nB. down", "q1\n\nA. up\nB. down"}
    assert set(rl.load("out.csv").expected) == {"B"}


def test_expected_that_is_no_column_is_the_answer_to_every_task(shannon, capsys):
    Path("t.csv").write_text("prompt\na\nb\n")
    assert main(["run", "--tasks", "t.csv", "--expected", "no", "-m", KIMI, "-e", "low", "-o", "out.csv"]) == 0
    assert list(rl.load("out.csv").expected) == ["no", "no"]
    assert "the right answer to every task" in capsys.readouterr().err


def test_a_notice_about_the_file_is_given_once(shannon, capsys):
    Path("t.csv").write_text("prompt,A,B\nq,up,down\n")
    assert main(["run", "--tasks", "t.csv", "-m", KIMI, "-e", "low"]) == 0
    assert capsys.readouterr().err.count("is sent with its") == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--tasks", "two.csv"], "--expected 'Best Answer'"),
        (["--tasks", "one.csv", "--expected", "anser"], "--expected 'anser' is not a column of one.csv"),
        (["q", "--limit", "1"], "need --tasks"),
    ],
)
def test_an_error_about_columns_shows_the_flag(shannon, capsys, arguments, message):
    Path("one.csv").write_text("question,answer\nq,a\n")
    Path("two.csv").write_text("Question,Best Answer,Correct Answers\nq,a,a; b\n")
    assert main(["run", *arguments, "-m", KIMI]) == 2
    assert message in " ".join(capsys.readouterr().err.split())
    assert not shannon.requests


@pytest.mark.parametrize("limit", ["0", "-1", "few"])
def test_a_limit_must_be_a_count(capsys, limit):
    with pytest.raises(SystemExit):
        main(["run", "--tasks", "t.csv", "--limit", limit])
    assert "1 or more" in capsys.readouterr().err


def test_a_console_that_lacks_a_character_loses_no_rows(shannon, monkeypatch):
    shannon.respond = Said("x ≤ 3").to
    monkeypatch.setattr("sys.stdout", console := io.TextIOWrapper(io.BytesIO(), "cp1252", write_through=True))
    assert main(["run", "q", "-m", KIMI, "-e", "low", "-o", "out.csv"]) == 0
    assert b"x ? 3" in console.buffer.getvalue()
    assert list(rl.load("out.csv").answer) == ["x ≤ 3"]


def test_the_rows_are_saved_though_nothing_can_be_printed(shannon, monkeypatch):
    monkeypatch.setattr("reasonlab.cli.show.runs_table", lambda _: Path("no/such/console").read_text())
    assert main(["run", "q", "-m", KIMI, "-e", "low", "-o", "out.csv"]) == 2
    assert len(rl.load("out.csv")) == 1


def test_tune_decides_in_dollars(shannon, capsys):
    Path("t.csv").write_text("prompt,expected\n" + "".join(f"q{number},no\n" for number in range(5)))
    flags = ["--tasks", "t.csv", "-m", KIMI, "--price", f"{KIMI}=4,20", "--error-cost", "0.01", "--calls", "2000"]
    assert main(["tune", *flags]) == 0
    assert "2,000 calls a month" in " ".join(capsys.readouterr().out.split())
