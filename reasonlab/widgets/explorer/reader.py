"""One task's recorded runs, level beside level, to read or replay."""

import threading
import time
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import pandas as pd
from ipywidgets import HTML, Box, Button, Dropdown

from reasonlab.display.wording import amount, percent
from reasonlab.runs.effort import UNKNOWN_EFFORT
from reasonlab.runs.setting import Setting, effort_names
from reasonlab.runs.table import plain_rows
from reasonlab.tasks.preview import prompt_html, prompt_label, readable
from reasonlab.widgets.explorer.replay import replayed
from reasonlab.widgets.parts.cards import Cards
from reasonlab.widgets.parts.frame import animate, box, foreground_note, on_change, set_class, set_visible, styled, tag
from reasonlab.widgets.parts.snapshot import Row, Snapshot

SPEEDS = {"recorded pace": 1, "4× faster": 4, "16× faster": 16}
_PROMPT_CHARACTERS = 100_000  # of each text of a prompt, which scrolls
_NO_RUN = Snapshot(state="no run", about_reasoning="The table has no such run at this level.")
_MOST_CHARACTERS = 2000  # of each text in a saved notebook


class Change(NamedTuple):
    task: str
    setting: Setting
    lower: str  # the level that it is compared with
    helped: bool


class Reader:
    def __init__(self, runs: pd.DataFrame, *, background: bool) -> None:
        self._runs, self._background = runs, background
        self._rows: dict[str, tuple[int, Row] | None] = {}  # by level, each with its place in the table
        self._replay_began: float | None = None
        self._lock = threading.RLock()
        self._choosing = False

        self.task_names = _task_names(runs)
        tasks = [(name, task) for task, name in self.task_names.items()]
        self._task = styled(Dropdown(options=tasks, description="Task"), "rl-task")
        self._line = styled(Dropdown(description="Model"), "rl-model")
        self._repeat = Dropdown(description="Run")
        self.pickers = (self._task, self._line, self._repeat)
        self._speed = Dropdown(options=SPEEDS, description="at")
        self._replay = Button(description="Replay", button_style="primary")
        self._prompt, self._notes = styled(HTML(), "rl-question"), styled(HTML(), "rl-notes")
        self._cards = Cards()
        controls = box("rl-row", self._task, self._line, self._repeat, self._replay, self._speed)
        self.widget: Box = box("rl-reader rl-together", controls, self._prompt, self._notes, self._cards.widget)
        self._has_text = _has_text(runs)
        set_class(self.widget, "rl-no-text", not self._has_text)

        on_change(self._choose, self._task, self._line, self._repeat)
        on_change(self.stop, self._speed)
        self._replay.on_click(lambda _: self._play() if self._replay_began is None else self.stop())

    def show(self, runs: pd.DataFrame) -> None:
        with self._lock:
            self._runs = runs
            self._choose()

    def open(self, change: Change) -> None:
        """Of several repeats, the one that shows the change best."""
        with self._lock:
            self._task.value = change.task
            self._line.value = (change.setting.model, change.setting.variant)
            runs = _of_task(self._line_runs(), change.task)
            scores = runs.set_index([_repeat_numbers(runs), "effort"])["score"].astype(float).unstack()
            gain = scores[change.setting.effort] - scores[change.lower]
            self._repeat.value = (gain if change.helped else -gain).fillna(0).idxmax()

    def static_html(self) -> str:
        if not self._has_text or not self._rows:
            return ""
        heading = f"<p>{tag('b', f'Task {self._task.value}')} {tag('span', f'on {self._line.label}')}</p>"
        return f'{heading}<div class="rl-question">{self._prompt.value}</div>{runs_html(self._snapshots())}'

    def stop(self) -> None:
        with self._lock:
            self._replay_began = None
            self._paint()

    def _choose(self) -> None:
        with self._lock:
            if self._choosing:  # offering a dropdown new options fires its observer
                return
            self._choosing = True
            try:
                self._rows = self._chosen_rows()
            finally:
                self._choosing = False
            self._prompt.value = next((_question(found[1]) for found in self._rows.values() if found), "")
            self.stop()

    def _chosen_rows(self) -> dict[str, tuple[int, Row] | None]:
        runs = self._runs
        lines = runs.groupby(["model", "variant"])["effort"].nunique().sort_values(ascending=False, kind="stable")
        _offer(self._line, [(f"{model} [{name}]" if name else model, (model, name)) for model, name in lines.index])
        if runs.empty:
            return {}
        line = self._line_runs()
        own = _of_task(line, self._task.value)
        repeat = _repeat_numbers(own)
        count = int(repeat.max()) + 1 if len(own) else 1
        _offer(self._repeat, [(f"{number + 1} of {count}", number) for number in range(count)])
        set_visible(self._repeat, count > 1)
        own = own[repeat == self._repeat.value]
        rows = [dict(zip(own.columns, values, strict=True)) for values in plain_rows(own)]
        found = {row["effort"] or UNKNOWN_EFFORT: (place, row) for place, row in zip(own.index, rows, strict=True)}
        return {level: found.get(level) for level in effort_names(line).drop_duplicates().sort_values()}

    def _line_runs(self) -> pd.DataFrame:
        model, variant = self._line.value
        return self._runs.loc[self._runs["model"].eq(model) & self._runs["variant"].eq(variant)]

    @property
    def _duration(self) -> float:
        return max((found[1].get("latency_s") or 0 for found in self._rows.values() if found), default=0)

    def _play(self) -> None:
        began = self._replay_began = time.monotonic()
        animate(lambda: self._step(began), self.stop, background=self._background)

    def _step(self, began: float) -> bool:
        with self._lock:
            if self._replay_began != began:
                return False
            seconds = (time.monotonic() - began) * self._speed.value
            if seconds >= self._duration:
                self.stop()
                return False
            self._paint(seconds)
            return True

    def _snapshots(self, replay_s: float | None = None) -> dict[str, Snapshot]:
        shown = dict.fromkeys(self._rows, _NO_RUN)
        for level, found in self._rows.items():
            if found:
                place, row = found
                shown[level] = Snapshot.of(row, place) if replay_s is None else replayed(row, (place,), replay_s)
        return shown

    def _paint(self, replay_s: float | None = None) -> None:
        self._cards.show(self._snapshots(replay_s))
        self._replay.description = "Replay" if replay_s is None else "Stop replay"
        self._replay.disabled = not self._duration or (replay_s is not None and not self._background)
        self._replay.tooltip = None if self._duration else "These runs have no 'latency_s' to replay."
        label = (
            f"Replay, {self._speed.label}. No model is being called. When each text began and ended was recorded; "
            f"the pace in between is evened out. {'' if self._background else foreground_note()}"
        )
        self._notes.value = "" if replay_s is None else tag("p", label, "rl-live")


