"""`reasonlab report`: a report on a store, a table of runs or a log."""

from argparse import Namespace
from typing import Any

import reasonlab as rl
from reasonlab.cli.bill import runs_or_log
from reasonlab.errors import InputError


def report(arguments: Namespace) -> None:
    options: dict[str, Any] = {
        "by": arguments.by,
        "error_cost": _one_or_each("--error-cost", arguments.error_cost),
        "calls_per_month": _one_or_each("--calls-per-month", arguments.calls_per_month),
        "margin": arguments.margin,
    }
    options |= {name: text for name in ("title", "price_note") if (text := getattr(arguments, name))}
    runs = runs_or_log(arguments.runs, arguments.route)
    if arguments.price:
        runs = rl.reprice(runs, {model: rl.Price(*rates) for model, rates in arguments.price})
    print(f"Wrote {rl.write_report(runs, arguments.output, **options)}")


def _one_or_each(flag: str, given: list[tuple[str | None, float]]) -> float | dict[str | None, float] | None:
    amounts = dict(given)
    if None in amounts and len(amounts) > 1:
        raise InputError(f"{flag} takes one number, or GROUP=NUMBER for each group, but not both.")
    return amounts.get(None, amounts or None)
