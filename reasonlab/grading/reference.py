"""Grading with no labels, by agreement with the answers of a reference setting.

A task's nth run, at any setting, is scored against the reference's answers without the nth. So the reference never
meets its own run, and a setting that answers as it does has the same chance of agreeing.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence

import pandas as pd

from reasonlab.answers.sameness import (
    ONLY_A_JUDGE,
    free_text_fields,
    group_answers,
    notify_of_set_aside,
    question_in,
    same,
    what_is_said,
)
from reasonlab.errors import InputError, did_you_mean, notify
from reasonlab.grading.grader import Grade, found
from reasonlab.runs.setting import SettingLike, effort_names, parse_setting, settings_of, with_settings_apart

AGREEMENT = "agreement"  # in the `grader` column


def reference_columns(runs: pd.DataFrame, reference: SettingLike) -> pd.DataFrame:
    """Each run's `agreement_role`, and the `agreement_answer` that it is scored against, if there is one."""
    settings = with_settings_apart(runs.assign(variant=runs.get("variant", ""))).set_axis(runs.index)
    is_own = _runs_of(reference, settings)
    ordered = settings.sort_values("repeat", kind="stable") if "repeat" in runs else settings
    numbers = ordered.groupby(
        ["task", "model", effort_names(ordered), "variant"], observed=True, dropna=False
    ).cumcount()
    own = ordered[is_own[ordered.index]]
    free_text = free_text_fields(runs["answer"])
    repeats: dict[str, list[str]] = defaultdict(list)
    for task, answer in zip(own["task"], own["answer"], strict=True):
        repeats[task].append(answer)
    prompts = dict(zip(own["task"], _prompts(own), strict=True))
    without = {task: _commonest_without_each(answers, prompts[task], free_text) for task, answers in repeats.items()}

    def stand_in(task: str, number: int, is_reference: bool) -> str | None:
        if task not in repeats:
            return None
        if len(repeats[task]) == 1 and not is_reference:
            return repeats[task][0].strip() or None
        return without[task][number % len(without[task])]

    answers = pd.Series(map(stand_in, runs["task"], numbers[runs.index], is_own), index=runs.index, dtype=object)
    if lacking := runs["task"].nunique() - runs.loc[answers.notna(), "task"].nunique():
        notify(f"The reference has no answer to {lacking} of the tasks, which are left ungraded.")
    roles = is_own.map({True: "reference", False: "compared"})
    return pd.DataFrame({"agreement_role": roles, "agreement_answer": answers})


def agreement_grades(runs: pd.DataFrame) -> list[Grade]:
    """Of each `answer` against its `expected`. What only a judge can compare has no score, and is unsure."""
    free_text = free_text_fields([*runs["answer"], *runs["expected"]])
    cases = list(zip(runs["answer"], runs["expected"], map(question_in, _prompts(runs)), strict=True))
    texts = {(text, question) for *pair, question in cases for text in pair}
    said = {(text, question): what_is_said(text, question, free_text) for text, question in texts}
    notify_of_set_aside(said.values())
    grades = []
    for answer, expected, question in cases:
        own, reference = said[answer, question], said[expected, question]
        agrees = None if reference.is_prose else same(own, reference)
        if agrees is None:
            grades.append(Grade(None, ONLY_A_JUDGE, unsure=True))
        else:
            grades.append(found(own.conclusion.text if own.conclusion else own.text, agrees))
    return grades


def _runs_of(reference: SettingLike, runs: pd.DataFrame) -> "pd.Series[bool]":
    if isinstance(reference, str) or len(reference) not in (2, 3):
        raise InputError(f"reference is (model, effort) or (model, effort, variant), not {reference!r}.")
    wanted, named = parse_setting(reference), len(reference)
    is_own = pd.Series([each[:named] == wanted[:named] for each in settings_of(runs)], index=runs.index, dtype=bool)
    if not is_own.any():
        models = runs["model"].unique()
        hint = "" if wanted.model in models else did_you_mean(wanted.model, models)
        raise InputError(f"The reference {reference!r} has no runs here.{hint}")
    if len(variants := sorted(runs.loc[is_own, "variant"].unique())) > 1:
        raise InputError(f"{reference!r} ran in several variants. Add one of {variants}.")
    return is_own


def _commonest_without_each(answers: list[str], prompt: str, free_text: Collection[str]) -> list[str | None]:
    """For each repeat, an answer that says what most of the others say. A tie goes to the next repeat in turn."""
    groups = group_answers(answers, prompt, free_text).groups
    votes = Counter(group for group, answer in zip(groups, answers, strict=True) if answer.strip())
    commonest: list[str | None] = []
    for left_out in range(len(answers)):
        left = votes - Counter([groups[left_out]])
        others = [other for other in (*range(left_out + 1, len(answers)), *range(left_out)) if left[groups[other]]]
        commonest.append(answers[max(others, key=lambda other: left[groups[other]])] if others else None)
    return commonest


def _prompts(runs: pd.DataFrame) -> Sequence[str]:
    return list(runs["prompt"].fillna("")) if "prompt" in runs else [""] * len(runs)