def _of_task(runs: pd.DataFrame, task: str) -> pd.DataFrame:
    own = runs[runs["task"] == task]
    return own.sort_values("repeat", kind="stable") if "repeat" in own else own


def _repeat_numbers(runs: pd.DataFrame) -> "pd.Series[int]":
    return runs.groupby(effort_names(runs), observed=True).cumcount()


def _has_text(runs: pd.DataFrame) -> bool:
    texts = runs.filter(["reasoning", "answer", "error", "transcript"])
    return bool(texts.fillna("").ne("").any(axis=None))


def _task_names(runs: pd.DataFrame) -> dict[str, str]:
    first = runs.dropna(subset="task").drop_duplicates("task")
    prompts = first["prompt"].fillna("") if "prompt" in first else [""] * len(first)
    files = first["attachments"] if "attachments" in first else [None] * len(first)
    labels = map(prompt_label, prompts, files)
    return {
        task: f"{task}: {label}" if label else str(task)
        for task, label in zip(first["task"].tolist(), labels, strict=True)
    }


def _question(row: Row) -> str:
    expected = "" if row.get("expected") is None else f"<p>Expected: {tag('b', readable(str(row['expected'])))}</p>"
    return prompt_html(row.get("prompt") or "", row.get("attachments"), characters=_PROMPT_CHARACTERS) + expected


def _offer(dropdown: Dropdown, options: Sequence[tuple[str, Any]]) -> None:
    """Keeps the choice where it is still on offer."""
    chosen, values = dropdown.value, [value for _, value in options]
    if list(dropdown.options) != options:
        dropdown.options = options
        dropdown.value = chosen if chosen in values else next(iter(values), None)


def runs_html(by_level: Mapping[str, Snapshot]) -> str:
    """One task's runs as static HTML, for a saved notebook."""
    return f'<div class="rl-saved-runs">{"".join(_run(level, run) for level, run in by_level.items())}</div>'


def _run(level: str, run: Snapshot) -> str:
    measures = {"latency_s": run.seconds, "output_tokens": run.output_tokens, "cost_usd": run.cost_usd}
    result = "" if run.score is None else {0.0: "✗ wrong", 1.0: "✓ right"}.get(run.score, percent(run.score))
    facts = [result, run.state, *(amount(value, name) for name, value in measures.items() if value is not None)]
    parts = [f"<p>{tag('b', level)} {tag('span', ', '.join(filter(None, facts)))}</p>"]
    if run.steps:
        parts.append(f'<small>Steps</small><div class="rl-step-list">{run.steps}</div>')
    for title, text in (("Reasoning", "" if run.steps else run.reasoning), ("Answer", run.answer)):
        if text:
            parts.append(tag("small", title) + tag("div", _clipped(text), "rl-saved-text"))
    return f"<div>{''.join(parts)}</div>"


def _clipped(text: str) -> str:
    left_out = len(text) - _MOST_CHARACTERS
    return text if left_out <= 0 else f"{text[:_MOST_CHARACTERS]}\n[… {left_out:,} more characters]"
