"""A JSON schema, cut down to what OpenAI or Anthropic can enforce. The answer is still checked against all of it.

Sources: their guides to structured outputs, openai/lib/_pydantic.py and anthropic/lib/_parse/_transform.py.
"""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import Any

from msgspec.structs import replace

from reasonlab.request import Json, Request, Schema, Tool

_DEFINITIONS = ("$defs", "definitions")
_BY_NAME = ("properties", *_DEFINITIONS)
_IN_A_LIST = ("anyOf", "oneOf", "allOf", "prefixItems")
_SINGLE = ("items", "additionalProperties")
_SHAPE = {"type", "enum", "const", "$ref", "anyOf", "items", "required", "additionalProperties", *_BY_NAME}
_LABELS = {"title", "description"}
_NOT_FOR_THE_MODEL = {"$schema", "$id", "$comment", "discriminator"}
_FORMATS = {"date-time", "time", "date", "duration", "email", "hostname", "ipv4", "ipv6", "uuid"}
_OPENAI_BOUNDS = {"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "minItems", "maxItems"}
_LOOKS_AROUND = re.compile(r"\(\?<?[=!]|\\[1-9]")
ANTHROPIC_MOST_OPTIONAL, ANTHROPIC_MOST_UNIONS = 24, 16

_IN_WORDS = "Reply with only JSON that fits this JSON schema, with no code fence and no other text:\n"


class Unenforceable(Exception):
    """The provider would refuse the schema, or could hold the model only to answers that were not meant."""


def for_openai(request: Request) -> Request:
    """What strict mode cannot take is sent without it."""
    request = request.replace(tools=tuple(map(_tool_for_openai, request.tools)))
    if request.schema is None or request.schema.json_schema is None:
        return request
    whole = _with_root_in_place(request.schema.json_schema)
    if whole.get("type") != "object":
        return _asked_in_words(request, whole)
    if request.schema.is_strict is not False:
        with suppress(Unenforceable):
            return request.replace(schema=Schema(_strict_for_openai(whole), request.schema.name, is_strict=True))
    return request.replace(schema=Schema(_with_items(whole), request.schema.name, is_strict=False))


def for_anthropic(request: Request) -> Request:
    """It has no mode that is not strict, so a schema that it cannot enforce goes in the system prompt."""
    request = request.replace(tools=tuple(map(_tool_for_anthropic, request.tools)))
    if request.schema is None or request.schema.json_schema is None:
        return request
    whole = _with_root_in_place(request.schema.json_schema)
    try:
        return request.replace(schema=replace(request.schema, json_schema=_strict_for_anthropic(whole)))
    except Unenforceable:
        return _asked_in_words(request, whole)


def _tool_for_openai(tool: Tool) -> Tool:
    whole = _with_root_in_place(tool.parameters)
    if tool.is_strict:
        with suppress(Unenforceable):
            return replace(tool, parameters=_strict_for_openai(whole))
    return replace(tool, parameters=_with_items(whole), is_strict=False)


def _tool_for_anthropic(tool: Tool) -> Tool:
    whole = _with_root_in_place(tool.parameters)
    if tool.is_strict:
        with suppress(Unenforceable):
            return replace(tool, parameters=_strict_for_anthropic(whole))
    return replace(tool, parameters=whole, is_strict=False)


def _asked_in_words(request: Request, schema: Json) -> Request:
    return request.replace(schema=None).with_system(_IN_WORDS + json.dumps(schema, ensure_ascii=False))


def _strict_for_openai(schema: Json) -> Json:
    if "anyOf" in schema or "oneOf" in schema:
        raise Unenforceable
    return _openai_node(schema)


def _openai_node(schema: Any) -> Json:
    node = _plain(schema)
    if not node.keys() & {"type", "anyOf", "$ref"}:
        raise Unenforceable
    if "properties" in node:
        optional = [each for name, each in node["properties"].items() if name not in node.get("required", ())]
        if not all(map(_can_be_left_blank, optional)):
            raise Unenforceable
        node["required"] = list(node["properties"])
    enforced = set(_OPENAI_BOUNDS)
    if node.get("format") in _FORMATS:
        enforced.add("format")
    if not _LOOKS_AROUND.search(node.get("pattern", "")):
        enforced.add("pattern")
    node = _with_children(_with_rest_described(node, enforced), _openai_node)
    if "$ref" in node and len(node) > 1:  # nothing may stand beside a $ref
        node["anyOf"] = [{"$ref": node.pop("$ref")}]
    return node


def _can_be_left_blank(schema: Any) -> bool:
    """Strict mode requires every field, which must not make a model invent a value."""
    if not isinstance(schema, Mapping):
        return False
    if "default" in schema or {"null", "array"} & _types(schema):
        return True
    return any(map(_can_be_left_blank, schema.get("anyOf", ())))


def _strict_for_anthropic(schema: Json) -> Json:
    strict = _anthropic_node(schema)
    objects = [node for node in _nodes(strict) if "properties" in node]
    optional = sum(len(node["properties"].keys() - node.get("required", ())) for node in objects)
    unions = sum("anyOf" in node or len(_types(node)) > 1 for node in _nodes(strict))
    if optional > ANTHROPIC_MOST_OPTIONAL or unions > ANTHROPIC_MOST_UNIONS or _is_recursive(strict):
        raise Unenforceable
    return strict


def _anthropic_node(schema: Any) -> Json:
    node = _plain(schema)
    if any(isinstance(value, dict | list) for value in [*node.get("enum", ()), node.get("const")]):
        raise Unenforceable
    if "enum" in node and len(_types(node)) > 1:
        del node["type"]
    enforced = set()
    if node.get("format") in (*_FORMATS, "uri"):
        enforced.add("format")
    if node.get("minItems") in (0, 1):
        enforced.add("minItems")
    return _with_children(_with_rest_described(node, enforced), _anthropic_node)


def _plain(schema: Any) -> Json:
    """A copy of one node, in the few shapes that both providers know."""
    if not isinstance(schema, Mapping):
        raise Unenforceable
    node = {name: value for name, value in schema.items() if name not in _NOT_FOR_THE_MODEL}
    if len(node.get("allOf", ())) == 1:
        only = _plain(node.pop("allOf")[0])
        if only.keys() & node.keys() & _SHAPE:
            raise Unenforceable
        node = only | node
    if "oneOf" in node and "anyOf" not in node:
        node["anyOf"] = node.pop("oneOf")
    if "prefixItems" in node and not node.get("items"):  # a tuple, whose order is left to the description
        node["items"] = {"anyOf": node["prefixItems"]}
    kinds = node.keys() & {"type", "anyOf", "$ref"}
    is_anything = not (kinds or "enum" in node or "const" in node)
    if is_anything or len(kinds) > 1 or "allOf" in node or ("array" in _types(node) and "items" not in node):
        raise Unenforceable
    if "object" in _types(node):
        _close(node)
    return node


def _close(node: Json) -> None:
    others = node.get("additionalProperties", True)
    is_mapping = not node.setdefault("properties", {}) and others is not False
    if is_mapping or isinstance(others, Mapping) or not node["properties"].keys() >= set(node.get("required", ())):
        raise Unenforceable
    node["additionalProperties"] = False


def _with_rest_described(node: Json, enforced: set[str]) -> Json:
    """The model is told of the rules that the provider cannot enforce."""
    kept = {name: value for name, value in node.items() if name in _SHAPE | _LABELS | enforced}
    if rest := {name: value for name, value in node.items() if name not in kept and value is not None}:
        kept["description"] = f"{node.get('description', '')}\n\n{json.dumps(rest, ensure_ascii=False)}".strip()
    return kept


def _with_items(schema: Any) -> Any:
    """Even outside strict mode, OpenAI refuses an array with no `items`, which is how pydantic writes a tuple."""
    if not isinstance(schema, Mapping):
        return schema
    node = _with_children(dict(schema), _with_items)
    return {"items": {}} | node if "array" in _types(node) else node


def _with_root_in_place(schema: Json) -> Json:
    """pydantic writes a model that holds itself as a bare $ref."""
    root = _definitions(schema).get(schema.get("$ref", ""))
    if not isinstance(root, Mapping):
        return schema
    return dict(root) | {name: value for name, value in schema.items() if name != "$ref"}


def _with_children(node: Json, change: Callable[[Any], Any]) -> Json:
    changed = dict(node)
    for keyword, value in node.items():
        if keyword in _BY_NAME and value:
            changed[keyword] = {name: change(child) for name, child in value.items()}
        elif keyword in _IN_A_LIST and value:
            changed[keyword] = [change(child) for child in value]
        elif keyword in _SINGLE and value is not False:
            changed[keyword] = change(value)
    return changed


def _nodes(strict: Json) -> Iterator[Json]:
    yield strict
    named = [child for keyword in _BY_NAME for child in strict.get(keyword, {}).values()]
    for child in filter(None, [*named, *strict.get("anyOf", ()), strict.get("items")]):
        yield from _nodes(child)


def _is_recursive(strict: Json) -> bool:
    """Definitions that refer to no other are set aside until none is left, or only a cycle."""
    left = {
        ref: {node["$ref"] for node in _nodes(definition) if "$ref" in node}
        for ref, definition in (_definitions(strict) | {"#": strict}).items()
    }
    while ends := [ref for ref, refers_to in left.items() if refers_to.isdisjoint(left)]:
        for ref in ends:
            del left[ref]
    return bool(left)


def _definitions(schema: Json) -> Json:
    """By the $ref that names each."""
    return {f"#/{place}/{name}": each for place in _DEFINITIONS for name, each in schema.get(place, {}).items()}


def _types(node: Mapping[str, Any]) -> set[str]:
    kind = node.get("type") or ()
    return {kind} if isinstance(kind, str) else set(kind)
