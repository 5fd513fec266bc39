"""Real batches, played back: each recorded reply is served in its turn, with our ids in the results."""

import json
import re

import pytest

import reasonlab as rl
from reasonlab.cli import main
from tests.standins.batches import Reply, refusal

pytestmark = pytest.mark.conformance

APIS = {"/v1/chat/completions": "chat", "/v1/responses": "responses"}


def exchanges_in(recording):
    """Each request's method and path, and its reply. One recording has only a client's saved state."""
    if "requests" in recording:
        return [(each["method"], each["path"], each["reply"]) for each in recording["requests"]]
    batch = recording["batch"]
    return [
        ("POST", "/v1/files", {"id": batch["input_file_id"]}),
        ("POST", "/v1/batches", batch),
        ("GET", f"/v1/batches/{batch['id']}", batch),
        ("GET", f"/v1/files/{batch['output_file_id']}/content", recording["result_lines"]),
    ]


def play_back(recording, built_in):
    server, left, ours = built_in(recording["provider"]), exchanges_in(recording), []
    endpoint = next((reply["endpoint"] for *_, reply in left if "endpoint" in reply), None)

    def handle(method, path, headers, sent):
        ours.extend(re.findall(r'"custom_id":"([\w-]+)"', sent.decode()))
        if not (own := [each for each in left if each[:2] == (method, path)]):
            return refusal(400, f"The recording has no {method} {path}.")
        if len(own) > 1:
            left.remove(own[0])
        if not isinstance(reply := own[0][2], list):
            return Reply(json.dumps(reply))
        names = dict(zip(recording["expected"], ours, strict=True))
        return Reply("\n".join(json.dumps(line | {"custom_id": names[line["custom_id"]]}) for line in reply))

    server.batches.handle = handle
    return server, left, APIS.get(endpoint)


def recordings(conformance, *, are_cancelled):
    found = [json.loads(path.read_text("utf-8")) for path in sorted((conformance / "batches").glob("*.json"))]
    chosen = [each for each in found if bool(each["expected"]) != are_cancelled]
    assert chosen
    return chosen


def sweep(recording, api, calls, **options):
    model = rl.Model("recorded", recording["provider"], efforts=["auto"], price=rl.Price(2, 10))
    return rl.sweep([f"Task {each}" for each in range(calls + 1)], model, api=api, batch=True, **options)[1:]


def test_each_recorded_result_is_read(conformance, built_in, clock, notices):
    for recording in recordings(conformance, are_cancelled=False):
        *_, api = play_back(recording, built_in)
        runs = sweep(recording, api, len(recording["expected"]))
        for (_, run), expected in zip(runs.iterrows(), recording["expected"].values(), strict=True):
            counts = (expected["input_tokens"], expected["output_tokens"])
            assert (run["answer"], run["input_tokens"], run["output_tokens"]) == (expected["answer"], *counts)
            assert run["cost_usd"] == pytest.approx(rl.Price(1, 5).cost(*counts))


def test_each_recorded_cancel_is_followed(conformance, built_in, clock, notices, capsys):
    for number, recording in enumerate(recordings(conformance, are_cancelled=True)):
        _, left, api = play_back(recording, built_in)
        created = next(reply for _, path, reply in left if path.endswith("/batches"))
        polls = [each for each in left if each[0] == "GET"]
        left[:] = [each for each in left if each not in polls]  # so that the sweep leaves it running
        assert sweep(recording, api, 2, store=f"{number}.db")["status"].eq("skipped").all()
        cancel = next(path for _, path, _ in left if path.endswith("/cancel"))
        left.append(("GET", cancel.removesuffix("/cancel"), created))
        assert main(["batches", f"{number}.db", "--cancel"]) == 0
        assert re.search("cancell?ing", capsys.readouterr().out)
