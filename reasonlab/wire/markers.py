"""The markers that models write around their reasoning, which a server with no reasoning parser leaves in the text.

Sources: vLLM 0.35 (vllm/reasoning/, vllm/parser/) and the llama.cpp in llama-cpp-python 0.3.38 (common/parsers/,
models/templates/).
"""

import re


class Marker:
    """The patterns that open and close a thought."""

    def __init__(self, opening: str, closing: str, *, opens_alone: bool = True, closes_alone: bool = True) -> None:
        self.opening, self.closing = re.compile(opening), re.compile(closing)
        self.opens_alone = opens_alone  # as when the thought is cut off. False where the opening proves nothing
        self.closes_alone = closes_alone  # as when the template opens the thought. False if answers end this way too


def _pair(opening: str, closing: str) -> Marker:
    return Marker(re.escape(opening), re.escape(closing))


# Some models write a series of messages, each with a header that says what it is.
_TURN = r"(?:<\|(?:start|begin)\|> ?assistant ?|<\|message_model\|>|<\|CHATBOT_TOKEN\|>)?"
_NEXT_TURN = r"(?=\s?<\|(?:start|begin)\|> ?assistant)"


def _channel(name: str) -> str:
    """The header of a gpt-oss message. One with a recipient (to=...) is a tool call, and does not match."""
    stray = r"(?:<\|channel\|>commentary to=assistant)?"
    return rf"{_TURN}{stray}<\|channel\|> ?{name}[\w ]{{0,20}}(?:<\|constrain\|>[\w ]{{0,20}})?<\|message\|>"


_COMMENTARY = rf"{_channel('commentary')}|{_TURN}to=commentary<\|message\|>"

MARKERS = (
    _pair("<think>", "</think>"),  # DeepSeek, Qwen, GLM, Kimi K2, Olmo and most others
    _pair("<thought>", "</thought>"),  # Gemini
    _pair("<thinking>", "</thinking>"),
    _pair("<reasoning>", "</reasoning>"),
    _pair("[THINK]", "[/THINK]"),  # Mistral
    _pair("<mm:think>", "</mm:think>"),  # MiniMax M3
    _pair("<seed:think>", "</seed:think>"),  # Seed-OSS
    _pair("◁think▷", "◁/think▷"),  # Kimi VL
    _pair("<|START_THINKING|>", "<|END_THINKING|>"),  # Cohere
    _pair("<|inner_prefix|>", "<|inner_suffix|>"),  # Apertus
    _pair("<|begin_of_thought|>", "<|end_of_thought|>"),
    _pair("<|plamo:begin_think:plamo|>", "<|plamo:end_think:plamo|>"),  # PLaMo
    Marker(r"<\|open\|> ?think ?<\|sep\|>", r"<\|close\|> ?think ?<\|sep\|>"),  # Kimi K3
    Marker(r"<\|channel>(?:<\|channel>)?(?:thought\b)?", r"<channel\|>"),  # Gemma 4
    Marker(r"<think:\w{1,32}>", r"</think:\w{1,32}>"),  # Hunyuan
    Marker(r"<ifm\|think(?:_fast|_faster)?>", r"</ifm\|think(?:_fast|_faster)?>"),  # K2 Horizon
    Marker(_channel("analysis"), r"<\|end\|>|(?=<\|(?:start|channel)\|>)", closes_alone=False),  # gpt-oss
    Marker("analysis", "assistantfinal", opens_alone=False, closes_alone=False),  # gpt-oss, less its special tokens
    Marker(rf"{_TURN}<\|think\|>", r"<\|end\|>", closes_alone=False),  # Solar Open
    Marker(rf"{_channel('analysis')}|<\|think\|>", rf"<\|end\|>{_NEXT_TURN}"),  # either, opened by the template
    Marker(rf"{_TURN}<\|content_thinking\|>", r"<\|end_message\|>", closes_alone=False),  # Inkling
    Marker(rf"{_TURN}to=self<\|message\|>", r"<\|eo[mt]\|>", closes_alone=False),  # Muse
    # Commentary is the answer only where no other message follows it.
    Marker(_COMMENTARY, rf"<\|(?:end|eom)\|>{_NEXT_TURN}", opens_alone=False, closes_alone=False),
    Marker("Here are my reasoning steps:", r"\[BEGIN FINAL RESPONSE\]", opens_alone=False),  # Apriel
    Marker(  # Granite
        "Here(?:'s| is) my thought process:", "Here(?:'s| is) my response:", opens_alone=False, closes_alone=False
    ),
)

ANSWER_START = re.compile(
    rf"\s*(?:{_channel('final')}|{_COMMENTARY}|{_TURN}to=user<\|message\|>|<\|open\|> ?response ?<\|sep\|>"
    rf"|{_TURN}<\|(?:START_RESPONSE|START_TEXT|content|content_text|begin_of_solution)\|>)"
)
ANSWER_END = re.compile(
    r"(?:<\|(?:return|end|eot|eom|im_end|end_message|end_of_msg|content_model_end_sampling|end_of_solution)\|>"
    r"|<\|END_(?:RESPONSE|TEXT|OF_TURN_TOKEN)\|>|<\|close\|> ?(?:response|message) ?<\|sep\|>"
    r"|<turn\|>|<channel\|>|<\|channel>thought|<seed:eos>|\[END FINAL RESPONSE\])\s{0,4}\Z"
)

# Prompts often ask for these tags, so they are markers only for the families that write them unasked.
ANSWER_TAGS = {"hunyuan": "answer", "ernie": "response", "granite": "response"}
