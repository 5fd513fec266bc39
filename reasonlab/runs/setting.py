"""What is summarised, compared and chosen: a model, its server, an effort, a thinking budget and a variant."""

import json
from collections.abc import Iterable, Iterator
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from reasonlab.errors import InputError
from reasonlab.runs.budgets import BUDGET, budget_column, budgets_sent, own_budgets
from reasonlab.runs.effort import (
    LEVELS,
    UNKNOWN_EFFORT,
    Budget,
    depth_order,
    effort_of_budget,
    level_of,
    parse_effort,
    tokens_of,
)
from reasonlab.runs.table import COUNT, EFFORT, TEXT, plain_rows, typed, usable_columns
from reasonlab.runs.variants import with_labels_split

UNKNOWN_MODEL = "unknown model"  # how a logged call that names no model is shown
LOGGED_MIXTURE = "logged (several efforts)"  # the variant of a route's logged calls, taken together
KEYS = ["model", "effort", "variant"]
DETAILS = ["server", "thinking_budget"]
# Added by `with_settings_apart` where a prompt was edited, and true of the runs from before the edit.
IS_OUTDATED = "has_earlier_prompt"

SettingLike = tuple[str, str | int] | tuple[str, str | int, str]

# Runs that differ in one of these columns are different settings. Only runs that match in the columns listed beside
# it are compared, since each level may have its own budget, and each API format spells an effort its own way.
_DIFFERENCES = {"server": [], "serves": [], "thinking_budget": ["effort"], "effort_sent": ["effort", "api"]}
# Effort fields that say how the reasoning is shown, ended or routed, and not how deep it goes.
_NOT_DEPTH = ("summary", "display", "include_thoughts", "reasoning_format", "reasoning_budget_message", "provider")


class _Name(NamedTuple):
    model: str
    effort: str
    variant: str = ""


class Setting(_Name):
    """It unpacks and compares as `(model, effort, variant)`, which `with_settings_apart` makes unique in a table.

    Where it has a thinking budget in place of a level, its `effort` is a `Budget`.
    """

    server: str | None = None
    thinking_budget: int | None = None

    @property
    def tag(self) -> str:
        """The variant, where it helps to tell this setting from others."""
        return self.variant

    @property
    def level(self) -> str:
        """Its name without the model's."""
        if self.variant == LOGGED_MIXTURE:
            return "several efforts [logged]"
        return f"{self.effort} [{self.tag}]" if self.tag else self.effort

    def __str__(self) -> str:
        return f"{self.model} at {self.level}"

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
    return Setting(str(given[0]), _effort_named(given[1]), *given[2:])


def _effort_named(given: Any) -> str:
    if isinstance(given, Budget):
        return given
    if isinstance(given, Integral) and not isinstance(given, bool) and int(given) >= 0:
        return effort_of_budget(int(given))
    is_unknown = pd.isna(given) is True or given in ("unknown", UNKNOWN_EFFORT)
    return UNKNOWN_EFFORT if is_unknown else parse_effort(given)


def effort_at(level: str | None, thinking_budget: int | None) -> str:
    """How a setting names what a row has in `effort` and `thinking_budget`."""
    return Budget(thinking_budget) if level == "auto" and thinking_budget else level or UNKNOWN_EFFORT


def keys_of(table: pd.DataFrame) -> list[str]:
    """The columns that tell this table's settings apart."""
    return [*KEYS, *budget_column(table)]


def settings_of(table: pd.DataFrame) -> list[Setting]:
    kind = _InOnlyVariant if table["variant"].nunique() == 1 else Setting
    settings = []
    named = table.reindex(columns=[*KEYS, "server"]).assign(budget=budgets_sent(table))
    for model, effort, variant, server, budget in plain_rows(named):
        setting = kind(model, effort_at(effort, budget), variant)
        setting.server, setting.thinking_budget = server, budget
        settings.append(setting)
    return settings


def settings_table(settings: Iterable[Setting]) -> pd.DataFrame:
    settings = list(settings)
    table = pd.DataFrame(settings, columns=KEYS).astype({"model": TEXT, "variant": TEXT})
    table["effort"] = effort_column(each.effort for each in settings)
    if any(isinstance(each.effort, Budget) for each in settings):
        table[BUDGET] = budgets_column(settings)
    return table


def budgets_column(settings: Iterable[Setting | None]) -> "pd.Series[Any]":
    return pd.Series([each and (tokens_of(each.effort) or each.thinking_budget) for each in settings], dtype=COUNT)


def effort_column(efforts: Iterable[str | None]) -> "pd.Series[Any]":
    """The efforts of settings, as a table holds them."""
    levels = [effort and level_of(effort) for effort in efforts]
    return pd.Series([None if level == UNKNOWN_EFFORT else level for level in levels], dtype=EFFORT)


def effort_names(runs: pd.DataFrame) -> "pd.Series[Any]":
    """The efforts of runs, as settings name them. They sort by depth."""
    tokens = own_budgets(runs)
    budgets = {each: Budget(each) for each in tokens.dropna().unique()}
    order = pd.Index(sorted([*LEVELS, UNKNOWN_EFFORT, *budgets.values()], key=depth_order), dtype=object)
    names: pd.Series[Any] = runs["effort"].astype(EFFORT).cat.set_categories(order).fillna(UNKNOWN_EFFORT)
    for each, budget in budgets.items():
        names = names.mask(tokens.isin([each]).to_numpy(dtype=bool), budget)
    return names


def with_settings_apart(runs: pd.DataFrame) -> pd.DataFrame:
    """A copy in which runs share a model, an effort and a variant only if they are of one setting."""
    return with_details_split(_with_prompts_split(with_labels_split(runs)))


