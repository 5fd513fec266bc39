"""Find the cheapest sufficient setting without paying for the whole grid."""

from typing import Unpack

import pandas as pd

from reasonlab.analysis import Race, Setting, run_race
from reasonlab.analysis.racing.driver import Goal
from reasonlab.catalog.lookup import Models
from reasonlab.collect.call import Call
from reasonlab.collect.checks import checked
from reasonlab.collect.experiment import Experiment
from reasonlab.collect.options import Options, lists_options
from reasonlab.collect.outcome import Stop
from reasonlab.collect.progress import Result
from reasonlab.collect.results import announce, announce_reuse, rows_kept, to_table
from reasonlab.collect.runner import Runner
from reasonlab.collect.schedule import wait_for_calls
from reasonlab.collect.target import Efforts
from reasonlab.errors import InputError, notify
from reasonlab.grading.grader import needs_expected
from reasonlab.tasks.task import Prompts

_WHY_STOPPED = {
    Stop.INTERRUPTED: "stopped by the user",
    Stop.CAP: "the spend cap was reached",
    Stop.STORE_FAILED: "the store failed",
    Stop.CRASHED: "reasonlab failed",
}


@lists_options("batch")
def tune(
    tasks: Prompts,
    models: Models,
    efforts: Efforts = "all",
    *,
    error_cost: float | None = None,
    calls: float | None = None,
    margin: float = 0.05,
    order_seed: int = 0,
    **options: Unpack[Options],
) -> Race:
    """Find the setting to pay for, as `recommend` would, without running every setting on every task.

    The tasks run in rounds. After each round, settings that fall behind, or cost far more for no gain, are dropped.
    With `error_cost` and `calls`, a setting stays only while its runs are expected to save more in a month than they
    cost, and the race stops when none do. This is a heuristic, and can lose a good setting to a bad start.

    Args:
        tasks: The tasks, in any form that `sweep` takes. They need expected answers, unless the grader needs none.
        models: One model or a list. Each is a name such as `"openai/gpt-5.2"`, or a `Model`.
        efforts: `"all"` for each model's own levels, or the levels to run, such as `["low", "high"]`.
        error_cost: The dollars that one wrong answer costs you. The race then looks for the lowest total cost.
        calls: Your calls a month, to go with `error_cost`. Without it, the race runs until no rival has a real chance.
        margin: Without `error_cost`, how much score you would give up to save money. 0.05 is 5 points.
        order_seed: The seed that shuffles the tasks. The default is fixed, so a race with a `store` can resume.
        **options

    Returns:
        A `Race`, which displays as a few sentences. It has the attributes of a `Recommendation`, and the calls that
        were made in `runs`.

    Example:
        tasks = rl.read_tasks("tasks.csv")
        print(rl.tune(tasks, ["openai/gpt-5.2", "openai/gpt-5.4-mini"], max_tokens=4000, max_cost=5, store="runs.db"))
    """
    return run_tune(tasks, models, efforts, options, Goal(margin, error_cost, calls), order_seed)[0]


def run_tune(
    tasks: Prompts, models: Models, efforts: Efforts, options: Options, goal: Goal, order_seed: int
) -> tuple[Race, Result]:
    """`tune`, with how its last round ended."""
    goal.check()
    if options.get("batch"):
        raise InputError("tune cannot use batch=True: each round needs the results of the last. Use sweep instead.")
    experiment = Experiment.of(tasks, models, efforts, checked(options, [*Goal._fields, "order_seed"]))
    _require_scores(experiment)
    if goal.error_cost is not None:
        _require_prices(experiment)
    for target in experiment.targets:
        if target.unsupported:
            notify(f"{target.unsupported} It is left out of the race.")
    runner = Runner(experiment.options)
    rounds = _Rounds(experiment, runner)
    with runner, rows_kept(lambda: rounds.calls):
        race = run_race(
            [task.id for task in experiment.tasks],
            list(rounds.targets),
            rounds.run,
            **goal._asdict(),
            order_seed=order_seed,
            why_stop=rounds.why_stop,
        )
        announce_reuse(rounds.calls, runner.options)
        announce(race.runs, rounds.results[-1])
    return race, rounds.results[-1]


class _Rounds:
    """One runner makes all the rounds, so that one cap covers them."""

    def __init__(self, experiment: Experiment, runner: Runner) -> None:
        self.targets = {target.setting: target for target in experiment.runnable}
        self.calls: list[Call] = []
        self.results: list[Result] = []
        self._experiment, self._runner = experiment, runner

    def run(self, task_ids: list[str], racing: list[Setting]) -> pd.DataFrame:
        targets = [self.targets[setting] for setting in racing]
        calls = self._experiment.calls(targets, task_ids)
        self.calls += calls
        self.results.append(wait_for_calls(calls, self._runner))
        return to_table(calls)

    def why_stop(self) -> str | None:
        stop = self.results[-1].stop
        return _WHY_STOPPED[stop] if stop else None


def _require_scores(experiment: Experiment) -> None:
    grader = experiment.options["grader"]
    lacking = sum(task.expected is None for task in experiment.tasks)
    if lacking and (grader is None or needs_expected(grader)):
        raise InputError(
            f"tune drops settings by their scores, and {lacking} of {len(experiment.tasks)} tasks have no expected "
            "answer. Add them, or pass a grader such as graders.judge(model). Without scores, use sweep and audit."
        )


def _require_prices(experiment: Experiment) -> None:
    tariffs = [target.profile.tariff for target in experiment.runnable]
    if not any(tariff and tariff.cost(1000, 1000) > 0 for tariff in tariffs):
        raise InputError(
            "These models have no prices above 0, so errors cannot be weighed against a bill. "
            "Give each a price, as in Model(name, price=Price(input, output)) or with --price."
        )
