"""What a format writes, it reads back."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

import reasonlab as rl
from reasonlab.catalog.bundled import APIS, BUILT_IN, bundled_ids
from reasonlab.catalog.profile import Profile, generic_dialect
from reasonlab.catalog.provider import find_provider
from reasonlab.request import (
    File,
    Image,
    Media,
    Message,
    Reasoning,
    Request,
    Schema,
    Seal,
    Text,
    Tool,
    ToolCall,
    ToolResult,
)
from reasonlab.wire.effort import read_effort
from reasonlab.wire.formats import FORMATS, read_conversation, read_request, write_request

SEEDED = settings(derandomize=True, max_examples=60, deadline=None, database=None)
SEALS = {
    "chat": {"reasoning_details": [{"type": "reasoning.text", "text": "Hm.", "signature": "s"}]},
    "responses": {"type": "reasoning", "summary": [{"type": "summary_text", "text": "Hm."}], "encrypted_content": "e"},
    "messages": {"type": "thinking", "thinking": "Hm.", "signature": "s"},
}

names = st.from_regex(r"[a-z]{1,8}", fullmatch=True)
words = st.text('ab é中"\\{}\n😊', min_size=1, max_size=12).filter(str.strip)
objects = st.dictionaries(names, st.integers() | words | st.lists(st.booleans(), max_size=2), max_size=2)
schemas = st.builds(lambda name: {"type": "object", "properties": {name: {"type": "string"}}}, names)
texts = st.builds(Text, words)
attachments = st.one_of(
    st.builds(Image, media=st.builds(Media, st.just("image/png"), st.binary(min_size=1, max_size=9))),
    st.builds(Image, url=st.just("https://example.com/a.png")),
    st.builds(File, media=st.builds(Media, st.just("application/pdf"), st.binary(min_size=1)), name=names),
    st.builds(Text, words, extra=st.just({"cache_control": {"type": "ephemeral"}})),
)
users = st.builds(lambda shown, text: Message("user", (*shown, text)), st.lists(attachments, max_size=2), texts)


@st.composite
def tool_rounds(draw, api):
    ids = draw(st.lists(names, min_size=1, max_size=3, unique=True))
    calls = [ToolCall(each, draw(names), json.dumps(draw(objects), ensure_ascii=False)) for each in ids]
    thought = draw(st.sampled_from([[], [Reasoning("Hm.")], [Reasoning("Hm.", Seal(api, SEALS[api]))]]))
    said = draw(st.lists(texts, max_size=1))
    results = tuple(ToolResult(each, (draw(texts),), api == "messages" and draw(st.booleans())) for each in ids)
    return [Message("assistant", (*thought, *said, *calls)), Message("tool", results)]


@st.composite
def requests(draw, api):
    exchanges = st.builds(lambda reply, then: [Message("assistant", (reply,)), then], texts, users)
    turns = [turn for some in draw(st.lists(tool_rounds(api) | exchanges, max_size=3)) for turn in some]
    tools = draw(st.lists(st.builds(Tool, names, words, schemas, st.booleans()), max_size=2))
    effort, budget = draw(
        st.sampled_from([("auto", None), ("off", None), ("low", None), ("max", None), ("auto", 2048)])
    )
    choice = draw(st.sampled_from([{}, {"tool_choice": "required"}, {"tool_choice": "none"}, {"forced_tool": "f"}]))
    request = Request(
        (draw(users), *turns),
        effort,
        budget,
        tools=tuple(tools),
        schema=draw(st.none() | st.builds(Schema, schemas)),
        max_tokens=draw(st.none() | st.integers(1, 10**6)),
        temperature=draw(st.none() | st.floats(0, 2)),
        seed=draw(st.none() | st.integers(0, 99)),
        stream=draw(st.booleans()),
        extra_body=draw(st.sampled_from([{}, {"top_p": 0.9}, {"metadata": {"team": "web"}}])),
        **(choice if tools else {}),
    )
    return request.with_system(draw(st.none() | words))


@pytest.mark.parametrize("api", APIS)
@SEEDED
@given(data=st.data())
def test_a_body_reads_back_as_the_request_that_it_was_written_from(api, data):
    request = data.draw(requests(api))
    body = json.loads(json.dumps(FORMATS[api].write(request, generic_dialect(api), "m")))
    read = read_request(api, body)
    assert (read, read.as_json()) == (request, request.as_json())


@pytest.mark.parametrize("source", APIS)
@pytest.mark.parametrize("api", APIS)
@SEEDED
@given(data=st.data())
def test_a_conversation_says_the_same_in_any_other_format(source, api, data):
    def said(messages):
        parts = [(message.role, part) for message in messages for part in message.parts]
        parts = [(role, replace(part, is_error=False) if role == "tool" else part) for role, part in parts]
        return [(role, part) for role, part in parts if not isinstance(part, Reasoning) and role != "system"]

    request = data.draw(requests(source))
    written = FORMATS[source].write(request, generic_dialect(source), "m")
    messages, _ = read_conversation(written.get("input") or written["messages"])
    _, body = write_request(Request(messages), generic_dialect(api), "m")
    assert said(read_request(api, body).messages) == said(request.messages)


@pytest.mark.parametrize("name", BUILT_IN)
def test_every_bundled_models_effort_reads_back(name):
    models = [rl.Model(each, name) for each in bundled_ids(name)] + [rl.Model("m", name, efforts=["off", "high"])]
    for profile in (Profile.of(model, find_provider(name), {}) for model in models):
        for api, level in ((api, level) for api in profile.apis for level in profile.efforts or ()):
            budget = profile.thinking_budget(level, api)
            effort = read_effort(profile.dialect(level, api).effort_fields(level, budget))
            assert effort.thinking_budget == budget
            assert effort.level == level or (budget and effort.level == "auto"), (profile.name, api, level)


@pytest.mark.parametrize("provider", ["openrouter", "fireworks", "vllm", "gemini", "anthropic", "llamacpp"])
def test_a_budget_is_recorded_and_reads_back_in_any_providers_words(provider, notices):
    (call,) = rl.plan("q", rl.Model("m", provider, efforts={"low": 2048})).itertuples()
    assert call.thinking_budget == read_request(call.api, json.loads(call.request)).thinking_budget == 2048
