"""The work that made store_format_1_full.sql, when e624ef9 ran it against a stand-in that was its proxy."""

import pandas as pd

import reasonlab as rl
from tests.standins import thinker
from tests.standins.replies import Said, level_of
from tests.standins.tools import calling

URL = "http://llm.invalid/v1"
PRICE = rl.Price(1, 10)
ACME = rl.Provider("acme", URL)
MODEL = rl.Model("m", ACME, efforts=["low", "high"], price=PRICE)
JUDGE = rl.Model("judge", rl.Provider("openrouter", URL), efforts=["low"], price=PRICE)
THINKER = rl.Model("m", rl.Provider("llamacpp", URL), efforts={"high": 100}, price=PRICE)
SUM = pd.DataFrame({"prompt": ["6 x 7?"], "expected": ["42"], "system": " Count. ", "steps": [None], "server": "mine"})
HISTORY = [
    {"role": "developer", "content": [{"type": "text", "text": "Count.", "cache_control": {"type": "ephemeral"}}]},
    {"role": "user", "content": "6 x 6?"},
    {"role": "assistant", "content": "<think>Easy.</think>36"},
    {"role": "user", "content": "And 6 x 7?"},
]
SHAPED = {"system": "Be brief.", "max_tokens": 9000, "temperature": 0.5, "seed": 0, "extra_body": {"top_p": 0.9}}


def respond(request):
    if request.api == "tokenize" or "settles" in str(request.body):
        return thinker.respond(request)
    if "tools" in request.body:
        return calling(("stock", {}))(request)
    return Said.at(level_of(request), answer="VERDICT: CORRECT" if "judge" in str(request.body) else "42").to(request)


def stock():
    return 42


def twice(task, ask):
    return ask(ask(task["prompt"]).answer + "?")


def hosted(provider, model, api="chat"):
    return rl.Model(model, rl.Provider(provider, URL, api=api), efforts=["low"], price=PRICE)


def plain_runs(store):
    options = {"store": store, "progress": False}
    others = [hosted("openai", "gpt-5.2", "responses"), hosted("anthropic", "claude-opus-4-6", "messages")]
    twins = [{"task": name, "prompt": "twin", "expected": "42"} for name in "ab"]
    return [
        rl.sweep(SUM, MODEL, grader=rl.graders.numeric(), **options),
        rl.sweep("shaped", [MODEL, *others, hosted("venice", "kimi-k2-5")], "low", repeats=2, **SHAPED, **options),
        rl.sweep([HISTORY], others[1], label="talk", **options),
        rl.sweep(twins, MODEL, "low", schema={"type": "integer"}, stream=False, **options),
        rl.sweep("secret", MODEL, "low", extra_body={"api_key": "sk-0123456789"}, **options),
        rl.sweep("settles", THINKER, ["high", "auto"], expected="42", **options),
    ]


def verdicts(store):
    runs = rl.sweep("judged", MODEL, grader=rl.graders.judge(JUDGE), store=store, progress=False)
    return [runs, rl.grade(runs, rl.graders.judge(JUDGE, "It must be 42."), store=store)]


def probes(store):
    runs = rl.sweep("settles", THINKER, "high", expected="42", store=store, progress=False)
    return [rl.probe(runs, cuts=2, models=THINKER, store=store, progress=False)]


def steps(store):
    options = {"expected": "42", "store": store, "progress": False}
    return [rl.sweep("a", MODEL, "low", tools=[stock], **options), rl.sweep("b", MODEL, "low", solver=twice, **options)]
