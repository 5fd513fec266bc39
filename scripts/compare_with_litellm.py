"""Compare the catalogue's effort levels with LiteLLM's model map, and print each difference.

    python scripts/compare_with_litellm.py [model_prices_and_context_window.json]

With no file, it reads the map in the installed `litellm` package. It exits with 1 if there is a difference.
"""

import argparse
import json
import sys
from collections import Counter
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from reasonlab.catalog.facts import bundled_facts
from reasonlab.runs.effort import LEVELS, parse_effort

Entry = dict[str, Any]

# LiteLLM's name for each provider whose levels are in the catalogue. The others have a live listing.
PROVIDERS = {
    **{name: name for name in ("openai", "anthropic", "gemini", "xai", "deepseek", "groq", "mistral", "cerebras")},
    "together_ai": "together",
    "fireworks_ai": "fireworks",
    "bedrock_mantle": "bedrock",
}
# Differences that are meant, by model and level, with the reason.
ACCEPTED = {
    ("openai/gpt-5-chat", "minimal"): "it does not reason, by pydantic-ai's check of the live API",
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("map", nargs="?", type=Path, default=installed_map())
    path = parser.parse_args().map
    if path is None:
        parser.error("install litellm, or give the path of its model map")
    try:
        entries = json.loads(path.read_text("utf-8"))
    except (OSError, ValueError) as error:
        parser.error(f"{path} cannot be read as JSON: {error}")
    models = reasoning_models(entries) if isinstance(entries, dict) else {}
    if not models:
        parser.error(f"{path} holds no reasoning model of a built-in provider. Is it LiteLLM's model map?")

    found = [line for name, entry in models.items() for line in differences(name, entry)]
    counts = Counter((name.partition("/")[0], standing(name)) for name in models)
    print(f"{'provider':10} {'known':>8} {'assumed':>8} {'unknown':>8}")
    for provider in PROVIDERS.values():
        print(f"{provider:10}", *(f"{counts[provider, kind]:8}" for kind in ("known", "assumed", "unknown")))
    print("", *found, f"{len(found)} differences in {len(models)} reasoning models.", sep="\n")
    return 1 if found else 0


def installed_map() -> Path | None:
    package = find_spec("litellm")  # importing it would fetch a newer map from the network
    if package is None or package.origin is None:
        return None
    return Path(package.origin).with_name("model_prices_and_context_window_backup.json")


def reasoning_models(entries: dict[str, Entry]) -> dict[str, Entry]:
    models = {}
    for key, entry in entries.items():
        theirs = entry.get("litellm_provider") if isinstance(entry, dict) else None
        if theirs in PROVIDERS and entry.get("supports_reasoning") and entry.get("mode") in ("chat", "responses"):
            model_id = key.removeprefix(f"{theirs}/")
            if theirs == "bedrock_mantle":
                model_id = model_id.rpartition("/")[2]  # a model is listed again under each region
            models[f"{PROVIDERS[theirs]}/{model_id}"] = entry
    return models


def standing(name: str) -> str:
    facts = bundled_facts(*name.split("/", 1))
    if "efforts" not in facts:
        return "unknown"
    return "assumed" if facts.get("assumed") else "known"


def differences(name: str, entry: Entry) -> Iterator[str]:
    """A model that neither side has levels for is no difference, except at OpenAI, where all take an effort."""
    facts, theirs = bundled_facts(*name.split("/", 1)), stated_levels(entry)
    if "efforts" not in facts:
        if theirs or name.startswith("openai/"):
            yield f"{name}: the catalogue has no levels for it"
        return
    ours = {*facts["efforts"], facts.get("fixed_level")}
    for level, is_taken in theirs.items():
        if (level in ours) != is_taken and level not in facts.get("aliases", ()) and (name, level) not in ACCEPTED:
            yield f"{name}: LiteLLM says that it {'takes' if is_taken else 'lacks'} {level!r}"


def stated_levels(entry: Entry) -> dict[str, bool]:
    """Whether the model takes each level that the entry speaks of. Most entries speak of only a few."""
    if "reasoning_effort_levels" in entry:
        listed = set(map(parse_effort, entry["reasoning_effort_levels"]))
        return {level: level in listed for level in LEVELS if level != "auto"}
    flags = {level: f"supports_{'none' if level == 'off' else level}_reasoning_effort" for level in LEVELS}
    stated = {level: entry[flag] for level, flag in flags.items() if flag in entry}
    if entry.get("thinking_always_on") and not entry.get("supports_between_tools_thinking"):
        stated["off"] = False
    return stated


if __name__ == "__main__":
    sys.exit(main())
