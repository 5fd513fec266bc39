"""What a sweep would cost, from a small pilot or from earlier runs."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Unpack

import pandas as pd

from reasonlab.analysis import Forecast, forecast
from reasonlab.catalog.lookup import Models
from reasonlab.collect.batchable import assumed_discounts, check_batchable
from reasonlab.collect.call import Call
from reasonlab.collect.checks import checked
from reasonlab.collect.experiment import Experiment
from reasonlab.collect.options import Options, lists_options
from reasonlab.collect.outcome import Outcome
from reasonlab.collect.paid import look_up_paid
from reasonlab.collect.results import announce, announce_reuse, rows_kept, to_table
from reasonlab.collect.runner import Runner
from reasonlab.collect.schedule import wait_for_calls
from reasonlab.collect.scoring import Judging, judging_of
from reasonlab.collect.target import Efforts, Target, unlisted_tiers
from reasonlab.display.wording import amount, plural
from reasonlab.errors import InputError, notify
from reasonlab.replaying.plan import Plan, Sampling, is_log
from reasonlab.replaying.volume import MonthlyCalls
from reasonlab.runs.batched import at_one_price
from reasonlab.runs.replays import VOLUMES
from reasonlab.runs.spend import Total, paid
from reasonlab.tasks.task import Prompts
from reasonlab.tuning.earlier import as_if_planned, verdicts_in
from reasonlab.tuning.from_log import AT_LOGGED_LENGTHS, by_logged_tokens, lacks_runs, pilot_of
from reasonlab.tuning.pilot import is_due, pilot_calls, pilot_notice

PILOT_TASKS = 5


@dataclass(frozen=True, repr=False, eq=False)
class Estimate(Forecast):
    """The result of `estimate`: the cost and time of the calls that a sweep has yet to make.

    Attributes:
        calls: The number of calls still to make, not counting a judge's.
        cost_usd: Their expected cost in dollars. If only a part of the cost is known, this is that part.
        cost_low: The low end of the cost's 95% range.
        cost_high: The high end of that range. It is infinite if a part of the cost is unknown.
        time_s: The expected seconds, if the calls were made one after another.
        time_low: The low end of the time's 95% range.
        time_high: The high end of that range.
        settings: A DataFrame with the same figures for each setting.
        runs: The runs that the estimate is based on.
        pilot_cost_usd: What the pilot cost.

    Example:
        quote = rl.estimate(rl.read_tasks("tasks.csv"), "openai/gpt-5.2", max_tokens=4000, store="runs.db")
        print(quote.calls, quote.cost_usd, quote.cost_high)
    """

    runs: pd.DataFrame
    pilot_cost_usd: float
    _remarks: tuple[str, ...]
    _is_batch: bool

    def sentences(self) -> list[str]:
        return [*super().sentences(), *self._remarks]

    def _about_time(self) -> str:
        return "That is at the batch price, and a batch may take 24 hours." if self._is_batch else super()._about_time()


@lists_options()
def estimate(
    prompts: Prompts,
    models: Models | None = None,
    efforts: Efforts = "all",
    *,
    pilot: int | None = None,
    runs: pd.DataFrame | None = None,
    per_route: int = 100,
    control: float = 0.2,
    calls_per_month: MonthlyCalls = None,
    sample_seed: int | None = None,
    **options: Unpack[Options],
) -> Estimate:
    """Estimate the cost and time of a `sweep` or a `replay` with the same arguments, including a judge's calls.

    By default it runs a small pilot, which costs money. With a `store`, the sweep reuses the pilot's calls.

    Args:
        prompts: One prompt, a list of prompts or conversations, a DataFrame of tasks, or a `pathlib.Path` to a task
            file. See `read_tasks` for the columns. For a replay, give the log from `read_traffic`.
        models: One model or a list. Each is a name such as `"openai/gpt-5.2"`, or a `Model`. Only a log needs none.
        efforts: `"all"` for each model's own levels, or the levels to run, such as `["low", "high"]`. The levels are
            off, minimal, low, medium, high, xhigh and max, and auto leaves the depth to the model.
        pilot: How many random tasks to run first. The default is 5, or none if you give `runs`. A notice says what
            they can cost before they run. With 0, nothing runs, and the result says what a pilot would cost. A log
            is then estimated from its own token counts.
        runs: Earlier runs to estimate from, in addition to those in the `store`.
        per_route: For a log, as in `replay`.
        control: For a log, as in `replay`.
        calls_per_month: For a log, as in `replay`.
        sample_seed: For a log, as in `replay`.
        **options

    Returns:
        An `Estimate`, which displays as a few sentences.

    Example:
        print(rl.estimate(rl.read_tasks("tasks.csv"), "openai/gpt-5.2", max_tokens=4000, store="runs.db"))
    """
    if pilot is not None and (not isinstance(pilot, int) or pilot < 0):
        raise InputError(f"pilot is a number of tasks, 0 or more, not {pilot!r}.")
    options = checked(options, ["pilot", "runs"])
    sampling = Sampling.of(per_route, control, calls_per_month, sample_seed, options)
    calls, replay = _planned(prompts, models, efforts, sampling, options)
    targets = list(dict.fromkeys(call.target for call in calls))
    runner, judging = Runner(options, is_pilot=True), judging_of(options["grader"])
    if options["batch"]:
        check_batchable([*targets, judging.target] if judging else targets)
    earlier, remarks = (None, []) if runs is None else as_if_planned(runs, targets)
    if earlier is not None and judging and len(verdicts_in(earlier, judging.judge)):
        remarks.append("It takes the judge's price to be what it was in the earlier runs.")
    remarks += assumed_discounts(targets) if options["batch"] else unlisted_tiers(targets)
    awaited = _look_up(calls, options, judging)
    if awaited:
        remarks.append(f"It leaves out {plural(len(awaited), 'call')} that went in a batch earlier and will be billed.")
    unsent = [call for call in calls if call not in awaited]

    choose_pilot = pilot_of if replay else pilot_calls
    trial, spent = choose_pilot(unsent, pilot or PILOT_TASKS, judging), Total(0.0)
    with runner, rows_kept(lambda: trial):
        if trial and (pilot or (pilot is None and runs is None)):
            spent = _run_pilot(trial, runner, judging)
            remarks.insert(0, _about_pilot(trial, spent, is_stored=options["store"] is not None))
        elif trial and runs is None:
            remarks.append("No pilot was run. By default, `rl.estimate` runs one to measure the replies.")
            remarks.append(pilot_notice(trial, judging, options["max_cost"]))
        evidence = _joined(earlier, calls)
        result = _forecast(calls, awaited, evidence, earlier, runner, judging, replay)
    remarks = [*_wall_clock(result, targets, options), *remarks]
    if replay and lacks_runs(calls) and not math.isnan(result.cost_usd):
        remarks.insert(0, AT_LOGGED_LENGTHS)
    return Estimate(
        **vars(result),
        runs=evidence,
        pilot_cost_usd=spent.or_unknown,
        _remarks=tuple(remarks),
        _is_batch=options["batch"],
    )


def _planned(
    prompts: Prompts, models: Models | None, efforts: Efforts, sampling: Sampling, options: Options
) -> tuple[list[Call], Plan | None]:
    """The calls that can be made, and the plan of the replay if that is what they are."""
    replay = None
    if is_log(prompts):
        replay = Plan(prompts, models, efforts, sampling, options)
        calls = replay.calls
    elif models is None:
        raise InputError("No models were given. Pass names such as 'openai/gpt-5.2'.")
    else:
        experiment = Experiment.of(prompts, models, efforts, options)
        calls = experiment.calls(experiment.targets)
    if not (runnable := [call for call in calls if not call.target.unsupported]):
        raise InputError(f"There is no call to estimate. {calls[0].target.unsupported}")
    return runnable, replay


def _look_up(calls: Sequence[Call], options: Options, judging: Judging | None) -> set[Call]:
    """Returns the runs whose answer or verdict is in a batch that is yet to be collected."""
    look_up_paid(calls, options)
    verdicts = judging.calls_due(calls) if judging else {}
    look_up_paid(list(verdicts.values()), options)
    for run, judged in verdicts.items():
        run.verdict = judged.outcome
    return {run for run in calls if run.in_batch or (run in verdicts and verdicts[run].in_batch)}


def _run_pilot(trial: Sequence[Call], runner: Runner, judging: Judging | None) -> Total:
    targets = [*dict.fromkeys(run.target for run in trial if not run.is_answered)]
    runner.check([*targets, judging.target] if judging else targets)
    notify(pilot_notice(trial, judging, runner.options["max_cost"]))
    result = wait_for_calls(trial, runner)
    announce_reuse(trial, runner.options)
    announce(to_table(trial), result)
    sent = [run for run in trial if not run.from_store]
    return paid(to_table([*sent, *_verdicts(trial)]).drop(columns="judge_cost_usd")).total()


def _about_pilot(trial: Sequence[Call], spent: Total, *, is_stored: bool) -> str:
    answered = [run for run in trial if run.is_answered and not run.from_store]
    made = len(answered) + sum(verdict.is_answered for verdict in _verdicts(trial))
    if not made:
        cost = f" It cost {spent}." if spent != Total(0.0) else ""
        return f"No call of the pilot was completed. {trial[0].outcome and trial[0].outcome.error}{cost}"
    kept = "in the store, and not counted above" if is_stored else "paid again, unless you use store="
    return f"The pilot cost {spent}. Its {plural(made, 'call')} {'is' if made == 1 else 'are'} {kept}."


def _forecast(
    calls: Sequence[Call],
    awaited: set[Call],
    evidence: pd.DataFrame,
    earlier: pd.DataFrame | None,
    runner: Runner,
    judging: Judging | None,
    replay: Plan | None,
) -> Forecast:
    """Answers and verdicts are forecast apart, since a stored answer may still need its verdict."""
    is_stored = runner.options["store"] is not None

    def going_by(table: pd.DataFrame, is_to_pay: Callable[[Call], bool]) -> Forecast:
        counts: Counter[Any] = Counter({call.target.setting: 0 for call in calls})
        counts.update(call.target.setting for call in calls if is_to_pay(call))
        nothing = [replace(calls[0], outcome=Outcome("skipped"))]
        # A replay's controls are paid for too, and each of its calls counts once.
        left_out = ["judge_cost_usd", "replay_role", *VOLUMES]
        table = (table if len(table) else to_table(nothing)).drop(columns=left_out, errors="ignore")
        table = at_one_price(table, batch=runner.options["batch"])
        return forecast(table.assign(latency_s=math.nan) if runner.options["batch"] else table, counts)

    answers = going_by(evidence, lambda call: call.is_to_pay(has_store=is_stored))
    if replay:
        answers = by_logged_tokens(answers, replay, calls)
    if judging is None:
        return answers

    def needs_verdict(run: Call) -> bool:
        if run in awaited:
            return run.in_batch  # or else it is the verdict that is in a batch
        return not is_stored or is_due(run, judging) or _verdict_failed(run)

    verdicts = _joined(None if earlier is None else verdicts_in(earlier, judging.judge), _verdicts(calls))
    grading = going_by(verdicts, needs_verdict)
    return answers.with_grading(grading, _why_unknown(judging, grading))


def _verdicts(runs: Sequence[Call]) -> list[Call]:
    """The judge's calls, each under the task and setting of the run that it graded."""
    return [run.with_verdict_as_outcome() for run in runs if run.verdict]


