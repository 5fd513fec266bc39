"""Find the cheapest sufficient setting without paying for the whole grid."""

from typing import Any

import pandas as pd

from reasonlab.analysis import Race, Setting, run_race
from reasonlab.catalog.lookup import Models
from reasonlab.collect.calling.call import to_table
from reasonlab.collect.notices import announce
from reasonlab.collect.planning.experiment import Experiment
from reasonlab.collect.planning.options import Options
from reasonlab.collect.planning.route import Efforts
from reasonlab.collect.running.engine import Engine
from reasonlab.errors import InputError, notify
from reasonlab.grading.grader import needs_expected
from reasonlab.tasks.task import Prompts


def tune(
    tasks: Prompts,
    models: Models,
    efforts: Efforts = "all",
    *,
    margin: float = 0.05,
    order_seed: int | None = None,
    **options: Any,
) -> Race:
    """Race the settings over the tasks in rounds, dropping those that fall behind or cost far more for no gain.

    The result has `recommend`'s attributes, and `.runs`, `.spent`, `.grid_cost` and `.dropped`. `options` are those
    of `sweep`. The tasks run in an order shuffled by `order_seed`, which is fixed by default so that a race with a
    `store` resumes where it stopped.
    """
    experiment = Experiment.of(tasks, models, efforts, Options(**options))
    _require_scores(experiment)
    for setting in experiment.routes:
        if setting.unsupported:
            notify(f"{setting.unsupported} It is left out of the race.")
    engine = Engine(experiment.options)
    by_id = {task.id: task for task in experiment.tasks}
    by_name = {each.setting: each for each in experiment.runnable}

    def run_round(task_ids: list[str], racing: list[Setting]) -> pd.DataFrame:
        calls = experiment.calls([by_id[each] for each in task_ids], [by_name[each] for each in racing])
        engine.run(calls)
        return to_table(calls)

    def why_stop() -> str | None:
        reason = (engine.halted or "").partition(". ")[0].rstrip(".")
        return reason[:1].lower() + reason[1:] or None

    race = run_race(list(by_id), list(by_name), run_round, margin=margin, order_seed=order_seed or 0, why_stop=why_stop)
    announce(race.runs, engine.halted)
    return race


def _require_scores(experiment: Experiment) -> None:
    grader = experiment.options.grader
    lacking = sum(task.expected is None for task in experiment.tasks)
    if lacking and (grader is None or needs_expected(grader)):
        raise InputError(
            f"tune drops settings by their scores, and {lacking} of {len(experiment.tasks)} tasks have no expected "
            "answer. Add them, or pass a grader such as graders.judge(model). Without scores, use sweep and audit."
        )
