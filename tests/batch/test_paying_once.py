import json
import os
import signal
import subprocess
import sys
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

import reasonlab as rl
from reasonlab.storage.batch_journal import batch_journal_path
from tests.batch.conftest import MODELS, echo
from tests.batch.test_sending import judged
from tests.standins.batches import CUT, DROPPED, LOST, Reply, refusal
from tests.standins.clock import HANG_S
from tests.standins.server import Response

STORES = pytest.mark.parametrize("store", [pytest.param("runs.db", marks=pytest.mark.slow), None])


def once_each(tasks):
    return Counter(range(tasks))


@pytest.mark.parametrize("mishap", [LOST, CUT, DROPPED, refusal(502, "Bad gateway."), refusal(429, "Slow down.")])
def test_a_create_that_goes_wrong_makes_one_batch(either, mishap):
    either.batches.mishaps["create"] = [mishap]
    assert either.sweep()["score"].sum() == 6
    assert (len(either.batches.jobs), either.times_paid()) == (1, once_each(6))


def test_a_lost_batch_is_told_from_others_of_its_size_on_any_page(either):
    def add_others(stage):
        if stage == "create" and len(either.batches.jobs) == 1:
            (ours,) = either.batches.jobs
            request = ours.request and ours.request | {"metadata": None, "input_file_id": "file-other"}
            for _ in range(3):
                either.batches.add([(f"other-{n}", *ours.lines[0][1:]) for n in range(5)], request)

    either.batches.mishaps["create"], either.batches.after = [LOST], add_others
    either.batches.page_size, either.batches.polls_to_end = 2, 14  # so that it outlasts the search
    assert either.sweep()["score"].sum() == 6
    assert either.batches.count("create") == 1


def test_a_batch_that_is_listed_late_is_not_sent_again(either):
    either.batches.mishaps["create"] = [LOST]
    either.batches.mishaps["list"] = [refusal(200, "")._replace(text='{"data": []}')] * 4
    assert either.sweep()["score"].sum() == 6
    assert either.batches.count("create") == 1


def test_a_lost_batch_is_found_though_the_list_lags(study):
    study = study("anthropic")

    def list_as_running(stage):
        if stage == "list":
            assert study.batches.count("list") < 20
            stale = study.batches.described(replace(study.batches.jobs[0], state=None, results=None))
            study.batches.mishaps["list"] = [Reply(json.dumps({"data": [stale]}))]

    study.batches.mishaps["create"], study.batches.before = [LOST], list_as_running
    assert study.sweep()["score"].sum() == 6
    assert study.batches.count("create") == 1


def test_a_lost_batch_is_found_though_it_seems_older_than_its_create(either):
    def backdate(stage):
        if stage == "create":
            either.batches.jobs[-1].created_at -= 86400

    either.batches.mishaps["create"], either.batches.after = [LOST], backdate
    assert either.sweep()["score"].sum() == 6
    assert either.times_paid() == once_each(6)


def test_a_lost_batch_is_not_sent_again_while_it_cannot_be_looked_for(either):
    either.batches.mishaps |= {"create": [LOST], "list": [refusal(403, "No access.")]}
    assert either.sweep()["error"][1:].str.contains("No access").all()
    assert either.sweep()["score"].sum() == 6
    assert either.batches.count("create") == 1


@pytest.mark.parametrize("text", ["", '{"custom_id": "', "<html>Sign in</html>"])
def test_a_download_that_ends_early_with_no_error_is_repeated(either, text):
    either.batches.mishaps["results"] = [Reply(text)] * 2
    assert either.sweep()["score"].sum() == 6
    assert either.batches.count("results") == 3


def first_lines(count):
    return lambda text: "".join(text.splitlines(keepends=True)[:count])


@pytest.mark.parametrize(
    ("cut", "arrived"),
    [(lambda text: text[:-20], 4), (lambda text: "", 0), (lambda text: "<html>Sign in</html>\n", 0)],
    ids=["mid-line", "empty", "a page"],
)
def test_a_download_that_is_always_cut_is_never_paid_for_again(either, cut, arrived):
    either.batches.in_transit = cut
    for batch in (True, True, False):
        runs = either.sweep(batch=batch, store="runs.db")
        assert runs["error"].str.contains("was cut short").sum() == 5 - arrived
        assert runs["score"].sum() == 1 + arrived
    either.batches.in_transit = str
    runs = either.sweep(store="runs.db")
    assert (runs["score"].sum(), runs["retry_cost_usd"].sum(skipna=False)) == (6, 0)
    assert either.times_paid() == once_each(6)


@pytest.mark.parametrize(("provider", "lines"), [("openai", [2, 2, 2]), ("anthropic", [2, 3, 4])])
def test_a_cut_between_lines_is_told_by_the_files_size_or_by_more_coming(study, provider, lines):
    study = study(provider)
    for count in [*lines, 5]:
        study.batches.in_transit = first_lines(count)
        assert study.sweep()["score"].sum() == 1 + count
    assert study.times_paid() == once_each(6)


