"""Live calls: type a prompt, and watch several models think about it at each effort level."""

import threading
from importlib.resources import files
from typing import Unpack

import pandas as pd
from ipywidgets import HTML, Button, Dropdown

from reasonlab.catalog.lookup import Models
from reasonlab.collect.checks import checked
from reasonlab.collect.options import Options, lists_options
from reasonlab.collect.results import to_table
from reasonlab.collect.target import Efforts, Target
from reasonlab.errors import InputError, ReasonlabError
from reasonlab.tasks.task import Task
from reasonlab.widgets.parts.frame import (
    Frame,
    animate,
    box,
    foreground_note,
    in_background,
    on_change,
    set_visible,
    styled,
    tag,
)
from reasonlab.widgets.parts.snapshot import Snapshot
from reasonlab.widgets.playground.chart import Chart
from reasonlab.widgets.playground.form import Form
from reasonlab.widgets.playground.grid import Grid, Place
from reasonlab.widgets.playground.history import NOT_RUN, History, Press
from reasonlab.widgets.playground.job import Job
from reasonlab.widgets.playground.menu import Menu
from reasonlab.widgets.playground.picker import Picker
from reasonlab.widgets.playground.reader import Reader
from reasonlab.widgets.playground.spending import forecast, spending
from reasonlab.widgets.playground.static import static_view

PROMPT = "Is 221 a prime number? Answer in one sentence."
MOST_AT_FIRST = 6  # of the models that are named; a long list is a menu to pick from
_CSS = files(__package__).joinpath("style.css").read_text("utf-8")
_NOT_TAKEN = {
    "repeats": "Each press of Run again is one more repeat.",
    "progress": "It shows its own.",
    "batch": "It shows each reply as it is written, and a batch may take a day.",
    "template": "Type the whole prompt.",
    "variants": "It compares levels; sweep compares variants.",
}


