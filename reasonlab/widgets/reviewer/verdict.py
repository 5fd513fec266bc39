"""What the marks so far say about the settings."""

import pandas as pd

from reasonlab.analysis import recommend, summarize
from reasonlab.display.wording import listing, percent
from reasonlab.errors import InputError
from reasonlab.runs.setting import settings_of
from reasonlab.widgets.parts.frame import tag

MOST_ROUTES = 12


def verdict_html(runs: pd.DataFrame) -> str:
    """A line for each route, or one for the whole table."""
    if not {"model", "effort"} <= set(runs.columns):
        return ""
    if "route" not in runs or runs["route"].nunique() < 2:
        return f"<p>{_verdict(runs)}</p>"
    routes = list(runs.groupby("route", dropna=False, observed=True))
    lines = [f"<p>{tag('b', route)} {_verdict(own)}</p>" for route, own in routes[:MOST_ROUTES]]
    if len(routes) > MOST_ROUTES:
        lines.append(tag("p", "For the other routes, pass `.runs` to policy."))
    return "".join(lines)


def _verdict(runs: pd.DataFrame) -> str:
    if runs["score"].isna().all():
        return tag("span", "No task is scored yet.")
    try:
        pick = recommend(runs)
    except InputError as error:  # such as a table with no costs
        return tag("span", _scores(runs) or error)
    badge = (
        tag("span", "settled", "rl-badge rl-good")
        if pick.settled
        else tag("span", "so far, not settled", "rl-badge rl-warn")
    )
    return f"{badge} {tag('span', pick.headline())}"


def _scores(runs: pd.DataFrame) -> str:
    try:
        summary = summarize(runs).dropna(subset="score").sort_values("score", ascending=False)
    except InputError:
        return ""
    scores = [f"{name} {percent(score)}" for name, score in zip(settings_of(summary), summary["score"], strict=True)]
    return f"Scores so far: {listing(scores, limit=5)}."
