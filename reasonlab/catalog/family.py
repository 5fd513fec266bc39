"""Find the nearest relative of a model that the catalogue does not know yet."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from reasonlab.catalog.bundled import undated

Version = tuple[int, int]

NEWEST = (100, 0)
# 5.4, 5-4 or Fireworks' 5p4, but neither a size such as 27b nor a date such as 2603.
_VERSION = re.compile(r"(?<![\d.])(\d{1,2})(?:[-.p](\d{1,2}))?(?![\db]|\.\d)")
# These words give a size or a stage of release, which seldom changes a model's levels.
_NEUTRAL = frozenset({"mini", "nano", "lite", "fast", "preview", "latest", "exp", "beta", "b", "v"})
# These mark a model that does another job than its namesakes, and takes no effort.
_OTHER_JOBS = frozenset(
    {"audio", "coder", "embedding", "image", "instruct", "live", "non", "realtime", "search", "transcribe", "tts"}
)


class Name(NamedTuple):
    family: str  # gpt, claude
    version: Version
    words: frozenset[str]  # pro, opus, flash


def nearest_relative(model_id: str, known_ids: Iterable[str]) -> str | None:
    """Of the same family and line, the newest that is no newer. An older model may not reason at all, so it has none.

    >>> nearest_relative("claude-opus-5-6", ["claude-opus-5", "claude-opus-5-5", "claude-sonnet-5-6"])
    'claude-opus-5-5'
    """
    name = _parsed(model_id)
    if name is None or name.words & _OTHER_JOBS:
        return None
    family = {each: known for each in known_ids if (known := _parsed(each)) and known.family == name.family}
    most_shared = max((len(known.words & name.words) for known in family.values()), default=0)
    earlier = [
        each
        for each, known in family.items()
        if len(known.words & name.words) == most_shared and known.version <= name.version
    ]
    return max(earlier, key=lambda each: (family[each].version, -len(family[each].words)), default=None)


def _parsed(model_id: str) -> Name | None:
    # A fine-tuned model is ft:base:owner:suffix, and a host puts the maker before a slash.
    text = undated(model_id.lower().removeprefix("ft:").partition(":")[0].rpartition("/")[2])
    words = re.findall(r"[a-z]+", _VERSION.sub("-", text))
    if found := _VERSION.search(text):
        version = (int(found[1]), int(found[2] or 0))
    elif "latest" in words:
        version = NEWEST
    else:
        return None
    return Name(words[0], version, frozenset(words[1:]) - _NEUTRAL) if words else None
