"""The runs in a store as one table, in which a variant is one way of calling a model."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import pandas as pd

from reasonlab.errors import notify
from reasonlab.runs.table import OPTIONAL, from_rows, source_names, with_optional
from reasonlab.runs.transcript import with_plain_runs_counted
from reasonlab.storage.earlier_tables import rates_in
from reasonlab.storage.store import FACTS, Store

_SAME_CALL = ["model", "effort", "variant", "api", "effort_sent", "options", "task", "prompt", "repeat"]


def read_store(path: Path) -> pd.DataFrame:
    with closing(Store(path, create=False)) as store:
        entries = store.runs()
    facts = [row.pop(FACTS, {}) for _, row in entries]
    runs = from_rows(row for _, row in entries)
    if runs.empty:
        return runs
    runs = runs.rename(columns=source_names(runs.columns, OPTIONAL))
    runs = with_plain_runs_counted(with_optional(runs, _added_columns(runs, facts)))

    runs["variant"] = _without_needless_options(runs)
    servers = pd.Series([each.get("server") for each in facts], dtype=object)
    runs["variant"] = _with_servers(runs, servers, pd.Series([request for request, _ in entries]))
    _notify_of_pooling(runs)
    return runs


def _added_columns(runs: pd.DataFrame, facts: list[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    is_scored, is_recorded = runs["score"].notna(), pd.Series(["added" in each for each in facts])
    is_unrecorded = is_scored & ~is_recorded & bool((is_scored & is_recorded).any())
    for each, lacks_grader in zip(facts, is_unrecorded, strict=True):
        columns = each.get("added", {}) | each.get("steps", {})
        if lacks_grader:
            columns["grader"] = "not recorded"
        if each.get("serves"):
            columns["serves"] = each["serves"]
        yield columns | (each.get("rates") or rates_in(each.get("price")))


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


def _with_servers(runs: pd.DataFrame, servers: "pd.Series[str]", requests: "pd.Series[str]") -> "pd.Series[str]":
    """Where one model was called at several servers, its variants say which."""
    if (unrecorded := servers.isna()).any():
        # The first release kept no server. There, only a second key for the same call shows that there was another.
        same_call = [runs[name] for name in _SAME_CALL]
        keys = pd.Series(pd.factorize(requests)[0]).groupby(same_call, dropna=False)
        several = (
            keys.transform("nunique").where(unrecorded).groupby([runs["model"], runs["variant"]]).transform("max") > 1
        )
        servers = servers.fillna(keys.rank(method="dense")[several].map("server {:.0f}".format))
    servers = servers.where(runs["provider"] != "local", "weights " + servers.fillna("")).where(servers.notna())
    is_split = servers.notna() & (servers.groupby([runs["model"], runs["variant"]]).transform("nunique") > 1)
    return runs["variant"].mask(is_split, (runs["variant"] + " at " + servers.fillna("")).str.strip())


def _notify_of_pooling(runs: pd.DataFrame) -> None:
    spellings = runs.groupby(["model", "effort", "variant", "api"])["effort_sent"].nunique()
    for model, effort, *_ in spellings[spellings > 1].index:
        notify(f"{model} at {effort} was sent in more than one way. Filter on effort_sent, or these runs are pooled.")
    prompts = runs.groupby(["task", "variant"])["prompt"].nunique()
    if changed := [task for task, _ in prompts[prompts > 1].index]:
        notify(f"The task {changed[0]!r} was run with more than one prompt. Filter on prompt, or they are pooled.")
