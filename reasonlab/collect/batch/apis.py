"""The two batch APIs: OpenAI's, which Azure and Groq copy, and Anthropic's. They only move bodies."""

import json
import re
import time
from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing, asynccontextmanager, suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import partial
from io import BytesIO
from typing import Any, NamedTuple
from urllib.parse import quote

import httpx

from reasonlab.catalog.batches import batch_terms
from reasonlab.catalog.provider import KeyFunctionFailed, Provider
from reasonlab.collect import threads
from reasonlab.collect.batchable import unstreamed
from reasonlab.collect.transport import CONNECT_TIMEOUT_S, retry_after
from reasonlab.errors import InputError, ReasonlabError
from reasonlab.redaction import redact_error
from reasonlab.request import Json
from reasonlab.storage.ledger import Batch, LineResult
from reasonlab.wire.fault import MAX_MESSAGE, Cause, Fault, read_fault
from reasonlab.wire.formats import FORMATS

TOKEN_FIELD = "reasonlab"  # in a batch's metadata
CLOCKS_DIFFER_S = 600  # at most, between two machines of a provider
OLDER_LOOKED_INTO = 5  # the newest of the batches that seem too old to be a lost one

_NEVER_SENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError)
_MALFORMED = (ValueError, TypeError, KeyError, AttributeError, RecursionError)
_QUEUE_LIMIT = re.compile(r"Limit: ([\d,]+) enqueued tokens")
# platform.claude.com/docs/en/api/errors
_ANTHROPIC_STATUSES = {
    "invalid_request_error": 400,
    "authentication_error": 401,
    "billing_error": 402,
    "permission_error": 403,
    "not_found_error": 404,
    "request_too_large": 413,
    "rate_limit_error": 429,
    "overloaded_error": 529,
}


class BatchError(ReasonlabError):
    """A request to a batch API failed. The fault's `maybe_billed` says whether it may still have taken effect."""

    def __init__(self, fault: Fault) -> None:
        super().__init__(redact_error(fault.message)[:MAX_MESSAGE])
        self.fault = fault


@dataclass(frozen=True)
class Status:
    """What a provider says of a batch."""

    id: str
    state: str
    has_ended: bool
    done: int = 0
    result_paths: tuple[str, ...] = ()
    errors: str = ""  # about the batch as a whole
    ran_all: bool = False  # so a line with no result may have been billed
    replies: int | None = None  # the lines that succeeded, and so are billed

    @property
    def queue_limit(self) -> int | None:
        found = _QUEUE_LIMIT.search(self.errors)
        return int(found[1].replace(",", "")) if found else None


@dataclass
class Download:
    """What came of one file of results."""

    path: str
    size: int = 0  # in bytes
    lines: int = 0  # that could be read
    ends_mid_line: bool = False


class Search(NamedTuple):
    found: Status | None = None
    is_open: bool = False  # a batch that is still running may be the one


