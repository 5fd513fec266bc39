"""Move a request's body to a provider, and its reply back."""

import asyncio
import json
import math
import re
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import cache, partial
from io import BytesIO
from typing import Any, Protocol
from urllib.request import getproxies, proxy_bypass

import aiohttp
import httpx
from yarl import URL

from reasonlab.catalog.profile import Profile
from reasonlab.catalog.provider import KeyFunctionFailed, Provider
from reasonlab.collect import threads
from reasonlab.errors import InputError
from reasonlab.local.server import serve
from reasonlab.request import Json
from reasonlab.wire.fault import RETRIED, Cause, Fault
from reasonlab.wire.formats import Decoder
from reasonlab.wire.reply import Reply

CONNECT_TIMEOUT_S = 30
# Keep-alive comments excuse a silence, but only for this many timeouts.
KEEP_ALIVE_TIMEOUTS = 8
# How long to read on after the last event, so that the connection can be used again.
DRAIN_S = 0.2
# How long to wait for the last event, once the reply's finish and its usage have come.
LAST_EVENT_S = 5
KEEP_CONNECTION_S = 5
SPARE = 0.05  # of the timeout

_NETWORK_ERRORS = (aiohttp.ClientError, aiohttp.http.HttpProcessingError, OSError)
_NEVER_SENT = (aiohttp.ConnectionTimeoutError, aiohttp.ClientHttpProxyError, aiohttp.ClientConnectorError)
# A compressed stream arrives in bursts, which would blur its timings.
_HEADERS = {"Accept-Encoding": "identity", "Content-Type": "application/json", "User-Agent": "reasonlab"}


@dataclass(slots=True)
class Exchange:
    """One body on its way, and what has come back so far."""

    profile: Profile
    api: str
    path: str
    body: Json
    on_accepted: Callable[[], None]  # called once the provider has taken it
    sent_at: datetime | None = None
    reply: Reply = field(default_factory=Reply)  # it grows as the text arrives
    is_over: bool = False
    tokenized: int | None = None  # the reasoning's length, where the server can count it and the reply does not


class Transport(Protocol):
    """It only moves bodies. The store, the cap, retries, pricing and grading sit above it."""

    async def connect(self, profile: Profile) -> None:
        """Get ready to call this model, before any clock starts."""

    async def send(self, exchange: Exchange) -> None:
        """Fill in the reply, whole or as far as it came. A failure is in its `fault`."""

    async def aclose(self) -> None: ...


