"""Every example in the docs is run, with stand-ins in place of the models."""

import ast
import asyncio
import doctest
import inspect
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import matplotlib.pyplot as plt
import pandas as pd
import pytest

import reasonlab as rl
from reasonlab.catalog.bundled import BUILT_IN
from reasonlab.cli import main
from reasonlab.cli.parser import build_parser, parse
from reasonlab.runs.table import COLUMNS
from tests.standins import examples
from tests.standins.replies import Said
from tests.storage.logs import inspect_log, sample, usage
from tests.traffic import logs as traffic

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "data/README.md", *sorted(ROOT.glob("docs/*.md"))]
# On these pages each section must work by itself. On the others, an example may build on those above it.
SPLIT_AT = {"recipes.md": "## ", "api.md": "### "}
EXAMPLE = re.compile(r"^```(python|pycon|sh)\n(.*?)^```\n(?:\n```text\n(.*?)^```)?", re.DOTALL | re.MULTILINE)
LOOSELY = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
RUN_UNTIL_STOPPED = ("lab", "serve")


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


def parts_with_examples():
    parts = {}
    for page in PAGES:
        name, text = page.relative_to(ROOT).as_posix(), page.read_text("utf-8")
        if page.name in SPLIT_AT:
            sections = text.split(f"\n{SPLIT_AT[page.name]}")
            parts |= {f"{name}: {section.splitlines()[0]}": section for section in sections}
        else:
            parts[name] = text
    return {name: text for name, text in parts.items() if EXAMPLE.search(text)}


PARTS = parts_with_examples()


def commands_in(script):
    """The arguments of each `reasonlab` command."""
    commands = re.findall(r"(?:^|/|=\S+ )reasonlab (.*)", script, re.MULTILINE)
    return [shlex.split(command, comments=True) for command in commands]


def run_python(code, names):
    result = eval(compile(code, "example", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT), names)
    if inspect.iscoroutine(result):
        asyncio.run(result)
    plt.close("all")


def run_example(language, code, names):
    if language == "python":
        run_python(code, names)
    elif language == "pycon":
        session = doctest.DocTestParser().get_doctest(code, names | {"pd": pd}, "example", None, None)
        assert not doctest.DocTestRunner(optionflags=LOOSELY).run(session).failed
    else:
        for command in commands_in(code):
            assert parse(command).command in RUN_UNTIL_STOPPED or main(command) == 0, command


def write_inspect_log(effort):
    model = "openai/gpt-5.2"
    samples = [sample(number, model_usage={model: usage(total_cost=0.01)}) for number in range(8)]
    inspect_log(f"logs/{effort}.eval", *samples, model=model, config={"reasoning_effort": effort})


@pytest.fixture
def server(serve, monkeypatch, notices):
    """One stand-in for every provider, and the files and variables that the docs tell a reader to have."""
    server = serve(examples.respond)
    for name in map(str.upper, BUILT_IN):
        monkeypatch.setenv(f"{name}_BASE_URL", server.url)
        monkeypatch.setenv(f"{name}_API_KEY", "some-test-key")
    monkeypatch.setattr("reasonlab.collect.transport.serve", lambda *_, **__: rl.Provider("local", server.url))

    monkeypatch.delenv("AZURE_BASE_URL")
    monkeypatch.delenv("AZURE_API_KEY")
    monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", server.url.removesuffix("v1"))
    monkeypatch.setenv("AZURE_OPENAI_API_KEY", "azure-test-key")
    identity = SimpleNamespace(DefaultAzureCredential=object, get_bearer_token_provider=lambda *_: lambda: "a-token")
    monkeypatch.setitem(sys.modules, "azure.identity", identity)
    monkeypatch.setenv("GATEWAY_URL", server.url)
    monkeypatch.setenv("GATEWAY_KEY", "gateway-test-key")

    for name in ("tasks.csv", "recorded.db"):
        shutil.copyfile(ROOT / "notebooks" / name, name)
    Path("gsm8k.jsonl").write_text(json.dumps({"question": "What is 6 * 3?", "answer": "6 * 3 = 18\n#### 18"}))
    for effort in ("low", "high"):
        write_inspect_log(effort)
    traffic.write(
        *(traffic.pair(number, route=("desk", "tags")[number % 2]) for number in range(40)), name="traces.jsonl"
    )
    return server


