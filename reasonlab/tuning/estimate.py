"""What a sweep would cost, from a small pilot or from earlier runs."""

import random
from collections import Counter
from dataclasses import dataclass
from typing import Any

import pandas as pd

from reasonlab.analysis import Forecast, Setting, forecast
from reasonlab.analysis.money.projection import paid
from reasonlab.catalog.lookup import Models
from reasonlab.collect.calling.call import Call, Outcome, to_table
from reasonlab.collect.notices import announce
from reasonlab.collect.planning.experiment import Experiment
from reasonlab.collect.planning.options import Options
from reasonlab.collect.planning.route import Efforts
from reasonlab.collect.running.budget import Budget
from reasonlab.collect.running.engine import Engine
from reasonlab.collect.sweep import already_stored
from reasonlab.errors import InputError, notify
from reasonlab.runs.table import COUNTED
from reasonlab.tasks.task import Prompts
from reasonlab.tuning.earlier import as_if_planned
from reasonlab.wording import amount, dollars, plural

PILOT_TASKS = 5
TYPICAL_OUTPUT_TOKENS = (200, 20_000)


@dataclass(frozen=True, repr=False, eq=False)
class Estimate(Forecast):
    """A forecast of the calls that `sweep` would newly make, and the `runs` that it rests on."""

    runs: pd.DataFrame
    pilot_cost_usd: float
    _remarks: tuple[str, ...]

    def sentences(self) -> list[str]:
        return [*super().sentences(), *self._remarks]


def estimate(
    prompts: Prompts,
    models: Models,
    efforts: Efforts = "all",
    *,
    pilot: int | None = None,
    runs: pd.DataFrame | None = None,
    **options: Any,
) -> Estimate:
    """The cost and time of `sweep` with the same arguments, each as a 95% range.

    It goes by earlier `runs` and by the `store`, and runs a `pilot` of that many random tasks: 5 by default, and none
    when `runs` is given. It says what the pilot can cost before running it; `pilot=0` says so and runs nothing.
    """
    if pilot is not None and (not isinstance(pilot, int) or pilot < 0):
        raise InputError(f"pilot is a number of tasks, 0 or more, not {pilot!r}.")
    experiment = Experiment.of(prompts, models, efforts, Options(**options))
    calls = experiment.calls(routes=experiment.runnable)
    if not calls:
        raise InputError(f"There is no call to estimate. {experiment.routes[0].unsupported}")
    for call, row in already_stored(calls, experiment.options).items():
        call.outcome = Outcome.of(row)

    remarks, pilot_cost = [], 0.0
    trial = _pilot_calls(calls, pilot or PILOT_TASKS)
    if trial and (pilot or (pilot is None and runs is None)):
        engine = Engine(experiment.options)
        engine.check(list(dict.fromkeys(call.route for call in trial)))
        notify(_pilot_notice(trial, experiment.options))
        engine.run(trial)
        announce(piloted := to_table(trial), engine.halted)
        pilot_cost = float(paid(piloted[piloted["attempts"] > 0]).sum())
        kept = (
            "are in the store, and not counted above"
            if experiment.options.store
            else "are paid again, unless you use store="
        )
        if made := int(piloted["status"].isin(COUNTED).sum()):
            remarks.append(f"The pilot cost {amount(pilot_cost, 'cost_usd')}. Its {plural(made, 'call')} {kept}.")
        else:
            remarks.append(f"No call of the pilot was completed. {piloted['error'].iloc[0]}")
    elif trial and runs is None:
        remarks.append(_pilot_notice(trial, experiment.options))

    evidence = to_table([call for call in calls if call.outcome])
    if runs is not None:
        earlier, borrowed = as_if_planned(runs, experiment.runnable)
        remarks += borrowed
        evidence = pd.concat([earlier, *([evidence] if len(evidence) else [])], ignore_index=True)
    done = bool(experiment.options.store)
    due: Counter[Any] = Counter({_name(call): 0 for call in calls})
    due.update(_name(call) for call in calls if not (done and call.outcome and call.outcome.counted))
    result = forecast(evidence if len(evidence) else _placeholder(calls), due)
    return Estimate(
        **vars(result), runs=evidence, pilot_cost_usd=pilot_cost, _remarks=(*_wall_clock(result, experiment), *remarks)
    )


def _name(call: Call) -> Setting:
    return call.route.setting


def _pilot_calls(calls: list[Call], size: int) -> list[Call]:
    """A seeded sample of the tasks, or of the repeats if there is only one task, less what is known already."""
    one_task = all(call.task is calls[0].task for call in calls)
    units = sorted({(call.task.id, call.repeat) for call in calls if one_task or not call.repeat})
    chosen = set(random.Random(0).sample(units, min(size, len(units))))
    known = Counter(call.route for call in calls if call.outcome and (one_task or not call.repeat))
    return [c for c in calls if (c.task.id, c.repeat) in chosen and not c.outcome and known[c.route] < len(chosen)]


def _pilot_notice(calls: list[Call], options: Options) -> str:
    opening = f"The pilot is {plural(len(calls), 'call')}"
    priced = [(call, call.route.profile.tariff) for call in calls if call.route.profile.tariff]
    unpriced = sorted({call.route.profile.name for call in calls if not call.route.profile.tariff})
    if not priced:
        return f"{opening}. No price is known, so its cost is unknown."
    if all(call.route.is_bounded for call, _ in priced):
        bounds = Budget(Options(max_cost=0))
        cost = f"at most {dollars(sum(bounds.reservation(call).usd for call, _ in priced))}"
    else:
        low, high = (
            sum(tariff.cost(len(call.task.prompt) // 4, tokens) for call, tariff in priced)
            for tokens in TYPICAL_OUTPUT_TOKENS
        )
        few, many = TYPICAL_OUTPUT_TOKENS
        cost = f"{dollars(low)} if each generates {few} tokens and {dollars(high)} if {many:,}; nothing bounds them"
    extras = [f"That leaves out {', '.join(unpriced)}, whose price is unknown."] if unpriced else []
    extras += [] if options.max_cost is None else [f"It is capped at {dollars(options.max_cost)}."]
    return " ".join([f"{opening}, which would cost {cost}.", *extras])


def _placeholder(calls: list[Call]) -> pd.DataFrame:
    return to_table([Call(calls[0].task, calls[0].route, outcome=Outcome("skipped"))])


def _wall_clock(result: Forecast, experiment: Experiment) -> list[str]:
    """Providers run side by side, each with several calls at once."""
    profiles = {setting.profile.name: setting.profile for setting in experiment.runnable}
    own = result.settings["model"].map(profiles)
    width = own.map(lambda profile: experiment.options.concurrency or profile.concurrency)
    by_provider = (result.settings["time_s"] / width).groupby(own.map(lambda profile: profile.provider.name)).sum()
    slowest_call = (result.settings["time_s"] / result.settings["calls"]).max()
    seconds = max(by_provider.max(), slowest_call)
    return (
        [f"Run concurrently, about {amount(seconds, 'latency_s')}, rate limits aside."]
        if seconds < 0.99 * result.time_s
        else []
    )
