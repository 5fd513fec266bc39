"""Rates, in USD per million tokens: gpt-5 is 1.25 in and 10 out, Haiku 4.5 is 1 and 5, and Opus 4.8 is 5 and 25."""

import pytest

import reasonlab as rl
from tests.standins.replies import Said
from tests.standins.server import json_response

GPT, HAIKU, OPUS = "openai/gpt-5", "anthropic/claude-haiku-4-5", "anthropic/claude-opus-4-8"
STANDARD = (2000 * 1.25 + 4000 * 10) / 1e6
TASKS = [f"Question {number}" for number in range(12)]


def tier(name):
    return {"extra_body": {"service_tier": name}} if name else {}


def served_on(name):
    def respond(request):
        whole, _ = getattr(Said(input_tokens=2000, answer_tokens=4000), request.api)(request.body["model"])
        return json_response(whole | {"service_tier": name})

    return respond


@pytest.fixture
def claude_says(built_in):
    def start(**usage):
        counts = {"input_tokens": 1000, "output_tokens": 10} | usage
        body = {"content": [{"type": "text", "text": "7"}], "stop_reason": "end_turn", "usage": counts}
        built_in(
            "anthropic",
            lambda _: json_response(body),
            {"data": [{"id": "claude-haiku-4-5"}, {"id": "claude-opus-4-8"}]},
        )

    return start


def one_pass(kind, prompt, output, model=None):
    return {"type": kind, "input_tokens": prompt, "output_tokens": output, "model": model}


def bill(model, **options):
    row = rl.sweep("q", model, "low", **options).iloc[0]
    return row.cost_usd, row.cost_source


@pytest.mark.parametrize("api", ["chat", "responses"])
@pytest.mark.parametrize(
    ("asked", "served", "factor"),
    [
        ("flex", "flex", 0.5),
        ("priority", "priority", 2),
        ("fast", "priority", 2),
        ("priority", "default", 1),
        (None, "priority", 2),
        ("flex", None, 1),
        ("priority", None, 2),
        ("batch", None, 1),
        ("batch", "batch", 1),
        (None, None, 1),
    ],
)
def test_a_call_is_priced_by_the_tier_that_served_it_and_gets_no_unconfirmed_discount(
    built_in, api, asked, served, factor
):
    built_in("openai", served_on(served))
    assert bill(GPT, api=api, **tier(asked)) == (pytest.approx(STANDARD * factor), "listed")


def test_a_streams_tier_is_read(built_in):
    built_in("openai", Said(input_tokens=2000, answer_tokens=4000, extra={"service_tier": "flex"}).to)
    assert bill(GPT, api="chat")[0] == pytest.approx(STANDARD / 2)


def test_a_tier_with_no_listed_price_is_marked_and_announced(built_in, notices):
    built_in("openai", served_on("scale"))
    assert bill(GPT, **tier("scale")) == (pytest.approx(STANDARD), "assumed")
    assert "No price is listed for openai/gpt-5 on the 'scale' tier" in notices()
    assert "'scale' tier" in str(rl.estimate(TASKS, GPT, "low", pilot=0, **tier("scale")))


def test_the_users_price_holds_on_any_tier(built_in):
    built_in("openai", served_on("flex"))
    assert bill(rl.Model("gpt-5", "openai", price=rl.Price(1, 1)), **tier("flex")) == (pytest.approx(0.006), "assumed")


@pytest.mark.parametrize(
    ("usage", "factor"), [({"speed": "fast", "service_tier": "standard"}, 2), ({"speed": "standard"}, 1)]
)
def test_anthropics_fast_mode(claude_says, usage, factor):
    claude_says(**{"service_tier": "standard"} | usage)
    assert bill(OPUS, extra_body={"speed": "fast"})[0] == pytest.approx(factor * (1000 * 5 + 10 * 25) / 1e6)


def test_cache_writes_for_an_hour_cost_twice_the_input_and_others_a_quarter_more(claude_says):
    lifetimes = {"ephemeral_5m_input_tokens": 2000, "ephemeral_1h_input_tokens": 6000}
    claude_says(cache_creation_input_tokens=8000, cache_creation=lifetimes)
    assert bill(HAIKU)[0] == pytest.approx((1000 + 2000 * 1.25 + 6000 * 2 + 10 * 5) / 1e6)


