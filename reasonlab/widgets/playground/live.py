"""Live calls: type a prompt, and watch several models think about it at each effort level."""

import threading
from collections.abc import Callable

import pandas as pd
from ipywidgets import HTML, Box, Button

from reasonlab.catalog.lookup import Models
from reasonlab.collect.options import Options
from reasonlab.collect.results import to_table
from reasonlab.collect.target import Efforts, Target
from reasonlab.errors import InputError, ReasonlabError
from reasonlab.tasks.preview import readable
from reasonlab.tasks.task import Task
from reasonlab.widgets.parts.frame import animate, box, foreground_note, on_change, styled, tag
from reasonlab.widgets.parts.snapshot import Snapshot
from reasonlab.widgets.playground.board import Board
from reasonlab.widgets.playground.form import Form
from reasonlab.widgets.playground.history import NOT_RUN, History, Press
from reasonlab.widgets.playground.job import Job
from reasonlab.widgets.playground.menu import Menu
from reasonlab.widgets.playground.picker import Picker
from reasonlab.widgets.playground.place import Place
from reasonlab.widgets.playground.repeats import LATEST
from reasonlab.widgets.playground.spending import downloads, forecast, obstacles, shortfall, spending
from reasonlab.widgets.playground.static import static_view
from reasonlab.widgets.playground.trial import Trial

MOST_AT_FIRST = 6  # of the models that are named; a long list is a menu to pick from


