"""`reasonlab bill`: where the money went, in a runs table, a store or a log."""

from argparse import Namespace
from pathlib import Path

import pandas as pd

import reasonlab as rl
from reasonlab.cli.output import check_output
from reasonlab.cli.show import print_table
from reasonlab.display.wording import dollars, plural, shorten
from reasonlab.errors import InputError
from reasonlab.redaction import printable
from reasonlab.runs.budgets import budget_column
from reasonlab.runs.replays import LOGGED, has_role
from reasonlab.runs.setting import effort_names
from reasonlab.storage.files import replacing
from reasonlab.traffic.kinds import IsTraffic

ROWS_SHOWN = 40
_HEADINGS = {
    "cost_usd": "cost",
    "input_usd": "input",
    "cache_read_usd": "cache\nread",
    "cache_write_usd": "cache\nwrite",
    "reasoning_usd": "reasoning",
    "answer_usd": "answers",
    "unsplit_usd": "not\nsplit",
}


def bill(arguments: Namespace) -> None:
    from reasonlab.analysis.money.billing import reasoning_in_words  # its statistics are slow to import

    check_output(arguments.output, arguments.files, [".json"])
    runs = runs_or_log(arguments.files, arguments.route)
    if arguments.price:
        runs = rl.reprice(runs, {model: rl.Price(*rates) for model, rates in arguments.price})
    by = arguments.by or (["route"] if "route" in runs and has_role(runs, LOGGED).any() else [])
    table = rl.bill(runs, by).sort_values("cost_usd", ascending=False, kind="stable")
    if arguments.output:
        with replacing(arguments.output.expanduser()) as draft:
            table.to_json(draft, orient="records", indent=2, double_precision=15, date_format="iso")

    shown = table.head(ROWS_SHOWN)
    if budget_column(shown):
        shown = shown.assign(effort=effort_names(shown))
    names = [*dict.fromkeys([*by, "model", "effort"]), *(["variant"] if table["variant"].nunique() > 1 else [])]
    columns = {name: ["unknown" if pd.isna(each) else shorten(str(each)) for each in shown[name]] for name in names}
    columns["calls"] = [f"{each:,}" for each in shown["calls"]]
    for name, heading in _HEADINGS.items():
        if name == "cost_usd" or (table[name] > 0).any():
            columns[heading] = ["" if pd.isna(usd) else dollars(usd) for usd in shown[name]]
    print_table(columns | {"reasoning\nshare": reasoning_in_words(shown)}, words=names)
    for sentence in _totals(table):
        print(printable(sentence))
    if arguments.output:
        print(f"Saved {arguments.output}")


def runs_or_log(files: list[Path], route: str | None) -> pd.DataFrame:
    if route or len(files) > 1:
        return rl.read_traffic(files, route=route)
    try:
        return rl.load(files[0])
    except IsTraffic:
        pass
    except InputError as error:
        if not files[0].exists():
            raise
        # A folder of logs, or a log that opens with other lines, shows what it is only when it is read.
        try:
            return rl.read_traffic(files)
        except InputError:
            raise error from None
    return rl.read_traffic(files)


def _totals(table: pd.DataFrame) -> list[str]:
    from reasonlab.analysis.money.billing import total_in_words

    said = total_in_words(table)
    if table["unpriced_calls"].any():
        said[1] += " --price gives a model a price."
    if len(table) > ROWS_SHOWN:
        said.insert(1, f"Not shown: {plural(len(table) - ROWS_SHOWN, 'smaller bill')}. -o writes them all.")
    return said