def test_a_reply_that_the_provider_counted_and_left_out_fails_and_a_rerun_sends_only_that(either):
    def leave_out(stage):
        if stage == "poll" and len(either.batches.jobs) == 1:
            either.batches.files |= {name: first_lines(4)(text) for name, text in either.batches.files.items()}
            either.batches.in_transit = first_lines(4)

    either.batches.after = leave_out
    runs = either.sweep()
    (error,) = runs["error"][runs["status"] == "error"]
    assert "has no result for this call" in error
    runs = either.sweep()
    assert (runs["score"].sum(), runs["retry_cost_usd"].isna().sum()) == (6, 1)
    assert [len(job.lines) for job in either.batches.jobs] == [5, 1]


def test_a_cut_download_does_not_hide_a_batch_whose_create_reply_was_lost(study):
    study = study("anthropic")
    study.batches.mishaps |= {"create": [LOST], "results": [Reply("")]}
    assert study.sweep()["score"].sum() == 6
    assert study.times_paid() == once_each(6)


@pytest.mark.parametrize("batch", [True, False])
def test_a_first_call_that_is_stopped_in_flight_has_an_unknown_cost_as_a_live_one_has(study, batch):
    def stop_at_the_first(request):
        if request.number:
            return echo(request)
        os.kill(os.getpid(), signal.SIGINT)
        return Response([HANG_S])

    study = study(respond=stop_at_the_first)
    study.sweep(1, batch=batch)
    runs = study.sweep(1, batch=batch)
    assert (runs["attempts"][0], runs["retry_cost_usd"].isna()[0]) == (2, True)


def test_a_batch_that_another_key_cannot_see_is_not_sent_again(either):
    either.stopped()
    either.batches.mishaps["poll"] = [refusal(404, "Not found.")] * 4
    assert either.sweep()["error"][1:].str.contains("Use the key that sent it").all()
    assert either.sweep()["score"].sum() == 6
    assert either.times_paid() == once_each(6)


@pytest.mark.parametrize(("status", "creates"), [(400, 1), (500, 3)])
def test_a_create_that_keeps_failing_gives_failed_runs(either, status, creates):
    either.batches.mishaps["create"] = [refusal(status, "No batches today.")] * creates
    runs = either.sweep(3)
    assert runs["status"].tolist() == ["ok", "error", "error"]
    assert "No batches today" in runs["error"][1]
    assert either.sweep(3)["score"].sum() == 3


@STORES
def test_stopping_leaves_the_batch_running_and_says_so(either, notices, store):
    runs = either.stopped(store=store)
    assert runs["status"].tolist() == ["ok"] + ["skipped"] * 5
    assert "1 batch of 5 calls may still be running, and will be billed: batch_0." in notices()
    assert either.batches.count("cancel") == 0


@STORES
@pytest.mark.parametrize(
    "reruns",
    [
        [{}],
        [{"batch": False}],
        [{"tasks": 9}],
        [{"tasks": 9, "batch": False}],
        [{"tasks": 3}, {}],
        [{"store": "new.db"}],
    ],
    ids=str,
)
def test_any_rerun_collects_what_was_sent(study, store, reruns):
    study = study()
    study.stopped(store=store)
    for options in reruns:
        runs = study.sweep(**options | ({"store": store} if store else {}))
        assert runs["score"].eq(1).all()
    assert study.times_paid() == once_each(len(runs))
    assert runs["service_tier"][1:6].eq("batch").all()
    assert not batch_journal_path().exists()


def test_finished_work_is_fresh_though_other_work_shares_the_journal(study):
    study = study()
    study.stopped(range(10, 13))
    study.sweep(3)
    study.sweep(3)
    study.sweep(range(10, 13))
    assert study.times_paid() == {0: 2, 1: 2, 2: 2, 10: 1, 11: 1, 12: 1}
    assert not batch_journal_path().exists()


def test_with_no_journal_nothing_is_written(study, notices, tmp_path):
    study = study()
    assert study.sweep(journal=False)["score"].sum() == 6
    study.stopped(journal=False)
    assert "cannot collect" in notices()
    assert not [*tmp_path.rglob("*.db"), *tmp_path.rglob("*.lock")]


@pytest.mark.parametrize(("store", "batch"), [("runs.db", False), (None, True)])
def test_a_judge_that_was_stopped_is_collected(study, store, batch):
    def stop_at_verdicts(stage):
        if stage == "poll" and len(study.batches.jobs) == 2:
            study.batches.polls_to_end, study.batches.before = float("inf"), lambda stage: None
            os.kill(os.getpid(), signal.SIGINT)

    study, options = study(respond=judged), {"grader": rl.graders.judge("openai/gpt-5-mini"), "store": store}
    study.batches.before = stop_at_verdicts
    stopped = study.sweep(**options)
    assert stopped["score"].isna().sum() == 5
    study.batches.polls_to_end = 1
    if store is None:
        assert rl.grade(stopped, options["grader"])["score"].sum() == 6
    assert study.sweep(**options, batch=batch)["score"].sum() == 6
    assert set(study.times_paid().values()) == {2}  # an answer and a verdict


