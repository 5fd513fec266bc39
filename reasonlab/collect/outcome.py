"""What came of a call: a reply as a row's status, texts, tokens and cost."""

import json
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from enum import Enum
from math import inf, isnan
from typing import Self
from uuid import uuid4

import msgspec

from reasonlab.answers.tool_calls import calls_as_answer
from reasonlab.answers.unfinished import gradable
from reasonlab.catalog.provider import BuiltIn
from reasonlab.collect.misfit import misfit
from reasonlab.collect.target import Target
from reasonlab.grading.grader import Grade, with_grading_note, without_grading_note
from reasonlab.redaction import redact, redact_error, redact_reversibly, restored, well_formed
from reasonlab.request import Json, Message, Request
from reasonlab.runs.batched import BATCH, TIMINGS
from reasonlab.runs.price import Price, rate_columns
from reasonlab.runs.spend import at_price, paid
from reasonlab.runs.table import CACHE_WRITES, COLUMNS, FROM_STEPS, RATES, REPLIED, TERMS, WRITE_RATES
from reasonlab.runs.transcript import transcript_at_price
from reasonlab.storage.store import Stored
from reasonlab.wire.fault import MAX_MESSAGE, Cause, Fault
from reasonlab.wire.reply import Reply, Texts, split_output
from reasonlab.wire.stray_calls import stray_call

THOUGHT_ON = Fault(
    "The model went on thinking after the cut, so its answer is not the one at that point. "
    "The server or its chat template may be unable to close a thought.",
    Cause.SETTING,
)
CUT_BEFORE_ANSWER = "The token limit was reached before any answer. Raise max_tokens or lower the effort."
NO_GRADE = Grade(None)
_BILLING = ("status", "input_tokens", "cached_tokens", *CACHE_WRITES, "output_tokens", "cost_usd", "retry_cost_usd")


class Stop(Enum):
    """Why calls were left unmade."""

    INTERRUPTED = "Stopped by the user."
    CAP = (
        "The spend cap was reached. You may have spent less than the cap, because a task starts only if there is "
        "room for all its calls. Raise max_cost or max_total_tokens to go on."
    )
    CUT = "The spend cap could pay for no more of this reply. Raise max_cost or max_total_tokens to get it whole."
    STORE_FAILED = "The store failed. Save the rows that were returned."
    CRASHED = "reasonlab failed. Please report this."


