"""Recorded runs: the verdict, the frontier and the bill, and under them the reasoning."""

import threading
from importlib.resources import files

import pandas as pd
from ipywidgets import HTML, BoundedFloatText, BoundedIntText, Dropdown, ToggleButtons

from reasonlab.analysis.choice.verdict import Verdict
from reasonlab.analysis.describing.text import TRACE_MEASURES
from reasonlab.analysis.samples.sample import Sample
from reasonlab.display.wording import plural, points
from reasonlab.errors import ReasonlabError
from reasonlab.plot.scales import TITLES
from reasonlab.plot.style import model_colors
from reasonlab.runs.table import COLUMNS, RATES, WRITE_RATES, typed
from reasonlab.widgets.explorer.bill import bill_html
from reasonlab.widgets.explorer.changed import ChangedTasks
from reasonlab.widgets.explorer.filters import Filters
from reasonlab.widgets.explorer.pricing import Pricing
from reasonlab.widgets.explorer.reader import Reader
from reasonlab.widgets.parts.frame import Frame, box, in_background, on_change, set_visible, styled, tag
from reasonlab.widgets.parts.picture import Picture

PLOTS = ("frontier", "tradeoff", "tokens", "latency", "tasks")
CALLS_A_MONTH = 100_000
MARGIN_POINTS = 5
_ROOM = (6.0, 4.25)  # inches: what a laptop's first screen has left for the plot
_QUIET_S = 1.5
_CSS = files(__package__).joinpath("explorer.css").read_text("utf-8")


