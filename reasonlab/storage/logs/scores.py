"""Which of a log's scorers gives `score`."""

from collections import defaultdict

from reasonlab.display.wording import listing
from reasonlab.errors import notify
from reasonlab.storage.logs.run import Log


def choose_scores(logs: list[Log]) -> list[str]:
    """Give each run its `score` and `grader`. Returns the scorers that need a column of their own."""
    suites = defaultdict(list)
    for log in logs:
        if log.runs:
            suites[log.runs[0].suite].append(log)
    kept: dict[str, None] = {}
    notices: dict[str, None] = {}
    for suite, own in suites.items():
        usable = [_from_0_to_1(log) for log in own]
        for log, candidates in zip(own, usable, strict=True):
            # One that every log of the task has comes first, so that their scores can be compared.
            shared = [name for name in usable[0] or candidates if all(name in each for each in usable if each)]
            chosen = next(iter(shared if candidates and shared else candidates), None)
            _apply(log, chosen)
            if (names := _scorers(log)) not in ([], [chosen]):
                kept |= dict.fromkeys(names)
                notices[_notice(suite, chosen, names)] = None
    for notice in filter(None, notices):
        notify(notice)
    return list(kept)


def _scorers(log: Log) -> list[str]:
    return list(dict.fromkeys(name for run in log.runs for name in run.scores))


def _from_0_to_1(log: Log) -> list[str]:
    usable = []
    for name in _scorers(log):
        values = [value for run in log.runs if (value := run.scores.get(name)) is not None]
        if values and min(values) >= 0 and max(values) <= 1:
            usable.append(name)
    return usable


def _apply(log: Log, scorer: str | None) -> None:
    for run in log.runs:
        if scorer and run.cells["status"] != "error" and run.scores.get(scorer) is not None:
            run.cells |= {"score": run.scores[scorer], "grader": f"{log.tool}({scorer})"}


def _notice(suite: str, chosen: str | None, names: list[str]) -> str:
    if (chosen, names) == ("assertions", ["assertions", "pass"]):  # as in every promptfoo file
        return ""
    where, columns = f"In {suite}" if suite else "Here", listing([f"score_{name}" for name in names], limit=8)
    if chosen is None:
        return f"{where}, no scorer gives numbers from 0 to 1, so `score` is empty. Make one from {columns}."
    return f"{where}, `score` comes from {chosen!r}. To use another scorer, copy its column to `score`: {columns}."
