"""Venice as its reasoning guide describes it, refusing what the guide refuses."""

from tests.standins.replies import Said
from tests.standins.server import json_response

KEY = "venice-test-key"
USUAL = ["low", "medium", "high"]
# Model -> the efforts that it takes, and whether reasoning can be switched off.
GUIDE = {
    "openai-gpt-52": (["none", *USUAL, "xhigh"], True),
    "openai-gpt-52-codex": ([*USUAL, "xhigh"], True),
    "openai-gpt-53-codex": ([*USUAL, "xhigh"], True),
    "claude-opus-4-6": ([*USUAL, "max"], False),
    "claude-opus-4-6-fast": ([*USUAL, "max"], False),
    "claude-opus-4-5": (USUAL, False),
    "claude-sonnet-4-5": (USUAL, False),
    "claude-sonnet-4-6": (USUAL, False),
    "gemini-3-pro-preview": (["low", "high"], False),
    "gemini-3-1-pro-preview": (USUAL, False),
    "gemini-3-flash-preview": (["minimal", *USUAL], False),
    "grok-41-fast": ([], False),
    "grok-code-fast-1": ([], False),
    "qwen3-235b-a22b-thinking-2507": (USUAL, True),
    "qwen3-5-35b-a3b": (USUAL, True),
    "kimi-k2-5": (USUAL, False),
    "minimax-m25": (USUAL, False),
    "minimax-m21": (USUAL, False),
    "zai-org-glm-5-1": ([], True),
    "deepseek-ai-DeepSeek-R1": ([], False),
}
FIELDS = {"model", "messages", "stream", "stream_options", "reasoning", "reasoning_effort", "venice_parameters"}
FIELDS |= {"max_tokens", "max_completion_tokens", "temperature", "seed", "response_format"}
OWN_SYSTEM_PROMPT_TOKENS = 1500


def listed(model, usd=(2, 10), limit=None, pricing=None, **capabilities):
    rates = {
        kind: {"usd": rate, "diem": rate} for kind, rate in zip(("input", "output", "cache_input"), usd, strict=False)
    }
    spec = {"capabilities": capabilities, "pricing": rates | (pricing or {}), "maxCompletionTokens": limit}
    return {"id": model, "model_spec": spec}


def respond(request):
    body = request.body
    if request.headers.get("authorization") != f"Bearer {KEY}":
        return json_response({"error": "Authentication failed"}, 401)
    if body["model"] not in GUIDE:
        return json_response({"error": "Specified model not found"}, 404)
    if unknown := set(body) - FIELDS | ({"seed"} & set(body) if body["model"].startswith("openai") else set()):
        issues = [{"path": [name], "message": "Unrecognized key"} for name in unknown]
        return json_response({"error": "Invalid request parameters", "issues": issues}, 400)
    efforts, can_stop = GUIDE[body["model"]]
    effort = body.get("reasoning_effort", body.get("reasoning", {}).get("effort"))
    if effort and effort not in efforts:
        return json_response({"error": f"Unsupported reasoning effort {effort}"}, 400)
    is_off = can_stop and not effort and body.get("reasoning", {}).get("enabled") is False
    said = Said.at("off" if is_off else effort or "medium")
    if said.reasoning and body["model"].startswith(("claude", "openai")):
        said.reasoning = "[Some reasoning content is encrypted]"
    if body.get("venice_parameters", {}).get("include_venice_system_prompt", True):
        said.input_tokens += OWN_SYSTEM_PROMPT_TOKENS
    limit = body.get("max_completion_tokens", body.get("max_tokens", 10**6))
    if limit <= said.reasoning_tokens:
        said.answer, said.answer_tokens, said.reasoning_tokens, said.truncated = "", 0, limit, True
    return said.to(request)
