"""What is wrong with a table itself. Every verdict says it in its first lines."""

from reasonlab.analysis.samples.failures import Failures
from reasonlab.analysis.samples.reference import agreement_alerts
from reasonlab.analysis.samples.reviewed import review_alerts
from reasonlab.analysis.samples.sample import Sample
from reasonlab.display.wording import plural
from reasonlab.runs.served import other_model_warnings


def alerts(sample: Sample, failures: Failures) -> list[str]:
    return [
        *agreement_alerts(sample),
        *review_alerts(sample),
        *failures.in_words(),
        *_partial(sample),
        *other_model_warnings(sample.rows),
    ]


def tasks_set_aside(sample: Sample) -> int:
    return sample.all_rows["task"][sample.set_aside].nunique()


def _partial(sample: Sample) -> list[str]:
    if not (skipped := sample.unmade.sum()):
        return []
    said = (
        f"This is a partial table: {skipped:,} of its {plural(len(sample.all_rows), 'call')} "
        f"{'was' if skipped == 1 else 'were'} skipped, and the rest may be the quicker and easier ones."
    )
    if tasks := tasks_set_aside(sample):
        said += f" Every setting leaves out {plural(tasks, 'task')} on which the spend cap cut a reply off."
    return [said]
