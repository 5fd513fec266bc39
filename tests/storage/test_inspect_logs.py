"""What Inspect's mock model cannot show: older releases, providers' ways, mixed folders and damage."""

import json
import random
import shutil
import struct
import subprocess
import sys
import zipfile
from pathlib import Path

import pandas as pd
import pytest

import reasonlab as rl
from tests.storage.logs import MODEL, TAGGED, inspect_log, sample, usage

TOKENS = ["input_tokens", "cached_tokens", "output_tokens", "reasoning_tokens"]


def only_run(*arguments, **options):
    (run,) = rl.load(inspect_log("log.eval", *arguments, **options)).astype(object).to_dict("records")
    return {name: None if pd.isna(value) else value for name, value in run.items()}


def test_what_the_log_lacks_is_na():
    run = only_run(sample(scores=None))
    lacking = ["cached_tokens", "reasoning_tokens", "answer_tokens", "latency_s", "cost_usd", "score", "started_at"]
    assert [run[name] for name in lacking] == [None] * len(lacking)
    assert (run["effort"], run["repeat"], run["task"]) == ("auto", 0, "quiz/1")


@pytest.mark.parametrize(
    ("created", "used", "tokens"),
    [
        ("2026-10-01", usage(10, 5, input_tokens_cache_read=90, total_tokens=105), [100, 90, 5, None]),
        ("2025-10-01", usage(50, 5, input_tokens_cache_read=40, total_tokens=95), [90, 40, 5, None]),
        ("2025-10-01", usage(100, 5, input_tokens_cache_read=90), [100, 90, 5, None]),
        ("2026-10-01", usage(10, 50, reasoning_tokens=40), [10, None, 50, 40]),
        ("2025-10-01", usage(10, 50, reasoning_tokens=40, total_tokens=100), [10, None, 90, 40]),
        ("2025-10-01", usage(10, 50, total_tokens=100), [10, None, 90, 40]),
        ("2026-10-01", usage(10, 5, reasoning_tokens=40, total_tokens=None), [10, None, 45, 40]),
        ("2026-10-01", usage(0, 0), [None] * 4),
    ],
    ids=["cache apart", "old Anthropic", "old OpenAI", "within", "Gemini", "only a total", "no total", "no usage"],
)
def test_tokens(created, used, tokens):
    run = only_run(sample(used=used), created=created)
    assert [run[name] for name in TOKENS] == tokens


def test_graders_in_a_log_from_before_spans():
    def call(model, used, seconds):
        return {"event": "model", "model": model, "output": {"usage": used, "time": seconds}}

    scorer = {"event": "step", "type": "scorer"}
    grading = [call(MODEL, usage(100, 9, total_cost=0.5), 7), call("acme/judge", usage(total_cost=2), 7)]
    events = [
        call(MODEL, usage(total_cost=0.25), 2),
        scorer | {"action": "begin"},
        *grading,
        scorer | {"action": "end"},
    ]
    totals = {MODEL: usage(110, 14, total_cost=0.75), "acme/judge": usage(total_cost=2)}
    run = only_run(sample(events=events, model_usage=totals))
    names = ["input_tokens", "output_tokens", "latency_s", "cost_usd", "judge_cost_usd"]
    assert [run[name] for name in names] == [10, 5, 2, 0.25, 2.5]


@pytest.mark.parametrize(
    ("thought", "reasoning", "kind"),
    [
        ({"reasoning": "attachment://a1"}, "Two and two.", "full"),
        ({"reasoning": "gAAAA==", "summary": "Added.", "redacted": True}, "Added.", "summary"),
        ({"reasoning": "gAAAA==", "redacted": True}, "", "hidden"),
    ],
)
def test_reasoning(thought, reasoning, kind):
    content = [{"type": "reasoning"} | thought, {"type": "text", "text": "4"}]
    run = only_run(sample(content=content, attachments={"a1": "Two and two."}))
    assert (run["reasoning"], run["reasoning_kind"], run["answer"]) == (reasoning, kind, "4")