@pytest.mark.parametrize(
    ("iterations", "micro_usd"),
    [
        ([one_pass("compaction", 30_000, 200), one_pass("message", 1000, 10, "its-own-name")], 31_000 + 210 * 5),
        ([one_pass("advisor_message", 500, 100, "claude-opus-4-8"), one_pass("message", 1000, 10)], 5000 + 1050),
        (
            [
                one_pass("message", 900, 20, "claude-haiku-4-5"),
                one_pass("fallback_message", 1000, 10, "claude-opus-4-8"),
            ],
            1000 + 5250,
        ),
        ([one_pass("fallback_message", 1000, 10, "claude-opus-4-8")], 5250),
    ],
)
def test_each_iteration_is_billed_at_the_price_of_the_model_that_ran_it(claude_says, iterations, micro_usd):
    claude_says(iterations=iterations)
    assert bill(HAIKU) == (pytest.approx(micro_usd / 1e6), "listed")


def test_an_iteration_by_a_model_with_no_price_makes_the_cost_unknown(claude_says):
    iterations = [one_pass("advisor_message", 500, 100, "unheard-of"), one_pass("message", 1000, 10)]
    claude_says(iterations=iterations)
    assert rl.sweep("q", HAIKU, "low").cost_usd.isna().all()


@pytest.mark.parametrize(
    ("asked", "served"),
    [(None, "priority"), ("flex", "default"), ("flex", "flex"), ("batch", None), ("priority", "priority")],
)
def test_the_cap_holds_on_whichever_tier_serves_the_calls(built_in, notices, asked, served):
    built_in("openai", served_on(served))
    runs = rl.sweep(TASKS, GPT, "low", max_tokens=4001, max_cost=0.2, concurrency=12, **tier(asked))
    assert 0.1 < runs.cost_usd.sum() <= 0.2


@pytest.mark.parametrize(
    ("model", "asked", "served", "micro_usd"),
    [
        (OPUS, "us", "us", 1.1 * 5250),
        (OPUS, None, "us", 1.1 * 5250),
        (OPUS, "us", None, 1.1 * 5250),
        (OPUS, None, "global", 5250),
        (OPUS, None, None, 5250),
        (HAIKU, None, "us", 1050),
    ],
)
def test_recent_claude_models_cost_a_tenth_more_in_the_us_only(claude_says, model, asked, served, micro_usd):
    claude_says(inference_geo=served)
    row = rl.sweep("q", model, "low", extra_body={"inference_geo": asked} if asked else None).iloc[0]
    assert row.cost_usd == pytest.approx(micro_usd / 1e6)
    assert rl.Price(row.input_price, row.output_price).cost(1000, 10) == pytest.approx(row.cost_usd)


def test_the_cap_holds_where_a_workspace_runs_in_the_us_by_default(claude_says, notices):
    claude_says(input_tokens=10, output_tokens=4000, inference_geo="us")
    runs = rl.sweep(TASKS, OPUS, "low", max_tokens=4000, max_cost=0.42, concurrency=12)
    assert 0.3 < runs.cost_usd.sum() <= 0.42


def test_a_run_with_cache_writes_keeps_its_cost_at_its_own_price(claude_says, tmp_path):
    lifetimes = {"ephemeral_5m_input_tokens": 2000, "ephemeral_1h_input_tokens": 6000}
    claude_says(cache_read_input_tokens=500, cache_creation_input_tokens=8000, cache_creation=lifetimes)
    rl.sweep("q", HAIKU, "low", store=tmp_path / "runs.db")
    stored = rl.sweep("q", HAIKU, "low", store=tmp_path / "runs.db")
    row = stored.iloc[0]
    assert (row.cache_write_tokens, row.cache_write_1h_tokens) == (8000, 6000)
    assert (row.cache_write_price, row.cache_write_1h_price) == (1.25, 2)
    own = rl.Price(1, 5, 0.1, cache_write=1.25, cache_write_1h=2)
    assert rl.reprice(stored, {HAIKU: own}).cost_usd[0] == pytest.approx(row.cost_usd)
    assert bill(rl.Model("claude-haiku-4-5", "anthropic", price=own))[0] == pytest.approx(row.cost_usd)


@pytest.mark.parametrize(
    ("earlier", "planned", "factor"), [(None, "flex", 0.5), ("flex", None, 1), ("flex", "fast", 2)]
)
def test_an_estimate_from_earlier_runs_is_at_the_tier_asked(built_in, earlier, planned, factor):
    built_in("openai", served_on(earlier))
    runs = rl.sweep(TASKS, GPT, "low", **tier(earlier))
    estimate = rl.estimate(TASKS, GPT, "low", runs=runs, **tier(planned))
    assert estimate.cost_usd == pytest.approx(len(TASKS) * STANDARD * factor)


@pytest.mark.parametrize(("name", "high"), [(None, "$1.00"), ("flex", "$0.50"), ("priority", "$2.00")])
def test_a_pilots_cost_is_foretold_at_the_tier_asked(built_in, name, high):
    built_in("openai")
    assert high in str(rl.estimate(TASKS, GPT, "low", pilot=0, **tier(name)))
