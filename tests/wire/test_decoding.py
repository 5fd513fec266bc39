import json
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reasonlab.wire.fault import Cause, read_fault
from reasonlab.wire.formats import Decoder
from reasonlab.wire.reply import split_output
from tests.standins.replies import DONE, Said, delta, sse

STOP = delta("stop")
seeded = settings(derandomize=True, max_examples=60, deadline=None, database=None)


def decode(*chunks, api="chat", status=200):
    """Chunk k arrives at second k + 1."""
    decoder = Decoder(api, status)
    for second, chunk in enumerate(chunks, 1):
        decoder.feed(chunk.encode() if isinstance(chunk, str) else chunk, second)
    return decoder.close()


def usage(prompt, completion, total=None, reasoning=None, **fields):
    counts = {"prompt_tokens": prompt, "completion_tokens": completion, "total_tokens": total or prompt + completion}
    return counts | {"completion_tokens_details": {"reasoning_tokens": reasoning}} | fields


def whole(counts, **message):
    return decode(json.dumps({"choices": [{"message": message, "finish_reason": "stop"}], "usage": counts}))


def said(reply):
    texts = reply.texts()
    return texts.reasoning, texts.answer


@seeded
@given(
    api=st.sampled_from(["chat", "responses", "messages"]),
    newline=st.sampled_from(["\n", "\r\n", "\r"]),
    streamed=st.booleans(),
    cuts=st.lists(st.integers(0, 1500), max_size=40),
)
def test_no_split_of_the_bytes_changes_the_result(api, newline, streamed, cuts):
    text = "a\u2028b\u2029c\x85d é 😊 data: z"
    body, events = getattr(Said(text, text * 2, reasoning_tokens=9, cached_tokens=5), api)("m")
    raw = "".join(each for each in events if isinstance(each, str)) if streamed else json.dumps(body)
    raw = raw.replace(json.dumps(text)[1:-1], text).replace("\n", newline).encode("utf-8-sig")
    edges = [0, *sorted(cuts), len(raw) + 1500]
    reply = decode(*(raw[start:end] for start, end in pairwise(edges)), api=api)
    assert (said(reply), reply.fault, reply.streamed) == ((text * 2, text), None, streamed)
    assert (reply.usage.input, reply.usage.cached, reply.usage.output) == (20, 5, 21)


@seeded
@given(size=st.integers(1, 12), opening=st.sampled_from(["<think>", "\n<think>\n", ""]))
def test_think_tags_do_not_depend_on_chunk_boundaries(size, opening):
    content = f"{opening}2 < 3</think>\n\nUse <think> tags."
    reply = decode(*(delta(content=content[at : at + size]) for at in range(0, len(content), size)), STOP)
    assert said(reply) == ("2 < 3", "Use <think> tags.")
    assert reply.texts().first_token_s == content.index("2") // size + 1
    assert reply.texts().first_answer_s == content.index("Use") // size + 1


@pytest.mark.parametrize(
    ("message", "reasoning", "answer", "kind"),
    [
        ({"reasoning_content": "r", "content": "a"}, "r", "a", "full"),
        ({"reasoning": "r", "reasoning_content": "r", "content": "a"}, "r", "a", "full"),
        ({"reasoning": "r", "reasoning_details": [{"type": "reasoning.text", "text": "r"}]}, "r", "", "full"),
        ({"reasoning_details": [{"type": "reasoning.summary", "summary": "s"}], "content": None}, "s", "", "summary"),
        ({"reasoning_details": [{"type": "reasoning.encrypted", "data": "x"}], "content": "a"}, "", "a", "hidden"),
        (
            {"content": [{"type": "thinking", "thinking": [{"text": "r"}]}, {"type": "text", "text": "a"}]},
            "r",
            "a",
            "full",
        ),
        ({"content": "<think>r</think>a", "reasoning_content": "r"}, "r", "a", "full"),
        ({"content": "<think>never closed"}, "never closed", "", "full"),
        ({"content": "<think>\n\n</think>\n\na"}, "", "a", "none"),
        ({"content": "<thought>s</thought>a", "extra_content": {"google": {"thought": True}}}, "s", "a", "summary"),
        ({"content": "Close it with `</think>`."}, "", "Close it with `</think>`.", "none"),
        ({"content": "End with </think> then", "reasoning": "r"}, "r", "End with </think> then", "full"),
        ({"content": "a", "reasoning_content": "__ENCRYPTED_REASONING__id=1\nblob"}, "", "a", "hidden"),
        ({"content": "a", "reasoning_content": "s\n[Some reasoning content is encrypted]"}, "s", "a", "summary"),
    ],
)
def test_reasoning_is_found_wherever_it_is_put(message, reasoning, answer, kind):
    for reply in (whole(None, **message), decode(delta(**message), STOP)):
        assert (*said(reply), reply.texts().kind) == (reasoning, answer, kind)


