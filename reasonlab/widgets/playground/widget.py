"""Live calls: type a prompt, toggle effort, watch the model think."""

import threading
from typing import Unpack

import pandas as pd
from ipywidgets import HTML, Button, Checkbox, Dropdown, Textarea, ToggleButtons

from reasonlab.catalog.lookup import Models
from reasonlab.collect.calling.call import Call
from reasonlab.collect.planning.checks import checked
from reasonlab.collect.planning.options import Options, lists_options
from reasonlab.collect.planning.route import Efforts, Route
from reasonlab.collect.table import to_table
from reasonlab.errors import InputError
from reasonlab.plot.style import choose_colors
from reasonlab.tasks.task import Task, as_tasks
from reasonlab.widgets.parts.cards import Cards
from reasonlab.widgets.parts.frame import (
    Frame,
    animate,
    box,
    foreground_note,
    in_background,
    on_change,
    set_class,
    set_visible,
    styled,
    tag,
)
from reasonlab.widgets.parts.picture import Picture
from reasonlab.widgets.parts.snapshot import Snapshot
from reasonlab.widgets.playground.history import History
from reasonlab.widgets.playground.job import Job
from reasonlab.widgets.playground.menu import Menu

PROMPT = "Is 221 a prime number? Answer in one sentence."
_NOT_RUN = Snapshot(state="not run", about_reasoning="This prompt has not been run at this level. Press Run.")
_NOT_TAKEN = {
    "repeats": "Each press of Run again is one more repeat.",
    "progress": "It shows its own.",
    "template": "Type the whole prompt.",
    "variants": "It compares levels; sweep compares variants.",
}


