"""The time and memory of reading a log, beside a bare `json.loads` of each line plus building the DataFrame.

    python benchmarks/traffic.py [--calls 100000 1000000] [--kinds pairs litellm otlp langfuse] [--folder DIR]

The logs are made up: three routes, each with a system prompt of 2,000 characters, and one of them with tools and a
history. Each reader runs in a process of its own. The bare reader keeps every record, so above `--bare-at-once` calls
it builds one DataFrame after another and drops each, which spares memory and only makes it quicker.
"""

import argparse
import json
import random
import resource
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

import reasonlab as rl

Json = dict[str, Any]

WORDS = "order refund invoice late parcel account charge twice address please the my was is not and to a".split()  # noqa: SIM905
ROUTES = ("triage", "support", "summary")
TOOL = {
    "name": "find_order",
    "description": "Look up an order by its number.",
    "parameters": {"type": "object", "properties": {"number": {"type": "integer"}}, "required": ["number"]},
}


class Exchange(NamedTuple):
    number: int
    route: str
    started: float
    request: Json
    reply: Json


def words(rng: random.Random, count: int) -> str:
    return " ".join(rng.choices(WORDS, k=count))


SYSTEM = {route: words(random.Random(route), 500)[:2000] for route in ROUTES}


def exchange(number: int, rng: random.Random) -> Exchange:
    route, started = ROUTES[number % 3], 1_780_000_000.0 + number
    messages: list[Json] = [{"role": "system", "content": SYSTEM[route]}, {"role": "user", "content": words(rng, 60)}]
    request = {"model": "gpt-5-mini", "messages": messages, "reasoning_effort": "medium"}
    message: Json = {"role": "assistant", "content": words(rng, 40), "refusal": None}
    if route == "support":
        request["tools"] = [{"type": "function", "function": TOOL}]
        function = {"name": TOOL["name"], "arguments": json.dumps({"number": number})}
        calling = message | {"content": None, "tool_calls": [{"id": "c1", "type": "function", "function": function}]}
        if number % 2:
            message = calling
        else:
            messages += [calling, {"role": "tool", "tool_call_id": "c1", "content": words(rng, 20)}]
    prompt, thought = rng.randrange(500, 900), rng.randrange(2000)
    reply = {
        "id": f"chatcmpl-{rng.getrandbits(96):024x}",
        "object": "chat.completion",
        "created": int(started),
        "model": "gpt-5-mini-2025-08-07",
        "choices": [{"index": 0, "message": message, "finish_reason": "stop" if message["content"] else "tool_calls"}],
        "usage": {
            "prompt_tokens": prompt,
            "completion_tokens": thought + 50,
            "total_tokens": prompt + thought + 50,
            "prompt_tokens_details": {"cached_tokens": 384, "audio_tokens": 0},
            "completion_tokens_details": {"reasoning_tokens": thought, "audio_tokens": 0},
        },
    }
    return Exchange(number, route, started, request, reply)


