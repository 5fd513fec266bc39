"""The prompts of a runs table, in the grid that live calls fill. No model is called."""

import threading
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace

import pandas as pd
from ipywidgets import HTML, Box, Dropdown, Widget

from reasonlab.analysis.samples.sample import Sample
from reasonlab.errors import InputError
from reasonlab.plot.style import model_colors
from reasonlab.runs.replays import LOGGED, has_role
from reasonlab.runs.setting import effort_names
from reasonlab.runs.table import REPLIED, plain_rows, typed
from reasonlab.tasks.preview import prompt_html, prompt_label, readable
from reasonlab.widgets.parts.frame import MOST_TASKS, box, on_change, styled, tag
from reasonlab.widgets.parts.snapshot import Row, Snapshot
from reasonlab.widgets.playground.board import Board
from reasonlab.widgets.playground.place import Place
from reasonlab.widgets.playground.repeats import LATEST, no_such_run, numbered
from reasonlab.widgets.playground.static import static_view
from reasonlab.widgets.playground.verdict import verdict_of

RECORDED = "Recorded runs. No model is called."
MOST_IN_VIEW = 3  # rows of the grid, which scrolls
_PROMPT_CHARACTERS = 100_000
_NO_TEXT = "The table has this run's figures, but not its text."


class Recorded:
    """`on_save` is given the static view whenever that changes."""

    def __init__(self, runs: pd.DataFrame, prompt: str | None, on_save: Callable[[str], None], *offer: Widget) -> None:
        self.runs, self._on_save = runs, on_save
        table = typed(Sample(runs).all_rows).dropna(subset="task")
        table = table[table["status"] != "unsupported"]
        if table.empty:
            raise InputError("The table has no runs to show.")
        # A variant that all runs share need not be named, but it is what lets a log's efforts be unknown.
        is_shared = table["variant"].nunique() == 1 and not has_role(table, LOGGED).any()
        self._table = typed(table.assign(variant="")) if is_shared else table
        self._model_colors = model_colors(self._table)
        self._colors: dict[str, str] = {}  # of the grid's rows
        self._cells: dict[Place, list[Row]] = {}
        self._painting = threading.RLock()

        first = _most_telling(table) if prompt is None else _task_named(table, prompt)
        tasks = table["task"].drop_duplicates()
        labels = _labels(table[table["task"].isin([*tasks.head(MOST_TASKS), first])])
        self._task = styled(Dropdown(options=labels, value=first, description="Prompt"), "rl-task")
        self._question = styled(HTML(), "rl-question")
        self._board = Board(self._choose, self._paint, None, *offer)
        banner = styled(HTML(tag("span", RECORDED, "rl-badge rl-warn")), "rl-recorded")
        head = box("rl-row rl-actions", self._task, banner)
        unlisted = f"The list has {len(labels):,} of {len(tasks):,} prompts. To open another, give its task as prompt=."
        note = styled(HTML(tag("p", unlisted, "rl-quiet") if len(labels) < len(tasks) else ""), "rl-notes")
        self.widget: Box = box("rl-mode", head, self._question, self._board.widget, note)
        on_change(self._open_task, self._task)
        on_change(self._plot, self._board.chart.axis)
        self._open_task()

    @property
    def question(self) -> Row:
        """A row of the chosen cell, since each variant may word the task in its own way."""
        return self._cells[self._board.reader.opened(list(self._cells))[-1]][0]

    def _open_task(self) -> None:
        with self._painting:
            self._cells, self._colors = self._read_cells()
            best = verdict_of(self._answers()).place
            if best and len(self._colors) > MOST_IN_VIEW:
                self._colors = {best.model: self._colors[best.model]} | self._colors
            if best and not self._board.reader.has_choice(self._cells):
                self._board.reader.choose(best)
            self._board.offer_repeats(max(map(len, self._cells.values())))
            self._paint()
        self._plot()

    def _of_task(self) -> pd.DataFrame:
        own: pd.DataFrame = self._table[self._table["task"] == self._task.value]
        return own.sort_values("repeat", kind="stable") if "repeat" in own else own

    def _read_cells(self) -> tuple[dict[Place, list[Row]], dict[str, str]]:
        own = self._of_task().assign(effort=effort_names).sort_values("effort", kind="stable")
        cells: dict[Place, list[Row]] = defaultdict(list)
        colors = {}
        for values in plain_rows(own):
            row = dict(zip(own.columns, values, strict=True))
            name = f"{row['model']} [{row['variant']}]" if row["variant"] else row["model"]
            cells[Place(name, row["effort"])].append(row)
            colors[name] = self._model_colors[row["model"]]
        return dict(cells), colors

    def _answers(self) -> dict[Place, list[Row]]:
        return {place: [row for row in rows if row["status"] in REPLIED] for place, rows in self._cells.items()}

    def _choose(self, place: Place) -> None:
        with self._painting:
            self._board.reader.choose(place)
            self._paint()

    def _paint(self) -> None:
        with self._painting:
            self._board.show(self._colors, self._snapshots(self._board.repeat.value), self._answers())
            self._question.value = _question_html(self.question)

    def _snapshots(self, repeat: int) -> dict[Place, Snapshot]:
        return {place: _snapshot(place, rows, repeat) for place, rows in self._cells.items()}

    def _plot(self) -> None:
        chart = self._board.chart
        with chart.lock:
            chart.show(self._of_task(), self._model_colors)
            with self._painting:
                asked = {
                    "Prompt": self.question.get("prompt") or self._task.value,
                    "Expected": readable(self.question.get("expected") or ""),
                }
                runs, verdict = self._board.marked(self._snapshots(LATEST)), self._board.verdict.sentence
            self._on_save(tag("p", RECORDED) + static_view(asked, verdict, runs, chart.picture.static_html()))