class BatchApi(ABC):
    """Every address is built on the provider's base URL, and no redirect is followed, so a key goes nowhere else."""

    path: str
    opening = separator = closing = b""  # around and between the lines

    def __init__(self, provider: Provider, api: str, client: httpx.AsyncClient) -> None:
        terms = batch_terms(provider.name)
        assert terms is not None
        self.terms, self._provider, self._api, self._client = terms, provider, api, client
        self._clock_ahead_s = 0.0  # the provider's, of ours

    @abstractmethod
    def line(self, custom_id: str, body: Json) -> bytes: ...

    async def upload(self, payload: bytes) -> str | None:
        """The file's id, where lines are sent as a file. This costs nothing, so it is safe to repeat."""
        return None

    @abstractmethod
    async def create(self, batch: Batch, payload: bytes) -> Status: ...

    @abstractmethod
    async def find(self, batch: Batch) -> Search:
        """Look for a batch whose id was never learnt."""

    @abstractmethod
    def read_status(self, said: Json) -> Status: ...

    @abstractmethod
    def read_result(self, line: Json) -> LineResult: ...

    async def status(self, batch_id: str) -> Status:
        return await self._status("GET", f"{self.path}/{_quoted(batch_id)}")

    async def cancel(self, batch_id: str) -> Status:
        return await self._status("POST", f"{self.path}/{_quoted(batch_id)}/cancel")

    async def results(self, download: Download) -> AsyncGenerator[tuple[str, LineResult]]:
        """Each line's id and result. A line that cannot be read is left out, and so counts as missing."""
        async with self._response("GET", download.path) as response:
            async for text in _lines(response):
                download.size += len(text)
                try:
                    line = json.loads(text.decode("utf-8-sig", "replace"), strict=False)
                    result = str(line["custom_id"]), self.read_result(line)
                except _MALFORMED:
                    download.ends_mid_line = bool(text.strip()) and not text.endswith(b"\n")
                    continue
                download.lines += 1
                yield result

    async def was_cut(self, download: Download) -> bool:
        """Whether the provider's file is known to hold more than came."""
        return download.ends_mid_line or not download.lines

    async def _status(self, method: str, path: str, **body: Any) -> Status:
        said = await self._json(method, path, **body)
        try:
            return self.read_status(said)
        except _MALFORMED:
            raise BatchError(Fault(f"The reply is not a batch. It begins: {said}")) from None

    async def _listed(self, limit: int, cursor: str) -> AsyncGenerator[Json]:
        query: Json = {"limit": limit} if self.terms.has_pages else {}
        while True:
            page = await self._json("GET", self.path, query)
            if not (isinstance(page, dict) and "data" in page):
                raise BatchError(Fault(f"The reply is not a list of batches. It begins: {page}"))
            for said in page["data"] or ():
                yield said
            if not (page.get("has_more") and page["data"]):
                return
            last = page.get("last_id") or page["data"][-1]["id"]
            if last == query.get(cursor):
                raise BatchError(Fault("The list of batches gives the same page again.", should_retry=False))
            query[cursor] = last

    async def _json(self, method: str, path: str, query: Json | None = None, **body: Any) -> Any:
        async with self._response(method, path, query, **body) as response:
            return _json_or_text(await response.aread())

    @asynccontextmanager
    async def _response(
        self, method: str, path: str, query: Json | None = None, **body: Any
    ) -> AsyncIterator[httpx.Response]:
        try:
            headers = await threads.on_a_thread(partial(self._provider.request_headers, self._api))
        except KeyFunctionFailed as error:
            raise BatchError(Fault(str(error), Cause.NO_TOKEN, maybe_billed=False, should_retry=True)) from None
        if "content" in body:
            headers["Content-Type"] = "application/json"
        url = self._provider.url(path).copy_merge_params(query or {})
        try:
            async with self._client.stream(method, url, headers=headers, **body) as response:
                if not response.is_success:
                    raise BatchError(_fault_in(response, await response.aread()))
                with suppress(KeyError, ValueError):
                    self._clock_ahead_s = parsedate_to_datetime(response.headers["date"]).timestamp() - time.time()
                yield response
        except httpx.HTTPError as error:
            reason = re.sub(r"://[^/\s]*@", "://", str(error)) or type(error).__name__  # not a proxy's password
            if isinstance(error, _NEVER_SENT):
                raise BatchError(Fault(f"Could not connect: {reason}", Cause.UNREACHABLE, maybe_billed=False)) from None
            raise BatchError(Fault(f"The connection broke: {reason}")) from None


