"""A made-up reply, written out in each of the three formats."""

import json
from dataclasses import dataclass

from tests.standins.server import Response, json_response

DONE = "data: [DONE]\n\n"
THINKING_TOKENS = {"minimal": 5, "low": 10, "medium": 30, "high": 90, "xhigh": 200, "max": 400}


def sse(event):
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event)}\n\n"


def delta(finish=None, **fields):
    return sse({"choices": [{"index": 0, "delta": fields, "finish_reason": finish}]})


@dataclass
class Said:
    answer: str = "No, 221 = 13 x 17."
    reasoning: str = ""
    reasoning_tokens: int = 0
    answer_tokens: int = 12
    input_tokens: int = 20
    cached_tokens: int = 0
    counts_reasoning: bool = True
    truncated: bool = False
    extra: dict | None = None  # top-level fields beside the usage
    pause: float = 0  # seconds before the reasoning, before the answer and before the end

    @classmethod
    def at(cls, level, **fields):
        tokens = THINKING_TOKENS.get(level, 0)
        return cls(**{"reasoning": "hmm " * tokens, "reasoning_tokens": tokens} | fields)

    def to(self, request):
        whole, events = getattr(self, request.api)(request.body["model"])
        if request.body.get("stream"):
            return Response(events)
        return Response([self.pause, *json_response(whole).chunks])

    def usage(self, into, out):
        output = self.reasoning_tokens + self.answer_tokens
        usage = {into: self.input_tokens, out: output, "total_tokens": self.input_tokens + output}
        details = {f"{out}_details": {"reasoning_tokens": self.reasoning_tokens}} if self.counts_reasoning else {}
        return usage | details | {f"{into}_details": {"cached_tokens": self.cached_tokens}}

    def chat(self, model):
        finish = "length" if self.truncated else "stop"
        closing = {"model": model, "usage": self.usage("prompt_tokens", "completion_tokens"), **(self.extra or {})}
        message = {"role": "assistant", "content": self.answer, "reasoning_content": self.reasoning or None}
        events = [delta(role="assistant"), self.pause, delta(reasoning_content=self.reasoning), self.pause]
        events += [delta(content=self.answer), self.pause, delta(finish), sse({"choices": [], **closing}), DONE]
        return {"choices": [{"message": message, "finish_reason": finish}], **closing}, events

    def responses(self, model):
        thought = {"type": "reasoning", "summary": [{"type": "summary_text", "text": self.reasoning}]}
        message = {"type": "message", "content": [{"type": "output_text", "text": self.answer}]}
        whole = {
            "model": model,
            "status": "incomplete" if self.truncated else "completed",
            "incomplete_details": {"reason": "max_output_tokens"} if self.truncated else None,
            "output": [thought, message] if self.reasoning else [message],
            "usage": self.usage("input_tokens", "output_tokens"),
        }
        return whole, [
            sse({"type": "response.created", "response": {"model": model}}),
            self.pause,
            sse({"type": "response.reasoning_summary_text.delta", "delta": self.reasoning}),
            sse({"type": "response.reasoning_summary_text.done", "text": self.reasoning}),
            self.pause,
            sse({"type": "response.output_text.delta", "delta": self.answer}),
            self.pause,
            sse({"type": f"response.{whole['status']}", "response": whole}),
        ]

    def messages(self, model):
        stop = {"stop_reason": "max_tokens" if self.truncated else "end_turn"}
        prompt = {"input_tokens": self.input_tokens - self.cached_tokens, "cache_read_input_tokens": self.cached_tokens}
        output = {"output_tokens": self.reasoning_tokens + self.answer_tokens}
        texts = {"thinking": self.reasoning, "text": self.answer}
        events = [sse({"type": "message_start", "message": {"model": model, "usage": prompt | {"output_tokens": 1}}})]
        for kind, text in texts.items():
            start = sse({"type": "content_block_start", "content_block": {"type": kind, kind: ""}})
            piece = sse({"type": "content_block_delta", "delta": {"type": f"{kind}_delta", kind: text}})
            events += [self.pause, start, piece, sse({"type": "content_block_stop"})] if text else []
        events += [
            self.pause,
            sse({"type": "message_delta", "delta": stop, "usage": output}),
            sse({"type": "message_stop"}),
        ]
        blocks = [{"type": kind, kind: text} for kind, text in texts.items() if text]
        return {"model": model, "content": blocks, "usage": prompt | output, **stop}, events


def level_of(request):
    body = request.body
    nested = body.get("reasoning", {}).get("effort") or body.get("output_config", {}).get("effort")
    return body.get("reasoning_effort") or nested


def obliging(request):
    """Thinks as long as it is asked to, and refuses nothing."""
    return Said.at(level_of(request)).to(request)


def is_a_probe(request):
    return request.api == "chat" and request.body["messages"][-1]["role"] == "assistant"


def any_provider(request):
    if request.api == "tokenize":
        return json_response({"tokens": request.body["content"].split()})
    if is_a_probe(request):
        return Said(input_tokens=len(str(request.body["messages"]))).to(request)
    return Said.at(level_of(request) or "low").to(request)
