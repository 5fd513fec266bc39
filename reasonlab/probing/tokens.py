"""Where in a trace each of its tokens ends: by the server's tokenizer if it has one, else by estimate."""

import codecs
import re
from bisect import bisect_left
from contextlib import AbstractContextManager
from itertools import accumulate
from typing import NamedTuple

import httpx

from reasonlab.catalog.profile import Profile
from reasonlab.collect.options import Options
from reasonlab.collect.target import Target
from reasonlab.collect.transport import server_of
from reasonlab.request import digest
from reasonlab.runs.traces import Trace
from reasonlab.storage.opening import open_store
from reasonlab.storage.store import Entry

TIMEOUT_S = 30
OPENING = "\n"  # follows the opening tag. A reply leaves it out, but a thinking budget counts it
# A word, or a piece of a long one, so that text without spaces can be cut too.
_PIECE = re.compile(r"\s*(?:\w{1,12}|\S)")


class Tokens(NamedTuple):
    ends: list[int]  # in characters
    source: str


class Tokenizer(AbstractContextManager["Tokenizer"]):
    """What a server says is stored, so that stored probes are found again with no server."""

    def __init__(self, options: Options) -> None:
        self._progress = options["progress"]
        self._store = open_store(options["store"]) if options["store"] else None
        self._lacking: set[Profile] = set()

    def __exit__(self, *_: object) -> None:
        if self._store:
            self._store.close()

    def tokens(self, target: Target, trace: Trace) -> Tokens:
        key = digest(["tokens", target.profile.name, target.server, trace.text])
        if self._store and (stored := self._store.find(key)):
            return Tokens(stored[0].row["ends"], "tokenizer")
        if (ends := self._ask(target.profile, trace.text)) is None:
            return Tokens(_estimated_ends(trace), "estimated")
        if self._store and not self._store.is_read_only:
            self._store.put([Entry(key, "tokens", True, {"run_id": f"tokens:{key}", "ends": ends}, {})])
        return Tokens(ends, "tokenizer")

    def _ask(self, profile: Profile, text: str) -> list[int] | None:
        if not profile.has_tokenizer or profile in self._lacking:
            return None
        server = server_of(profile, progress=self._progress)
        counted = OPENING + text
        try:
            response = httpx.post(
                server.url("../tokenize"),
                headers=server.request_headers("chat"),
                json={"content": counted, "with_pieces": True},
                timeout=TIMEOUT_S,
                trust_env=not profile.is_local,
            )
            pieces = [each["piece"] for each in response.raise_for_status().json()["tokens"]]
            return [max(end - len(OPENING), 0) for end in _ends_of(pieces, counted)]
        except (httpx.HTTPError, ValueError, LookupError, TypeError):
            self._lacking.add(profile)
            return None


def _ends_of(pieces: list[str | list[int]], text: str) -> list[int]:
    """llama.cpp gives a piece as bytes where it holds part of a character."""
    decode = codecs.getincrementaldecoder("utf-8")().decode
    texts = [decode(piece.encode() if isinstance(piece, str) else bytes(piece)) for piece in pieces]
    texts[0] = texts[0].lstrip(" ")  # SentencePiece adds a space at the start
    if "".join(texts) != text:
        raise ValueError("The pieces do not spell the text.")
    return list(accumulate(map(len, texts)))


def _estimated_ends(trace: Trace) -> list[int]:
    """The tokens are spread evenly over the text, and each then runs on to the end of its word."""
    words = [found.end() for found in _PIECE.finditer(trace.text)]
    words[-1] = len(trace.text)
    evenly = (len(trace.text) * number // trace.tokens for number in range(1, trace.tokens + 1))
    return [words[bisect_left(words, chars)] for chars in evenly]
