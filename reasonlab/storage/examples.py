"""The tables of real runs that ship with the package."""

from pathlib import Path

import pandas as pd

from reasonlab.errors import InputError, did_you_mean
from reasonlab.storage.files import read_table

# data/README.md gives the source, licence and limits of each.
_DESCRIPTIONS = {
    "nonobench": "30 logic puzzles at 38 settings of hosted models, with costs in dollars. Figures only.",
    "pricing-reversal": "379 maths and science questions on 8 hosted models, at list prices. Figures only.",
    "simpleqa": "4,326 short questions of fact on 6 hosted models, at list prices. Figures only.",
    "gpt-oss-mmlu": "500 multiple-choice questions on gpt-oss-20b at 4 efforts, with no prices. Figures only.",
    "arithmetic": "24 sums on 3 small local models, one of them at 4 efforts, with every trace and answer.",
    "freeform": "3 of those sums, with answers in free text instead of JSON.",
    "tight_limit": "The same 3 sums with max_tokens=128, which cuts the reasoning off.",
    "repeats": "1 of those sums, asked 5 times at each setting.",
    "agent": "6 questions that SmolLM3-3B answers by calling tools, at 2 efforts, with transcripts.",
    "riddles": "10 word problems and trick questions on SmolLM3-3B, with thinking budgets up to 1,024 tokens.",
    "riddles_probes": "Probes of the traces in riddles: what the model would have answered, had it stopped earlier.",
    "helpdesk_log": "18 calls on 3 routes of a small application, as a LiteLLM proxy logged them, at assumed prices.",
    "helpdesk": "That log replayed at 2 lower efforts, with a control, and reviewed.",
}


def example(name: str = "arithmetic") -> pd.DataFrame:
    """Load a table of real runs that ships with reasonlab. It needs no key and no download.

    Args:
        name: One of the names that `examples()` lists. The default holds small local models' runs, with their
            traces. "nonobench", "pricing-reversal" and "simpleqa" hold hosted models' scores and costs in dollars.

    Returns:
        A runs table, with a row per run.

    Example:
        >>> runs = rl.example("nonobench")
        >>> len(runs), runs["task"].nunique()
        (1140, 30)
    """
    files = _files()
    if not isinstance(name, str) or name not in files:
        raise InputError(
            f"There is no example {name!r}.{did_you_mean(str(name), files)} There are: {', '.join(files)}."
        )
    return read_table(files[name])


def examples() -> pd.DataFrame:
    """List the tables that `example` can load.

    Returns:
        A row per example, with its `name` and a one-line `description` of what it holds.

    Example:
        >>> rl.examples()["name"].head(2).tolist()
        ['nonobench', 'pricing-reversal']
    """
    return pd.DataFrame([{"name": name, "description": _DESCRIPTIONS[name]} for name in _files()])


def bundled_folder(name: str) -> Path:
    """`data` or `notebooks`: inside the package when it came from a wheel, beside it in a clone."""
    package = Path(__file__).parents[1]
    return package / "_bundled" / name if (package / "_bundled").is_dir() else package.parent / name


def _files() -> dict[str, Path]:
    folder = bundled_folder("data")
    files = {}
    for name in _DESCRIPTIONS:
        for file in (folder / f"{name}.jsonl", folder / f"{name}.csv.gz"):
            if file.exists():
                files[name] = file
    return files