class LiveTransport:
    """One HTTP request for each body, through aiohttp: httpx adds seconds to a latency at a few hundred streams."""

    def __init__(self, timeout: float | None, *, progress: bool) -> None:
        self._timeout, self._progress = timeout, progress
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=KEEP_CONNECTION_S),
            timeout=aiohttp.ClientTimeout(connect=min((timeout or math.inf) / 2, CONNECT_TIMEOUT_S)),
            cookie_jar=aiohttp.DummyCookieJar(),
            headers=_HEADERS,
        )
        self._servers: dict[Profile, Provider] = {}
        self._posts: dict[Profile, Callable[..., Any]] = {}
        self._url = cache(lambda profile, path: URL(str(self._servers[profile].url(path)), encoded=True))
        self._fixed_headers = cache(self._new_headers)

    async def connect(self, profile: Profile) -> None:
        self._servers[profile] = await threads.off_loop(partial(server_of, profile, progress=self._progress))
        url = self._url(profile, "")
        try:
            tls = url.scheme == "http" or httpx.create_ssl_context()
        except OSError as error:
            raise InputError(f"Check SSL_CERT_FILE in the environment: {error}") from None
        proxy = None if profile.is_local else _proxy_for(url)  # our own server is on loopback
        self._posts[profile] = partial(self._session.post, ssl=tls, proxy=proxy, allow_redirects=False)

    async def aclose(self) -> None:
        await self._session.close()

    async def send(self, exchange: Exchange) -> None:
        profile = exchange.profile
        try:
            headers = await self._headers(profile, exchange.api)
        except KeyFunctionFailed as error:
            exchange.reply.fault = Fault(str(error), Cause.NO_TOKEN, maybe_billed=False)
            return
        exchange.reply = reply = await self._post(exchange, headers)
        exchange.is_over = True
        can_count = profile.has_tokenizer or (reply.from_llama_cpp and profile.may_be_llama_cpp)
        if can_count and not (reply.fault or reply.usage.reasoning):
            texts = reply.texts()
            if texts.reasoning and (texts.answer or reply.turn):
                exchange.tokenized = await self._count_tokens(profile, texts.reasoning, headers)

    async def _headers(self, profile: Profile, api: str) -> dict[str, str]:
        """A key function gets a thread of its own, so that it holds up neither other streams nor Ctrl-C."""
        if not callable(profile.provider.api_key):
            return self._fixed_headers(profile, api)
        try:
            async with threads.CLOCK.timeout(self._timeout):
                return await threads.on_a_thread(partial(self._new_headers, profile, api))
        except TimeoutError:
            name = profile.provider.name
            raise KeyFunctionFailed(f"The key function of {name!r} gave no key within {self._timeout:g} s") from None

    def _new_headers(self, profile: Profile, api: str) -> dict[str, str]:
        headers = self._servers[profile].request_headers(api)
        # llama.cpp hangs up after a stream without saying so, which would fail the next call on that connection.
        if profile.may_be_llama_cpp:
            headers["Connection"] = "close"
        return dict(headers)

    async def _post(self, exchange: Exchange, own_headers: dict[str, str]) -> Reply:
        post, url = self._posts[exchange.profile], self._url(exchange.profile, exchange.path)
        body = BytesIO(json.dumps(exchange.body).encode())
        decoder, broken = Decoder(exchange.api, with_tools="tools" in exchange.body), None
        headers: Mapping[str, str] = {}
        exchange.sent_at, sent = datetime.now(UTC), threads.CLOCK.now()
        try:
            async with (
                threads.CLOCK.timeout(self._timeout) as deadline,
                post(url, headers=own_headers, data=body) as response,
            ):
                headers = response.headers
                if 200 <= response.status < 300:
                    exchange.reply = decoder.reply
                    exchange.on_accepted()
                else:
                    decoder = Decoder(exchange.api, response.status)
                await self._read(response.content, decoder, sent, deadline)
        except _NETWORK_ERRORS as error:
            broken = self._network_fault(error)
        if not (decoder.done or (decoder.reply.streamed and decoder.reply.finish)):
            decoder.reply.now = threads.CLOCK.now() - sent
        reply = decoder.close(broken)
        _read_cost_header(reply, headers)
        reply.fault = reply.fault and _with_advice(reply.fault, headers)
        return reply

    async def _read(
        self, stream: aiohttp.StreamReader, decoder: Decoder, sent: float, deadline: asyncio.Timeout
    ) -> None:
        """Moving a deadline is slow, so it is moved only now and then, and with that much to spare."""
        timeout, reply, renew_at = self._timeout or math.inf, decoder.reply, 0.0
        while not decoder.done and (chunk := await stream.readany()):
            now = threads.CLOCK.now() - sent
            decoder.feed(chunk, now)
            if reply.finish and reply.usage.output is not None:
                if renew_at < math.inf:
                    renew_at = math.inf
                    threads.CLOCK.move(deadline, min(timeout, LAST_EVENT_S))
            elif now >= renew_at and self._timeout:
                if now - reply.last_text_s > timeout * KEEP_ALIVE_TIMEOUTS:
                    raise TimeoutError
                renew_at = now + timeout * SPARE
                threads.CLOCK.move(deadline, timeout * (1 + SPARE))
        if reply.ended and not stream.at_eof():
            threads.CLOCK.move(deadline, DRAIN_S)
            while await stream.readany():
                pass

    async def _count_tokens(self, profile: Profile, text: str, headers: dict[str, str]) -> int | None:
        """By llama.cpp's tokenizer; None if this server has none."""
        with suppress(*_NETWORK_ERRORS, ValueError, KeyError, TypeError):
            post, url = self._posts[profile], self._url(profile, "../tokenize")
            async with asyncio.timeout(10), post(url, headers=headers, json={"content": text}) as response:
                return len(json.loads(await response.read())["tokens"])
        return None

    def _network_fault(self, error: Exception) -> Fault:
        reason = re.sub(r"://[^/\s]*@", "://", str(error)) or type(error).__name__  # not a proxy's password
        if isinstance(error, _NEVER_SENT):
            return Fault(f"Could not connect: {reason}", Cause.UNREACHABLE, maybe_billed=False)
        if "Can not write request body" in reason:  # aiohttp's words for a kept connection that the server had closed
            return Fault(f"The connection closed before the request was sent: {reason}", maybe_billed=False)
        if isinstance(error, TimeoutError) and self._timeout:
            stalled = f"The reply stalled past the timeout of {self._timeout:g} s. Raise timeout= to wait longer."
            return Fault(stalled, timed_out=True)
        if isinstance(error, aiohttp.ClientPayloadError | aiohttp.http.HttpProcessingError):  # its text is a repr
            return Fault("The connection broke and the reply was cut off.")
        return Fault(f"The connection broke and the reply was cut off: {reason}")