def _verdict_failed(run: Call) -> bool:
    return any(not verdict.is_answered for verdict in _verdicts([run]))


def _why_unknown(judging: Judging, grading: Forecast) -> str:
    if judging.target.profile.tariff and math.isnan(grading.time_s):
        return "the judge's cost has not been measured"
    return f"the cost of the judge, {judging.target.profile.name}, is unknown"


def _joined(earlier: pd.DataFrame | None, calls: Sequence[Call]) -> pd.DataFrame:
    own = to_table([call for call in calls if call.outcome])
    tables = [table for table in (earlier, own) if table is not None and len(table)]
    return pd.concat(tables, ignore_index=True) if tables else own


def _wall_clock(result: Forecast, targets: Sequence[Target], options: Options) -> list[str]:
    """Providers run side by side, each with several calls at once."""
    profiles = {target.profile.name: target.profile for target in targets}
    own = result.settings["model"].map(profiles)
    width = own.map(lambda profile: options["concurrency"] or profile.concurrency)
    by_provider = (result.settings["time_s"] / width).groupby(own.map(lambda profile: profile.provider.name)).sum()
    slowest_call = (result.settings["time_s"] / result.settings["calls"].where(lambda calls: calls > 0)).max()
    seconds = max(by_provider.max(), slowest_call)
    if seconds < 0.99 * result.time_s:
        return [f"Run concurrently, about {amount(seconds, 'latency_s')}, rate limits aside."]
    return []
