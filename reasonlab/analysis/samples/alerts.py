"""What is wrong with a table itself. Every verdict says it in its first lines."""

import pandas as pd

from reasonlab.analysis.samples.control import Control
from reasonlab.analysis.samples.failures import Failures
from reasonlab.analysis.samples.price_basis import price_basis_in_words
from reasonlab.analysis.samples.reference import agreement_alerts
from reasonlab.analysis.samples.reviewed import review_alerts
from reasonlab.analysis.samples.sample import Sample
from reasonlab.display.wording import percent, plural
from reasonlab.runs.replays import LEFT_OUT_ROUTES, LEFT_OUT_SHARE
from reasonlab.runs.served import other_model_warnings
from reasonlab.runs.table import usable_columns


def alerts(sample: Sample, failures: Failures) -> list[str]:
    return [
        *agreement_alerts(sample),
        *review_alerts(sample),
        *failures.in_words(),
        *_partial(sample),
        *_left_out(sample),
        *_unfaithful(sample),
        *other_model_warnings(sample.rows),
        *price_basis_in_words(sample),
    ]


def tasks_set_aside(sample: Sample) -> int:
    return sample.all_rows["task"][sample.set_aside].nunique()


def left_out_in_words(routes: str, share: float) -> str:
    return f"Every figure leaves out {percent(share)} of the log's cost: the calls of {routes} that cannot be replayed."


def _left_out(sample: Sample) -> list[str]:
    gaps = usable_columns(sample.all_rows, [LEFT_OUT_ROUTES, LEFT_OUT_SHARE]).dropna().drop_duplicates()
    return [left_out_in_words(*gap) for gap in gaps.to_numpy()] if gaps.shape[1] == 2 else []


def _unfaithful(sample: Sample) -> list[str]:
    return [] if sample.controls.empty else Control(pd.concat([sample.all_rows, sample.controls])).warnings()


def _partial(sample: Sample) -> list[str]:
    if not (skipped := sample.unmade.sum()):
        return []
    if sample.is_replay and not (sample.unmade & ~sample.set_aside).any():
        done, left = len(sample.task_names), tasks_set_aside(sample)
        return [f"The replay ended early, so {done:,} of its {plural(done + left, 'task')} stand for the log."]
    said = (
        f"This is a partial table: {skipped:,} of its {plural(len(sample.all_rows), 'call')} "
        f"{'was' if skipped == 1 else 'were'} skipped, and the rest may be the quicker and easier ones."
    )
    if tasks := tasks_set_aside(sample):
        said += f" Every setting leaves out {plural(tasks, 'task')} on which the spend cap cut a reply off."
    return [said]
