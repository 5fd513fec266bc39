"""Read Chat Completions, streamed or whole."""

import json
from contextlib import suppress
from typing import Any

from reasonlab.wire.fault import Fault, read_fault
from reasonlab.wire.reply import Event, Reply, text_in
from reasonlab.wire.usage import read_cost, read_tier, read_usage

_AT_LIMIT = ("length", "max_tokens", "model_length", "model_context_window_exceeded")
_REFUSED = ("content_filter", "refusal", "sensitive", "safety", "recitation", "prohibited_content", "blocklist")
_FINISHES = dict.fromkeys(_AT_LIMIT, "length") | dict.fromkeys(_REFUSED, "refusal")
_BROKEN_OFF = ("error", "insufficient_system_resource", "abort", "timeout", "cancel")
# Where OpenRouter, GitHub Copilot, Ollama and LiteLLM put reasoning.
_RARE_THOUGHTS = ("reasoning_details", "reasoning_text", "thinking", "thinking_blocks")
_RARE_FIELDS = frozenset({*_RARE_THOUGHTS, "reasoning_encrypted", "reasoning_opaque", "extra_content"})


class ChatReader:
    def __init__(self, reply: Reply) -> None:
        self.reply = reply
        self._single_token_reports = 0

    def whole(self, body: Event) -> None:
        choices = [{**choice, "delta": choice.get("message")} for choice in body.get("choices") or ()]
        self.event(body | {"choices": choices})
        self.reply.ended = bool(choices or body.get("usage"))

    def event(self, event: Event) -> None:
        reply, length_before, was_failed = self.reply, self.reply.length, self.reply.fault
        usage = event.get("usage")
        if choices := event.get("choices"):
            choice = choices[0]
            # Perplexity repeats the whole message beside each delta.
            if delta := choice["delta"] if "delta" in choice else choice.get("message"):
                self._read_delta(delta)
            if logprobs := choice.get("logprobs"):
                self._read_logprobs(logprobs)
            if choice.get("error"):
                reply.fault = read_fault(choice)
            elif finish := choice.get("finish_reason"):
                self._read_finish(finish.lower())
                read_tier(reply.usage, event)
            usage = usage or choice.get("usage")  # Moonshot's place for it
        reply.served_model = event.get("model") or reply.served_model

        groq = event.get("x_groq")
        if usage := usage or (groq and groq.get("usage")):
            read_tier(reply.usage, event)
            self._read_usage(usage, carried_text=reply.length > length_before)
        if "cost" in event:
            read_cost(reply.usage, event)
        if "timings" in event:
            reply.from_llama_cpp = True
        if event.get("error") or event.get("object") == "error" or (not choices and event.get("type") == "error"):
            reply.fault = read_fault(event)
        elif groq and groq.get("error"):
            reply.fault = read_fault(groq)
        elif not choices and (status := event.get("base_resp")) and status.get("status_code"):  # MiniMax's errors
            reply.fault = read_fault({"message": status.get("status_msg")})
        if reply.fault and not (usage or was_failed):
            reply.usage.output = reply.usage.cost = None  # a running count from before the error is not the bill

    def _read_delta(self, delta: Event) -> None:
        reply = self.reply
        thought = delta.get("reasoning_content") or delta.get("reasoning")
        if not _RARE_FIELDS.isdisjoint(delta):  # one test in place of many, since this runs for every token
            thought = self._read_rare_fields(delta, thought)
        if thought:
            reply.add(reply.thoughts, thought if isinstance(thought, str) else text_in(thought))
        if content := delta.get("content"):
            if isinstance(content, str):
                reply.add(reply.content, content)
            elif isinstance(content, list):
                self._read_parts(content)
            else:  # Cloudflare parses an answer that is JSON
                reply.add(reply.content, json.dumps(content, ensure_ascii=False))
        if refusal := delta.get("refusal"):
            reply.refusal += refusal

    def _read_rare_fields(self, delta: Event, thought: Any) -> Any:
        """Returns the delta's thought. Where several fields hold one, they repeat each other."""
        reply = self.reply
        if extra := delta.get("extra_content"):
            reply.summarised |= bool((extra.get("google") or {}).get("thought"))
        if details := delta.get("reasoning_details"):
            detailed = self._read_details(details)
            thought = thought or detailed
        if delta.get("reasoning_encrypted"):
            reply.hidden = True
            return None
        if thought:
            return thought
        blocks = delta.get("thinking_blocks")
        # LiteLLM ends a streamed thought with a signed block, which may hold all of it again.
        if blocks and not (reply.streamed and reply.thoughts.pieces and blocks[-1].get("signature")):
            reply.hidden |= any(block.get("type") == "redacted_thinking" for block in blocks)
            return text_in(blocks)
        if delta.get("reasoning_opaque"):
            reply.hidden = True
        return delta.get("reasoning_text") or delta.get("thinking")

    def _read_details(self, details: list[Event]) -> str:
        reply, texts = self.reply, []
        for detail in details:
            kind = detail.get("type")
            reply.summarised |= kind == "reasoning.summary" or "gemini" in (detail.get("format") or "")
            reply.hidden |= kind == "reasoning.encrypted"
            texts.append(detail.get("text") or detail.get("summary") or "")
        return "".join(texts)

    def _read_parts(self, parts: list[Any]) -> None:
        reply = self.reply
        for part in parts:
            kind = part.get("type")
            if kind in ("thinking", "reasoning") or part.get("thinking") or part.get("thought"):
                reply.add(reply.thoughts, text_in(part))
                reply.summarised |= bool(part.get("summary"))
            elif kind == "redacted_thinking":
                reply.hidden = True
            elif kind == "refusal":
                reply.refusal += part.get("refusal") or ""
            elif part.get("text"):
                reply.add(reply.content, part["text"])

    def _read_logprobs(self, logprobs: Any) -> None:
        """Some servers spell them another way, which must not fail the reply."""
        with suppress(AttributeError, KeyError, TypeError, ValueError):
            self.reply.logprobs += [(str(each["token"]), float(each["logprob"])) for each in logprobs.get("content")]

    def _read_finish(self, finish: str) -> None:
        if any(word in finish for word in _BROKEN_OFF):
            self.reply.fault = self.reply.fault or Fault(f"The provider broke off the reply ({finish}).")
        else:
            self.reply.finish = _FINISHES.get(finish, self.reply.finish or "stop")

    def _read_usage(self, fields: Event, *, carried_text: bool) -> None:
        usage = self.reply.usage
        read_usage(usage, fields)
        # Some servers report 1 on every chunk: that is the chunk's count, not a running total.
        if usage.output == 1:
            self._single_token_reports += carried_text
            usage.output = max(1, self._single_token_reports)
