"""A call as a line of a batch, and a line's result as its outcome."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from io import BytesIO
from uuid import uuid4

from reasonlab.collect.batch.apis import BatchApi
from reasonlab.collect.batch.courier import custom_id
from reasonlab.collect.batchable import at_batch_price, has_assumed_discount
from reasonlab.collect.call import Call
from reasonlab.collect.fallbacks import Fallbacks
from reasonlab.collect.outcome import read_reply
from reasonlab.redaction import restored
from reasonlab.request import Json
from reasonlab.runs.batched import BATCH
from reasonlab.storage.ledger import Batch, Line, LineResult
from reasonlab.wire.fault import Cause, Fault
from reasonlab.wire.formats import Decoder
from reasonlab.wire.reply import Reply

ENVELOPE_BYTES = 1000  # room for what is sent around the lines


@dataclass
class Draft:
    """A batch that is yet to be sent."""

    token: str = field(default_factory=lambda: uuid4().hex)
    lines: dict[Call, Line] = field(default_factory=dict)
    payload: BytesIO = field(default_factory=BytesIO)


def drafts(calls: Sequence[Call], api: BatchApi, fallbacks: Fallbacks) -> Iterator[Draft]:
    """Split at the provider's limits. One is made at a time, so that only one is in memory."""
    draft = Draft()
    for call in calls:
        _, body = fallbacks.written(call)
        text = api.line(custom_id(draft.token, len(draft.lines)), body)
        is_too_large = draft.payload.tell() + len(text) + ENVELOPE_BYTES > api.terms.bytes
        if draft.lines and (is_too_large or len(draft.lines) == api.terms.lines):
            draft.payload.write(api.closing)
            yield draft
            draft = Draft()
            text = api.line(custom_id(draft.token, 0), body)
        draft.payload.write((api.separator if draft.lines else api.opening) + text)
        sent_as = (call.cap_limit, call.with_room, fallbacks.effort_sent(call))
        draft.lines[call] = Line(draft.token, len(draft.lines), _digest(body), *sent_as)
    draft.payload.write(api.closing)
    yield draft


def take_result(call: Call, batch: Batch, line: Line, result: LineResult | None) -> Fault | None:
    """Give the call its outcome, by the readers of an ordinary reply and at the batch price."""
    reply = _reply_in(call, batch, result)
    outcome = read_reply(at_batch_price(call.target), call.as_sent(), reply, None)
    outcome.effort_sent, outcome.batch = line.effort_sent, batch.token
    outcome.rates = (outcome.rates or {}) | {"service_tier": BATCH}
    if outcome.cost_source == "listed" and has_assumed_discount(call.target):
        outcome.cost_source = "assumed"
    outcome.drop_timings()
    sent_at = datetime.fromtimestamp(batch.sent_at, UTC)
    call.record(outcome, sent_at, maybe_billed=not reply.fault or reply.fault.maybe_billed)
    return reply.fault


def can_avoid(call: Call, line: Line, fault: Fault, fallbacks: Fallbacks) -> bool:
    """Learn from a refusal, as for an ordinary call. Returns whether the call would now be sent in another way."""
    if fault.status is None or fault.cause not in (Cause.SETTING, Cause.PROMPT):
        return False
    if _digest(body := fallbacks.written(call)[1]) == line.body_digest:
        return fallbacks.can_avoid(call, body, fault)
    return True


def _reply_in(call: Call, batch: Batch, result: LineResult | None) -> Reply:
    if result is None:
        return Reply(fault=Fault(batch.why_missing, maybe_billed=batch.missing_may_be_billed))
    if result.status is None:
        return Reply(fault=Fault(result.body, maybe_billed=False))
    has_tools = bool(call.request.tools or "tools" in call.request.extra_body)
    decoder = Decoder(call.target.api, result.status, with_tools=has_tools)
    decoder.feed(restored(result.body).encode())
    return decoder.close()


def _digest(body: Json) -> str:
    return hashlib.blake2b(json.dumps(body).encode(), digest_size=8).hexdigest()
