"""A made-up shop's help desk: three routes that each call a model, and the right answer to every message."""

from collections.abc import Iterator
from typing import Any

# What the application was set to: thinking of up to 128 tokens on every route.
SETTING = {"reasoning_effort": "medium", "reasoning_budget_tokens": 128, "temperature": 0.6, "max_tokens": 256}


def _json(name: str, field: dict[str, Any]) -> dict[str, Any]:
    schema = {"type": "object", "properties": {name: field}, "required": [name], "additionalProperties": False}
    return {"response_format": {"type": "json_schema", "json_schema": {"name": name, "schema": schema}}}


def _tool(name: str, description: str) -> dict[str, Any]:
    parameters = {"type": "object", "properties": {"order": {"type": "integer"}}, "required": ["order"]}
    return {"type": "function", "function": {"name": name, "description": description, "parameters": parameters}}


ROUTES: dict[str, tuple[str, dict[str, Any]]] = {
    "triage": (
        "Send the ticket to a team: billing, shipping or account. Answer in JSON.",
        _json("team", {"enum": ["billing", "shipping", "account"]}),
    ),
    "refunds": ("Work out the refund in dollars. Answer in JSON.", _json("dollars", {"type": "integer"})),
    "orders": (
        "Call the tool that the customer needs.",
        {"tools": [_tool("track", "Find a parcel."), _tool("cancel", "Cancel an order.")]},
    ),
}

# Written before any was run.
MESSAGES: dict[str, dict[str, Any]] = {
    "triage": {
        "My card was charged twice.": {"team": "billing"},
        "The box came crushed and wet.": {"team": "shipping"},
        "The password reset link has expired.": {"team": "account"},
        "The parcel came on time, but the invoice has the wrong tax.": {"team": "billing"},
        "I paid a week ago and nothing has come.": {"team": "shipping"},
        "I cannot log in to see my invoice.": {"team": "account"},
    },
    "refunds": {
        "I return 2 mugs at $9 each.": {"dollars": 18},
        "I return a $60 lamp, less the $7 return fee.": {"dollars": 53},
        "I return 3 shirts at $14 each, less a $5 fee.": {"dollars": 37},
        "I return an $80 coat that I bought at 25% off.": {"dollars": 60},
        "I paid $96 for 8 towels and keep 5 of them.": {"dollars": 36},
        "I return 4 bowls at $13 each and a $17 jug, less a $6 fee.": {"dollars": 63},
    },
    "orders": {
        "Where is order 412?": {"name": "track", "arguments": {"order": 412}},
        "Please cancel order 77.": {"name": "cancel", "arguments": {"order": 77}},
        "Do not cancel order 305, just tell me where it is.": {"name": "track", "arguments": {"order": 305}},
        "Order 18 came. I no longer want order 19.": {"name": "cancel", "arguments": {"order": 19}},
        "Cancel order 250. Sorry, I meant 520.": {"name": "cancel", "arguments": {"order": 520}},
        "I cancelled order 61. Has order 64 shipped?": {"name": "track", "arguments": {"order": 64}},
    },
}
RIGHT_ANSWERS = {message: answer for messages in MESSAGES.values() for message, answer in messages.items()}


def requests(model: str, per_route: int | None = None) -> Iterator[dict[str, Any]]:
    """The body of each Chat Completions request, with the routes taking turns. LiteLLM logs the tag."""
    for messages in list(zip(*MESSAGES.values(), strict=True))[:per_route]:
        for (route, (system, fields)), message in zip(ROUTES.items(), messages, strict=True):
            turns = [{"role": "system", "content": system}, {"role": "user", "content": message}]
            yield {"model": model, "messages": turns, **fields, **SETTING, "metadata": {"tags": [route]}}
