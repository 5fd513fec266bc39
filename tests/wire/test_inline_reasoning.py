"""Reasoning that a server with no parser leaves in the answer."""

import time

import pytest

from reasonlab.wire.formats import Decoder
from tests.standins.replies import delta, sse

THOUGHT, ANSWER = "Maybe 9. No, 7.", "It is 7."
FINAL = "<|start|>assistant<|channel|>final<|message|>"
FORMS = {
    "think": "<think>{}</think>{}",
    "mistral": "[THINK]{}[/THINK]{}",
    "minimax": "<mm:think>{}</mm:think>{}",
    "seed": "<seed:think>{}</seed:think>{}<seed:eos>",
    "kimi-vl": "◁think▷{}◁/think▷{}",
    "kimi-k3": "<|open|>think<|sep|>{}<|close|>think<|sep|><|open|>response<|sep|>{}<|close|>response<|sep|>"
    "<|close|>message<|sep|>",
    "cohere": "<|START_THINKING|>{}<|END_THINKING|><|START_RESPONSE|>{}<|END_RESPONSE|>",
    "apertus": "<|inner_prefix|>{}<|inner_suffix|>{}",
    "solution": "<|begin_of_thought|>{}<|end_of_thought|>\n<|begin_of_solution|>{}<|end_of_solution|>",
    "plamo": "<|plamo:begin_think:plamo|>{}<|plamo:end_think:plamo|>{}",
    "gemma": "<|channel>thought\n{}<channel|>{}<turn|>",
    "hunyuan": "<think:6124c78e>{}</think:6124c78e>{}",
    "k2-horizon": "<ifm|think_fast>{}</ifm|think_fast>{}",
    "gpt-oss": "<|channel|>analysis<|message|>{}<|end|>" + FINAL + "{}<|return|>",
    "gpt-oss-json": "<|channel|>analysis<|message|>{}<|end|><|start|>assistant<|channel|>final <|constrain|>json"
    "<|message|>{}",
    "gpt-oss-commentary": "<|channel|>commentary<|message|>{}<|end|>" + FINAL + "{}",
    "gpt-oss-only-commentary": "<|channel|>analysis<|message|>{}<|end|><|start|>assistant<|channel|>commentary"
    "<|message|>{}",
    "gpt-oss-bare": "analysis{}assistantfinal{}",
    "llm-jp": "<|channel|> analysis<|message|> {}<|end|><|start|> assistant<|channel|> final<|message|> {}",
    "solar": "<|think|>{}<|end|><|begin|>assistant<|content|>{}",
    "inkling": "<|content_thinking|>{}<|end_message|><|message_model|><|content_text|>{}<|end_message|>",
    "muse": " to=self<|message|>{}<|eom|><|start|>assistant to=user<|message|>{}<|eot|>",
    "apriel": "Here are my reasoning steps:\n{}\n[BEGIN FINAL RESPONSE]\n{}\n[END FINAL RESPONSE]",
    "granite": "Here is my thought process: {} Here is my response: {}",
}
LONE_CLOSINGS = ["</think>", "</thinking>", "[/THINK]", "</mm:think>", "<channel|>", "<|end|>" + FINAL]


def said(content, size=None, finish="stop", **fields):
    size = size or len(content)
    decoder = Decoder("chat")
    decoder.feed(delta(**fields).encode())
    for at in range(0, len(content), size):
        decoder.feed(delta(content=content[at : at + size]).encode())
    decoder.feed(delta(finish).encode())
    texts = decoder.close().texts()
    return texts.reasoning, texts.answer


@pytest.mark.parametrize("size", [1, 5, None])
@pytest.mark.parametrize("family", FORMS)
def test_each_familys_markers(family, size):
    assert said(FORMS[family].format(THOUGHT, ANSWER), size) == (THOUGHT, ANSWER)


@pytest.mark.parametrize("family", ["think", "minimax", "cohere", "gemma", "gpt-oss", "inkling", "muse"])
def test_a_thought_that_is_cut_off_is_no_answer(family):
    assert said(FORMS[family].split("{}")[0] + THOUGHT, finish="length") == (THOUGHT, "")


@pytest.mark.parametrize("closing", LONE_CLOSINGS)
@pytest.mark.parametrize(
    "thought",
    [
        'I will say "7"',
        "It's the boys'",
        "Print `7`",
        "Use a tick: `",
        "so 7 ",
        "Try\n```py\nprint(7)\n",
        "**7**",
        "七",
    ],
)
def test_a_lone_closing_marker_ends_a_thought_whatever_stands_before_it(thought, closing):
    assert said(f"{thought}{closing}7") == (thought.strip(), "7")


