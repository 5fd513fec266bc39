"""`TraceViewer`."""

import textwrap
from importlib.resources import files

import pandas as pd
from ipywidgets import HTML, Dropdown, IntSlider

from reasonlab.analysis.depth.probes import find_run
from reasonlab.widgets.parts.frame import Frame, box, on_change, styled
from reasonlab.widgets.trace import views
from reasonlab.widgets.trace.reading import Reading, readings

_CSS = files(__package__).joinpath("style.css").read_text("utf-8")


class TraceViewer(Frame):
    """A widget that shows a trace, shaded by what the model would have answered at each point. It makes no call.

    It opens where the answer settled, or at the end if it never did. Drag the slider to see the answer at another cut,
    with the tokens, time and money spent so far.

    Args:
        runs: The runs that were probed. They hold the reasoning text.
        probes: The table that `probe` returned for them.
        task: The task, or the `run_id`, to open on. By default, the first.

    Example:
        rl.TraceViewer(rl.example("riddles"), rl.example("riddles_probes"), task="tickets")
    """

    def __init__(self, runs: pd.DataFrame, probes: pd.DataFrame, *, task: str | None = None) -> None:
        self._readings = readings(runs, probes)
        probed = [each.probed for each in self._readings]
        first = 0 if task is None else probed.index(find_run(probed, task))
        choices = [(name, number) for number, name in enumerate(_names(self._readings))]
        self._choice = styled(Dropdown(options=choices, value=first, description="Trace"), "rl-trace-choice")
        self._slider = styled(IntSlider(readout=False, description="Cut"), "rl-trace-slider")
        self._question = styled(HTML(), "rl-trace-question")
        self._strip, self._read, self._unread = HTML(), styled(HTML(), "rl-read"), styled(HTML(), "rl-unread")
        self._cut_line, self._panel = styled(HTML(), "rl-cut-line"), styled(HTML(), "rl-trace-panel")
        text = box("rl-trace-text", self._read, self._cut_line, self._unread)
        super().__init__(
            box("rl-trace-top", self._choice, self._question),
            box("rl-trace-track", self._strip, self._slider),
            box("rl-trace-body", text, self._panel),
            css=_CSS,
        )
        self._open()
        on_change(self._open, self._choice)
        on_change(self._move, self._slider)

    @property
    def _reading(self) -> Reading:
        reading: Reading = self._readings[self._choice.value]
        return reading

    def _static_html(self) -> str:
        return views.whole(self._reading, self._choice.label)

    def _static_bundle(self) -> dict[str, str]:
        """With words for an export that shows no HTML, as LaTeX does not."""
        said = f"{self._choice.label}: {self._reading.probed.finding()}"
        return super()._static_bundle() | {"text/plain": textwrap.fill(said, 90)}

    def _open(self) -> None:
        run = self._reading.probed
        self._question.value = views.question(self._reading)
        last = len(run.stops) - 1
        # One after the other. Sent together, the browser holds the new value to the old maximum.
        self._slider.max = last
        self._slider.value = last if run.never_settled else run.settled or 0
        # So that the handle stands under the middle of its cut's cell.
        self._slider.layout.padding = f"0 {50 / len(run.stops):.3f}%"
        self._move()
        self._update_static()

    def _move(self) -> None:
        reading, at = self._reading, self._slider.value
        self._strip.value = views.strip(reading.probed, at)
        self._read.value = views.pane(reading, range(at + 1))
        self._unread.value = views.pane(reading, range(at + 1, len(reading.probed.stops)))
        self._cut_line.value = views.cut_line(reading.probed, at)
        self._panel.value = views.panel(reading, at)


def _names(found: list[Reading]) -> list[str]:
    """The task, and whatever else tells the traces apart."""
    traces = pd.DataFrame([each.probed.about for each in found], columns=["model", "effort", "variant", "repeat"])
    traces["effort"] = [each.probed.setting.effort for each in found]
    traces["repeat"] = "repeat " + traces["repeat"].astype(str)
    differing = traces.loc[:, traces.nunique() > 1].astype(str).to_numpy().tolist()
    return [" · ".join([each.probed.about["task"], *rest]) for each, rest in zip(found, differing, strict=True)]
