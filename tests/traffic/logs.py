"""Made-up records of each kind of log."""

import json
from pathlib import Path

import reasonlab as rl
from reasonlab.errors import notices_to
from reasonlab.wire.logged import request_of

START = 1_780_000_000
SYSTEM = {"role": "system", "content": "You run a library's help desk."}
QUESTION = {"role": "user", "content": "Is Dune on the shelf?"}
SCHEMA = {"type": "object", "properties": {"title": {"type": "string"}}}
FUNCTION = {"name": "find_book", "description": "Search the shelves.", "parameters": SCHEMA}
TOOL = {"type": "function", "function": FUNCTION}
CALL = {"id": "t1", "type": "function", "function": {"name": "find_book", "arguments": '{"title": "Dune"}'}}
HISTORY = [
    QUESTION,
    {"role": "assistant", "content": None, "tool_calls": [CALL]},
    {"role": "tool", "tool_call_id": "t1", "content": "shelf 4"},
]


def body(*messages, **fields):
    return {"model": "gpt-5-mini", "messages": list(messages or (SYSTEM, QUESTION)), **fields}


def usage(prompt=1000, output=300, cached=400, reasoning=200):
    details = {"prompt_tokens_details": {"cached_tokens": cached}}
    details["completion_tokens_details"] = {"reasoning_tokens": reasoning}
    return {"prompt_tokens": prompt, "completion_tokens": output, **details}


def reply(number=0, text="Yes.", calls=None, **fields):
    choice = {"message": {"role": "assistant", "content": text, "tool_calls": calls}, "finish_reason": "stop"}
    named = {"id": f"chatcmpl-{number:020}", "model": "gpt-5-mini-2025-08-07", "created": START + number}
    return {**named, "choices": [choice], "usage": usage(), **fields}


def pair(number=0, request=None, **fields):
    return {"request": request or body(reasoning_effort="high"), "response": reply(number), **fields}


def payload(number=0, **fields):
    """LiteLLM's."""
    return {
        **{"id": reply(number)["id"], "call_type": "acompletion", "status": "success", "response_cost": 0.5},
        **{"model": "gpt-5-mini", "custom_llm_provider": "openai", "request_tags": ["desk"]},
        **{"startTime": START, "endTime": START + 2.5, "completionStartTime": START + 2.5},
        **{"messages": [SYSTEM, QUESTION], "model_parameters": {"reasoning_effort": "low"}, "response": reply(number)},
        **fields,
    }


def spend_row(request, **fields):
    return {
        **{"request_id": reply()["id"], "call_type": "acompletion", "spend": 0.5, "cache_hit": "None"},
        **{"model": "openai/gpt-5-mini", "custom_llm_provider": "openai", "model_group": "quick", "messages": "{}"},
        **{"startTime": "2026-05-28 20:26:40+00:00", "endTime": "2026-05-28 20:26:43+00:00"},
        **{"request_tags": '["desk", "User-Agent: curl"]', "prompt_tokens": 1000, "completion_tokens": 300},
        **{"proxy_server_request": json.dumps(request), "response": json.dumps(reply())},
        **{"metadata": json.dumps({"usage_object": usage()}), **fields},
    }


def span(span_id, attributes=None, parent=None, name="step", **fields):
    def wrapped(value):
        if isinstance(value, int):
            return {"intValue": str(value)}
        return {"stringValue": value if isinstance(value, str) else json.dumps(value)}

    listed = [{"key": key, "value": wrapped(value)} for key, value in (attributes or {}).items()]
    times = {"startTimeUnixNano": str(START * 10**9), "endTimeUnixNano": str((START + 2) * 10**9)}
    ids = {"traceId": "ab" * 16, "spanId": span_id, "parentSpanId": parent}
    return {**ids, "name": name, "attributes": listed, **times, **fields}


def document(*spans, scope="tracer"):
    resource = {"attributes": [{"key": "service.name", "value": {"stringValue": "library"}}]}
    return {"resourceSpans": [{"resource": resource, "scopeSpans": [{"scope": {"name": scope}, "spans": list(spans)}]}]}


def gen_ai(prompt=1000, output=300, **others):
    """The attributes of a call with no content. A double underscore in a name is a dot."""
    fields = {"operation.name": "chat", "provider.name": "openai", "request.model": "gpt-5-mini"}
    fields |= {"usage.input_tokens": prompt, "usage.output_tokens": output}
    fields |= {name.replace("__", "."): value for name, value in others.items()}
    return {f"gen_ai.{name}": value for name, value in fields.items() if value is not None}


def said(role, text):
    return {"role": role, "parts": [{"type": "text", "content": text}]}


def generation(span_id="g1", **fields):
    """Langfuse's."""
    return {
        **{"id": span_id, "traceId": "trace-1", "type": "GENERATION", "name": "ChatOpenAI", "model": "gpt-5-mini"},
        **{"startTime": "2026-05-28T20:26:40Z", "endTime": "2026-05-28T20:26:42Z", "latency": 2000},
        **{"input": [SYSTEM, QUESTION], "output": "Yes.", "usageDetails": {"input": 1000, "output": 300}},
        **fields,
    }


def write(*records, name="log.jsonl"):
    path = Path(name)
    path.parent.mkdir(exist_ok=True)
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def read_noting(path, **options):
    notices = []
    with notices_to(notices.append):
        return rl.read_traffic(path, **options), "\n".join(notices)


def read(*records, **options):
    return read_noting(write(*records), **options)[0]


def only(*records, **options):
    """The row of the one call in these records."""
    (row,) = read(*records, **options).to_dict("records")
    return row


def asked(*records):
    return request_of(only(*records))


def tokens(row):
    return tuple(row[f"{kind}_tokens"] for kind in ("input", "cached", "output", "reasoning"))
