"""An HTTP server on loopback whose replies come from a function."""

import contextlib
import json
import threading
import time
from collections.abc import Iterable
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.standins.batches import Batches

HANG_UP = object()  # as a chunk: drop the connection there


@dataclass
class Request:
    path: str
    headers: dict
    body: dict
    number: int
    at: float = field(default_factory=time.monotonic)

    @property
    def api(self):
        return {"completions": "chat"}.get(last := self.path.rsplit("/", 1)[-1], last)

    @property
    def prompt(self):
        return self.body.get("messages", self.body.get("input"))[-1]["content"]


@dataclass
class Response:
    chunks: Iterable  # text, bytes, seconds to wait, or HANG_UP
    status: int = 200
    headers: dict = field(default_factory=dict)


def json_response(body, status=200, **headers):
    return Response([json.dumps(body)], status, {name.replace("_", "-"): str(value) for name, value in headers.items()})


class StandIn(ThreadingHTTPServer):
    daemon_threads = True
    request_queue_size = 512

    def __init__(self, respond, listing=None, tls=None):
        super().__init__(("127.0.0.1", 0), Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.respond, self.listing = respond, listing
        self.url = f"http{'s' if tls else ''}://127.0.0.1:{self.server_port}/v1"
        self.requests, self.listings = [], []
        self.batches = Batches(self.answer_line)
        self.open = self.most_open = 0
        self.lock, self.closing = threading.Lock(), threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.005,), daemon=True).start()

    @property
    def bodies(self):
        return [request.body for request in self.requests]

    def answer_line(self, path, body):
        """The status and the body that a line of a batch gets."""
        response = self.respond(Request(path, {}, body, len(self.batches.ran)))
        return response.status, json.loads("".join(chunk for chunk in response.chunks if isinstance(chunk, str)))

    def close(self):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        pass  # clients hang up on purpose


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        if self.server.batches.takes(self.path):
            return self.do_batch(b"")
        request = Request(self.path, self.lowered_headers(), {}, 0)
        self.server.listings.append(request)
        listing = self.server.listing(request) if callable(self.server.listing) else self.server.listing
        return self.end(self.send(json_response(listing) if listing else json_response({"error": "no listing"}, 404)))

    def do_POST(self):
        server = self.server
        sent = self.rfile.read(int(self.headers["content-length"]))
        if server.batches.takes(self.path):
            return self.do_batch(sent)
        body = json.loads(sent)
        with server.lock:
            request = Request(self.path, self.lowered_headers(), body, len(server.requests))
            server.requests.append(request)
            server.open += 1
            server.most_open = max(server.most_open, server.open)
        try:
            whole = self.send(server.respond(request))
        finally:
            with server.lock:
                server.open -= 1
        return self.end(whole)

    def do_batch(self, sent):
        reply = self.server.batches.handle(self.command, self.path, self.lowered_headers(), sent)
        if reply is None:
            self.close_connection = True
        else:
            chunks = [reply.text] if reply.is_whole else [reply.text[: len(reply.text) // 2], HANG_UP]
            self.end(self.send(Response(chunks, reply.status, reply.headers or {})))

    def end(self, whole):
        """Apart from send, so that a call is counted as closed before its client can start the next."""
        self.close_connection |= not whole
        if whole:
            self.wfile.write(b"0\r\n\r\n")

    def send(self, response):
        self.send_response(response.status)
        for name, value in ({"transfer-encoding": "chunked"} | response.headers).items():
            self.send_header(name, value)
        self.end_headers()
        with contextlib.suppress(OSError):
            for chunk in response.chunks:
                if chunk is HANG_UP or (isinstance(chunk, int | float) and self.server.closing.wait(chunk)):
                    return False
                if isinstance(chunk, str | bytes) and (data := chunk.encode() if isinstance(chunk, str) else chunk):
                    self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))
            return True
        return False

    def lowered_headers(self):
        return {name.lower(): value for name, value in self.headers.items()}

    def log_message(self, *_):
        pass