def test_an_encrypted_delta_is_skipped_and_readable_ones_may_follow():
    reply = decode(
        delta(reasoning_content="__ENCRYPTED_REASONING__x", reasoning_encrypted=True), delta(reasoning="s"), STOP
    )
    assert (reply.texts().reasoning, reply.texts().kind, reply.texts().first_token_s) == ("s", "summary", 2)


def test_a_whole_reply_is_read_from_its_message_even_beside_a_delta():
    assert said(decode(json.dumps({"choices": [{"message": {"content": "a"}, "delta": {"content": ""}}]}))) == ("", "a")


def test_a_live_view_holds_back_what_may_be_a_tag():
    assert decode(delta(content="<thi")).texts(so_far=True).answer == ""
    assert decode(delta(content="<think>r</th")).texts(so_far=True).reasoning == "r"


def test_half_a_surrogate_pair_in_each_delta_is_one_character():
    assert said(decode(delta(content="\ud83d"), delta(content="\ude0a \ud83d"), STOP))[1] == "😊 \ufffd"


def test_the_clock_stops_at_text_not_at_roles_comments_or_blanks():
    reply = decode(
        ": hi\n\nretry: 5\n\ndata:\n\n",
        delta(role="assistant", content=""),
        delta(reasoning="r"),
        delta(content="\n"),
        delta(content="a"),
        STOP,
    )
    assert (reply.texts().first_token_s, reply.texts().first_answer_s, reply.fault) == (3, 5, None)


@pytest.mark.parametrize(
    ("counts", "message", "output", "shares"),
    [
        (usage(10, 50, reasoning=40), {"reasoning": "r" * 160}, 50, ("full", 40, "reported")),
        (usage(10, 10, total=60, reasoning=40), {}, 50, ("hidden", 40, "reported")),  # outside the completion count
        (usage(10, 10, total=60), {}, 50, ("hidden", 40, "derived")),
        (usage(10, 50), {"reasoning": "r" * 160}, 50, ("full", 40, "estimated")),
        (usage(10, 50, reasoning=70), {"reasoning": "r" * 160}, 50, ("full", 40, "estimated")),
        (usage(10, 50, reasoning=0), {"reasoning": "r" * 160}, 50, ("full", 40, "estimated")),
        (usage(10, 910, reasoning=900), {"reasoning": "brief"}, 910, ("summary", 900, "reported")),
        (usage(10, 500), {}, 500, ("hidden", 490, "estimated")),
        (usage(10, 10), {}, 10, ("none", 0, "derived")),
        (usage(10, 7), {"reasoning": "r" * 800}, 7, ("full", None, None)),
        (usage(0, 0), {}, None, ("none", None, None)),
        (None, {"reasoning": "r"}, None, ("full", None, None)),
    ],
)
def test_the_output_is_split_and_the_source_named(counts, message, output, shares):
    reply = whole(counts, content="a" * 40, **message)
    assert (reply.usage.output, split_output(reply.usage, reply.texts())) == (output, shares)


@pytest.mark.parametrize("reports", [(1, 2, 3), (3, 3, 3), (1, 1, 1)])
def test_usage_on_every_chunk_is_not_summed_unless_it_counts_each_chunk(reports):
    chunks = [sse({"choices": [{"delta": {"content": "a"}}], "usage": usage(10, count)}) for count in reports]
    reply = decode(*chunks, STOP)
    assert (reply.usage.input, reply.usage.output) == (10, 3)