def server_of(profile: Profile, *, progress: bool) -> Provider:
    """Where the model answers. A local one is started if need be."""
    return serve(profile.model.id, progress=progress) if profile.is_local else profile.provider


def _proxy_for(url: URL) -> str | None:
    proxies = {} if proxy_bypass(url.authority) else getproxies()
    proxy = proxies.get(url.scheme) or proxies.get("all")
    return f"http://{proxy}" if proxy and "://" not in proxy else proxy


def _read_cost_header(reply: Reply, headers: Mapping[str, str]) -> None:
    """LiteLLM's proxy says 0 before a stream, and for a model that it has no price for, so 0 is no report."""
    with suppress(KeyError, ValueError):
        if reply.usage.cost is None and 0 < (cost := float(headers["x-litellm-response-cost"])) < math.inf:
            reply.usage.cost = cost


def _with_advice(fault: Fault, headers: Mapping[str, str]) -> Fault:
    """The fault, with what the headers say about trying again."""
    should_retry = headers.get("x-should-retry")
    if should_retry == "false":
        fault = replace(fault, should_retry=False)
    elif should_retry == "true" and fault.cause not in RETRIED:
        fault = replace(fault, cause=Cause.TRANSIENT)
    wait = retry_after(headers, rate_limited=fault.cause is Cause.RATE_LIMIT)
    return fault if wait is None else replace(fault, retry_after=wait)


def retry_after(headers: Mapping[str, str], *, rate_limited: bool) -> float | None:
    """Seconds to wait, from whichever header says so."""
    with suppress(KeyError, ValueError):
        return max(0.0, float(headers["retry-after-ms"]) / 1000)
    with suppress(KeyError, ValueError):
        return max(0.0, float(headers["retry-after"]))
    with suppress(KeyError, ValueError):
        return max(0.0, parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time())
    for limit in ("requests", "tokens") if rate_limited else ():
        with suppress(KeyError, ValueError):
            if headers.get(f"x-ratelimit-remaining-{limit}", "0") == "0":
                return max(0.0, _seconds_until(float(headers[f"x-ratelimit-reset-{limit}"])))
    return None


def _seconds_until(reset: float) -> float:
    """A reset header may hold epoch milliseconds, epoch seconds or seconds to wait. Venice documents all three."""
    if reset > 1e11:
        return reset / 1000 - time.time()
    if reset > 1e8:
        return reset - time.time()
    return reset
