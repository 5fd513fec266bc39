"""The recommendation and the projected bill, as HTML."""

import math
from collections.abc import Callable
from html import escape

import pandas as pd

from reasonlab.analysis import Setting, project, recommend
from reasonlab.errors import ReasonlabError
from reasonlab.plot.style import line_names
from reasonlab.runs.setting import settings_of
from reasonlab.widgets.parts.frame import tag
from reasonlab.wording import amount, dollars


def advice_and_bill(runs: pd.DataFrame, calls: int) -> tuple[str, str]:
    """Each says why, where these runs cannot give it."""
    try:
        pick = recommend(runs)
    except ReasonlabError as error:
        return tag("p", f"No recommendation. {error}", "rl-quiet"), _bill(runs, calls, None)
    answer, *rest = pick.sentences()
    return tag("p", answer, "rl-verdict") + tag("p", " ".join(rest)), _bill(runs, calls, pick.setting)


def _bill(runs: pd.DataFrame, calls: int, pick: Setting | None) -> str:
    try:
        table = project(runs, calls)
    except ReasonlabError as error:
        return tag("p", f"No bill. {error}", "rl-quiet")
    if pick:  # first, so that it is in view however long the table
        elsewhere = (table["model"] != pick.model) | (table["variant"] != pick.variant)
        table = pd.concat([table[~elsewhere], table[elsewhere]])
    settings, priced = settings_of(table), table["cost_usd"].notna().any()
    columns = ["cost_usd", "cost_low", "cost_high"] if priced else ["time_s", "time_low", "time_high"]
    say: Callable[[float], str] = dollars if priced else lambda seconds: amount(seconds, "latency_s")
    rows, line = [], None
    for setting, name, (middle, low, high) in zip(
        settings, line_names(settings), table[columns].to_numpy(), strict=True
    ):
        if line != (line := (setting.model, setting.variant)):
            rows.append(f'<tr><th colspan="3">{escape(name)}</th></tr>')
        total = "unknown" if math.isnan(middle) else say(middle)
        spread = "" if math.isnan(low) else f"{say(low)} to {say(high)}"
        cells = tag("td", setting.effort + " ★" * (setting == pick)) + tag("td", total) + tag("td", spread)
        rows.append(f'<tr class="rl-pick">{cells}</tr>' if setting == pick else f"<tr>{cells}</tr>")
    titles = ("Setting", "Bill a month" if priced else "Model time a month", "95% range")
    remarks = dict.fromkeys(each for note in table["note"] for each in note.split("; ") if each)
    notes = [
        "★ Recommended." if pick else "",
        "" if priced else "These runs have no price: assume one to see a bill.",
        f"For some or all settings: {'; '.join(remarks)}." if priced and remarks else "",
    ]
    heading = "".join(tag("th", title) for title in titles)
    grid = f"<table><thead><tr>{heading}</tr></thead>{''.join(rows)}</table>"
    scroller = f'<div tabindex="0" data-lm-suppress-shortcuts>{grid}</div>'
    return scroller + tag("p", " ".join(filter(None, notes)), "rl-remarks")
