"""Time and peak memory of 50,000 calls in batches, beside a bare client: python -m benchmarks.batches [CALLS ...]

Each run is a fresh process, and the provider is the tests' stand-in, in another. A reply has 2,000 characters of
reasoning. reasonlab has its store, grader, list prices, spend cap and progress bar on. The bare client only writes
the lines, uploads them, polls, downloads the results and joins them by id. Imports are not timed.
"""

import json
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable

import httpx

from tests.standins.replies import Said
from tests.standins.server import StandIn

CALLS, LINES_IN_A_BATCH = 50_000, 50_000
REPLY = Said("yes", "hmm " * 500, reasoning_tokens=500)


def with_reasonlab(url: str) -> Callable[[list[str]], list[str]]:
    from reasonlab import Model, Provider, sweep

    def answers(prompts: list[str]) -> list[str]:
        model = Model("gpt-5.2", Provider("openai", url, api_key="bench-key"))
        with tempfile.TemporaryDirectory() as folder:
            options = {"expected": "yes", "max_tokens": 1000, "max_cost": 10_000, "store": f"{folder}/runs.db"}
            return list(sweep(prompts, model, "low", batch=True, **options)["answer"])

    answers(["Is it warm?", "Is it loaded?"])
    return answers


def with_bare_httpx(url: str) -> Callable[[list[str]], list[str]]:
    def line(number: int, prompt: str) -> str:
        body = {"model": "gpt-5.2", "messages": [{"role": "user", "content": prompt}]}
        return json.dumps({"custom_id": str(number), "method": "POST", "url": "/v1/chat/completions", "body": body})

    def one_batch(prompts: list[str], client: httpx.Client) -> list[str]:
        lines = "\n".join(line(*each) for each in enumerate(prompts)).encode()
        file = client.post("files", data={"purpose": "batch"}, files={"file": lines}).json()["id"]
        batch = client.post("batches", json={"input_file_id": file, "endpoint": "/v1/chat/completions"}).json()
        while batch["status"] != "completed":
            batch = client.get(f"batches/{batch['id']}").json()
        with client.stream("GET", f"files/{batch['output_file_id']}/content") as response:
            bodies = {each["custom_id"]: each["response"]["body"] for each in map(json.loads, response.iter_lines())}
        return [bodies[str(number)]["choices"][0]["message"]["content"] for number in range(len(prompts))]

    def answers(prompts: list[str]) -> list[str]:
        with httpx.Client(base_url=url, timeout=None) as client:
            starts = range(0, len(prompts), LINES_IN_A_BATCH)
            return [each for start in starts for each in one_batch(prompts[start : start + LINES_IN_A_BATCH], client)]

    return answers


CLIENTS = {"bare httpx": with_bare_httpx, "reasonlab": with_reasonlab}


def measure(name: str, url: str, calls: int) -> tuple[float, float, float]:
    """Seconds, seconds of CPU time, and MB at the peak."""
    answers = CLIENTS[name](url)
    began, cpu_before = time.perf_counter(), time.process_time()
    assert answers([f"Is {number} so?" for number in range(calls)]) == ["yes"] * calls
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6
    return time.perf_counter() - began, time.process_time() - cpu_before, peak_mb


def serve() -> None:
    print(StandIn(REPLY.to).url, flush=True)
    sys.stdin.read()


def main(sizes: list[int]) -> None:
    ourselves = [sys.executable, "-m", "benchmarks.batches"]
    with subprocess.Popen([*ourselves, "--serve"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server:
        url = server.stdout.readline().strip()
        for calls in sizes:
            for name in CLIENTS:
                said = subprocess.run([*ourselves, "--one", name, url, str(calls)], capture_output=True, check=True)
                seconds, cpu_s, peak_mb = map(float, said.stdout.split())
                print(
                    f"{name}: {calls:,} calls in {seconds:.1f} s, {cpu_s:.2f} s of CPU, peak {peak_mb:.0f} MB",
                    flush=True,
                )


if __name__ == "__main__":
    if sys.argv[1:2] == ["--one"]:
        print(*measure(sys.argv[2], sys.argv[3], int(sys.argv[4])))
    elif sys.argv[1:2] == ["--serve"]:
        serve()
    else:
        main([int(size) for size in sys.argv[1:]] or [CALLS])
