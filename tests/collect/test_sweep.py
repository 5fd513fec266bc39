import asyncio
import json
import re
import ssl
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
import trustme

import reasonlab as rl
from reasonlab.runs.table import COLUMNS, RATES
from tests.standins.replies import DONE, Said, delta, obliging
from tests.standins.server import Response, json_response


@pytest.mark.parametrize("api", ["chat", "responses", "messages"])
@pytest.mark.parametrize("stream", [True, False])
def test_a_row_per_call_on_every_route(hosted, api, stream):
    _, model = hosted(api=api)
    runs = rl.sweep(["a?", "b?"], model, repeats=2, expected="no", stream=stream)
    assert list(runs.columns.drop(["final_answer", *RATES])) == list(COLUMNS)
    assert list(runs.dtypes.drop(["final_answer", *RATES])) == list(COLUMNS.values())
    assert list(zip(runs.prompt, runs["repeat"], runs.effort, strict=True))[:3] == [
        ("a?", 0, "low"),
        ("a?", 0, "high"),
        ("a?", 1, "low"),
    ]
    assert list(runs.output_tokens) == [22, 102] * 4
    assert list(runs.cost_usd) == pytest.approx([240e-6, 1040e-6] * 4)
    assert (runs.reasoning_tokens + runs.answer_tokens).equals(runs.output_tokens)
    assert (set(runs.model), set(runs.served_model), set(runs.api), set(runs.score)) == ({"acme/m"}, {"m"}, {api}, {1})
    assert runs.run_id.is_unique


@pytest.mark.parametrize("api", ["chat", "responses", "messages"])
def test_the_three_times_follow_the_stream_and_leave_out_queueing(hosted, clock, api):
    _, model = hosted(lambda request: Response(clock.paced(Said.at("low", pause=1).to(request).chunks)), api=api)
    runs = rl.sweep("q", model, concurrency=1)
    assert runs[["first_token_s", "first_answer_s", "latency_s"]].to_numpy().tolist() == [[1, 2, 3]] * 2
    assert (clock.elapsed, runs.started_at[0] < runs.started_at[1]) == (6, True)


def test_it_works_inside_a_running_event_loop(hosted):
    async def cell():
        return rl.sweep("q", hosted()[1])

    assert set(asyncio.run(cell()).status) == {"ok"}


def test_task_ids_come_from_content_not_position(hosted):
    _, model = hosted()
    one, other = (
        rl.plan(prompts, model, "low").set_index("prompt").task for prompts in (["a b", "a  b"], ["a  b", "a b"])
    )
    assert one.is_unique
    assert one.to_dict() == other.to_dict()


def test_own_columns_are_carried_and_renamed_where_they_clash(hosted, notices):
    server, model = hosted()
    tasks = pd.DataFrame(
        {"task": [7], "prompt": ["q"], "expected": [1234.0], "system": ["Be brief."], "model": ["mine"], "topic": ["x"]}
    )
    row = rl.sweep(tasks, model, "low", system="Be kind.").iloc[0]
    assert (row.task, row.expected, row.model, row.source_model, row.topic) == ("7", "1234", "acme/m", "mine", "x")
    assert server.bodies[0]["messages"][0] == {"role": "system", "content": "Be kind.\n\nBe brief."}


def test_repeat_k_sends_seed_plus_k(hosted):
    assert [json.loads(body)["seed"] for body in rl.plan("q", hosted()[1], "low", seed=5, repeats=3).request] == [
        5,
        6,
        7,
    ]


def test_variants_name_the_options(hosted):
    _, model = hosted()

    def variant(**options):
        return rl.plan("q", model, **options).variant[0]

    assert (variant(), variant(seed=1), variant(temperature=0), variant(system="a", label="terse")) == (
        "",
        "",
        "temperature=0.0",
        "terse",
    )
    assert variant(system="a") != variant(system="b")


