"""Where in each trace the answer had settled."""

from typing import Any

import pandas as pd

from reasonlab.analysis.depth.probes import ProbedRun, Row, probed_runs
from reasonlab.analysis.samples.sample import Sample, require_columns
from reasonlab.answers.expected import accepted
from reasonlab.answers.mentions import first_stated, short_form
from reasonlab.errors import InputError
from reasonlab.runs.budgets import BUDGET, budget_column
from reasonlab.runs.table import COUNT, EFFORT, TEXT, typed
from reasonlab.runs.traces import Trace, are_probes, runs_that_reasoned

NEVER_SETTLED = "the answer never settled, since it was still changing at the last cut"
ENDED_BY_A_LIMIT = "a limit ended the trace, so more thinking might have changed the answer"

_OF_THE_RUN = {"model": TEXT, "effort": EFFORT, "variant": TEXT, BUDGET: COUNT}
_OF_THE_RUN |= {"task": TEXT, "repeat": COUNT, "run_id": TEXT}
_COLUMNS: dict[str, Any] = _OF_THE_RUN | {
    "final_answer": TEXT,
    "score": float,
    "trace_tokens": COUNT,
    "settled_tokens": COUNT,
    "unsettled_tokens": COUNT,
    "first_right_tokens": COUNT,
    "wasted_share": float,
    "lost_right_answer": "boolean",
    "method": TEXT,
    "note": TEXT,
}


def overthinking(probes: pd.DataFrame) -> pd.DataFrame:
    """Find where in each trace the answer had settled, and how much thinking came after that.

    A position is only as exact as the cuts: the answer settled somewhere after `unsettled_tokens`, and by
    `settled_tokens`. Given a runs table, this makes no call and looks for where each trace first states its final
    answer. That is a rougher guide, and `method` is then `mention`.

    Args:
        probes: The table that `probe` returned, or a runs table that has the whole reasoning text.

    Returns:
        A row for each run that reasoned. `settled_tokens` is the first cut from which the answer no longer changes,
        and `wasted_share` is the share of the trace after it. An answer that changed at the last cut never settled,
        so its `settled_tokens` is NA and its `wasted_share` is 0. `first_right_tokens` is the first cut with a score of
        1. `lost_right_answer` marks a run that had the right answer and ended on a wrong one. What cannot be told is
        NA, and `note` says why.

    Example:
        runs = rl.overthinking(rl.example("riddles_probes"))
        runs[["task", "trace_tokens", "settled_tokens", "wasted_share"]]
    """
    require_columns(probes)
    rows = [_by_probes(run) for run in probed_runs(probes)] if are_probes(probes) else _by_mentions(probes)
    table = pd.DataFrame(rows, columns=list(_COLUMNS), dtype=object).astype(_COLUMNS)
    return table if budget_column(table) else table.drop(columns=BUDGET)


def _by_probes(run: ProbedRun) -> Row:
    row = {name: run.about.get(name) for name in _OF_THE_RUN} | {"trace_tokens": run.tokens, "method": "probe"}
    if run.has_failures:
        return row | {"note": "some of its probes failed or were not made"}
    last = run.stops[-1]
    first_right = next((stop.tokens for stop in run.stops if stop.is_right), None)
    row |= {"score": last.score, "first_right_tokens": first_right}
    if last.score is not None:
        row["lost_right_answer"] = first_right is not None and not last.is_right
    if run.settled is None and not run.never_settled:
        return row | {"note": "there is no answer after the whole trace"}
    last_change = run.stretches[-1].start
    settled = run.stops[last_change].tokens
    notes = [NEVER_SETTLED] if run.never_settled else []
    if not run.is_complete:
        notes.append(ENDED_BY_A_LIMIT)
    if run.differing_run_answer:
        notes.append(f"the run itself answered {run.differing_run_answer}, unlike the probe of its whole trace")
    return row | {
        "final_answer": run.shown(last),
        "settled_tokens": None if run.never_settled else settled,
        "unsettled_tokens": run.stops[last_change - 1].tokens if last_change else None,
        "wasted_share": 1 - settled / run.tokens if run.tokens else None,
        "note": "; ".join(notes),
    }


def _by_mentions(runs: pd.DataFrame) -> list[Row]:
    require_columns(runs, "reasoning", "answer")
    sample = Sample(runs)
    sample.require()
    found = runs_that_reasoned(typed(sample.rows))
    if all(unreadable for _, unreadable in found):
        why = "; ".join(dict.fromkeys(str(reason) for _, reason in found)) or "none of them has any reasoning text"
        raise InputError(
            f"These runs have no trace to read: {why}. This needs the whole reasoning text, which open-weight models "
            "give. budget_curve(runs) needs only token counts."
        )
    return [
        {name: run.get(name) for name in (*_OF_THE_RUN, "score")}
        | {"method": "mention"}
        | ({"note": unreadable} if unreadable else _mentions_in(run, run.get("final_answer")))
        for run, unreadable in found
    ]


def _mentions_in(run: Row, final_answer: str | None) -> Row:
    trace, question = Trace.of(run), run.get("prompt") or ""

    def position(value: str) -> int | None:
        chars = first_stated(value, trace.text, question)
        return None if chars is None else round(trace.tokens * chars / len(trace.text))

    final_answer = final_answer or short_form(run["answer"], question)
    settled = position(final_answer) if final_answer else None
    row: Row = {"final_answer": final_answer or None, "trace_tokens": trace.tokens, "settled_tokens": settled}
    if run.get("score") == 1:
        row |= {"first_right_tokens": settled, "lost_right_answer": False}
    elif run.get("score") is not None and run.get("expected"):
        stated = [each for each in map(position, accepted(run["expected"])) if each is not None]
        row |= {"first_right_tokens": min(stated, default=None), "lost_right_answer": bool(stated)}
    if settled is None:
        return row | {"note": "the trace never states the final answer" if final_answer else "the run gave no answer"}
    return row | {"wasted_share": 1 - settled / trace.tokens, "note": "" if trace.is_complete else ENDED_BY_A_LIMIT}
