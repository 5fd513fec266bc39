"""A playground's call, from the click to its row."""

import math
import time
from dataclasses import replace

from reasonlab.catalog.provider import BuiltIn
from reasonlab.collect.call import Call
from reasonlab.collect.outcome import Outcome, Stop
from reasonlab.collect.prompt_size import typical_input
from reasonlab.collect.scoring import LEFT_UNGRADED
from reasonlab.redaction import redact
from reasonlab.runs.traces import BYTES_PER_TOKEN
from reasonlab.widgets.parts.snapshot import HIDDEN, Snapshot, phase
from reasonlab.widgets.playground.job import Job, Progress, Wait
from reasonlab.wire.fault import Cause
from reasonlab.wire.reply import Reply


class Trial:
    """One that was found in the store has no job."""

    def __init__(self, call: Call, job: Job | None = None) -> None:
        self.call, self._job = call, job
        self.progress = job.progress[call] if job else Progress()

    @property
    def has_ended(self) -> bool:
        return self._job is None or self._job.has_finished(self.call)

    @property
    def outcome(self) -> Outcome | None:
        """None until it is final, and for a call that the runner refused."""
        return self.call.outcome if self.has_ended else None

    @property
    def replied(self) -> bool:
        return bool(self.outcome and self.outcome.replied)

    @property
    def was_sent(self) -> bool:
        return self.progress.sent_at is not None

    def snapshot(self, *, busy: bool) -> Snapshot:
        """`busy` says that calls are under way, after which an answer may yet be graded."""
        if self.call.is_answered:
            return self._answered(busy=busy)
        return self._failed(outcome) if (outcome := self.outcome) else self._so_far()

    def _of_row(self) -> Snapshot:
        shown = Snapshot.of(self.call.row(), key=self)
        if self.call.target.profile.self_hosted and shown.cost_usd is None and shown.cost_note:
            shown = replace(shown, cost_note="self-hosted, no bill")
        if self.progress.waited_s >= 1:
            shown = replace(shown, remarks=(*shown.remarks, f"waited {self.progress.waited_s:.0f} s"))
        return shown

    def _answered(self, *, busy: bool) -> Snapshot:
        shown = self._of_row()
        if self.call.from_store:
            shown = replace(shown, remarks=(*shown.remarks, "stored"))
        if (outcome := self.call.outcome) and outcome.grade is LEFT_UNGRADED:
            about_the_call = outcome.error or ""
            if busy:
                return replace(shown, state="grading", tone="live", about_answer=about_the_call)
            return replace(shown, about_answer=f"{about_the_call} Not graded yet. Press Run.".strip())
        return replace(shown, state=shown.state or "done")

    def _failed(self, outcome: Outcome) -> Snapshot:
        shown = self._of_row()
        if outcome.stop is Stop.INTERRUPTED:
            what = "The text is as far as it came." if outcome.started_at else "It was not sent."
            if self.progress.wait:
                what = "It was waiting to try again."
            return replace(shown, state="stopped", about_answer=f"Stopped. {what} Run starts it afresh.")
        if outcome.status == "error":
            return replace(shown, about_answer=f"{shown.about_answer.rstrip('.')}. {self._what_to_try()}")
        return shown

    def _what_to_try(self) -> str:
        provider = self.call.target.profile.provider
        has_fixed_key = not (isinstance(provider, BuiltIn) or callable(provider.api_key))
        if has_fixed_key and self.progress.cause is Cause.KEY:
            return "The key is part of your Provider, so correct it there and make the Playground again."
        return "Press Run, or try another model."

    def _so_far(self) -> Snapshot:
        shown = Snapshot(key=self, state="waiting", tone="live", growing=True)
        sent_at, reply, wait = self.progress.sent_at, self.progress.reply, self.progress.wait
        if wait:
            return self._between_attempts(shown, wait)
        if sent_at is None:
            return replace(shown, state="loading the model" if self._job and self._job.loading else "queued")
        shown = replace(shown, seconds=time.monotonic() - sent_at)
        if self.progress.retries:
            shown = replace(shown, remarks=(f"attempt {self.progress.retries + 1}",))
        if reply is None:
            whole = "" if self.call.target.stream else "This call is not streamed: its text comes all at once."
            return replace(shown, about_reasoning=whole)
        return self._with_text(shown, reply)

    def _between_attempts(self, shown: Snapshot, wait: Wait) -> Snapshot:
        waited_s = time.monotonic() - wait.since
        left_s = math.ceil((wait.asked_s or 0) - waited_s)
        error = wait.request.outcome.error if wait.request.outcome else ""
        return replace(
            shown,
            state=f"retry in {left_s} s" if left_s > 0 else "retrying",
            tone="warn",
            about_answer=f"Attempt {self.progress.retries + 1} failed: {error}",
            remarks=(f"waited {self.progress.waited_s + waited_s:.0f} s",),
        )

    def _with_text(self, shown: Snapshot, reply: Reply) -> Snapshot:
        texts = reply.texts(so_far=True)
        tariff, _ = self.call.target.prices()
        shown = replace(shown, about_reasoning=HIDDEN if texts.kind == "hidden" else "")
        if not (texts.reasoning or texts.answer):
            return shown
        reasoning, answer = _guess_tokens(texts.reasoning), _guess_tokens(texts.answer)
        sent = reply.usage.input or typical_input(self.call.request)
        return replace(
            shown,
            state=phase(texts.reasoning, texts.answer),
            reasoning=redact(texts.reasoning),
            answer=redact(texts.answer),
            reasoning_tokens=None if texts.kind == "hidden" else reasoning,
            output_tokens=reasoning + answer,
            cost_usd=tariff.cost(sent, reasoning + answer) if tariff else None,
        )


def _guess_tokens(text: str) -> int:
    return math.ceil(len(text.encode()) / BYTES_PER_TOKEN)
