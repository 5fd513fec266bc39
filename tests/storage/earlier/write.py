"""Writes the files in this folder. Run it from the root of a checkout of e624ef9, with this folder as its argument."""

import sqlite3
import sys
import warnings
from contextlib import closing
from pathlib import Path

import nbformat
import pandas as pd

import reasonlab as rl
from tests.standins import thinker
from tests.standins.replies import Said
from tests.standins.server import StandIn
from tests.standins.tools import calling


def stock(item: str) -> str:
    return "007"


def respond(request):
    if "tools" in request.body:
        return calling(("stock", {"item": "bolt"}))(request)
    size = len(request.prompt)
    return Said("It is 007.", "hmm " * size**2, size**2, input_tokens=20 + size).to(request)


def write(folder: Path) -> None:
    server, prober = StandIn(respond, None), StandIn(thinker.respond, None)
    provider, store = rl.Provider("openrouter", server.url, api_key="none"), folder / "store.db"
    tasks = pd.DataFrame({"prompt": ["a", "bb", "cccc"], "expected": ["7", "8", "none"]})
    tasks = tasks.assign(final_answer=[70, 80, 90], steps=[5, None, 6], server="mine", price=2.5)
    options = {"grader": rl.graders.numeric(0.5), "store": store, "progress": False}
    small = rl.Model("m", provider, efforts={"low": 128}, price=rl.Price(1, 10))
    large = rl.Model("m", provider, efforts={"low": 8192}, price=rl.Price(2, 20))
    plain = [rl.sweep(tasks, model, **options) for model in (small, large)]
    rl.sweep(tasks, small, tools=[stock], label="agent", **options)
    for suffix in ("csv", "jsonl", "parquet", "xlsx"):
        rl.save(rl.load(store), folder / f"runs.{suffix}")
    rl.save(plain[0], folder / "plain.csv")

    local = rl.Provider("llamacpp", prober.url)
    model = rl.Model("m", local, efforts={"high": 100}, price=rl.Price(1, 10))
    runs = rl.sweep([{"prompt": "settles", "expected": 42}], model, progress=False)
    rl.save(rl.probe(runs, cuts=3, models=model, progress=False), folder / "probes.csv")

    report = rl.write_report(plain[0], folder / "report.ipynb")
    notebook = nbformat.read(report, 4)
    for cell in notebook.cells:  # the pictures are large, and are drawn again
        if cell.cell_type == "code":
            cell.outputs = []
    nbformat.write(notebook, folder / "report.json")  # as .ipynb, ruff would reformat it
    report.unlink()

    with closing(sqlite3.connect(store)) as db:
        rows = db.execute("SELECT row FROM calls WHERE role = 'run' ORDER BY id").fetchall()
    (folder / "store_rows.jsonl").write_text("".join(f"{row}\n" for (row,) in rows), "utf-8")
    store.unlink()
    server.close()
    prober.close()


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    write(Path(sys.argv[1]))
