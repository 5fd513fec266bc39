"""The other places where servers put reasoning, answers and counts."""

import json

import pytest

from reasonlab.wire.formats import Decoder
from reasonlab.wire.reply import split_output
from tests.standins.replies import delta, sse


def decode(*chunks, api="chat"):
    """Chunk k arrives at second k + 1."""
    decoder = Decoder(api)
    for second, chunk in enumerate(chunks, 1):
        decoder.feed((chunk if isinstance(chunk, str) else json.dumps(chunk)).encode(), second)
    return decoder.close()


def chat(usage=None, **message):
    return decode({"choices": [{"message": {"content": "a"} | message, "finish_reason": "stop"}], "usage": usage})


def message(text, phase=None):
    return {"type": "message", "content": [{"type": "output_text", "text": text}], "phase": phase}


@pytest.mark.parametrize(
    "fields",
    [
        {"reasoning_text": "r"},
        {"thinking": "r"},
        {"reasoning": {"text": "r"}},
        {"thinking_blocks": [{"type": "thinking", "thinking": "r", "signature": "s"}]},
        {"reasoning_content": "r", "reasoning_text": "r", "thinking_blocks": [{"thinking": "r"}]},
        {"content": [{"type": "reasoning", "summary": [{"text": "r"}]}, {"type": "text", "text": "a"}]},
        {"content": [{"thought": True, "text": "r"}, {"text": "a"}]},
    ],
)
def test_other_names_for_reasoning(fields):
    for reply in (chat(**fields), decode(delta(**{"content": "a"} | fields), delta("stop"))):
        assert (reply.texts().reasoning, reply.texts().answer) == ("r", "a")


def test_a_signed_block_does_not_repeat_a_streamed_thought():
    signed = delta(thinking_blocks=[{"type": "thinking", "thinking": "r", "signature": "s"}])
    assert decode(delta(reasoning_content="r"), signed, delta("stop")).texts().reasoning == "r"


@pytest.mark.parametrize("fields", [{"reasoning_opaque": "x"}, {"thinking_blocks": [{"type": "redacted_thinking"}]}])
def test_reasoning_that_cannot_be_read_is_hidden(fields):
    assert (chat(**fields).texts().reasoning, chat(**fields).texts().kind) == ("", "hidden")


def test_an_answer_that_comes_as_an_object_is_its_json():
    assert json.loads(chat(content={"city": "Łódź"}).texts().answer) == {"city": "Łódź"}


@pytest.mark.parametrize(
    "fields",
    [
        {"num_cached_tokens": 80},
        {"prompt_token_details": {"cached_tokens": 80}},
        {"prompt_tokens_details": {"cache_read_input_tokens": 80}},
        {"prompt_tokens_details": {"cached_tokens": 0}, "cache_read_input_tokens": 80},
        {"prompt_tokens_details": {"cached_tokens": 0}, "cached_tokens": 80},
        {"prompt_tokens": 20, "cache_read_input_tokens": 80},
        {"prompt_tokens": 15, "cache_read_input_tokens": 80, "cache_creation_input_tokens": 5},
    ],
)
def test_other_names_for_cached_tokens(fields):
    usage = chat({"prompt_tokens": 100, "completion_tokens": 3, "total_tokens": 103} | fields).usage
    assert (usage.input, usage.cached, usage.output) == (100, 80, 3)


@pytest.mark.parametrize("fields", [{"reasoning_tokens": 7}, {"output_tokens_details": {"thinking_tokens": 7}}])
def test_other_names_for_the_reasoning_count(fields):
    assert chat({"prompt_tokens": 9, "completion_tokens": 9} | fields).usage.reasoning == 7


def test_responses_reasoning_at_the_top_is_text_or_only_the_settings():
    def reasoning(value):
        body = {"status": "completed", "output": [message("a")], "reasoning": value}
        return decode(body, api="responses").texts().reasoning

    assert (reasoning("r"), reasoning({"effort": "low", "summary": "auto"})) == ("r", "")


def test_responses_status_may_be_spelled_complete():
    assert decode({"status": "complete", "output": [message("a")]}, api="responses").finish == "stop"


@pytest.mark.parametrize("phase_at_start", [True, False])
@pytest.mark.parametrize("repeats_output", [True, False])
def test_streamed_commentary_is_not_the_answer(phase_at_start, repeats_output):
    items, events = [message("Let me see.", "commentary"), message("7", "final_answer")], []
    for item in items:
        events += [
            {"type": "response.output_item.added", "item": message("", item["phase"] if phase_at_start else None)},
            {"type": "response.output_text.delta", "delta": item["content"][0]["text"]},
            {"type": "response.output_item.done", "item": item},
        ]
    events.append({"type": "response.completed", "response": {"output": items if repeats_output else []}})
    texts = decode(*map(sse, events), api="responses").texts()
    assert (texts.commentary, texts.answer, texts.first_answer_s) == ("Let me see.", "7", 5)


def test_commentary_is_neither_the_answer_nor_hidden_reasoning():
    output = [message("Let me see. " * 20, "commentary"), message("7", "final_answer")]
    reply = decode({"output": output, "usage": {"input_tokens": 9, "output_tokens": 81}}, api="responses")
    assert (reply.texts().answer, split_output(reply.usage, reply.texts())) == ("7", ("none", 0, "derived"))


def one_pass(kind, prompt, output, **fields):
    return {"type": kind, "input_tokens": prompt, "output_tokens": output} | fields


@pytest.mark.parametrize(
    ("iterations", "totals"),
    [
        ([one_pass("message", 30, 2)], (30, 2)),
        ([one_pass("message", 10, 1), one_pass("message", 20, 1)], (30, 2)),
        ([one_pass("compaction", 900, 400, cache_read_input_tokens=100), one_pass("message", 30, 2)], (1030, 402)),
        ([one_pass("compaction", 900, 400)], (930, 402)),
        ([one_pass("message", 40, 400, model="a"), one_pass("fallback_message", 30, 2, model="b")], (70, 402)),
    ],
)
def test_every_iteration_is_counted_once_and_none_is_taken_for_reasoning(iterations, totals):
    counts = {"input_tokens": 30, "output_tokens": 2}
    text = {"type": "text", "text": "7"}
    whole = decode({"content": [text], "usage": counts | {"iterations": iterations}}, api="messages")
    events = [
        {"type": "content_block_start", "content_block": text},
        {"type": "message_delta", "delta": {}, "usage": counts | {"iterations": iterations}},
        {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": counts},
    ]
    for reply in (whole, decode(*map(sse, events), api="messages")):
        assert (reply.usage.input, reply.usage.output) == totals
        assert split_output(reply.usage, reply.texts()) == ("none", 0, "derived")
