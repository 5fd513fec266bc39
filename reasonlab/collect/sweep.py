"""`sweep`, `asweep` and `plan`."""

import asyncio
import json
from collections.abc import Sequence
from typing import Unpack

import pandas as pd

from reasonlab.catalog.lookup import Models
from reasonlab.catalog.secrets import without_secrets
from reasonlab.collect.batchable import check_batchable, unstreamed
from reasonlab.collect.call import Call
from reasonlab.collect.checks import checked
from reasonlab.collect.experiment import Experiment
from reasonlab.collect.options import Options, lists_options
from reasonlab.collect.outcome import Stop
from reasonlab.collect.paid import look_up_paid
from reasonlab.collect.progress import Listener, Result
from reasonlab.collect.results import announce, announce_reuse, rows_kept, to_table
from reasonlab.collect.runner import Runner
from reasonlab.collect.schedule import run_calls, wait_for_calls
from reasonlab.collect.scoring import notify_if_ungraded
from reasonlab.collect.target import Efforts
from reasonlab.redaction import redact
from reasonlab.runs.table import typed
from reasonlab.tasks.conversations import without_data
from reasonlab.tasks.task import Prompts
from reasonlab.wire.formats import write_request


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
    return run_sweep(prompts, models, efforts, options)[0]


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
        with runner:
            result = await run_calls(runs, runner)
            if result.stop is Stop.INTERRUPTED:
                raise asyncio.CancelledError
            return await asyncio.to_thread(_table_of, runs, result, runner.options)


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
        A DataFrame with a row for each call. `status` is `planned`, `stored` (already paid for, or in a running
        batch) or `unsupported`. `request` is the exact JSON body, with secrets hidden and the bytes of files left out.
        With tools it is the first request, and with a solver it is NA.

    Example:
        print(rl.plan("Is 221 a prime number?", "openai/gpt-5.2", "low")["request"][0])
    """
    calls, runner = _planned(prompts, models, efforts, options)
    if runner.options["batch"]:
        check_batchable(dict.fromkeys(call.target for call in calls if not call.target.unsupported))
    look_up_paid(calls, runner.options)
    return typed(pd.DataFrame(map(_planned_row, calls)))


def run_sweep(
    prompts: Prompts, models: Models, efforts: Efforts, options: Options, listen: Listener | None = None
) -> tuple[pd.DataFrame, Result]:
    """`sweep`, with how it ended."""
    runs, runner = _planned(prompts, models, efforts, options)
    with runner, rows_kept(lambda: runs):
        result = wait_for_calls(runs, runner, listen)
        return _table_of(runs, result, runner.options), result


def _planned(prompts: Prompts, models: Models, efforts: Efforts, given: Options) -> tuple[list[Call], Runner]:
    experiment = Experiment.of(prompts, models, efforts, checked(given))
    calls = experiment.calls(experiment.targets)
    notify_if_ungraded(calls, experiment.options["grader"])
    return calls, Runner(experiment.options)


def _table_of(runs: Sequence[Call], result: Result, options: Options) -> pd.DataFrame:
    table = to_table(runs)
    announce_reuse(runs, options)
    announce(table, result)
    return table


def _planned_row(call: Call) -> dict[str, object]:
    target, body = call.target, None
    status = "stored" if call.from_store or call.in_batch else "planned"
    is_batch = target.options["batch"]
    if target.unsupported:
        status = "unsupported"
    elif not target.options["solver"]:  # whose requests are not known until it runs
        shown = call.request.replace(extra_body=without_secrets(call.request.extra_body))
        _, written = write_request(shown, target.dialect, target.profile.model.id)
        body = redact(json.dumps(unstreamed(written) if is_batch else written, ensure_ascii=False))
        body = without_data(body) if call.request.attachments() else body
    row = {"task": call.task.id, "prompt": call.task.prompt, "repeat": call.repeat, **target.columns}
    return row | {
        "stream": target.stream and not is_batch,
        "status": status,
        "error": target.unsupported,
        "request": body,
    }
