"""What each command does. A function has its command's name."""

import os
import shutil
import signal
import subprocess
import sys
from argparse import Namespace
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import replace
from importlib.util import find_spec
from typing import Any

import pandas as pd

import reasonlab as rl
from reasonlab.catalog.model import Model, as_model
from reasonlab.cli import show
from reasonlab.cli.arrivals import Arrivals
from reasonlab.cli.batches import batches as batches
from reasonlab.cli.bill import bill as bill
from reasonlab.cli.check import check as check
from reasonlab.cli.output import check_output
from reasonlab.cli.parser import DEFAULT_MODELS, FLAGGED
from reasonlab.cli.report import report as report
from reasonlab.collect.options import Options
from reasonlab.collect.outcome import Stop
from reasonlab.collect.progress import Result
from reasonlab.collect.sweep import run_sweep
from reasonlab.collect.target import Efforts
from reasonlab.errors import InputError, ReasonlabError, missing_extra
from reasonlab.local.server import Server
from reasonlab.local.weights import download_size
from reasonlab.storage.cache import cache_folder
from reasonlab.storage.examples import bundled_folder
from reasonlab.tasks.files import read_source, tasks_in
from reasonlab.tasks.source import Layout


def run(arguments: Namespace) -> int:
    if (arguments.prompt is None) == (arguments.tasks is None):
        raise InputError("Give either a prompt or --tasks FILE. With --tasks, --prompt names a column.")
    if arguments.tasks:
        runs, result = run_sweep(_tasks(arguments), *_sweep_arguments(arguments))
    elif arguments.limit or _layout(arguments) != Layout(expected=arguments.expected):
        raise InputError("--limit, --prompt, --choices, --images, --header and --expected-as need --tasks FILE.")
    else:
        with closing(Arrivals()) as arrivals:
            runs, result = run_sweep(arguments.prompt, *_sweep_arguments(arguments, arguments.expected), arrivals)
    return _finish(runs, result, arguments, lambda: show.runs_table(runs))


def tune(arguments: Namespace) -> int:
    # The statistics are slow to import.
    from reasonlab.analysis.racing.driver import Goal
    from reasonlab.tuning.tune import run_tune

    goal = Goal(arguments.margin, arguments.error_cost, arguments.calls)
    race, result = run_tune(_tasks(arguments), *_sweep_arguments(arguments), goal, arguments.order_seed)
    return _finish(race.runs, result, arguments, lambda: print(race))


def replay(arguments: Namespace) -> int:
    from reasonlab.cli.replay import options_of, show_replay  # its statistics are slow to import
    from reasonlab.replaying.replay import run_replay

    options = options_of(arguments)
    log = rl.read_traffic(arguments.log, route=arguments.route, effort=arguments.logged_effort)
    if arguments.price and not arguments.model:
        raise InputError("--price needs -m, to name the models to call.")
    chosen, efforts = _models(arguments) if arguments.model else None, arguments.effort or "all"
    if arguments.estimate:
        print(rl.estimate(log, chosen, efforts, pilot=0, **options))
        return 0
    runs, result = run_replay(log, chosen, efforts, **options)
    return _finish(runs, result, arguments, lambda: show_replay(runs))


def models(arguments: Namespace) -> None:
    listed = rl.list_models(arguments.provider)
    if listed.empty:
        raise ReasonlabError(f"No models of {arguments.provider} could be listed. Check its key and that it is up.")
    show.models_table(listed)


def notebooks(arguments: Namespace) -> None:
    arguments.folder.mkdir(parents=True, exist_ok=True)
    bundled = bundled_folder("notebooks")
    sources = [
        *bundled.glob("[0-9]-*.ipynb"),
        bundled / "tasks.csv",
        bundled / "recorded.db",
        *bundled.glob("helpdesk*"),
    ]
    new = [file for file in sources if not (arguments.folder / file.name).exists()]
    for file in new:
        shutil.copyfile(file, arguments.folder / file.name)
    kept = f", and kept {len(sources) - len(new)} that were there" if len(new) < len(sources) else ""
    print(f"Copied {len(new)} files to {arguments.folder}{kept}.")


def lab(arguments: Namespace) -> int:
    if not find_spec("jupyterlab"):
        raise missing_extra("lab", "reasonlab lab")
    notebooks(arguments)
    flags = list(arguments.for_jupyter)
    if not any("default_url" in flag for flag in flags):
        flags.append("--LabApp.default_url=/lab/tree/1-quick-start.ipynb")
    if _is_root() and not any("allow_root" in flag.replace("-", "_") for flag in flags):
        show.say("You are root, as is usual in a container, so JupyterLab is started with --allow-root.")
        flags.append("--allow-root")
    with subprocess.Popen([sys.executable, "-m", "jupyterlab", *flags], cwd=arguments.folder) as jupyter:
        return _wait_for(jupyter)


