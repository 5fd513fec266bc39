"""The TraceViewer's parts, as HTML.

An untrusted notebook shows the saved view with no style sheet. So `rl-unstyled` marks the words that it then needs,
which the sheet hides, and `rl-styled` what only the sheet shows.
"""

from html import escape

from reasonlab.analysis.depth.probes import ProbedRun
from reasonlab.display.wording import amount, dollars, percent, shorten
from reasonlab.tasks.preview import prompt_html, readable
from reasonlab.widgets.parts.frame import tag
from reasonlab.widgets.trace.reading import Reading

_TONES = {"right": "rl-good", "wrong": "rl-bad", "partly right": "rl-warn"}
_SIGNS = {"right": " ✓", "wrong": " ✗"}
_LONGEST_LABEL = 40
_KEY = tag("small", "A passage has the colour of the answer at its end. It is underlined if it changed the answer.")
_ARROW, _OPENING, _CLOSING = (tag("span", words, "rl-unstyled") for words in (" → ", " [answer here: ", "] "))


def question(reading: Reading) -> str:
    asked = prompt_html(reading.probed.question, reading.run.get("attachments"))
    expected = reading.probed.about.get("expected")
    return asked + (tag("small", f"Expected: {readable(str(expected))}") if expected else "")


def strip(run: ProbedRun, at: int | None = None) -> str:
    """A cell for each cut. Neighbours with the same answer are joined."""
    cells = []
    for stretch in run.stretches:
        label = escape(_label(run, stretch.start))
        classes = _tone(run, stretch.start) + (" rl-current" if at in stretch else "")
        inside = f'<b>{label}</b><i data-sign="{_SIGNS.get(run.stops[stretch.start].verdict, "")}"></i>'
        cells.append(f'<span class="{classes}" style="flex: {len(stretch)} 0 0" title="{label}">{inside}</span>')
    heading = tag("span", "The answers in order: ", "rl-unstyled")
    return f'<div class="rl-trace-strip">{heading}{_ARROW.join(cells)}</div>'


def pane(reading: Reading, stops: range) -> str:
    """The element that scrolls is made anew with its text, so that it always starts at the cut."""
    return f'<div class="rl-trace-pane">{text(reading, stops)}</div>'


def text(reading: Reading, stops: range) -> str:
    """The passages that end at these stops. Each has its stop's colour, and a new answer is shown after it."""
    run, passages = reading.probed, reading.passages()
    changes, parts = {stretch.start for stretch in run.stretches}, []
    for number in stops:
        if passages[number]:
            turning = " rl-turning" if number in changes and _both_answered(run, number) else ""
            parts.append(tag("span", passages[number], f"rl-passage {_tone(run, number)}{turning}"))
        if number in changes:
            settled = ", and it stays" if number == run.settled and number < len(run.stops) - 1 else ""
            chip = _OPENING + escape(_label(run, number) + settled) + _CLOSING
            parts.append(f'<b class="rl-chip {_tone(run, number)}">{chip}</b>')
    return f'<div class="rl-passages" style="white-space: pre-wrap">{"".join(parts)}</div>'


def cut_line(run: ProbedRun, at: int) -> str:
    left = run.tokens - run.stops[at].tokens
    return tag("span", f"Stopped here. {left:,} more tokens of thinking follow." if left else "The end of the trace")


def panel(reading: Reading, at: int) -> str:
    """What the model answers at one stop, and what it has spent by then."""
    run = reading.probed
    stop, last = run.stops[at], run.stops[-1]
    seconds, all_seconds = reading.seconds_to(stop), reading.seconds_to(last)
    cost, all_cost = reading.dollars_to(stop), reading.dollars_to(last)
    figures = {
        "Confidence": "not given" if stop.confidence is None else _probability(stop.confidence),
        "Thinking": f"{stop.tokens:,} of {run.tokens:,} tokens",
        "Time": "not measured",
        "Cost": "no price",
    }
    if seconds is not None and all_seconds is not None:
        figures["Time"] = f"about {amount(seconds, 'latency_s')} of {amount(all_seconds, 'latency_s')}"
    if cost is not None and all_cost is not None:
        assumed = " (assumed)" if reading.run.get("cost_source") == "assumed" else ""
        figures["Cost"] = f"{dollars(cost)} of {dollars(all_cost)}{assumed}"
    verdict = "" if stop.failed or stop.score is None else tag("span", stop.verdict, "rl-badge")
    return (
        f'<div class="rl-said {_tone(run, at)}">{tag("small", "Stopped here, it answers")}'
        f"<p>{tag('b', run.shown(stop))}{verdict}</p></div>"
        f"<dl>{''.join(tag('dt', name) + tag('dd', value) for name, value in figures.items())}</dl>"
        f"{tag('p', run.finding(), 'rl-finding')}{_KEY}"
    )


def whole(reading: Reading, name: str) -> str:
    """For a page with no slider."""
    run = reading.probed
    return (
        f'<div class="rl-trace-question">{tag("b", f"{name}: ")}{question(reading)}</div>'
        f"{strip(run)}{tag('p', run.finding(), 'rl-finding')}"
        f'<div class="rl-whole-trace" style="max-height: 340px; overflow: auto">'
        f"{text(reading, range(len(run.stops)))}</div>"
        f'<div class="rl-styled" style="display: none">{_KEY}</div>'
    )


def _label(run: ProbedRun, number: int) -> str:
    stop = run.stops[number]
    return shorten(run.shown(stop), _LONGEST_LABEL) + _SIGNS.get(stop.verdict, "")


def _both_answered(run: ProbedRun, number: int) -> bool:
    """Whether this stop and the one before it were both answered. Only then can a change between them be seen."""
    return number > 0 and not run.stops[number - 1].failed and not run.stops[number].failed


def _tone(run: ProbedRun, number: int) -> str:
    """With no scores, the final answer is told from the others."""
    stop = run.stops[number]
    if stop.score is not None:
        return _TONES[stop.verdict]
    return "rl-live" if not stop.failed and run.same(stop, run.stops[-1]) else "rl-undecided"


def _probability(value: float) -> str:
    if value > 0.995:
        return "over 99%"
    return "under 1%" if value < 0.005 else percent(value)
