"""One task's runs as plain HTML, for a saved notebook."""

from collections.abc import Mapping

from reasonlab.display.wording import amount, percent
from reasonlab.widgets.parts.frame import tag
from reasonlab.widgets.parts.snapshot import Snapshot

_MOST_CHARACTERS = 2000


def runs_html(by_level: Mapping[str, Snapshot]) -> str:
    return f'<div class="rl-saved-runs">{"".join(_run(level, run) for level, run in by_level.items())}</div>'


def _run(level: str, run: Snapshot) -> str:
    measures = {"latency_s": run.seconds, "output_tokens": run.output_tokens, "cost_usd": run.cost_usd}
    result = "" if run.score is None else {0.0: "✗ wrong", 1.0: "✓ right"}.get(run.score, percent(run.score))
    facts = [result, run.state, *(amount(value, name) for name, value in measures.items() if value is not None)]
    parts = [f"<p>{tag('b', level)} {tag('span', ', '.join(filter(None, facts)))}</p>"]
    if run.steps:
        parts.append(f'<small>Steps</small><div class="rl-step-list">{run.steps}</div>')
    for title, text in (("Reasoning", "" if run.steps else run.reasoning), ("Answer", run.answer)):
        if text:
            parts.append(tag("small", title) + tag("div", _clipped(text), "rl-saved-text"))
    return f"<div>{''.join(parts)}</div>"


def _clipped(text: str) -> str:
    left_out = len(text) - _MOST_CHARACTERS
    return text if left_out <= 0 else f"{text[:_MOST_CHARACTERS]}\n[… {left_out:,} more characters]"
