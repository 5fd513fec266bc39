"""Recorded runs: the verdict, the frontier and the bill, and under them the reasoning."""

import textwrap
import threading
from importlib.resources import files
from statistics import geometric_mean
from typing import Any

import numpy as np
import pandas as pd
from IPython.display import display
from ipywidgets import HTML, BoundedFloatText, BoundedIntText, Dropdown, ToggleButtons

from reasonlab.analysis.choice.limits import LARGEST
from reasonlab.analysis.policies.workloads import Amounts
from reasonlab.display.wording import dollars, plural, points
from reasonlab.errors import ReasonlabError
from reasonlab.plot.png import Image
from reasonlab.plot.style import model_colors
from reasonlab.runs.table import typed
from reasonlab.widgets.explorer.changed import ChangedTasks
from reasonlab.widgets.explorer.chart import Chart
from reasonlab.widgets.explorer.error_cost import ErrorCost
from reasonlab.widgets.explorer.filters import Filters
from reasonlab.widgets.explorer.groups import Groups, table_of
from reasonlab.widgets.explorer.pricing import Pricing
from reasonlab.widgets.explorer.reader import Reader
from reasonlab.widgets.explorer.views import Answer, LogView, RoutesView, SettingsView, View
from reasonlab.widgets.parts.frame import Frame, box, in_background, on_change, set_class, set_visible, styled, tag

MARGIN_POINTS = 5
_ALL = -1
_BY_TOTAL, _BY_MARGIN = "total cost", "margin"
_MOST_STRIPS = 4
_QUIET_S = 1.5
_CSS = files(__package__).joinpath("explorer.css").read_text("utf-8")


