"""Wherever a key is given and whoever repeats it, it reaches nothing but its own server."""

import base64
import gzip
import json
import os
import random
import string
from dataclasses import replace
from pathlib import Path

import pytest

import reasonlab as rl
from tests.standins.replies import Said, is_a_probe
from tests.standins.server import json_response
from tests.standins.tools import Calls, results_in

PLACES = ("api_key", "function", "header", "path", "query", "password", "body", "extra_headers", "shell", ".env")
APIS = ("chat", "responses", "messages")
ECHOES = ("answer", "reasoning", "served_model", "error", "tool_call")
WORKLOADS = ("plain", "tool_result", "tool_raises", "solver_asks", "solver_raises")
GRADERS = ("default", "exact", "raises", "returns", "judge")


def new_key(chance):
    prefix = chance.choice(["", "sk-", "tok_"])
    return prefix + "".join(chance.choices(string.ascii_letters + string.digits, k=chance.randint(18, 40))) + "Z7"


def planted(place, key, url, api, monkeypatch):
    """A model that is given the key in this place."""
    urls = {"path": f"{url}/{key}", "query": f"{url}?key={key}", "password": url.replace("//", f"//ann:{key}@")}
    of_provider = {
        "api_key": {"api_key": key},
        "function": {"api_key": lambda: key},
        "header": {"headers": {"X-Gateway": key}},
    }
    bodies = {"body": {"api_key": key}, "extra_headers": {"extra_headers": {"Proxy-Pass": f"Bearer {key}"}}}
    if place == "shell":
        monkeypatch.setenv("MISTRAL_API_KEY", key)
    if place == ".env":
        Path(".env").write_text(f"SEARCH_TOKEN={key}")
    provider = rl.Provider("home", urls.get(place, url), api=api, **of_provider.get(place, {}))
    return rl.Model("m", provider, efforts=["low"], price=rl.Price(1, 10), extra_body=bodies.get(place))


def echoing(echo, text):
    def respond(request):
        request = replace(request, path=request.path.partition("?")[0], body=dict(request.body))
        if is_a_probe(request):
            return Said(text, input_tokens=len(str(request.body))).to(request)
        if "tools" in request.body and not results_in(request):
            return Calls([("search", {"query": text if echo == "tool_call" else "a"})]).to(request)
        if echo == "error" and "second" in str(request.body):
            return json_response({"error": {"message": text}}, 400)
        if echo == "served_model":
            request.body["model"] = text
        answer = f"{text} {request.number}" if echo == "answer" else f"No, {request.headers['host']}."
        return Said(answer, text if echo == "reasoning" else "Let me see.", 8).to(request)

    return respond


def options_of(workload, grading, text, judge):
    def search(query: str) -> str:
        if workload == "tool_raises":
            raise RuntimeError(text)
        return text

    def solver(task, ask):
        first = ask(task["prompt"])
        if workload == "solver_raises" and task["prompt"] == "second":
            raise RuntimeError(text)
        return f"{ask(f'{first.answer} {text}', system=text).answer} {text}"

    def raises(answer, task):
        if task["prompt"] == "first":
            raise RuntimeError(f"{answer.lower()} {text}")
        return 1

    graders = {
        "default": None,
        "exact": rl.graders.exact(),
        "raises": raises,
        "returns": lambda answer, task: text if task["prompt"] == "first" else 1,
        "judge": rl.graders.judge(judge),
    }
    steps = {"plain": {}, "tool": {"tools": [search]}, "solver": {"solver": solver}}
    return {"grader": graders[grading], **steps[workload.partition("_")[0]]}


def files_under(*folders):
    files = [file for folder in folders for file in Path(folder).rglob("*") if file.is_file() and file.name != ".env"]
    return {str(file): file.read_text("latin-1") for file in files}


def packed_in(report):
    source = "".join(json.loads(report.read_text("utf-8"))["cells"][0]["source"])
    return gzip.decompress(base64.b64decode(source.split('"""')[1])).decode()


@pytest.mark.parametrize("seed", range(30))
def test_a_planted_key_reaches_nothing_but_its_own_server(seed, serve, notices, monkeypatch, capsys):
    monkeypatch.setattr("reasonlab.report.sections.plots_of", lambda facts: {})
    chance = random.Random(seed)
    key, place = new_key(chance), PLACES[seed % len(PLACES)]
    text = chance.choice(["{}", "Bad key '{}'.", "x" * 45 + "{}", "Café {} again"]).format(key)
    seen = {}

    def watching(respond):
        """A journal is there only while the work runs."""

        def watch(request):
            seen.update({f"{name} at {request.number}": held for name, held in files_so_far().items()})
            return respond(request)

        return watch

    def files_so_far():
        try:
            return files_under(".", os.environ["REASONLAB_CACHE"])
        except FileNotFoundError:  # SQLite's own journal comes and goes
            return {}

    home, other = (serve(watching(echoing(chance.choice(ECHOES), text))) for _ in range(2))
    judges = serve(watching(Said(f"{text}\nVERDICT: CORRECT").to))
    models = [
        planted(place, key, home.url, chance.choice(APIS), monkeypatch),
        rl.Model("m", rl.Provider("vllm", other.url), efforts=["low"], price=rl.Price(1, 10)),
    ]
    judge = rl.Model("j", rl.Provider("court", judges.url), efforts=["low"], price=rl.Price(1, 10))
    workload, store = chance.choice(WORKLOADS), chance.choice([None, "runs.db"])
    options = options_of(workload, chance.choice(GRADERS), text, judge)
    options |= {"store": store, "stream": chance.choice([True, False]), "expected": "no"}
    prompts = ["first", "second", "third"]

    tables = {"plan": rl.plan(prompts, models, **options)}
    tables["runs"] = runs = rl.sweep(prompts, models, **options)
    tables["regraded"] = rl.grade(runs, options["grader"], store=store)
    if store:
        tables["loaded"] = rl.load(store)
    if workload == "plain":
        tables["probes"] = rl.probe(runs, cuts=2, models=models, grader=options["grader"], store=store)
    preference = rl.prefer(runs, ("home/m", "low"), ("vllm/m", "low"), judge, store=store)
    tables["preference"] = preference.tasks
    rl.save(runs, chance.choice(["runs.csv", "runs.jsonl"]))
    report = rl.write_report(runs, chance.choice(["report.html", "report.ipynb"]))

    seen |= {name: table.to_csv() for name, table in tables.items()} | files_under(".")
    seen["packed runs"] = packed_in(report) if report.suffix == ".ipynb" else ""
    seen["reprs"] = repr([models, preference, rl.graders.judge(models[0])])
    seen["notices"] = notices() + "".join(capsys.readouterr())
    for name, server in {"another provider": other, "the judge": judges}.items():
        seen[name] = str([(each.path, each.headers, each.body) for each in server.requests])
    assert runs["status"].eq("ok").any()
    assert [name for name, held in seen.items() if key[-16:-4].lower() in held.lower()] == []
