"""OpenAI's and Anthropic's batch APIs. Every stand-in server has both, and answers a line as it would a call."""

import json
import random
import re
import threading
import time
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import NamedTuple
from urllib.parse import parse_qs, urlsplit

LOST = "lost"  # the request takes effect, and the connection drops before its reply
DROPPED = "dropped"  # the connection drops before the request takes effect
CUT = "cut"  # the connection drops halfway through the reply
STAGES = ("upload", "create", "list", "poll", "cancel", "results", "file")


class Reply(NamedTuple):
    text: str
    status: int = 200
    headers: dict | None = None
    is_whole: bool = True


def refusal(status, message, **headers):
    return Reply(json.dumps({"error": {"message": message}}), status, headers)


@dataclass
class Job:
    id: str
    lines: list  # of (custom_id, path, body)
    created_at: float
    request: dict | None  # of the create; None at Anthropic
    polls: int = 0
    is_cancelled: bool = False
    state: str | None = None  # once it has ended
    results: list | None = None  # of (custom_id, status or fate, body)


class Batches:
    def __init__(self, answer):
        self.answer, self.lock = answer, threading.RLock()
        self.jobs, self.files = [], {}
        self.ran = []  # the body of each line that was billed
        self.log = []  # (stage, path, headers)
        self.polls_to_end = 1
        self.ends_as, self.errors = "completed", None
        self.fate = lambda body: None  # or "expired", "missing" or "garbled"
        self.in_transit = lambda text: text  # what arrives of a file of results
        self.page_size = 100
        self.mishaps = {stage: [] for stage in STAGES}  # for the next requests: LOST, DROPPED, CUT, a Reply or None
        self.before = self.after = lambda stage: None

    @staticmethod
    def takes(path):
        return bool(re.search(r"/(files|batches)\b", path))

    def count(self, stage):
        return sum(each[0] == stage for each in self.log)

    def handle(self, method, url, headers, sent):
        path, query = urlsplit(url).path, {name: each[0] for name, each in parse_qs(urlsplit(url).query).items()}
        stage = _stage(method, path)
        self.log.append((stage, url, headers))
        self.before(stage)
        with self.lock:
            mishap = self.mishaps[stage].pop(0) if self.mishaps[stage] else None
            if mishap == DROPPED or isinstance(mishap, Reply):
                return None if mishap == DROPPED else mishap
            try:
                said = getattr(self, stage)(path, query, sent)
                reply = Reply(said if isinstance(said, str) else json.dumps(said), is_whole=mishap != CUT)
            except LookupError:
                reply = refusal(404, "No such thing.")
        self.after(stage)
        return None if mishap == LOST else reply

    def upload(self, path, query, sent):
        boundary = sent.split(b"\r\n", 1)[0]
        parts = [part.split(b"\r\n\r\n", 1) for part in sent.split(boundary)[1:-1]]
        fields = {re.search(rb'name="(\w+)"', head)[1]: content[:-2] for head, content in parts}
        assert fields[b"purpose"] == b"batch"
        self.files[name := f"file-{len(self.files)}"] = fields[b"file"].decode()
        return self.file(name, {}, b"")

    def create(self, path, query, sent):
        request = json.loads(sent)
        if "messages" in path:
            lines, request = [(each["custom_id"], "/v1/messages", each["params"]) for each in request["requests"]], None
        else:
            given = list(map(json.loads, self.files[request["input_file_id"]].splitlines()))
            lines = [(each["custom_id"], each["url"], each["body"]) for each in given]
            assert {(url, body["model"]) for _, url, body in lines} == {(request["endpoint"], lines[0][2]["model"])}
        assert len({name for name, *_ in lines if re.fullmatch(r"[\w-]{1,64}", name)}) == len(lines)
        assert not any(body.get("stream") or "stream_options" in body for *_, body in lines)
        return self.described(self.add(lines, request))

    def add(self, lines, request=None):
        self.jobs.append(Job(f"batch_{len(self.jobs)}", lines, time.time(), request))
        return self.jobs[-1]

    def list(self, path, query, sent):
        jobs, after = self.jobs[::-1], query.get("after") or query.get("after_id")
        jobs = jobs[[job.id for job in jobs].index(after) + 1 :] if after else jobs
        page = list(map(self.looked_at, jobs[: self.page_size]))
        ends = {"first_id": page[0]["id"], "last_id": page[-1]["id"]} if page else {}
        return {"object": "list", "data": page, "has_more": len(jobs) > len(page), **ends}

    def poll(self, path, query, sent):
        return self.looked_at(self.job_in(path))

    def cancel(self, path, query, sent):
        job = self.job_in(path)
        job.is_cancelled = job.state is None
        return self.described(job)

    def results(self, path, query, sent):
        if "/files/" in path:
            return self.in_transit(self.files[path.split("/")[-2]])
        return self.in_transit(_jsonl(map(_anthropic_line, self.job_in(path).results)))

    def file(self, path, query, sent):
        name = path.split("/")[-1]
        about = {"bytes": len(self.files[name].encode()), "created_at": int(time.time()), "filename": "lines.jsonl"}
        purpose = "batch" if name.removeprefix("file-").isdecimal() else "batch_output"
        return {"id": name, "object": "file", "purpose": purpose, "status": "processed", **about}

    def job_in(self, path):
        return {job.id: job for job in self.jobs}[path.partition("/batches/")[2].split("/")[0]]

    def looked_at(self, job):
        job.polls += 1
        if job.state is None and (job.is_cancelled or job.polls >= self.polls_to_end):
            self.end(job)
        return self.described(job)

    def end(self, job):
        """A cancelled batch has run only its first line."""
        job.state, job.results = "cancelled" if job.is_cancelled else self.ends_as, []
        for number, (name, path, body) in enumerate(job.lines if job.state != "failed" else ()):
            fate = "canceled" if job.is_cancelled and number else self.fate(body)
            status, reply = (fate, None) if fate else self.answer(path, body)
            self.ran += [body] if status == 200 else []
            job.results += [] if fate == "missing" else [(name, status, reply)]
        random.Random(0).shuffle(job.results)
        for kind in ("output", "error") if job.request else ():
            if own := [each for each in job.results if (each[1] == 200) == (kind == "output")]:
                self.files[f"file-{kind}-{job.id}"] = _jsonl(map(_openai_line, own))

    def described(self, job):
        statuses = [status for _, status, _ in job.results or ()]
        if job.request:
            counts = {"total": len(job.lines), "completed": statuses.count(200)}
            files = {f"{kind}_file_id": f"file-{kind}-{job.id}" for kind in ("output", "error")}
            return job.request | {
                "id": job.id,
                "object": "batch",
                "status": job.state or ("cancelling" if job.is_cancelled else "in_progress"),
                "created_at": int(job.created_at),
                "errors": self.errors if job.state == "failed" else None,
                "request_counts": counts | {"failed": len(statuses) - counts["completed"]},
                **{field: name if name in self.files else None for field, name in files.items()},
            }
        counts = {"processing": 0 if job.state else len(job.lines), "succeeded": statuses.count(200)}
        counts |= {fate: statuses.count(fate) for fate in ("canceled", "expired")}
        running = "canceling" if job.is_cancelled else "in_progress"
        return {
            "id": job.id,
            "type": "message_batch",
            "processing_status": "ended" if job.state else running,
            "request_counts": counts | {"errored": len(job.lines) - sum(counts.values())},
            "created_at": datetime.fromtimestamp(job.created_at, UTC).isoformat(),
            "expires_at": datetime.fromtimestamp(job.created_at + 86400, UTC).isoformat(),
            "results_url": "https://elsewhere.invalid/results" if job.state else None,
        }


