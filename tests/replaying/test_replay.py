import html
import json
from datetime import date

import pandas as pd
import pytest

import reasonlab as rl
from reasonlab.cli import main
from reasonlab.display.wording import dollars
from tests.replaying.logs import call, log_of, of_role, two_routes
from tests.standins.replies import Said, level_of

pytestmark = pytest.mark.usefixtures("notices")


@pytest.fixture
def openai(built_in):
    return built_in("openai")


def test_each_sampled_call_has_its_logged_run_its_replays_and_sometimes_a_control(openai):
    runs = rl.replay(two_routes(), efforts=["low", "high"], per_route=10)
    settings = runs.groupby(["route", "replay_role", "effort"], observed=True)["task"].nunique()
    assert settings["tags"].to_dict() == {("control", "high"): 2, ("logged", "high"): 10, ("replay", "low"): 10}
    assert sorted(map(level_of, openai.requests)) == ["high"] * 4 + ["low"] * 20
    assert runs["request"].notna().all()
    assert of_role(runs, "logged").groupby("route")["monthly_calls"].sum().tolist() == pytest.approx([12, 12])


def test_a_route_that_is_at_the_lowest_effort_already_costs_only_its_control(openai):
    log = log_of([call(0), *(call(number, "tags", reasoning_effort="low") for number in range(10))])
    runs = rl.replay(log, efforts="low")
    assert runs.loc[runs["route"] == "tags", "replay_role"].value_counts().to_dict() == {"logged": 10, "control": 2}
    with pytest.raises(rl.InputError, match="Every setting to try is the logged one"):
        rl.replay(log[log["route"] == "tags"], efforts="low", control=0)


def test_a_month_is_the_logs_own_bill_at_its_own_cache_rate(openai):
    calls = [
        call(n, said=Said(input_tokens=2000, cached_tokens=1500, reasoning_tokens=3 ** (n % 9))) for n in range(90)
    ]
    log = log_of(calls, days=10)
    openai.respond = lambda request: Said(input_tokens=2000).to(request)
    bills = rl.project(rl.replay(log, efforts="low", per_route=20)).set_index("variant")["cost_usd"]
    price = rl.Price(*log.loc[0, ["input_price", "output_price", "cached_input_price"]])
    assert bills["logged"] == pytest.approx(3 * log["cost_usd"].sum())
    assert bills[""] == pytest.approx(270 * price.cost(2000, 12, 1500))


def test_a_short_log_is_not_blown_up_into_a_month(openai, notices):
    log = two_routes(4, days=0.01)
    runs = rl.replay(log, efforts="low").assign(score=1.0)
    assert of_role(runs, "logged")["logged_calls"].sum() == 8
    assert rl.project(runs)["calls"].tolist() == [8, 8]
    for verdict in (rl.recommend(runs, error_cost=1), rl.policy(runs, "route", error_cost=1)):
        assert "over the log" in str(verdict)
        assert "month" not in str(verdict)
    assert "a month's volume is unknown" in notices()
    runs = rl.replay(log, efforts="low", calls_per_month={"claims": 400, "tags": 8})
    assert of_role(runs, "logged").groupby("route")["monthly_calls"].sum().tolist() == [400, 8]
    with pytest.raises(rl.InputError, match="no number for the route 'tags'"):
        rl.replay(log, calls_per_month={"claims": 400})


def test_a_larger_sample_reuses_a_smaller_one_even_where_requests_repeat(openai):
    log = log_of([call(number, messages=[{"role": "user", "content": "Hi"}]) for number in range(20)])
    first = rl.replay(log, efforts="low", per_route=5, store="replay.db")
    second = rl.replay(log, efforts="low", per_route=10, store="replay.db")
    assert set(first["run_id"]) < set(second["run_id"])
    assert second["run_id"].is_unique
    assert len(openai.requests) == 12
    assert set(rl.replay(log, efforts="low", per_route=5, sample_seed=1)["task"]) != set(first["task"])


def test_a_capped_replay_stands_for_every_route(openai):
    runs = rl.replay(two_routes(30), efforts="low", max_tokens=200, max_cost=0.02, concurrency=1)
    assert runs.loc[runs["replay_role"] != "logged", "cost_usd"].sum() <= 0.02
    assert (runs.loc[(runs["status"] == "skipped") & (runs["replay_role"] == "replay"), "monthly_calls"] == 0).all()
    assert of_role(runs, "logged").groupby("route")["monthly_calls"].sum().tolist() == pytest.approx([30, 30])
    summary = rl.summarize(runs, by="route")
    assert summary["tasks"].between(2, 29).all()
    assert (summary["unranked"] == "").all()


def test_a_cap_allows_for_a_logged_limit_above_the_usual_one(built_in):
    server = built_in("anthropic")
    log = log_of(
        [call(0, api="messages", model="claude-opus-4-6", max_tokens=100_000, output_config={"effort": "high"})]
    )
    rl.replay(log, efforts="low", control=0, max_cost=2)
    assert all(body["max_tokens"] * 25e-6 <= 2 for body in server.bodies)


