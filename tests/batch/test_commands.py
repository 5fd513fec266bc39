from reasonlab.cli import main
from tests.replaying.logs import two_routes
from tests.standins.batches import refusal


def test_run_in_a_batch_and_list_it(study, capsys):
    study = study()
    assert main(["run", "Echo 1", "-m", "openai/gpt-5.2", "-e", "low", "--repeats", "3", "--batch"]) == 0
    assert len(study.batches.ran) == 2
    capsys.readouterr()
    assert main(["batches", "reasonlab.db"]) == 0
    (row,) = [line.split() for line in capsys.readouterr().out.splitlines() if "batch_0" in line]
    assert (row[1], row[-3:]) == ("openai/gpt-5.2", ["completed", "2", "0"])


def test_replay_in_a_batch(study):
    study = study()
    two_routes(3)
    assert main(["replay", "log.jsonl", "-e", "low", "--control", "0", "--batch"]) == 0
    assert (len(study.server.requests), len(study.batches.ran)) == (1, 5)


def test_a_cancelled_batch_keeps_what_it_had_finished(either, capsys):
    either.stopped(4)
    either.batches.polls_to_end = 100
    assert main(["batches"]) == 0
    assert "in_progress" in capsys.readouterr().out
    assert either.batches.count("cancel") == 0
    assert main(["batches", "--cancel"]) == 0
    runs = either.sweep(4)
    assert runs["status"].tolist() == ["ok", "ok", "error", "error"]
    assert "cancel" in runs["error"][3]


def test_the_key_is_not_sent_to_an_address_from_a_store(study, built_in, capsys):
    study = study()
    study.stopped(store="runs.db")
    other = built_in("openai", key="another-test-key")
    assert main(["batches", "runs.db", "--cancel"]) == 1
    assert "not the address of openai here" in capsys.readouterr().err
    assert "another-test-key" not in str(study.batches.log)
    assert not other.batches.log


def test_a_batch_that_is_not_found_is_given_up_only_by_name(study):
    study = study()
    study.stopped(store="runs.db")
    study.batches.mishaps["poll"] = [refusal(404, "Not found.")] * 2
    assert main(["batches", "runs.db", "--cancel"]) == 1
    assert main(["batches", "runs.db", "--cancel", "batch_0"]) == 0
    assert study.sweep(store="runs.db")["score"].sum() == 6
    assert len(study.batches.jobs) == 2


def test_results_that_never_arrive_whole_are_given_up_only_by_name(either):
    either.batches.in_transit = lambda text: text[:-20]
    either.sweep(store="runs.db")
    assert main(["batches", "runs.db", "--cancel"]) == 0
    assert either.sweep(store="runs.db")["score"].sum() == 5
    assert main(["batches", "runs.db", "--cancel", "batch_0"]) == 0
    either.batches.in_transit = str
    assert either.sweep(store="runs.db")["score"].sum() == 6
    assert [len(job.lines) for job in either.batches.jobs] == [5, 1]


def test_a_store_that_is_not_there(capsys, tmp_path):
    assert main(["batches", "typo.db"]) == 2
    assert "no store at typo.db" in capsys.readouterr().err
    assert not (tmp_path / "typo.db").exists()
