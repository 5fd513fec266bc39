import json

import pytest

from reasonlab.redaction import remember_key
from reasonlab.wire.logged import request_of
from tests.traffic import logs
from tests.traffic.logs import body, only, pair, read_noting, write

PLAIN = "zebra-crossing"  # nothing in its form shows it to be a key
KEY = "sk-proj-4fTq9LmZx81bVn3KpW0a"
HEADERS = {"Authorization": f"Bearer {PLAIN}", "X-Tenant": PLAIN}
PLUMBING = {
    **{"extra_headers": HEADERS, "api_key": PLAIN, "api_base": f"https://{PLAIN}.example", "user": PLAIN},
    **{"metadata": {"note": PLAIN}, "extra_body": {"auth": PLAIN, "options": {"api_key": PLAIN}}},
    **{"upstream": f"https://u:{PLAIN}@host.example", "aws_secret_access_key": PLAIN},
}


def failed(message, **fields):
    return {"request": body(), "response": {"error": {"message": message}}, **fields}


RECORDS = {
    "a body": pair(0, body(**PLUMBING), headers=HEADERS, url=f"https://api.openai.com/v1?key={PLAIN}"),
    "a payload": logs.payload(model_parameters=PLUMBING, api_base=f"https://u:{PLAIN}@host.example"),
    "a spend log": logs.spend_row(body(**PLUMBING), api_key=PLAIN),
    "a generation": logs.generation(input=body(**PLUMBING), modelParameters=PLUMBING, metadata={"headers": HEADERS}),
    "a span": logs.document(logs.span("a", logs.gen_ai() | {"llm.headers": HEADERS, "input.value": body(**PLUMBING)})),
    "a request apart": [body(**PLUMBING, headers=HEADERS), logs.reply()],
    "a request in a reply": logs.generation(output={"completion": "Yes.", "rawRequest": body(**PLUMBING)}),
    "printed options": logs.generation(modelParameters={name: str(value) for name, value in PLUMBING.items()}),
    "a cut reply": logs.generation(output=json.dumps({"sdk_http_response": {"headers": HEADERS}})[:-2]),
    "a key after a line break": pair(0, body(logs.QUESTION, {"role": "user", "content": f"Mine:\n{KEY}"})),
    "a key in a cut prompt": pair(0, body({"role": "user", "content": f"Use {KEY} and ...[TRUNCATED]"})),
    "a key in a link": pair(0, body({"role": "user", "content": f"https://x.example/?a=1&Api-Key={PLAIN}-{PLAIN}"})),
    "a remote tool": pair(0, body(tools=[{"type": "mcp", "authorization": PLAIN}])),
    "a declared tool": pair(0, body(tools=[logs.TOOL | {"headers": HEADERS}, {"type": "search", "api_key": PLAIN}])),
    "a message's field": pair(0, body(logs.QUESTION | {"headers": HEADERS})),
    "a printed client": logs.generation(input=f"Client(headers={HEADERS})", output={"headers": HEADERS}),
    "an echo of a header": failed(f"Who is {PLAIN}?", headers=HEADERS),
    "an error's headers": failed(f"Failed with headers={HEADERS}"),
    "an error's address": failed(f"Cannot reach https://host.example/{PLAIN}/v1"),
    "an error's key": failed(f"Incorrect API key provided: {PLAIN}. See also {KEY}"),
    "a prompt": pair(0, body({"role": "user", "content": f"My key is\n{KEY}"}, logs.QUESTION)),
    "a system prompt": pair(0, body({"role": "system", "content": f"Use {KEY}."}, logs.QUESTION)),
    "a picture's address": pair(
        0, body({"role": "user", "content": [{"type": "image_url", "image_url": f"https://u:{PLAIN}@x.example"}]})
    ),
    "an answer": pair() | {"response": logs.reply(text=f"It is {KEY}")},
    "a route": pair(route=KEY),
    "an id": logs.payload(id=KEY),
    "an object as a route": pair(route=HEADERS),
}


@pytest.mark.parametrize("place", RECORDS)
def test_no_secret_reaches_the_table_or_the_notice(place):
    log, notice = read_noting(write(RECORDS[place]))
    shown = log.to_csv() + notice
    assert PLAIN not in shown
    assert KEY not in shown


def test_a_request_loses_its_plumbing_and_nothing_else():
    schema = {"type": "object", "properties": {"api_key": {"type": "string"}, "headers": {"type": "object"}}}
    tool = {"type": "function", "function": {"name": "rotate", "parameters": schema}}
    request = request_of(only(pair(0, body(**PLUMBING, tools=[tool], repeat_penalty=1.1, provider={"order": ["a"]}))))
    assert (request.extra_body, request.tools[0].parameters) == ({"repeat_penalty": 1.1}, schema)


def test_a_request_is_not_replayed_without_the_key_that_it_held():
    remember_key(PLAIN)
    row = only(pair(0, body({"role": "user", "content": f"Log in with {PLAIN}"})))
    assert (row["prompt"], row["unreplayable"]) == ("Log in with [key]", "held a key")


@pytest.mark.parametrize(
    "text",
    [
        "Use hf_hub_download_with_retries or sk-learn-compatible-models.",
        "See task-20260101-000000000000001 at https://shop.example/?page=2&key=blue",
        "data:image/png;base64,AAA+eyJabcdefghijklmnop/AKIAABCDEFGHIJKLMNOP",
        "The report was redacted and then truncated.",
    ],
)
def test_ordinary_text_is_left_as_it_is(text):
    assert request_of(only(pair(0, body({"role": "user", "content": text})))).messages[0].text == text
