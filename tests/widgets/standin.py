"""A loopback Chat Completions server that streams slowly. The model's name picks what it does."""

import json
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

WORDS = {"none": 0, None: 5, "low": 10, "medium": 20, "high": 40}
INPUT_TOKENS, ANSWER_TOKENS = 100, 5


class StandIn(ThreadingHTTPServer):
    """At effort `low` it thinks "low0 low1 ...". While `flowing` is clear, it pauses half way through."""

    def __init__(self, pause_s=0.0):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.pause_s, self.bodies, self.paths = pause_s, [], []
        self.key = None  # if set, any other gets a 401
        self.refusals = []  # a status and headers for each of the next requests
        self.flowing = threading.Event()
        self.flowing.set()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.flowing.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        self.server.paths.append(self.path)
        self.whole(200, {"data": []})

    def do_POST(self):
        self.server.paths.append(self.path)
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.bodies.append(body)
        if self.server.key and self.headers["Authorization"] != f"Bearer {self.server.key}":
            return self.whole(401, {"error": {"message": "Authentication failed"}})
        if self.server.refusals:
            status, headers = self.server.refusals.pop(0)
            return self.whole(status, {"error": {"message": "Not now"}}, headers)
        if body["model"] == "broken":
            return self.whole(404, {"error": {"message": "No such <b>model</b>"}})
        if body["model"] == "busy":
            return self.whole(503, {"error": {"message": "Overloaded"}})
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        if body["model"] == "severed":
            self.send_header("Transfer-Encoding", "chunked")
            self.end_headers()
            return self.wfile.write(b"ff\r\ndata: ")
        self.end_headers()
        with suppress(ConnectionError):
            self.stream(body["model"], body.get("reasoning_effort"), body["messages"][-1]["content"])
        return None

    def stream(self, model, effort, prompt):
        words = [f"{effort}{number} " for number in range(WORDS[effort])]
        if model == "long":
            words = [f"Paragraph {number}. " + "word " * 200 + "\n\n" for number in range(100)]
        for number, word in enumerate(words):
            if number == len(words) // 2:
                self.server.flowing.wait()
            if model != "secretive":
                self.event({"choices": [{"delta": {"reasoning_content": word}}]})
            time.sleep(self.server.pause_s)
        if model != "cut":
            self.event({"choices": [{"delta": {"content": prompt if model == "echo" else "no"}}]})
        usage = {
            "prompt_tokens": INPUT_TOKENS,
            "completion_tokens": len(words) + (0 if model == "cut" else ANSWER_TOKENS),
            "completion_tokens_details": {"reasoning_tokens": len(words)},
        }
        self.event(
            {"choices": [{"delta": {}, "finish_reason": "length" if model == "cut" else "stop"}], "usage": usage}
        )
        self.wfile.write(b"data: [DONE]\n\n")

    def event(self, data):
        self.wfile.write(f"data: {json.dumps(data)}\n\n".encode())

    def whole(self, status, data, headers=None):
        payload = json.dumps(data).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        for name, value in (headers or {}).items():
            self.send_header(name, value)
        self.send_header("Content-Length", str(len(payload)))
        self.end_headers()
        self.wfile.write(payload)
