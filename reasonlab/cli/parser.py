"""The commands and their flags."""

import argparse
import re
from pathlib import Path

from reasonlab.collect.options import DECLARED

DEFAULT_MODELS = ("local/smollm3-3b", "local/smollm2-135m")
FLAGGED = {name: option for name, option in DECLARED.items() if option.kind}
_PLACEHOLDERS = {int: "N", float: "NUMBER", str: "TEXT"}


def parse(words: list[str]) -> argparse.Namespace:
    """What follows `lab ... --` is Jupyter's."""
    end = words.index("--") if words[:1] == ["lab"] and "--" in words else len(words)
    return build_parser().parse_args(words[:end], argparse.Namespace(for_jupyter=words[end + 1 :]))


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="reasonlab", description="What does more reasoning effort buy, and what does it cost?"
    )
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, purpose: str) -> argparse.ArgumentParser:
        # No abbreviations: one that works today would break when a flag is added.
        return commands.add_parser(name, help=purpose, description=purpose, allow_abbrev=False)

    run = command("run", "Run prompts across models and effort levels.")
    run.add_argument("prompt", nargs="?", help="the prompt, unless --tasks is given")
    _add_sweep_flags(run, tasks_required=False)

    tune = command("tune", "Find the setting to use without paying for the whole grid.")
    _add_sweep_flags(tune, tasks_required=True)
    _add_error_cost(tune)
    tune.add_argument("--calls", type=float, metavar="N", help="your calls a month, to go with --error-cost")
    _add_margin(tune)
    tune.add_argument("--order-seed", type=int, default=0, metavar="N", help="shuffles the tasks (default: 0)")

    replay = command("replay", "Send a sample of a production log's calls again, at other settings.")
    _add_replay_flags(replay)
    for batchable in (run, replay):
        batchable.add_argument("--batch", action="store_true", help=DECLARED["batch"].meaning)

    batches = command("batches", "List the batches that a store has sent, or cancel them.")
    batches.add_argument("store", type=Path, nargs="?", help="default: the journal of work that had no store")
    batches.add_argument("--cancel", nargs="*", metavar="ID", help="cancel these, or with no ID all that are running")

    command("models", "List a provider's models, levels and prices.").add_argument("provider")

    report = command("report", "Write a cost report from a store, a saved table or logs.")
    report.add_argument(
        "runs",
        type=Path,
        nargs="+",
        help="a store; a .csv, .jsonl, .parquet or .xlsx table; logs of Inspect, promptfoo or traffic, or a folder",
    )
    report.add_argument(
        "-o",
        "--output",
        type=Path,
        default="report.html",
        metavar="FILE",
        help=".html or .ipynb (default: %(default)s)",
    )
    report.add_argument("--by", metavar="COLUMN", help="choose for each group of tasks (default for traffic: route)")
    for flag, unit, meaning in (
        ("--error-cost", "USD", "what one wrong answer costs you"),
        ("--calls-per-month", "N", "the volume to bill for"),
    ):
        each = f"{meaning}; with --by, repeat it or use commas for each group"
        report.add_argument(flag, action="extend", type=_amounts, default=[], metavar=f"[GROUP=]{unit}", help=each)
    report.add_argument("--route", metavar="PATH", help="where a log's records name their route")
    report.add_argument("--title")
    report.add_argument("--price-note", metavar="TEXT", help="where your prices came from")
    _add_margin(report)
    _add_price(report)

    _add_bill_flags(command("bill", "Split the cost of a log or of runs into input, cache, reasoning and answer."))
    _add_check_flags(command("check", "Check new runs against earlier ones. Exits 1 if worse, or 2 if it cannot tell."))

    for name, purpose in (
        ("lab", "Open JupyterLab on a copy of the notebooks. Flags after -- go to Jupyter."),
        ("notebooks", "Copy the notebooks to a folder."),
    ):
        command(name, purpose).add_argument(
            "folder",
            type=Path,
            nargs="?",
            default="reasonlab-notebooks",
            help="default: %(default)s; files there are kept",
        )

    serve = command("serve", "Serve a local model to others, such as a class.")
    serve.add_argument("model", nargs="?", default="smollm3-3b", help="default: %(default)s")
    serve.add_argument("--host", default="127.0.0.1", help="0.0.0.0 to let other machines in (default: %(default)s)")
    serve.add_argument("--port", type=int, default=9931, help="default: %(default)s")
    serve.add_argument("--threads", type=_count, metavar="N", help="default: every core but one")
    return parser


def _add_bill_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("files", nargs="+", type=Path, metavar="FILE", help="a store or a table of runs, or logs of traffic")
    add("--by", action="extend", type=_items, metavar="COLUMNS", help="split each setting (default for a log: route)")
    add("--route", metavar="PATH", help="where a log's records name their route, such as metadata.feature")
    add("-o", "--output", type=Path, metavar="FILE", help="also write every row as JSON")
    _add_price(parser)


def _add_check_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("before", type=Path, help="the store or table of runs to hold to")
    parser.add_argument("after", type=Path, help="new runs of the same tasks")
    for flag, default, meaning in (
        ("--max-drop", 0.05, "the drop in score"),
        ("--max-cost-rise", 0.10, "the rise in cost"),
        ("--max-failure-rise", 0.01, "the rise in the share of failed runs"),
    ):
        accepted = f"{meaning} that you accept (default: %(default)s)"
        parser.add_argument(flag, type=float, default=default, metavar="SHARE", help=accepted)


