"""A task as a person reads it in a widget or a report: its turns, its pictures and its tool calls.

The HTML fetches nothing, and has its styles inline, since a report's notebook has no style sheet.
"""

import json
import re
import sqlite3
from base64 import b64encode
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from html import escape
from io import BytesIO
from pathlib import Path, PureWindowsPath
from typing import Any

import PIL.Image
import PIL.ImageOps

from reasonlab.answers.text import as_json
from reasonlab.answers.tool_calls import calls_in
from reasonlab.display.wording import plural, question_in, shorten
from reasonlab.errors import InputError
from reasonlab.redaction import well_formed
from reasonlab.request import File, Image, Json, Media, Message, Other, Part, Reasoning, Text, ToolCall, ToolResult
from reasonlab.tasks.conversations import without_data
from reasonlab.tasks.media import read_recorded, size_of
from reasonlab.wire.formats import conversation_in, read_conversation

MOST_PICTURES, MOST_TURNS, MOST_CHARACTERS = 6, 30, 4000
KEPT_PIXELS, SHOWN_PIXELS = 720, 240  # along the longer side
_BEHIND_TRANSPARENCY = "#c4c4c4"  # on which both black and white ink can be seen

_TEXT = "white-space: pre-wrap; overflow-wrap: anywhere"
_CODE = f"{_TEXT}; font-family: monospace; font-size: 0.9em"
_TURN = "margin: 4px 0; padding-left: 8px; border-left: 3px solid #999"
_FIGURE = "display: inline-block; vertical-align: top; margin: 4px 8px 4px 0; max-width: 100%; overflow-wrap: anywhere"


def prompt_html(prompt: str, attachments: object = None, *, characters: int = MOST_CHARACTERS) -> str:
    """A run's `prompt` below its `attachments`. Each text keeps about this many characters."""
    return _prompt_html(prompt, tuple(map(_stamped, _files_in(attachments))), characters)


def conversation_html(prompt: str) -> str | None:
    """A conversation as HTML, with its pictures named but not shown. None for a prompt that is plain text."""
    messages = _messages_in(prompt)
    return _Writer(pictures=0).conversation(messages) if messages else None


def prompt_label(prompt: str, attachments: object = None) -> str:
    """One line. The files come first, since tasks may differ in nothing else and a picker cuts off the end."""
    question = shorten(question_in(prompt)[:1000], 90)
    names = ", ".join(map(_name, _files_in(attachments)))
    return f"[{shorten(names, 50)}] {question}" if names else question


def calls_text(answer: str) -> str | None:
    """A line for each call, if the answer is JSON that spells tool calls.

    >>> calls_text('{"name": "stock", "arguments": {"item": "nut", "shelf": 2}}')
    'stock(item="nut", shelf=2)'
    """
    calls = calls_in(answer)
    return "\n".join(_call(call["name"], call["arguments"]) for call in calls) if calls else None


def readable(answer: str) -> str:
    return calls_text(answer) or answer


def clipped(text: str, characters: int) -> str:
    half, left_out = characters // 2, len(text) - characters
    return text if left_out < 100 else f"{text[:half]}\n[… {left_out:,} characters left out …]\n{text[-half:]}"


@lru_cache(maxsize=64)
def _prompt_html(prompt: str, files: tuple[str, ...], characters: int) -> str:
    writer = _Writer(MOST_PICTURES, characters)
    pictures = "".join(writer.file(json.loads(file)) for file in files[:MOST_PICTURES])
    if len(files) > MOST_PICTURES:
        pictures += _note(f"and {plural(len(files) - MOST_PICTURES, 'more file')}")
    messages = _messages_in(prompt)
    if messages:
        asked = writer.conversation(messages)
    elif prompt.startswith("[{"):  # perhaps a conversation that was cut short, as a spreadsheet's cell is
        asked = writer.text(without_data(prompt))
    else:
        asked = writer.text(prompt)
    above = f'<div class="rl-files">{pictures}</div>' if pictures else ""
    return f'<div class="rl-asked">{above}<div class="rl-words">{asked}</div></div>'


