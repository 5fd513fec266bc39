"""`sweep` and `plan`."""

import json
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

import pandas as pd

from reasonlab.catalog.lookup import Models
from reasonlab.collect.calling.call import Call, to_table
from reasonlab.collect.notices import announce
from reasonlab.collect.planning.experiment import Experiment
from reasonlab.collect.planning.options import RETRIES, TIMEOUT_S, Options
from reasonlab.collect.planning.route import Efforts
from reasonlab.collect.running.engine import Engine
from reasonlab.grading.grader import Grader
from reasonlab.runs.table import COUNTED, typed
from reasonlab.storage.store import Store
from reasonlab.tasks.task import Prompts


def sweep(
    prompts: Prompts,
    models: Models,
    efforts: Efforts = "all",
    *,
    repeats: int = 1,
    expected: Any = None,
    grader: Grader | None = None,
    system: str | None = None,
    schema: Any = None,
    max_tokens: int | None = None,
    temperature: float | None = None,
    seed: int | None = None,
    extra_body: Mapping[str, Any] | None = None,
    api: str | None = None,
    stream: bool | None = None,
    concurrency: int | None = None,
    retries: int = RETRIES,
    timeout: float | None = TIMEOUT_S,
    max_cost: float | None = None,
    max_total_tokens: int | None = None,
    label: str | None = None,
    store: str | Path | None = None,
    progress: bool = True,
) -> pd.DataFrame:
    """Run each prompt on each model at each effort, and return the runs table: one row per call.

        runs = sweep("Is 221 a prime number?", ["local/smollm3-3b", "venice/openai-gpt-52"], expected="no")

    Bad input is refused before anything is sent. A call that fails is a row with its reason, and Ctrl-C returns the
    rows so far.

    Args:
        prompts: Text, a list of texts or conversations, a `Path` to a task file, or a DataFrame with `prompt`.
        models: `"provider/id"` names or `Model`s.
        efforts: `"all"` for each model's own levels, or the levels to run.
        repeats: Calls per prompt and route. Repeat k sends `seed + k`.
        expected: The right answer, or one for each prompt.
        grader: `(answer, task row) -> bool or 0..1`. By default the answer is compared with `expected`.
        schema: A JSON schema or pydantic model that the answer is held to.
        max_tokens: The limit on a call's output. On most providers it counts the reasoning.
        extra_body: More request fields. Effort and limit fields are refused.
        api, stream: The format and whether to stream. By default, the route that returns the reasoning text.
        concurrency: Calls at once per provider. By default 8, and 1 for a model on your own machine.
        timeout: Seconds of silence after which an attempt has failed.
        max_cost, max_total_tokens: Caps on what this sweep newly spends, in USD and in tokens.
        label: A name for this variant. A new label is run afresh.
        store: A SQLite file that keeps each call. Running again makes only the missing or failed ones.
    """
    options = Options(
        **{name: value for name, value in locals().items() if name not in ("prompts", "models", "efforts")}
    )
    calls = Experiment.of(prompts, models, efforts, options).calls()
    engine = Engine(options)
    engine.run(calls)
    runs = to_table(calls)
    announce(runs, engine.halted)
    return runs


def plan(prompts: Prompts, models: Models, efforts: Efforts = "all", **options: Any) -> pd.DataFrame:
    """The calls that `sweep` would make with the same arguments. It needs no key, and sends nothing to a model.

    `request` is each call's exact JSON body. `status` is `planned`, `stored` (already paid for) or `unsupported`.
    """
    experiment = Experiment.of(prompts, models, efforts, Options(**options))
    calls = experiment.calls()
    stored = already_stored(calls, experiment.options)
    rows = [
        {"task": call.task.id, "prompt": call.task.prompt, "repeat": call.repeat}
        | call.route.columns
        | {
            "stream": call.route.stream,
            "status": "unsupported" if call.route.unsupported else "stored" if call in stored else "planned",
            "error": call.route.unsupported,
            "request": None
            if call.route.unsupported
            else json.dumps(call.route.body(call.task, call.repeat), ensure_ascii=False),
        }
        for call in calls
    ]
    return typed(pd.DataFrame(rows))


def already_stored(calls: list[Call], options: Options) -> dict[Call, dict[str, Any]]:
    """The counted rows that the store has for these calls. A store that does not exist is not made."""
    path = Path(options.store or "").expanduser()
    if not (path.is_file() and path.stat().st_size):
        return {}
    with closing(Store(path, create=False)) as store:
        found = ((call, store.find(call.request_key())) for call in calls if not call.route.unsupported)
        return {call: row for call, row in found if row and row["status"] in COUNTED}
