"""What reasonlab raises and warns with. Each message names the cause and the fix."""

import difflib
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from reasonlab.redaction import printable, redact

_listener: ContextVar[Callable[[str], None] | None] = ContextVar("listener", default=None)
_formatting = threading.RLock()


class ReasonlabError(Exception):
    """The base class of every error that reasonlab raises on purpose.

    If calls were paid for before an error, their rows are in its `runs` attribute.

    Example:
        >>> issubclass(rl.InputError, rl.ReasonlabError)
        True
    """

    def __init__(self, *args: object) -> None:
        super().__init__(*(_fit_to_show(each) if isinstance(each, str) else each for each in args))


class InputError(ReasonlabError, ValueError):
    """An argument, file or table that cannot be used. The message says how to fix it. It is also a `ValueError`.

    Example:
        >>> try:
        ...     rl.Price(-1, 10)
        ... except rl.InputError as error:
        ...     print(error)
        A price is a number of USD per million tokens, 0 or more, not -1.
    """


class Notice(UserWarning):
    """A warning about a result, such as failed calls or assumed effort levels. It does not stop the work.

    Example:
        import warnings

        with warnings.catch_warnings(action="ignore", category=rl.Notice):
            calls = rl.plan("Is 221 a prime number?", "anthropic/claude-opus-5-7")
    """


@contextmanager
def notices_to(listener: Callable[[str], None]) -> Iterator[None]:
    """This thread's notices go to `listener`. `warnings.catch_warnings` would take every thread's."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def notify(message: str, *, may_raise: bool = True) -> None:
    """Where warnings are errors, a notice about rows that were paid for must not take the place of those rows."""
    message = _fit_to_show(message)
    if listener := _listener.get():
        listener(message)
        return
    with _without_a_line_number():
        try:
            # No registry, so that a notice is shown each time that it applies, not once per kernel.
            warnings.warn_explicit(message, Notice, filename="reasonlab", lineno=0)
        except Notice as notice:
            if may_raise:
                raise
            warnings.showwarning(notice, Notice, "reasonlab", 0)


@contextmanager
def _without_a_line_number() -> Iterator[None]:
    """A notice is about a result, not a line of code. Python has one format for all warnings, so it is put back."""

    def formatted(message: Warning | str, category: type[Warning], *place: Any, **named: Any) -> str:
        return f"reasonlab: {message}\n" if category is Notice else usual(message, category, *place, **named)

    with _formatting:
        usual, warnings.formatwarning = warnings.formatwarning, formatted
        try:
            yield
        finally:
            warnings.formatwarning = usual


def _fit_to_show(message: str) -> str:
    """A message may quote a server, a file or an exception."""
    return redact(printable(message))


def did_you_mean(name: str, known: Iterable[str], most: int = 3) -> str:
    """A sentence with the nearest known names, led by a space; empty when none is near."""
    by_lower = {each.lower(): each for each in known}
    nearest = difflib.get_close_matches(name.lower(), by_lower, n=most)
    return f" Did you mean {' or '.join(repr(by_lower[each]) for each in nearest)}?" if nearest else ""


def missing_extra(extra: str, needed_for: str) -> ReasonlabError:
    return ReasonlabError(
        f'{needed_for} needs the {extra!r} extra. In your clone of reasonlab, run: pip install ".[{extra}]". '
        f'From a git URL: pip install "reasonlab[{extra}] @ git+URL"'
    )