class Live:
    """`on_save` is given the static view whenever that changes."""

    def __init__(
        self,
        models: Models | None,
        prompt: str,
        efforts: Efforts,
        options: Options,
        on_save: Callable[[str], None],
        *,
        background: bool,
    ) -> None:
        self._on_save, self._background = on_save, background
        self._form = Form(prompt, options, self._edit)
        self._menu, self._past = Menu(models, efforts, options), History(options)
        self._task: Task | None = None
        self._targets: dict[Place, Target] = {}
        self._obstacles: dict[str, str] = {}  # why a model in the grid cannot be called now
        self._colors: dict[str, str] = {}  # of the targets' models. A click changes the picker's own at any moment
        self._problem = ""
        self._is_closed = False
        self._saved: object = None
        self._drawn: object = None
        self._painting = threading.RLock()

        self._picker = Picker(self._menu.names, 1 if models is None else MOST_AT_FIRST, self._edit)
        self._run, self._run_one = Button(description="Run", button_style="primary"), Button(description="Run this one")
        self._stop = Button(description="Stop", button_style="danger")
        self._forecast, self._forecast_of_one = styled(HTML(), "rl-forecast"), styled(HTML(), "rl-forecast-of-one")
        self._spent = styled(HTML(), "rl-spent")
        self._alerts, self._notes = styled(HTML(), "rl-notes rl-alerts"), styled(HTML(), "rl-notes rl-asides")
        self._board = Board(self._choose, self._paint, self._picker.remove, self._forecast_of_one, self._run_one)
        actions = self._picker.widget, self._run, self._stop, self._forecast, self._spent, self._form.earlier
        self.widget: Box = box(
            "rl-mode",
            self._form.widget,
            box("rl-row rl-actions", *actions),
            self._alerts,
            self._board.widget,
            self._notes,
        )

        on_change(self._refresh, self._board.chart.axis)
        self._run.on_click(lambda _: self._start(only_chosen=False))
        self._run_one.on_click(lambda _: self._start(only_chosen=True))
        self._stop.on_click(lambda _: self._halt())
        self._edit()

    @property
    def runs(self) -> pd.DataFrame:
        """Without the stored answers to a prompt that was only typed past."""
        asked = {*self._form.asked, self._form.question}
        calls = [trial.call for trial in self._past.trials if trial.outcome]
        return to_table([call for call in calls if (call.task.prompt, call.target.options["system"]) in asked])

    def stop(self) -> None:
        if self._past.job:
            self._past.job.stop()

    def close(self) -> None:
        """Stop, and paint no more: a late paint would make new parts out of closed ones."""
        self.stop()
        with self._painting:
            self._is_closed = True

    def _edit(self) -> None:
        self._read_controls()
        self._refresh()

    def _read_controls(self) -> None:
        with self._painting:
            self._task, self._problem = None, ""
            self._colors = self._picker.colors
            levels = {model: self._menu.levels(model, self._form.system) for model in self._colors}
            self._targets = {
                Place(model, level): target for model, each in levels.items() for level, target in each.targets.items()
            }
            self._obstacles = obstacles(self._targets.values(), self._past.options)
            try:
                self._task = self._form.task()
                self._past.catch_up(self._task, list(self._targets.values()))
            except ReasonlabError as error:
                self._problem = str(error)

    def _choose(self, place: Place) -> None:
        with self._painting:
            self._board.reader.choose(place)
            self._paint()

    def _next_press(self, *, only_chosen: bool) -> Press:
        places = self._board.reader.opened(list(self._targets))[-1:] if only_chosen else self._targets
        if self._task is None or self._past.busy:
            return Press([], [])
        return self._past.next_press(self._task, [self._targets[place] for place in places], self._obstacles)

    def _start(self, *, only_chosen: bool) -> None:
        with self._painting:
            announced = self._next_press(only_chosen=only_chosen)
            if not (announced.new or announced.unjudged):
                return
            try:
                targets = self._menu.with_current_keys([call.target for call in announced.new])
            except InputError as error:
                self._problem = str(error)
                self._paint()
                return
            for call, target in zip(announced.new, targets, strict=True):
                call.target = target
            press = announced.without(obstacles(targets, self._past.options))
            if not (press.new or press.unjudged) or shortfall(press, self._past):
                self._read_controls()
                self._paint()
                return
            self._form.remember()
            self._problem, self._board.repeat.value = "", LATEST
            job = self._past.start(press)
            self._read_controls()
            self._paint()
        animate(lambda: self._follow(job), self._halt, background=self._background)

    def _halt(self) -> None:
        self.stop()
        self._paint()

    def _follow(self, job: Job) -> bool:
        if job.done:  # read first, so that the last paint comes after the end
            self._edit()
            return False
        self._refresh()
        return True

    def _refresh(self) -> None:
        self._paint()
        with self._board.chart.lock:
            self._plot()

    def _snapshots(self, repeat: int) -> dict[Place, Snapshot]:
        task = self._task
        return {
            place: self._past.shown(task, target, repeat) if task else NOT_RUN
            for place, target in self._targets.items()
        }

    def _answers(self) -> dict[Place, list[Trial]]:
        task = self._task
        return {place: self._past.answers(task, target) if task else [] for place, target in self._targets.items()}

    def _paint(self) -> None:
        """Everything is worked out afresh from the controls and the history, so a late paint cannot be a stale one."""
        with self._painting:
            if self._is_closed:
                return
            answers = {place: [trial.call.row() for trial in trials] for place, trials in self._answers().items()}
            self._board.offer_repeats(max(map(len, answers.values()), default=0))
            runs = self._snapshots(self._board.repeat.value)
            self._board.show(self._colors, runs, answers, busy=self._past.busy)
            short = self._paint_buttons()
            total, remarks = spending(self._past)
            self._spent.value = tag("small", remarks) + tag("b", total)
            alerts = [*self._alerts_now(), (short, "warn")]
            self._alerts.value = "".join(tag("p", note, f"rl-{tone}") for note, tone in alerts if note)
            self._notes.value = "".join(tag("p", note, "rl-quiet") for note in self._notes_now())

    def _paint_buttons(self) -> str:
        """Returns why the cap has no room for Run, if it has none."""
        past, opened = self._past, self._board.reader.opened(list(self._targets))
        of_all, of_one = self._next_press(only_chosen=False), self._next_press(only_chosen=True)
        short, one_is_short = (shortfall(press.without(self._obstacles), past) for press in (of_all, of_one))
        calls = "" if short else forecast(of_all, past.options, self._obstacles)
        one_call = "" if one_is_short else forecast(of_one, past.options, self._obstacles)
        if not past.busy:
            self._run.description = "Run again" if of_all.is_repeat else "Run"
        self._run.disabled, self._run_one.disabled = not calls, not one_call
        self._forecast.value = calls and tag("span", f"{self._run.description} makes {calls}.{downloads(of_all.new)}")
        self._forecast_of_one.value = tag("small", "over the cap" if one_is_short else one_call)
        self._run_one.tooltip = f"Run {opened[-1]}" if opened else None
        self._stop.disabled = not (past.busy and self._background)
        self._form.set_busy(past.busy)
        if short and one_call:
            return f"{short} Run this one still fits."
        return short

    def _alerts_now(self) -> list[tuple[str | None, str]]:
        said: list[tuple[str | None, str]] = [(self._problem, "bad")]
        said += [(why, "warn") for why in dict.fromkeys(self._obstacles.values())]
        if job := self._past.job:
            said += [(job.failure, "bad"), (job.halted, "warn")]
            if loading := job.loading:
                said.append(
                    (f"Loading {loading}. Stop ends the wait, but not a download.{downloads(job.calls)}", "live")
                )
            if not (job.done or self._background):
                said.append((foreground_note(), "live"))
        return said

    def _notes_now(self) -> list[str]:
        of_models = [note for model in self._colors for note in self._menu.levels(model, self._form.system).notes]
        of_job = self._past.job.notes if self._past.job else []
        return list(dict.fromkeys([*of_job, *of_models, *self._menu.notes]))

    def _plot(self) -> None:
        """Of this prompt alone: points from different prompts could not be compared."""
        chart = self._board.chart
        with self._painting:
            task, system, colors = self._task, self._form.system, self._colors
            calls = [trial.call for trials in self._answers().values() for trial in trials]
            runs = {} if self._past.busy else self._snapshots(LATEST)
            marked, verdict = self._board.marked(runs), self._board.verdict.sentence
        points = [(call, call.outcome and call.outcome.grade.score) for call in calls], chart.axis.value
        if points != self._drawn:
            self._drawn = points
            chart.show(to_table(calls), colors)
        # The saved view keeps the last results while a new prompt is being typed.
        has_results = any(run is not NOT_RUN for run in runs.values())
        if task and has_results and self._saved != (shown := (marked, task.expected, chart.axis.value)):
            self._saved = shown
            asked = {"Prompt": task.prompt, "System": system, "Expected": readable(task.expected or "")}
            self._on_save(static_view(asked, verdict, marked, chart.picture.static_html()))
