"""The runs in a store as one table, in which a variant is one way of calling a model."""

import json
from collections import Counter
from contextlib import closing
from pathlib import Path

import pandas as pd

from reasonlab.runs.setting import effort_at
from reasonlab.runs.table import REPLIED, from_rows, in_order
from reasonlab.runs.transcript import with_plain_runs_counted
from reasonlab.storage.opening import open_store
from reasonlab.storage.store import Stored

_SAME_CALL = ("model", "effort", "variant", "api", "effort_sent", "options", "task", "prompt", "repeat")


def read_store(path: Path) -> pd.DataFrame:
    with closing(open_store(path, read_only=True)) as store:
        stored = _with_unmade_last(store.runs())
    _set_earlier_code_apart(stored)
    _set_cut_off_apart(stored)
    runs = from_rows(each.row for each in stored)
    if runs.empty:
        return runs
    runs = runs[in_order(runs.columns)]
    if "grader" in runs and runs.loc[runs["score"].notna(), "grader"].eq("not recorded").all():
        runs = runs.drop(columns="grader")  # there is no other grader to tell it from
    if "attachments" in runs:
        runs["attachments"] = runs["attachments"].map(lambda text: _found_in(path, text), na_action="ignore")
    runs["server"] = _with_unrecorded_servers(runs, [each.facts.get("format_1_key") for each in stored])
    runs["variant"] = _without_needless_options(runs)
    return with_plain_runs_counted(runs)


def _with_unmade_last(stored: list[Stored]) -> list[Stored]:
    """Put the runs that were planned and never made after the others.

    Those of a setting that never answered are dropped, or a misspelt model would leave the store partial for ever.
    """
    settings = [
        (row["model"], effort_at(row["effort"], row.get("thinking_budget")), row["variant"]) for _, row, _ in stored
    ]
    made = {setting for setting, each in zip(settings, stored, strict=True) if each.row["status"] in REPLIED}
    unmade = [each for setting, each in zip(settings, stored, strict=True) if setting in made and each.is_unmade]
    return [each for each in stored if not each.is_unmade] + unmade


def _set_earlier_code_apart(stored: list[Stored]) -> None:
    """A run with steps that was made again went another way, as after an edit to its solver."""
    later: Counter[tuple[str, ...]] = Counter()
    for key, row, facts in reversed(stored):
        if "step_ids" in facts:
            if number := later[same := (key, row["effort_sent"], row.get("serves", ""))]:
                row["variant"] += f" (earlier {number})"
            later[same] += 1


def _set_cut_off_apart(stored: list[Stored]) -> None:
    """A truncated run is made again only if the provider's own short limit cut it off."""
    answered_later = set()
    for key, row, facts in reversed(stored):
        same = (key, row["effort_sent"], row.get("serves"))
        if row["status"] == "truncated" and same in answered_later and "step_ids" not in facts:
            row["variant"] = f"{row['variant']} (cut off)".lstrip()
        if row["status"] in REPLIED:
            answered_later.add(same)


def _with_unrecorded_servers(runs: pd.DataFrame, old_keys: list[str | None]) -> "pd.Series[str]":
    """The first release kept no server. Only a second key for the same call shows that there was another."""
    if runs["server"].notna().all():
        return runs["server"]
    keys = pd.Series(pd.factorize(pd.Series(old_keys), use_na_sentinel=False)[0])
    of_same_call = keys.groupby([runs[name] for name in _SAME_CALL], dropna=False)
    has_several = of_same_call.transform("nunique").groupby([runs["model"], runs["variant"]]).transform("max") > 1
    return runs["server"].fillna(of_same_call.rank(method="dense")[has_several].map("unrecorded {:.0f}".format))


def _found_in(store: Path, attachments: str) -> str:
    """A file that is gone is still in the store."""
    described = json.loads(attachments)
    for each in described:
        if "path" in each and not Path(each["path"]).is_file():
            each["store"] = str(store.resolve())
    return json.dumps(described, ensure_ascii=False)


def _without_needless_options(runs: pd.DataFrame) -> "pd.Series[str]":
    """Naming the format that is used anyway changes no request, so "api=chat" and "" can be one variant."""
    streamed = runs["first_token_s"].notna().groupby([runs["model"], runs["variant"]]).transform("any")
    ways = list(zip(runs["model"], runs["api"], streamed, runs["variant"], strict=True))
    used = set(ways)
    names = {}
    for way in used:
        model, api, is_streamed, variant = way
        needless = (f"api={api}", f"stream={is_streamed}")
        shorter = ", ".join(part for part in variant.split(", ") if part not in needless)
        names[way] = shorter if (model, api, is_streamed, shorter) in used else variant
    return pd.Series([names[way] for way in ways], dtype=object)
