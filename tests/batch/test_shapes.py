"""What we send, and what the stand-in answers, against the types of the providers' own SDKs."""

import json
from typing import get_type_hints

import pytest
from pydantic import TypeAdapter

from tests.batch.conftest import number_in

pytestmark = pytest.mark.slow  # the SDKs take seconds to import


def descriptions(study):
    """Of a batch that is running, one that is being cancelled, and each kind of end."""
    study.batches.fate = lambda body: "expired" if number_in(body) == 2 else None
    study.sweep(4)
    (ended,) = study.batches.jobs
    running, cancelling, cancelled = (study.batches.add(ended.lines, ended.request) for _ in range(3))
    cancelling.is_cancelled = cancelled.is_cancelled = True
    study.batches.end(cancelled)
    return list(map(study.batches.described, (ended, running, cancelling, cancelled)))


@pytest.mark.parametrize("provider", ["openai", "groq"])
def test_the_openai_shapes(study, provider):
    types, study = pytest.importorskip(f"{provider}.types"), study(provider)
    batch, file = (
        (types.Batch, types.FileObject)
        if provider == "openai"
        else (types.BatchRetrieveResponse, types.FileCreateResponse)
    )
    for described in descriptions(study):
        batch.model_validate(described)
    request = study.batches.jobs[0].request
    TypeAdapter(types.BatchCreateParams).validate_python(request)
    assert request.keys() <= get_type_hints(types.BatchCreateParams).keys()
    form = b'--b\r\nname="purpose"\r\n\r\nbatch\r\n--b\r\nname="file"\r\n\r\n{}\r\n--b--'
    file.model_validate(study.batches.upload("/files", {}, form))


def test_the_anthropic_shapes(study):
    types, study = pytest.importorskip("anthropic.types.messages"), study("anthropic")
    for described in descriptions(study):
        types.MessageBatch.model_validate(described)
    ended, *_, cancelled = study.batches.jobs
    ended.results.append(("refused", 400, {"error": {"message": "No."}}))
    lines = [
        line for job in (ended, cancelled) for line in study.batches.results(f"/batches/{job.id}", {}, b"").splitlines()
    ]
    kinds = set()
    for line in map(json.loads, lines):
        kinds.add(types.MessageBatchIndividualResponse.model_validate(line).result.type)
    assert kinds == {"succeeded", "errored", "expired", "canceled"}
    taken = get_type_hints(get_type_hints(types.batch_create_params.Request)["params"])
    assert ended.lines[0][2].keys() <= taken.keys()