@STORES
@pytest.mark.parametrize("other", [{}, {"tasks": 9}, {"batch": False}], ids=str)
def test_two_sweeps_at_once_share_their_calls(study, notices, monkeypatch, store, other):
    study, has_begun, has_joined = study(), threading.Event(), threading.Event()
    claim = rl.collect.recorder.Recorder._claim

    def noting_others(*arguments):
        if others := claim(*arguments):
            has_joined.set()
        return others

    def hold_up(stage):
        has_begun.set()
        assert stage != "poll" or has_joined.wait(HANG_S)

    monkeypatch.setattr("reasonlab.collect.recorder.Recorder._claim", noting_others)
    study.batches.before = hold_up
    with ThreadPoolExecutor() as pool:
        first = pool.submit(study.sweep, store=store)
        assert has_begun.wait(HANG_S)
        second = study.sweep(store=store, **other)
    assert first.result()["score"].eq(1).all()
    assert second["score"].eq(1).all()
    assert study.times_paid() == once_each(len(second))


def test_a_live_sweep_leaves_a_call_that_was_sent_in_a_batch_after_it_began(study, monkeypatch):
    study = study()
    study.stopped()
    with monkeypatch.context() as patch:
        patch.setattr("reasonlab.storage.ledger.Ledger.uncollected", lambda ledger: {})
        assert study.sweep(batch=False)["error"][1:].str.contains("Another process sent").all()
    assert study.sweep(batch=False)["score"].sum() == 6
    assert study.times_paid() == once_each(6)


# Forked, so that each kill does not wait for the imports.
KILLED = """
import os, sys, warnings
import reasonlab as rl
import genai_prices, reasonlab.collect.sweep
from reasonlab.storage.store import Store
warnings.simplefilter("ignore")
for line in sys.stdin:
    model, store, stage = line.split()
    if (child := os.fork()) == 0:
        print(os.getpid(), flush=True)
        if stage == "commit":
            insert = Store.insert
            def dying(self, entries):
                insert(self, entries := list(entries))
                if any(each.batch for each in entries):
                    os._exit(1)
            Store.insert = dying
        prompts = [f"Echo {each}" for each in range(6)]
        rl.sweep(prompts, model, "low", batch=True, progress=False, store=store.strip("-") or None, label=stage)
        os._exit(0)
    print(os.waitpid(child, 0)[1], flush=True)
"""


@pytest.mark.slow
@pytest.mark.skipif(not hasattr(os, "fork"), reason="It forks.")
@pytest.mark.parametrize(("provider", "store"), [("openai", "runs.db"), ("anthropic", None)])
def test_a_kill_at_each_stage(study, provider, store):
    study = study(provider)
    stages = ["before-create", "after-create", "before-poll", "after-poll", "after-results", "commit"]
    stages += ["after-upload"] if provider == "openai" else []
    command, pipe = [sys.executable, "-c", KILLED], subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True) as parent:
        for times, moment in enumerate(stages, 1):
            when, _, stage = moment.partition("-")
            child = []

            def kill(reached, stage=stage, child=child, when=when):
                if reached == stage:
                    os.kill(child[0], signal.SIGKILL)
                    study.batches.mishaps[stage] = [DROPPED] if when == "before" else []

            setattr(study.batches, "before" if when == "before" else "after", kill)
            print(MODELS[provider], store or "-", moment, file=parent.stdin, flush=True)
            child.append(int(parent.stdout.readline()))
            assert int(parent.stdout.readline()) != 0
            study.batches.before = study.batches.after = lambda stage: None
            assert study.sweep(store=store, label=moment)["score"].sum() == 6, moment
            assert study.times_paid() == dict.fromkeys(range(6), times), moment
        parent.stdin.close()


@pytest.mark.parametrize("store", ["runs.db", None])
def test_plan_and_estimate_leave_out_what_is_in_a_running_batch(study, store):
    study = study()
    study.stopped(store=store)
    study.batches.polls_to_end = float("inf")
    asked = ([f"Echo {number}" for number in range(8)], study.model, "low")
    planned = rl.plan(*asked, batch=True, store=store)
    assert planned["status"].tolist() == ["stored"] * 6 + ["planned"] * 2
    assert json.loads(planned["request"][1]) in [line[-1] for line in study.batches.jobs[0].lines]
    quote = rl.estimate(*asked, batch=True, store=store, pilot=0)
    assert quote.calls == 2
    assert "leaves out 5 calls" in str(quote)
    assert rl.estimate(*asked, batch=True, store=store, progress=False).calls == (0 if store else 2)
    study.batches.polls_to_end = 1
    study.sweep(store=store)
    assert study.times_paid() == once_each(8)


def test_work_that_has_changed_says_which_paid_calls_it_leaves_in_the_store(study, notices):
    study = study()
    study.stopped(store="runs.db")
    assert study.sweep(4, store="runs.db")["score"].sum() == 4
    assert "2 other calls went with them" in notices()
    assert study.sweep(store="runs.db")["score"].sum() == 6
    assert set(study.times_paid().values()) == {1}
