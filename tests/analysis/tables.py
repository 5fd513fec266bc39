"""Made-up tables of runs for the tests of analysis and plot."""

import numpy as np
import pandas as pd

from reasonlab.runs.table import typed


def setting(effort, model="m", **columns):
    """One setting's runs. Lists give a run each, on tasks 0, 1, 2... unless `task` says otherwise."""
    count = max((len(value) for value in columns.values() if not np.isscalar(value)), default=1)
    return pd.DataFrame({"task": range(count), "model": model, "effort": effort} | columns)


def table(*settings):
    return pd.concat(settings, ignore_index=True)


def full_table(models=2, tasks=12, repeats=2, levels=("off", "low", "medium", "high"), seed=0):
    """With every measure, typed as a sweep types them."""
    rng = np.random.default_rng(seed)
    model, level, task, repeat = np.indices((models, len(levels), tasks, repeats)).reshape(4, -1)
    difficulty = rng.normal(0, 1, tasks)[task]
    reasoning = (level * 60 * 1.6**level * (1 + model) * rng.lognormal(0.4 * difficulty, 0.4)).round()
    answer, truncated = rng.integers(20, 90, len(task)), reasoning > 2_500
    reasoning, answer = np.minimum(reasoning, 2_500), np.where(truncated, 0, answer)
    right = (rng.logistic(0.8 * level + 0.3 * model - 1.5 * difficulty) > 0.8) & ~truncated
    columns = {
        "run_id": np.arange(len(task)),
        "variant": "",
        "task": [f"task-{each}" for each in task],
        "repeat": repeat,
        "model": [f"made-up/model-{each}" for each in model],
        "effort": np.array(levels)[level],
        "status": np.where(truncated, "truncated", "ok"),
        "reasoning": np.where(reasoning > 0, "First this.\n\nWait, that.", ""),
        "answer": np.where(right, "7", np.where(truncated, "", "8")),
        "reasoning_kind": np.where(reasoning > 0, "full", "none"),
        "input_tokens": 80,
        "output_tokens": reasoning + answer,
        "reasoning_tokens": reasoning,
        "answer_tokens": answer,
        "first_token_s": 0.8,
        "first_answer_s": np.where(truncated, np.nan, 0.8 + reasoning / 70),
        "latency_s": 0.8 + (reasoning + answer) / 70,
        "cost_usd": (80 + 4 * (reasoning + answer)) * 2.5 ** (model % 5) / 4e6,
        "score": right,
    }
    return typed(pd.DataFrame(columns))


def replayer(runs, log=None):
    """A `run_round` that reads its runs from a table."""
    keys = pd.MultiIndex.from_frame(runs[["model", "effort"]])

    def run_round(tasks, settings):
        if log is not None:
            log.append((tasks, settings))
        return runs[runs["task"].isin(tasks) & keys.isin([each[:2] for each in settings])]

    return list(runs["task"].dropna().unique()), list(keys.unique()), run_round
