"""`sweep`, `asweep` and `plan`."""

import asyncio
import json
from collections.abc import Sequence
from contextlib import closing
from functools import partial
from typing import Unpack

import pandas as pd

from reasonlab.catalog.lookup import Models
from reasonlab.collect.calling.call import Call
from reasonlab.collect.notices import announce
from reasonlab.collect.planning.checks import checked
from reasonlab.collect.planning.experiment import Experiment
from reasonlab.collect.planning.options import Options, lists_options
from reasonlab.collect.planning.route import Efforts
from reasonlab.collect.running.batch import run_batch
from reasonlab.collect.running.blocking import Blocking
from reasonlab.collect.running.events import Result, Stop
from reasonlab.collect.running.recorder import Recorder
from reasonlab.collect.running.runner import Runner
from reasonlab.collect.table import rows_kept, to_table
from reasonlab.runs.table import typed
from reasonlab.tasks.task import Prompts


@lists_options()
def sweep(prompts: Prompts, models: Models, efforts: Efforts = "all", **options: Unpack[Options]) -> pd.DataFrame:
    """Run each prompt on each model at each effort level, and grade the answers.

    Bad input raises an error before anything is sent. A call that fails becomes a row that says why, and the sweep
    goes on. Ctrl-C returns the rows so far.

    Args:
        prompts: One prompt, a list of prompts or conversations, a DataFrame of tasks, or a `pathlib.Path` to a task
            file. See `read_tasks` for the columns.
        models: One model or a list. Each is a name such as `"openai/gpt-5.2"`, or a `Model`.
        efforts: `"all"` for each model's own levels, or the levels to run, such as `["low", "high"]`. The levels are
            off, minimal, low, medium, high, xhigh and max, and auto leaves the depth to the model.
        **options

    Returns:
        The runs table: a DataFrame with a row for each run. Its columns include `task`, `model`, `effort`, `status`,
        `reasoning`, `answer`, `reasoning_tokens`, `latency_s`, `cost_usd` and `score`. An unknown value is NA.

    Example:
        runs = rl.sweep("Is 221 a prime number?", "openai/gpt-5.2", ["low", "high"], expected="no", max_cost=1)
        runs[["effort", "answer", "reasoning_tokens", "cost_usd", "score"]]
    """
    runs, runner = _planned(prompts, models, efforts, options)
    with rows_kept(lambda: runs):
        return _table_of(runs, wait_for_batch(runs, runner))


@lists_options()
async def asweep(
    prompts: Prompts, models: Models, efforts: Efforts = "all", **options: Unpack[Options]
) -> pd.DataFrame:
    """Run a `sweep` from async code, on your own event loop.

    If it is cancelled, the finished calls are in the store, and in the `runs` attribute of the `CancelledError`.

    Args:
        prompts: One prompt, a list of prompts or conversations, a DataFrame of tasks, or a `pathlib.Path` to a task
            file. See `read_tasks` for the columns.
        models: One model or a list. Each is a name such as `"openai/gpt-5.2"`, or a `Model`.
        efforts: `"all"` for each model's own levels, or the levels to run, such as `["low", "high"]`. The levels are
            off, minimal, low, medium, high, xhigh and max, and auto leaves the depth to the model.
        **options

    Returns:
        The runs table, as from `sweep`.

    Example:
        runs = await rl.asweep("Is 221 a prime number?", "openai/gpt-5.2", "low", expected="no")
    """
    runs: list[Call] = []
    with rows_kept(lambda: runs):
        runs, runner = await asyncio.to_thread(_planned, prompts, models, efforts, options)
        result = await run_batch(runs, runner)
        if result.stop is Stop.INTERRUPTED:
            raise asyncio.CancelledError
        return await asyncio.to_thread(_table_of, runs, result)


@lists_options()
def plan(prompts: Prompts, models: Models, efforts: Efforts = "all", **options: Unpack[Options]) -> pd.DataFrame:
    """List the calls that `sweep` would make with the same arguments. It needs no key, and calls no model.

    Args:
        prompts: One prompt, a list of prompts or conversations, a DataFrame of tasks, or a `pathlib.Path` to a task
            file. See `read_tasks` for the columns.
        models: One model or a list. Each is a name such as `"openai/gpt-5.2"`, or a `Model`.
        efforts: `"all"` for each model's own levels, or the levels to run, such as `["low", "high"]`. The levels are
            off, minimal, low, medium, high, xhigh and max, and auto leaves the depth to the model.
        **options

    Returns:
        A DataFrame with a row for each call. `status` is `planned`, `stored` (already paid for) or `unsupported`.
        `request` is the exact JSON body, with secrets hidden. With tools it is the first request, and with a solver
        it is NA.

    Example:
        print(rl.plan("Is 221 a prime number?", "openai/gpt-5.2", "low")["request"][0])
    """
    calls, runner = _planned(prompts, models, efforts, options)
    with closing(Recorder(runner.options["store"], create=False)) as recorder:
        recorder.look_up(calls)
    return typed(pd.DataFrame(map(_planned_row, calls)))


def wait_for_batch(runs: Sequence[Call], runner: Runner) -> Result:
    return Blocking(partial(run_batch, runs, runner)).wait()


def _planned(prompts: Prompts, models: Models, efforts: Efforts, given: Options) -> tuple[list[Call], Runner]:
    options = checked(given)
    experiment = Experiment.of(prompts, models, efforts, options)
    calls = [Call(*each) for each in experiment.runs(experiment.routes)]
    return calls + _stored_at_former_levels(experiment), Runner(options)


def _stored_at_former_levels(experiment: Experiment) -> list[Call]:
    if not (experiment.former_routes and experiment.options["store"]):
        return []
    calls = [Call(*each) for each in experiment.runs(experiment.former_routes)]
    with closing(Recorder(experiment.options["store"], create=False)) as recorder:
        recorder.look_up(calls)
    return [Call(call.task, call.route, call.repeat) for call in calls if call.from_store]


def _table_of(runs: Sequence[Call], result: Result) -> pd.DataFrame:
    table = to_table(runs)
    announce(table, result)
    return table


def _planned_row(call: Call) -> dict[str, object]:
    route = call.route
    row = {
        "task": call.task.id,
        "prompt": call.task.prompt,
        "repeat": call.repeat,
        **call.columns,
        "stream": route.stream,
    }
    if route.unsupported and not call.from_store:
        return row | {"status": "unsupported", "error": route.unsupported, "request": None}
    if route.unsupported or call.stored_under:  # today's request is not the one that was sent
        return row | {"status": "stored", "error": None, "request": None}
    if route.solver:  # its requests are not known until it runs
        return row | {"status": "stored" if call.from_store else "planned", "error": None, "request": None}
    request = route.redactor.answer(json.dumps(route.body(call.task, call.repeat), ensure_ascii=False))
    return row | {"status": "stored" if call.from_store else "planned", "error": None, "request": request}
