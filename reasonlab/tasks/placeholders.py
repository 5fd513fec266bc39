"""`{column}` in a template or a rubric. Other braces, as in JSON or LaTeX, stay as written."""

import difflib
import re
from collections.abc import Collection, Mapping

from reasonlab.errors import InputError, notify

_BRACED = re.compile(r"\{([^{}\n]{1,100})\}")
_NAME = re.compile(r"\s*[^\W\d][\w -]*")
_LATEX = re.compile(r"\\[A-Za-z]{1,30}(?:\[[^\]\n]{0,30}\])?(?:\{[^{}\n]{0,100}\})+")
_CLOSE = 0.75


def names_in(text: str) -> list[str]:
    """All that stands in braces, whether or not it is a column."""
    return list(dict.fromkeys(_BRACED.findall(text)))


def without_latex(text: str) -> str:
    return _LATEX.sub(" ", text)


def filled(text: str, cells: Mapping[str, str]) -> str:
    """In one pass, so that a cell's own braces are never expanded."""
    return _BRACED.sub(lambda found: cells.get(found[1], found[0]), text)


def columns_named(text: str, columns: Collection[str], what: str) -> list[str]:
    """The columns that `text` names. A name that is nearly one is refused, and any other gets a notice."""
    by_key = {_key(name): name for name in columns}
    # A name of one or two letters is usually maths.
    strays = [name for name in names_in(without_latex(text)) if name not in columns and len(name) > 2]
    strays = list(filter(_NAME.fullmatch, strays))
    for name in strays:
        nearest = difflib.get_close_matches(_key(name), by_key, n=1, cutoff=_CLOSE)
        if nearest:
            raise InputError(f"{what} has {{{name}}}, which is not a column. Did you mean {{{by_key[nearest[0]]}}}?")
    if words := [f"{{{name}}}" for name in strays]:
        listed = ", ".join(list(columns)[:20])
        notify(f"{what} has {', '.join(words)}, which will be sent as written. The columns are: {listed}.")
    return [name for name in names_in(text) if name in columns]


def _key(name: str) -> str:
    return re.sub(r"[\s_-]+", "_", name.strip().lower())