def _question_html(row: Row) -> str:
    words = prompt_html(row.get("prompt") or "", row.get("attachments"), characters=_PROMPT_CHARACTERS)
    return words if row.get("expected") is None else f"{words}<p>Expected: {tag('b', readable(row['expected']))}</p>"


def _snapshot(place: Place, rows: list[Row], repeat: int) -> Snapshot:
    answered = [number for number, row in enumerate(rows) if row["status"] in REPLIED]
    number = max(answered, default=len(rows) - 1) if repeat == LATEST else repeat
    if number >= len(rows):
        return no_such_run(number, len(rows))
    run = Snapshot.of(rows[number], key=(rows[number]["task"], place, number))
    if not (run.reasoning or run.answer or run.steps or run.about_answer):
        run = replace(run, about_reasoning="", about_answer=_NO_TEXT, tone="quiet")
    unanswered = [f"{len(rows) - len(answered)} unanswered"] if 0 < len(answered) < len(rows) else []
    run = replace(run, state=run.state or "done", remarks=(*run.remarks, *unanswered, "recorded"))
    return numbered(run, number, [row.get("score") for row in rows])


def _labels(table: pd.DataFrame) -> list[tuple[str, str]]:
    first = table.drop_duplicates("task").reindex(columns=["task", "prompt", "attachments"])
    return [
        (f"{task}: {prompt_label(prompt, files)}" if prompt else str(task), task)
        for task, prompt, files in plain_rows(first)
    ]


def _most_telling(table: pd.DataFrame) -> str:
    """The first task on which the scores differ, if there is one."""
    tasks = table["task"]
    if "score" in table:
        differing = tasks[table.groupby("task")["score"].transform("nunique") > 1]
        tasks = differing if len(differing) else tasks
    return str(tasks.iloc[0])


def _task_named(table: pd.DataFrame, prompt: str) -> str:
    for column in table.filter(["task", "prompt"]):
        if len(found := table.loc[table[column].isin([prompt]), "task"]):
            return str(found.iloc[0])
    raise InputError(f"The table has no task or prompt {prompt!r}. To run a new prompt, give models in its place.")
