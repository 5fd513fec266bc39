"""Made-up logs of request and response pairs."""

import json
from datetime import UTC, datetime, timedelta
from pathlib import Path

import reasonlab as rl
from reasonlab.errors import notices_to
from tests.standins.replies import Said

START = datetime(2025, 3, 1, tzinfo=UTC)


def call(number, route="claims", said=None, api="chat", **fields):
    """By default it is what `obliging` would answer, so a replay of it is faithful."""
    body = {"model": "gpt-5.2", "messages": [{"role": "user", "content": f"{route} {number}"}]}
    body |= ({"reasoning_effort": "high"} if api == "chat" else {"max_tokens": 8000}) | fields
    body = {name: value for name, value in body.items() if value is not None}
    reply = getattr(said or Said.at("high"), api)(body["model"])[0] | {"id": f"{route}-{number}"}
    reply |= {"type": "message"} if api == "messages" else {}
    return {"request": body, "response": reply, "route": route, "latency_s": 30}


def log_of(calls, days=30):
    """The calls are spread evenly over that many days."""
    times = [START + timedelta(days=days * place / len(calls)) for place in range(len(calls))]
    lines = [json.dumps(each | {"timestamp": time.isoformat()}) for each, time in zip(calls, times, strict=True)]
    Path("log.jsonl").write_text("\n".join(lines))
    with notices_to(lambda _: None):
        return rl.read_traffic("log.jsonl")


def two_routes(size=12, days=30):
    return log_of([call(number, route) for number in range(size) for route in ("claims", "tags")], days)


def of_role(runs, role):
    return runs[runs["replay_role"] == role]
