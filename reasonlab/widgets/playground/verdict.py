"""Which cell answers the playground's question: the cheapest one that is right."""

from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import NamedTuple

from reasonlab.analysis.choice.caveats import MAY_NOT_BE_FREE
from reasonlab.display.wording import amount, plural
from reasonlab.runs.replays import LOGGED
from reasonlab.runs.reviews import AGREED
from reasonlab.widgets.parts.snapshot import Row
from reasonlab.widgets.playground.place import Place

# Where no right cell has a price, time stands in for cost, and then length.
_BEST_BY = {"cost_usd": "cheapest", "latency_s": "fastest", "output_tokens": "shortest"}

Answers = Mapping[Place, Sequence[Row]]  # each cell's runs that have a reply


class Verdict(NamedTuple):
    sentence: str = ""
    place: Place | None = None
    badge: str = ""


def verdict_of(answers: Answers) -> Verdict:
    """A cell is right if all its graded runs are, and costs their mean."""
    scores = {place: [row["score"] for row in rows if row.get("score") is not None] for place, rows in answers.items()}
    right = [place for place, own in scores.items() if own and min(own) >= 1]
    if not right:
        return Verdict(_none_is_right([score for own in scores.values() for score in own]))
    of_right = [row for place in right for row in answers[place]]
    for measure, best in _BEST_BY.items():
        if measure == "latency_s" and any(row.get("replay_role") == LOGGED for row in of_right):
            continue  # a time in production is not like a replay's
        known = [place for place in right if all(row.get(measure) is not None for row in answers[place])]
        if not known:
            continue
        means = {place: fmean(row[measure] for row in answers[place]) for place in known}
        place = min(known, key=means.__getitem__)
        runs = len(scores[place])
        evidence = "in its one run" if runs == 1 else f"on average, right in all {runs} runs"
        sentence = f"{best.capitalize()} right: {place}, {amount(means[place], measure)} {evidence}."
        if unknown := len(right) - len(known):
            what = "price" if measure == "cost_usd" else "such figure"
            sentence += f" This leaves out {plural(unknown, 'right cell')} with no {what}."
        if measure == "cost_usd" and any(map(_is_unconfirmed_free, answers[place])):
            sentence += f" {MAY_NOT_BE_FREE}"
        if any(row.get("reviewed_by") == AGREED for row in of_right):
            sentence += " The answers all agree, so nobody checked that they are right."
        return Verdict(sentence, place, f"{best} right")
    return Verdict(f"{plural(len(right), 'right cell')}, with no cost, time or tokens to compare.")


def _is_unconfirmed_free(row: Row) -> bool:
    return bool(row["cost_usd"] == 0 and row.get("output_tokens") != 0 and row.get("cost_source") != "assumed")


def _none_is_right(scores: list[float]) -> str:
    if not scores:
        return ""
    return "No cell is right in every run." if max(scores) >= 1 else "No cell is right."