def test_a_grader_marks_the_logged_answers_too(openai):
    log = log_of([call(number, said=Said.at("high", answer="Yes")) for number in range(3)])
    runs = rl.replay(log, efforts="low", grader=lambda answer, task: answer == "Yes" and task["route"] == "claims")
    assert runs.groupby("replay_role")["score"].mean().to_dict() == {"control": 0, "logged": 1, "replay": 0}


def test_a_judge_marks_the_logged_answers_under_the_same_store(openai, hosted):
    server, judge = hosted(lambda request: Said("GRADE: CORRECT").to(request))
    for _ in range(2):
        runs = rl.replay(two_routes(1), efforts="low", control=0, grader=rl.graders.judge(judge), store="replay.db")
    assert (runs["judge_cost_usd"] > 0).all()
    assert len(server.requests) <= 4


def test_the_control_counts_other_answers_and_finds_an_unfaithful_replay(openai, notices):
    calls = [call(n, said=Said.at("high", answer=str(n % 2))) for n in range(8)]
    calls += [call(n, "tags", Said(answer="1", reasoning_tokens=900), reasoning_effort=None) for n in range(8)]
    openai.respond = lambda request: Said.at(level_of(request), answer="1").to(request)
    control = rl.replay_control(rl.replay(log_of(calls), efforts="low", control=1)).set_index("route")
    assert control["disagreement"].to_dict() == {"claims": 0.5, "tags": 0}
    assert control["verdict"].to_dict() == {"claims": "faithful", "tags": "not faithful"}
    assert "not faithful to the log. The control's tokens differ on 'tags'" in notices()


def test_an_unknown_effort_stays_unknown_and_its_control_sends_none(openai, notices):
    log = two_routes(2)
    runs = rl.replay(log.assign(effort=None), efforts=["low", "high"])
    assert of_role(runs, "logged")["effort"].isna().all()
    assert sorted(map(str, map(level_of, openai.requests))) == ["None"] * 2 + ["high"] * 4 + ["low"] * 4
    assert "does not give the effort of 4 sampled calls" in notices()


def test_a_model_whose_provider_is_unknown_is_called_only_where_the_user_says(hosted):
    server, model = hosted()
    log = log_of([call(number, model="m") for number in range(2)])
    with pytest.raises(rl.InputError, match="The provider of 'm' is not known"):
        rl.replay(log)
    runs = rl.replay(log, model)
    assert set(runs["model"]) == {"acme/m"}
    assert runs["cost_usd"].notna().all()
    assert sorted(map(level_of, server.requests)) == ["high", "low", "low"]


def test_a_provider_that_is_not_set_up_is_left_out(openai, notices, monkeypatch):
    log = log_of([call(0), call(1, "tags", api="messages", model="claude-opus-4-6")])
    assert set(rl.replay(log, efforts="low")["route"]) == {"claims"}
    assert "1 call to anthropic/claude-opus-4-6 cannot be replayed. No key for anthropic" in notices()
    monkeypatch.delenv("OLLAMA_BASE_URL")
    for name, message in (("ollama/qwen3", "ollama is not set up"), ("local/smollm3-3b", "would run on this machine")):
        with pytest.raises(rl.InputError, match=message):
            rl.replay(log.assign(model=name))


@pytest.mark.parametrize("gone", ["claude-sonnet-4-5", "claude-2.1"])
def test_a_model_that_was_shut_down_can_be_replayed_on_another(gone, built_in, monkeypatch, notices):
    monkeypatch.setattr("reasonlab.catalog.retirement.today", lambda: date(2030, 1, 1))
    built_in("anthropic", listing={"data": [{"id": "claude-opus-4-6"}]})
    log = log_of([call(0, api="messages", model=gone)])
    with pytest.raises(rl.InputError, match="shut down"):
        rl.replay(log)
    assert set(rl.replay(log, "anthropic/claude-opus-4-6", "low")["replay_role"]) == {"logged", "replay"}
    assert "There is no control" in notices()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"per_route": 0}, "per_route must be"),
        ({"control": 2}, "control is a share"),
        ({"calls_per_month": -1}, "calls_per_month is a number"),
        ({"tools": [len]}, "runs no tool"),
        ({"per_rout": 5}, "Did you mean 'per_route'"),
        ({"log": "log.jsonl"}, "read_traffic"),
        ({"log": pd.DataFrame({"prompt": ["Hi"]})}, "not a log"),
    ],
)
def test_bad_arguments_are_refused(openai, arguments, message):
    with pytest.raises(rl.InputError, match=message):
        rl.replay(**{"log": two_routes(1)} | arguments)
    assert not openai.requests


