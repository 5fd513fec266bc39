"""The table of probes."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from reasonlab.answers.mentions import short_form, spans_of
from reasonlab.catalog.tariff import base_price
from reasonlab.collect.call import Call
from reasonlab.collect.outcome import Outcome
from reasonlab.probing.cuts import Cut
from reasonlab.probing.requests import Run
from reasonlab.runs.price import Price
from reasonlab.runs.table import CACHE_WRITES, COUNT, TEXT, from_rows, typed
from reasonlab.runs.traces import Trace

# Over a shorter span, a cut's tokens could hide in the ones that close it.
NOTICEABLE_TOKENS = 32
CUT_IGNORED = "The server counted the same input at every cut, so it never saw the trace."

_OF_THE_RUN = (
    "run_id",
    "model",
    "effort",
    "variant",
    "server",
    "serves",
    "thinking_budget",
    "effort_sent",
    "task",
    "repeat",
    "prompt",
    "expected",
)
_SPENT = (
    *("input_tokens", "cached_tokens", "output_tokens", "latency_s"),
    *("cost_usd", "cost_source", "retry_cost_usd", "judge_cost_usd"),
)
_TYPES: dict[str, Any] = {
    **dict.fromkeys(("confidence", "run_score", "run_input_usd", "output_price"), float),
    **dict.fromkeys(("run_input_tokens", "run_cached_tokens", "run_output_tokens"), COUNT),
    **dict.fromkeys(("cut_source", "run_answer"), TEXT),
}


@dataclass(frozen=True)
class Probed:
    run: Run
    trace: Trace  # with its length by the tokens that it was cut at
    cut_source: str
    cuts: dict[int, Cut]  # by position in tokens
    calls: dict[int, Call]

    @property
    def price(self) -> Price | None:
        """That of the run itself, so that the curve ends at what the run cost."""
        target = next(iter(self.calls.values())).target
        if target.profile.model.price or self.run.get("cost_source") == "assumed":
            return target.profile.model.price
        tariff, _ = target.prices()
        return base_price(tariff) if tariff else None

    @property
    def was_ignored(self) -> bool:
        """A server that drops the cut answers the same each time, which would pass for an answer settled at once."""
        replies = {tokens: call.outcome for tokens, call in self.calls.items() if call.outcome and call.is_answered}
        if not replies or max(replies) - min(replies) < NOTICEABLE_TOKENS:
            return False
        seen = {(each.input_tokens, each.answer) for each in replies.values()}
        return len(seen) == 1 and seen.pop()[0] is not None


def probes_table(traces: Sequence[Probed]) -> pd.DataFrame:
    return typed(from_rows(row for each in traces for row in _rows(each))).astype(_TYPES)


def confidence(outcome: Outcome, question: str) -> float | None:
    """The probability of the tokens that spell the final answer, or of the whole reply where none do."""
    if not (outcome.logprobs and outcome.answer):
        return None
    text = "".join(token for token, _ in outcome.logprobs)
    spans = list(spans_of(outcome.grade.final_answer or short_form(outcome.answer, question), text))
    start, end = spans[-1] if spans else (0, len(text))
    total, position = 0.0, 0
    for token, logprob in outcome.logprobs:
        if position < end and position + len(token) > start:
            total += logprob
        position += len(token)
    return math.exp(min(total, 0))


def _rows(probed: Probed) -> Iterator[dict[str, Any]]:
    run, price, was_ignored = probed.run, probed.price, probed.was_ignored
    prompt_tokens, cached = run.get("input_tokens"), run.get("cached_tokens")
    writes = {f"run_{name}": run[name] for name in CACHE_WRITES if run.get(name)}
    cache_use = [cached or 0, *(run.get(name) or 0 for name in CACHE_WRITES)]
    about_the_run = writes | {
        "trace_tokens": probed.trace.tokens,
        "trace_complete": probed.trace.is_complete,
        "run_answer": run.get("answer"),
        "run_score": run.get("score"),
        "run_input_tokens": prompt_tokens,
        "run_cached_tokens": cached,
        "run_output_tokens": run.get("output_tokens"),
        "run_input_usd": price.cost(prompt_tokens, 0, *cache_use) if price and prompt_tokens is not None else None,
        "output_price": price.output if price else None,
    }
    for tokens, call in probed.calls.items():
        outcome = call.outcome
        if outcome is None:
            continue
        row = {name: run.get(name) for name in _OF_THE_RUN}
        row |= {"cut_tokens": tokens, "cut_chars": probed.cuts[tokens].chars, "cut_source": probed.cut_source}
        row |= {"answer": outcome.answer, "score": outcome.grade.score, "final_answer": outcome.grade.final_answer}
        row |= {
            "confidence": confidence(outcome, run["prompt"]),
            "status": outcome.status,
            "error": outcome.columns()["error"],
        }
        if was_ignored:
            row |= {"answer": "", "score": None, "final_answer": None, "confidence": None}
            row |= {"status": "error", "error": CUT_IGNORED}
        yield row | {name: getattr(outcome, name) for name in _SPENT} | about_the_run