@dataclass(slots=True)
class Outcome:
    status: str
    error: str | None = None  # about the call; its column adds the grade's note
    run_id: str = field(default_factory=lambda: uuid4().hex)
    served_model: str | None = None
    reasoning: str = ""
    answer: str = ""
    reasoning_kind: str | None = None
    input_tokens: int | None = None
    cached_tokens: int | None = None
    output_tokens: int | None = None
    reasoning_tokens: int | None = None
    answer_tokens: int | None = None
    tokens_source: str | None = None
    first_token_s: float | None = None
    first_answer_s: float | None = None
    latency_s: float | None = None
    cost_usd: float | None = None
    cost_source: str | None = None
    retry_cost_usd: float | None = 0.0
    judge_cost_usd: float | None = 0.0
    attempts: int = 0
    started_at: str | None = None

    effort_sent: str | None = None  # where it is not what its target plans
    server_queue_s: float | None = None
    cache_write_tokens: int | None = None
    cache_write_1h_tokens: int | None = None
    rates: Json | None = None  # the columns of its price
    grade: Grade = NO_GRADE
    about_grader: Mapping[str, str] | None = None  # the columns that name its grader
    steps: Json | None = None  # the columns of a run that takes steps
    step_ids: list[str] | None = None
    stop: Stop | None = None
    batch: str | None = None  # the token of the batch that it was just collected from
    had_room: bool = False  # it is of a call that was asked again with a higher limit
    charged_usd: float = 0.0  # by the reply's own account, whatever the user's price; for the cap
    turn: Message | None = None  # if it calls tools, or was paused
    template_thinks: bool = False  # its thought had only a closing marker
    logprobs: list[tuple[str, float]] | None = None  # token by token, of an answer that continues a thought

    @classmethod
    def skipped(cls, reason: Stop | str) -> Self:
        return cls("skipped", reason.value, stop=reason) if isinstance(reason, Stop) else cls("skipped", reason)

    @classmethod
    def of(cls, stored: Stored) -> Self:
        """Without its grade, which is always made afresh."""
        row, facts = stored.row, stored.facts
        outcome = cls(**{name: row[name] for name in (*_COLUMNS, *CACHE_WRITES, "server_queue_s") if name in row})
        outcome.error = without_grading_note(outcome.error, row.get("grading_note"))
        outcome.rates = {name: row[name] for name in RATES | WRITE_RATES | TERMS if name in row} or None
        outcome.steps = {name: row[name] for name in FROM_STEPS if name in row} or None
        outcome.turn = msgspec.convert(facts.get("turn"), Message | None)
        outcome.step_ids, outcome.logprobs = facts.get("step_ids"), facts.get("logprobs")
        outcome.stop = Stop.CUT if row.get("cut_by_cap") else None
        outcome.had_room = facts.get("had_room", False)
        outcome.template_thinks = facts.get("template_thinks", False)
        return outcome

    def facts(self) -> Json:
        """What the store keeps of it beside its row."""
        facts = {"turn": msgspec.to_builtins(self.turn), "step_ids": self.step_ids, "logprobs": self.logprobs}
        facts["had_room"] = self.had_room or None
        facts["template_thinks"] = self.template_thinks or None
        return {name: value for name, value in facts.items() if value is not None}

    def columns(self) -> Json:
        columns = {name: getattr(self, name) for name in _COLUMNS} | self.grade.columns()
        columns |= self.cache_writes()
        if self.effort_sent is None:
            del columns["effort_sent"]
        if self.server_queue_s is not None:
            columns["server_queue_s"] = self.server_queue_s
        if self.stop is Stop.CUT:
            columns["cut_by_cap"] = True
        columns |= {"score": self.grade.score, "error": with_grading_note(self.error, self.grade.grading_note)}
        return columns | {**(self.about_grader or {}), **(self.rates or {}), **(self.steps or {})}

    def cache_writes(self) -> dict[str, int]:
        """Their columns, which only a run that wrote to the provider's cache has."""
        return {name: tokens for name in CACHE_WRITES if (tokens := getattr(self, name))}

    @property
    def replied(self) -> bool:
        return self.status in REPLIED

    @property
    def is_batched(self) -> bool:
        return (self.rates or {}).get("service_tier") == BATCH

    @property
    def gradable(self) -> str:
        return gradable(self.answer, self.status)

    @property
    def paid(self) -> float | None:
        """For all its attempts, grading aside; None if any of that is unknown."""
        total = paid({name: getattr(self, name) for name in _BILLING}).total()
        return None if total.gaps else total.usd

    def set_grade(self, grade: Grade, about_grader: Mapping[str, str] | None = None) -> None:
        self.grade, self.about_grader = grade, None if grade.score is None else about_grader

    def drop_timings(self) -> None:
        self.first_token_s = self.first_answer_s = self.latency_s = self.server_queue_s = None

    def leave_out_queue(self, seconds: float) -> None:
        """A wait behind other users says nothing about the setting, and seconds are a local run's cost."""
        self.server_queue_s = seconds
        for name in TIMINGS:
            if (measured := getattr(self, name)) is not None:
                setattr(self, name, max(0.0, measured - seconds))

    def set_price(self, price: Price) -> None:
        repriced = at_price({name: getattr(self, name) for name in _BILLING}, price)
        self.cost_usd, self.retry_cost_usd = (None if isnan(usd) else float(usd) for usd in repriced.values())
        self.cost_source = None if self.cost_usd is None else "assumed"
        terms = {name: value for name, value in (self.rates or {}).items() if name in TERMS}
        self.rates = (terms if self.cost_usd is None else rate_columns(price) | terms) or None
        if self.steps:
            self.steps["transcript"] = transcript_at_price(self.steps["transcript"], price)


_COLUMNS = tuple(each.name for each in fields(Outcome) if each.name in COLUMNS)