def test_plan_is_exactly_what_sweep_sends(hosted):
    server, model = hosted(extra_body={"top_p": 0.5})
    options = {"max_tokens": 200, "system": "s", "concurrency": 1}
    Path("t.txt").write_text("a\nb")
    planned = rl.plan(Path("t.txt"), model, **options)
    assert not server.requests
    rl.sweep(Path("t.txt"), model, **options)
    assert [json.loads(body) for body in planned.request] == server.bodies


@pytest.mark.parametrize(
    ("chunks", "status", "score"),
    [
        ([delta(reasoning="r"), delta("length")], "truncated", 0),
        ([delta(content="No, beca"), delta("length")], "truncated", 0),
        ([delta(content="Answer: no\n\nTo see why"), delta("length")], "truncated", 1),
        ([delta(content="<think>no."), delta("stop")], "empty", 0),
        ([delta(refusal="I cannot."), delta("stop")], "refused", 0),
        ([delta("content_filter")], "refused", 0),
    ],
)
def test_a_reply_without_a_whole_answer_has_its_own_status_and_a_score(hosted, notices, chunks, status, score):
    _, model = hosted(lambda _: Response([*chunks, DONE]))
    (row,) = rl.sweep("q", model, "low", expected="no").itertuples()
    assert (row.status, row.score, row.attempts) == (status, score, 1)
    assert row.error in notices()


def test_missing_usage_is_unknown_not_zero(hosted):
    _, model = hosted(lambda _: Response([delta(content="a"), DONE]))
    assert (
        rl.sweep("q", model)[["input_tokens", "output_tokens", "reasoning_tokens", "cost_usd", "score"]]
        .isna()
        .all(axis=None)
    )


def test_a_server_that_ignores_the_schema_is_found_out(hosted, notices):
    _, model = hosted(lambda request: Said(request.prompt).to(request))
    runs = rl.sweep(['{"n": 1}', "prose", "[]"], model, "low", schema={"type": "object"})
    assert list(runs.error.notna()) == [False, True, True]


def test_levels_that_all_think_alike_get_a_notice(hosted, notices):
    rl.sweep("q", hosted()[1], repeats=3)
    assert not notices()
    rl.sweep("q", hosted(Said.at("low").to)[1], repeats=3)
    assert "effort may have no effect" in notices()


def test_duplicate_prompts_run_once_unless_they_have_their_own_ids(hosted, notices):
    _, model = hosted()
    assert len(rl.sweep(["q", "q"], model, "low")) == 1
    assert "duplicate" in notices()
    twins = pd.DataFrame({"task": ["a", "b"], "prompt": "q"})
    assert [rl.sweep(twins, model, "low", store="s.db").run_id.nunique() for _ in range(2)] == [2, 2]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"models": "venice/kimi-k2-5"}, "Set VENICE_API_KEY"),
        ({"models": "vennice/kimi-k2-5"}, "Did you mean 'venice'"),
        ({"models": "venice/openai-gtp-52"}, "Did you mean 'openai-gpt-52'"),
        ({"models": "local/smolm3-3b"}, "Did you mean 'smollm3-3b'"),
        ({"models": "gpt-5.2"}, "Did you mean 'openai/gpt-5.2'"),
        ({"efforts": ["hgih"]}, "Did you mean 'high'"),
        ({"efforts": []}, "No efforts"),
        ({"efforts": 3}, "Unknown effort 3"),
        ({"prompts": []}, "no prompts"),
        ({"prompts": ["a", " "]}, "Prompt 2 is empty"),
        ({"prompts": "tasks.csv"}, "pass Path"),
        ({"prompts": [[{"role": "user"}]]}, "role and content"),
        ({"prompts": pd.DataFrame({"task": ["t", "t"], "prompt": ["a", "b"]})}, "same task id"),
        ({"expected": ["a", "b"]}, "1 prompts but 2 expected"),
        ({"repeats": 0}, "repeats must be"),
        ({"repeats": 10**7}, "the limit is 1,000,000"),
        ({"max_cost": float("nan")}, "max_cost must be"),
        ({"api": "chats"}, "Did you mean 'chat'"),
        ({"schema": {"type": "objekt"}}, "not a valid JSON schema"),
        ({"grader": rl.graders.exact}, "Call it"),
        ({"grader": rl.graders.exact()}, "tasks have none"),
        ({"extra_body": {"reasoning_effort": "low"}}, "Use efforts="),
        ({"extra_body": {"reasoning": "low"}}, "Use efforts="),
        ({"extra_body": {"chat_template_kwargs": {"enable_thinking": False}}}, "Use efforts="),
        ({"extra_body": {"max_completion_tokens": 5}}, "Use max_tokens="),
        ({"extra_body": {"seed": 5}, "seed": 1}, "given both"),
        ({"extra_body": {"x": {1, 2}}}, "JSON values"),
    ],
)
def test_bad_input_is_refused_before_anything_is_sent(hosted, notices, arguments, message):
    server, model = hosted()
    models = [model, *([arguments["models"]] if "models" in arguments else [])]
    with pytest.raises(rl.InputError, match=message):
        rl.sweep(**{"prompts": "q"} | arguments | {"models": models})
    assert not server.requests


