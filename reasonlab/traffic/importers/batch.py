"""The input and output files of OpenAI's and Anthropic's batches, which are joined on `custom_id`."""

from difflib import SequenceMatcher

from reasonlab.errors import notify
from reasonlab.request import Json
from reasonlab.runs.batched import BATCH
from reasonlab.traffic import replies
from reasonlab.traffic.call import Call, Gap
from reasonlab.traffic.importers.pairs import read_exchange
from reasonlab.traffic.log import Log
from reasonlab.traffic.values import count_in, first, name_in, object_in

_CHAT_PATHS = ("/chat/completions", "/responses", "/messages")


def is_input(record: Json) -> bool:
    return "custom_id" in record and isinstance(first(record, "body", "params"), dict) and not is_output(record)


def is_output(record: Json) -> bool:
    if "custom_id" not in record or "request" in record:
        return False
    return "body" in object_in(record.get("response")) or "error" in record or "type" in object_in(record.get("result"))


def read_input(record: Json, log: Log) -> None:
    if not str(record.get("url") or "/messages").endswith(_CHAT_PATHS):
        log.other_calls += 1
        return
    call, body = log.new_call("batch"), first(record, "body", "params")
    read_exchange(call, body, None, record, log, is_as_sent=True)
    call.status, call.error = "skipped", "The batch's output was not given, or lacks this call."
    call.route = log.route_of(record, object_in(body.get("metadata")).get("route"))
    _keep(log.batch_inputs, record, call, log)


def read_output(record: Json, log: Log) -> None:
    response, result = object_in(record.get("response")), object_in(record.get("result"))
    body, code = object_in(response.get("body") or result.get("message")), count_in(response.get("status_code"))
    if body.get("object") in ("list", "text_completion"):
        log.other_calls += 1
        return
    call = log.new_call("batch")
    if replies.format_of(body):
        read_exchange(call, None, body, record, log, is_as_sent=True)
    else:
        replies.fail(call, record.get("error") or body or first(result, "error", "type"), record, code or 200)
    call.id, call.tier, call.gap = call.id or name_in(record.get("id")), BATCH, Gap.NO_BATCH_INPUT
    call.route = log.route_of(record)
    _keep(log.batch_outputs, record, call, log)


def joined(log: Log) -> list[Call]:
    """Each output with its request, and the requests that have no output."""
    calls, answered = [], set()
    for file, outputs in log.batch_outputs.items():
        sources = _sources(file, log)
        if len(sources) > 1:
            notify(
                f"Several batches use the custom_ids of {log.files[file]}, so its requests are not known. "
                "Read each batch apart, or give its two files like names."
            )
        for custom_id, call in outputs.items():
            asked = [each for source in sources if (each := log.batch_inputs[source].get(custom_id))]
            answered |= {(each.file, custom_id) for each in asked}
            if asked and len(sources) == 1:
                _join(call, asked[0])
            calls.append(call)
    taken = {_content(log.batch_inputs[file][custom_id], custom_id) for file, custom_id in answered}
    for inputs in log.batch_inputs.values():
        calls += [call for custom_id, call in inputs.items() if _content(call, custom_id) not in taken]
    return calls


def _keep(by_file: dict[int, dict[str, Call]], record: Json, call: Call, log: Log) -> None:
    """Batches that were joined into one file may repeat an id. They are then matched in order."""
    calls, custom_id = by_file.setdefault(call.file, {}), str(record["custom_id"])
    while custom_id in calls:
        custom_id += "\n"
    calls[custom_id] = call
    log.calls_held += 1


def _sources(file: int, log: Log) -> list[int]:
    """The input files that an output may belong to. Ids such as `request-1` are used again in every batch."""
    ids = log.batch_outputs[file].keys()

    def fit(source: int) -> tuple[int, float]:
        shared = len(ids & log.batch_inputs[source].keys())
        return shared, SequenceMatcher(None, log.files[file], log.files[source]).ratio()

    fits = {source: found for source in log.batch_inputs if (found := fit(source))[0]}
    best = [source for source, found in fits.items() if found == max(fits.values())]
    contents = {tuple(_content(call, name) for name, call in log.batch_inputs[each].items()) for each in best}
    return best[:1] if len(contents) == 1 else best


def _content(call: Call, custom_id: str) -> tuple[object, ...]:
    return custom_id, call.requested_model, call.prompt, call.request


def _join(call: Call, asked: Call) -> None:
    call.requested_model, call.settings, call.prompt = asked.requested_model, asked.settings, asked.prompt
    call.request, call.gap, call.api = asked.request, asked.gap, call.api or asked.api
    call.route, call.uses_tools = asked.route or call.route, call.uses_tools or asked.uses_tools
