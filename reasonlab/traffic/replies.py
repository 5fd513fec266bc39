"""A logged reply as a call's status, texts and tokens. It goes through the readers that live replies do."""

from sys import intern
from typing import Any

from reasonlab.answers.tool_calls import calls_as_answer
from reasonlab.inline_reasoning import split_reply
from reasonlab.request import Json, Message
from reasonlab.traffic.call import Call
from reasonlab.traffic.secrets import shown_error
from reasonlab.traffic.values import encoded, name_in
from reasonlab.wire.fault import read_fault
from reasonlab.wire.formats import Decoder, read_reply
from reasonlab.wire.reply import Reply, text_in, tool_call
from reasonlab.wire.usage import Usage, read_usage

ORDINARY_FINISHES = ("stop", "end_turn", "tool")  # by their starts
_STATUSES = {"length": "truncated", "pause": "truncated", "refusal": "refused", "invalid": "invalid"}
_STREAM_SIGNS = {'"choices"': "chat", '"response.': "responses", '"message_start"': "messages"}


def format_of(reply: Any) -> str | None:
    """The format of a reply's body, or None for any other value."""
    if not isinstance(reply, dict):
        return None
    if isinstance(reply.get("choices"), list):
        return "chat"
    if isinstance(reply.get("output"), list) and (reply.get("object") == "response" or "usage" in reply):
        return "responses"
    is_message = reply.get("type") == "message" or "stop_reason" in reply
    return "messages" if is_message and isinstance(reply.get("content"), list) and "usage" in reply else None


def stream_in(value: Any) -> tuple[str, str] | None:
    """The format and the text of a streamed reply, which a log keeps as it came or as a list of its events."""
    if isinstance(value, list) and value and all(isinstance(event, dict) for event in value):
        value = "".join(f"data: {encoded(event)}\n\n" for event in value)
    if not (isinstance(value, str) and value.lstrip().startswith(("data:", "event:", ":"))):
        return None
    return next(((api, value) for sign, api in _STREAM_SIGNS.items() if sign in value), None)


def read_body(call: Call, api: str, body: Json, record: Any) -> None:
    """`record` is where an error's secrets may be found."""
    call.id = call.id or name_in(body.get("id"))
    if api == "chat" and body["choices"] and body["choices"][0].get("finish_reason") == "function_call":
        message = body["choices"][0]["message"]  # from before a reply could call several tools
        message["tool_calls"] = message.get("tool_calls") or [{"function": message.get("function_call")}]
    _take(call, read_reply(api, body), record)
    if call.input_tokens is None and isinstance(body.get("usage"), dict):
        usage = read_reply(api, body | {"usage": _with_numbers(body["usage"])}).usage
        _take_usage(call, usage)


def read_text(call: Call, text: str) -> None:
    """A reply of which the log has only the text."""
    thoughts, answer = split_reply(text)
    if not thoughts and (plain := text[answer].strip()):
        call.answer = plain
    else:
        read_message(call, {"content": text}, "stop", None)


def read_message(call: Call, message: Json, finish: str, record: Any) -> None:
    """A reply of which the log has only the message, in the words of Chat Completions."""
    if not finish.startswith(ORDINARY_FINISHES):
        read_body(call, "chat", {"choices": [{"message": message, "finish_reason": finish}]}, record)
        return
    reply = Reply()
    reply.add(reply.thoughts, text_in(message.get("reasoning_content")))
    reply.add(reply.content, message.get("content") or "")
    functions = [(each["id"], each["function"]) for each in message.get("tool_calls") or ()]
    if calls := tuple(tool_call(call_id, each["name"], each["arguments"]) for call_id, each in functions):
        reply.turn = Message("assistant", calls)
    _take(call, reply, record)


def read_stream(call: Call, api: str, text: str, record: Any) -> None:
    decoder = Decoder(api, with_tools=True)
    decoder.feed(text.encode())
    _take(call, decoder.close(), record)


def read_counts(call: Call, counts: Json) -> None:
    """Fill in what the reply did not say, from counts under the names of Chat Completions."""
    if counts:
        usage = Usage()
        read_usage(usage, counts)
        _take_usage(call, usage, has_total=bool(counts.get("total_tokens")))


def fail(call: Call, error: Any, record: Any, status: int = 200) -> None:
    """`error` is a message, or the body of an error in any provider's envelope."""
    message = read_fault(error, status).message if error or status != 200 else "The call failed."
    call.status, call.error = "error", intern(shown_error(message, record))


def _with_numbers(value: Any) -> Any:
    """A log store may turn every number into text."""
    if isinstance(value, dict):
        return {name: _with_numbers(each) for name, each in value.items()}
    return int(value) if isinstance(value, str) and value.isdecimal() else value


def _take(call: Call, reply: Reply, record: Any) -> None:
    texts = reply.texts()
    call.answer, call.reasoning = texts.answer, texts.reasoning
    call.reasoning_kind = None if texts.kind == "none" else texts.kind
    if isinstance(reply.served_model, str) and reply.served_model:
        call.served_model = intern(reply.served_model)
    _take_usage(call, reply.usage)
    if reply.turn and (calls := reply.turn.tool_calls):
        call.answer, call.uses_tools = calls_as_answer(calls), True
    if reply.fault:
        fail(call, reply.fault.message, record)
    elif reply.finish in _STATUSES:
        call.status = _STATUSES[reply.finish]
    elif not call.answer:
        call.status = "refused" if reply.refusal else "empty"


def _take_usage(call: Call, usage: Usage, *, has_total: bool = True) -> None:
    if call.input_tokens is None:
        call.input_tokens = usage.input
    if call.cached_tokens is None:
        call.cached_tokens = usage.cached
    if not call.cache_write_tokens and usage.cache_written:
        call.cache_write_tokens, call.cache_write_1h_tokens = usage.cache_written, usage.written_for_hour or None
    if call.output_tokens is None:
        call.output_tokens = usage.output
    if call.reasoning_tokens is None and call.output_tokens is not None:
        _take_reasoning(call, usage, call.output_tokens, has_total=has_total)
    if call.cost_usd is None:
        call.cost_usd = usage.cost
    if usage.tier:
        call.tier = intern(usage.tier)
    call.region = usage.region or call.region


def _take_reasoning(call: Call, usage: Usage, output: int, *, has_total: bool) -> None:
    """A log lacks some of the output's text, so a count that it does not have is never estimated."""
    if usage.reasoning and has_total and usage.reasoning > max(output, usage.output or 0):
        call.reasoning_tokens, call.tokens_source = output, "estimated"  # a gateway counted it with another tokenizer
    elif usage.reasoning:
        call.reasoning_tokens, call.tokens_source = usage.reasoning, "reported"
        if usage.reasoning > output:  # it was counted apart
            call.output_tokens = output + usage.reasoning
    elif usage.unitemised and output in (usage.output, (usage.output or 0) - usage.unitemised):
        call.output_tokens = usage.output
        call.reasoning_tokens, call.tokens_source = usage.unitemised, "derived"
    elif usage.reasoning == 0 and not call.reasoning:  # a gateway may write 0 beside reasoning that it did not count
        call.reasoning_tokens, call.tokens_source = 0, "reported"
    if call.reasoning_kind is None and call.reasoning_tokens is not None:
        call.reasoning_kind = "hidden" if call.reasoning_tokens else "none"