@lists_options(*_NOT_TAKEN)
class Playground(Frame):
    """Run a prompt at each effort level, and watch the reasoning, the clock and the cost.

    Only the buttons make calls. `runs` is the table of all that they made. The caps cover all presses together, and
    `expected` belongs to `prompt` alone.

    Args:
        models: As in `sweep`. By default, those of each provider whose key is set, and the local ones.
        prompt: What the prompt box starts with.
        efforts: The levels to offer; by default each model's own.
        background: Whether the kernel stays free during a call. By default it does, except in Colab.
        **options

    Example:
        playground = Playground("local/smollm3-3b", "What is 17 * 23?", expected=391)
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
        self._given = as_tasks([prompt], options["expected"])[0] if prompt or options["expected"] is not None else None
        self._menu, self._past = Menu(models, efforts, options), History(options)
        self._problem = ""
        self._plotted: tuple[list[Call], str] | None = None
        # Two locks, so that Stop and the toggles never wait for a plot.
        self._painting, self._plotting = threading.RLock(), threading.Lock()

        self._prompt = styled(Textarea(prompt, description="Prompt", rows=2), "rl-prompt")
        self._model = styled(Dropdown(options=self._menu.names, description="Model"), "rl-model")
        self._effort = styled(ToggleButtons(description="Effort"), "rl-effort")
        self._side_by_side = Checkbox(description="Side by side", indent=False)
        self._run = Button(description="Run", button_style="primary")
        self._run_all = Button(description="Run all levels")
        self._stop = Button(description="Stop", button_style="danger")
        self._spent, self._notes = styled(HTML(), "rl-spent"), styled(HTML(), "rl-notes")
        self._axis = ToggleButtons(options=[("cost", "cost"), ("time", "latency_s")], description="Plot")
        self._cards, self._picture = Cards(), Picture(dpi=130)
        self._stage = box("rl-stage", self._cards.widget, box("rl-plot", self._picture.widget, self._axis))
        super().__init__(
            self._prompt,
            box("rl-row", self._model, self._effort, self._side_by_side),
            box("rl-row rl-actions", self._run, self._run_all, self._stop, self._spent),
            self._notes,
            self._stage,
        )

        on_change(self._offer_levels, self._model)
        on_change(self._paint, self._effort, self._side_by_side)
        on_change(self._refresh, self._prompt, self._axis)
        self._run.on_click(lambda _: self._start(every_level=False))
        self._run_all.on_click(lambda _: self._start(every_level=True))
        self._stop.on_click(lambda _: self._halt())
        self._offer_levels()
        self._plot()

    @property
    def runs(self) -> pd.DataFrame:
        """The runs table of every call that has ended, whatever its prompt or model."""
        return to_table([trial.call for trial in self._past.trials if trial.outcome])

    def close(self) -> None:
        # Also called when a half-built widget is collected.
        if hasattr(self, "_past") and self._past.job:
            self._past.job.stop()
        super().close()

    @property
    def _settings(self) -> dict[str, Route]:
        return self._menu.levels(self._model.value).routes

    def _offer_levels(self) -> None:
        with self._painting:
            levels, chosen = list(self._settings), self._effort.value
            thinking = [level for level in levels if level != "off"] or levels
            self._effort.options = levels
            self._effort.value = chosen if chosen in levels else next(iter(thinking), None)
            self._paint()

    def _start(self, *, every_level: bool) -> None:
        with self._painting:
            if self._past.busy or not self._settings:
                return
            try:
                task, self._problem = self._task(), ""
            except InputError as error:
                self._problem = str(error)
                self._paint()
                return
            routes = [self._settings[self._effort.value]]
            if every_level:
                routes = self._unanswered() or list(self._settings.values())
                self._side_by_side.value = True
            job = self._past.start(task, routes)
            self._paint()
        animate(lambda: self._follow(job), self._halt, background=self._background)

    def _task(self) -> Task:
        if not self._prompt.value.strip():
            raise InputError("The prompt is empty. Type a question first.")
        if self._given and self._prompt.value == self._given.prompt:
            return self._given
        return as_tasks([self._prompt.value])[0]

    def _unanswered(self) -> list[Route]:
        return [route for route in self._settings.values() if not self._past.answers(self._prompt.value, route)]

    def _halt(self) -> None:
        if self._past.job:
            self._past.job.stop()
        self._paint()

    def _follow(self, job: Job) -> bool:
        going = not job.done  # read first, so that the last paint comes after the end
        self._refresh()
        return going

    def _refresh(self) -> None:
        self._paint()
        self._plot()

    def _paint(self) -> None:
        """Everything is worked out afresh from the controls and the history, so a late paint cannot be a stale one."""
        with self._painting:
            routes, busy = self._settings, self._past.busy
            latest = {level: self._past.latest(self._prompt.value, route) for level, route in routes.items()}
            together = self._side_by_side.value and len(routes) > 1
            shown = {level: trial.snapshot() if trial else _NOT_RUN for level, trial in latest.items()}
            self._cards.show(shown, self._effort.value, alone=not together)
            set_class(self._stage, "rl-together", together)

            unanswered = [route.effort for route in self._unanswered()]
            self._run.description = "Run" if self._effort.value in (*unanswered, None) else "Run again"
            self._run_all.description = "Run all levels" + " again" * bool(routes and not unanswered)
            self._run.disabled = busy or not routes
            self._run_all.disabled = busy or len(routes) < 2
            self._stop.disabled = not (busy and self._background)
            self._effort.disabled = self._side_by_side.disabled = len(routes) < 2
            total, remarks = self._past.spending()
            self._spent.value = tag("small", remarks) + tag("b", total)
            self._notes.value = "".join(tag("p", note, f"rl-{tone}") for note, tone in self._things_to_say() if note)

    def _things_to_say(self) -> list[tuple[str | None, str]]:
        said: list[tuple[str | None, str]] = [(self._problem, "bad")]
        if job := self._past.job:
            said += [(job.failure, "bad"), (job.halted, "warn")]
            said += [(note, "quiet") for note in job.notes]
            if loading := job.loading:
                download = "The first time, its weights are downloaded: up to several gigabytes, which takes minutes."
                said.append((f"Loading {loading}. {download} Stop ends the wait, but not the download.", "live"))
            if not (job.done or self._background):
                said.append((foreground_note(), "live"))
        return said + [(note, "quiet") for note in (*self._menu.levels(self._model.value).notes, *self._menu.notes)]

    def _plot(self) -> None:
        """Of this prompt alone: points from different prompts could not be compared."""
        with self._plotting:
            answered = [trial.call for trial in self._past.trials if trial.counted]
            calls, y = [call for call in answered if call.task.prompt == self._prompt.value], self._axis.value
            if self._plotted == (calls, y):
                return
            self._plotted = calls, y
            set_visible(self._axis, any(call.outcome and call.outcome.cost_usd for call in calls))
            if not calls:
                self._picture.say("Each run of this prompt adds a point here: its cost against its depth.")
                return
            colors: dict[str, str] = {}
            for model in dict.fromkeys(call.route.profile.name for call in answered):
                colors = choose_colors([model], colors)
            self._picture.draw("tradeoff", to_table(calls), y=y, colors=colors)


def _checked(given: Options) -> Options:
    for name, why in _NOT_TAKEN.items():
        if name in given:
            raise InputError(f"Playground has no option {name!r}. {why}")
    return checked({**given, "progress": False}, ["prompt", "background"])