def test_a_name_that_the_listing_lacks_suggests_the_nearest(shannon):
    with pytest.raises(rl.InputError, match="Did you mean 'Kimi-K3-3BIT-REAP'"):
        rl.sweep("q", "shannon/kimi-k3-3bit")


def test_a_missing_extra_gives_the_install_command(monkeypatch):
    monkeypatch.setattr("reasonlab.local.weights.find_spec", lambda name: None)
    with pytest.raises(rl.ReasonlabError, match=r'pip install "\.\[local\]"'):
        rl.sweep("q", "local/smollm3-3b")


def test_a_key_appears_nowhere(hosted, notices):
    _, model = hosted(lambda request: json_response({"error": "x" * 570 + " " + request.headers["authorization"]}, 401))
    runs = rl.sweep("q", model, store="runs.db")
    in_url = rl.Provider("p", "https://me:acme-secret-key@example.com/v1?key=acme-secret-key")
    seen = [
        repr(model),
        str(model.provider),
        repr(in_url),
        runs.to_csv(),
        notices(),
        Path("runs.db").read_text("latin-1"),
    ]
    assert "[key]" in runs.error[0]
    assert "acme-sec" not in "".join(seen)


def test_the_proxy_in_the_environment_is_used(serve, closed_url, monkeypatch):
    proxy = serve()
    monkeypatch.setenv("HTTP_PROXY", proxy.url.removesuffix("/v1"))
    assert rl.sweep("q", rl.Model("m", rl.Provider("p", closed_url)), "low").status[0] == "ok"
    assert proxy.requests[0].path == f"{closed_url}/chat/completions"


def test_the_certificate_authority_in_the_environment_is_used(serve, notices, monkeypatch):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    model = rl.Model("m", rl.Provider("p", serve(obliging, tls=context).url))
    assert "CERTIFICATE_VERIFY_FAILED" in rl.sweep("q", model, "low", retries=0).error[0]
    monkeypatch.setenv("SSL_CERT_FILE", "ca.pem")
    with pytest.raises(rl.InputError, match="SSL_CERT_FILE"):
        rl.sweep("q", model, "low")
    authority.cert_pem.write_to_path("ca.pem")
    assert rl.sweep("q", model, "low").status[0] == "ok"


def test_collecting_loads_no_plotting_or_widget_library():
    code = "import sys, reasonlab; reasonlab.sweep; print({'matplotlib', 'ipywidgets', 'scipy'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "set()\n"


def test_the_progress_bar_shows_no_faster_rate_than_the_server_allows(hosted, capsys):
    _, model = hosted(Said(pause=0.4).to)
    rl.sweep("q", model, concurrency=1, progress=True)
    units = re.findall(r"\d(s/call|call/s)", capsys.readouterr().err)
    assert set(units) == {"s/call"}
