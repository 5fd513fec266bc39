"""What a press will pay for, and what all presses have cost, in words."""

from collections.abc import Collection, Iterable

from reasonlab.collect.call import Call
from reasonlab.collect.options import Options, is_capped
from reasonlab.collect.runner import Runner
from reasonlab.collect.target import Target
from reasonlab.display.wording import dollars, listing, plural
from reasonlab.errors import ReasonlabError
from reasonlab.grading.judge import Judge
from reasonlab.local.weights import download_size
from reasonlab.widgets.playground.history import History, Press


def obstacles(targets: Iterable[Target], options: Options) -> dict[str, str]:
    """For each model that the runner would refuse, such as one with no key, the reason."""
    found = {}
    for name, target in {target.profile.name: target for target in targets}.items():
        try:
            Runner(options).check([target])
        except ReasonlabError as error:
            found[name] = str(error)
    return found


def shortfall(press: Press, history: History) -> str:
    """Why the cap has no room for this press, if it has none."""
    cap = history.cap
    if not (cap.capped and (press.new or press.unjudged)):
        return ""
    least, free = history.need(press).least, cap.free
    if least <= free:
        return ""
    if least.usd > free.usd:
        needed, left = dollars(least.usd), dollars(max(0, free.usd))
    else:
        needed, left = plural(least.tokens, "token"), f"{max(0, free.tokens):,.0f}"
    lower = " Or lower max_tokens." if history.options["max_tokens"] else ""
    why = f"Run needs room for {needed} under the cap, which has {left} left."
    return f"{why} {cap.that_would_do(cap.spent + least)}{lower}"


def downloads(calls: Iterable[Call]) -> str:
    """What must be fetched before these calls, as sentences to append."""
    models = dict.fromkeys(call.target.profile for call in calls if call.target.profile.is_local)
    sizes = {profile.name: download_size(profile.model.id) for profile in models}
    return "".join(f" {name} first downloads {size}." for name, size in sizes.items() if size)


def forecast(press: Press, options: Options, held_up: Collection[str]) -> str:
    """A press reads the keys again, so the calls of a model that is `held_up` are announced too."""
    now = _calls(press.without(held_up), options)
    waiting = [call for call in press.new if call.target.profile.name in held_up]
    if not waiting:
        return now
    names = listing(list(dict.fromkeys(call.target.profile.name for call in waiting)))
    later = f"{_calls(Press(waiting, []), options)} if {names} can run by then"
    return f"{now}, and another {later}" if now else later


def _calls(press: Press, options: Options) -> str:
    free = sum(map(_is_free, press.new))
    paid = len(press.new) - free
    most_steps = max((call.target.max_steps for call in press.new if call.takes_steps), default=0)
    unit, size = ("run", f" of up to {most_steps} requests") if most_steps else ("call", "")
    verdicts = len(press.new) + len(press.unjudged) if isinstance(options["grader"], Judge) else 0
    parts = {
        plural(paid, f"paid {unit}") + size: paid,
        plural(free, f"free self-hosted {unit}") + size: free,
        f"{plural(verdicts, 'call')} to the judge": verdicts,
    }
    return listing([words for words, count in parts.items() if count])


def spending(history: History) -> tuple[str, str]:
    """The total, and what else must be known of it."""
    options, spent = history.options, history.cap.spent
    trials = [trial for trial in history.trials if trial.was_sent and trial.outcome]
    sent = [trial.call for trial in trials]
    free = [call for call in sent if _is_free(call)]
    unknown = {call for call in sent if call.outcome and call.outcome.paid is None and not _is_free(call)}
    unknown |= {call for job in history.jobs for call in job.calls if _grading_cost_is_unknown(call)}
    # Under a cap, a call of unknown cost is counted at a guess.
    guessed = bool(unknown) and is_capped(options) and all(call.target.profile.tariff for call in unknown)
    total = dollars(spent.usd)
    if unknown and not spent.usd:
        total = "an unknown amount"
    elif unknown:
        total = f"about {total}" if guessed else f"at least {total}"
    most_usd, most_tokens = options["max_cost"], options["max_total_tokens"]
    cap = "" if most_usd is None else f" of {dollars(most_usd)}"
    under_way = history.jobs[-1].calls if history.busy else ()
    retries = sum(trial.progress.retries for trial in trials)
    remarks = {
        plural(len(sent), "call"): len(free) < len(sent),
        f"{plural(len(free), 'self-hosted call')}, no bill": bool(free),
        f"{len(sent) + retries} attempts": bool(retries),
        f"{len(unknown)} of unknown cost" + ", counted at a guess" * guessed: bool(unknown),
        "calls under way not yet counted": any(call.target.profile.tariff for call in under_way),
        "assumed prices": any(call.target.profile.model.price for call in sent),
        f"{spent.tokens:,.0f} of {most_tokens or 0:,} tokens": most_tokens is not None,
    }
    return f"Spent {total}{cap}", "; ".join(remark for remark, applies in remarks.items() if applies)


def _is_free(call: Call) -> bool:
    return call.target.profile.self_hosted and not call.target.profile.tariff


def _grading_cost_is_unknown(call: Call) -> bool:
    return call.outcome is not None and call.outcome.judge_cost_usd is None
