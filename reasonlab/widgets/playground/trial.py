"""A playground's call, from the click to its row."""

import math
import time
from dataclasses import replace

from reasonlab.collect.calling.call import Call, Outcome
from reasonlab.collect.calling.pricing import planned_prices
from reasonlab.collect.calling.sender import STOPPED
from reasonlab.runs.traces import BYTES_PER_TOKEN
from reasonlab.widgets.parts.snapshot import HIDDEN, Snapshot, phase
from reasonlab.widgets.playground.job import Job
from reasonlab.wire.reply import Reply


class Trial:
    def __init__(self, call: Call, job: Job) -> None:
        self.call, self._job = call, job
        self._reply: Reply | None = None
        self._since = time.monotonic()

    @property
    def outcome(self) -> Outcome | None:
        """None until it is final, and for a call that the runner refused."""
        return self.call.outcome if self._job.has_finished(self.call) else None

    @property
    def counted(self) -> bool:
        return bool(self.outcome and self.outcome.counted)

    @property
    def never_sent(self) -> bool:
        return self._job.has_finished(self.call) and not (self.outcome and self.outcome.started_at)

    @property
    def newly_sent(self) -> bool:
        return bool(self.outcome and self.outcome.started_at) and not self.call.from_store

    def snapshot(self) -> Snapshot:
        return self._final(outcome) if (outcome := self.outcome) else self._so_far()

    def _final(self, outcome: Outcome) -> Snapshot:
        shown = Snapshot.of(self.call.row(), key=self)
        if self.call.route.profile.self_hosted and shown.cost_usd is None and shown.cost_note:
            shown = replace(shown, cost_note="self-hosted, no bill")
        if outcome.error == STOPPED:
            what = "The text is as far as it came." if outcome.started_at else "It was not sent."
            return replace(shown, state="stopped", about_answer=f"Stopped. {what} Run starts it afresh.")
        if outcome.status == "error":
            return replace(shown, about_answer=f"{shown.about_answer.rstrip('.')}. Press Run, or try another model.")
        states = [
            shown.state or "done",
            f"run {self.call.repeat + 1}" if self.call.repeat else "",
            "from the store" if self.call.from_store else "",
        ]
        return replace(shown, state=" · ".join(filter(None, states)))

    def _so_far(self) -> Snapshot:
        now, live, failed = time.monotonic(), self._job.live.get(self.call), self.call.outcome
        if live:
            # The reply's clock moves only when bytes come, so its start is worked back from them.
            self._since = min(self._since if live is self._reply else math.inf, now - live.now)
            self._reply = live
        shown = Snapshot(key=self, state="waiting", tone="live", growing=True, seconds=now - self._since)
        if failed and failed.status == "error" and not live:
            return replace(shown, state="retrying", tone="warn", about_answer=f"An attempt failed: {failed.error}")
        if self._reply is None and (self._job.loading or self._job.is_full):
            self._since = now
            return replace(shown, state="loading the model" if self._job.loading else "queued", seconds=None)
        if self._reply is None:
            whole = "" if self.call.route.stream else "This call is not streamed: its text comes all at once."
            return replace(shown, about_reasoning=whole)
        return self._with_text(shown, self._reply)

    def _with_text(self, shown: Snapshot, reply: Reply) -> Snapshot:
        texts = reply.texts(so_far=True)
        tariff, _ = planned_prices(self.call.route)
        shown = replace(shown, about_reasoning=HIDDEN if texts.kind == "hidden" else "")
        if not (texts.reasoning or texts.answer):
            return shown
        reasoning, answer = _guess_tokens(texts.reasoning), _guess_tokens(texts.answer)
        sent = reply.usage.input or _guess_tokens(self.call.task.prompt + (self.call.route.options["system"] or ""))
        return replace(
            shown,
            state=phase(texts.reasoning, texts.answer),
            reasoning=self.call.route.redactor.answer(texts.reasoning),
            answer=self.call.route.redactor.answer(texts.answer),
            reasoning_tokens=None if texts.kind == "hidden" else reasoning,
            output_tokens=reasoning + answer,
            cost_usd=tariff.cost(sent, reasoning + answer) if tariff else None,
        )


def _guess_tokens(text: str) -> int:
    return math.ceil(len(text.encode()) / BYTES_PER_TOKEN)
