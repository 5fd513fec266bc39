"""An Inspect log as runs: one for each sample and epoch."""

import json
import math
from collections.abc import Iterable
from string import ascii_uppercase
from typing import Any

from reasonlab.display.wording import listing, plural
from reasonlab.runs.transcript import STEP_FIELDS, write_transcript
from reasonlab.storage.logs.config import read_config, safe_options
from reasonlab.storage.logs.inspect_events import Calls, calls_in, choice_of, joined, resolved, seconds_of, texts_of
from reasonlab.storage.logs.inspect_usage import grading_cost, own_usage, tokens_of
from reasonlab.storage.logs.reply import reply_cells, status_of
from reasonlab.storage.logs.run import Json, Log, LoggedRun, amount, as_text, digest, plain_values, total

# As in Inspect's `value_to_float`: correct, incorrect, partial and no answer.
_GRADES = {"C": 1.0, "I": 0.0, "P": 0.5, "N": 0.0}
_WORDS = {"yes": 1.0, "true": 1.0, "no": 0.0, "false": 0.0}
_STATUS_AT_LIMIT = {"token": "truncated", "context": "truncated", "message": "max_steps", "turn": "max_steps"}


def is_inspect_log(document: Any) -> bool:
    return isinstance(document, dict) and isinstance(document.get("eval"), dict) and "model" in document["eval"]


def read_inspect(name: str, header: Json, samples: Iterable[Json]) -> Log:
    log = Log(name, "inspect", str(header["eval"].get("created", "")), [])
    model, helpers, runs = header["eval"]["model"], set(), []
    for sample in samples:
        calls = calls_in(sample)
        helpers |= {call["model"] for call in calls.solving} - {model}
        order = (sample.get("epoch", 1), str(sample["id"]).zfill(20))
        runs.append((order, _run(header, sample, calls)))
    log.runs = [run for _, run in sorted(runs, key=lambda each: each[0])]
    if (status := header.get("status", "started")) != "success" and runs:
        log.notices.append(
            f"The evaluation in {name} did not finish: its status is {status!r}. "
            f"It has {plural(len(runs), 'run')}, which may be the quicker ones."
        )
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
    config = read_config((spec.get("model_args") or {}) | generate)
    # A solver may set the effort of its own calls.
    if answered and (sent := read_config(answered[0].get("config") or {})).effort_fields:
        config = sent._replace(options=config.options)
    ways = config.options | safe_options(spec.get("task_args") or {}) | {"solver": digest(plan.get("steps"), 6)}

    usage = own_usage(sample, calls, model)
    cost = amount(usage.get("total_cost"))
    was_retried = sample.get("error_retries") or len(answered) < len(attempts)
    prompt, options = _prompt(sample), [as_text(option) for option in sample.get("choices") or ()]
    lettered = dict(zip(ascii_uppercase, options, strict=False))
    cells = {
        "run_id": digest([spec.get("task_id"), suite, model, config, ways, sample["id"], sample.get("epoch")], 32),
        "task": f"{suite}/{sample['id']}",
        "prompt": "\n".join([prompt, *(f"{letter}) {option}" for letter, option in lettered.items())]),
        "expected": _expected(sample.get("target")),
        "repeat": sample.get("epoch", 1) - 1,
        "model": model,
        "provider": model.partition("/")[0],
        **config.cells(),
        **_outcome(sample, answered, usage, created),
        "cost_usd": cost,
        "cost_source": None if cost is None else "listed",
        "retry_cost_usd": None if was_retried else 0.0,
        "judge_cost_usd": grading_cost(sample, calls, model),
        "started_at": sample.get("started_at") or (sample.get("events") or [{}])[0].get("timestamp"),
    }
    if len(answered) > 1 or calls.tools:
        cells |= _steps(sample, answered, calls.tools, cells, created)
    return LoggedRun(
        cells,
        suite,
        question=digest([prompt, sorted(options)]),
        ways=ways,
        budget=config.budget,
        scores=_scores(header, sample),
        carried=plain_values(sample.get("metadata")),
        right_option=lettered.get(cells["expected"]),
    )


def _outcome(sample: Json, answered: list[Json], usage: Json, created: str) -> Json:
    output = sample.get("output") or {}
    choice = choice_of(output)
    texts = texts_of(choice["message"], sample)
    if len(answered) > 1:
        texts = joined([texts_of(choice_of(call["output"])["message"], sample) for call in answered], texts.answer)
    if not texts.kind and (completion := resolved(output.get("completion"), sample).strip()) and not texts.answer:
        texts = texts._replace(answer=completion)

    has_answer = bool(texts.answer or choice["message"].get("tool_calls"))
    status, error = status_of(choice.get("stop_reason"), has_answer=has_answer), output.get("error")
    if limit := sample.get("limit"):
        status, error = _STATUS_AT_LIMIT.get(limit["type"], status), f"Inspect's {limit['type']} limit was reached."
    if sample.get("error"):
        status, error = "error", sample["error"].get("message")
    return {
        "served_model": output.get("model") if output.get("choices") else None,
        "status": status,
        "error": error,
        **reply_cells(texts, tokens_of(usage, created)),
        "latency_s": total([seconds_of(call) for call in answered]) if answered else amount(output.get("time")),
    }


def _steps(sample: Json, answered: list[Json], tools: dict[str, Json], run: Json, created: str) -> Json:
    steps, used = [], []
    for number, call in enumerate(answered, 1):
        choice, usage = choice_of(call["output"]), call["output"].get("usage") or {}
        texts = texts_of(choice["message"], sample)
        tool_calls = [_tool_call(each, tools, sample) for each in choice["message"].get("tool_calls") or ()]
        step = {"step": number, "effort": run["effort"], "prompt": run["prompt"] if number == 1 else None}
        step |= dict.fromkeys(STEP_FIELDS) | reply_cells(texts, tokens_of(usage, created))
        step["status"] = status_of(choice.get("stop_reason"), has_answer=bool(texts.answer or tool_calls))
        step |= {"latency_s": seconds_of(call), "cost_usd": amount(usage.get("total_cost")), "tool_calls": tool_calls}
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
        "result": resolved(result, sample) if event else None,
        "is_error": bool(error),
        "seconds": amount(event.get("working_time")) or 0.0,
    }


def _prompt(sample: Json) -> str:
    asked = sample["input"]
    if isinstance(asked, str):
        return resolved(asked, sample)
    turns = [{"role": turn["role"], "content": texts_of(turn, sample).answer} for turn in asked]
    return turns[0]["content"] if len(turns) == 1 else json.dumps(turns, ensure_ascii=False)


def _expected(target: Any) -> str | None:
    if isinstance(target, list) and len(target) < 2:
        target = "".join(target)
    return as_text(target).strip() or None


def _scores(header: Json, sample: Json) -> dict[str, float | None]:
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