def _is_root() -> bool:
    return hasattr(os, "geteuid") and os.geteuid() == 0


def _wait_for(jupyter: subprocess.Popen[bytes]) -> int:
    # Pass SIGTERM on, or Jupyter would keep running after this command is killed.
    previous_handler = signal.signal(signal.SIGTERM, lambda *_: jupyter.terminate())
    try:
        while True:
            with suppress(KeyboardInterrupt):  # Jupyter got it too, and asks whether to shut down
                return jupyter.wait()
    finally:
        signal.signal(signal.SIGTERM, previous_handler)


def serve(arguments: Namespace) -> int:
    model_id = arguments.model.removeprefix("local/")
    server = Server(model_id, host=arguments.host, port=arguments.port, threads=arguments.threads)
    print(
        f"Serving until Ctrl-C. Call it as 'llamacpp/{server.name}', with this in your .env:\n\n"
        f"LLAMACPP_BASE_URL={server.provider.base_url}\nLLAMACPP_API_KEY={server.provider.api_key}\n\n"
        f"{_who_can_reach(arguments.host)}",
        flush=True,
    )
    return server.process.wait()


def _who_can_reach(host: str) -> str:
    if host in ("0.0.0.0", "::"):
        return f"On another machine, put this one's address in place of {host}."
    if host in ("localhost", "::1") or host.startswith("127."):
        return "Only this machine can reach it. To let others in, add --host 0.0.0.0."
    return "Other machines use the same two lines."


def _layout(arguments: Namespace) -> Layout:
    return Layout(
        arguments.prompt_column,
        arguments.expected,
        arguments.choices,
        arguments.header,
        arguments.expected_as,
        arguments.images,
    )


def _tasks(arguments: Namespace) -> pd.DataFrame:
    layout = _layout(arguments)
    templates = [arguments.template] if arguments.template else []
    source = read_source(arguments.tasks, layout, templates)
    if not arguments.expected or source.find(arguments.expected):
        return tasks_in(source)[: arguments.limit]

    missing = f"--expected {arguments.expected!r} is not a column of {source.origin.name} ({source.listed()})"
    tasks = tasks_in(read_source(arguments.tasks, replace(layout, expected=None), templates))
    if "expected" in tasks:
        raise InputError(f"{missing}, and its tasks have their own answers. Name a column, or leave the flag out.")
    show.say(f"{missing}, so it is the right answer to every task.")
    return tasks[: arguments.limit].assign(expected=arguments.expected)


def _sweep_arguments(arguments: Namespace, expected: str | None = None) -> tuple[list[Model], Efforts, Options]:
    check_output(arguments.output, [arguments.tasks, arguments.store])
    grader = getattr(rl.graders, arguments.grader)() if arguments.grader else None
    flagged: Any = {name: getattr(arguments, name) for name in (*FLAGGED, "store", "budgets")}
    flagged |= {"batch": True} if getattr(arguments, "batch", False) else {}
    return _models(arguments), arguments.effort or "all", flagged | {"grader": grader, "expected": expected}


def _models(arguments: Namespace) -> list[Model]:
    if not arguments.model:
        show.say(f"Running {' and '.join(DEFAULT_MODELS)} on this machine. Choose others with -m.")
    chosen = {model.name: model for model in map(as_model, arguments.model or DEFAULT_MODELS)}
    for name, rates in arguments.price:
        if name not in chosen:
            raise InputError(f"--price names {name!r}, which is not among the models: {', '.join(chosen)}.")
        chosen[name] = replace(chosen[name], price=rl.Price(*rates))
    _announce_downloads(list(chosen.values()))
    return list(chosen.values())


def _announce_downloads(models: list[Model]) -> None:
    """All of them before the first, so that the user can stop in time."""
    sizes = {model.name: download_size(model.id) for model in models if model.name.startswith("local/")}
    if lines := [f"  {name}: {size}" for name, size in sizes.items() if size]:
        opening = f"The first call downloads these weights from Hugging Face, once, to {cache_folder()}:"
        show.say("\n".join([opening, *lines]))


def _finish(runs: pd.DataFrame, result: Result, arguments: Namespace, show_result: Callable[[], None]) -> int:
    try:
        # First, since printing can fail, as into a closed pipe.
        saved = rl.save(runs, arguments.output) if arguments.output else None
    finally:
        show_result()
        print(f"Stored in {arguments.store.resolve()}. The same command makes only the calls that are missing.")
    if saved:
        print(f"Saved {saved}")
    return 130 if result.stop is Stop.INTERRUPTED else int(runs["status"].isin(["error", "skipped"]).any())