class Explorer(Frame):
    """A widget for reading recorded runs. It needs no key and calls no model.

    It opens with the recommended setting, the frontier of score against cost, and the monthly bill. Runs with no
    scores open on cost against depth. Controls filter the settings, move the margin and assume prices. Below them you
    can list the tasks on which more effort changed the result, and read or replay the runs of any task.

    Args:
        runs: Any table that `summarize` takes. It is not changed.
        background: Whether the kernel stays free during a replay. By default it does, except in Colab.

    Returns:
        The widget. Make it the last expression of a cell. A saved notebook keeps a static view of its results.

    Example:
        rl.Explorer(rl.example("nonobench"))
    """

    def __init__(self, runs: pd.DataFrame, *, background: bool | None = None) -> None:
        sample = Sample(runs)
        runs, scored = typed(sample.all_rows), sample.has("score")
        # A variant that all runs share is named once, and not in every label.
        shared = runs["variant"].iloc[0] if runs["variant"].nunique() == 1 else ""
        self._runs = self._priced = typed(runs.assign(variant="")) if shared else runs
        self._refusal = ""  # why the prices on show cannot be applied
        self._saving: threading.Timer | None = None
        self._colors = model_colors(self._runs)
        self._reader = Reader(self._runs, background=in_background(background))
        self._changed_tasks = ChangedTasks(self._reader)
        self._filters = Filters(self._runs, self._filter)
        self._pricing = Pricing(self._runs, list(self._colors), self._reprice)
        self._plot = ToggleButtons(options=PLOTS, value="frontier" if scored else "tradeoff", description="Plot")
        self._y = Dropdown(options=_measures(self._runs), value="cost", description="Show")
        self._x = Dropdown(options=self._y.options, value="depth", description="against")
        self._axes = box("rl-row rl-axes", self._y, self._x)
        self._picture = Picture(dpi=130, room=_ROOM)
        self._margin = styled(BoundedFloatText(MARGIN_POINTS, max=100, step=1, description="Margin"), "rl-margin")
        self._margin.tooltip = "How many points below the best score is good enough"
        set_visible(self._margin, scored)
        self._calls = styled(
            BoundedIntText(CALLS_A_MONTH, max=10**12, step=1000, description="Calls a month"), "rl-calls"
        )
        self._advice, self._bill = styled(HTML(), "rl-advice"), styled(HTML(), "rl-bill")
        self._caveats = styled(HTML(), "rl-caveats")
        self._variant = styled(HTML(tag("small", f"Variant: {shared}") if shared else ""), "rl-caveats")

        super().__init__(
            self._advice,
            box("rl-row", self._plot, self._margin, box("rl-row rl-fold", self._filters.count, self._filters.opener)),
            self._filters.panel,
            box(
                "rl-overview",
                box("rl-column rl-chart", self._axes, self._picture.widget),
                box("rl-column rl-money", self._calls, self._pricing.widget, self._bill),
            ),
            self._caveats,
            self._variant,
            box("rl-column rl-tasks", self._changed_tasks.widget, self._reader.widget),
            css=_CSS,
        )
        self.add_class("rl-explorer")

        on_change(self._draw, self._plot, self._x, self._y)
        on_change(self._judge, self._margin)
        on_change(self._project, self._calls)
        on_change(self._save_soon, *self._reader.pickers)
        self._filter()

    def close(self) -> None:
        # Also called when a half-built widget is collected.
        if hasattr(self, "_reader"):
            self._reader.stop()
            if self._saving:
                self._saving.cancel()
        super().close()

    def _reprice(self) -> None:
        try:
            self._priced, self._refusal = self._pricing.priced_runs(), ""
        except ReasonlabError as error:
            self._priced, self._refusal = self._runs, str(error)
        self._filter()

    def _filter(self) -> None:
        self._chosen = self._filters.applied_to(self._priced)
        self._sample = None if self._chosen.empty else Sample(self._chosen)
        self._judge()
        self._changed_tasks.show(self._sample)
        self._reader.show(self._chosen)

    def _obstacle(self) -> list[str]:
        """Why there can be no verdict, plot or bill, and what to do about it."""
        if self._refusal:
            return ["The assumed price cannot be applied.", self._refusal]
        return [] if self._sample else ["No run matches the filters.", "Switch a model or a level back on."]

    def _judge(self) -> None:
        if self._sample and not self._refusal:
            self._verdict = Verdict.on(self._sample, self._margin.value / 100)
        else:
            self._verdict = Verdict(None)
        findings = self._obstacle() or self._verdict.findings()
        self._advice.value = findings_html(findings, warning=not self._verdict.pick)
        self._caveats.value = caveats_html(self._verdict)
        self._project()
        self._draw()

    def _project(self) -> None:
        if self._sample and not self._refusal:
            self._bill.value = bill_html(self._sample, self._verdict, self._calls.value)
        else:
            self._bill.value = tag("p", f"No bill. {' '.join(self._obstacle())}", "rl-quiet")
        self._save_soon()

    def _draw(self) -> None:
        name = self._plot.value
        options = {
            "tradeoff": {"x": self._x.value, "y": self._y.value},
            "frontier": {"margin": self._margin.value / 100},
        }
        set_visible(self._axes, name == "tradeoff")
        if obstacle := self._obstacle():
            self._picture.say(obstacle[0])
        else:
            self._picture.draw(name, self._chosen, colors=self._colors, **options.get(name, {}))
        self._save_soon()

    def _save_soon(self) -> None:
        """The saved view needs a second drawing of the plot, so it waits until the clicking stops."""
        if self._saving:
            self._saving.cancel()
        if self._is_displayed:
            self._saving = threading.Timer(_QUIET_S, self._update_static)
            self._saving.daemon = True
            self._saving.start()

    def _static_html(self) -> str:
        terms = [f"For {plural(self._calls.value, 'call')} a month."]
        if self._verdict.pick:
            terms.append(f"The margin is {points(self._margin.value / 100)}.")
        if self._filters.narrowing:
            terms.append(f"Filtered to {self._filters.narrowing}.")
        if prices := self._pricing.in_words():
            terms.append(f"Assumed per million tokens: {'; '.join(prices)}.")
        money = f'<div class="rl-money rl-bill">{tag("p", " ".join(terms), "rl-remarks")}{self._bill.value}</div>'
        parts = (
            f'<div class="rl-advice">{self._advice.value}</div>',
            f'<div class="rl-overview"><div class="rl-chart">{self._picture.static_html()}</div>{money}</div>',
            f'<div class="rl-caveats">{self._caveats.value}{self._variant.value}</div>',
            self._changed_tasks.static_html(),
            self._reader.static_html(),
            tag("p", "This is a saved view. Run the cell in Jupyter to use the controls.", "rl-remarks"),
        )
        return f'<div class="rl-saved-explorer">{"".join(parts)}</div>'


def _measures(runs: pd.DataFrame) -> list[tuple[str, str]]:
    """What this table can put on an axis, the user's own numeric columns included."""

    def has(column: str) -> bool:
        return column in runs and bool(runs[column].notna().any())

    from_text = {"agreement": "answer"} | dict.fromkeys(TRACE_MEASURES, "reasoning")
    ours = [name for name in TITLES if name != "cost_usd" and has(from_text.get(name, name))]
    own = [
        name
        for name in runs.select_dtypes("number")
        if isinstance(name, str) and name not in COLUMNS | RATES | WRITE_RATES and has(name)
    ]
    titles = {name: TITLES.get(name, name) for name in (*ours, *own)} | {"cost": "Cost", "depth": "Depth"}
    return [(titles[name], name) for name in dict.fromkeys(("cost", "depth", *titles))]


def findings_html(findings: list[str], *, warning: bool) -> str:
    headline, *rest = findings
    tone = "rl-warn" if warning else "rl-live"
    return f'<div class="{tone}"><p class="rl-verdict">{tag("b", headline)}</p>{tag("p", " ".join(rest))}</div>'


def caveats_html(verdict: Verdict) -> str:
    if not verdict.advice:
        return ""
    caveats = verdict.advice.sentences()[len(verdict.findings()) :]
    return tag("p", " ".join(caveats)) if caveats else ""
