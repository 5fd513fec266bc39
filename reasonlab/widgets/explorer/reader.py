"""One task's recorded runs, level beside level, to read or replay."""

import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pandas as pd
from ipywidgets import HTML, Box, Button, Dropdown, Text

from reasonlab.display.wording import amount, percent
from reasonlab.errors import InputError
from reasonlab.grading.whole_request import asked_of
from reasonlab.plot.style import short_names
from reasonlab.runs.replays import CONTROL, LOGGED, has_role
from reasonlab.runs.setting import Setting, effort_names, settings_of
from reasonlab.runs.table import numbers, plain_rows
from reasonlab.tasks.preview import prompt_html, prompt_label, readable
from reasonlab.widgets.explorer.replay import replayed
from reasonlab.widgets.parts.cards import Cards
from reasonlab.widgets.parts.frame import (
    MOST_TASKS,
    animate,
    box,
    foreground_note,
    offer,
    on_change,
    set_class,
    set_visible,
    styled,
    tag,
    terms_html,
)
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
    """In a log or a replay, which `is_traffic`, all the runs of a call stand side by side, whatever their model."""

    def __init__(self, runs: pd.DataFrame, *, background: bool, is_traffic: bool = False) -> None:
        self._runs, self._background, self._is_traffic = runs, background, is_traffic
        self._rows: dict[str, tuple[int, Row] | None] = {}  # by level, each with its place in the table
        self._replay_began: float | None = None
        self._lock = threading.RLock()
        self._choosing = False

        asked = runs.filter(["task", "prompt", "attachments"]).dropna(subset="task").drop_duplicates("task")
        self._asked = asked.set_index("task").reindex(columns=["prompt", "attachments"])
        self._names: dict[str, str] = {}
        self._task = styled(Dropdown(description="Task"), "rl-task")
        self._search = Text(description="Find", placeholder="an id, or words of a prompt", continuous_update=False)
        self._listed = styled(HTML(), "rl-caveats")
        self._line = styled(Dropdown(description="Model"), "rl-model")
        self._repeat = Dropdown(description="Run")
        self.pickers = (self._task, self._line, self._repeat)
        self._speed = Dropdown(options=SPEEDS, description="at")
        self._replay = Button(description="Replay", button_style="primary")
        self._prompt, self._notes = styled(HTML(), "rl-question"), styled(HTML(), "rl-notes")
        self._cards = Cards()
        controls = box("rl-row", self._search, self._task, self._line, self._repeat, self._replay, self._speed)
        parts = (controls, self._listed, self._prompt, self._notes, self._cards.widget)
        self.widget: Box = box("rl-reader rl-together", *parts)
        set_visible(self._search, len(asked) > MOST_TASKS)
        set_visible(self._line, not is_traffic)
        self._has_text = _has_text(runs)
        set_class(self.widget, "rl-no-text", not self._has_text)

        on_change(self._choose, self._task, self._line, self._repeat)
        on_change(lambda: self.show(self._runs), self._search)
        self._replay.on_click(lambda _: self._play() if self._replay_began is None else self.stop())

    def show(self, runs: pd.DataFrame) -> None:
        with self._lock:
            self._runs = runs
            if not runs.empty:
                self._offer_tasks(self._tasks_to_list())
            self._choose()

    def name_of(self, task: str) -> str:
        if task not in self._names:
            prompt, files = (self._asked.at[task, name] for name in ("prompt", "attachments"))
            label = prompt_label(prompt if isinstance(prompt, str) else "", files)
            self._names[task] = f"{task}: {label}" if label else str(task)
        return self._names[task]

    def _tasks_to_list(self) -> list[str]:
        """Of too many for a list, those that cost most."""
        runs, wanted = self._runs, self._search.value.strip()
        if wanted:
            texts = runs.filter(["task", "prompt"]).fillna("")
            runs = runs[texts.apply(lambda text: text.str.contains(wanted, case=False, regex=False)).any(axis=1)]
        tasks: list[str] = runs["task"].dropna().unique().tolist()
        note = "No task has that text." if wanted and not tasks else ""
        if len(tasks) > MOST_TASKS:
            note = f"Of {len(tasks):,} tasks, the {MOST_TASKS:,} that cost most are listed. Find reaches the others."
            costs = pd.Series(numbers(runs, "cost_usd"), runs.index).groupby(runs["task"], sort=False).sum()
            tasks = costs.nlargest(MOST_TASKS).index.tolist()
        self._listed.value = note and tag("p", note)
        return tasks

    def _offer_tasks(self, tasks: list[str]) -> None:
        self._choosing = True
        try:
            offer(self._task, [(self.name_of(task), task) for task in tasks])
        finally:
            self._choosing = False

    def open(self, change: Change) -> None:
        """Of several repeats, the one that shows the change best."""
        with self._lock:
            if change.task not in (listed := [task for _, task in self._task.options]):
                self._offer_tasks([*listed, change.task])
            self._task.value = change.task
            if self._is_traffic:
                return
            self._line.value = (change.setting.model, change.setting.variant)
            runs = _of_task(self._line_runs(), change.task)
            scores = runs.set_index([_repeat_numbers(runs), effort_names(runs)])["score"].astype(float).unstack()
            gain = scores[change.setting.effort] - scores[change.lower]
            self._repeat.value = (gain if change.helped else -gain).fillna(0).idxmax()

    def static_html(self) -> str:
        if not self._has_text or not self._rows:
            return ""
        model = "" if self._is_traffic else tag("span", f"on {self._line.label}")
        heading = f"<p>{tag('b', f'Task {self._task.value}')} {model}</p>"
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
            rows = [found[1] for found in self._rows.values() if found]
            self._prompt.value = _question(rows, is_whole=self._is_traffic) if rows else ""
            self.stop()

    def _chosen_rows(self) -> dict[str, tuple[int, Row] | None]:
        runs = self._runs
        if not self._is_traffic:
            sizes = effort_names(runs).groupby([runs["model"], runs["variant"]]).nunique()
            lines = sizes.sort_values(ascending=False, kind="stable").index
            offer(self._line, [(f"{model} [{name}]" if name else model, (model, name)) for model, name in lines])
        if runs.empty or self._task.value is None:
            return {}
        if self._is_traffic:
            own = _of_task(runs, self._task.value)
            own = own.iloc[np.lexsort((effort_names(own).cat.codes, has_role(own, CONTROL), ~has_role(own, LOGGED)))]
            titles = cards = _titles(own)
        else:
            line = self._line_runs()
            own = _of_task(line, self._task.value)
            titles, cards = effort_names(own), effort_names(line).drop_duplicates().sort_values()
        repeat = titles.groupby(titles, observed=True).cumcount()
        count = int(repeat.max()) + 1 if len(own) else 1
        offer(self._repeat, [(f"{number + 1} of {count}", number) for number in range(count)])
        set_visible(self._repeat, count > 1)
        own = own[repeat == self._repeat.value]
        rows = [dict(zip(own.columns, values, strict=True)) for values in plain_rows(own)]
        found = {titles[place]: (place, row) for place, row in zip(own.index, rows, strict=True)}
        return {title: found.get(title) for title in cards}

    def _line_runs(self) -> pd.DataFrame:
        model, variant = self._line.value
        return self._runs.loc[self._runs["model"].eq(model) & self._runs["variant"].eq(variant)]

    @property
    def _duration(self) -> float:
        return max((found[1].get("latency_s") or 0 for found in self._rows.values() if found), default=0)

    def _play(self) -> None:
        began = self._replay_began = self._last_step = time.monotonic()
        self._replayed_s = 0.0
        animate(lambda: self._step(began), self.stop, background=self._background)

    def _step(self, began: float) -> bool:
        with self._lock:
            if self._replay_began != began:
                return False
            now = time.monotonic()  # summed step by step, since the speed may change on the way
            seconds = self._replayed_s = self._replayed_s + (now - self._last_step) * self._speed.value
            self._last_step = now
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


def _titles(runs: pd.DataFrame) -> "pd.Series[str]":
    settings, titles = settings_of(runs), []
    models = short_names([each.model for each in settings])
    for each in settings:
        title = f"{models[each.model]} · {each.effort}" if len(models) > 1 else each.effort
        titles.append(f"{title} ({each.variant})" if each.variant else title)
    return pd.Series(titles, runs.index, dtype="string")


def _question(rows: list[Row], *, is_whole: bool) -> str:
    """A whole one has the system prompt, the tools and the schema of its logged request."""
    row = rows[0]
    prompt, terms = row.get("prompt") or "", ""
    if is_whole:
        with suppress(InputError):  # a damaged request still has its prompt
            asked = asked_of(rows)
            prompt, terms = asked.messages, terms_html(asked.terms)
    expected = "" if row.get("expected") is None else f"<p>Expected: {tag('b', readable(str(row['expected'])))}</p>"
    lacks = tag("p", f"It cannot be replayed: {row['unreplayable']}.", "rl-remarks") if row.get("unreplayable") else ""
    return prompt_html(prompt, row.get("attachments"), characters=_PROMPT_CHARACTERS) + terms + expected + lacks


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
