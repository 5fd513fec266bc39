"""A table of probes, read as one sequence of answers for each run."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from reasonlab.analysis.samples.sample import require_columns
from reasonlab.answers.mentions import short_form
from reasonlab.answers.sameness import same_answer
from reasonlab.display.wording import listing, percent, shorten
from reasonlab.errors import InputError, did_you_mean
from reasonlab.runs.setting import Setting, effort_at, with_settings_apart
from reasonlab.runs.table import NOT_REPLIED, numbers, plain_rows, typed
from reasonlab.runs.traces import are_probes

Row = dict[str, Any]

_NUMBERS = (
    *("cut_tokens", "cut_chars", "trace_tokens", "score", "confidence"),
    *("run_score", "run_input_tokens", "run_output_tokens", "run_input_usd", "output_price"),
)


class Stop(NamedTuple):
    """What the model answers if its thinking ends here."""

    tokens: int
    chars: int | None  # None at the end of the trace, where no probe was made
    answer: str
    final_answer: str | None
    score: float | None
    confidence: float | None = None
    failed: bool = False
    after_thinking: float | None = None  # the output tokens that close the thought and give the answer

    @classmethod
    def of(cls, probe: Row) -> Self:
        tokens, after_thinking = int(probe["cut_tokens"]), probe.get("output_tokens")
        if after_thinking is not None and None not in (probe.get("input_tokens"), probe["run_input_tokens"]):
            # A probe is sent the words that close the thought, where a real run would write them.
            after_thinking += max(probe["input_tokens"] - probe["run_input_tokens"] - tokens, 0)
        said = (probe["answer"], probe.get("final_answer"), probe["score"], probe["confidence"])
        return cls(tokens, int(probe["cut_chars"]), *said, probe.get("status") in NOT_REPLIED, after_thinking)

    @property
    def is_right(self) -> bool | None:
        return None if self.score is None else self.score == 1

    @property
    def verdict(self) -> str:
        return {None: "not graded", 1: "right", 0: "wrong"}.get(self.score, "partly right")  # type: ignore[arg-type]


@dataclass(frozen=True, eq=False)
class ProbedRun:
    about: Row  # any one of its probes, for the columns that describe the run
    stops: list[Stop]  # shortest first, and ending with the whole trace

    @property
    def setting(self) -> Setting:
        return Setting(
            self.about["model"],
            effort_at(self.about["effort"], self.about.get("thinking_budget")),
            self.about["variant"],
        )

    @property
    def question(self) -> str:
        return self.about.get("prompt") or ""

    @property
    def tokens(self) -> int:
        return self.stops[-1].tokens

    @property
    def is_complete(self) -> bool:
        """Whether the model ended the trace itself. A spreadsheet gives the column back as text."""
        return str(self.about.get("trace_complete")).lower() not in ("false", "0", "0.0")

    @property
    def has_failures(self) -> bool:
        return any(stop.failed for stop in self.stops)

    @cached_property
    def stretches(self) -> list[range]:
        """The stops by number, in groups of neighbours that give the same answer."""
        changes = [number for number, pair in enumerate(pairwise(self.stops), 1) if not self.same(*pair)]
        return [range(*ends) for ends in pairwise([0, *changes, len(self.stops)])]

    @property
    def _is_answered(self) -> bool:
        return not self.has_failures and bool(self.stops[-1].answer.strip())

    @property
    def never_settled(self) -> bool:
        """Whether the answer changed at the last stop, so that no later one shows it staying."""
        return self._is_answered and len(self.stretches) > 1 and len(self.stretches[-1]) == 1

    @property
    def settled(self) -> int | None:
        """The number of the stop from which the answer no longer changes. None if there is none, or it is unknown."""
        return self.stretches[-1].start if self._is_answered and not self.never_settled else None

    @cached_property
    def differing_run_answer(self) -> str | None:
        """What the run itself answered, shortened, if that differs from the answer at the last stop.

        The two can differ after the same trace, because a probe is at temperature 0 and the run may not have been.
        """
        last = self.stops[-1]
        own = last._replace(answer=str(self.about.get("run_answer") or ""), final_answer=None)
        if not own.answer.strip() or self.same(own, last):
            return None
        return shorten(self.shown(own), 40)

    def finding(self) -> str:
        if not self._is_answered:
            why = "some probes failed or were not made" if self.has_failures else "the whole trace gives no answer"
            return f"Where the answer settled is unknown: {why}."
        start = self.stretches[-1].start
        settled = self.stops[start].tokens
        between = f"between {self.stops[start - 1].tokens:,} and {settled:,} tokens"
        if self.never_settled:
            said = f"The answer never settled: it was still changing at the last cut, {between}."
        elif len(self.stretches) == 1:
            said = "The answer was the same at every cut" + (", even with no thinking." if settled == 0 else ".")
        else:
            said = f"The answer settled {between}."
        if 0 < settled < self.tokens:
            said += f" {percent(1 - settled / self.tokens)} of the thinking came after that."
        if self.stops[-1].is_right is False and any(stop.is_right for stop in self.stops):
            said += " It had the right answer earlier, and lost it."
        if self.differing_run_answer:
            said += f" The run itself answered {self.differing_run_answer}."
        return said if self.is_complete else f"{said} A limit ended the trace."

    def cost_of(self, output_tokens: float | None) -> float | None:
        """Had the run written so many tokens."""
        if None in (output_tokens, self.about["run_input_usd"], self.about["output_price"]):
            return None
        return float(self.about["run_input_usd"] + self.about["output_price"] * output_tokens / 1e6)

    def same(self, one: Stop, other: Stop) -> bool:
        if one.failed or other.failed:
            return one.failed and other.failed
        said = one.answer, other.answer
        if one.answer != other.answer and one.final_answer and other.final_answer:
            said = one.final_answer, other.final_answer
        return said[0] == said[1] or bool(same_answer(*said, self.question))

    def shown(self, stop: Stop) -> str:
        """The answer in a few characters, where it can be."""
        if stop.failed:
            return "not probed"
        return stop.final_answer or short_form(stop.answer, self.question) or "no answer"


def probed_runs(probes: pd.DataFrame) -> list[ProbedRun]:
    require_columns(probes)
    if not are_probes(probes):
        raise InputError("Expected the table that probe(runs) returns. This one has no 'cut_tokens' or 'cut_chars'.")
    require_columns(probes, "run_id", "task", "model", "effort", "answer")
    if probes.empty:
        raise InputError("The table of probes is empty. If you filtered it, no row matched.")
    table = typed(probes).assign(**{name: numbers(probes, name) for name in _NUMBERS})
    if "variant" not in table:
        table["variant"] = ""
    for name in ("run_id", "task", "model", "effort", "cut_tokens", "cut_chars"):
        if table[name].isna().any():
            raise InputError(f"The column {name!r} has missing values. Every probe needs it.")
    if not np.isfinite(table["cut_tokens"]).all() or (table["cut_tokens"] < 0).any():
        raise InputError("The column 'cut_tokens' must be finite and 0 or more.")
    table = with_settings_apart(table)
    by_run: dict[str, list[Row]] = {}
    for values in plain_rows(table):
        probe = dict(zip(table.columns, values, strict=True))
        by_run.setdefault(probe["run_id"], []).append(probe)
    return [_probed_run(rows) for rows in by_run.values()]


def find_run(runs: list[ProbedRun], task: object) -> ProbedRun:
    """The run with this `run_id`, or else the longest of this task."""
    found = [run for run in runs if str(task) in (run.about["run_id"], run.about["task"])]
    if not found:
        tasks = list(dict.fromkeys(run.about["task"] for run in runs))
        hint = did_you_mean(str(task), tasks) or f" The tasks are {listing(tasks, limit=8)}."
        raise InputError(f"There are no probes of the task {task!r}.{hint}")
    return max(found, key=lambda run: run.tokens)


def _probed_run(probes: list[Row]) -> ProbedRun:
    # After a `concat`, a cut may be there twice. One that was answered wins.
    answered_last = sorted(map(Stop.of, probes), key=lambda stop: not stop.failed)
    by_position = {stop.tokens: stop for stop in answered_last}
    stops, run = [by_position[tokens] for tokens in sorted(by_position)], probes[0]
    if stops[-1].tokens < (run["trace_tokens"] or 0):  # the run's own answer is the one after the whole trace
        answer, after_thinking = str(run.get("run_answer") or ""), stops[-1].after_thinking
        stops.append(Stop(int(run["trace_tokens"]), None, answer, None, run["run_score"], None, False, after_thinking))
    return ProbedRun(run, stops)
