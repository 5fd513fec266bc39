"""A run in a few lines: its answer, whether that is right, and its tokens, time and cost."""

import re
from html import escape

from reasonlab.display.wording import dollars, plural, shorten
from reasonlab.widgets.parts.frame import tag
from reasonlab.widgets.parts.markup import to_inline_html
from reasonlab.widgets.parts.snapshot import Snapshot

SHORT_ANSWER, LONGEST_GIST, STREAMED_TAIL = 120, 300, 24  # characters
_MARKS = {0.0: ("✗", "wrong", "bad"), 1.0: ("✓", "right", "good")}


def cell_html(run: Snapshot) -> str:
    figures = " ".join(tag("span", each) for each in _figures(run))
    remarks = [tag("small", ", ".join(run.remarks))] if run.remarks else []
    remarks += [tag("small", run.setback, "rl-setback")] if run.setback else []
    badge = run.badge and tag("b", f"★ {run.badge}", "rl-best-badge")
    return (
        f'<div class="rl-cell-text rl-{_tone(run)}"><div class="rl-gist">{_mark(run)}{_state(run)}{_gist(run)}</div>'
        f'<div class="rl-cell-figures">{figures} {" ".join(remarks)}</div>{badge}</div>'
    )


def _tone(run: Snapshot) -> str:
    if run.score is not None:
        return _MARKS[run.score][2] if run.score in _MARKS else "warn"
    return "quiet" if run.state == "done" else run.tone


def _mark(run: Snapshot) -> str:
    if run.score is None:
        return ""
    sign, word, _ = _MARKS.get(run.score, (f"{run.score:.0%}", f"score {run.score:.2g}", ""))
    return f'<b class="rl-mark" role="img" aria-label="{word}">{sign}</b> '


def _state(run: Snapshot) -> str:
    return "" if run.state == "done" else tag("i", run.state) + " "


def _gist(run: Snapshot) -> str:
    """The newest words of a stream; else what the grader took the answer to be; else its opening or conclusion."""
    if run.growing and (text := run.answer or run.reasoning):
        return tag("small", " ".join(text[-STREAMED_TAIL:].split()))
    if run.is_call:
        return tag("span", shorten(run.answer, LONGEST_GIST))
    if run.final_answer:
        is_latex = re.search(r"\\[a-zA-Z]|\^", run.final_answer) and not re.search(r"\$|\\[(\[]", run.final_answer)
        return f"<b>{to_inline_html(f'${run.final_answer}$' if is_latex else run.final_answer)}</b>"
    if run.state == "stopped" or (run.tone == "quiet" and not run.answer):
        return ""
    if not run.answer.strip():
        return tag("small", run.about_answer[:LONGEST_GIST])
    *earlier, last = re.split(r"\n\s*\n", run.answer.strip())
    if earlier and len(run.answer) > SHORT_ANSWER:
        return "… " + _opening(last)
    return _opening(run.answer)


def _opening(text: str) -> str:
    words = " ".join(text[: 4 * LONGEST_GIST].split())
    return to_inline_html(words) if len(words) <= LONGEST_GIST else escape(words[:LONGEST_GIST]) + "…"


def _figures(run: Snapshot) -> list[str]:
    about = "≈" if run.growing else ""
    figures = [] if run.output_tokens is None else [about + plural(round(run.output_tokens), "token")]
    figures += [] if run.seconds is None else [f"{run.seconds:,.1f} s"]
    if run.cost_usd is not None:
        return [*figures, about + dollars(run.cost_usd)]
    return [*figures, run.cost_note.removeprefix("self-hosted, ")] if run.cost_note else figures
