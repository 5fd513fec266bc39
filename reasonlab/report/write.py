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

from reasonlab.analysis.policies.workloads import Amounts, Baselines
from reasonlab.plot.plane import CROWDED_FROM
from reasonlab.plot.png import Image, render_image
from reasonlab.report.contents import Contents, contents_of
from reasonlab.report.options import TITLE, Options
from reasonlab.report.sections import DPI, TEMPLATES, Entry, outline, render
from reasonlab.report.traffic import Log, is_traffic
from reasonlab.runs.setting import IS_OUTDATED, with_settings_apart
from reasonlab.runs.table import TYPES, misfits
from reasonlab.storage.files import check_save_path, replacing, save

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
# Loading would rename or retype a user's column that has one of our names, so the groups travel under this one.
_GROUP = "report_group"
_REGROUP = f'\nruns[options["by"]] = runs.pop("{_GROUP}")'


class Block(NamedTuple):
    heading: str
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
    by: str | None = None,
    error_cost: Amounts | None = None,
    calls_per_month: Amounts | None = None,
    margin: float = 0.05,
    baseline: Baselines | None = None,
    price_note: str | None = None,
) -> Path:
    """Write a cost report: the decision in dollars, where the bill goes, the plots, every setting and the caveats.

    A log from `read_traffic` gives its bill, and a `replay` also gives what its control showed. Both are split by
    route, and their reports hold no logged request or answer.

    Args:
        runs: A runs table. Parts that it has no data for are left out, or say what is missing.
        path: Where to write. A name that ends in `.html` gives one offline page, which also suits a phone and A4
            paper. `.ipynb` gives a notebook that holds its outputs and the runs behind them, with no column of your
            own but `by`.
        title: The report's heading.
        by: A column that names each task's workload. The report then chooses a setting for each, as `policy` does.
        error_cost: What a wrong answer costs, in dollars, or with `by` a dict with each group's. Without it, the report
            opens with the break-even ranges.
        calls_per_month: The volume to bill for, or with `by` a dict with each group's. By default it is that of a log
            or a replay, and otherwise the bill is for a stated number of calls.
        margin: Without `error_cost`, how far below the best score is good enough, from 0 to 1, as in `recommend`.
        baseline: The setting to measure the saving against, as `(model, effort)`, or with `by` a dict with each
            group's. For a replay it is the logged setting by default.
        price_note: A sentence on where your prices came from, shown beside the money.

    Returns:
        The path of the file.

    Example:
        rl.write_report(rl.example("nonobench"), "report.html", error_cost=2, calls_per_month=10_000)
    """
    target = check_save_path(path, (".html", ".ipynb"))
    amounts = {"error_cost": error_cost, "calls_per_month": calls_per_month, "margin": margin}
    report = contents_of(runs, title=title, by=by, baseline=baseline, price_note=price_note, **amounts)
    as_page = target.suffix.lower() == ".html"
    blocks = [_block(report, entry, as_page=as_page) for entry in outline(report)]
    if as_page:
        text = TEMPLATES.get_template("page.html").render(title=title, blocks=blocks)
    else:
        text = _notebook(report, blocks)
    with replacing(target) as draft:
        draft.write_text(text, "utf-8")
    return target


def _block(report: Contents | Log, entry: Entry, *, as_page: bool) -> Block:
    heading, name, group, options = entry
    if options is None:
        of_group = "" if group is None else f", group={group}"
        return Block(heading, name, f"section(runs, {name!r}{of_group}, **options)", render(report, name, group).html)
    runs, room = report.runs, _PAGE
    code = f"rl.plot.{name}(runs{''.join(f', {key}=options[{key!r}]' for key in options)});"
    if isinstance(report, Contents) and group is not None:
        runs, code = report.groups[group].runs, f"section(runs, 'picture', group={group}, **options)"
    elif isinstance(report, Contents) and name == "tradeoff" and report.whole.sample.size >= CROWDED_FROM:
        room = _CROWDED_PAGE
    draw = partial(render_image, name, runs, **options)
    if as_page:
        wide, narrow = draw(dpi=_PAGE_DPI, room=room), draw(dpi=_PHONE_DPI, room=_PHONE)
        return Block(heading, name, code, image=wide, phone_image=narrow)
    return Block(heading, name, code, image=draw(dpi=DPI))


def _notebook(report: Contents | Log, blocks: list[Block]) -> str:
    """Users' and models' text appears only packed or in escaped outputs, never in Markdown or code."""
    new: Any = v4
    folded = {"jupyter": {"source_hidden": True}}
    cells = [new.new_code_cell(_setup(report.runs, report.options), metadata=folded)]
    for block in blocks:
        cells += [new.new_markdown_cell(f"## {block.heading}")] if block.heading else []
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


def _setup(runs: pd.DataFrame, options: Options) -> str:
    """The code of a notebook's first cell."""
    by, used = options.by, runs if is_traffic(runs) else _used_columns(runs)
    if by is None:
        return _SETUP.format(options=options.plain(), packed=_packed(used))
    if by not in TYPES or by in misfits(used):
        used = used.drop(columns=by, errors="ignore")
    return _SETUP.format(options=options.plain(), packed=_packed(used.assign(**{_GROUP: runs[by].array}))) + _REGROUP


def _used_columns(runs: pd.DataFrame) -> pd.DataFrame:
    """The runs to pack into a notebook, without the user's own columns or those that no section reads.

    Packed data cannot be seen or searched, so anything extra would be shared without the user knowing.
    """
    if "system" in runs and "variant" in runs:  # it is not packed, so the variants must tell an edited one apart
        runs = with_settings_apart(runs)
    unused = {*_NEVER_READ, *misfits(runs)}
    used = [name for name in runs if name in (*TYPES, IS_OUTDATED) and name not in unused]
    return runs[used].reset_index(drop=True)


def _packed(runs: pd.DataFrame) -> str:
    with tempfile.TemporaryDirectory() as folder:
        data = save(runs, Path(folder, "runs.jsonl")).read_bytes()
    return base64.encodebytes(gzip.compress(data, mtime=0)).decode().strip()