def _add_sweep_flags(parser: argparse.ArgumentParser, *, tasks_required: bool) -> None:
    _add_task_flags(parser, tasks_required=tasks_required)
    parser.add_argument(
        "--grader",
        choices=("exact", "numeric", "regex", "choice", "math"),
        help="default: compare sensibly with the expected answer",
    )
    _add_call_flags(parser, default_models=",".join(DEFAULT_MODELS))


def _add_replay_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("log", type=Path, nargs="+", help="files or folders of logged calls")
    add = parser.add_argument_group("sample").add_argument
    add("--route", metavar="PATH", help="a dotted path to each record's route, such as metadata.feature")
    add("--logged-effort", metavar="LEVEL", help="the effort that production used, where the log leaves it out")
    add("--per-route", type=_count, default=100, metavar="N", help="the calls to sample (default: %(default)s)")
    add("--control", type=float, default=0.2, metavar="SHARE", help="sent again as logged (default: %(default)s)")
    add("--calls-per-month", type=float, metavar="N", help="default: from the log's dates")
    add("--sample-seed", type=int, metavar="N", help="another number draws another sample")
    add("--estimate", action="store_true", help="say what the replay would cost, and call no model")
    _add_call_flags(parser, default_models="each call's own", without=("template",))


def _add_call_flags(parser: argparse.ArgumentParser, default_models: str, without: tuple[str, ...] = ()) -> None:
    add = parser.add_argument
    add(
        "-m",
        "--model",
        action="extend",
        type=_items,
        help=f"provider/id; repeat or use commas (default: {default_models})",
    )
    add("-e", "--effort", action="extend", type=_items, help="a level; repeat or use commas (default: all)")
    add("--budgets", action="extend", type=_budgets, metavar="N,N", help="thinking budgets in tokens; 0 is off")
    add("-o", "--output", type=Path, metavar="FILE", help="also save the runs as .csv, .jsonl, .parquet or .xlsx")
    add(
        "--store", type=Path, default="reasonlab.db", metavar="FILE", help="where calls are kept (default: %(default)s)"
    )
    for name, option in FLAGGED.items():
        if name in without:
            continue
        kind = option.kind or str
        flag = f"--{name.replace('_', '-')}"
        add(flag, type=kind, default=option.default, metavar=_PLACEHOLDERS[kind], help=option.meaning)
    _add_price(parser)


def _add_task_flags(parser: argparse.ArgumentParser, *, tasks_required: bool) -> None:
    add = parser.add_argument_group("tasks").add_argument
    add(
        "--tasks",
        type=Path,
        metavar="FILE",
        required=tasks_required,
        help="CSV, TSV, xlsx, JSON, JSON Lines, Parquet or text, which may be gzipped",
    )
    add("--limit", type=_count, metavar="N", help="take only the first N tasks")
    add("--prompt", dest="prompt_column", metavar="COLUMN", help="the column of prompts")
    add("--expected", help="the column of right answers; if there is no such column, the right answer itself")
    add("--choices", type=_items, metavar="COLUMNS", help="the columns of options, as in A,B,C,D, or one of lists")
    add("--images", type=_items, metavar="COLUMNS", help="the columns of images or PDFs to send, as paths or URLs")
    add("--header", type=_items, metavar="NAMES", help="the names of the columns, for a file that has none")
    add(
        "--expected-as",
        choices=("letter", "text", "index0", "index1"),
        help="how the answers name their options, where the file does not show it",
    )


def _add_error_cost(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--error-cost", type=float, metavar="USD", help="what one wrong answer costs you")


def _add_margin(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--margin", type=float, default=0.05, help="the loss of score that you accept (default: %(default)s)"
    )


def _add_price(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--price",
        action="append",
        type=_price,
        default=[],
        metavar="MODEL=IN,OUT",
        help="assume USD per million tokens",
    )


def _budgets(text: str) -> list[int]:
    items = _items(text)
    # "1,024" would otherwise run as 1 and 24.
    if not items or not all(item.isdecimal() and item == str(int(item)) for item in items):
        raise argparse.ArgumentTypeError(f"give whole numbers with commas between them, as in 1024,4096, not {text!r}")
    return list(map(int, items))


def _items(text: str) -> list[str]:
    return [item.strip() for item in text.split(",") if item.strip()]


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} should be a whole number, 1 or more")
    return int(text)


def _amounts(text: str) -> list[tuple[str | None, float]]:
    """A group's name may itself hold a comma."""
    try:
        if "=" not in text:
            return [(None, float(text))]
        *pairs, rest = re.split(r"=([^,=]*)(?:,|$)", text)
        if not rest:
            return [(group.strip(), float(number)) for group, number in zip(pairs[::2], pairs[1::2], strict=True)]
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} should be a number, or look like claims=2,tags=0.02")


def _price(text: str) -> tuple[str, list[float]]:
    model, _, rates = text.rpartition("=")
    try:
        numbers = [float(rate) for rate in rates.split(",")]
    except ValueError:
        numbers = []
    if not model or len(numbers) not in (2, 3):
        raise argparse.ArgumentTypeError(f"{text!r} should look like shannon/shannon-3=3.5,14")
    return model, numbers
