"""Write a report. Both formats are made from the same blocks, and neither needs a kernel."""

import base64
import gzip
import tempfile
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import nbformat
import pandas as pd
from nbformat import v4

from reasonlab.errors import InputError
from reasonlab.plot.plane import CROWDED_FROM
from reasonlab.plot.png import Image, render_image
from reasonlab.report.facts import Facts
from reasonlab.report.sections import OUTLINE, TEMPLATES, TITLE, plots_of, render
from reasonlab.runs.setting import IS_OUTDATED, SettingLike, with_settings_apart
from reasonlab.runs.table import TYPES, misfits
from reasonlab.storage.files import replacing, save

DPI = 130
# The room in inches for a plot on a page, which is the width of A4 within its margins, and on a phone.
_PAGE, _PHONE = (7.0, 4.7), (3.7, 5.2)
_CROWDED_PAGE = (7.0, 7.6)  # for the lines of many models
_PAGE_DPI, _PHONE_DPI = 180, 200
_NEVER_READ = ("judge_reason", "grader_spec")  # by any section or plot

_SETUP = '''\
# Sets `runs` to the table behind this report, which is packed below. Running it again needs reasonlab, and no key.
import base64, gzip, pathlib, tempfile

import reasonlab as rl
from reasonlab.report import section

options = {options!r}
packed = """
{packed}
"""
with tempfile.TemporaryDirectory() as folder:
    file = pathlib.Path(folder, "runs.jsonl")
    file.write_bytes(gzip.decompress(base64.b64decode(packed)))
    runs = rl.load(file)'''


class Block(NamedTuple):
    name: str
    code: str  # what shows it again in a notebook
    html: str = ""
    image: Image | None = None
    phone_image: Image | None = None


def write_report(
    runs: pd.DataFrame,
    path: str | Path,
    *,
    title: str = TITLE,
    calls_per_month: float | None = None,
    margin: float = 0.05,
    baseline: SettingLike | None = None,
    price_note: str | None = None,
) -> Path:
    """Write a cost report: the recommendation, the bill, the plots, every setting, sample traces and the caveats.

    Where a hard `max_tokens` would have saved money for a small loss of score, a section says how much.

    Args:
        runs: A runs table. Parts that it has no data for are left out, or say what is missing.
        path: Where to write. A name that ends in `.html` gives one offline page, which also suits a phone and A4
            paper. `.ipynb` gives a notebook that holds its outputs and the runs behind them, without any
            column of your own.
        title: The report's heading.
        calls_per_month: The volume to bill for. By default, the bill is for 1,000 calls.
        margin: How far below the best score is good enough, from 0 to 1, as in `recommend`.
        baseline: The setting to measure the saving against, as `(model, effort)`. By default, the best one.
        price_note: A sentence on where your prices came from, shown beside the money.

    Returns:
        The path of the file.

    Example:
        rl.write_report(rl.example("nonobench"), "report.html", calls_per_month=10_000)
    """
    target = Path(path).expanduser()
    if target.suffix.lower() not in (".html", ".ipynb"):
        raise InputError(f"A report is written as .html or .ipynb, not {target.name!r}.")
    facts = Facts(runs, calls_per_month, margin, baseline, price_note)
    as_page = target.suffix.lower() == ".html"
    parts = {heading: _blocks(facts, name, title, as_page=as_page) for heading, name in OUTLINE.items()}
    parts = {heading: blocks for heading, blocks in parts.items() if blocks}
    if as_page:
        text = TEMPLATES.get_template("page.html").render(title=title, parts=parts)
    else:
        options = {
            "title": str(title),
            "calls_per_month": calls_per_month and float(calls_per_month),
            "margin": float(margin),
            "baseline": baseline and tuple(map(str, baseline)),
            "price_note": price_note and str(price_note),
        }
        text = _notebook(runs, parts, options)
    with replacing(target) as draft:
        draft.write_text(text, "utf-8")
    return target


def _blocks(facts: Facts, name: str, title: str, *, as_page: bool) -> list[Block]:
    if name == "plots":
        return [_plot(facts, plot, options, as_page=as_page) for plot, options in plots_of(facts).items()]
    html = render(facts, name, title).html
    if name == "limits" and "<table>" not in html:  # no limit would save money
        return []
    return [Block(name, f"section(runs, {name!r}, **options)", html=html)]


def _plot(facts: Facts, name: str, options: dict[str, Any], *, as_page: bool) -> Block:
    code = f"rl.plot.{name}(runs{''.join(f', {key}=options[{key!r}]' for key in options)});"
    draw = partial(render_image, name, facts.runs, **options)
    if as_page:
        page = _CROWDED_PAGE if name == "tradeoff" and facts.sample.size >= CROWDED_FROM else _PAGE
        return Block(name, code, image=draw(dpi=_PAGE_DPI, room=page), phone_image=draw(dpi=_PHONE_DPI, room=_PHONE))
    return Block(name, code, image=draw(dpi=DPI))


def _notebook(runs: pd.DataFrame, parts: dict[str, list[Block]], options: dict[str, Any]) -> str:
    """Users' and models' text appears only packed or in escaped outputs, never in Markdown or code."""
    new: Any = v4
    folded = {"jupyter": {"source_hidden": True}}
    cells = [new.new_code_cell(_SETUP.format(options=options, packed=_packed(runs)), metadata=folded)]
    for heading, blocks in parts.items():
        cells += [new.new_markdown_cell(f"## {heading}")] if heading else []
        for block in blocks:
            shown = {"text/html": block.html}
            if block.image:  # the HTML is for the alt text, which Jupyter gives no bare PNG
                shown = {"text/html": block.image.html, "image/png": block.image.base64}
            output = new.new_output("display_data", shown | {"text/plain": f"<report section: {block.name}>"})
            cells.append(new.new_code_cell(block.code, outputs=[output], metadata=folded))
    for count, cell in enumerate((cell for cell in cells if cell.cell_type == "code"), 1):
        cell.execution_count = count
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    notebook = new.new_notebook(cells=cells, metadata={"kernelspec": kernel, "language_info": {"name": "python"}})
    return str(nbformat.writes(notebook))  # type: ignore[no-untyped-call]


def _used_columns(runs: pd.DataFrame) -> pd.DataFrame:
    """The runs to pack into a notebook, without the user's own columns or those that no section reads.

    Packed data cannot be seen or searched, so anything extra would be shared without the user knowing.
    """
    if "system" in runs and "variant" in runs:  # it is not packed, so the variants must tell an edited one apart
        runs = with_settings_apart(runs)
    unused = {*_NEVER_READ, *misfits(runs)}
    return runs[[name for name in runs if name in (*TYPES, IS_OUTDATED) and name not in unused]].reset_index(drop=True)


def _packed(runs: pd.DataFrame) -> str:
    with tempfile.TemporaryDirectory() as folder:
        data = save(_used_columns(runs), Path(folder, "runs.jsonl")).read_bytes()
    return base64.encodebytes(gzip.compress(data, mtime=0)).decode().strip()
