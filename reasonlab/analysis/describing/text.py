"""Measures read from the texts, which need no expected answer."""

import functools
import re
from collections import defaultdict

import numpy as np
import pandas as pd

from reasonlab.analysis.samples.ladders import deepest, ladders
from reasonlab.analysis.samples.sample import Sample, require_columns
from reasonlab.analysis.stats.intervals import Floats, score_interval
from reasonlab.answers.reading import agree
from reasonlab.runs.table import EFFORT

TRACE_MEASURES = ("reasoning_chars", "reasoning_words", "steps_heuristic", "self_corrections_heuristic")

_STEP_BREAK = re.compile(r"\n\s*\n|\n(?=[ \t]*(?:\d+[.)]|[-*•]|step \d+[:.]?)\s)")
_SELF_CORRECTION = re.compile(
    r"\b(?:wait\b(?! (?:for|until|times?)\b)|actually\b|oops\b|hold on\b|scratch that\b|on second thought"
    r"|i made (?:a mistake|an error)|i was wrong\b|that(?:['’]s| is) (?:wrong|not right)\b"
    r"|let me (?:re-?(?:check|consider|think|calculate|compute|do)|double[- ]check)\b)"
)
# "Wait, actually, that's wrong" is one change of mind.
_SENTENCE_BREAK = re.compile(r"[.!?]\s|\n")


def describe_reasoning(runs: pd.DataFrame) -> pd.DataFrame:
    """Measure each setting's reasoning text: its length, its steps and its self-corrections.

    Steps are paragraphs and list items. Self-corrections are sentences with an English marker such as "wait" or
    "actually". Both describe the text, not the thinking.

    Args:
        runs: A runs table with a `reasoning` column. Only `full` reasoning is read. A run that did not reason counts
            as 0, and summaries and hidden reasoning count as unknown.

    Returns:
        A row per setting, with the number of `traces` read and the means `reasoning_chars`, `reasoning_words`,
        `steps_heuristic` and `self_corrections_heuristic`.

    Example:
        rl.describe_reasoning(rl.example("arithmetic"))[["model", "effort", "reasoning_words"]]
    """
    sample = Sample(runs)
    sample.require()
    measures = trace_measures(sample)
    means = {name: sample.moments(values).mean for name, values in measures.items()}
    return sample.keys.assign(traces=sample.count(measures["reasoning_chars"] > 0), **means)


def agreement(runs: pd.DataFrame) -> pd.DataFrame:
    """Measure how often each level gives the same answer as the model's deepest level. It needs no expected answers.

    Agreement is not correctness. The deepest level is compared with its own other repeats, which shows how much
    disagreement is mere chance. With no repeats its row is NaN.

    Args:
        runs: A runs table with an `answer` column.

    Returns:
        A row per setting, with the `deepest` level that it was compared with, the number of `tasks`, and
        `agreement` from 0 to 1, with a 95% interval from `agreement_low` to `agreement_high`.

    Example:
        rl.agreement(rl.example("arithmetic"))[["model", "effort", "agreement"]]
    """
    sample = Sample(runs)
    sample.require()
    shares = sample.moments(agreement_per_run(sample))
    low, high = score_interval(shares)
    reference = {group: deepest(sample, ladder) for ladder in ladders(sample) for group in ladder}
    levels = [sample.settings[reference[group]].effort if group in reference else None for group in range(sample.size)]
    return sample.keys.assign(
        deepest=pd.Series(levels, dtype=EFFORT),
        tasks=np.where(sample.from_repeats, shares.n > 0, shares.n).astype(int),
        agreement=shares.mean,
        agreement_low=low,
        agreement_high=high,
    )


def trace_measures(sample: Sample) -> dict[str, Floats]:
    require_columns(sample.rows, "reasoning")
    texts = _texts(sample, "reasoning")
    # A table from elsewhere may not say what kind its texts are; then a text is taken as whole.
    unlabelled = ~sample.where("reasoning_kind", "full", "summary", "hidden", "none")
    readable = sample.where("reasoning_kind", "full", "none") | (unlabelled & np.array([bool(t) for t in texts]))
    counts = np.full((len(texts), len(TRACE_MEASURES)), np.nan)
    for row in np.flatnonzero(readable):
        counts[row] = _measure(texts[row])
    return dict(zip(TRACE_MEASURES, counts.T, strict=True))


def agreement_per_run(sample: Sample) -> Floats:
    """The share of the deepest level's answers to the same task that each run agrees with."""
    require_columns(sample.rows, "answer")
    answers, prompts = _texts(sample, "answer"), _texts(sample, "prompt")
    reference = {group: deepest(sample, ladder) for ladder in ladders(sample) for group in ladder}
    cells = list(zip(sample.group.tolist(), sample.task.tolist(), strict=True))
    answered = defaultdict(list)
    for row, cell in enumerate(cells):
        if answers[row].strip():
            answered[cell].append(row)
    agrees = functools.cache(agree)
    shares = np.full(len(cells), np.nan)
    for row, (group, task) in enumerate(cells):
        if others := [other for other in answered[reference[group], task] if other != row]:
            shares[row] = sum(agrees(answers[row], answers[other], prompts[row]) for other in others) / len(others)
    return shares


def _measure(text: str) -> tuple[int, int, int, int]:
    lower = text.lower()
    steps = sum(1 for step in _STEP_BREAK.split(lower) if step.strip())
    corrections = sum(1 for sentence in _SENTENCE_BREAK.split(lower) if _SELF_CORRECTION.search(sentence))
    return len(text), len(text.split()), steps, corrections


def _texts(sample: Sample, column: str) -> list[str]:
    if column not in sample.rows:
        return [""] * len(sample.rows)
    return [str(text) for text in sample.rows[column].astype(object).where(sample.rows[column].notna(), "")]