def read_reply(target: Target, request: Request, reply: Reply, tokenized: int | None) -> Outcome:
    """`tokenized` is the reasoning's length by the server's tokenizer. This may find a fault in the reply."""
    texts, usage = reply.texts(), reply.usage
    hides_reasoning = target.profile.hides_reasoning(target.api, target.stream, with_schema=bool(request.schema))
    if texts.kind == "summary" and target.profile.summary_is_full:
        texts = replace(texts, kind="full")
    elif texts.kind == "none" and hides_reasoning and target.effort != "off":
        texts = replace(texts, kind="hidden")
    # llama.cpp may repeat the thought that it was given.
    if (start := request.continuation) and start.is_closed and texts.reasoning not in start.thought:
        reply.fault = reply.fault or THOUGHT_ON
    shares = split_output(usage, texts, tokenized)
    status, error = _status(target, request, reply, texts)
    cost, cost_source = target.cost(usage)
    outcome = Outcome(
        status,
        error,
        served_model=sys.intern(redact(reply.served_model)) if isinstance(reply.served_model, str) else None,
        reasoning=redact_reversibly(texts.reasoning),
        answer=redact_reversibly(texts.answer),
        reasoning_kind=None if reply.fault and shares.kind == "none" else shares.kind,
        input_tokens=usage.input,
        cached_tokens=usage.cached,
        cache_write_tokens=usage.cache_written,
        cache_write_1h_tokens=usage.written_for_hour,
        output_tokens=usage.output,
        reasoning_tokens=shares.reasoning,
        answer_tokens=None if shares.reasoning is None or usage.output is None else usage.output - shares.reasoning,
        tokens_source=shares.source,
        first_token_s=texts.first_token_s,
        first_answer_s=texts.first_answer_s,
        latency_s=reply.now,
        cost_usd=cost,
        cost_source=cost_source,
        rates=None if cost is None else target.rates(usage),
        charged_usd=usage.cost or 0.0,
        template_thinks=texts.template_thinks,
        logprobs=_without_a_key(reply.logprobs) if request.continuation else None,
    )
    if reply.working_s is not None and not reply.fault:
        outcome.leave_out_queue(max(0.0, reply.now - reply.working_s))
    if reply.turn and status == "ok":
        spelled = json.dumps(msgspec.to_builtins(reply.turn), ensure_ascii=False)
        outcome.turn = msgspec.json.decode(redact_reversibly(spelled), type=Message)
        if not target.takes_steps:
            outcome.answer = calls_as_answer(outcome.turn.tool_calls)
    return outcome


def _status(target: Target, request: Request, reply: Reply, texts: Texts) -> tuple[str, str | None]:
    if reply.fault:
        return "error", _explained(target, reply.fault)
    if reply.finish == "refusal" or (reply.refusal and not texts.answer):
        return "refused", f"The model or its filter refused. {_shown(reply.refusal)}".strip()
    # On Responses, llama.cpp and vLLM say "completed" even when the limit cut the reply short.
    at_limit = target.obeys_limit and (reply.usage.output or 0) >= (request.max_tokens or inf)
    if reply.finish == "length" or (at_limit and target.api == "responses"):
        during_answer = "The token limit was reached during the answer. Raise max_tokens or lower the effort."
        return "truncated", during_answer if texts.answer else CUT_BEFORE_ANSWER
    if reply.finish == "invalid":
        return "invalid", "The provider could not hold the reply to its schema."
    if reply.finish == "pause" and not (reply.turn and target.takes_steps):
        return "truncated", "The provider paused its own tools. Give them in tools=, and the turn is continued."
    if reply.turn:
        return "ok", None
    if not texts.answer:
        return "empty", "The model stopped without an answer. Look at its reasoning, or try another level."
    return status_of_answer(request, texts.answer)


def status_of_answer(request: Request, answer: str) -> tuple[str, str | None]:
    """For a whole answer. A provider enforces only part of a schema, and some servers none of it."""
    if tool := stray_call(answer, request.tools):
        return "invalid", f"A call to {tool} was left in the text. Turn on the server's tool call parser."
    if request.schema and (reason := misfit(request.schema, restored(answer))):
        return "invalid", f"The answer does not fit the schema: {redact(reason)}."
    return "ok", None


def _explained(target: Target, fault: Fault) -> str:
    provider = target.profile.provider
    advice = {
        Cause.KEY: f"Check {provider.key_variable if isinstance(provider, BuiltIn) else 'the api_key'}.",
        Cause.NO_TOKEN: "Nothing was sent.",
        Cause.BALANCE: f"Check your balance at {provider.name}.",
        Cause.MODEL: "Check the model's name and the base URL.",
        Cause.UNREACHABLE: f"Check that {redact(provider.public_url)} is up.",
    }
    message = _shown(fault.message)
    return f"{message.rstrip('.')}. {advice[fault.cause]}" if fault.cause in advice else message


def _without_a_key(logprobs: list[tuple[str, float]] | None) -> list[tuple[str, float]] | None:
    """A key that is spread over several tokens cannot be masked."""
    text = "".join(token for token, _ in logprobs or ())
    return logprobs if redact(text) == well_formed(text) else None


def _shown(message: str) -> str:
    return redact_error(message)[:MAX_MESSAGE]