@pytest.mark.parametrize(
    ("config", "effort", "budget", "variant"),
    [
        ({"reasoning_effort": "none"}, "off", None, ""),
        ({"effort": "max"}, "max", None, ""),
        ({"effort": "max", "reasoning_effort": "low"}, "low", None, "effort=max"),
        ({"reasoning_tokens": 4096}, "auto", 4096, ""),
        ({"reasoning_tokens": 0}, "off", None, ""),
        ({"reasoning_effort": "ultra"}, "auto", None, "reasoning_effort=ultra"),
        ({"extra_body": {"reasoning": {"effort": "high"}}}, "high", None, ""),
        ({"response_schema": {"properties": {"effort": "high"}}}, "auto", None, ""),
    ],
)
def test_effort(config, effort, budget, variant):
    call = {"event": "model", "model": MODEL, "config": config, "output": {}}
    for run in (
        only_run(sample(), config=config),
        only_run(sample(), model_generate_config=config),
        only_run(sample(events=[call])),
    ):
        assert (run["effort"], run["thinking_budget"], run["variant"]) == (effort, budget, variant)


@pytest.mark.parametrize(
    ("value", "score"), [("I", 0), ("P", 0.5), ("N", 0), (True, 1), ("No", 0), ("0.25", 0.25), (float("nan"), None)]
)
def test_a_score(value, score):
    runs = rl.load(inspect_log("log.json", sample(1), sample(2, value=value)))
    assert runs["score"].fillna(-1).tolist() == [1, -1 if score is None else score]


@pytest.mark.parametrize("text", TAGGED)
def test_think_tags_are_not_left_in_the_answer(text):
    for logged in (
        sample(content=text),
        sample(content=[{"type": "text", "text": text}]),
        sample(output={"completion": text}),
    ):
        run = only_run(logged | {"input": [{"role": "user", "content": text}]})
        assert (run["prompt"], run["reasoning"], run["answer"]) == (text, "Add.", "4")


def test_budgets_and_servers_are_settings_of_their_own():
    for name, budget, host in (("a", 128, "one"), ("b", 8192, "one"), ("c", 8192, "two")):
        url = f"https://me:sk-1@{host}.example/v1/?key=sk-2"
        inspect_log(f"logs/{name}.eval", sample(), config={"reasoning_tokens": budget}, model_base_url=url)
    runs = rl.load("logs")
    assert runs[["thinking_budget", "server", "variant", "repeat"]].values.tolist() == [
        [128, "https://one.example/v1", "", 0],
        [8192, "https://one.example/v1", "", 0],
        [8192, "https://two.example/v1", "", 0],
    ]
    assert len(rl.summarize(runs)) == 3


def test_a_rating_out_of_ten_is_kept_and_is_not_the_score(notices):
    assert only_run(sample(value=7))["score"] is None
    assert "no scorer gives numbers from 0 to 1" in notices()
    run = only_run(sample(value={"stars": 7, "right": "C"}))
    assert (run["score"], run["score_match_stars"]) == (1, 7)
    assert "`score` comes from 'match_right'" in notices()


def test_the_scorer_that_all_logs_share_is_the_score(notices):
    inspect_log("logs/a.eval", sample(scores={"judge": {"value": "I"}, "match": {"value": "C"}}))
    inspect_log("logs/b.eval", sample(), config={"reasoning_effort": "low"})
    assert rl.load("logs")["score"].tolist() == [1, 1]


def test_a_folder_of_several_tasks_and_settings():
    for task, limit in (("quiz", 100), ("exam", 200)):
        for effort in ("low", "high"):
            config = {"reasoning_effort": effort, "max_tokens": limit}
            inspect_log(f"logs/{task}/{effort}.eval", sample(1), sample(2), config=config, task=task)
    Path("logs/logs.json").write_text('{"a.eval": {"eval": {"model": "x"}}}')
    Path("logs/notes.txt").write_text("not a log")
    assert rl.summarize(rl.load("logs"))[["effort", "variant", "tasks"]].values.tolist() == [
        ["low", "", 4],
        ["high", "", 4],
    ]