def test_usage_is_read_after_the_finish_and_keeps_what_a_later_report_omits():
    first = sse(
        {
            "choices": [{"finish_reason": "stop", "delta": {}}],
            "usage": usage(10, 3, prompt_tokens_details={"cached_tokens": 8}),
        }
    )
    reply = decode(first, sse({"choices": [], "usage": usage(10, 4)}), sse({"choices": [], "usage": None}), DONE)
    assert (reply.usage.cached, reply.usage.output) == (8, 4)


def test_messages_usage_is_overwritten_field_by_field():
    counts = {"input_tokens": 5, "cache_read_input_tokens": 100, "cache_creation_input_tokens": 20, "output_tokens": 1}
    start = sse({"type": "message_start", "message": {"usage": counts}})
    later = {"input_tokens": None, "cache_read_input_tokens": 100, "output_tokens": 30}
    reply = decode(
        start, sse({"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": later}), api="messages"
    )
    assert (reply.usage.input, reply.usage.cached, reply.usage.cache_written, reply.usage.output) == (125, 100, 20, 30)
    assert decode(start, api="messages").usage.output is None


@pytest.mark.parametrize(
    ("fields", "cost"),
    [
        ({"cost": 0}, 0),
        ({"cost": {"total_cost": 0.5}}, 0.5),
        ({"cost_in_usd_ticks": 5_000_000}, 0.0005),
        ({"cost": 0.05, "is_byok": True, "cost_details": {"upstream_inference_cost": 1}}, 1.05),
        ({"cost": -1}, None),
    ],
)
def test_cost_in_each_spelling(fields, cost):
    assert whole(usage(1, 1, **fields), content="a").usage.cost == cost


@pytest.mark.parametrize("ending", [STOP.rstrip(), "data: [DONE]", STOP.replace("\n\n", "\n") + DONE])
def test_a_finish_reason_or_done_completes_a_stream_even_unterminated(ending):
    assert decode(delta(content="a"), ending).fault is None


@pytest.mark.parametrize("ending", ["", 'data: {"choices": [{"del'])
def test_a_stream_with_neither_was_cut_off(ending):
    reply = decode(sse({"choices": [{"delta": {"content": "a"}}], "usage": usage(5, 2)}), ending)
    assert ("cut off" in reply.fault.message, said(reply)[1], reply.usage.output) == (True, "a", None)


@pytest.mark.parametrize(
    ("api", "chunk"),
    [
        ("chat", sse({"error": {"message": "boom", "code": 502}})),
        ("chat", sse({"choices": [{"delta": {}, "finish_reason": "error", "error": {"message": "boom"}}]})),
        ("chat", sse({"x_groq": {"error": "boom"}})),
        ("chat", "event: error\ndata: boom\n\n"),
        ("chat", '{"error": "boom"}'),
        ("responses", sse({"type": "error", "message": "boom"})),
        ("responses", sse({"type": "response.failed", "response": {"error": {"message": "boom"}}})),
        ("messages", sse({"type": "error", "error": {"type": "overloaded_error", "message": "boom"}})),
        ("messages", '{"type": "error", "error": {"message": "boom"}}'),
    ],
)
def test_an_error_inside_a_200_is_a_fault_worth_retrying(api, chunk):
    fault = decode(chunk, api=api).fault
    assert (fault.message, fault.cause) == ("boom", Cause.TRANSIENT)


@pytest.mark.parametrize("api", ["chat", "responses", "messages"])
def test_the_limit_keeps_its_usage(api):
    _, events = getattr(Said("", "r", reasoning_tokens=8, answer_tokens=0, truncated=True), api)("m")
    reply = decode(*(each for each in events if isinstance(each, str)), api=api)
    assert (reply.finish, reply.usage.output, reply.fault) == ("length", 8, None)


