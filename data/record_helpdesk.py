"""Record the `helpdesk` examples: python data/record_helpdesk.py --litellm PATH. Stopped, it resumes.

The application in helpdesk.py calls the local model through a real LiteLLM proxy, which logs each call. That log is
then read, replayed and reviewed. Install `litellm[proxy]` in an environment of its own, and give its command's path.
"""

import argparse
import json
import os
import secrets
import shutil
import socket
import sqlite3
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import httpx
import yaml
from helpdesk import RIGHT_ANSWERS, requests

import reasonlab as rl
from reasonlab.local.server import serve

ROOT = Path(__file__).resolve().parents[1]
PRICE = rl.Price(2, 10, cached_input=0.2)  # assumed: a local model has no price
BUDGETS = {"off": 0, "low": 64, "medium": 128}
CALLS_PER_MONTH = {"triage": 600_000, "refunds": 100_000, "orders": 300_000}  # assumed too

# LiteLLM builds the payload. This is its documented way to receive one.
CALLBACK = """
import json

from litellm.integrations.custom_logger import CustomLogger


class ToFile(CustomLogger):
    async def async_log_success_event(self, kwargs, response_obj, start_time, end_time):
        with open("log.jsonl", "a", encoding="utf-8") as log:
            log.write(json.dumps(kwargs["standard_logging_object"], default=str) + "\\n")


logger = ToFile()
"""


def record(litellm: str, work: Path, output: Path, model_id: str, per_route: int | None) -> None:
    work.mkdir(parents=True, exist_ok=True)
    log_file, store = work / "log.jsonl", work / "replay.db"
    log_file.touch()
    run_application(litellm, log_file, model_id, per_route)

    log = rl.read_traffic(log_file)
    model = rl.Model(model_id, "local", efforts=BUDGETS, price=PRICE)
    runs = rl.replay(log, model, ["off", "low"], control=0.5, calls_per_month=CALLS_PER_MONTH, store=store)
    if runs["status"].isin(["error", "skipped"]).any():
        raise SystemExit("Some calls are missing. Run this again.")
    runs = rl.review(runs, is_right)

    data, notebooks = output / "data", output / "notebooks"
    for folder in (data, notebooks):
        folder.mkdir(parents=True, exist_ok=True)
    rl.save(log, data / "helpdesk_log.jsonl")
    rl.save(runs, data / "helpdesk.jsonl")
    shutil.copyfile(log_file, notebooks / "helpdesk-log.jsonl")
    (notebooks / "helpdesk-answers.json").write_text(json.dumps(RIGHT_ANSWERS, indent=1) + "\n")
    (notebooks / "helpdesk.db").unlink(missing_ok=True)
    with closing(sqlite3.connect(store)) as database:
        database.execute("VACUUM INTO ?", [str(notebooks / "helpdesk.db")])
    print(rl.summarize(runs, by="route")[["route", "effort", "variant", "score", "output_tokens", "cost_usd"]])


def is_right(answer: str, task: dict[str, Any]) -> bool:
    try:
        return bool(json.loads(answer) == RIGHT_ANSWERS[task["prompt"]])
    except ValueError:
        return False


def run_application(litellm: str, log_file: Path, model_id: str, per_route: int | None) -> None:
    """Send each message that is not in the log yet."""

    def is_logged(body: dict[str, Any]) -> bool:
        return json.dumps(body["messages"][-1]["content"]) in log_file.read_text("utf-8")

    if not (bodies := [body for body in requests(model_id, per_route) if not is_logged(body)]):
        return
    with proxy(litellm, log_file.parent, model_id) as client:
        for number, body in enumerate(bodies, 1):
            reply = client.post("/v1/chat/completions", json=body)
            if reply.is_error:
                raise SystemExit(f"The proxy answered {reply.status_code}: {reply.text}")
            wait_until(lambda body=body: is_logged(body), "The proxy logged nothing.")  # type: ignore[misc]
            print(f"Logged {number} of {len(bodies)}: {reply.json()['usage']['completion_tokens']} tokens", flush=True)


@contextmanager
def proxy(litellm: str, folder: Path, model_id: str) -> Iterator[httpx.Client]:
    """LiteLLM on loopback, in front of the local model. Both keys last only for this run, and go in no file."""
    server, key = serve(model_id), f"sk-{secrets.token_hex(16)}"
    deployment = {
        "model": f"openai/{model_id}",
        "api_base": server.base_url,
        "api_key": "os.environ/MODEL_KEY",
        "allowed_openai_params": ["reasoning_effort"],
        "input_cost_per_token": PRICE.input / 1e6,
        "output_cost_per_token": PRICE.output / 1e6,
        "cache_read_input_token_cost": (PRICE.cached_input or 0) / 1e6,
    }
    config = {
        "model_list": [{"model_name": model_id, "litellm_params": deployment}],
        "litellm_settings": {"callbacks": "to_file.logger"},
    }
    (folder / "config.yaml").write_text(yaml.safe_dump(config))
    (folder / "to_file.py").write_text(CALLBACK)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [litellm, "--config", "config.yaml", "--host", "127.0.0.1", "--port", str(port), "--telemetry", "False"]
    keys = {"MODEL_KEY": str(server.api_key), "LITELLM_MASTER_KEY": key}
    environment = {"PATH": os.environ["PATH"], "LITELLM_LOCAL_MODEL_COST_MAP": "True", **keys}
    headers = {"Authorization": f"Bearer {key}"}
    with (
        (folder / "proxy.txt").open("w") as said,
        subprocess.Popen(command, cwd=folder, env=environment, stdout=said, stderr=said) as process,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", headers=headers, timeout=900, trust_env=False) as client,
    ):

        def is_up() -> bool:
            with suppress(httpx.TransportError):
                return client.get("/health/liveliness").is_success
            if process.poll() is not None:
                raise SystemExit(f"The proxy stopped. See {said.name}.")
            return False

        try:
            wait_until(is_up, f"The proxy did not start. See {said.name}.")
            yield client
        finally:
            process.terminate()


def wait_until(is_done: Callable[[], bool], failure: str, seconds: float = 300) -> None:
    deadline = time.monotonic() + seconds
    while not is_done():
        if time.monotonic() > deadline:
            raise SystemExit(failure)
        time.sleep(0.2)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--litellm", default="litellm", help="LiteLLM's command")
    parser.add_argument("--work", type=Path, default="helpdesk-recording", help="where the log and the store are kept")
    parser.add_argument("--output", type=Path, default=ROOT, help="the folder that has data/ and notebooks/")
    parser.add_argument("--model", default="smollm3-3b", help="a smaller one makes a quick trial")
    parser.add_argument("--per-route", type=int, help="send only this many messages on each route")
    given = parser.parse_args()
    record(
        str(Path(shutil.which(given.litellm) or given.litellm).absolute()),
        given.work.resolve(),
        given.output,
        given.model,
        given.per_route,
    )
