"""Find the reasoning inside an answer's text, and leave whole an answer that only talks about markers.

A server with no reasoning parser leaves these markers in the text. Sources: vLLM 0.35 (vllm/reasoning/, vllm/parser/)
and the llama.cpp in llama-cpp-python 0.3.38 (common/parsers/, models/templates/).
"""

import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property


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

# A text with none of these has no thought in it, which spares most answers the search for each marker.
_SIGNS = ("<", "◁", "THINK]", "FINAL RESPONSE]", "assistantfinal", "my thought process:")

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

# Their templates always open the thought, so text with no closing marker has not left it.
ALWAYS_THINKING = re.compile(r"(qwen|kimi|olmo).*think|qwq|deepseek-r1|minimax-m2|exaone-deep", re.IGNORECASE)

_LONGEST_MARKER = 64
_SPACE = re.compile(r"\s*")
_UNFINISHED = re.compile(r"(?:<\|(?:start|channel|open|close)\|?>\w*)*(?:[<\[◁][\w/|:]*)?\Z")

_CODE = re.compile(r"```.*?```|`[^`\n]+`", re.DOTALL)
_JSON_STRING = re.compile(r"""(?<=[{\[:,])\s*+"(?:[^"\\\n]|\\.)*+(?:"(?=\s*+[}\]:,])|(?P<cut_off>\Z))""")
_OPEN_QUOTE = re.compile(r"""(?:^|[\s(\[{:,=])(\*\*|["'`“‘「])\Z""")
_CLOSING_QUOTES = {"“": "”", "‘": "’", "「": "」"}
_SENTENCE_SO_FAR = re.compile(r"(?:\w[,:]? | \()\Z")
_SENTENCE_GOES_ON = re.compile(r" \(?[a-z]+[ .,)]|[.,;:?!](?:\s|\Z)|\)|\Z")
_AS_SUBJECT = re.compile(r" (?:and|or|is|tags?|tokens?|marks|opens|starts|begins) ")


def split_reply(text: str, reasoning: str = "") -> tuple[list[slice], slice]:
    """Where the thoughts and the answer lie in `text`. `reasoning` is what came in a field of its own.

    An opening marker counts only before the answer starts.
    """
    if not any(map(text.__contains__, _SIGNS)):
        return [], slice(0, len(text))
    marked = _MarkedText(text)
    thoughts: list[slice] = []
    position = 0
    lone = None if marked.thought_at(0) else marked.lone_closing()
    # A server that took the reasoning out has left only an answer, unless it sent the thought in both places.
    if lone and (not reasoning or text[: lone.start()].strip() in ("", reasoning)):
        thoughts, position = [slice(0, lone.start())], lone.end()
    while found := marked.thought_at(position):
        thought, position = found
        thoughts.append(thought)
    if start := ANSWER_START.match(text, position):
        position = start.end()
    return thoughts, slice(position, marked.answer_end(position) if position else len(text))


def unwrapped(text: str, answer: slice, model: str) -> slice:
    """The answer, less the tags that this model puts around one that follows a thought."""
    for family, tag in ANSWER_TAGS.items():
        if answer.start and family in model.lower():
            opening = re.compile(rf"\s*<{tag}>").match(text, answer.start, answer.stop)
            if opening:
                closing = text.rfind(f"</{tag}>", opening.end(), answer.stop)
                is_closed = closing >= 0 and not text[closing + len(f"</{tag}>") : answer.stop].strip()
                return slice(opening.end(), closing if is_closed else answer.stop)
    return answer


def without_unfinished_marker(text: str) -> str:
    """The text so far, less an ending that may yet become a marker."""
    unfinished = _UNFINISHED.search(text, max(0, len(text) - _LONGEST_MARKER))
    return text[: unfinished.start()] if unfinished else text


