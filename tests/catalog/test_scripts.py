"""The maintainer's scripts."""

import json
import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def compare(monkeypatch, text):
    Path("map.json").write_text(text)
    monkeypatch.setattr("sys.argv", ["compare_with_litellm.py", "map.json"])
    with pytest.raises(SystemExit) as stopped:
        runpy.run_path(str(ROOT / "scripts/compare_with_litellm.py"), run_name="__main__")
    return stopped.value.code


def entry(provider="openai", **fields):
    return {"litellm_provider": provider, "mode": "chat", "supports_reasoning": True, **fields}


def test_the_docs_table_is_the_catalogues():
    script = runpy.run_path(str(ROOT / "scripts/provider_table.py"))
    page = script["PAGE"].read_text("utf-8")
    assert script["with_table"](page) == page, "Run python scripts/provider_table.py"
    assert script["with_table"](page.replace("| `groq` | chat", "| `groq` | messages")) == page


def test_the_comparison_names_each_difference(monkeypatch, capsys):
    entries = {
        "sample_spec": "not a model",
        "nova": entry(),
        "gpt-5.1": entry(supports_xhigh_reasoning_effort=True, supports_none_reasoning_effort=True),
        "claude-opus-4-8": entry("anthropic", thinking_always_on=True),
        "mistral/mistral-large-4": entry("mistral", reasoning_effort_levels=["low", "high"]),
    }
    assert compare(monkeypatch, json.dumps(entries)) == 1
    assert capsys.readouterr().out.splitlines()[-5:] == [
        "openai/nova: the catalogue has no levels for it",
        "openai/gpt-5.1: LiteLLM says that it takes 'xhigh'",
        "anthropic/claude-opus-4-8: LiteLLM says that it lacks 'off'",
        "mistral/mistral-large-4: LiteLLM says that it lacks 'medium'",
        "4 differences in 4 reasoning models.",
    ]


@pytest.mark.parametrize(("text", "code"), [(json.dumps({"gpt-5.7": entry()}), 0), ("{", 2), ("[]", 2)])
def test_the_comparison_passes_on_agreement_and_refuses_another_file(monkeypatch, text, code):
    assert compare(monkeypatch, text) == code
