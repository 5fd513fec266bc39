import json
from pathlib import Path

import pytest

import reasonlab as rl
from reasonlab.cli import main
from tests.analysis.test_bill import calls
from tests.analysis.test_check import runs, with_status
from tests.replaying.logs import call


def test_bill_splits_a_table_by_a_column(capsys):
    table = calls(team=["[red]", "blue"] * 20)
    rl.save(table, "runs.csv")
    assert main(["bill", "runs.csv", "--by", "team", "-o", "bill.json"]) == 0
    assert "[red]" in capsys.readouterr().out
    written = {row["team"]: row["cost_usd"] for row in json.loads(Path("bill.json").read_text())}
    assert written == pytest.approx(table.groupby("team")["cost_usd"].sum().to_dict())


def test_a_narrow_terminal_breaks_no_name_and_cuts_no_amount(capsys, monkeypatch):
    rl.save(calls(team=["customer-support", "billing"] * 20), "runs.csv")
    main(["bill", "runs.csv", "--by", "team"])
    wide = capsys.readouterr().out.split()
    monkeypatch.setattr("reasonlab.cli.show.PIPED_WIDTH", 40)
    main(["bill", "runs.csv", "--by", "team"])
    assert capsys.readouterr().out.split() == wide


@pytest.mark.parametrize(("command", "name"), [("bill", "bill.JSON"), ("report", "report.html")])
def test_an_output_gets_its_folder_and_a_bad_one_is_refused(command, name, capsys, monkeypatch):
    monkeypatch.setattr("reasonlab.report.sections.plots_of", lambda facts: {})
    rl.save(runs("a"), "runs.csv")
    assert main([command, "runs.csv", "-o", f"new/folder/{name}"]) == 0
    assert Path("new/folder", name).stat().st_size
    assert main([command, "runs.csv", "-o", f"runs.csv/{name}"]) == 2
    assert "not a folder that you may write to" in capsys.readouterr().err


@pytest.mark.parametrize(("command", "name"), [("bill", "calls.json"), ("replay", "calls.jsonl")])
def test_an_output_never_replaces_a_log(command, name, capsys):
    log = Path("logs", name)
    log.parent.mkdir()
    log.write_text(line := json.dumps(call(0)))
    for given in (log, log.parent):
        assert main([command, str(given), "-o", str(log)]) == 2
        assert "-o would" in capsys.readouterr().err
    assert log.read_text() == line


@pytest.mark.parametrize("path", ["logs", "logs/calls.jsonl"])
def test_bill_reads_a_log_by_route(path, capsys):
    usage = {"prompt_tokens": 100_000, "completion_tokens": 200_000}
    reply = {
        "object": "chat.completion",
        "choices": [{"message": {"role": "assistant", "content": "Yes"}, "finish_reason": "stop"}],
        "usage": usage | {"completion_tokens_details": {"reasoning_tokens": 150_000}},
    }
    request = {"model": "house-model", "messages": [{"role": "user", "content": "Is it late?"}]}
    lines = [{"request": request, "response": reply | {"id": route}, "route": route} for route in ("claims", "tags")]
    Path("logs").mkdir()
    Path("logs/calls.jsonl").write_text("\n".join(map(json.dumps, lines)))
    assert main(["bill", path]) == 2
    assert "no prices" in capsys.readouterr().err
    assert main(["bill", path, "--price", "house-model=10,10"]) == 0
    printed = capsys.readouterr().out
    assert "claims" in printed
    assert "Total: $6.00 for 2 calls, of which 50% is reasoning." in printed


@pytest.mark.parametrize(
    ("after", "flags", "code"),
    [
        (runs("b"), [], 0),
        (runs("b", wrong=8), [], 1),
        (runs("b", wrong=8), ["--max-drop", "0.25"], 0),
        (with_status(runs("b"), "skipped", 4), [], 2),
        (runs("a"), [], 2),
    ],
)
def test_check_tells_a_failure_from_tables_that_it_cannot_use(after, flags, code):
    rl.save(runs("a"), "before.csv")
    rl.save(after, "after.jsonl")
    assert main(["check", "before.csv", "after.jsonl", *flags]) == code
