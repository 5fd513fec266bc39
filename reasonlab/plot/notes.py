"""What the reader of a plot must be told about its numbers."""

import numpy as np

from reasonlab.analysis.samples.alerts import tasks_set_aside
from reasonlab.analysis.samples.comparability import Comparability
from reasonlab.analysis.samples.failures import Failures
from reasonlab.analysis.samples.price_basis import price_basis_in_words
from reasonlab.analysis.samples.reference import rests_on_agreement
from reasonlab.analysis.samples.reviewed import has_upper_bound
from reasonlab.analysis.samples.sample import Sample
from reasonlab.analysis.stats.intervals import Mask
from reasonlab.display.wording import listing, plural, shorten
from reasonlab.plot.style import setting_names
from reasonlab.runs.served import other_models


def sample_size(sample: Sample) -> str:
    noun = "task" if sample.paired else "run"
    counts = sample.tasks_in_group() if sample.paired else np.bincount(sample.group)
    fewest, most = counts[counts > 0].min(), counts.max()
    size = plural(most, noun) if fewest == most else f"{fewest:,} to {plural(most, noun)}"
    return size if sample.paired else f"{size} of one prompt"


def provenance(sample: Sample, *measures: str, failed_calls_are_wrong: bool = False) -> list[str]:
    first = sample.settings[0]
    said = [f"Variant: {shorten(first.variant)}."] if first.variant != first.tag else []
    if "score" in measures and rests_on_agreement(sample).any():
        said.append("Scores are agreement with a reference.")
    if "cost_usd" in measures and sample.where("cost_source", "assumed").any():
        said.append(
            "Prices are assumed." if sample.where("cost_source", "assumed").all() else "Some prices are assumed."
        )
    said += price_basis_in_words(sample) if "cost_usd" in measures else []
    if {"reasoning_tokens", "answer_tokens"} & set(measures) and sample.where("tokens_source", "estimated").any():
        said.append("Some token counts are estimated.")
    if "score" in measures and (truncated := int(sample.where("status", "truncated").sum())):
        said.append(f"Includes {plural(truncated, 'truncated run')}.")
    if "score" in measures and (unfinished := int(sample.where("status", "max_steps").sum())):
        said.append(f"Includes {plural(unfinished, 'run')} that ran out of steps.")
    if "score" in measures and has_upper_bound(sample).any():
        said.append("Scores are upper bounds: only disagreements were marked.")
    comparability = Comparability(sample)
    if "cost_usd" in measures and comparability.priced_apart.any():
        said.append("Settings were not priced alike.")
    if "score" in measures and comparability.graded_apart.any():
        said.append("Settings were not graded alike.")
    if skipped := int(sample.unmade.sum()):
        said.append(f"Partial: {plural(skipped, 'call')} skipped.")
    if tasks := tasks_set_aside(sample):
        said.append(f"Leaves out {plural(tasks, 'task')} that the spend cap cut off.")
    failures = Failures(sample)
    if errors := int(failures.calls.sum()):
        calls = plural(errors, "failed call")
        said.append(f"Counts {calls} as wrong." if failed_calls_are_wrong else f"Leaves out {calls}.")
    if "score" in measures and (ungraded := int(failures.ungraded.sum())):
        said.append(f"Leaves out {plural(ungraded, 'ungraded answer')}.")
    scored = sample.rows.loc[~np.isnan(sample.values("score")), "task"].nunique()
    if "score" in measures and 0 < scored < len(sample.task_names):
        said.append(f"The scores are of {plural(scored, 'task')}.")
    if outages := int(failures.tools.sum()):
        said.append(f"Includes {plural(outages, 'run')} with a failing tool.")
    if others := list(other_models(sample.rows).dropna().unique()):
        said.append(f"Includes replies from {listing([shorten(name) for name in others], limit=2)}, not asked for.")
    return said


def not_shown(sample: Sample, shown: Mask) -> str:
    """The settings that were tried but have nothing to draw."""
    tried = np.unique(sample.all_groups[(sample.all_rows["status"] != "unsupported").to_numpy(dtype=bool)])
    names = setting_names(sample.settings)
    missing = [names[group] for group in tried if not shown[group]]
    return f"Not measured: {listing(missing, limit=2)}." if missing else ""