class _MarkedText:
    def __init__(self, text: str) -> None:
        self.text = text
        self._only_mentioned: set[Marker] = set()  # remembered, so that no stretch is searched twice

    def thought_at(self, position: int) -> tuple[slice, int] | None:
        """The thought that opens here, and where the text goes on after it."""
        text = self.text
        if space := _SPACE.match(text, position):
            position = space.end()
        for marker in MARKERS:
            opening = marker.opening.match(text, position)
            if not opening or _AS_SUBJECT.match(text, opening.end()):
                continue
            if closing := self._closing(marker, opening.end()):
                return slice(opening.end(), closing.start()), closing.end()
            if marker.opens_alone:
                return slice(opening.end(), len(text)), len(text)
        return None

    def lone_closing(self) -> re.Match[str] | None:
        """The first closing marker that nothing opened."""
        closings = []
        for marker in MARKERS:
            if not marker.closes_alone:
                continue
            meant = (found for found in self._unquoted(marker.closing) if not self._is_mention(found))
            closing = next(meant, None)
            if closing and not self._was_opened(marker, closing):
                closings.append(closing)
        return min(closings, key=lambda closing: closing.start(), default=None)

    def answer_end(self, start: int) -> int:
        """Where the special tokens after the answer begin."""
        end = len(self.text)
        while found := ANSWER_END.search(self.text, max(start, end - _LONGEST_MARKER), end):
            if self._is_in_sentence(found):
                break
            end = found.start()
        return end

    def _closing(self, marker: Marker, position: int) -> re.Match[str] | None:
        """A thought may talk about its own closing marker. If all read like mentions, the first must be meant."""
        first = None
        for found in self._unquoted(marker.closing, position):
            if marker in self._only_mentioned or not self._is_in_sentence(found):
                return found
            first = first or found
        self._only_mentioned.add(marker)
        return first

    def _was_opened(self, marker: Marker, closing: re.Match[str]) -> bool:
        name = closing[0].removeprefix("</").removesuffix(">")
        if self.text.find(f"<{name} ", 0, closing.start()) >= 0:  # XML, with attributes
            return True
        starts_line = self.text.endswith("\n", 0, closing.start())
        for opening in self._unquoted(marker.opening):
            if opening.start() > closing.start():
                break
            if not (starts_line and self._is_mention(opening)):
                return True
        return False

    def _unquoted(self, pattern: re.Pattern[str], position: int = 0) -> Iterator[re.Match[str]]:
        """A marker in quotes of its own is being talked about. One that follows the end of a quotation is not."""
        for found in pattern.finditer(self.text, position):
            quote = _OPEN_QUOTE.search(self.text, max(0, found.start() - 3), found.start())
            if not (quote and self.text.startswith(_CLOSING_QUOTES.get(quote[1], quote[1]), found.end())):
                yield found

    def _is_mention(self, found: re.Match[str]) -> bool:
        is_in_code = bisect_right(self._code_edges, found.start()) % 2 == 1
        is_in_json = bisect_right(self._json_string_edges, found.start()) % 2 == 1
        return is_in_code or is_in_json or self._is_in_sentence(found)

    def _is_in_sentence(self, found: re.Match[str]) -> bool:
        begun = _SENTENCE_SO_FAR.search(self.text, max(0, found.start() - 3), found.start())
        return bool(begun and _SENTENCE_GOES_ON.match(self.text, found.end()))

    @cached_property
    def _json_string_edges(self) -> list[int]:
        """Where each string of JSON starts and ends. One that was cut off counts only if the text opens as JSON."""
        is_json = self.text.lstrip().startswith(("{", "["))
        strings = (found for found in _JSON_STRING.finditer(self.text) if is_json or found["cut_off"] is None)
        return [edge for found in strings for edge in found.span()]

    @cached_property
    def _code_edges(self) -> list[int]:
        """Where each piece of Markdown code starts and ends. With one left open, none can be told."""
        if self.text.count("```") % 2 or self.text.count("`") % 2:
            return []
        return [edge for code in _CODE.finditer(self.text) for edge in code.span()]
