"""What each importer hands over, and the helpers that give a log's fields our meanings."""

import json
import math
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from reasonlab.request import digest as full_digest
from reasonlab.storage.content import check_unpacked_size, explaining, read_content
from reasonlab.wire.effort import leaves, level_named, read_effort
from reasonlab.wire.reply import Reply, split_output
from reasonlab.wire.usage import Usage, read_usage

Json = dict[str, Any]
Thought = tuple[str, str]  # a text, and its `reasoning_kind`

MAX_JSON_BYTES = 1_000_000_000
# These change how a request is sent or shown, or hold credentials. None shapes the answer.
_PLUMBING = re.compile(
    r"key|secret|password|token$|header|auth|credential|timeout|retries|connections|^cache|^batch$|^seed$"
    r"|^basePath$|^showThinking$|cost$",
    re.IGNORECASE,
)
_WORD = re.compile(r"[\w.-]{1,24}")
_STATUS_BY_FINISH = dict.fromkeys(("length", "max_tokens", "model_length"), "truncated") | {"content_filter": "refused"}
_BASE_URL = re.compile(r"base_?url$", re.IGNORECASE)


@dataclass
class LogFile:
    path: Path
    name: str  # as messages and the column `log` show it

    @cached_property
    def document(self) -> Json:
        """The file's JSON object, parsed once for all importers. Empty if there is none."""
        check_unpacked_size(self.name, self.path.stat().st_size, MAX_JSON_BYTES)
        with explaining(f"{self.name} is damaged, or is not JSON", ValueError, RecursionError):
            document = json.loads(read_content(self.path, MAX_JSON_BYTES).text())
        return document if isinstance(document, dict) else {}


@dataclass
class LoggedRun:
    cells: Json  # by the names of our columns, the added ones included
    suite: str  # the set of tasks that it belongs to
    question: str  # a digest of what was asked, which is the same in every log of the task
    ways: Json  # whatever else shaped the run, which names its variant where runs differ in it
    other_levels: Json  # the levels that it asked for besides `effort`, which always name its variant
    scores: dict[str, float | None] = field(default_factory=dict)  # by scorer, the main one first
    carried: Json = field(default_factory=dict)  # the task's own columns
    right_option: str | None = None  # the text of the option whose letter is `expected`


@dataclass
class Log:
    name: str
    tool: str
    created: str
    runs: list[LoggedRun]
    notices: list[str] = field(default_factory=list)


class Config(NamedTuple):
    cells: Json  # the effort and the options
    server: str | None
    other_levels: Json
    options: Json


def read_config(config: Json, override: Json) -> Config:
    """How a model was called. `override` is the config of one call or prompt, whose effort wins if it sets one."""
    general, own = read_effort(config), read_effort(override)
    effort = own if own.fields else general
    sent = {".".join(path): value for path, value in effort.fields.items()}
    # `thinking.type` is a switch. Any other word that is not the effort is a level that we lack, or a second one.
    words = {name: value for name, value in sent.items() if isinstance(value, str) and not name.endswith(".type")}
    others = {".".join(path): value for path, value in leaves(config) if path not in general.fields}
    urls = [name for name, value in others.items() if _BASE_URL.search(name) and "://" in str(value)]
    options = safe_options({name: value for name, value in others.items() if name not in urls})
    cells = {
        "effort": effort.level,
        "effort_sent": json.dumps(sent),
        "thinking_budget": effort.thinking_budget,
        "options": json.dumps(options, sort_keys=True),
    }
    other_levels = {name: word for name, word in words.items() if level_named(word) != effort.level}
    return Config(cells, public_url(others[urls[0]]).rstrip("/") if urls else None, other_levels, options)


def safe_options(fields: Json) -> Json:
    """Numbers and single words as they are. Anything longer is a digest, since it may be long or hold a secret."""
    return {
        name: value if isinstance(value, int | float) or _WORD.fullmatch(str(value)) else digest(value, 6)
        for name, value in fields.items()
        if value is not None and not _PLUMBING.search(name)
    }


def public_url(url: str) -> str:
    """The URL without its user, password, query and fragment, any of which may hold a secret."""
    return re.sub(r"(?<=//)[^/]*@|[?#].*", "", url)


def logged_reply(text: str, thoughts: Iterable[Thought] = ()) -> Reply:
    """What a log kept of a reply, so that it is read as a live one is."""
    reply = Reply()
    reply.add(reply.content, text)
    for thought, kind in thoughts:
        reply.add(reply.thoughts, f"{thought}\n\n" if thought else "")
        reply.hidden |= kind == "hidden"
        reply.summarised |= kind == "summary"
    return reply


def reply_cells(reply: Reply, counts: Json, finish: str | None, *, calls_tools: bool = False) -> Json:
    """A reply's texts, tokens and status. `counts` is its usage, under the names that providers give them."""
    usage = reply.usage = Usage()
    read_usage(usage, counts)
    if usage.output is not None and (usage.reasoning or 0) > usage.output:  # counted apart, with no total to show it
        usage.output += usage.reasoning or 0
    texts = reply.texts()
    kind, reasoning, source = split_output(usage, texts)
    if source != "reported" and not usage.unitemised:  # a log lacks some of the output's text, so nothing is estimated
        kind, reasoning, source = texts.kind, None, None
    status = "ok" if texts.answer or calls_tools else "empty"
    writes = {"cache_write_tokens": usage.cache_written, "cache_write_1h_tokens": usage.written_for_hour}
    return {name: tokens for name, tokens in writes.items() if tokens} | {
        "status": _STATUS_BY_FINISH.get(finish or "", status),
        "reasoning": texts.reasoning,
        "answer": texts.answer,
        "reasoning_kind": None if kind == "none" and reasoning is None else kind,
        "input_tokens": usage.input,
        "cached_tokens": usage.cached,
        "output_tokens": usage.output,
        "reasoning_tokens": reasoning,
        "answer_tokens": None if usage.output is None or reasoning is None else usage.output - reasoning,
        "tokens_source": source,
    }


def digest(value: Any, length: int = 12) -> str:
    return full_digest(value)[:length]


def amount(value: Any) -> Any:
    """A count, time or cost, or None if the log has nothing that can be one."""
    is_number = isinstance(value, int | float) and not isinstance(value, bool)
    return value if is_number and 0 <= value < math.inf else None


def total(values: list[Any]) -> Any:
    """None if any part is unknown."""
    return None if None in values else sum(values)


def as_text(value: Any) -> str:
    if value is None:
        return ""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
