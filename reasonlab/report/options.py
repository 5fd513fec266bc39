"""What a report is asked for."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from reasonlab.analysis.choice.limits import check_calls, check_error_cost, check_share
from reasonlab.analysis.policies.workloads import Amounts, Baselines
from reasonlab.errors import InputError
from reasonlab.runs.effort import tokens_of
from reasonlab.runs.setting import SettingLike, parse_setting

TITLE = "What reasoning effort buys, and what it costs"


@dataclass
class Options:
    """The arguments of `write_report`."""

    title: str = TITLE
    by: str | None = None
    error_cost: Amounts | None = None
    calls_per_month: Amounts | None = None
    margin: float = 0.05
    baseline: Baselines | None = None
    price_note: str | None = None

    def __post_init__(self) -> None:
        check_share("margin", self.margin)
        if self.by is not None and not isinstance(self.by, str):
            raise InputError(f"`by` names one column that groups the tasks, such as 'route', not {self.by!r}.")
        for name in ("error_cost", "calls_per_month", "baseline"):
            if isinstance(given := getattr(self, name), pd.Series):  # such as a log's value_counts()
                setattr(self, name, given := given.to_dict())
            if isinstance(given, Mapping) and self.by is None:
                raise InputError(f"`{name}` has a value for each group, so `by` must name the column of groups.")
        if self.error_cost is not None and not isinstance(self.error_cost, Mapping):
            check_error_cost(self.error_cost)
        if not isinstance(self.calls_per_month, Mapping):
            check_calls(self.calls_per_month)

    def plain(self) -> dict[str, Any]:
        """As values whose `repr` is Python code. A group is named by its text."""
        return {
            "title": str(self.title),
            "by": self.by and str(self.by),
            "error_cost": _each(self.error_cost, float),
            "calls_per_month": _each(self.calls_per_month, float),
            "margin": float(self.margin),
            "baseline": _each(self.baseline, _plain_setting),
            "price_note": self.price_note and str(self.price_note),
        }


def _plain_setting(given: SettingLike) -> tuple[str | int, ...]:
    """A thinking budget stays a number, since its label is not the name of an effort."""
    model, effort, _ = parse_setting(given)
    return model, tokens_of(effort) or str(effort), *map(str, given[2:])


def _each(given: Any, convert: Any) -> Any:
    if isinstance(given, Mapping):
        return {str(group): convert(value) for group, value in given.items()}
    return None if given is None else convert(given)
