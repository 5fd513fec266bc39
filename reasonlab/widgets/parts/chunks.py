"""Cut Markdown into chunks that render alone. As the text grows, only the last chunk changes."""

import re

from reasonlab.widgets.parts.markup import DISPLAY_MATHS

SHORTEST, LONGEST = 1000, 4000

_LANDMARK = re.compile(
    rf"(?P<code>^[ \t]*(?P<fence>`{{3,}}(?!.*`)|~{{3,}})(?s:.*?)(?:(?P<closed>^[ \t]*(?P=fence)[`~]*[ \t]*$)|\Z))"
    rf"|{DISPLAY_MATHS}|(?P<unclosed>\$\$|\\\[|\\begin\b)|(?P<gap>\n[ \t]*\n(?=\S))",
    re.MULTILINE,
)


def chunks(text: str) -> list[str]:
    found: list[str] = []
    start, reopening = 0, ""
    while True:
        window = reopening + text[start : start + LONGEST]
        cut, fence = _paragraph_end(window)
        if cut is None:
            if len(text) - start <= LONGEST:
                return [*found, window] if window else found
            cut = window.rfind("\n", SHORTEST) + 1 or window.rfind(" ", SHORTEST) + 1 or len(window)
        found.append(window[:cut])
        start += cut - len(reopening)
        reopening = f"{fence[:20]}\n" if fence else ""


def _paragraph_end(window: str) -> tuple[int | None, str | None]:
    """The first one outside code and maths that makes a long enough chunk; else the fence left open, if any."""
    for mark in _LANDMARK.finditer(window):
        if mark["gap"] and mark.end() >= SHORTEST:
            return mark.end(), None
        if mark["code"] and not mark["closed"]:
            return None, mark["fence"]
        if mark["unclosed"]:
            break
    return None, None