@pytest.mark.parametrize(
    ("thought", "answer"),
    [
        ('I will say "7"', '"7"'),
        ("A stray ` tick.", "Use `x`."),
        ("Try\n```py\nprint(7)\n", "```py\nprint(7)\n```"),
        ("They ask what <think> is for.\n", "It opens a thought."),
        ("They ask what `</think>` is, and if </think> is a token.\n", "Yes, `</think>` is one."),
    ],
)
@pytest.mark.parametrize("opening", ["", "<think>"])
def test_a_thought_may_hold_quotes_code_and_talk_of_markers(opening, thought, answer):
    assert said(f"{opening}{thought}</think>{answer}") == (thought.strip(), answer)


def test_an_opened_thought_is_closed_even_in_the_middle_of_a_sentence():
    assert said("<think> so it is </think> yes it is") == ("so it is", "yes it is")


@pytest.mark.parametrize(
    "answer",
    [
        "Qwen ends its reasoning with </think> and then answers.",
        "Look for the </mm:think> tag.",
        "The closing tag is </think>",
        "Mistral closes it with [/THINK], as its card says.",
        "The closing tag (</think>) is one token.",
        "Use **</think>** there.",
        "Write “</think>” there.",
        'Call text.split("</think>")[-1].',
        "Try `a</think>b` as a test.",
        "Like this:\n```\nhmm\n</think>\n7\n```",
        "Wrap it in <think>...</think>\nand go on.",
        "<think> and </think> are Qwen's tags.",
        "<think> is a tag.",
        '<steps><reasoning kind="short">a</reasoning></steps>',
        "<answer>7</answer>",
        "gpt-oss writes <|channel|>analysis<|message|>a<|end|>" + FINAL + "b.",
        "analysis shows that it is 7.",
        "Here is my thought process: add 3 and 4, which gives 7.",
        "Phi ends a turn with <|end|>",
    ],
)
def test_an_answer_that_only_mentions_a_marker_stays_whole(answer):
    assert said(answer) == ("", answer)
    assert said(f"<seed:think>{THOUGHT}</seed:think>{answer}") == (THOUGHT, answer)


def test_a_thought_sent_both_in_its_field_and_before_a_lone_marker():
    assert said(f"{THOUGHT}</think>{ANSWER}", reasoning_content=THOUGHT) == (THOUGHT, ANSWER)


LONG_THOUGHT = " ".join(f"Step {number} gives {number**2}." for number in range(20))


@pytest.mark.parametrize("copy", [LONG_THOUGHT, LONG_THOUGHT[:90], LONG_THOUGHT[-90:], "[cut] " + LONG_THOUGHT[-90:]])
def test_a_cut_off_thought_copied_into_the_answer_is_no_answer(copy):
    assert said(copy, finish="length", reasoning_content=LONG_THOUGHT) == (LONG_THOUGHT, "")
    assert said(copy, finish="stop", reasoning_content=LONG_THOUGHT)[1] == copy.strip()


def test_a_cut_off_answer_may_repeat_the_thoughts_last_words():
    assert said("361.", finish="length", reasoning_content=LONG_THOUGHT) == (LONG_THOUGHT, "361.")


@pytest.mark.parametrize(
    "piece",
    ["<think>a </think> b ", "a </think> b ", "`</think>` ", "```", "<|channel|>analysis", "<|end|>", "<think>"],
)
def test_time_grows_in_step_with_the_text(piece):
    started = time.process_time()
    said("<think></think>" + piece * 30_000)
    said(piece * 30_000)
    assert time.process_time() - started < 10  # a quadratic search would take minutes


@pytest.mark.parametrize(
    ("model", "wrapped", "answer"),
    [
        ("tencent/Hunyuan-A13B-Instruct", "\n<answer>\n7\n</answer>", "7"),
        ("baidu/ERNIE-4.5-21B-A3B-Thinking", "\n\n<response>\n7\n</response>\n", "7"),
        ("granite-3.3-8b", "<response>It is", "It is"),
        ("qwen3", "<answer>7</answer>", "<answer>7</answer>"),
    ],
)
def test_tags_around_an_answer_are_markers_only_for_the_models_that_write_them_unasked(model, wrapped, answer):
    decoder = Decoder("chat")
    decoder.feed((sse({"model": model}) + delta("stop", content=f"<think>{THOUGHT}</think>{wrapped}")).encode())
    assert decoder.close().texts().answer == answer
