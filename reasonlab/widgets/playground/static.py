"""A playground's results as plain HTML. Viewers may drop the styles, so it reads well without them."""

from collections.abc import Mapping

from reasonlab.widgets.parts.frame import tag
from reasonlab.widgets.parts.snapshot import Snapshot
from reasonlab.widgets.playground.cell import cell_html
from reasonlab.widgets.playground.grid import columns_of, levels_of
from reasonlab.widgets.playground.place import Place

SHOWN_CHARACTERS = 4000  # of each text


def static_view(asked: Mapping[str, str | None], verdict: str, runs: Mapping[Place, Snapshot], plot: str) -> str:
    question = "".join(f"<p><b>{name}:</b> {tag('span', _cut(text))}</p>" for name, text in asked.items() if text)
    question += verdict and f"<p>{tag('b', verdict)}</p>"
    texts = "".join(_texts(place, run) for place, run in runs.items() if run.reasoning or run.answer)
    return f'<div class="rl-saved">{question}<div class="rl-saved-stage">{_table(runs)}{plot}</div>{texts}</div>'


def _table(runs: Mapping[Place, Snapshot]) -> str:
    columns = columns_of(runs)
    rows = ["".join(tag("th", name) for name in ("Model", *columns))]
    for model in dict.fromkeys(place.model for place in runs):
        if levels_of(model, runs) == ["auto"]:
            cells = [f'<td colspan="{len(columns)}">{cell_html(runs[Place(model, "auto")])}</td>']
            rows.append(tag("th", f"{model} (auto)") + cells[0])
        else:
            places = [Place(model, level) for level in columns]
            cells = [f"<td>{cell_html(runs[place]) if place in runs else ''}</td>" for place in places]
            rows.append(tag("th", model) + "".join(cells))
    return "<table>" + "".join(f"<tr>{row}</tr>" for row in rows) + "</table>"


def _texts(place: Place, run: Snapshot) -> str:
    parts = {"Reasoning": run.reasoning, "Answer": run.answer}
    body = "".join(tag("b", name) + tag("pre", _cut(text)) for name, text in parts.items() if text)
    return f"<details>{tag('summary', place)}{body}</details>"


def _cut(text: str) -> str:
    """Both ends are kept, since the conclusion is at the far one."""
    left_out, half = len(text) - SHOWN_CHARACTERS, SHOWN_CHARACTERS // 2
    return text if left_out <= 0 else f"{text[:half]}\n[{left_out:,} characters left out]\n{text[-half:]}"
