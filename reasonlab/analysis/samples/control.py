"""What a replay's control runs show: how far the logged setting differs from itself."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from reasonlab.analysis.samples.sample import require_columns
from reasonlab.analysis.stats import intervals
from reasonlab.analysis.stats.contrasts import FEWEST_PAIRS, SAME_AMOUNT, Contrast
from reasonlab.analysis.stats.intervals import Floats
from reasonlab.answers.sameness import free_text_fields, same_answer
from reasonlab.answers.unfinished import gradable_answers
from reasonlab.display.wording import figure, listing, plural
from reasonlab.errors import InputError
from reasonlab.runs.replays import CONTROL, LOGGED, REPLAY, has_role
from reasonlab.runs.table import REPLIED, numbers, texts

# The same request has the same input tokens, but for a provider's own framing.
SAME_INPUT, FRAMING_TOKENS = (0.95, 1.05), 20
FAITHFUL, UNFAITHFUL, TOO_FEW = "faithful", "not faithful", "too few runs"
# A table without its texts has this column, as `differences` gave it.
DIFFERS = "differs_from_log"
_COLUMNS = [
    *("route", "tasks", "differ", "unclear", "disagreement", "disagreement_low", "disagreement_high"),
    *("input_ratio", "output_ratio", "output_ratio_low", "output_ratio_high", "verdict"),
]


def replay_control(runs: pd.DataFrame) -> pd.DataFrame:
    """Compare a replay's control runs with the logged calls that they repeat.

    A setting that disagrees with the log no more often than the control does may differ from it only by chance.

    Args:
        runs: The table that `replay` returns.

    Returns:
        A row per route. Of its `tasks` with a control, `differ` got another answer, and `unclear` got free text that
        only a judge could compare. `disagreement` is the share that differ among the rest, with a 95% interval.
        `input_ratio` and `output_ratio` are the control's tokens over the log's. `verdict` is `not faithful` if the
        input is off by over 5%, or the output is shown to differ and is off by over a fifth. Then the log lacks a
        part of the request or its effort, or the model has changed. Otherwise it is `faithful`, or `too few runs`.

    Example:
        runs = rl.replay(rl.read_traffic("traces.jsonl"), efforts=["low"], max_cost=20)
        rl.replay_control(runs)
    """
    require_columns(runs, "task", "status")
    if (table := Control(runs).table).empty:
        raise InputError("No control run in this table was completed. `replay` makes them, unless control=0.")
    return table


class Control:
    """Of a table with logged runs and their controls. With none, it has nothing to say."""

    def __init__(self, runs: pd.DataFrame) -> None:
        replied = runs[runs["status"].isin(REPLIED)]
        logged = replied[has_role(replied, LOGGED)].drop_duplicates("task").set_index("task")
        self._again = replied[has_role(replied, CONTROL) & replied["task"].isin(logged.index)]
        self._logged = logged.loc[self._again["task"]]

    @cached_property
    def table(self) -> pd.DataFrame:
        routes = np.array(texts(self._again, "route"))
        rows = [
            (route, *_compared(self._logged[routes == route], self._again[routes == route]))
            for route in sorted(set(routes))
        ]
        return pd.DataFrame(rows, columns=_COLUMNS)

    def sentences(self) -> list[str]:
        table = self.table
        if table.empty:
            return []
        tasks, differ, unclear = (int(table[name].sum()) for name in ("tasks", "differ", "unclear"))
        said = f"The control sent {plural(tasks, 'call')} again at the logged setting: {differ:,} got another answer"
        said += f", and {unclear:,} got free text that only a judge can compare." if unclear else "."
        if (table["verdict"] == FAITHFUL).all():
            said += " Their tokens match the log's."
        return [f"{said} replay_control(runs) has each route's figures.", *self.warnings()]

    def warnings(self) -> list[str]:
        unfaithful = self.table[self.table["verdict"] == UNFAITHFUL]
        if unfaithful.empty:
            return []
        routes = [
            f"{each['route']!r} ({_times(each['input_ratio'], 'input')}, {_times(each['output_ratio'], 'output')})"
            for each in unfaithful.to_dict("records")
        ]
        return [
            f"The replay is not faithful to the log. The control's tokens differ on {listing(routes)}. The log may "
            "lack the effort or a part of the request, so a change against the logged runs may not be real."
        ]


def differences(runs: pd.DataFrame) -> Floats:
    """`differs_from` for each run of a replay, a route and a role at a time. It is NaN for the logged runs."""
    replied = runs["status"].isin(REPLIED).to_numpy() if "status" in runs else np.ones(len(runs), dtype=bool)
    logged = runs[replied & has_role(runs, LOGGED)].drop_duplicates("task").set_index("task")
    found, routes = np.full(len(runs), np.nan), np.array(texts(runs, "route"))
    for role in (REPLAY, CONTROL) if "answer" in runs else ():
        has_pair = replied & has_role(runs, role) & runs["task"].isin(logged.index).to_numpy()
        for route in set(routes[has_pair]):
            own = has_pair & (routes == route)
            found[own] = differs_from(logged.loc[runs["task"][own]], runs[own])
    return found


def differs_from(logged: pd.DataFrame, again: pd.DataFrame) -> Floats:
    """Row by row: 1 where the answer is not the logged one, 0 where it is, and NaN where only a judge can tell."""
    first, second = gradable_answers(logged), gradable_answers(again)
    free_text = free_text_fields([*first, *second])
    pairs = zip(first, second, texts(again, "prompt"), strict=True)
    is_same = [same_answer(one, other, prompt, free_text) if one or other else True for one, other, prompt in pairs]
    differs: Floats = 1 - np.array(is_same, dtype=float)
    return differs


def _compared(logged: pd.DataFrame, again: pd.DataFrame) -> tuple[Any, ...]:
    """A row of the table, after its route."""
    differs = numbers(again, DIFFERS) if DIFFERS in again else differs_from(logged, again)
    share = intervals.moments(differs)
    low, high = map(float, intervals.score_interval(share))
    answers = (len(again), int(np.nansum(differs)), int(np.isnan(differs).sum()), float(share.mean), low, high)

    inputs, outputs = (
        Contrast.of(numbers(logged, name), numbers(again, name), paired=True)
        for name in ("input_tokens", "output_tokens")
    )
    input_ratio, output_ratio = (float(np.exp(each.log_ratio().mean)) for each in (inputs, outputs))
    low, high = map(float, intervals.ratio_of_means_interval(outputs.log_ratio()))
    input_differs = _is_outside(input_ratio, SAME_INPUT) and abs(inputs.difference().mean) > FRAMING_TOKENS
    has_enough = outputs.difference().n >= FEWEST_PAIRS
    if input_differs or (has_enough and _is_outside(output_ratio, SAME_AMOUNT) and not low <= 1 <= high):
        verdict = UNFAITHFUL
    elif has_enough and SAME_AMOUNT[0] <= output_ratio <= SAME_AMOUNT[1]:
        verdict = FAITHFUL
    else:
        verdict = TOO_FEW
    return *answers, input_ratio, output_ratio, low, high, verdict


def _is_outside(ratio: float, bounds: tuple[float, float]) -> bool:
    return ratio < bounds[0] or ratio > bounds[1]


def _times(ratio: float, kind: str) -> str:
    return f"unknown {kind}" if np.isnan(ratio) else f"{figure(ratio, 2)} times the {kind}"
