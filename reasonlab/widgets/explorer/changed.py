"""The list of the tasks on which more effort changed the result."""

import numpy as np
from ipywidgets import HTML, Box, Select, ToggleButton

from reasonlab.analysis.describing.changes import score_changes
from reasonlab.analysis.samples.ladders import steps_between_levels
from reasonlab.analysis.samples.sample import Sample
from reasonlab.display.wording import percent, plural
from reasonlab.plot.style import line_names, only_line
from reasonlab.widgets.explorer.reader import Change, Reader
from reasonlab.widgets.parts.frame import box, on_change, set_visible, styled, tag

_MOST_ROWS = 7
_ABOUT = "Each level is compared with the same model's next lower one. A single change may be luck."


class ChangedTasks:
    def __init__(self, reader: Reader) -> None:
        self._reader, self._opening = reader, False
        self._sample: Sample | None = None
        self._helped, self._hurt = ToggleButton(), ToggleButton()
        self._list = styled(Select(tooltip="Choose a task to open it"), "rl-changes")
        self._about = HTML(tag("small", f"Choose a line to open it. {_ABOUT}"))
        self._results = box("rl-column", self._list, self._about)
        buttons = box("rl-row rl-directions", HTML(tag("b", "More effort")), self._helped, self._hurt)
        self.widget: Box = box("rl-column", buttons, self._results)
        on_change(self._fill, self._helped, self._hurt)
        on_change(self._open, self._list)
        on_change(self._let_go, *reader.pickers)

    def show(self, sample: Sample | None) -> None:
        self._sample = sample if sample and sample.has("score") and steps_between_levels(sample) else None
        set_visible(self.widget, self._sample is not None)
        if self._sample is None:
            return
        self._changes = score_changes(self._sample)
        for button, verb, cells in (
            (self._helped, "helped", self._changes.gained),
            (self._hurt, "hurt", self._changes.lost),
        ):
            button.description = f"{verb} on {plural(cells.any(axis=0).sum(), 'task')}"
            button.disabled = not cells.any()
        self._fill()

    def static_html(self) -> str:
        if self._sample is None:
            return ""
        return tag("p", f"More effort {self._helped.description} and {self._hurt.description}. {_ABOUT}")

    def _fill(self) -> None:
        options = self._options(self._sample) if self._sample else []
        set_visible(self._results, bool(options))
        if list(self._list.options) != options:
            self._list.index = None  # else the new first line would be chosen, and opened
            self._list.options = options
            self._list.rows = min(max(len(options), 2), _MOST_ROWS)

    def _options(self, sample: Sample) -> list[tuple[str, Change]]:
        changes, settings = self._changes, sample.settings
        gained = changes.gained
        wanted = (gained & self._helped.value) | (changes.lost & self._hurt.value)
        if not wanted.any():
            return []
        tasks = sample.task_names.tolist()
        lines = [""] * sample.size if only_line(settings) else [f"{name}: " for name in line_names(settings)]
        options = []
        for task, group in np.argwhere(wanted.T):
            setting, lower = settings[group], settings[changes.lower[group, task]].effort
            before, after = _result(changes.before[group, task]), _result(changes.score[group, task])
            step = f"{lines[group]}{before} at {lower}, {after} at {setting.effort}"
            label = f"{'▲' if gained[group, task] else '▼'} {step} · {self._reader.name_of(tasks[task])}"
            options.append((label, Change(tasks[task], setting, lower, bool(gained[group, task]))))
        return options

    def _open(self) -> None:
        if self._list.value is not None:
            self._opening = True
            self._reader.open(self._list.value)
            self._opening = False

    def _let_go(self) -> None:
        """A line is marked only while it is the one that is open."""
        if not self._opening:
            self._list.index = None


def _result(score: float) -> str:
    return {0.0: "wrong", 1.0: "right"}.get(score, percent(score))