def test_other_options_make_a_variant_and_the_same_ones_a_repeat():
    for name, temperature in (("a", 0), ("b", 1), ("c", 1)):
        inspect_log(f"logs/{name}.json", sample(), config={"temperature": temperature, "top_p": 1, "timeout": name})
    runs = rl.load("logs")
    assert runs[["variant", "repeat"]].values.tolist() == [
        ["temperature=0", 0],
        ["temperature=1", 0],
        ["temperature=1", 1],
    ]


@pytest.mark.parametrize("names", ["az", "za"])
def test_logs_of_one_second_are_repeats_in_the_order_they_ran(names):
    for tenths, name in enumerate(names):
        inspect_log(f"logs/{name}.eval", sample(started_at=f"2026-10-01T10:00:00.{tenths}+00:00"))
    assert rl.load("logs")[["repeat", "log"]].values.tolist() == [[0, f"{names[0]}.eval"], [1, f"{names[1]}.eval"]]


@pytest.mark.parametrize(
    ("failed_at", "retried_at"),
    [
        ("2026-10-01", "2026-10-02"),
        ("2026-10-01T20:00:00+09:00", "2026-10-01T12:00:00+00:00"),
        ("2026-11-01T01:50:00-04:00", "2026-11-01T01:10:00-05:00"),
    ],
)
def test_a_retry_replaces_the_log_that_failed(notices, failed_at, retried_at):
    failed = sample(2, error={"message": "Timed out"})
    inspect_log("logs/z.eval", sample(1), failed, status="error", task_id="same", created=failed_at)
    inspect_log("logs/a.eval", sample(1), sample(2), task_id="same", created=retried_at)
    assert rl.load("logs")["status"].tolist() == ["ok", "ok"]
    assert notices() == "Left out 2 runs that a later log of the same evaluation also has."


def test_an_unfinished_log_opens_and_says_so(notices):
    assert only_run(sample(), status="started")["score"] == 1
    assert "did not finish: its status is 'started'" in notices()


def test_shuffled_options_are_still_one_task_graded_alike():
    inspect_log("logs/a.eval", sample(choices=["3", "4"], target="B"), config={"effort": "low"})
    inspect_log("logs/b.eval", sample(choices=["4", "3"], target="A"), config={"effort": "high"})
    runs = rl.load("logs")
    assert runs[["task", "expected"]].values.tolist() == [["quiz/1", "4"]] * 2
    assert rl.recommend(runs).setting is not None


def test_no_credential_is_copied_and_no_column_of_ours_is_displaced(notices):
    config = {"extra_headers": {"x-team": "sk-123"}, "extra_body": {"api_key": "sk-456"}}
    metadata = {"score": 9, "steps": 3, "topic": "sums \ud83d"}
    runs = rl.load(inspect_log("log.eval", sample(metadata=metadata), config=config, model_args={"token": "sk-789"}))
    assert "sk-" not in runs.to_csv()
    assert runs[["score", "source_score", "source_steps"]].values.tolist() == [[1, 9, 3]]
    assert rl.load(rl.save(runs, "runs.parquet")).equals(runs)


def test_a_store_may_still_be_named_json():
    shutil.copyfile(Path(__file__).parents[2] / "notebooks/recorded.db", "runs.json")
    assert len(rl.load("runs.json")) > 100