@pytest.mark.slow
@pytest.mark.parametrize("part", PARTS)
def test_the_examples_run_and_print_what_is_shown(part, server, notices, capsys):
    names = {"rl": rl}
    for language, code, shown in EXAMPLE.findall(PARTS[part]):
        capsys.readouterr()
        calls_before = len(server.requests)
        run_example(language, code, names)
        if shown:
            printed = capsys.readouterr().out
            assert doctest.OutputChecker().check_output(shown, printed, LOOSELY), f"It now prints:\n{printed}"
            assert len(server.requests) == calls_before, "A stand-in's output must not be shown as a model's."
    assert not re.search("calls? failed|not graded", notices())


def recipe(title):
    """A function for each of the recipe's Python examples, and the names that they share."""
    names = {"rl": rl}
    found = EXAMPLE.findall(PARTS[f"docs/recipes.md: {title}"])
    return [lambda code=code: run_python(code, names) for language, code, _ in found if language == "python"], names


def test_the_azure_recipe_signs_in_both_ways(server):
    (with_a_key, with_entra), names = recipe("Call your company's Azure endpoint")
    with_a_key()
    assert {request.headers["api-key"] for request in server.requests} == {"azure-test-key"}
    assert set(names["runs"]["cost_source"]) == {"listed"}

    with_entra()
    headers = server.requests[-1].headers
    assert (headers["authorization"], headers["x-cost-centre"]) == ("Bearer a-token", "4711")
    assert {(each.path, each.body["model"]) for each in server.requests} == {("/openai/v1/responses", "support-prod")}


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("bash"), reason="the job is a bash script")
def test_the_ci_job_passes_until_the_model_gets_worse(server, tmp_path_factory):
    text = PARTS["docs/recipes.md: Check for regressions in CI"]
    run_example(*EXAMPLE.findall(text)[0][:2], {})
    paid = len(server.requests)
    script = re.search(r"run: \|\n(.*?)```", text, re.DOTALL)[1]

    def job():
        command = f'reasonlab() {{ {shlex.quote(sys.executable)} -m reasonlab "$@"; }}\n{script}'
        environment = os.environ | {"RUNNER_TEMP": str(tmp_path_factory.mktemp("runner")), "PYTHONPATH": str(ROOT)}
        return subprocess.run(["bash", "-ec", command], env=environment, capture_output=True, text=True, check=False)

    assert job().returncode == 0
    assert len(server.requests) == 2 * paid
    server.respond = lambda request: Said.at("high", answer="0").to(request)
    worse = job()
    assert worse.returncode == 1
    assert re.search("Failed.*score fell.*cost rose", worse.stdout)


def test_the_budget_recipe_pays_for_no_call_twice(server):
    (estimate, sweep), names = recipe("Choose a model on a budget")
    estimate()
    assert len(server.requests) == 5 * 4
    sweep()
    assert len(server.requests) == len(names["runs"]) == 24 * 4


def test_each_command_is_shown():
    commands = [command for page in PAGES for block in blocks(page, "sh") for command in commands_in(block)]
    offered = re.findall(r"^    (\w+)", build_parser().format_help(), re.MULTILINE)
    assert {parse(command).command for command in commands} == set(offered)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_links_and_scripts_exist(page):
    text = page.read_text("utf-8")
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w-]", "", each.lower().replace(" ", "-")) for each in headings]
    for image in re.findall(r'<img src="([^"]+)"', text):
        assert (page.parent / image).exists(), image
    modules = [f"{name.replace('.', '/')}.py" for name in re.findall(r"python -m ((?:benchmarks|tests)[\w.]+)", text)]
    for script in modules + re.findall(r"python (\w+/\S+\.py)", text):
        assert (ROOT / script).exists(), script


def test_the_readme_links_to_every_page_and_notebook():
    readme = (ROOT / "README.md").read_text("utf-8")
    files = [path.relative_to(ROOT).as_posix() for path in [*PAGES[1:], *ROOT.glob("notebooks/*.ipynb")]]
    assert [file for file in files if f"]({file}" not in readme] == []


@pytest.mark.parametrize(("page", "names"), [("collecting.md", COLUMNS), ("providers.md", BUILT_IN)])
def test_the_reference_tables_are_complete(page, names):
    text = (ROOT / "docs" / page).read_text("utf-8")
    assert [name for name in names if f"`{name}`" not in text] == []
