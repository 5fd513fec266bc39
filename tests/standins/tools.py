"""A made-up reply that calls tools, in each of the three formats, with reasoning state that must come back."""

import json
from dataclasses import dataclass

from tests.standins.replies import DONE, Said, delta, sse
from tests.standins.server import Response, json_response

THOUGHT, SIGNATURE = "I must look this up.", "sealed-0123456789"


def halves(text):
    return text[: len(text) // 2], text[len(text) // 2 :]


@dataclass
class Calls:
    calls: list  # of (name, arguments as a dict or as raw text)

    def to(self, request):
        calls = [
            (f"call-{request.number}-{number}", name, given if isinstance(given, str) else json.dumps(given))
            for number, (name, given) in enumerate(self.calls)
        ]
        whole, events = getattr(self, request.api)(calls)
        return Response(events) if request.body.get("stream") else json_response(whole)

    def chat(self, calls):
        usage = Said().usage("prompt_tokens", "completion_tokens")
        detail = {"type": "reasoning.text", "index": 0}
        events = [
            delta(reasoning_content=half, reasoning_details=[detail | {"text": half}]) for half in halves(THOUGHT)
        ]
        events.append(delta(reasoning_details=[detail | {"signature": SIGNATURE}]))
        for index, (call_id, name, _) in enumerate(calls):
            events.append(delta(tool_calls=[{"index": index, "id": call_id, "function": {"name": name}}]))
        for half in (0, 1):  # interleaved
            for index, (_, _, arguments) in enumerate(calls):
                events.append(delta(tool_calls=[{"index": index, "function": {"arguments": halves(arguments)[half]}}]))
        message = {
            "content": None,
            "reasoning_content": THOUGHT,
            "reasoning_details": [detail | {"text": THOUGHT, "signature": SIGNATURE}],
            "tool_calls": [{"id": i, "type": "function", "function": {"name": n, "arguments": a}} for i, n, a in calls],
        }
        whole = {"choices": [{"message": message, "finish_reason": "tool_calls"}], "usage": usage}
        return whole, [*events, delta("tool_calls"), sse({"choices": [], "usage": usage}), DONE]

    def responses(self, calls):
        summary = [{"type": "summary_text", "text": THOUGHT}]
        items = [
            {"type": "reasoning", "id": "rs_1", "summary": summary, "encrypted_content": SIGNATURE, "status": None}
        ]
        items += [{"type": "function_call", "call_id": i, "name": n, "arguments": a} for i, n, a in calls]
        whole = {"status": "completed", "output": items, "usage": Said().usage("input_tokens", "output_tokens")}
        events = [sse({"type": "response.output_item.done", "item": item}) for item in items]
        resealed = whole | {"output": [items[0] | {"encrypted_content": "another"}, *items[1:]]}
        return whole, [*events, sse({"type": "response.completed", "response": resealed})]

    def messages(self, calls):
        usage, stop = {"input_tokens": 20, "output_tokens": 12}, {"stop_reason": "tool_use"}
        thinking = [*({"thinking": half} for half in halves(THOUGHT)), {"signature": SIGNATURE}]
        streamed = [({"type": "thinking", "thinking": ""}, thinking), ({"type": "text", "text": ""}, [])]
        blocks = [{"type": "thinking", "thinking": THOUGHT, "signature": SIGNATURE}]
        for call_id, name, arguments in calls:
            block = {"type": "tool_use", "id": call_id, "name": name, "input": {}}
            streamed.append((block, [{"partial_json": half} for half in halves(arguments)]))
            blocks.append(block | {"input": json.loads(arguments) if arguments.endswith("}") else arguments})
        events = [sse({"type": "message_start", "message": {"usage": usage, "content": []}})]
        for index, (block, deltas) in enumerate(streamed):
            events.append(sse({"type": "content_block_start", "index": index, "content_block": block}))
            events += [sse({"type": "content_block_delta", "index": index, "delta": each}) for each in deltas]
        events += [sse({"type": "message_delta", "delta": stop, "usage": usage}), sse({"type": "message_stop"})]
        return {"content": blocks, "usage": usage, **stop}, events


def results_in(request):
    """The texts of the tool results that a request carries."""
    turns = request.body.get("messages") or request.body["input"]
    blocks = [block for turn in turns if isinstance(turn.get("content"), list) for block in turn["content"]]
    results = [turn["content"] for turn in turns if turn.get("role") == "tool"]
    results += [turn["output"] for turn in turns if turn.get("type") == "function_call_output"]
    return results + [block["content"] for block in blocks if block["type"] == "tool_result"]


def calling(*calls):
    """Makes these calls, and then answers with their results."""

    def respond(request):
        results = results_in(request)
        return (Said(" | ".join(results)) if results else Calls(list(calls))).to(request)

    return respond