class Explorer(Frame):
    """A widget for reading recorded runs. It needs no key and calls no model.

    It opens with the setting to use, the frontier of score against cost, and the monthly bill. Drag the cost of a wrong
    answer to move all three. Runs with no prices are judged by a margin, runs with no scores open on cost against
    depth, and a log opens on its bill. Below, you can read or replay the runs of any task.

    Args:
        runs: Any table that `summarize` takes, or a log from `read_traffic`. It is not changed.
        error_cost: What a wrong answer costs, in dollars: one number, or with `by` a dict with one for each group. By
            default it starts at a guess, at which the pick scores near the best.
        calls: The calls a month, or with `by` a dict with each group's. By default, those of a log or a replay, or
            else 100,000.
        by: A column to split the runs by. Each group then has its own page, and an overview shows what `policy` picks.
            For a log or a replay it is `route` by default.
        background: Whether the kernel stays free during a replay. By default it does, except in Colab.

    Returns:
        The widget. Make it the last expression of a cell. A saved notebook keeps a static view of its results.

    Example:
        rl.Explorer(rl.example("nonobench"), error_cost=2, calls=10_000)
    """

    def __init__(
        self,
        runs: pd.DataFrame,
        *,
        error_cost: Amounts | None = None,
        calls: Amounts | None = None,
        by: str | None = None,
        background: bool | None = None,
    ) -> None:
        self._table = table = table_of(runs, by)
        self._groups = groups = Groups(table, error_cost, calls)
        runs = table.runs
        # A variant that all runs share is named once, and not in every label.
        shared = runs["variant"].iloc[0] if runs["variant"].nunique() == 1 and not table.is_traffic else ""
        runs = self._priced = typed(runs.assign(variant="")) if shared else runs
        self._refusal = ""  # why the prices on show cannot be applied
        self._saving: threading.Timer | None = None
        self._one_save = threading.Lock()  # or a slow one could end after a later one, and replace it
        self._image: Image | None = None
        self._is_quiet = False  # while the controls are being set to follow a change
        colors = model_colors(runs)
        self._reader = Reader(runs, background=in_background(background), is_traffic=table.is_traffic)
        self._changed_tasks = ChangedTasks(self._reader)
        self._filters = Filters(runs, self._filter)
        self._pricing = Pricing(runs, list(colors), self._reprice)
        self._chart = Chart(runs, colors, self._draw)
        self._error_cost = ErrorCost(self._set_error_cost)

        pages = [(name, group) for group, name in enumerate(groups.names)]
        pages = [(f"all {len(pages):,}, in an overview", _ALL), *pages] if len(pages) > 1 else pages
        self._page = styled(Dropdown(options=pages, description=groups.by.capitalize()), "rl-page")
        set_visible(self._page, table.by is not None)
        self._rule = ToggleButtons(options=(_BY_TOTAL, _BY_MARGIN), description="Pick by")
        self._margin = styled(BoundedFloatText(MARGIN_POINTS, max=100, step=1, description="Margin"), "rl-margin")
        self._margin.tooltip = "How many points below the best score is good enough"
        self._calls = styled(BoundedIntText(1, min=1, max=int(LARGEST), description="Calls a month"), "rl-calls")
        self._advice, self._bill = styled(HTML(), "rl-advice"), styled(HTML(), "rl-bill")
        self._plan, self._caveats = styled(HTML(), "rl-plan"), styled(HTML(), "rl-caveats")
        self._variant = styled(HTML(tag("small", f"Variant: {shared}") if shared else ""), "rl-caveats")

        folded = box("rl-row rl-fold", self._filters.count, self._filters.opener)
        rules = box("rl-row rl-rules", self._rule, self._margin)
        super().__init__(
            # Above the verdict, whose height changes, so that the slider stays under the pointer.
            self._page,
            self._error_cost.widget,
            self._advice,
            self._plan,
            box("rl-row rl-toolbar", self._chart.picker, folded),
            self._filters.panel,
            box(
                "rl-overview",
                self._chart.widget,
                box("rl-column rl-money", rules, self._calls, self._bill, self._pricing.widget),
            ),
            self._caveats,
            self._variant,
            box("rl-column rl-tasks", self._changed_tasks.widget, self._reader.widget),
            css=_CSS,
        )
        self.add_class("rl-explorer")

        self._filter()
        # An assumed price must not change the rule under someone who gave no cost of an error.
        if error_cost is None and isinstance(self._view, SettingsView) and not self._view.ladders:
            self._rule.value = _BY_MARGIN
        on_change(self._turn_page, self._page)
        on_change(self._judge, self._rule)
        on_change(self._set_margin, self._margin)
        on_change(self._set_calls, self._calls)
        on_change(self._save_soon, *self._reader.pickers)

    def close(self) -> None:
        # Also called when a half-built widget is collected.
        if hasattr(self, "_reader"):
            self._reader.stop()
            if self._saving:
                self._saving.cancel()
        super().close()

    @property
    def _group(self) -> int | None:
        return None if self._page.value == _ALL else int(self._page.value)

    def _reprice(self) -> None:
        try:
            self._priced, self._refusal = self._pricing.priced_runs(), ""
        except ReasonlabError as error:
            self._priced, self._refusal = self._pricing.runs, str(error)
        self._filter()

    def _filter(self) -> None:
        self._chosen = self._filters.applied_to(self._priced)
        self._whole: View = (LogView if self._table.is_log else RoutesView)(self._chosen, self._groups, None)
        self._turn_page()

    def _turn_page(self) -> None:
        group, view = self._group, self._whole
        runs = self._groups.rows(self._chosen, group)
        if group is not None and self._table.is_log:
            view = LogView(runs, self._groups, group)
        elif group is not None:
            view = SettingsView(runs, self._groups, group, self._whole if len(self._groups.values) > 1 else None)
        self._view: View | None = None if runs.empty else view
        if self._view:
            self._chart.offer(self._view)
        self._judge()
        self._changed_tasks.show(self._view.sample if isinstance(self._view, SettingsView) else None)
        self._reader.show(runs)

    def _set_error_cost(self, error_cost: float) -> None:
        self._groups.set_error_cost(self._group, error_cost)
        self._judge_by(_BY_TOTAL)

    def _set_margin(self) -> None:
        self._judge_by(_BY_MARGIN)

    def _judge_by(self, rule: str) -> None:
        if self._rule.value == rule:
            self._judge()
        else:
            self._rule.value = rule

    def _set_calls(self) -> None:
        if not self._is_quiet:
            self._groups.set_calls(self._group, self._calls.value)
            self._judge()

    def _obstacle(self) -> list[str]:
        """Why there can be no verdict, plot or bill, and what to do about it."""
        if self._refusal:
            return ["The assumed price cannot be applied.", self._refusal]
        return [] if self._view else ["No run matches the filters.", "Switch a model or a level back on."]

    def _judge(self) -> None:
        view, self._is_quiet = self._view, True
        self._calls.value = round(self._groups.calls_of(self._group))
        self._calls.description = f"Calls {self._groups.period(self._group)}"
        self._is_quiet = False
        is_priced = bool(view and not self._refusal and view.ladders)
        is_by_total = is_priced and (self._rule.value == _BY_TOTAL or self._group is None)
        self._margin_in_force = None if is_by_total else self._margin.value / 100
        set_visible(self._error_cost.widget, is_priced)
        set_visible(self._rule, is_priced and self._group is not None)
        set_visible(self._margin, isinstance(view, SettingsView) and view.sample.has("score"))
        set_class(self, "rl-by-total", is_by_total)
        if view and is_priced:
            self._show_error_cost(view)
        if obstacle := self._obstacle():
            self._answer = Answer(obstacle, tag("p", f"No bill. {' '.join(obstacle)}", "rl-quiet"), is_warning=True)
        elif view:
            self._answer = view.answer(self._margin_in_force)
        headline, *rest = self._answer.findings
        if is_by_total and self._groups.are_guesses(self._group):
            headline = f"Suppose a wrong answer costs {dollars(self._groups.error_cost_of(self._group))}. {headline}"
        self._findings = [headline, *rest]
        self._advice.value = _findings_html(self._findings, warning=self._answer.is_warning)
        self._bill.value, self._plan.value = self._answer.bill, self._answer.plan
        self._caveats.value = tag("p", " ".join(self._answer.caveats)) if self._answer.caveats else ""
        self._draw()

    def _show_error_cost(self, view: View) -> None:
        groups, group = self._groups, self._group
        if np.isnan(groups.error_costs).any():
            groups.error_costs[:] = float(f"{geometric_mean(each.starting_cost() for each in view.ladders):.2g}")
        differ = group is None and np.ptp(groups.error_costs) > 0
        hint = "A guess: drag or type yours" if groups.are_guesses(group) else ""
        if differ:
            hint = "The mean. All move in proportion"
        elif self._margin_in_force is not None:
            hint = "Drag to pick by total cost"
        strips = [] if differ or len(view.ladders) > _MOST_STRIPS else view.ladders
        error_cost = groups.error_cost_of(group)
        shown = float(f"{error_cost:.3g}") if differ else error_cost  # a mean has more digits than its box has room for
        self._error_cost.show(shown, view.ladders, hint, strips=strips)

    def _draw(self) -> None:
        if obstacle := self._obstacle():
            self._chart.say(obstacle[0])
        elif self._view:
            self._chart.show(self._view, self._margin_in_force, self._answer.pick)
        self._save_soon()

    def _save_soon(self) -> None:
        """The saved view needs a second drawing of the plot, so it waits until the clicking stops."""
        if self._saving:
            self._saving.cancel()
        if self._is_displayed:
            self._saving = threading.Timer(_QUIET_S, self._update_static)
            self._saving.daemon = True
            self._saving.start()

    def _terms(self) -> str:
        groups, group = self._groups, self._group
        terms = [f"{self._page.description}: {self._page.label}."] if self._table.by else []
        terms.append(f"For {plural(self._calls.value, 'call')} {groups.period(group)}.")
        if self._margin_in_force is None:
            mean = " on average" if group is None and np.ptp(groups.error_costs) > 0 else ""
            terms.append(f"A wrong answer costs {dollars(groups.error_cost_of(group))}{mean}.")
        elif self._answer.pick:
            terms.append(f"The margin is {points(self._margin_in_force)}.")
        if self._filters.narrowing:
            terms.append(f"Filtered to {self._filters.narrowing}.")
        if prices := self._pricing.in_words():
            terms.append(f"Assumed per million tokens: {'; '.join(prices)}.")
        return " ".join(terms)

    def _static_html(self) -> str:
        self._image = image = self._chart.image()
        plot = f'<div class="rl-chart"><div class="rl-picture">{image.html}</div></div>' if image else ""
        money = f'<div class="rl-money rl-bill">{tag("p", self._terms(), "rl-remarks")}{self._bill.value}</div>'
        parts = (
            f'<div class="rl-advice">{self._advice.value}</div><div class="rl-plan">{self._plan.value}</div>',
            f'<div class="rl-overview">{plot}{money}</div>',
            f'<div class="rl-caveats">{self._caveats.value}{self._variant.value}</div>',
            self._changed_tasks.static_html(),
            self._reader.static_html(),
            tag("p", "This is a saved view. Run the cell in Jupyter to use the controls.", "rl-remarks"),
        )
        return f'<div class="rl-saved-explorer">{"".join(parts)}</div>'

    def _static_bundle(self) -> dict[str, str]:
        """With words for an export that shows no HTML, as LaTeX does not."""
        said = [*self._findings, *self._answer.caveats, self._terms()]
        return super()._static_bundle() | {"text/plain": textwrap.fill(" ".join(said), 90)}

    def _ipython_display_(self) -> None:
        super()._ipython_display_()
        self._display_plot(update=False)

    def _update_static(self) -> None:
        with self._one_save:
            super()._update_static()
            if self._is_displayed:
                self._display_plot(update=True)

    def _display_plot(self, *, update: bool) -> None:
        """Such an export takes one format of an output, so the plot needs an output too. A page hides that one."""
        bundle: dict[str, Any] = {"text/html": f'<div class="{self._static_id}"></div>'}
        if self._image:
            bundle["image/png"] = self._image.base64
        display(bundle, raw=True, display_id=f"{self._static_id}-plot", update=update)  # type: ignore[no-untyped-call]


def _findings_html(findings: list[str], *, warning: bool) -> str:
    headline, *rest = findings
    tone = "rl-warn" if warning else "rl-live"
    return f'<div class="{tone}"><p class="rl-verdict">{tag("b", headline)}</p>{tag("p", " ".join(rest))}</div>'
