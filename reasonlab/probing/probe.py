"""`probe`."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from reasonlab.analysis.samples.sample import Sample, require_columns
from reasonlab.answers.unfinished import gradable_answers
from reasonlab.catalog.lookup import Models
from reasonlab.collect.call import Call
from reasonlab.collect.checks import checked
from reasonlab.collect.experiment import MAX_CALLS
from reasonlab.collect.options import Options
from reasonlab.collect.results import announce_reuse, trouble
from reasonlab.collect.runner import Runner
from reasonlab.collect.schedule import wait_for_calls
from reasonlab.display.wording import listing, plural
from reasonlab.errors import InputError, notify
from reasonlab.grading.grader import Grader, apply_grader, task_rows
from reasonlab.grading.graders import DEFAULT, recorded_grader
from reasonlab.probing.cuts import Cuts, checked_cuts, cuts_of
from reasonlab.probing.requests import ABLE_PROVIDERS, Targets
from reasonlab.probing.table import CUT_IGNORED, Probed, probes_table
from reasonlab.probing.tokens import Tokenizer
from reasonlab.runs.table import plain_rows, typed
from reasonlab.runs.traces import Trace, runs_that_reasoned
from reasonlab.tasks.task import Task

WHAT_WORKS = (
    f"Probes need the whole reasoning text of a model on {listing(ABLE_PROVIDERS, limit=len(ABLE_PROVIDERS))}; a "
    "Provider of your own may take one of those names. With no calls, overthinking(runs) reads any whole trace, and "
    "budget_curve(runs) needs only token counts."
)


def probe(
    runs: pd.DataFrame,
    *,
    cuts: int | Iterable[int] = 12,
    models: Models | None = None,
    grader: Grader | None = None,
    store: str | Path | None = None,
    max_cost: float | None = None,
    max_total_tokens: int | None = None,
    max_tokens: int | None = None,
    concurrency: int | None = None,
    retries: int = 5,
    timeout: float | None = 900,
    journal: bool = True,
    progress: bool = True,
) -> pd.DataFrame:
    """Cut each run's reasoning at several points, and have the model answer from there.

    Each cut is one call, at temperature 0, with the run's own system prompt and schema. Runs that did not reason are
    passed over. A summary, a hidden trace or a provider that cannot continue one is refused.

    Args:
        runs: A table from `sweep`, `load` or `example`.
        cuts: How many cuts, evenly spaced from no thinking to the whole trace. Or a list of positions in tokens.
        models: `Model`s to send the probes to, such as one on a `Provider` of your own, or with your price. Any
            other model's runs are probed only at the server that made them.
        grader: By default, the one that graded the runs. A judge or a function of your own must be passed again.
        store: A SQLite file that keeps each probe. Probing again makes only the missing ones.
        max_cost: A cap on what is newly spent, in USD.
        max_total_tokens: A cap on what is newly spent, in tokens.
        max_tokens: The limit on a probe's answer. By default 1,024, or more where the run's own answer was long.
        concurrency: How many traces are probed at once on each provider.
        retries: Further attempts after a failure that may pass.
        timeout: Seconds of silence after which an attempt has failed.
        journal: Whether, with no store, paid calls are kept until the end, so that a crash loses none.
        progress: Whether to show a progress bar.

    Returns:
        A row for each cut, with `cut_tokens`, `answer`, `score`, `confidence`, and the probe's own tokens and cost.
        `overthinking`, `budget_curve`, `plot.budget`, `plot.trace` and `TraceViewer` read it.

    Example:
        runs = rl.example("riddles").query("effort == 'high' and task == 'kettle'")
        probes = rl.probe(runs, cuts=6, store="runs.db")
    """
    cuts = checked_cuts(cuts)
    limits = {"max_cost": max_cost, "max_total_tokens": max_total_tokens, "max_tokens": max_tokens}
    sending = {"concurrency": concurrency, "retries": retries, "timeout": timeout, "progress": progress}
    options = checked({"grader": grader, "store": store, "journal": journal, **limits, **sending})
    runs = _completed(runs)
    targets = Targets(runs, models, options)
    runs = _probeable(runs, targets)
    if (size := len(runs) * (cuts if isinstance(cuts, int) else len(cuts))) > MAX_CALLS:
        raise InputError(f"That is {size:,} calls; the limit is {MAX_CALLS:,}. Probe fewer runs, and share a store.")
    options["grader"] = grader or _grader_of(runs)
    traces = _planned(runs, targets, cuts, options)
    calls = [call for each in traces for call in each.calls.values()]
    with Runner(options) as runner:
        result = wait_for_calls(calls, runner)
        probes = probes_table(traces)
    announce_reuse(calls, options, "probe")
    for notice in (*trouble(probes, result), *_ignored(traces), *_unpriced(traces)):
        notify(notice, may_raise=False)
    return probes


def _completed(runs: pd.DataFrame) -> pd.DataFrame:
    require_columns(runs, "reasoning", "prompt", "run_id")
    sample = Sample(runs)
    sample.require()
    if missing := [name for name in ("prompt", "run_id") if sample.rows[name].isna().any()]:
        raise InputError(f"The column {missing[0]!r} has missing values. A run cannot be probed without it.")
    return typed(sample.rows)


def _probeable(runs: pd.DataFrame, targets: Targets) -> pd.DataFrame:
    able, refused, refused_ids = [], Counter[tuple[str, str]](), set()
    for run, unreadable in runs_that_reasoned(runs):
        if reason := unreadable or targets.why_not(run):
            refused[run["model"], reason] += 1
            refused_ids.add(run["run_id"])
        else:
            able.append(run["run_id"])
    reasons = [f"{plural(count, 'run')} of {model} cannot be probed: {why}." for (model, why), count in refused.items()]
    if not able:
        raise InputError(" ".join([*(reasons or ["None of these runs has any reasoning text."]), WHAT_WORKS]))
    if reasons:
        notify(" ".join([*reasons, WHAT_WORKS]))
    return runs[runs["run_id"].isin(set(able) - refused_ids)]  # in a user's own table, two runs may share an id


def _grader_of(runs: pd.DataFrame) -> Grader | None:
    """The one that scored these runs. A curve from another would not be theirs."""
    scored = runs[runs["score"].notna()] if "score" in runs else runs.iloc[:0]
    column = scored.get("grader")
    names = [] if column is None else column.replace("not recorded", pd.NA).fillna(DEFAULT.name).unique().tolist()
    if names in ([], [DEFAULT.name]):
        _notify_of_other_scores(scored)
        return None
    specs = scored["grader_spec"].dropna().unique() if "grader_spec" in scored else []
    if len(names) > 1 or len(specs) != 1 or (grader := recorded_grader(specs[0])) is None:
        raise InputError(f"These runs were graded by {listing(names)}. To grade their probes alike, pass grader=.")
    return grader


def _notify_of_other_scores(scored: pd.DataFrame) -> None:
    """The first release recorded no grader."""
    if "answer" not in scored or scored.empty:
        return
    cases = zip(gradable_answers(scored), task_rows(scored, with_steps=False), scored["score"], strict=True)
    if differing := sum(apply_grader(DEFAULT, answer, task).score != score for answer, task, score in cases):
        notify(
            f"The default grader does not give the recorded score for {differing} of these {len(scored)} runs. "
            "If another grader scored them, pass it as grader=."
        )


def _planned(runs: pd.DataFrame, targets: Targets, cuts: Cuts, options: Options) -> list[Probed]:
    rows = [dict(zip(runs.columns, values, strict=True)) for values in plain_rows(runs)]
    found = [targets.of(run) for run in rows]  # all are checked before a model is loaded
    traces, traces_on = [], Counter[str]()
    with Tokenizer(options) as tokenizer:
        for run, target, task in zip(rows, found, map(Task.of_run, task_rows(runs, with_steps=False)), strict=True):
            trace, provider = Trace.of(run), target.profile.provider.name
            ends, source = tokenizer.tokens(target, trace)
            if not trace.is_complete and trace.tokens == run.get("thinking_budget"):
                # Text that is tokenized anew can come out shorter than the budget that ended it.
                ends = ends + ends[-1:] * (trace.tokens - len(ends))
            # A trace's cuts share a lane, so that each finds the one before it in the server's prompt cache.
            lane = traces_on[provider] % (options["concurrency"] or target.profile.concurrency)
            traces_on[provider] += 1
            made, request = cuts_of(trace, ends, cuts), target.request(task)
            calls = {
                tokens: Call(
                    task,
                    target,
                    request.replace(continuation=cut.of(trace)),
                    role="probe",
                    part_of=run["run_id"],
                    lane=lane,
                )
                for tokens, cut in made.items()
            }
            traces.append(Probed(run, trace._replace(tokens=len(ends)), source, made, calls))
    return traces


def _ignored(traces: list[Probed]) -> list[str]:
    models = dict.fromkeys(each.run["model"] for each in traces if each.was_ignored)
    return [f"Probes of {model} failed. {CUT_IGNORED}" for model in models]


def _unpriced(traces: list[Probed]) -> list[str]:
    models = dict.fromkeys(each.run["model"] for each in traces if each.run.get("cost_usd") and each.price is None)
    return [
        f"The table does not show what price the runs of {model} were at, so budget_curve will give no cost. "
        "Use reprice(probes, prices), or pass the Model with its price in models=."
        for model in models
    ]
