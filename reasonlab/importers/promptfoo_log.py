"""promptfoo's JSON output as runs: one for each test, prompt and provider."""

import json
import re
from collections import Counter, defaultdict
from typing import Any

from reasonlab.display.wording import listing, plural
from reasonlab.importers.run import (
    Json,
    Log,
    LogFile,
    LoggedRun,
    amount,
    as_text,
    digest,
    logged_reply,
    public_url,
    read_config,
    reply_cells,
)
from reasonlab.wire.formats import Decoder
from reasonlab.wire.reply import Reply

_ERROR = 2  # of `failureReason`; 1 is a failed assertion
_LONGEST_LABEL = 40
# As in openai:chat:gpt-5. The middle part names an API, not a model.
_ID = re.compile(r"([\w-]+):(?:(?:chat|responses|messages|completion|converse):)?(?!//)(.+)")
_SCRIPTS = ("file", "python", "exec", "golang", "ruby", "webhook", "package")
_THINKING = "Thinking: "
_ANTHROPIC_THOUGHT = re.compile(r"(?:Thinking: (.*?)\nSignature: \S*|Redacted Thinking: \S+)(?:\n\n|\Z)", re.DOTALL)
# Within these bounds, the text is as long as its token counts say, so the counts can place the boundary.
_CHARACTERS_PER_TOKEN = (2, 8)


def is_output(file: LogFile) -> bool:
    summary = _summary(file.document)
    return isinstance(summary.get("results"), list) and "version" in summary and "eval" not in file.document


def read_output(file: LogFile) -> Log:
    name, document = file.name, file.document
    summary = _summary(document)
    results = sorted(summary["results"], key=lambda result: (result.get("promptIdx", 0), result.get("testIdx", 0)))
    providers = _Providers((document.get("config") or {}).get("providers"), summary.get("prompts") or [], results)
    log = Log(name, "promptfoo", str(summary.get("timestamp", "")), [])
    unmatched, guessed = set(), 0
    columns_by_name: dict[tuple[Any, ...], list[int | None]] = defaultdict(list)
    for number, result in enumerate(results):
        config = providers.config_of(result)
        run, is_guessed = _run(result, config or {})
        if config is None:  # providers of one name may differ in any way, so each column is a variant
            column = result.get("promptIdx")
            namesakes = columns_by_name[run.cells["model"], run.ways["label"], run.ways["prompt"]]
            if column not in namesakes:
                namesakes.append(column)
            run.ways["provider"] = namesakes.index(column) + 1
        run.cells["run_id"] = digest([document.get("evalId"), log.created, number, run.cells, run.ways], 32)
        run.cells["started_at"] = summary.get("timestamp")
        log.runs.append(run)
        unmatched |= {run.cells["model"]} if config is None else set()
        guessed += is_guessed
    if unmatched:
        log.notices.append(
            f"{name} does not say how {listing(sorted(unmatched))} was configured, so its effort is 'auto'. "
            "List the providers in promptfoo's main configuration, each with its own label."
        )
    if guessed:
        log.notices.append(
            f"promptfoo joins reasoning and answer with a blank line. In {plural(guessed, 'run')} of {name} there are "
            "several, so where the answer begins is a guess. Scores and token counts do not depend on it."
        )
    return log


def _summary(document: Json) -> Json:
    """The command's file holds what the library returns, under `results`."""
    inner = document.get("results")
    return inner if isinstance(inner, dict) else document


