"""What else the reader of a recommendation must know."""

import numpy as np

from reasonlab.analysis.choice.evidence import Evidence
from reasonlab.analysis.describing.summary import cost_remarks, free_runs, rate
from reasonlab.analysis.samples.ranking import lacks_cost
from reasonlab.analysis.samples.sample import Sample
from reasonlab.analysis.samples.unfair_zeros import CutOff, Unread
from reasonlab.analysis.stats.intervals import ROUNDING, Integers, Mask
from reasonlab.display.wording import listing, percent, plural, points

MAY_NOT_BE_FREE = "A cost of 0 may be a free trial or a missing price."


def caveats(evidence: Evidence, pick: int, against: int, ranked: Mask, too_slow: Mask) -> list[str]:
    sample, scores = evidence.sample, evidence.scores
    said = []
    if slow := [sample.settings[group] for group in np.flatnonzero(too_slow)]:
        said.append(f"Set aside as slower than {evidence.max_latency:g} s at the 95th percentile: {listing(slow)}.")
    if unread := Unread(sample).warning():
        said.append(unread)
    if sample.cost_measure != "cost_usd":
        stand_in = "seconds" if sample.cost_measure == "latency_s" else "output tokens"
        said.append(f"No run has a price above zero, so {stand_in} stand in for cost.")
    elif remarks := [remark for remark, applies in cost_remarks(sample).items() if applies[[pick, against]].any()]:
        said.append(f"Read the costs with care: {'; '.join(remarks)}.")
    if not sample.paired:
        said.append("All runs are of one prompt, so this speaks of that prompt only.")
    elif dropped := scores.n[pick] + scores.n[against] - 2 * evidence.changes.n[pick, against]:
        said.append(f"The comparison leaves out {plural(dropped, 'task')} that only one of the two has.")
    said += _uneven_tasks(sample, ranked)
    said += _token_limits(sample, pick, against)
    out_of_steps = rate(sample, "max_steps")
    for group in dict.fromkeys((pick, against)):
        if out_of_steps[group] > 0:
            said.append(f"{out_of_steps[group]:.1%} of the runs of {sample.settings[group]} ran out of steps.")
    return said


def better_but_unpriced(evidence: Evidence, pick: int, unranked: Integers) -> str:
    """What to say in place of the advice, when the pick may have won only by having a price."""
    sample, lead = evidence.sample, evidence.changes.mean[:, pick]
    ahead = unranked[lacks_cost(sample)[unranked] & (lead[unranked] > evidence.margin + ROUNDING)]
    if not len(ahead):
        return ""
    first = ahead[lead[ahead].argmax()]
    return (
        f"Find the cost of {sample.settings[first]} before you choose: it scored {points(round(lead[first], 2))} "
        f"higher than {sample.settings[pick]}, the pick among the settings whose cost is known."
    )


def unconfirmed_free_runs(sample: Sample) -> Mask:
    """A price of 0 that the user gave is believed."""
    return free_runs(sample) & ~sample.where("cost_source", "assumed")


def won_by_being_free(sample: Sample, pick: int, good_enough: Integers) -> str:
    """What to say in place of the advice, when costs of 0 decided it."""
    costs, own = sample.values("cost_usd"), sample.group == pick
    free = unconfirmed_free_runs(sample)
    if sample.cost_measure != "cost_usd" or not (free & own).any():
        return ""
    means = sample.moments("cost_usd").mean
    paid_rivals = [group for group in good_enough if group != pick and means[group] > 0]
    next_best = min(paid_rivals, key=lambda group: means[group], default=None)
    paid_costs = costs[own & (costs > 0)]
    if len(paid_costs) and (next_best is None or paid_costs.mean() <= means[next_best]):
        return ""  # it would win on its paid runs alone
    said = (
        f"Check the price of {sample.settings[pick]} before you choose: it is the pick, but "
        f"{(free & own).sum():,} of its {plural(own.sum(), 'run')} are recorded as free. "
        f"{MAY_NOT_BE_FREE}"
    )
    if next_best is None:
        return said
    return f"{said} The cheapest paid setting that is good enough is {sample.settings[next_best]}."


def _uneven_tasks(sample: Sample, ranked: Mask) -> list[str]:
    """A sentence on the ranked settings that ran fewer tasks. The unranked ones are listed elsewhere."""
    tried = sample.tasks_tried()
    tasks = max(tried.max(), len(sample.task_names))
    fewer = [f"{sample.settings[group]} ran {tried[group]:,}" for group in np.flatnonzero(ranked & (tried < tasks))]
    return [f"The settings have not all run the same tasks: of {tasks:,}, {listing(fewer)}."] if fewer else []


def _token_limits(sample: Sample, pick: int, against: int) -> list[str]:
    cut_off, said = CutOff(sample), []
    for group in dict.fromkeys((pick, against)):
        if cut_off.share[group] > 0:
            limit_did = "A token limit seems to have" if cut_off.is_inferred[group] else "The token limit"
            said.append(f"{limit_did} cut off {cut_off.share[group]:.1%} of the runs of {sample.settings[group]}.")
    worst_first = np.argsort(-cut_off.share, kind="stable")
    if others := [group for group in worst_first if cut_off.is_notable[group] and group not in (pick, against)]:
        named = listing([f"{sample.settings[group]} ({percent(cut_off.share[group])})" for group in others])
        did = "seems to have cut off" if cut_off.is_inferred[others].any() else "cut off"
        said.append(
            f"A token limit {did} many runs of {named}. A low score there does not show that the model is weak: "
            "with a higher limit it may score more, and cost more."
        )
    return said
