"""`budget_curve`."""

import math
from collections.abc import Iterable, Iterator
from itertools import islice
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from reasonlab.analysis.depth.replay import Endings, Replay, hard_limits, thinking_budgets
from reasonlab.analysis.samples.sample import require_columns
from reasonlab.analysis.stats.intervals import amount_interval, score_interval
from reasonlab.errors import InputError
from reasonlab.runs.budgets import budget_column
from reasonlab.runs.setting import settings_table
from reasonlab.runs.table import TEXT
from reasonlab.runs.traces import are_probes

MAX_BUDGETS = 10_000

_MEASURES = (
    *("score", "score_low", "score_high", "cost_usd", "cost_low", "cost_high"),
    *("output_tokens", "reasoning_tokens", "cut_rate", "saving", "score_change"),
)
_COLUMNS: dict[str, Any] = {
    **{"budget": int, "tasks": int},
    **dict.fromkeys(_MEASURES, float),
    **{"method": TEXT, "note": TEXT},
}


def budget_curve(probes: pd.DataFrame, budgets: Iterable[int] | None = None) -> pd.DataFrame:
    """Work out each setting's score and cost at every budget of tokens. It makes no call.

    Given probes, the budget is on thinking: the model is stopped there and made to answer. A budget between two cuts
    has the score of the lower one. The cost is that of a real run at the budget, and not that of the probes.

    Given a runs table, the budget is a hard `max_tokens`: a run over it scores 0 and pays for the limit.

    Args:
        probes: The table that `probe` returned, or any runs table with token counts.
        budgets: The budgets in tokens. By default, the cuts of the probes, or round limits that span the runs.

    Returns:
        A row for each setting and `budget`, with the mean `score` and `cost_usd` of a call, their 95% intervals over
        tasks, and mean tokens. `cut_rate` is the share of runs that the budget stops. `saving` is the share of the
        cost that it saves (of the tokens, where there is no price), and `score_change` is what it does to the score.
        `method` says what `budget` is: a thinking budget (`probe`) or a `max_tokens` (`limit`). `thinking_budget` is
        never that, but the budget that the runs were sent with. What cannot be told is NA, and `note` says why.

    Example:
        curve = rl.budget_curve(rl.example("simpleqa"), budgets=[1250])
        curve[["model", "saving", "score_change", "cut_rate"]]
    """
    require_columns(probes)
    chosen = None if budgets is None else _checked(budgets)
    return curve_of(thinking_budgets(probes) if are_probes(probes) else hard_limits(probes), chosen)


def curve_of(replays: Iterable[Replay], budgets: list[int] | None = None) -> pd.DataFrame:
    rows = [row for replay in replays for row in _rows(replay, budgets or replay.usual_cutoffs())]
    settings = settings_table(row["setting"] for row in rows)
    curve = settings.join(pd.DataFrame(rows, columns=list(_COLUMNS)).astype(_COLUMNS))
    return curve.sort_values(["model", "variant", "effort", *budget_column(curve), "budget"], ignore_index=True)


def _rows(replay: Replay, budgets: list[int]) -> Iterator[dict[str, Any]]:
    whole = _means(replay, replay.at(math.inf))
    spend = next((name for name in ("cost_usd", "output_tokens") if whole[name] > 0), "reasoning_tokens")
    notes = replay.notes + ([] if spend == "cost_usd" else ["no price, so the saving is in tokens"])
    about = {"setting": replay.sample.settings[0], "tasks": len(replay.sample.task_names), "method": replay.method}
    for budget in budgets:
        if why := replay.why_unknown(budget):
            yield about | {"budget": budget, "note": why}
            continue
        means = _means(replay, replay.at(budget))
        saving = 1 - means[spend] / whole[spend] if whole[spend] > 0 else None
        changes = {"saving": saving, "score_change": means["score"] - whole["score"]}
        yield about | means | changes | {"budget": budget, "note": "; ".join(notes)}


def _means(replay: Replay, endings: Endings) -> dict[str, float]:
    score, cost, output, reasoning, cut = map(replay.sample.moments, endings)
    values = [score.mean, *score_interval(score), cost.mean, *amount_interval(cost), output.mean, reasoning.mean]
    return dict(zip(_MEASURES, np.concatenate([*values, cut.mean]).tolist(), strict=False))


def _checked(budgets: Any) -> list[int]:
    given = list(islice(budgets, MAX_BUDGETS + 1)) if isinstance(budgets, Iterable) else [budgets]
    are_counts = all(isinstance(each, Real) and 0 <= float(each) < 2**53 and each % 1 == 0 for each in given)
    if not (are_counts and 1 <= len(given) <= MAX_BUDGETS):
        raise InputError(
            f"budgets is a list of up to {MAX_BUDGETS:,} whole numbers of tokens, such as [64, 256, 1024]. "
            f"It cannot be {budgets!r:.60}."
        )
    return sorted(set(map(int, given)))
