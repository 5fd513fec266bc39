"""A made-up model whose tokens are words, and whose answer is the last number that it has thought of."""

import math
import re

from reasonlab.runs.traces import BUDGET_MESSAGE
from tests.standins.replies import Said, sse
from tests.standins.server import Response, json_response

PROMPT_TOKENS, ANSWER_TOKENS = 20, 5
FILLER = " hmm" * 19
# Forty words each. The prompt is the key.
TRACES = {
    "settles": f"7{FILLER} 42{FILLER}",
    "loses": f"42{FILLER} 9{FILLER}",
}


def words(text):
    return re.findall(r"\s*\S+", text)


def respond(request):
    body = request.body
    if request.api == "tokenize":
        return json_response({"tokens": [{"id": 0, "piece": word} for word in words(body["content"])]})
    last = body["messages"][-1]
    if last["role"] == "assistant":
        return _answer_after(last.get("reasoning_content") or re.sub("</?think>", "", last["content"]), request)
    thought = TRACES[last["content"]]
    budget = body.get("reasoning_budget_tokens", math.inf)
    if body.get("chat_template_kwargs", {}).get("enable_thinking") is False:
        thought = ""
    elif budget < len(words(thought)):
        thought = "".join(words(thought)[:budget]) + BUDGET_MESSAGE
    return Said(_answer(thought), thought, len(words(thought)), ANSWER_TOKENS, PROMPT_TOKENS).to(request)


def _answer(thought):
    return f'{{"answer": {["0", *re.findall(r"[0-9]+", thought)][-1]}}}'


def _answer_after(thought, request):
    answer = _answer(thought)
    reply = Said(answer, "", 0, ANSWER_TOKENS, PROMPT_TOKENS + len(words(thought))).to(request)
    if not request.body.get("logprobs"):
        return reply
    # Each digit has a probability of a half, and nothing else is likely either.
    tokens = [{"token": each, "logprob": math.log(0.5 if each.isdigit() else 0.1)} for each in answer]
    logprobs = sse({"choices": [{"index": 0, "delta": {}, "logprobs": {"content": tokens}}]})
    return Response([logprobs, *reply.chunks])
