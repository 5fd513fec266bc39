"""An Inspect log as runs: one for each sample and epoch."""

import json
import math
import re
import sys
import zlib
from collections.abc import Iterable, Iterator
from string import ascii_uppercase
from typing import Any, NamedTuple

from reasonlab.display.wording import listing, plural
from reasonlab.errors import InputError
from reasonlab.importers.run import (
    Json,
    Log,
    LogFile,
    LoggedRun,
    Thought,
    amount,
    as_text,
    digest,
    logged_reply,
    read_config,
    reply_cells,
    safe_options,
    total,
)
from reasonlab.runs.transcript import STEP_FIELDS, write_transcript
from reasonlab.storage.content import check_unpacked_size, explaining
from reasonlab.wire.reply import Reply

if sys.version_info >= (3, 14):
    import zipfile

    from compression.zstd import ZstdError
else:
    from backports.zstd import ZstdError, zipfile

MAX_ARCHIVE_BYTES = 4_000_000_000  # once unpacked
MAX_MEMBER_BYTES = 200_000_000
# Only a finished log has the first.
_HEADERS = ("header.json", "_journal/start.json")
_CHUNKED_SAMPLE = re.compile(r"samples/.*_epoch_\d+/sample\.json")
_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_ZSTANDARD)
# Small reads keep a member that understates its size from being unpacked whole.
_CHUNK_BYTES = 4096
_ATTACHMENT = "attachment://"
# From this day on, Inspect's `input_tokens` leaves out cached tokens for every provider (its pull request 3341).
_CACHE_APART_SINCE = "2026-02-26"
# As in Inspect's `value_to_float`: correct, incorrect, partial and no answer.
_GRADES = {"C": 1.0, "I": 0.0, "P": 0.5, "N": 0.0}
_WORDS = {"yes": 1.0, "true": 1.0, "no": 0.0, "false": 0.0}
_STEP_LIMITS = ("message", "turn")  # any other limit, such as on time or cost, cuts the work off where it stands


class Calls(NamedTuple):
    solving: list[Json]
    grading: list[Json]
    tools: dict[str, Json]  # by the id of the tool call


def is_json(file: LogFile) -> bool:
    return isinstance(file.document.get("eval"), dict) and "model" in file.document["eval"]


def read_json(file: LogFile) -> Log:
    return _log(file.name, file.document, file.document.get("samples") or ())


def read_archive(file: LogFile) -> Log:
    """An .eval file is a ZIP archive with a header and a JSON file for each sample, unpacked one at a time."""
    name = file.name
    damage = (zipfile.BadZipFile, zlib.error, ZstdError, EOFError, NotImplementedError, OSError)
    with explaining(f"{name} is damaged, or is not an Inspect log", *damage), zipfile.ZipFile(file.path) as archive:
        # A sample that was written twice is its last copy.
        members = {member.filename: member for member in archive.infolist()}
        header = next((members[each] for each in _HEADERS if each in members), None)
        if header is None:
            raise InputError(f"{name} is not an Inspect log: the archive has no header.json.")
        samples = [each for path, each in members.items() if path.startswith("samples/") and path.endswith(".json")]
        if any(_CHUNKED_SAMPLE.fullmatch(member.filename) for member in samples):
            raise InputError(
                f"{name} has samples in Inspect's chunked form, which reasonlab does not read. "
                "Load the log that it was converted from."
            )
        check_unpacked_size(name, sum(member.file_size for member in (header, *samples)), MAX_ARCHIVE_BYTES)
        for member in archive.infolist():
            is_encrypted = member.flag_bits & 1
            if is_encrypted or member.compress_type not in _METHODS:
                raise InputError(f"{member.filename} in {name} is encrypted, or packed as Inspect does not pack.")
            # Opening a member checks its name against a second copy, so a damaged name cannot hide a sample.
            archive.open(member).close()
        return _log(name, _unpacked(name, archive, header), (_unpacked(name, archive, each) for each in samples))