def _run(result: Json, provider_config: Json) -> tuple[LoggedRun, bool]:
    provider, prompt, test = result["provider"], result["prompt"], result.get("testCase") or {}
    response, grading = result.get("response") or {}, result.get("gradingResult") or {}
    config = read_config(provider_config, prompt.get("config") or {})
    outcome, is_guessed = _outcome(result)
    milliseconds = amount(result.get("latencyMs"))
    # Each repeat has a `testIdx` of its own, so a test is known by what it holds.
    variables = {
        name: value for name, value in (test.get("vars") or result.get("vars") or {}).items() if name[:1] != "_"
    }
    checks = [(check.get("type"), check.get("value")) for check in test.get("assert") or ()]
    question = digest([variables, test.get("description"), checks])
    equal_to = [as_text(value) for kind, value in checks if kind == "equals"]
    model = _model_name(provider)
    cells = {
        "task": question,
        "prompt": as_text(prompt.get("raw")),
        "expected": equal_to[0] if len(equal_to) == 1 else None,
        "repeat": 0,
        "model": model,
        "provider": provider["id"].partition(":")[0],
        "served_model": (response.get("metadata") or {}).get("model"),
        "server": config.server,
        **config.cells,
        **outcome,
        "latency_s": milliseconds / 1000 if milliseconds and not _is_cached(response) else None,
        # promptfoo writes 0 where it has no price, and in some releases for a reply from its cache.
        "cost_usd": amount(response.get("cost", result.get("cost"))) or None,
        "retry_cost_usd": 0.0,
        "judge_cost_usd": None if (grading.get("tokensUsed") or {}).get("total") else 0.0,
    }
    label = as_text(prompt.get("label") or prompt.get("display"))
    ways = config.options | {"prompt": _shortened(label), "label": provider.get("label") or None}
    scores = {} if cells.get("error") else _scores(result)
    return LoggedRun(cells, "", question, ways, config.other_levels, scores, variables), is_guessed


def _counts(response: Json) -> Json:
    """Of a reply from promptfoo's own cache, most providers keep only the total, which `cached` repeats."""
    usage = response.get("tokenUsage") or {}
    details = usage.get("completionDetails") or {}
    return {
        "input_tokens": usage.get("prompt"),
        "cached_tokens": details.get("cacheReadInputTokens") or (None if _is_cached(response) else usage.get("cached")),
        "cache_write_tokens": details.get("cacheCreationInputTokens"),
        "output_tokens": amount(usage.get("completion")),
        "reasoning_tokens": amount(details.get("reasoning")),
        "total_tokens": usage.get("total"),
    }


def _is_cached(response: Json) -> bool:
    usage = response.get("tokenUsage") or {}
    return bool(response.get("cached") or (usage.get("cached") and usage["cached"] == usage.get("total")))


def _outcome(result: Json) -> tuple[Json, bool]:
    """The reply's cells, and whether the boundary between its reasoning and its answer is a guess."""
    response = result.get("response") or {}
    text, counts = as_text(response.get("output")), _counts(response)
    decoder = Decoder("responses")  # the one API whose whole reply promptfoo keeps
    decoder.feed(json.dumps(response.get("raw")).encode())
    raw = decoder.close()
    is_in_raw = text.startswith("Reasoning: ") and raw.thoughts.pieces
    reply, is_guessed = (raw, False) if is_in_raw else _parted(text, counts)
    cells = reply_cells(reply, counts, "length" if raw.finish == "length" else response.get("finishReason"))
    # The result's `error` also holds the reason of a failed assertion, which is a wrong answer and no error.
    if not response or response.get("error"):
        cells |= {"status": "error", "error": as_text(response.get("error") or result.get("error")) or "No reply."}
    elif response.get("isRefusal"):
        cells["status"] = "refused"
    if result.get("failureReason") == _ERROR and cells["answer"]:
        cells.setdefault("error", as_text(result.get("error")))
    return cells, is_guessed


def _parted(text: str, counts: Json) -> tuple[Reply, bool]:
    """promptfoo puts a model's reasoning in front of its answer, in one text. This parts them again."""
    thoughts, end = [], 0
    while found := _ANTHROPIC_THOUGHT.match(text, end):
        thoughts.append((found[1].strip(), "full") if found[1] else ("", "hidden"))
        end = found.end()
    if thoughts or not (text.startswith(_THINKING) and "\n\n" in text):
        return logged_reply(text[end:], thoughts), False
    text = text.removeprefix(_THINKING)
    breaks = [found.start() for found in re.finditer(r"\n{2,}", text)]
    end, is_cut_off = breaks[-1], text.endswith("\n\n")
    fewest, most = _CHARACTERS_PER_TOKEN
    reasoning, output = counts["reasoning_tokens"], counts["output_tokens"]
    if reasoning and output and not is_cut_off and fewest <= len(text) / output <= most:
        end = min(breaks, key=lambda position: abs(position - len(text) * reasoning / output))
    return logged_reply(text[end:], [(text[:end], "full")]), len(breaks) > 1 and not is_cut_off


