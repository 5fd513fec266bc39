"""Replies that came from another model than the one that was asked for."""

import re
from typing import NamedTuple

import pandas as pd

from reasonlab.display.wording import listing, plural
from reasonlab.runs.table import REPLIED, plain_rows

# What a host adds to a name: Bedrock's region, maker and revision, a router's tier, and a file's format and precision.
_HOSTS_PREFIX = re.compile(r"^([a-z-]+\.)+(?=[a-z])")
_HOSTS_SUFFIX = re.compile(
    r"(-v\d+:\d+|(?<=\d{8})-v\d+|:[a-z]+|[-@]latest|@default|[-.]gguf|[-.](ud-)?i?q\d\w*|[-.](bf|fp?|mxfp)\d+)+$"
)
_SNAPSHOT = re.compile(r"[-@](20\d\d-?\d\d-?\d\d|\d\d-20\d\d|[01]\d-[0-3]\d|\d{6}|\d{4}|00\d)$")
_NAMES = ["model", "serves", "provider", "served_model"]
_NO_NAME = ("", "unknown", "default")


class _Name(NamedTuple):
    """Hosts spell one model in several ways, such as "claude-haiku-4-5" and "claude-4.5-haiku"."""

    words: list[str]
    numbers: list[str]
    snapshot: str

    @classmethod
    def of(cls, model: str) -> "_Name":
        name = re.split(r"[/\\]", model.strip().lower())[-1]
        name = _HOSTS_SUFFIX.sub("", _HOSTS_PREFIX.sub("", name))
        snapshot = _SNAPSHOT.search(name)
        name = re.sub(r"(?<=\d)[-.]0(?![\d.])", "", _SNAPSHOT.sub("", name))  # version 4.0 is version 4
        date = snapshot[1].replace("-", "") if snapshot else ""
        return cls(sorted(re.findall(r"[a-z]+", name)), re.findall(r"\d+", name), date)


def is_same_model(asked: str, served: str) -> bool:
    """Whether two names differ only in spelling, in a host's additions, or in a date that just one of them has.

    >>> is_same_model("openai/gpt-5.2", "gpt-5.2-2025-12-11"), is_same_model("openai/gpt-5.2", "gpt-5.2-mini")
    (True, False)
    """
    one, other = _Name.of(asked), _Name.of(served)
    is_same_snapshot = one.snapshot.endswith(other.snapshot) or other.snapshot.endswith(one.snapshot)
    return (one.words, one.numbers) == (other.words, other.numbers) and is_same_snapshot


def other_models(runs: pd.DataFrame) -> "pd.Series[str]":
    """For each run, the model that replied if it is not the one asked for, nor the one in `serves`. Otherwise NA."""
    if "served_model" not in runs:
        return pd.Series(None, runs.index, dtype=object)
    present = [name for name in _NAMES if name in runs]
    ways = runs.groupby(present, dropna=False, sort=False, observed=True).ngroup()
    one_of_each = runs[~ways.duplicated().to_numpy()].reindex(columns=_NAMES)
    others = [_other_model(*way) for way in plain_rows(one_of_each)]
    return ways.map(dict(zip(ways.unique(), others, strict=True)))


def other_model_warnings(runs: pd.DataFrame) -> list[str]:
    """A sentence for each model that had some of its replies from another."""
    replies = runs[["model"]].assign(other=other_models(runs).to_numpy())
    if replies["other"].isna().all():
        return []
    if "status" in runs:
        replies = replies[runs["status"].isin(REPLIED).to_numpy()]
    said = []
    for model, others in replies.groupby("model", observed=True)["other"]:
        if len(counts := others.value_counts()):
            runs_of = f"{counts.sum():,} of {plural(len(others), 'run')}"
            said.append(f"Another model answered for {model!s} in {runs_of}: {listing(list(counts.index))}.")
    return said


def _other_model(model: str, serves: str | None, provider: str | None, served: object) -> str | None:
    # A local server is started on the weights that were asked for, and names their file.
    if not isinstance(served, str) or served.strip().lower() in _NO_NAME or provider == "local":
        return None
    return None if any(is_same_model(str(name), served) for name in (model, serves) if name) else served