def test_an_estimate_needs_no_key_and_a_pilot_makes_it_exact(built_in):
    log = two_routes(10)
    free = rl.estimate(log, efforts="low", pilot=0)
    assert (free.calls, free.cost_usd) == (24, pytest.approx(24 * log["cost_usd"].mean()))
    assert "as long as the logged ones" in str(free)
    assert all(each in str(free) for each in ("No pilot was run.", "How long they would take is unknown."))
    server = built_in("openai")
    quote = rl.estimate(log, efforts="low", store="replay.db")
    runs = rl.replay(log, efforts="low", store="replay.db")
    assert len(server.requests) == 24
    assert quote.cost_usd + quote.pilot_cost_usd == pytest.approx(runs["cost_usd"].sum() - log["cost_usd"].sum())


def test_the_command_estimates_replays_and_saves(openai, capsys):
    two_routes(3)
    assert main(["replay", "log.jsonl", "-e", "low", "--estimate"]) == 0
    assert "8 calls would cost" in capsys.readouterr().out
    assert not openai.requests
    assert main(["replay", "log.jsonl", "-e", "low", "--per-route", "2", "-o", "runs.csv"]) == 0
    printed, spent = capsys.readouterr().out, rl.load("reasonlab.db")["cost_usd"].sum()
    assert "high [logged]" in printed
    assert f"The replayed calls cost {dollars(spent)}." in printed
    assert json.loads(str(rl.load("runs.csv")["request"][0]))
    assert rl.project(rl.load("runs.csv"))["calls"].tolist() == pytest.approx([6, 6])
    assert main(["replay", "log.jsonl", "-o", "log.jsonl"]) == 2


def test_a_replay_in_a_batch_costs_less_and_shows_the_same_month(openai, clock):
    log = two_routes(3)
    live, batched = (rl.replay(log, efforts="low", batch=batch, progress=False) for batch in (False, True))
    assert of_role(batched, "replay")["cost_usd"].sum() < 0.7 * of_role(live, "replay")["cost_usd"].sum()
    assert rl.project(batched)["cost_usd"].tolist() == pytest.approx(rl.project(live)["cost_usd"].tolist())


def test_a_logged_reply_is_held_to_the_schema_as_its_replay_is(openai):
    schema = {"type": "object", "properties": {"sure": {"type": "number"}}}
    asked = {"response_format": {"type": "json_schema", "json_schema": {"name": "t", "schema": schema}}}
    said = Said('{"sure": "very"}')
    openai.respond = said.to
    runs = rl.replay(log_of([call(number, said=said, **asked) for number in range(3)]), efforts="low")
    assert set(runs["status"]) == {"invalid"}
    assert runs["error"].str.contains("does not fit the schema").all()


def test_the_prices_that_a_log_was_given_hold_for_its_replays(openai):
    log, prices = two_routes(), {"openai/gpt-5.2": rl.Price(100, 1)}
    before = rl.project(rl.replay(rl.reprice(log, prices), efforts="low"))
    after = rl.project(rl.reprice(rl.replay(log, efforts="low"), prices))
    assert before["cost_usd"].tolist() == pytest.approx(after["cost_usd"].tolist())


@pytest.mark.parametrize("varies", [True, False])
def test_a_replay_with_no_price_takes_the_logs_rates_only_if_its_costs_show_them(openai, varies):
    sizes = [(100 + 50 * (number % 3), 1000 + 300 * number) if varies else (100, 1000) for number in range(8)]
    calls = [
        call(number, said=Said(input_tokens=sent, reasoning_tokens=thought, answer_tokens=0), model="acme-r1")
        | {"cost_usd": (sent + 8 * thought) / 1e6}
        for number, (sent, thought) in enumerate(sizes)
    ]
    openai.respond = Said(input_tokens=100, reasoning_tokens=10, answer_tokens=10).to
    model = rl.Model("acme-r1", rl.Provider("gateway", openai.url), efforts=["low", "high"])
    low = rl.project(rl.replay(log_of(calls), model, "low"), calls=1).set_index("effort").loc["low"]
    assert low["cost_usd"] == pytest.approx(260e-6 if varies else float("nan"), nan_ok=True)
    assert low["note"] == ("assumed prices" if varies else "no price")


def test_calls_per_month_counts_the_calls_that_failed_too(openai):
    failed = [call(number) | {"response": {"error": {"message": "Too many"}}} for number in range(6, 8)]
    log = log_of([*map(call, range(6)), *failed])
    for volume in (800, {"claims": 800}):
        bills = rl.project(rl.replay(log, efforts="low", calls_per_month=volume)).set_index("variant")["cost_usd"]
        assert bills["logged"] == pytest.approx(100 * log["cost_usd"].sum())


def test_every_verdict_names_a_route_that_could_not_be_replayed(openai):
    log = two_routes()
    log.loc[log["route"] == "tags", "request"] = pd.NA
    runs = rl.load(rl.save(rl.replay(log, efforts="low").assign(score=1.0), "runs.csv"))
    report = html.unescape(rl.write_report(runs, "report.html", error_cost=1).read_text())
    for verdict in (rl.policy(runs, "route", error_cost=1), rl.recommend(runs, error_cost=1), report):
        assert "leaves out 50% of the log's cost: the calls of 'tags'" in str(verdict)