@lists_options(*_NOT_TAKEN)
class Playground(Frame):
    """A notebook widget that runs one prompt on several models at each effort level.

    Run fills a grid of models by levels as the answers stream in, beside a plot of cost against depth. Choose a cell
    to read its reasoning. Only the Run buttons make calls, and each says first how many. With `store`, the answers
    that are there appear at once. `max_cost` and `max_total_tokens` cover all presses together.

    Args:
        models: `"provider/id"` names or `Model`s. The first six start in the grid, and the rest can be added. By
            default it offers the models of each provider whose key is set, and the local ones, and starts with one.
        prompt: What the prompt box starts with. `expected` and `system` fill the other two boxes.
        efforts: `"all"` for each model's own levels, or the levels to offer. `budgets` offers thinking budgets.
        background: Whether the kernel stays free during a call. By default it does, except in Colab.
        **options

    Returns:
        An ipywidgets box. Its `runs` is the runs table of the calls so far.

    Example:
        playground = rl.Playground(["local/smollm3-3b", "local/smollm2-1.7b"], "What is 17 * 23?", expected=391)
        playground  # as the last line of a cell; afterwards, playground.runs is the runs table
    """

    def __init__(
        self,
        models: Models | None = None,
        prompt: str = PROMPT,
        efforts: Efforts = "all",
        *,
        background: bool | None = None,
        **options: Unpack[Options],
    ) -> None:
        if not isinstance(prompt, str):
            raise InputError(f"prompt must be text, not {type(prompt).__name__}. For several prompts, use sweep.")
        options = _checked(options)
        self._background = in_background(background)
        self._form = Form(prompt, options, self._edit)
        self._menu, self._past = Menu(models, efforts, options), History(options)
        self._task: Task | None = None
        self._targets: dict[Place, Target] = {}
        self._problem, self._static = "", tag("p", "Nothing has been run in this playground yet.")
        self._saved: object = None
        self._painting = threading.RLock()

        self._picker = Picker(self._menu.names, 1 if models is None else MOST_AT_FIRST, self._edit)
        self._grid, self._chart, self._reader = Grid(self._choose, self._picker.remove), Chart(), Reader(self._paint)
        self._run, self._run_one = Button(description="Run", button_style="primary"), Button(description="Run this one")
        self._stop = Button(description="Stop", button_style="danger")
        self._repeat = Dropdown(description="Show")
        self._forecast, self._forecast_of_one = styled(HTML(), "rl-forecast"), styled(HTML(), "rl-forecast-of-one")
        self._spent = styled(HTML(), "rl-spent")
        self._alerts, self._notes = styled(HTML(), "rl-notes rl-alerts"), styled(HTML(), "rl-notes rl-asides")
        of_one = box("rl-row rl-actions", self._reader.side_by_side, self._repeat, self._forecast_of_one, self._run_one)
        super().__init__(
            self._form.widget,
            box("rl-row rl-actions", self._picker.widget, self._run, self._stop, self._forecast, self._spent),
            self._alerts,
            box("rl-board", self._grid.widget, self._chart.widget, of_one, self._reader.widget),
            self._notes,
            css=_CSS,
        )
        self.add_class("rl-playground")

        on_change(self._refresh, self._chart.axis)
        on_change(self._paint, self._repeat)
        self._run.on_click(lambda _: self._start(only_chosen=False))
        self._run_one.on_click(lambda _: self._start(only_chosen=True))
        self._stop.on_click(lambda _: self._halt())
        self._edit()

    @property
    def runs(self) -> pd.DataFrame:
        """The runs table of every call that has ended or was found in the store, whatever its prompt or model."""
        return to_table([trial.call for trial in self._past.trials if trial.outcome])

    def close(self) -> None:
        """Stop the calls under way, and take the widget off the page."""
        # Also called when a half-built widget is collected.
        if hasattr(self, "_past") and self._past.job:
            self._past.job.stop()
        super().close()

    def _static_html(self) -> str:
        return self._static

    def _edit(self) -> None:
        self._read_controls()
        self._refresh()

    def _read_controls(self) -> None:
        with self._painting:
            self._task, self._problem = None, ""
            levels = {model: self._menu.levels(model, self._form.system) for model in self._picker.colors}
            self._targets = {
                Place(model, level): target for model, each in levels.items() for level, target in each.targets.items()
            }
            try:
                self._task = self._form.task()
                self._past.catch_up(self._task, list(self._targets.values()))
            except ReasonlabError as error:
                self._problem = str(error)

    def _choose(self, place: Place) -> None:
        with self._painting:
            self._reader.choose(place)
            self._paint()

    def _next_press(self, *, only_chosen: bool) -> Press:
        places = self._reader.opened(list(self._targets))[-1:] if only_chosen else self._targets
        if self._task is None or self._past.busy:
            return Press([], [])
        return self._past.next_press(self._task, [self._targets[place] for place in places])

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
            self._form.remember_expected()
            self._problem, self._repeat.value = "", None
            job = self._past.start(announced)
            self._paint()
        animate(lambda: self._follow(job), self._halt, background=self._background)

    def _halt(self) -> None:
        if self._past.job:
            self._past.job.stop()
        self._paint()

    def _follow(self, job: Job) -> bool:
        if job.done:  # read first, so that the last paint comes after the end
            self._edit()
            return False
        self._refresh()
        return True

    def _refresh(self) -> None:
        self._paint()
        with self._chart.lock:
            self._plot()

    def _snapshots(self, repeat: int | None) -> dict[Place, Snapshot]:
        task = self._task
        return {
            place: self._past.shown(task, target, repeat) if task else NOT_RUN
            for place, target in self._targets.items()
        }

    def _paint(self) -> None:
        """Everything is worked out afresh from the controls and the history, so a late paint cannot be a stale one."""
        with self._painting:
            self._offer_repeats()
            runs, opened = self._snapshots(self._repeat.value), self._reader.opened(list(self._targets))
            self._grid.show(self._picker.colors, runs, opened)
            self._reader.show(runs, opened)
            self._paint_buttons(opened)
            total, remarks = spending(self._past)
            self._spent.value = tag("small", remarks) + tag("b", total)
            self._alerts.value = "".join(tag("p", note, f"rl-{tone}") for note, tone in self._alerts_now() if note)
            self._notes.value = "".join(tag("p", note, "rl-quiet") for note in self._notes_now())

    def _offer_repeats(self) -> None:
        task = self._task
        most = max((len(self._past.answers(task, target)) for target in self._targets.values() if task), default=0)
        options = (("the latest run", None), *((f"run {number + 1}", number) for number in range(most)))
        if self._repeat.options != options:
            self._repeat.options = options
            self._repeat.index = 0
        set_visible(self._repeat, most > 1)

    def _paint_buttons(self, opened: list[Place]) -> None:
        busy = self._past.busy
        of_all, of_one = self._next_press(only_chosen=False), self._next_press(only_chosen=True)
        calls, one_call = forecast(of_all, self._past.options), forecast(of_one, self._past.options)
        if not busy:
            self._run.description = "Run again" if of_all.is_repeat else "Run"
        self._run.disabled, self._run_one.disabled = not calls, not one_call
        self._forecast.value = calls and tag("span", f"{self._run.description} makes {calls}.")
        self._forecast_of_one.value = one_call and tag("small", one_call)
        self._run_one.tooltip = f"Run {opened[-1].model} at {opened[-1].level}" if opened else None
        self._stop.disabled = not (busy and self._background)
        self._form.set_busy(busy)

    def _alerts_now(self) -> list[tuple[str | None, str]]:
        said: list[tuple[str | None, str]] = [(self._problem, "bad")]
        if job := self._past.job:
            said += [(job.failure, "bad"), (job.halted, "warn")]
            if loading := job.loading:
                download = "The first time, its weights are downloaded: up to several gigabytes, which takes minutes."
                said.append((f"Loading {loading}. {download} Stop ends the wait, but not the download.", "live"))
            if not (job.done or self._background):
                said.append((foreground_note(), "live"))
        return said

    def _notes_now(self) -> list[str]:
        of_models = [
            note for model in self._picker.colors for note in self._menu.levels(model, self._form.system).notes
        ]
        of_job = self._past.job.notes if self._past.job else []
        return list(dict.fromkeys([*of_job, *of_models, *self._menu.notes]))

    def _plot(self) -> None:
        """Of this prompt alone: points from different prompts could not be compared."""
        with self._painting:
            task, system, colors, busy = self._task, self._form.system, self._picker.colors, self._past.busy
            calls = [
                each.call for target in self._targets.values() if task for each in self._past.answers(task, target)
            ]
            runs = {} if busy else self._snapshots(None)
        self._chart.show(calls, colors)
        # The saved view keeps the last results while a new prompt is being typed.
        has_results = any(run is not NOT_RUN for run in runs.values())
        if task and has_results and self._saved != (shown := (runs, task.expected, self._chart.axis.value)):
            self._saved, self._static = shown, static_view(task, system, runs, self._chart.picture.static_html())
            self._update_static()


def _checked(given: Options) -> Options:
    for name, why in _NOT_TAKEN.items():
        if name in given:
            raise InputError(f"Playground has no option {name!r}. {why}")
    return checked({**given, "progress": False}, ["prompt", "background"])
