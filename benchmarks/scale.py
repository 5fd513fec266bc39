"""Time and peak memory of 10,000 and 100,000 calls, beside a bare aiohttp reader: python -m benchmarks.scale

Each size runs in a fresh process. reasonlab has its store, default grader, spend cap and progress bar on.
"""

import asyncio
import resource
import subprocess
import sys
import tempfile
import time

from benchmarks import standin
from benchmarks.clients import bare_aiohttp

MODEL, AT_ONCE, SIZES = "20-5-0", 64, (10_000, 100_000)


def measure(name: str, url: str, calls: int) -> tuple[float, float, float]:
    """Seconds, MB at the peak, and MB of text."""
    if name == "reasonlab":
        from reasonlab import Model, Price, Provider, sweep

        model = Model(MODEL, Provider("bench", url), efforts=["low"], price=Price(1, 1))
        prompts = [f"Is {number} so?" for number in range(calls)]
        with tempfile.TemporaryDirectory() as folder:
            start = time.perf_counter()
            options = {"expected": "yes", "max_tokens": 100, "max_cost": 1000, "store": f"{folder}/runs.db"}
            runs = sweep(prompts, model, concurrency=AT_ONCE, **options)
            seconds = time.perf_counter() - start
        assert (runs["status"] == "ok").all()
        text = sum(len(each) for column in ("prompt", "reasoning", "answer") for each in runs[column])
    else:
        start, text = time.perf_counter(), 0
        asyncio.run(bare_aiohttp(url, MODEL, calls, AT_ONCE))
        seconds = time.perf_counter() - start
    return seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6, text / 1e6


def main(names: list[str]) -> None:
    with standin.running() as url:
        for name in names:
            times = []
            for calls in SIZES:
                child = [sys.executable, "-m", "benchmarks.scale", "--one", name, url, str(calls)]
                seconds, peak, text = map(float, subprocess.run(child, capture_output=True, check=True).stdout.split())
                times.append(seconds)
                target = f" (target: under {300 + 2 * text:.0f})" if name == "reasonlab" else ""
                print(f"{name:13} {calls:7,} calls: {seconds:6.1f} s, peak {peak:.0f} MB{target}", flush=True)
            print(f"{name:13} ten times the calls took {times[1] / times[0]:.1f} times as long (target: at most 12)")


if __name__ == "__main__":
    if sys.argv[1:2] == ["--one"]:
        print(*measure(sys.argv[2], sys.argv[3], int(sys.argv[4])))
    else:
        main(sys.argv[1:] or ["bare_aiohttp", "reasonlab"])
