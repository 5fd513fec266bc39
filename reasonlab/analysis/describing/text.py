"""Measures read from the reasoning, which need no expected answer."""

import re

import numpy as np
import pandas as pd

from reasonlab.analysis.samples.sample import Sample, require_columns
from reasonlab.analysis.stats.intervals import Floats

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


def trace_measures(sample: Sample) -> dict[str, Floats]:
    require_columns(sample.rows, "reasoning")
    texts = texts_in(sample, "reasoning")
    # A table from elsewhere may not say what kind its texts are; then a text is taken as whole.
    unlabelled = ~sample.where("reasoning_kind", "full", "summary", "hidden", "none")
    readable = sample.where("reasoning_kind", "full", "none") | (unlabelled & np.array([bool(t) for t in texts]))
    counts = np.full((len(texts), len(TRACE_MEASURES)), np.nan)
    for row in np.flatnonzero(readable):
        counts[row] = _measure(texts[row])
    return dict(zip(TRACE_MEASURES, counts.T, strict=True))


def _measure(text: str) -> tuple[int, int, int, int]:
    lower = text.lower()
    steps = sum(1 for step in _STEP_BREAK.split(lower) if step.strip())
    corrections = sum(1 for sentence in _SENTENCE_BREAK.split(lower) if _SELF_CORRECTION.search(sentence))
    return len(text), len(text.split()), steps, corrections


def texts_in(sample: Sample, column: str) -> list[str]:
    if column not in sample.rows:
        return [""] * len(sample.rows)
    return [str(text) for text in sample.rows[column].astype(object).where(sample.rows[column].notna(), "")]
