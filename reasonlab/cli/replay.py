"""The options of `reasonlab replay`, and what it prints."""

from argparse import Namespace
from typing import Any

import numpy as np
import pandas as pd

from reasonlab.analysis.money.projection import calls_per_setting
from reasonlab.analysis.samples.control import differs_from
from reasonlab.analysis.samples.sample import Sample
from reasonlab.cli.output import check_output
from reasonlab.cli.parser import FLAGGED
from reasonlab.cli.show import cells, print_table
from reasonlab.display.wording import dollars, percent
from reasonlab.runs.replays import LOGGED, has_role
from reasonlab.runs.spend import paid


def options_of(arguments: Namespace) -> dict[str, Any]:
    """The keyword arguments of `replay`."""
    check_output(arguments.output, [*arguments.log, arguments.store])
    names = (*FLAGGED, "store", "budgets", "batch", "per_route", "control", "calls_per_month", "sample_seed")
    return {name: getattr(arguments, name) for name in names if name in arguments}


def show_replay(runs: pd.DataFrame) -> None:
    """For each route, what each setting would cost, and how often its answer is not the logged one."""
    sample = Sample(runs, ["route"])
    if sample.rows.empty:
        return
    rows, is_logged = sample.rows, has_role(sample.rows, LOGGED)
    logged = rows[is_logged].set_index("task").reindex(rows["task"])
    differs = np.where(is_logged, np.nan, differs_from(logged, rows))
    is_unclear = np.where(is_logged, np.nan, np.isnan(differs))
    print_table(
        {
            "route": list(sample.keys["route"]),
            "model": [setting.model for setting in sample.settings],
            "effort": [setting.level for setting in sample.settings],
            "calls": cells(pd.Series(sample.tasks_in_group())),
            "mean output\ntokens": cells(pd.Series(sample.moments("output_tokens").mean)),
            f"USD\n{sample.period}": cells(
                pd.Series(sample.moments("cost_usd").mean * calls_per_setting(sample)), dollars
            ),
            "another\nanswer": cells(pd.Series(sample.moments(np.where(is_unclear == 1, 0, differs)).mean), percent),
            "needs\na judge": cells(pd.Series(sample.moments(is_unclear).mean), percent),
            "score": cells(pd.Series(sample.moments("score").mean), percent),
        },
        words=["route", "effort"],
    )
    print(f"The replayed calls cost {paid(runs[~has_role(runs, LOGGED)]).total()}.")
    print(
        "Another answer need not be a worse one. Save the runs with -o, and mark those with rl.review or rl.Reviewer."
    )
