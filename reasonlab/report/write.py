"""Write a report. Both formats are made from the same blocks, and neither needs a kernel."""

import base64
import gzip
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

import nbformat
import pandas as pd
from nbformat import v4

from reasonlab.errors import InputError
from reasonlab.plot.png import render_png
from reasonlab.report.facts import Facts
from reasonlab.report.sections import OUTLINE, TEMPLATES, TITLE, plots_of, render
from reasonlab.runs.setting import SettingLike
from reasonlab.storage.files import replacing, save

DPI = 130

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
    png: str = ""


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
    """Write a cost report: `.html` as one offline page, or `.ipynb` with its outputs and its data.

    `calls_per_month` sizes the bill, which is otherwise for 1,000 calls. `margin` and `baseline` go to `recommend`.
    `price_note` is a sentence on where your prices came from, shown beside the money.
    """
    target = Path(path).expanduser()
    if target.suffix.lower() not in (".html", ".ipynb"):
        raise InputError(f"A report is written as .html or .ipynb, not {target.name!r}.")
    facts = Facts(runs, calls_per_month, margin, baseline, price_note)
    parts = {heading: _blocks(facts, name, title) for heading, name in OUTLINE.items()}
    parts = {heading: blocks for heading, blocks in parts.items() if blocks}
    if target.suffix.lower() == ".html":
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


def _blocks(facts: Facts, name: str, title: str) -> list[Block]:
    if name != "plots":
        return [Block(name, f"section(runs, {name!r}, **options)", html=render(facts, name, title).html)]
    return [
        Block(
            plot,
            f"rl.plot.{plot}(runs{''.join(f', {key}=options[{key!r}]' for key in options)});",
            png=base64.b64encode(render_png(plot, facts.runs, dpi=DPI, **options)).decode(),
        )
        for plot, options in plots_of(facts).items()
    ]


def _notebook(runs: pd.DataFrame, parts: dict[str, list[Block]], options: dict[str, Any]) -> str:
    """Users' and models' text appears only packed or in escaped outputs, never in Markdown or code."""
    new: Any = v4
    folded = {"jupyter": {"source_hidden": True}}
    cells = [new.new_code_cell(_SETUP.format(options=options, packed=_packed(runs)), metadata=folded)]
    for heading, blocks in parts.items():
        cells += [new.new_markdown_cell(f"## {heading}")] if heading else []
        for block in blocks:
            shown = {"image/png": block.png} if block.png else {"text/html": block.html}
            output = new.new_output("display_data", shown | {"text/plain": f"<report section: {block.name}>"})
            cells.append(new.new_code_cell(block.code, outputs=[output], metadata=folded))
    for count, cell in enumerate((cell for cell in cells if cell.cell_type == "code"), 1):
        cell.execution_count = count
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    notebook = new.new_notebook(cells=cells, metadata={"kernelspec": kernel, "language_info": {"name": "python"}})
    return str(nbformat.writes(notebook))  # type: ignore[no-untyped-call]


def _packed(runs: pd.DataFrame) -> str:
    with tempfile.TemporaryDirectory() as folder:
        data = save(runs, Path(folder, "runs.jsonl")).read_bytes()
    return base64.encodebytes(gzip.compress(data, mtime=0)).decode().strip()
