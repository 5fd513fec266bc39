"""How long each setting lasted in a race."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FixedLocator

from reasonlab.analysis.choice.verdict import Verdict
from reasonlab.analysis.racing.drops import round_ends
from reasonlab.analysis.racing.result import Race
from reasonlab.analysis.samples.sample import Sample
from reasonlab.display.wording import amount, plural
from reasonlab.errors import InputError
from reasonlab.plot.canvas import add_heading
from reasonlab.plot.notes import provenance
from reasonlab.plot.rows import Rows
from reasonlab.plot.style import Colors, blend
from reasonlab.runs.setting import settings_of

_OUTCOMES = {
    "": "lasted",
    "worse": "fell behind",
    "costlier": "a cheaper one is as good",
    "not worth it": "not worth more runs",
    "unpriced": "no price",
    "unsupported": "unsupported",
    "failed": "calls failed",
}


def race(result: Race, *, colors: Colors | None = None, title: bool = True, ax: Axes | None = None) -> Axes:
    """Plot a race: how many tasks each setting was given, what it scored and spent on them, and why it left.

    Args:
        result: What `tune` returned.
        colors: A colour for each model, as from `model_colors`.
        title: Whether to draw the title and the notes under it.
        ax: The axes to draw on. By default, those of a new figure.

    Returns:
        The axes. `get_label()` gives their alt text.

    Example:
        rl.plot.race(rl.tune(rl.read_tasks("tasks.csv"), "local/smollm3-3b"))
    """
    if not isinstance(result, Race):
        raise InputError(f"plot.race draws the result of tune(...), not a {type(result).__name__}.")
    verdict = Verdict.of(result.recommendation) if result.recommendation else Verdict(None)
    pick = verdict.pick
    table = result.standings.assign(picked=[setting == pick for setting in settings_of(result.standings)])
    table = table.assign(lasted=table["rule"] == "")
    table = table.sort_values(["picked", "lasted", "tasks", "score"], ascending=False, kind="stable")
    settings = settings_of(table)
    remarks = [
        ("" if np.isnan(score) else f"{score:.0%} for {amount(spent, result.cost_measure)}: ")
        + (verdict.title if picked else _OUTCOMES[rule])
        for score, spent, picked, rule in zip(
            table["score"], table["spent"], table["picked"], table["rule"], strict=True
        )
    ]
    rows = Rows(settings, [setting.model for setting in settings], remarks, colors, ax)
    faces = [
        color if lasted else blend(color, "white", 0.55)
        for color, lasted in zip(rows.colors, table["lasted"], strict=True)
    ]
    rows.add_bars(np.zeros(len(table)), table["tasks"].to_numpy(dtype=float), faces, "tasks")
    rows.set_x("Tasks run (a line marks the end of a round)", result.task_count)
    rows.ax.xaxis.set_major_locator(FixedLocator([0, *round_ends(result.task_count)]))
    for text in rows.ax.texts:
        if pick and text.get_position()[1] == 0:
            text.set_fontweight("bold")
    notes = [
        result.spending(),
        *provenance(Sample(result.runs), result.cost_measure),
        f"It stopped early: {result.stopped}." if result.stopped else "",
        "Dropping is a heuristic. Scores on different numbers of tasks do not compare.",
    ]
    shows = f"{table['lasted'].sum()} of {plural(len(table), 'setting')} lasted. {result.sentences()[0]}"
    add_heading(rows.ax, "The race", settings, notes, rows.width_share, shows=shows, is_drawn=title)
    return rows.ax