def test_responses_parts_are_kept_apart_and_raw_text_wins_over_its_summary():
    def response(**item):
        return decode(
            json.dumps({"status": "completed", "output": [{"type": "reasoning", **item}]}), api="responses"
        ).texts()

    assert response(summary=[{"text": "one"}, "two"]).reasoning == "one\n\ntwo"
    assert response(summary=[{"text": "s"}], content=[{"text": "raw"}]).kind == "full"
    assert response(summary=[], encrypted_content="x").kind == "hidden"


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        ({"error": {"code": "insufficient_quota", "message": "m"}}, 429, Cause.BALANCE),
        ({"error": {"message": "Your credit balance is too low"}}, 400, Cause.BALANCE),
        ([{"error": {"message": "API key not valid."}}], 400, Cause.KEY),
        ({"error": {"code": "context_length_exceeded"}}, 400, Cause.PROMPT),
        ({"error": {"code": 400, "message": "m"}}, 200, Cause.SETTING),
        ({"error": {"type": "rate_limit_error"}}, 200, Cause.RATE_LIMIT),
        ("<html>Bad gateway</html>", 502, Cause.TRANSIENT),
        ({}, 408, Cause.TRANSIENT),
        ({"error": "m", "issues": ["odd"]}, 422, Cause.SETTING),
    ],
)
def test_what_a_failure_is_put_down_to(body, status, cause):
    assert read_fault(body, status).cause is cause


json_values = st.recursive(
    st.none() | st.integers() | st.text(max_size=3) | st.booleans(),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(
            st.sampled_from(
                [
                    "choices",
                    "delta",
                    "message",
                    "content",
                    "usage",
                    "error",
                    "issues",
                    "model",
                    "output",
                    "cost",
                    "type",
                    "refusal",
                ]
            ),
            inner,
            max_size=4,
        )
    ),
    max_leaves=8,
)


@settings(seeded, max_examples=200)
@given(body=json_values, api=st.sampled_from(["chat", "responses", "messages"]), status=st.sampled_from([200, 400]))
def test_json_of_any_shape_is_a_reply_or_a_fault_never_an_exception(body, api, status):
    for raw in (json.dumps(body), f"data: {json.dumps(body)}\n\n"):
        reply = decode(raw, api=api, status=status)
        assert reply.fault or reply.ended or reply.finish
        assert isinstance(reply.texts().answer, str)


@pytest.mark.parametrize("chunk", ["x" * 400, "data: " + "x" * 400, delta(content="x" * 400)])
def test_a_reply_past_the_size_limit_is_refused(monkeypatch, chunk):
    monkeypatch.setattr("reasonlab.wire.formats.MAX_CHARACTERS", 1000)
    assert "limit of 1,000 characters" in decode(chunk, chunk, chunk).fault.message


def test_usage_is_found_inside_the_choice():
    reply = decode(sse({"choices": [{"delta": {"content": "7"}, "finish_reason": "stop", "usage": usage(9, 2)}]}), DONE)
    assert (reply.usage.input, reply.usage.output) == (9, 2)


def test_cached_tokens_outside_the_prompts_count_are_not_taken_for_reasoning():
    counts = whole(usage(10, 2, total=5012, prompt_tokens_details={"cached_tokens": 5000}), content="7").usage
    assert (counts.input, counts.cached, counts.output) == (5010, 5000, 2)


@pytest.mark.parametrize(("first", "output", "expected"), [(500, 7, (500, 7)), (0, 0, (None, None))])
def test_zeros_on_messages_are_placeholders(first, output, expected):
    start = sse({"type": "message_start", "message": {"usage": {"input_tokens": first}}})
    counts = {"input_tokens": 0, "output_tokens": output}
    end = sse({"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": counts})
    reply = decode(start, end, api="messages")
    assert (reply.usage.input, reply.usage.output) == expected


@pytest.mark.parametrize("text", ["<reasoning>hm</reasoning>7", "[THINK]hm[/THINK]7"])
def test_other_thinking_tags(text):
    assert said(whole(usage(9, 9), content=text)) == ("hm", "7")


@pytest.mark.parametrize("finish", ["sensitive", "SAFETY"])
def test_other_names_for_a_filter(finish):
    assert decode(delta(finish, content="7"), DONE).finish == "refusal"