def _with_prompts_split(runs: pd.DataFrame) -> pd.DataFrame:
    """Where a task's prompt was edited, the latest keeps its variant and each earlier one gets a new variant."""
    if not {"task", "prompt"} <= set(runs.columns):
        return runs
    prompts, tasks = _prompt_numbers(runs), pd.factorize(runs["task"])[0]
    if pd.Series(prompts).groupby(tasks).nunique().le(1).all():
        return runs
    asked = runs.reindex(columns=["variant", "task", "repeat", "started_at"]).reset_index(drop=True)
    asked["prompt"] = prompts
    # Repeats may differ by design, as when options are shuffled. An edit gives one repeat two prompts.
    is_edited = asked.groupby(["variant", "task", "repeat"], dropna=False)["prompt"].transform("nunique") > 1
    if not is_edited.any():
        return runs
    edited = asked[is_edited.groupby([asked["variant"], asked["task"]]).transform("any") & asked["prompt"].notna()]
    times = pd.to_datetime(edited["started_at"], utc=True, format="ISO8601", errors="coerce")
    latest_first = edited.loc[times.sort_values(kind="stable", na_position="first").index[::-1]]
    ages = latest_first.groupby(["variant", "task"])["prompt"].transform(lambda own: pd.factorize(own)[0])
    ages = ages.reindex(asked.index, fill_value=0)
    variants = [
        _extended(variant, f"earlier prompt {age:.0f}" if age else "")
        for variant, age in zip(runs["variant"], ages, strict=True)
    ]
    return runs.assign(variant=pd.Series(variants, runs.index, dtype=TEXT), **{IS_OUTDATED: ages.to_numpy() > 0})


def _prompt_numbers(runs: pd.DataFrame) -> NDArray[np.float64]:
    """Equal for runs with one prompt, one system prompt of the task's, and the same files. NaN with no prompt."""
    parts = pd.DataFrame(
        {name: runs[name].astype(TEXT) for name in ("prompt", "system", "attachments") if name in runs}
    )
    if "attachments" in parts:
        parts["attachments"] = parts["attachments"].map(_file_contents, na_action="ignore")
    numbers = parts.fillna("").groupby(list(parts), sort=False).ngroup()
    return np.where(runs["prompt"].isna(), np.nan, numbers)


def _file_contents(attachments: str) -> str:
    """A file that was only moved is the same file."""
    try:
        return " ".join(each.get("sha256") or each["url"] for each in json.loads(attachments))
    except (ValueError, TypeError, KeyError, AttributeError):  # a user's own column
        return attachments


def with_details_split(runs: pd.DataFrame) -> pd.DataFrame:
    """Where a variant's runs were called in unlike ways, each way gets a variant, as in "a (thinking_budget=128)"."""
    if runs.columns.intersection(list(_DIFFERENCES)).empty:
        return runs
    columns = [*KEYS, "api", *_DIFFERENCES]
    calls = typed(usable_columns(runs, columns).reindex(columns=columns))
    ways = calls.drop_duplicates().reset_index(drop=True)
    names = _variants_of(ways)
    if names == ways["variant"].tolist():
        return runs
    way_of_run = calls.merge(ways.assign(name=names), how="left")
    return runs.assign(variant=pd.Series(way_of_run["name"].to_numpy(), runs.index, dtype=TEXT))


def _variants_of(ways: pd.DataFrame) -> list[str]:
    """The variant of each row, extended with the values that tell it from other rows.

    A row with an unknown value is pooled with the others if they all have the same value. If they have several, it
    gets a variant of its own, such as "server=unknown".
    """
    rows = [dict(zip(ways.columns, values, strict=True)) for values in plain_rows(ways)]
    for row in rows:
        row["effort"] = effort_at(row["effort"], row[BUDGET])
        row[BUDGET] = row[BUDGET] or None  # `off` is one setting, whether or not it was asked for as 0
    added: list[list[str]] = [[] for _ in rows]
    for column, among in _DIFFERENCES.items():
        groups = [
            (row["model"], row["variant"], *map(row.get, among), *own) for row, own in zip(rows, added, strict=True)
        ]
        values = [_described(column, row) for row in rows]
        known: dict[tuple[Any, ...], set[str | None]] = {group: set() for group in groups}
        for group, value in zip(groups, values, strict=True):
            known[group].add(value)
        for group, value, own in zip(groups, values, added, strict=True):
            if len(known[group] - {None}) > 1:
                own.append(value or f"{column}=unknown")
    return [_extended(row["variant"], ", ".join(own)) for row, own in zip(rows, added, strict=True)]


def _described(column: str, run: dict[str, Any]) -> str | None:
    """Such as "thinking_budget=128"; None if the table does not tell."""
    sent = _depth_sent(run["effort_sent"])
    if column == "effort_sent":
        if sent is None:
            return None
        return ", ".join(f"{name}={value}" for name, value in sorted(sent.items())) or "no effort sent"
    if run[column] is not None:
        return f"{column}={run[column]}"
    # Tables began to record `serves` and `server` together.
    if column == "serves" and run["server"] is not None:
        return "serves=none"
    if column == "thinking_budget" and sent is not None and int not in map(type, sent.values()):
        return "thinking_budget=none"
    return None


def _depth_sent(effort_sent: str | None) -> dict[str, Any] | None:
    try:
        fields = json.loads(effort_sent or "")
    except ValueError:
        return None
    return dict(_depth_fields(fields)) if isinstance(fields, dict) else None


def _depth_fields(fields: dict[str, Any], above: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in fields.items():
        if name in _NOT_DEPTH:
            continue
        if isinstance(value, dict):
            yield from _depth_fields(value, f"{above}{name}.")
        else:
            yield above + name, value


def _extended(variant: str, details: str) -> str:
    return f"{variant} ({details})" if variant and details else variant or details
