"""A model at an effort in a variant: the thing that is summarised, compared and chosen."""

from collections.abc import Iterable
from typing import NamedTuple

import pandas as pd

from reasonlab.errors import InputError
from reasonlab.runs.effort import parse_effort
from reasonlab.runs.table import EFFORT, TEXT

KEYS = ["model", "effort", "variant"]

SettingLike = tuple[str, str] | tuple[str, str, str]


class Setting(NamedTuple):
    model: str
    effort: str
    variant: str = ""

    @property
    def tag(self) -> str:
        """The variant, where it helps to tell this setting from others."""
        return self.variant

    def __str__(self) -> str:
        return f"{self.model} at {self.effort}" + (f" [{self.tag}]" if self.tag else "")

    def named_beside(self, other: "Setting") -> str:
        """The level alone, when that is all that sets this apart from `other`."""
        return self.effort if (self.model, self.variant) == (other.model, other.variant) else str(self)


class _InOnlyVariant(Setting):
    """A variant that a whole table shares would only clutter every name."""

    @property
    def tag(self) -> str:
        return ""

    def __repr__(self) -> str:
        return repr(Setting(*self))


def parse_setting(given: SettingLike) -> Setting:
    if not isinstance(given, tuple | list) or len(given) not in (2, 3):
        raise InputError(f"A setting is (model, effort) or (model, effort, variant), not {given!r}.")
    return Setting(str(given[0]), parse_effort(given[1]), *given[2:])


def settings_of(table: pd.DataFrame) -> list[Setting]:
    kind = _InOnlyVariant if table["variant"].nunique() == 1 else Setting
    return [kind(*key) for key in zip(*(table[name].tolist() for name in KEYS), strict=True)]


def settings_table(settings: Iterable[Setting]) -> pd.DataFrame:
    return pd.DataFrame(list(settings), columns=KEYS).astype({"model": TEXT, "effort": EFFORT, "variant": TEXT})
