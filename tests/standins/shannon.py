"""Shannon AI as its reasoning guide describes it, refusing what the guide refuses."""

from tests.standins.replies import Said
from tests.standins.server import json_response

KEY = "shannon-test-key"
OPEN_WEIGHT = "Kimi-K3-3BIT-REAP"
OWN = ["1.6-lite", "1.6-pro", "2-lite", "2-pro", "3", "3-pro", "3.1", "3.1-pro", "coder-1"]
LEVELS = {"none": "off", "minimal": "off", "default": "medium", "max": "high"}
LEVELS |= {level: level for level in ("off", "low", "medium", "high")}

LISTING = {
    "data": [
        {"id": OPEN_WEIGHT, "capabilities": {"reasoning": True, "reasoning_effort": True}},
        *(
            {"id": f"shannon-{name}", "capabilities": {"reasoning": name != "1.6-lite", "reasoning_effort": False}}
            for name in OWN
        ),
    ]
}


def refuse(status, message):
    return json_response({"error": {"type": "invalid_request_error", "message": message}}, status)


def asked_level(request):
    body = request.body
    if request.api == "messages":
        thinking = body.get("thinking", {})
        budget = thinking.get("budget_tokens", 10**6)
        if thinking.get("type") == "disabled":
            return "off"
        if budget <= 2048:
            return "low"
        return "medium" if budget <= 8192 else "high"
    nested = body.get("reasoning", {})
    level = nested if isinstance(nested, str) else nested.get("effort", "high")
    return body.get("reasoning_effort", level) if request.api == "chat" else level


def shows_text(model, request):
    route = (request.api, bool(request.body.get("stream")))
    if model in ("shannon-2-lite", "shannon-2-pro"):
        return route in (("chat", False), ("messages", True))
    if model in ("shannon-1.6-pro", "shannon-coder-1"):
        return route[1]
    return model != OPEN_WEIGHT or not {"response_format", "text", "output_config"} & set(request.body)


def respond(request):
    body, model = request.body, request.body["model"]
    key = (
        request.headers.get("x-api-key") if request.api == "messages" else request.headers.get("authorization", "")[7:]
    )
    if key != KEY:
        return refuse(401, "bad key")
    if request.api == "messages" and not ("anthropic-version" in request.headers and "max_tokens" in body):
        return refuse(400, "anthropic-version and max_tokens are required")
    if model == OPEN_WEIGHT:
        if not isinstance(level := asked_level(request), str):
            return refuse(422, "Failed to deserialize the JSON body into the target type: reasoning_effort")
        if level.lower() not in LEVELS:
            return refuse(400, f"unknown reasoning effort '{level}'; expected off, low, medium or high")
        said = Said.at(LEVELS[level.lower()])
    else:
        said = Said.at("off" if model == "shannon-1.6-lite" else "medium", counts_reasoning=False)
    limit = body.get("max_tokens") or body.get("max_output_tokens") or said.answer_tokens
    if limit < said.answer_tokens:
        said.answer, said.answer_tokens, said.truncated = said.answer[:limit], limit, True
    if not shows_text(model, request):
        said.reasoning = ""
    response = said.to(request)
    if model.startswith("shannon-2") and request.api == "chat" and body.get("stream"):
        response.chunks = [": thinking\n\n", 0.05, ": thinking\n\n", *response.chunks]
    return response
