"""Send one request and time its reply."""

import asyncio
import json
import math
import threading
import time
from collections.abc import AsyncIterator, Callable
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import replace
from email.utils import parsedate_to_datetime
from functools import cache

import aiohttp
import httpx
from httpx_aiohttp import HttpxAiohttpClient

from reasonlab.catalog.provider import KeyFunctionFailed, Provider
from reasonlab.wire.decoder import Decoder
from reasonlab.wire.fault import RETRIED, Cause, Fault
from reasonlab.wire.reply import Reply
from reasonlab.wire.request import Body

CONNECT_TIMEOUT_S = 30
# Keep-alive comments excuse a silence, but only for this many timeouts.
KEEP_ALIVE_TIMEOUTS = 8
# How long to read on after the last event, so that the connection can be used again.
DRAIN_S = 0.2
# How long to wait for the last event, once the reply's finish and its usage have come.
LAST_EVENT_S = 5

_NETWORK_ERRORS = (httpx.HTTPError, aiohttp.ClientError, aiohttp.http.HttpProcessingError, OSError)
_NEVER_SENT = (httpx.ConnectTimeout, httpx.ProxyError, aiohttp.ClientConnectorError)


def new_client(timeout: float | None, *, trust_env: bool) -> httpx.AsyncClient:
    """httpx on aiohttp's transport: its own pool adds seconds to a latency at a few hundred streams."""
    return HttpxAiohttpClient(
        timeout=httpx.Timeout(timeout, connect=min(timeout or math.inf, CONNECT_TIMEOUT_S)),
        limits=httpx.Limits(max_connections=None),
        # A compressed stream arrives in bursts, which would blur its timings.
        headers={"Accept-Encoding": "identity", "Content-Type": "application/json", "User-Agent": "reasonlab"},
        trust_env=trust_env,
    )


class Endpoint:
    def __init__(self, client: httpx.AsyncClient, provider: Provider, api: str, *, keep_alive: bool) -> None:
        self._client, self._provider, self._api = client, provider, api
        self._keep_alive = keep_alive
        self._url = cache(provider.url)
        self._fixed_headers = None if callable(provider.api_key) else self._new_headers()

    async def headers(self) -> httpx.Headers:
        """A key function gets a thread of its own, so that it holds up neither other streams nor Ctrl-C."""
        if self._fixed_headers is not None:
            return self._fixed_headers
        result: Future[httpx.Headers] = Future()
        result.set_running_or_notify_cancel()

        def fetch() -> None:
            try:
                result.set_result(self._new_headers())
            except KeyFunctionFailed as error:
                result.set_exception(error)

        threading.Thread(target=fetch, name="reasonlab-key", daemon=True).start()
        patience = self._client.timeout.read
        try:
            return await asyncio.wait_for(asyncio.wrap_future(result), patience)
        except TimeoutError:
            name = self._provider.name
            raise KeyFunctionFailed(f"The key function of {name!r} gave no key within {patience:g} s") from None

    def _new_headers(self) -> httpx.Headers:
        headers = self._provider.request_headers(self._api)
        if not self._keep_alive:
            headers["Connection"] = "close"
        return headers

    async def send(
        self, path: str, own_headers: httpx.Headers, body: Body, on_accepted: Callable[[Reply], None]
    ) -> Reply:
        """The reply, whole or as far as it came; a failure is in its `fault`."""
        request = self._client.build_request("POST", self._url(path), headers=own_headers, content=json.dumps(body))
        decoder, headers, broken = Decoder(self._api, with_tools="tools" in body), httpx.Headers(), None
        sent = time.perf_counter()
        try:
            response = await self._client.send(request, stream=True)
            try:
                headers = response.headers
                if response.is_success:
                    on_accepted(decoder.reply)
                else:
                    decoder = Decoder(self._api, response.status_code)
                await self._read(response, decoder, sent)
            finally:
                await response.aclose()
        except _NETWORK_ERRORS as error:
            broken = self._network_fault(error)
        if not (decoder.done or (decoder.reply.streamed and decoder.reply.finish)):
            decoder.reply.now = time.perf_counter() - sent
        reply = decoder.close(broken)
        _read_cost_header(reply, headers)
        reply.fault = reply.fault and _with_advice(reply.fault, headers)
        return reply

    async def count_tokens(self, text: str, headers: httpx.Headers) -> int | None:
        """By llama.cpp's tokenizer; None if this server has none."""
        with suppress(*_NETWORK_ERRORS, ValueError, KeyError, TypeError):
            url = self._provider.url("../tokenize")
            response = await self._client.post(url, headers=headers, json={"content": text}, timeout=10)
            return len(response.raise_for_status().json()["tokens"])
        return None

    async def _read(self, response: httpx.Response, decoder: Decoder, sent: float) -> None:
        patience = (self._client.timeout.read or math.inf) * KEEP_ALIVE_TIMEOUTS
        chunks = response.aiter_bytes() if "content-encoding" in response.headers else response.aiter_raw()
        reply = decoder.reply
        async with asyncio.timeout(None) as deadline:
            async for chunk in chunks:
                now = time.perf_counter() - sent
                decoder.feed(chunk, now)
                if decoder.done:
                    break
                if reply.finish and reply.usage.output is not None and not deadline.when():
                    deadline.reschedule(asyncio.get_running_loop().time() + LAST_EVENT_S)
                if now - reply.last_text_s > patience:
                    raise httpx.ReadTimeout("only keep-alives")
        if reply.ended:
            await _drain(chunks)

    def _network_fault(self, error: Exception) -> Fault:
        reason = str(error) or type(error).__name__
        if isinstance(error, _NEVER_SENT) or isinstance(error.__cause__, _NEVER_SENT):
            return Fault(f"Could not connect: {reason}", Cause.UNREACHABLE, maybe_billed=False)
        if "Can not write request body" in reason:  # aiohttp's words for a kept connection that the server had closed
            return Fault(f"The connection closed before the request was sent: {reason}", maybe_billed=False)
        if isinstance(error, httpx.TimeoutException):
            return Fault(
                f"The reply stalled past the timeout of {self._client.timeout.read:g} s. Raise timeout= to wait longer."
            )
        return Fault(f"The connection broke and the reply was cut off: {reason}")


async def _drain(chunks: AsyncIterator[bytes]) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(DRAIN_S):
            async for _ in chunks:
                pass


def _read_cost_header(reply: Reply, headers: httpx.Headers) -> None:
    """LiteLLM's proxy says 0 before a stream, and for a model that it has no price for, so 0 is no report."""
    with suppress(KeyError, ValueError):
        if reply.usage.cost is None and 0 < (cost := float(headers["x-litellm-response-cost"])) < math.inf:
            reply.usage.cost = cost


def _with_advice(fault: Fault, headers: httpx.Headers) -> Fault:
    """The fault, with what the headers say about trying again."""
    should_retry = headers.get("x-should-retry")
    if should_retry == "false":
        fault = replace(fault, should_retry=False)
    elif should_retry == "true" and fault.cause not in RETRIED:
        fault = replace(fault, cause=Cause.TRANSIENT)
    wait = retry_after(headers, rate_limited=fault.cause is Cause.RATE_LIMIT)
    return fault if wait is None else replace(fault, retry_after=wait)


def retry_after(headers: httpx.Headers, *, rate_limited: bool) -> float | None:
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