def _scores(result: Json) -> dict[str, float | None]:
    named = {name: value for name, value in (result.get("namedScores") or {}).items() if isinstance(value, int | float)}
    ours = {"assertions": result.get("score"), "pass": float(bool(result.get("success")))}
    metrics: Json = {f"{name}_metric" if name in ours else name: value for name, value in named.items()}
    return ours | metrics if _is_checked(result) else metrics


def _is_checked(result: Json) -> bool:
    """promptfoo passes a test that has no assertion, or only ones of no weight, whatever the answer was."""
    grading = result.get("gradingResult") or {}
    if grading.get("reason") == "No assertions":
        return False
    if checks := (result.get("testCase") or {}).get("assert"):
        return any(check.get("weight") != 0 for check in checks) or not result.get("success")
    # A file may leave out the tests, or their grading.
    return "testCase" not in result or bool(grading.get("componentResults")) or not result.get("success")


def _shortened(label: str) -> str:
    """A prompt with no label of its own goes by its whole text."""
    words = " ".join(label.split())
    return words if words == label and len(words) <= _LONGEST_LABEL else f"{words[:30]}… {digest(label, 6)}"


def _model_name(provider: Json) -> str:
    """`provider/id` for a hosted model. A script or a URL goes by its label, if it has one."""
    found = _ID.fullmatch(provider["id"])
    if found and found[1] not in _SCRIPTS:
        return f"{found[1]}/{found[2]}"
    return provider.get("label") or public_url(provider["id"])


class _Providers:
    """A result names its provider, but the effort is in the configuration. This finds one from the other."""

    def __init__(self, configured: Any, columns: list[Json], results: list[Json]) -> None:
        """`columns` has an entry for each provider and prompt, in the order of the configuration."""
        self._entries = [
            _entry(each) for each in (configured if isinstance(configured, list) else [configured]) if each
        ]
        self._columns = columns
        cells = Counter((result.get("testIdx"), result.get("promptIdx")) for result in results)
        self._shared_columns = {column for (_, column), count in cells.items() if count > 1}

    def config_of(self, result: Json) -> Json | None:
        """None if the file does not say."""
        provider = result["provider"]
        if isinstance(provider.get("config"), dict):
            return dict(provider["config"])
        label, name = provider.get("label") or None, _model_name({"id": provider["id"]})
        entries = [entry for entry in self._entries if (entry.get("label") or None) == label]
        same_model = [entry for entry in entries if _model_name({"id": entry["id"]}) == name]
        configs: list[Json] = [entry.get("config") or {} for entry in same_model or (entries if label else [])]
        if not configs:
            return None
        if all(config == configs[0] for config in configs):
            return configs[0]
        return self._by_position(result.get("promptIdx"), configs)

    def _by_position(self, column: int | None, configs: list[Json]) -> Json | None:
        """Some releases put the results of providers with one name into one column, where nothing tells them apart."""
        if column is None or column in self._shared_columns or column >= len(self._columns):
            return None
        keys = [(each.get("provider"), each.get("id"), each.get("label")) for each in self._columns]
        if keys.count(keys[column]) != len(configs):
            return None
        return configs[keys[:column].count(keys[column])]


def _entry(given: Any) -> Json:
    """An id, an object with an id, or a mapping from an id to its options."""
    if not isinstance(given, dict):
        return {"id": str(given)}
    if isinstance(given.get("id"), str):
        return given
    name, options = next(iter(given.items()))
    return {"id": name} | (options if isinstance(options, dict) else {})