def iso(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat()


def as_pair(call: Exchange) -> Json:
    return {"timestamp": iso(call.started), "route": call.route, "request": call.request, "response": call.reply}


def as_litellm(call: Exchange) -> Json:
    """Without the price list and the empty fields that a real payload has, which cost only the decoding."""
    usage = call.reply["usage"]
    return {
        **{"id": call.reply["id"], "call_type": "acompletion", "status": "success", "custom_llm_provider": "openai"},
        **{"startTime": call.started, "endTime": call.started + 2, "completionStartTime": call.started + 2},
        **{"model": "gpt-5-mini", "metadata": {"usage_object": usage}, "response_cost": 0.002, "cache_hit": None},
        **{"prompt_tokens": usage["prompt_tokens"], "completion_tokens": usage["completion_tokens"]},
        **{"request_tags": [call.route], "messages": call.request["messages"], "response": call.reply},
        "model_parameters": {name: call.request.get(name) for name in ("reasoning_effort", "tools")},
    }


def parts_of(message: Json) -> Json:
    if message["role"] == "tool":
        parts = [{"type": "tool_call_response", "id": message["tool_call_id"], "response": message["content"]}]
    elif message.get("tool_calls"):
        parts = [{"type": "tool_call", "id": each["id"], **each["function"]} for each in message["tool_calls"]]
    else:
        parts = [{"type": "text", "content": message["content"]}]
    return {"role": message["role"], "parts": parts}


def as_otlp(call: Exchange) -> Json:
    usage = call.reply["usage"]
    attributes = {
        **{"operation.name": "chat", "provider.name": "openai", "request.model": "gpt-5-mini"},
        **{"response.model": call.reply["model"], "response.id": call.reply["id"]},
        "input.messages": json.dumps([parts_of(each) for each in call.request["messages"]]),
        "output.messages": json.dumps([parts_of(call.reply["choices"][0]["message"])]),
        **({"tool.definitions": json.dumps([TOOL])} if "tools" in call.request else {}),
        **{"usage.input_tokens": usage["prompt_tokens"], "usage.output_tokens": usage["completion_tokens"]},
        "usage.reasoning.output_tokens": usage["completion_tokens_details"]["reasoning_tokens"],
    }
    listed = [
        {"key": f"gen_ai.{name}", "value": {"intValue" if isinstance(value, int) else "stringValue": str(value)}}
        for name, value in attributes.items()
    ]
    start = int(call.started) * 10**9
    span = {"traceId": f"{call.number:032x}", "startTimeUnixNano": str(start), "endTimeUnixNano": str(start + 10**9)}
    chat = span | {"spanId": "b" * 16, "parentSpanId": "a" * 16, "name": "chat gpt-5-mini", "attributes": listed}
    spans = [chat, span | {"spanId": "a" * 16, "name": call.route}]
    return {"resourceSpans": [{"resource": {}, "scopeSpans": [{"scope": {"name": "openai"}, "spans": spans}]}]}


def as_langfuse(call: Exchange) -> Json:
    usage = call.reply["usage"]
    thought = usage["completion_tokens_details"]["reasoning_tokens"]
    details = {"input": usage["prompt_tokens"] - 384, "input_cached_tokens": 384, "output": 50}
    return {
        **{"id": f"{call.number:016x}", "traceId": f"{call.number:032x}", "traceName": call.route},
        **{"type": "GENERATION", "name": "OpenAI-generation", "level": "DEFAULT", "model": call.reply["model"]},
        **{"startTime": iso(call.started), "endTime": iso(call.started + 2), "costDetails": {"total": 0.002}},
        "input": {name: call.request[name] for name in ("messages", "tools") if name in call.request},
        "output": call.reply["choices"][0]["message"],
        "usageDetails": details | {"output_reasoning_tokens": thought, "total": usage["total_tokens"]},
    }


KINDS: dict[str, Callable[[Exchange], Json]] = {
    "pairs": as_pair,
    "litellm": as_litellm,
    "otlp": as_otlp,
    "langfuse": as_langfuse,
}


def read_bare(path: str, at_once: int) -> int:
    rows = 0
    with Path(path).open(encoding="utf-8") as file:
        while records := [json.loads(line) for line in islice(file, at_once)]:
            rows += len(pd.DataFrame(records))
            del records
    return rows


def read_ours(path: str, _: int) -> int:
    with warnings.catch_warnings(action="ignore", category=rl.Notice):
        log = rl.read_traffic(path)
    requests = log["request"].dropna()
    assert len({id(each.system) for each in requests}) <= len(ROUTES), "a system prompt is held more than once"
    return len(requests)


def measure(reader: str, path: str, at_once: int) -> None:
    """Both readers first read a few lines, so that imports and the price list are not counted."""
    read = {"bare": read_bare, "ours": read_ours}[reader]
    with Path(path).open() as file, tempfile.NamedTemporaryFile("w") as opening:
        opening.writelines(islice(file, 10))
        opening.flush()
        read(opening.name, at_once)
    before, start = peak_mb(), time.process_time()
    rows = read(path, at_once)
    print(json.dumps([rows, time.process_time() - start, peak_mb() - before]))


def peak_mb() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def in_own_process(reader: str, path: Path, calls: int, at_once: int) -> tuple[float, float]:
    command = [sys.executable, __file__, "--measure", reader, str(path), "--bare-at-once", str(at_once)]
    rows, seconds, megabytes = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    assert rows == calls, f"{reader} read {rows:,} of {calls:,} calls"
    return seconds, megabytes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", type=int, nargs="+", default=[100_000, 1_000_000])
    parser.add_argument("--kinds", nargs="+", choices=list(KINDS), default=list(KINDS))
    parser.add_argument("--folder", help="where to write the logs, which take up to 4 GB each")
    parser.add_argument("--bare-at-once", type=int, default=100_000)
    parser.add_argument("--measure", nargs=2, help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.measure:
        measure(given.measure[0], given.measure[1], given.bare_at_once)
        return
    print("| Log | Calls | File | `read_traffic` | Bare | Ratio | Added memory | Bare |\n|-|-|-|-|-|-|-|-|")
    for kind in given.kinds:
        for calls in given.calls:
            with tempfile.TemporaryDirectory(dir=given.folder) as folder:
                path, rng = Path(folder, "log.jsonl"), random.Random(0)
                with path.open("w", encoding="utf-8") as file:
                    file.writelines(json.dumps(KINDS[kind](exchange(number, rng))) + "\n" for number in range(calls))
                ours, our_memory = in_own_process("ours", path, calls, given.bare_at_once)
                bare, bare_memory = in_own_process("bare", path, calls, given.bare_at_once)
                held = f"{bare_memory:,.0f} MB" + (f" per {given.bare_at_once:,}" if calls > given.bare_at_once else "")
                print(
                    f"| {kind} | {calls:,} | {path.stat().st_size / 1e6:,.0f} MB | {ours:.2f} s | {bare:.2f} s "
                    f"| {ours / bare:.1f} | {our_memory:,.0f} MB | {held} |",
                    flush=True,
                )


if __name__ == "__main__":
    main()
