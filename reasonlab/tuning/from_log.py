"""What a replay would cost. The log has each call's length, so a pilot need only show how a setting changes that."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import pandas as pd

from reasonlab.analysis import Forecast
from reasonlab.analysis.money.projection import COST
from reasonlab.analysis.stats.contrasts import Contrast
from reasonlab.analysis.stats.intervals import ratio_of_means_interval
from reasonlab.collect.call import Call
from reasonlab.collect.scoring import Judging
from reasonlab.replaying.plan import Plan
from reasonlab.runs.batched import BATCH_SHARE
from reasonlab.runs.setting import Setting, settings_of
from reasonlab.tuning.pilot import pilot_calls

AT_LOGGED_LENGTHS = (
    "Where a setting has no run to go by, its replies are taken to be as long as the logged ones. "
    "Less effort usually costs less than that, and more effort can cost several times as much."
)


def pilot_of(calls: Sequence[Call], size: int, judging: Judging | None) -> list[Call]:
    """Routes may each have their own settings, so each setting has a pilot of its own."""
    chosen = {call for own in _by_setting(calls).values() for call in pilot_calls(own, size, judging)}
    return [call for call in calls if call in chosen]


def by_logged_tokens(forecast: Forecast, plan: Plan, calls: Sequence[Call]) -> Forecast:
    """Each call at its logged length, times how far its setting's finished calls differ from theirs."""
    logged = {each.row["task"]: each.row for each in plan.sampled}
    by_setting, costs = _by_setting(calls), {}
    for place, setting in enumerate(settings_of(forecast.settings)):
        own = by_setting[setting]
        expected = np.array([_cost(call, logged[call.task.id]) for call in own])
        if np.isnan(expected).all():
            continue
        expected = np.where(np.isnan(expected), np.nanmean(expected), expected)
        paid = np.array([_live_cost(call) for call in own])
        is_to_pay = [call.is_to_pay(has_store=plan.options["store"] is not None) for call in own]
        total = expected[is_to_pay].sum() * (BATCH_SHARE if plan.options["batch"] else 1)
        log_ratio = Contrast.of(expected, paid, paired=True).log_ratio()
        ratios = [np.exp(np.nan_to_num(log_ratio.mean)), *ratio_of_means_interval(log_ratio)]
        costs[place] = [total * float(ratio) if total else 0.0 for ratio in ratios]
    return forecast.with_costs(pd.DataFrame.from_dict(costs, orient="index", columns=COST, dtype=float))


def lacks_runs(calls: Sequence[Call]) -> bool:
    return not all(any(call.is_answered for call in own) for own in _by_setting(calls).values())


def _by_setting(calls: Sequence[Call]) -> dict[Setting, list[Call]]:
    by_setting = defaultdict(list)
    for call in calls:
        by_setting[call.target.setting].append(call)
    return by_setting


def _live_cost(call: Call) -> float:
    if not (call.outcome and call.is_answered) or call.outcome.cost_usd is None:
        return np.nan
    return call.outcome.cost_usd / (BATCH_SHARE if call.outcome.is_batched else 1)


def _cost(call: Call, logged: dict[str, int | None]) -> float:
    """With nothing cached, since the provider has not seen these requests lately."""
    prices, inputs, output = call.target.prices()[0], logged["input_tokens"], logged["output_tokens"]
    if prices is None or inputs is None or output is None:
        return np.nan
    if call.target.effort == "off":
        output -= min(logged["reasoning_tokens"] or 0, output)
    return prices.cost(inputs, min(output, call.most_output or output))