class OpenAIBatches(BatchApi):
    path = "batches"
    separator = closing = b"\n"

    def line(self, custom_id: str, body: Json) -> bytes:
        return _spelled({"custom_id": custom_id, "method": "POST", "url": self._endpoint, "body": unstreamed(body)})

    async def upload(self, payload: bytes) -> str:
        file = ("reasonlab.jsonl", BytesIO(payload), "application/jsonl")
        said = await self._json("POST", "files", data={"purpose": "batch"}, files={"file": file})
        if not (isinstance(said, dict) and said.get("id")):
            raise BatchError(Fault(f"The reply is not a file. It begins: {said}"))
        await self._wait_until_processed(said)
        return str(said["id"])

    async def create(self, batch: Batch, payload: bytes) -> Status:
        body = {"input_file_id": batch.file_id, "endpoint": self._endpoint, "completion_window": "24h"}
        return await self._status("POST", self.path, json=body | {"metadata": {TOKEN_FIELD: batch.token}})

    async def find(self, batch: Batch) -> Search:
        async with aclosing(self._listed(100, "after")) as listed:
            async for said in listed:
                has_token = (said.get("metadata") or {}).get(TOKEN_FIELD) == batch.token
                if has_token or said.get("input_file_id") == batch.file_id:
                    return Search(self.read_status(said))
        return Search()

    def read_status(self, said: Json) -> Status:
        state = str(said.get("status") or "validating").lower()
        counts = said.get("request_counts") or {}
        files = filter(None, map(said.get, ("output_file_id", "error_file_id")))
        return Status(
            str(said["id"]),
            state,
            has_ended=state in ("completed", "failed", "expired", "cancelled", "canceled"),
            done=int(counts.get("completed") or 0) + int(counts.get("failed") or 0),
            result_paths=tuple(f"files/{_quoted(file)}/content" for file in files),
            errors=_errors_in_words(said.get("errors")),
            ran_all=state == "completed",
            replies=int(counts.get("completed") or 0) if counts.get("total") else None,
        )

    def read_result(self, line: Json) -> LineResult:
        response, error = line.get("response") or {}, line.get("error")
        status, body = response.get("status_code"), response.get("body")
        if body and (status or not error):
            return LineResult(int(status or 200), body if isinstance(body, str) else json.dumps(body))
        if status and int(status) >= 400:
            return LineResult(int(status), json.dumps({"error": _in_words(error or "")}))
        if not error:
            raise ValueError("it has neither a reply nor an error")
        return LineResult(None, f"The batch did not run this call. {_in_words(error)}")

    async def was_cut(self, download: Download) -> bool:
        """The file's size also shows a cut that fell between two lines."""
        with suppress(BatchError, *_MALFORMED):
            file = await self._json("GET", download.path.removesuffix("/content"))
            if download.lines and file["bytes"]:
                return download.size < int(file["bytes"])
        return await super().was_cut(download)

    @property
    def _endpoint(self) -> str:
        return f"/v1/{FORMATS[self._api].PATH.lstrip('/')}"

    async def _wait_until_processed(self, file: Json) -> None:
        """Azure may still be importing a file, and refuses a batch on it until then."""
        path = f"files/{_quoted(file['id'])}"
        for wait_s in (1, 2, 4, 8, 15, 30, 60, 60, 60, 60):
            if not isinstance(file, dict) or str(file.get("status")).lower() not in ("pending", "running"):
                return
            await threads.CLOCK.sleep(wait_s)
            file = await self._json("GET", path)