def _unpacked(name: str, archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Any:
    check_unpacked_size(f"{member.filename} in {name}", member.file_size, MAX_MEMBER_BYTES)
    with archive.open(member) as packed:
        data = b"".join(iter(lambda: packed.read(_CHUNK_BYTES), b""))
    with explaining(f"{name} is damaged: {member.filename} is not JSON", ValueError, RecursionError):
        return json.loads(data)


def _log(name: str, header: Json, samples: Iterable[Json]) -> Log:
    log = Log(name, "inspect", str(header["eval"].get("created", "")), [])
    model, helpers, runs = header["eval"]["model"], set(), []
    for sample in samples:
        calls = _calls_in(sample)
        helpers |= {call["model"] for call in calls.solving} - {model}
        order = (sample.get("epoch", 1), str(sample["id"]).zfill(20))
        runs.append((order, _run(header, sample, calls)))
    log.runs = [run for _, run in sorted(runs, key=lambda each: each[0])]
    if (status := header.get("status", "started")) != "success" and runs:
        log.notices.append(
            f"The evaluation in {name} did not finish: its status is {status!r}. "
            f"It has {plural(len(runs), 'run')}, which may be the quicker ones."
        )
    if invalidated := sum(run.cells["status"] == "skipped" for run in log.runs):
        log.notices.append(f"Left {plural(invalidated, 'invalidated sample')} of {name} out of the scores.")
    if helpers:
        log.notices.append(
            f"The solver also called {listing(sorted(helpers))}. Tokens, time and cost are those of {model} alone."
        )
    return log


def _run(header: Json, sample: Json, calls: Calls) -> LoggedRun:
    spec, plan = header["eval"], header.get("plan") or {}
    model, suite, created = spec["model"], spec["task"], str(spec.get("created", ""))
    attempts = [call for call in calls.solving if call["model"] == model]
    answered = [call for call in attempts if not call.get("error") and not call.get("pending")]
    generate = (spec.get("model_generate_config") or {}) | (plan.get("config") or {})
    general = (spec.get("model_args") or {}) | generate | {"model_base_url": spec.get("model_base_url")}
    # A solver may set the effort of its own calls.
    config = read_config(general, (answered[0].get("config") or {}) if answered else {})
    ways = config.options | safe_options(spec.get("task_args") or {}) | {"solver": digest(plan.get("steps"), 6)}

    usage = _own_usage(sample, calls, model)
    was_retried = sample.get("error_retries") or len(answered) < len(attempts)
    prompt, options = _prompt(sample), [as_text(option) for option in sample.get("choices") or ()]
    lettered = dict(zip(ascii_uppercase, options, strict=False))
    # Without the server, which may change when an evaluation is retried.
    identity = [spec.get("task_id"), suite, model, config.cells, ways, sample["id"], sample.get("epoch")]
    cells = {
        "run_id": digest(identity, 32),
        "task": f"{suite}/{sample['id']}",
        "prompt": "\n".join([prompt, *(f"{letter}) {option}" for letter, option in lettered.items())]),
        "expected": _expected(sample.get("target")),
        "repeat": sample.get("epoch", 1) - 1,
        "model": model,
        "provider": model.partition("/")[0],
        "server": config.server,
        **config.cells,
        **_outcome(sample, answered, _counts(usage, created)),
        "cost_usd": amount(usage.get("total_cost")),
        "retry_cost_usd": None if was_retried else 0.0,
        "judge_cost_usd": _grading_cost(sample, calls, model),
        "started_at": sample.get("started_at") or (sample.get("events") or [{}])[0].get("timestamp"),
    }
    if len(answered) > 1 or calls.tools:
        cells |= _steps(sample, answered, calls.tools, cells, created)
    return LoggedRun(
        cells,
        suite,
        question=digest([prompt, sorted(options)]),
        ways=ways,
        other_levels=config.other_levels,
        scores={} if sample.get("invalidation") else _scores(sample),
        carried=sample.get("metadata") or {},
        right_option=lettered.get(cells["expected"]),
    )


def _outcome(sample: Json, answered: list[Json], counts: Json) -> Json:
    output = sample.get("output") or {}
    reply = _reply(output, sample)
    if len(answered) > 1:
        steps = [_reply(call["output"], sample).texts() for call in answered]
        reply = logged_reply(reply.texts().answer, [(texts.reasoning, texts.kind) for texts in steps])
    if not reply.length and not reply.hidden:
        reply = logged_reply(_resolved(output.get("completion"), sample))
    cells = _reply_cells(reply, output, counts) | {"error": output.get("error")}
    if limit := sample.get("limit"):
        cells["status"] = "max_steps" if limit["type"] in _STEP_LIMITS else "truncated"
        cells["error"] = f"Inspect's {limit['type']} limit was reached."
    if sample.get("error"):
        cells |= {"status": "error", "error": sample["error"].get("message")}
    if invalidation := sample.get("invalidation"):
        reason = invalidation.get("reason") or "no reason was given"
        cells |= {"status": "skipped", "error": f"Invalidated in Inspect: {reason}"}
    return cells | {
        "served_model": output.get("model") if output.get("choices") else None,
        "latency_s": total([_seconds(call) for call in answered]) if answered else amount(output.get("time")),
    }


def _steps(sample: Json, answered: list[Json], tools: dict[str, Json], run: Json, created: str) -> Json:
    steps, used = [], []
    for number, call in enumerate(answered, 1):
        output, usage = call["output"], _usage(call)
        tool_calls = [_tool_call(each, tools, sample) for each in _choice(output)["message"].get("tool_calls") or ()]
        step = {"step": number, "effort": run["effort"], "prompt": run["prompt"] if number == 1 else None}
        step |= dict.fromkeys(STEP_FIELDS) | _reply_cells(_reply(output, sample), output, _counts(usage, created))
        step |= {"latency_s": _seconds(call), "cost_usd": amount(usage.get("total_cost")), "tool_calls": tool_calls}
        steps.append(step)
        used += tool_calls
    return {
        "steps": len(steps),
        "tool_calls": len(used),
        "tool_errors": sum(call["is_error"] for call in used),
        "tool_time_s": sum(call["seconds"] for call in used),
        "transcript": write_transcript(steps),
    }


def _tool_call(call: Json, tools: dict[str, Json], sample: Json) -> Json:
    event = tools.get(call.get("id", ""), {})
    error = event.get("error")
    result = error["message"] if error else event.get("result")
    return {
        "name": call["function"],
        "arguments": as_text(call.get("arguments")),
        "result": _resolved(result, sample) if event else None,
        "is_error": bool(error),
        "seconds": amount(event.get("working_time")) or 0.0,
    }


def _choice(output: Json) -> Json:
    return dict((output.get("choices") or [{"message": {}}])[0])


def _reply(output: Json, sample: Json) -> Reply:
    message = _choice(output)["message"]
    parts = message["content"] if isinstance(message.get("content"), list) else []
    thoughts = [_thought(part, sample) for part in parts if part.get("type") == "reasoning"]
    return logged_reply(_text(message, sample), thoughts)


def _reply_cells(reply: Reply, output: Json, counts: Json) -> Json:
    choice = _choice(output)
    calls_tools = bool(choice["message"].get("tool_calls"))
    return reply_cells(reply, counts, choice.get("stop_reason"), calls_tools=calls_tools)


def _text(message: Json, sample: Json) -> str:
    content = message.get("content") or ""
    texts = [content] if isinstance(content, str) else [part["text"] for part in content if part.get("type") == "text"]
    return "\n".join(_resolved(text, sample) for text in texts).strip()


def _thought(part: Json, sample: Json) -> Thought:
    text, summary = (_resolved(part.get(name), sample).strip() for name in ("reasoning", "summary"))
    if text and not part.get("redacted"):
        return text, "full"
    if summary:
        return summary, "summary"
    return "", "hidden" if part.get("redacted") or part.get("signature") else "none"


def _resolved(value: Any, sample: Json) -> str:
    """Inspect keeps a long text once, and refers to it."""
    text = as_text(value)
    if text.startswith(_ATTACHMENT):
        return as_text((sample.get("attachments") or {}).get(text.removeprefix(_ATTACHMENT), text))
    return text


def _calls_in(sample: Json) -> Calls:
    """Sort calls into solving and grading by where they were made, since the grader is often the model under test."""
    calls, scoring_spans, in_scoring_step = Calls([], [], {}), set(), False
    for event in _all_events(sample):
        kind = event.get("event")
        is_scorer = event.get("type") in ("scorer", "scorers", "scanner", "scanners")
        if kind == "span_begin" and (is_scorer or event.get("parent_id") in scoring_spans):
            scoring_spans.add(event["id"])
        elif kind == "step" and is_scorer:  # logs from before spans
            in_scoring_step = event.get("action") == "begin"
        elif kind == "tool":
            calls.tools[event["id"]] = event
        elif kind == "model":
            is_grading = in_scoring_step or event.get("span_id") in scoring_spans or event.get("role") == "grader"
            (calls.grading if is_grading else calls.solving).append(event)
    return calls


def _seconds(call: Json) -> float | None:
    """The time of the attempt that succeeded. None for a reply from Inspect's own cache."""
    if call.get("cache") == "read":
        return None
    seconds: float | None = amount(call["output"].get("time", call.get("working_time")))
    return seconds


def _all_events(parent: Json) -> Iterator[Json]:
    """Older logs nest the events of a tool or a subtask inside it."""
    for event in parent.get("events") or ():
        yield event
        yield from _all_events(event)


def _own_usage(sample: Json, calls: Calls, model: str) -> Json:
    """`model_usage` adds up a model's calls, those made for grading too, and omits replies from Inspect's cache."""
    usage = dict((sample.get("model_usage") or {}).get(model) or {})
    for call in calls.grading:
        if usage and call["model"] == model and call.get("cache") != "read":
            _add(usage, call, sign=-1)
    own = [call for call in calls.solving if call["model"] == model]
    is_recorded = bool(usage)
    for call in own:
        if call.get("cache") == "read" or not is_recorded:
            _add(usage, call, sign=1)
    if not usage and not calls.solving and not sample.get("model_usage"):
        return dict(sample.get("output", {}).get("usage") or {})
    return usage


def _counts(usage: Json, created: str) -> Json:
    prompt, read = amount(usage.get("input_tokens")), amount(usage.get("input_tokens_cache_read"))
    if prompt is None:
        return usage
    written = amount(usage.get("input_tokens_cache_write"))
    cache = (read or 0) + (written or 0)
    # In an older log, the total shows whether this provider's cached tokens were already counted.
    adds_up = usage.get("total_tokens") == total([prompt, amount(usage.get("output_tokens"))])
    is_counted = created < _CACHE_APART_SINCE and cache <= prompt and adds_up
    whole = prompt if is_counted else prompt + cache
    return usage | {"input_tokens": whole, "cached_tokens": read, "cache_write_tokens": written}


def _grading_cost(sample: Json, calls: Calls, model: str) -> float | None:
    solvers = {model} | {call["model"] for call in calls.solving}
    others = [usage for name, usage in (sample.get("model_usage") or {}).items() if name not in solvers]
    shared = [_usage(call) for call in calls.grading if call["model"] in solvers and call.get("cache") != "read"]
    cost: float | None = total([amount(usage.get("total_cost")) for usage in others + shared])
    return cost


def _usage(call: Json) -> Json:
    return call["output"].get("usage") or {}


def _add(usage: Json, call: Json, sign: int) -> None:
    part = _usage(call)
    for name, value in part.items():
        if amount(value) is not None and (sign > 0 or usage.get(name) is not None):
            usage[name] = round((usage.get(name) or 0) + sign * value, 12)
    if part and part.get("total_cost") is None:  # then the cost of the rest is not known either
        usage.pop("total_cost", None)


def _prompt(sample: Json) -> str:
    asked = sample["input"]
    if isinstance(asked, str):
        return _resolved(asked, sample)
    turns = [{"role": turn["role"], "content": _text(turn, sample)} for turn in asked]
    return turns[0]["content"] if len(turns) == 1 else json.dumps(turns, ensure_ascii=False)


def _expected(target: Any) -> str | None:
    if isinstance(target, list) and len(target) < 2:
        target = "".join(target)
    return as_text(target).strip() or None


def _scores(sample: Json) -> dict[str, float | None]:
    """A scorer that gives several values has an entry for each."""
    scores: dict[str, float | None] = {}
    for scorer, score in (sample.get("scores") or {}).items():
        value = score.get("value")
        if isinstance(value, dict):
            scores |= {f"{scorer}_{name}": _number(part) for name, part in value.items()}
        else:
            scores[scorer] = _number(value)
    return scores


def _number(value: Any) -> float | None:
    if isinstance(value, str):
        value = _GRADES.get(value, _WORDS.get(value.lower(), value))
    try:
        return float(value) if math.isfinite(float(value)) else None
    except (TypeError, ValueError):
        return None