class _Writer:
    """Writes the parts of one prompt, and counts its pictures."""

    def __init__(self, pictures: int, characters: int = MOST_CHARACTERS) -> None:
        self._pictures_left, self._characters = pictures, characters

    def text(self, text: str, style: str = _TEXT) -> str:
        return f'<div style="{style}">{escape(well_formed(clipped(text, self._characters)))}</div>'

    def file(self, described: Json) -> str:
        try:
            return self._attachment(read_recorded(described), _name(described))
        except (ValueError, KeyError, OSError, sqlite3.Error):
            if "path" in described and _changed_at(described["path"]):
                return _note(f"{_name(described)} has changed since the run, or cannot be read.")
            return _note(f"{_name(described)} was not found on this machine.")

    def conversation(self, messages: Sequence[Message]) -> str:
        # From the end, so that the pictures nearest to the question are the ones shown.
        turns = [self._turn(message) for message in reversed(messages[1:][1 - MOST_TURNS :])]
        if len(messages) > MOST_TURNS:
            turns.append(_note(f"{plural(len(messages) - MOST_TURNS, 'turn')} left out"))
        turns.append(self._turn(messages[0]))
        return f'<div class="rl-turns">{"".join(reversed(turns))}</div>'

    def _turn(self, message: Message) -> str:
        role = "Tool result" if message.role == "tool" else message.role.capitalize()
        parts = "".join(map(self._part, message.parts))
        return f'<div class="rl-turn" style="{_TURN}">{_note(role)}{parts}</div>'

    def _part(self, part: Part) -> str:
        match part:
            case Text():
                return self.text(part.text)
            case Reasoning():
                return self.text(f"Thought: {part.text}", f"{_TEXT}; font-style: italic") if part.text else ""
            case ToolCall():
                arguments = as_json(part.arguments)
                return self.text(_call(part.name, part.arguments if arguments is None else arguments), _CODE)
            case ToolResult():
                failure = _note("The tool failed:") if part.is_error else ""
                return failure + "".join(map(self._part, part.parts))
            case Other():
                return _note(f"A part of type {part.fields.get('type', 'unknown')}, not shown")
            case File():
                return self._attachment(part, part.name or "File")
            case Image():
                return self._attachment(part, "Image")

    def _attachment(self, part: Image | File, name: str) -> str:
        if part.media is None:
            return _note(f"Not fetched: {shorten(part.url or name, 200)}")
        if not self._pictures_left:
            return _note(f"{name}, not shown")
        self._pictures_left -= 1
        try:
            return _figure(part.media, name)
        except (ValueError, OSError, SyntaxError, RuntimeError):  # the last two are Pillow's and PDFium's
            return _note(f"{name} cannot be shown.")


def _figure(media: Media, name: str) -> str:
    pages = size_of(media).pages
    picture = _first_page(media.data) if pages else _thumbnail(media.data)
    caption = escape(well_formed(f"{name}, {plural(pages, 'page')}" if pages else name))
    jpeg = BytesIO()
    picture.save(jpeg, "JPEG", quality=80)
    width = max(1, round(picture.width * min(1, SHOWN_PIXELS / max(picture.size))))
    return (
        f'<div class="rl-figure" style="{_FIGURE}"><img alt="{caption}" width="{width}" tabindex="0" '
        f'style="border: 1px solid #999" src="data:image/jpeg;base64,{b64encode(jpeg.getvalue()).decode()}">'
        f"<div><small>{caption}</small></div></div>"
    )


def _thumbnail(data: bytes) -> PIL.Image.Image:
    with PIL.Image.open(BytesIO(data)) as file:
        file.draft(None, (KEPT_PIXELS, KEPT_PIXELS))
        picture = PIL.ImageOps.exif_transpose(file) or file
        if picture.mode.startswith("I"):  # 16 bits of grey, which `convert` would clip to white
            picture = picture.convert("I").point(lambda value: value * (1 / 257))
        picture = picture.convert("RGBA")
    picture.thumbnail((KEPT_PIXELS, KEPT_PIXELS))
    flat = PIL.Image.new("RGB", picture.size, _BEHIND_TRANSPARENCY)
    flat.paste(picture, mask=picture)
    return flat


def _first_page(data: bytes) -> PIL.Image.Image:
    import pypdfium2

    with pypdfium2.PdfDocument(data) as document:
        document.init_forms()  # or filled-in fields would be blank
        page = document[0]
        picture: PIL.Image.Image = page.render(scale=KEPT_PIXELS / max(page.get_size())).to_pil()
        return picture.convert("RGB")


def _messages_in(prompt: str) -> tuple[Message, ...]:
    turns = conversation_in(prompt)
    if not turns:
        return ()
    try:
        messages, continuation = read_conversation(turns)
    except InputError:
        return ()
    if continuation:
        return (*messages, Message("assistant", (Reasoning(continuation.thought),)))
    return messages


def _files_in(attachments: object) -> list[Json]:
    """A table from elsewhere may have anything in a column of this name."""
    listed = as_json(attachments) if isinstance(attachments, str) else None
    if not isinstance(listed, list):
        return []
    return [each for each in listed if isinstance(each, dict) and isinstance(each.get("url", each.get("path")), str)]


def _stamped(described: Json) -> str:
    """The cache's key for a file, which changes when the file does."""
    return json.dumps(described | {"changed_at": _changed_at(described.get("path"))})


def _changed_at(path: str | None) -> int | None:
    with suppress(OSError, ValueError):
        return Path(path).stat().st_mtime_ns if path else None
    return None


def _name(described: Json) -> str:
    location: str = described["url"] if "url" in described else described["path"]
    if location.startswith("data:"):
        return "Embedded file"
    # It splits at both kinds of slash, and the run may have been made on any system.
    return PureWindowsPath(location.partition("?")[0] if "url" in described else location).name


def _call(name: str, arguments: Any) -> str:
    if isinstance(arguments, dict):
        inside = ", ".join(f"{_word(key)}={_json(value)}" for key, value in arguments.items())
    else:
        inside = _json(arguments)
    return f"{_word(name)}({inside})"


def _word(text: str) -> str:
    return text if re.fullmatch(r"[\w.-]+", text) else _json(text)


def _json(value: Any) -> str:
    return well_formed(json.dumps(value, ensure_ascii=False))


def _note(text: str) -> str:
    return f'<div style="overflow-wrap: anywhere"><small>{escape(well_formed(text))}</small></div>'
