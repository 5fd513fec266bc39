"""A few of a sweep's calls, made to learn what the rest will cost."""

import random
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from reasonlab.collect.call import Call
from reasonlab.collect.prompt_size import is_of_known_size, typical_input
from reasonlab.collect.scoring import Judging
from reasonlab.collect.spend_cap import most_for
from reasonlab.display.wording import dollars, plural
from reasonlab.runs.traces import BYTES_PER_TOKEN

TYPICAL_OUTPUT_TOKENS = (200, 20_000)


class _Planned(NamedTuple):
    call: Call
    awaits: Call | None = None  # the run whose answer is yet to be added to this call's prompt


def is_due(call: Call, judging: Judging | None) -> bool:
    """Whether the run or its verdict is still to be paid for."""
    return not call.is_answered or (judging is not None and judging.is_due(call))


def pilot_calls(calls: Sequence[Call], size: int, judging: Judging | None) -> list[Call]:
    """A seeded sample of the tasks, or of the repeats if there is only one task, less what is known already."""
    one_task = all(call.task.id == calls[0].task.id for call in calls)
    eligible = [call for call in calls if one_task or not call.repeat]
    units = sorted({(call.task.id, call.repeat) for call in eligible})
    chosen = set(random.Random(0).sample(units, min(size, len(units))))
    known = Counter(call.target for call in eligible if not is_due(call, judging))
    sampled = [call for call in eligible if (call.task.id, call.repeat) in chosen]
    return [call for call in sampled if is_due(call, judging) and known[call.target] < len(chosen)]


def pilot_notice(runs: Sequence[Call], judging: Judging | None, max_cost: float | None) -> str:
    requests = [_Planned(run) for run in runs if not run.is_answered]
    sizes = [plural(len(requests), "call")] if requests else []
    if judging:
        requests += [_Planned(judging.call_for(run), None if run.is_answered else run) for run in runs]
        sizes.append(f"{plural(len(runs), 'verdict')} of the judge")
    opening = f"The pilot is {' and '.join(sizes)}"
    priced = [each for each in requests if each.call.target.profile.tariff]
    if not priced:
        return f"{opening}. No price is known, so its cost is unknown."
    if stepping := [run.target.max_steps for run in runs if run.takes_steps and not run.is_answered]:
        said = [f"{opening}. A call may make up to {max(stepping)} requests, so only max_cost bounds what it costs."]
    else:
        said = [f"{opening}, which would cost {_cost_in_words(priced)}."]
    if unpriced := {each.call.target.profile.name for each in requests if not each.call.target.profile.tariff}:
        said.append(f"That leaves out {', '.join(sorted(unpriced))}, whose price is unknown.")
    if max_cost is not None:
        said.append(f"It is capped at {dollars(max_cost)}.")
    return " ".join(said)


def _cost_in_words(requests: Sequence[_Planned]) -> str:
    if all(_is_bounded(call) and (awaits is None or _is_bounded(awaits)) for call, awaits in requests):
        return f"at most {dollars(sum(map(_most, requests)))}, retries aside"
    few, many = TYPICAL_OUTPUT_TOKENS
    low, high = (sum(_typical(each, tokens) for each in requests) for tokens in (few, many))
    return f"{dollars(low)} if each generates {few} tokens and {dollars(high)} if {many:,}"


def _is_bounded(call: Call) -> bool:
    return call.target.is_bounded and is_of_known_size(call.request)


def _most(request: _Planned) -> float:
    answer_tokens = (request.awaits.target.limit or 0) if request.awaits else 0
    return most_for(request.call, more_input=BYTES_PER_TOKEN * answer_tokens).usd


def _typical(request: _Planned, output_tokens: int) -> float:
    target = request.call.target
    tariff, _ = target.prices()
    assert tariff is not None
    prompt_tokens = typical_input(request.call.request)
    answer_tokens = output_tokens if request.awaits else 0
    limit = target.limit if target.is_bounded else None
    return tariff.cost(prompt_tokens + answer_tokens, min(output_tokens, limit or output_tokens))
