"""The input and output files of OpenAI's and Anthropic's batches, which are joined on `custom_id`."""

from reasonlab.request import Json
from reasonlab.runs.batched import BATCH
from reasonlab.traffic import replies
from reasonlab.traffic.call import Gap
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
    call.link = str(record["custom_id"])
    log.lone_requests.append(call)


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
    call.route, call.link = log.route_of(record), str(record["custom_id"])
    log.lone_replies.append(call)
