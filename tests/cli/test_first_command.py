"""What a new user reads while a command runs."""

import io
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from reasonlab.cli import main
from reasonlab.errors import ReasonlabError
from reasonlab.storage.cache import cache_folder
from tests.standins.replies import Said

KIMI = "shannon/Kimi-K3-3BIT-REAP"


def test_each_level_reaches_a_pipe_before_the_table_is_made(shannon, monkeypatch, capsys):
    pipe, before_table = io.BytesIO(), []
    monkeypatch.setattr("sys.stdout", io.TextIOWrapper(pipe, "utf-8"))
    monkeypatch.setattr("reasonlab.cli.show.runs_table", lambda _: before_table.append(pipe.getvalue().decode()))
    shannon.respond = lambda request: Said(["Yes.", "No."][request.number]).to(request)
    assert main(["run", "Is 221 prime?", "--expected", "no", "-m", KIMI, "-e", "off,high", "--concurrency", "1"]) == 0
    first, second = before_table[0].splitlines()
    assert first.startswith(f'{KIMI} at off: "yes", wrong, 12 tokens, ')
    assert second.startswith(f'{KIMI} at high: "no", right, 12 tokens, ')
    assert "\r" not in capsys.readouterr().err


@pytest.mark.parametrize("is_cached", [False, True])
def test_the_sizes_of_all_downloads_are_told_before_the_first(monkeypatch, capsys, is_cached):
    def refuse(*_, **__):
        raise ReasonlabError("the download began")

    monkeypatch.setattr("reasonlab.local.server.find_weights", refuse)
    if is_cached:
        cache_folder().mkdir(parents=True, exist_ok=True)
        (cache_folder() / "smollm3-3b.gguf").touch()
    main(["run", "Is 221 a prime number?", "--expected", "no"])
    before, began, _ = capsys.readouterr().err.partition("the download began")
    assert began
    assert "local/smollm2-135m: 0.1 GB" in before
    assert ("local/smollm3-3b: 1.9 GB, or 6.2 GB" in before) != is_cached


@pytest.mark.parametrize(
    ("host", "advice"),
    [("127.0.0.1", "add --host 0.0.0.0"), ("0.0.0.0", "in place of 0.0.0.0"), ("teacher.example", "same two lines")],
)
def test_serve_says_who_can_reach_the_address(monkeypatch, capsys, host, advice):
    provider = SimpleNamespace(base_url=f"http://{host}:8080/v1", api_key="k")
    server = SimpleNamespace(name="m", provider=provider, process=SimpleNamespace(wait=lambda: 0))
    monkeypatch.setattr("reasonlab.cli.commands.Server", lambda *_, **__: server)
    assert main(["serve", "--host", host]) == 0
    printed = capsys.readouterr().out
    assert advice in printed
    assert ("in place of" in printed) == (host == "0.0.0.0")


@pytest.mark.parametrize(("user", "flags", "times"), [(0, [], 1), (0, ["--", "--allow-root"], 1), (1000, [], 0)])
def test_lab_starts_as_root_too(monkeypatch, capfd, user, flags, times):
    Path("stand-in").mkdir()
    Path("stand-in/jupyterlab.py").write_text("import sys; print(sys.argv[1:])")
    monkeypatch.setenv("PYTHONPATH", str(Path("stand-in").resolve()))
    monkeypatch.setattr("os.geteuid", lambda: user, raising=False)
    assert main(["lab", "mine", *flags]) == 0
    assert capfd.readouterr().out.count("--allow-root") == times


def test_in_a_script_a_notice_has_no_line_number_and_other_warnings_keep_theirs():
    script = "import warnings; from reasonlab.errors import notify; notify('Look.'); warnings.warn('Mine.')"
    ran = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert ran.stderr.splitlines()[:2] == ["reasonlab: Look.", "<string>:1: UserWarning: Mine."]


def test_a_line_names_the_budget_that_it_ran_at(built_in, capsys):
    built_in("llamacpp")
    main(["run", "q", "--expected", "no", "-m", "llamacpp/m", "--budgets", "2048"])
    assert capsys.readouterr().out.startswith("llamacpp/m at 2,048 tokens: ")
