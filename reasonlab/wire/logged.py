"""A request as a log had it: what the `request` column holds, in memory and as text."""

from collections.abc import Mapping
from functools import lru_cache
from sys import intern
from typing import Any, Self

import msgspec
import pandas as pd
from msgspec import Raw, Struct

from reasonlab.errors import InputError
from reasonlab.request import Json, Request
from reasonlab.wire.formats import read_conversation, read_request

_OPENING = '{"logged_as":'
_PIECES = frozenset(["logged_as", "options", "tools", "system", "text", "turns"])


class LoggedRequest(dict[str, str]):
    """A whole request, in pieces that many calls can share. `str` gives it as one JSON object.

    A log has too many calls to build a Request for each, so that waits until `read` is called. It is a dict of texts so
    that pandas and Arrow can write it, and has a hash so that they can compare rows.
    """

    __slots__ = ()

    @classmethod
    def of(cls, api: str, options: str, tools: str, system: str, prompt: str, is_text: bool) -> Self:
        text, turns = (prompt, "") if is_text else ("", prompt)
        return cls(logged_as=api, options=options, tools=tools, system=system, text=text, turns=turns)

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(frozenset(self.items()))

    @property
    def api(self) -> str:
        """The format that spells its options."""
        return self["logged_as"]

    @property
    def options(self) -> str:
        """A JSON object: the body's other fields."""
        return self["options"]

    @property
    def tools(self) -> str:
        """A JSON list."""
        return self["tools"]

    @property
    def system(self) -> str:
        """A JSON list of the system messages that it opens with."""
        return self["system"]

    @property
    def prompt(self) -> str:
        """The other messages as a JSON list, or the text of the only one."""
        return self["turns"] or self["text"]

    @property
    def is_text(self) -> bool:
        return not self["turns"]

    def read(self) -> Request:
        turns = [{"role": "user", "content": self.prompt}] if self.is_text else msgspec.json.decode(self.prompt)
        messages, continuation = read_conversation([*msgspec.json.decode(self.system), *turns])
        rest = read_settings(self.api, msgspec.json.decode(self.options) | {"tools": msgspec.json.decode(self.tools)})
        return rest.replace(messages=messages, continuation=continuation)

    @property
    def has_schema(self) -> bool:
        return _has_schema(self.api, self.options)

    def __str__(self) -> str:
        prompt = msgspec.json.encode(self.prompt).decode() if self.is_text else self.prompt
        shared = f'"options":{self.options},"tools":{self.tools},"system":{self.system}'
        return f'{_OPENING}"{self.api}",{shared},"prompt":{prompt}}}'


class _Saved(Struct):
    logged_as: str
    options: Raw
    tools: Raw
    system: Raw
    prompt: Raw


def read_settings(api: str, fields: Json) -> Request:
    """A Request with no messages, from the rest of a body."""
    return read_request(api, fields | {"input" if api == "responses" else "messages": []})


@lru_cache(maxsize=1024)
def _has_schema(api: str, options: str) -> bool:
    return read_settings(api, msgspec.json.decode(options)).schema is not None


def request_of(row: Mapping[Any, Any]) -> Request | None:
    """The Request of a logged call, at the row's effort, or None if the log lacks it.

    The row may know an effort that the request does not show, from another span or from the user.
    """
    cell = _restored(row.get("request"), {})
    if not isinstance(cell, LoggedRequest):
        return None
    try:
        request = cell.read()
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"The request of the call {row.get('task')!r} is damaged: {error}") from None
    if not pd.isna(effort := row.get("effort")):
        request = request.replace(effort=effort)
    if not pd.isna(budget := row.get("thinking_budget", pd.NA)):
        request = request.replace(thinking_budget=int(budget))
    return request


def with_requests_restored(table: pd.DataFrame) -> pd.DataFrame:
    """With each saved request in shared pieces again. A user's own column of that name stays as it is."""
    shared: dict[str, str] = {}
    cells = [_restored(cell, shared) for cell in table.get("request", ())]
    if not shared:
        return table
    requests = pd.Series(cells, table.index, dtype=object)
    return table.assign(request=requests.where(requests.notna(), pd.NA))


def _restored(cell: Any, shared: dict[str, str]) -> Any:
    """A file has it as text, or as a plain dict if its format has those."""
    pieces = _pieces_in(cell) if isinstance(cell, str) and cell.startswith(_OPENING) else cell
    if not (isinstance(pieces, dict) and pieces.keys() == _PIECES):
        return cell
    if not all(isinstance(piece, str) for piece in pieces.values()):
        return cell
    return LoggedRequest({intern(name): shared.setdefault(piece, piece) for name, piece in pieces.items()})


def _pieces_in(text: str) -> LoggedRequest | None:
    try:
        saved = msgspec.json.decode(text, type=_Saved)
    except (ValueError, RecursionError):
        return None
    options, tools, system, prompt = (
        bytes(piece).decode() for piece in (saved.options, saved.tools, saved.system, saved.prompt)
    )
    if is_text := prompt.startswith('"'):
        prompt = msgspec.json.decode(prompt)
    return LoggedRequest.of(saved.logged_as, options, tools, system, prompt, is_text)