class AnthropicBatches(BatchApi):
    path = "messages/batches"
    opening, separator, closing = b'{"requests":[', b",", b"]}"

    def __init__(self, provider: Provider, api: str, client: httpx.AsyncClient) -> None:
        super().__init__(provider, api, client)
        self._first_ids: dict[str, str] = {}  # of the ended batches that were looked into

    def line(self, custom_id: str, body: Json) -> bytes:
        return _spelled({"custom_id": custom_id, "params": unstreamed(body)})

    async def create(self, batch: Batch, payload: bytes) -> Status:
        return await self._status("POST", self.path, content=payload)

    async def find(self, batch: Batch) -> Search:
        """A batch has no metadata, so only the ids in its results can prove that it is ours."""
        alike = [said async for said in self._listed(1000, "after_id") if _counted(said) in (0, batch.size)]
        recent = [said for said in alike if self._is_recent(said, batch)]
        statuses = [await self._latest(said) for said in recent]
        for status in statuses:
            if await self._is_ours(status, batch):
                return Search(status)
        # Our clock may have been wrong when it was sent. An older batch is not waited for, though.
        for said in [said for said in alike if said not in recent][:OLDER_LOOKED_INTO]:
            with suppress(BatchError):
                if await self._is_ours(status := await self._latest(said), batch):
                    return Search(status)
        return Search(is_open=not all(status.has_ended for status in statuses))

    def read_status(self, said: Json) -> Status:
        state, counts = str(said["processing_status"]).lower(), said.get("request_counts") or {}
        return Status(
            str(said["id"]),
            state,
            has_ended=state == "ended",
            done=sum(int(count or 0) for name, count in counts.items() if name != "processing"),
            result_paths=(f"{self.path}/{_quoted(said['id'])}/results",),
            ran_all=True,
            replies=int(counts.get("succeeded") or 0) if _counted(said) else None,
        )

    def read_result(self, line: Json) -> LineResult:
        result = line["result"]
        if result["type"] == "succeeded":
            return LineResult(200, json.dumps(result["message"]))
        if result["type"] == "errored":
            error = result["error"].get("error") or result["error"]
            return LineResult(_ANTHROPIC_STATUSES.get(error.get("type"), 500), json.dumps({"error": error}))
        return LineResult(None, f"The batch did not run this call: it was {result['type']}.")

    async def _latest(self, listed: Json) -> Status:
        """The list may lag behind the batch itself."""
        status = self.read_status(listed)
        with suppress(BatchError):
            return status if status.has_ended else await self.status(status.id)
        return status

    async def _is_ours(self, status: Status, batch: Batch) -> bool:
        return status.has_ended and (await self._first_id(status)).startswith(batch.token)

    def _is_recent(self, said: Json, batch: Batch) -> bool:
        with suppress(*_MALFORMED):
            created = datetime.fromisoformat(said["created_at"])
            created_at = created.replace(tzinfo=created.tzinfo or UTC).timestamp()
            return created_at - self._clock_ahead_s > batch.sent_at - CLOCKS_DIFFER_S
        return True

    async def _first_id(self, ended: Status) -> str:
        if ended.id not in self._first_ids:
            try:
                async with aclosing(self.results(Download(ended.result_paths[0]))) as results:
                    first = await anext(results, None)
                if ended.replies and not first:
                    raise BatchError(Fault(f"The download of the results of {ended.id} was cut short."))
                self._first_ids[ended.id] = first[0] if first else ""
            except BatchError as error:
                if error.fault.status != 404:  # else they were deleted
                    raise
        return self._first_ids.get(ended.id, "")


def batch_api(provider: Provider, api: str, client: httpx.AsyncClient) -> BatchApi:
    return (AnthropicBatches if api == "messages" else OpenAIBatches)(provider, api, client)


def new_client(timeout: float | None) -> httpx.AsyncClient:
    try:
        limits = httpx.Timeout(timeout, connect=CONNECT_TIMEOUT_S, pool=None)
        return httpx.AsyncClient(timeout=limits, headers={"User-Agent": "reasonlab"})
    except OSError as error:
        raise InputError(f"Check SSL_CERT_FILE in the environment: {error}") from None


async def _lines(response: httpx.Response) -> AsyncIterator[bytes]:
    """With their ends. httpx would also end a line at U+2028 and its like, which JSON allows inside a text."""
    pending: list[bytes] = []
    async for chunk in response.aiter_bytes():
        *whole, rest = chunk.split(b"\n")
        for piece in whole:
            yield b"".join([*pending, piece, b"\n"])
            pending.clear()
        pending.append(rest)
    yield b"".join(pending)


def _counted(said: Json) -> int:
    return sum(int(count or 0) for count in (said.get("request_counts") or {}).values())


def _fault_in(response: httpx.Response, body: bytes) -> Fault:
    status = response.status_code
    fault = read_fault(_json_or_text(body), status)
    wait = retry_after(response.headers, rate_limited=status == 429)
    return replace(fault, maybe_billed=status >= 500 or status in (408, 409), retry_after=wait)


def _json_or_text(body: bytes) -> Any:
    try:
        return json.loads(body)
    except _MALFORMED:
        return body.decode(errors="replace")


def _errors_in_words(errors: Any) -> str:
    """OpenAI puts the list under `data`, and Groq gives it bare."""
    if errors and isinstance(errors, dict):
        errors = errors.get("data", [errors])
    if isinstance(errors, str):
        return errors
    return "; ".join(dict.fromkeys(map(_in_words, errors or ())))


def _in_words(error: Any) -> str:
    """Azure nests one error in the message of another."""
    if not isinstance(error, dict):
        return str(error)
    said = (error.get("code"), error.get("message") or error.get("error"))
    return ": ".join(map(_in_words, filter(None, said)))


def _spelled(line: Json) -> bytes:
    return json.dumps(line, separators=(",", ":")).encode()


def _quoted(name: object) -> str:
    """An id from a provider is one part of a path, whatever it holds."""
    return quote(str(name), safe="")
