"""All that a model was asked, for a judge or a person who has no expected answer to go by."""

import json
from collections.abc import Mapping, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, NamedTuple

from reasonlab.answers.text import as_json
from reasonlab.errors import ReasonlabError
from reasonlab.request import Json, Request, Tool
from reasonlab.storage.opening import open_store
from reasonlab.tasks.cells import as_text
from reasonlab.tasks.conversations import asked_in
from reasonlab.wire.formats import conversation_in
from reasonlab.wire.logged import request_of

Row = Mapping[str, Any]  # None for what is missing


class Asked(NamedTuple):
    prompt: str
    system: list[str]
    terms: list[str]  # the tools and the schema, in our words: no message said this

    @property
    def messages(self) -> str:
        """The prompt with its system prompt."""
        return _opened_with(self.system, self.prompt)

    @property
    def whole(self) -> str:
        """For a judge: a conversation that opens with the system prompt, the tools and the schema."""
        return _opened_with([*self.system, *self.terms], self.prompt)


def asked_of(rows: Sequence[Row], store: str | Path | None = None) -> Asked:
    """An option that only some of the runs have is left out, since it would tell their settings apart."""
    row, options = rows[0], _shared_options(rows)
    logged = next(filter(None, map(request_of, rows)), None)
    request = logged or asked_in(row)[0]
    if options.get("tools") and not row.get("transcript"):  # with a transcript, the tools were run
        request = request.replace(tools=_stored_tools(rows, store) or (*request.tools, *_named(options["tools"])))
    told = [as_text(options.get("system")), as_text(row.get("system"))]
    if logged:
        told = [message.text for message in logged.messages if message.role == "system"]
    terms = [_tools(request), _schema(request, options)]
    return Asked(as_text(row.get("prompt")) or "", list(filter(None, told)), list(filter(None, terms)))


def _opened_with(texts: list[str], prompt: str) -> str:
    turns = conversation_in(prompt) or [{"role": "user", "content": prompt}]
    in_turns = [turn.get("content") for turn in turns]
    opening = [text for text in texts if text not in in_turns]
    if not opening:
        return prompt
    return json.dumps([*({"role": "system", "content": text} for text in opening), *turns], ensure_ascii=False)


def _shared_options(rows: Sequence[Row]) -> Json:
    parsed = (as_json(as_text(row.get("options")) or "") for row in rows)
    first, *others = (each if isinstance(each, dict) else {} for each in parsed)
    return {name: value for name, value in first.items() if all(each.get(name) == value for each in others)}


def _stored_tools(rows: Sequence[Row], store: str | Path | None) -> tuple[Tool, ...]:
    """A table has only the names of a sweep's `tools`. The store that it was made with has the declarations."""
    if store is None or not (file := Path(store).expanduser()).is_file():
        return ()
    with suppress(ReasonlabError), closing(open_store(file, read_only=True)) as opened:
        requests = (opened.request(str(row.get("run_id"))) for row in rows)
        return next((request.tools for request in requests if request), ())
    return ()


def _named(labels: Any) -> list[Tool]:
    return [Tool(str(label).rpartition("#")[0], "", {}) for label in labels] if isinstance(labels, list) else []


def _tools(request: Request) -> str:
    if not request.tools:
        return ""
    lines = ["The answer is the assistant's next step, which may be a call to one of these tools."]
    if request.forced_tool or request.tool_choice in ("none", "required"):
        lines.append(f"tool_choice: {request.forced_tool or request.tool_choice}")
    return "\n".join([*lines, *map(_tool, request.tools)])


def _tool(tool: Tool) -> str:
    declared = json.dumps(tool.built_in or tool.parameters, ensure_ascii=False)
    is_known = tool.description or tool.built_in or tool.parameters
    return f"- {tool.name}: {tool.description} {declared}" if is_known else f"- {tool.name}"


def _schema(request: Request, options: Json) -> str:
    schema = request.schema.json_schema if request.schema else options.get("schema")
    return f"The answer must fit this JSON schema: {json.dumps(schema, ensure_ascii=False)}" if schema else ""