def test_inspect_itself_is_not_needed():
    inspect_log("log.eval", sample())
    code = "import sys, reasonlab; sys.modules['inspect_ai'] = None; reasonlab.load('log.eval')"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("a.eval", b"", "a.eval is damaged, or is not an Inspect log"),
        ("a.eval", b"PK\x05\x06" + bytes(18), "has no header.json"),
        ("a.json", b'{"eval": {"model": ', "a.json is damaged, or is not JSON"),
        ("a.json", b"[" * 100_000, "a.json is damaged, or is not JSON"),
        ("a.json", b'[{"task": 1}]', "neither an Inspect log nor promptfoo's output"),
        ("a.json", b'{"eval": {"model": "m", "task": "t"}}', "holds no runs"),
        ("a.json", b'{"eval": {"model": "m", "task": "t"}, "samples": [{}]}', "the field 'id' is missing"),
    ],
    ids=range(7),
)
def test_a_file_that_is_no_log(name, data, message):
    Path(name).write_bytes(data)
    with pytest.raises(rl.InputError, match=message):
        rl.load(name)


def test_a_folder_with_no_log():
    with pytest.raises(rl.InputError, match="has no Inspect log and no promptfoo output"):
        rl.load(".")


def test_any_damage_to_an_archive_is_an_input_error_or_harmless():
    whole = inspect_log("log.eval", sample(1), sample(2)).read_bytes()
    expected, rng = rl.load("log.eval"), random.Random(0)
    for position in rng.sample(range(len(whole)), 150):
        for data in (whole[:position], whole[:position] + bytes([whole[position] ^ 255]) + whole[position + 1 :]):
            Path("log.eval").write_bytes(data)
            try:
                loaded = rl.load("log.eval")
            except rl.InputError:
                continue
            assert loaded.equals(expected)


def with_declared_size(path, size):
    data = bytearray(path.read_bytes())
    start = data.find(b"PK\x01\x02")
    while (start := data.find(b"PK\x01\x02", start + 1)) > 0:
        struct.pack_into("<I", data, start + 24, size)
    path.write_bytes(data)
    return path


@pytest.mark.parametrize(
    ("count", "size", "message"),
    [
        (1, 300_000_000, "samples/0_epoch_1.json in log.eval unpacks to more than the limit of 200 MB"),
        (30, 150_000_000, "^log.eval unpacks to more than the limit of 4,000 MB"),
        (1, 10, "log.eval is damaged"),
    ],
)
def test_sizes_are_checked_before_anything_is_unpacked(count, size, message):
    with pytest.raises(rl.InputError, match=message):
        rl.load(with_declared_size(inspect_log("log.eval", *map(sample, range(count))), size))


def test_a_sample_that_is_not_json_is_named():
    with zipfile.ZipFile(inspect_log("logs/log.eval"), "a") as archive:
        archive.writestr("samples/7_epoch_1.json", json.dumps(sample(7))[:-9])
    with pytest.raises(rl.InputError, match=r"samples/7_epoch_1\.json is not JSON"):
        rl.load("logs")


@pytest.mark.parametrize("kind", ["time", "working", "cost", "operator", "custom", "token", "context"])
def test_a_sample_that_a_limit_stopped_is_truncated(kind):
    limit = {"type": kind, "limit": 1}
    runs = rl.load(inspect_log("log.eval", sample(1, limit=limit), sample(2, "", limit=limit)))
    assert runs["status"].tolist() == ["truncated"] * 2


def test_an_invalidated_sample_has_no_score(notices):
    withdrawn = sample(2, invalidation={"author": "ann", "reason": "leaked"})
    runs = rl.load(inspect_log("log.eval", sample(1, value="I"), withdrawn))
    assert (runs["status"].tolist(), runs["score"].isna().tolist()) == (["ok", "skipped"], [False, True])
    assert "leaked" in runs["error"][1]
    assert "1 invalidated sample of log.eval" in notices()


def test_a_chunked_log_is_named_as_one():
    with zipfile.ZipFile(inspect_log("log.eval"), "a") as archive:
        archive.writestr("samples/1_epoch_1/events/0.json", "[]")
        archive.writestr("samples/1_epoch_1/sample.json", "{}")
    with pytest.raises(rl.InputError, match="chunked form"):
        rl.load("log.eval")
