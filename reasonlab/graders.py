"""Graders for `sweep` and `grade`. Each function returns one: `(answer, task row) -> bool or 0..1`."""

from reasonlab.catalog.model import Model, as_model
from reasonlab.collect.planning.checks import checked
from reasonlab.collect.running.judging import Judging, grade_in
from reasonlab.collect.running.runner import Runner
from reasonlab.collect.sweep import wait_for_batch
from reasonlab.errors import InputError
from reasonlab.grading.grader import Grader, TaskRow
from reasonlab.grading.graders import choice, exact, field, math, numeric, regex
from reasonlab.grading.judge import Judge

__all__ = ["choice", "exact", "field", "judge", "math", "numeric", "regex"]


class _CallableJudge(Judge):
    def __call__(self, answer: str, task: TaskRow) -> float:
        """Grade one answer at once. A sweep does not come this way: it makes the calls itself and counts their cost."""
        call = Judging(self).call_about(task, answer, "direct")
        wait_for_batch([call], Runner(checked({"progress": False})))
        verdict = grade_in(call.outcome)
        if verdict.score is None:
            raise InputError(verdict.note)
        return verdict.score


def judge(
    model: str | Model, rubric: str | None = None, *, effort: str | None = None, max_tokens: int | None = 2048
) -> Grader:
    """A grader that asks another model. What it costs goes in `judge_cost_usd`.

    Args:
        model: A `"provider/id"` name or a `Model`.
        rubric: What makes an answer right. By default, agreeing with the expected answer in substance.
        effort: The judge's level. By default, its lowest.
        max_tokens: The limit on the judge's output.

    Returns:
        A grader for `sweep`, `tune` or `grade`.

    Example:
        runs = sweep(tasks, models, grader=judge("openai/gpt-5.2", "It is right if it names the cause."))
    """
    return _CallableJudge(as_model(model), rubric, effort, max_tokens)
