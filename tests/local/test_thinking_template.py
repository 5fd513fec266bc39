"""What the chat template writes, with tools and without."""

import json
from importlib.resources import files

import jinja2
import pytest

TEMPLATE = files("reasonlab.local").joinpath("thinking.jinja").read_text("utf-8")
# The template of release 4793826. Stored runs without tools were made with the prompts that it writes.
RELEASED_TEMPLATE = r"""
{%- for message in messages -%}
{{- '<|im_start|>' + message.role + '\n' -}}
{%- if message.reasoning_content -%}
{{- '<think>\n' + message.reasoning_content + '\n</think>\n' -}}
{%- endif -%}
{{- message.content + '<|im_end|>\n' -}}
{%- endfor -%}
{%- if add_generation_prompt -%}
{{- '<|im_start|>assistant\n<think>\n' -}}
{%- if enable_thinking is defined and not enable_thinking -%}
{{- '\n</think>\n' -}}
{%- endif -%}
{%- endif -%}
"""

SIGNATURE = {
    "name": "stock",
    "description": "Units in stock.",
    "parameters": {"type": "object", "properties": {"item": {"type": "string"}}},
}
TOOLS = [{"type": "function", "function": SIGNATURE}]
SYSTEM = {"role": "system", "content": "Be brief."}
QUESTION = {"role": "user", "content": " How many {{ bolts }} & écrous?\n"}
ANSWER = {"role": "assistant", "content": "Seven.", "reasoning_content": "I recall."}
CALLS = {
    "role": "assistant",
    "content": "",
    "reasoning_content": "I need both.",
    # llama.cpp parses the arguments before it renders them.
    "tool_calls": [{"function": {"name": "stock", "arguments": {"item": item}}} for item in ("bolts", "nuts")],
}
RESULTS = [{"role": "tool", "content": "7"}, {"role": "tool", "content": "12"}]


def render(template, messages, **variables):
    environment = jinja2.Environment()
    environment.filters["tojson"] = json.dumps  # as in llama.cpp, which neither sorts keys nor escapes HTML
    return environment.from_string(template).render(messages=messages, **variables)


@pytest.mark.parametrize("no_tools", [{}, {"tools": None}, {"tools": []}])
@pytest.mark.parametrize("thinking", [{}, {"enable_thinking": True}, {"enable_thinking": False}])
@pytest.mark.parametrize("add_generation_prompt", [True, False])
@pytest.mark.parametrize(
    "messages",
    [[QUESTION], [SYSTEM, QUESTION], [SYSTEM, QUESTION, ANSWER, SYSTEM, QUESTION], [QUESTION, CALLS, *RESULTS]],
)
def test_a_request_without_tools_renders_as_released(messages, add_generation_prompt, thinking, no_tools):
    variables = {"add_generation_prompt": add_generation_prompt, **thinking, **no_tools}
    assert render(TEMPLATE, messages, **variables) == render(RELEASED_TEMPLATE, messages, **variables)


@pytest.mark.parametrize(("system", "opening"), [([], "### Tools"), ([SYSTEM], "Be brief.\n\n### Tools")])
def test_tools_share_one_turn_with_the_system_prompt(system, opening):
    prompt = render(TEMPLATE, [*system, QUESTION], tools=TOOLS)
    system_turn, rest = prompt.split("<|im_end|>\n", 1)
    assert system_turn.startswith("<|im_start|>system\n")
    assert f"## Custom Instructions\n\n{opening}" in system_turn
    assert f"<tools>\n{json.dumps(SIGNATURE)}\n</tools>" in system_turn
    assert rest == render(TEMPLATE, [QUESTION])


@pytest.mark.parametrize(
    ("thinking", "mode"),
    [({}, "/think"), ({"enable_thinking": True}, "/think"), ({"enable_thinking": False}, "/no_think")],
)
def test_a_request_with_tools_names_its_reasoning_mode(thinking, mode):
    assert f"\nReasoning Mode: {mode}\n" in render(TEMPLATE, [QUESTION], tools=TOOLS, **thinking)


@pytest.mark.parametrize("content", ["", None])
def test_reasoning_calls_and_results_go_back_in_order(content):
    prompt = render(TEMPLATE, [QUESTION, CALLS | {"content": content}, *RESULTS], tools=TOOLS)
    assert prompt.endswith(
        "<|im_start|>assistant\n<think>\nI need both.\n</think>\n"
        '<tool_call>\n{"name": "stock", "arguments": {"item": "bolts"}}\n</tool_call>\n'
        '<tool_call>\n{"name": "stock", "arguments": {"item": "nuts"}}\n</tool_call><|im_end|>\n'
        "<|im_start|>user\n<tool_response>\n7\n</tool_response><|im_end|>\n"
        "<|im_start|>user\n<tool_response>\n12\n</tool_response><|im_end|>\n"
    )


def test_a_call_made_with_thinking_off_goes_back_after_the_prompt_that_led_to_it():
    first = render(TEMPLATE, [QUESTION], tools=TOOLS, enable_thinking=False, add_generation_prompt=True)
    messages = [QUESTION, CALLS | {"reasoning_content": ""}, *RESULTS]
    assert render(TEMPLATE, messages, tools=TOOLS, enable_thinking=False).startswith(first + "<tool_call>")