def _stage(method, path):
    if method == "POST":
        return {"files": "upload", "batches": "create", "cancel": "cancel"}[path.rsplit("/", 1)[1]]
    if path.split("/")[-2] == "files":
        return "file"
    return {"batches": "list", "content": "results", "results": "results"}.get(path.rsplit("/", 1)[1], "poll")


def _jsonl(lines):
    return "".join((json.dumps(line, ensure_ascii=False) if line else '{"custom_id": ') + "\n" for line in lines)


def _openai_line(result):
    name, status, body = result
    line = {"id": f"batch_req_{name}", "custom_id": name, "response": None, "error": None}
    if body is not None:
        return line | {"response": {"status_code": status, "request_id": "req", "body": body}}
    code = {"expired": "batch_expired", "canceled": "batch_cancelled"}.get(status)
    return code and line | {"error": {"code": code, "message": "The window closed first."}}


def _anthropic_line(result):
    name, status, body = result
    if status == 200:
        message = {"id": "msg", "type": "message", "role": "assistant", **body}
        return {"custom_id": name, "result": {"type": "succeeded", "message": message}}
    if body is None:
        return None if status == "garbled" else {"custom_id": name, "result": {"type": status}}
    error = {"type": "invalid_request_error" if status == 400 else "api_error", "message": body["error"]["message"]}
    return {"custom_id": name, "result": {"type": "errored", "error": {"type": "error", "error": error}}}
