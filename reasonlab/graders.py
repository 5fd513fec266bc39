"""Graders for `sweep` and `grade`. Each function returns one: `(answer, task row) -> bool or 0..1`."""

from math import inf
from numbers import Real

from reasonlab.catalog.model import Model, as_model
from reasonlab.collect.checks import checked
from reasonlab.collect.runner import Runner
from reasonlab.collect.schedule import wait_for_calls
from reasonlab.collect.scoring import Judging
from reasonlab.errors import InputError
from reasonlab.grading.grader import Grader, TaskRow
from reasonlab.grading.graders import choice, exact, field, math, numeric, regex
from reasonlab.grading.judge import JUDGE_MAX_TOKENS, Judge

__all__ = ["choice", "exact", "field", "judge", "math", "numeric", "regex"]


class _CallableJudge(Judge):
    def __call__(self, answer: str, task: TaskRow) -> float:
        """Grade one answer at once. A sweep does not come this way: it makes the calls itself and counts their cost."""
        judging = Judging(self)
        call = judging.call_about(task, answer, "direct")
        wait_for_calls([call], Runner(checked({"progress": False, "journal": False})))
        verdict = judging.grade_in(call)
        if verdict.score is None:
            raise InputError(verdict.note)
        return verdict.score


def judge(
    model: str | Model,
    rubric: str | None = None,
    *,
    effort: str | None = None,
    max_tokens: int | None = JUDGE_MAX_TOKENS,
    scale: tuple[float, float] | None = None,
) -> Grader:
    """Make a grader that asks another model. Its reply goes in `judge_reason`, and its cost in `judge_cost_usd`.

    Args:
        model: A `"provider/id"` name or a `Model`.
        rubric: What makes an answer right. By default, it must agree with the expected answer in substance.
            `{column}` is filled from the task's column of that name.
        effort: The judge's effort level. By default it is the model's lowest.
        max_tokens: The limit on the judge's output.
        scale: The lowest and highest rating, such as `(1, 5)`, which become scores of 0 and 1. By default the judge
            says only whether the answer is right.

    Returns:
        A grader for `sweep`, `tune` or `grade`.

    Example:
        judge = rl.graders.judge("openai/gpt-5.2", "It is right if it names the scattering of light.")
        runs = rl.sweep("Why is the sky blue?", "openai/gpt-5.4-mini", "low", grader=judge)
    """
    if not isinstance(rubric, str | None):
        raise InputError(f"rubric must be a str, not {rubric!r}.")
    return _CallableJudge(as_model(model), rubric, effort, max_tokens, None if scale is None else _checked_scale(scale))


def _checked_scale(scale: object) -> tuple[float, float]:
    match scale:
        case [Real() as low, Real() as high] if -inf < float(low) < float(high) < inf:
            return float(low), float(high)
    raise InputError(f"scale is the lowest and the highest rating, such as (1, 5), not {scale!r}.")
