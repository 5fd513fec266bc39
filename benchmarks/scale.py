"""Time and peak memory of 10,000 and 100,000 calls, beside a bare aiohttp reader: python -m benchmarks.scale

Each run is a fresh process. The small size runs twice before the large one and twice after, and their mean
counts, so that drift in the machine falls on both. reasonlab has its store, grader, spend cap and progress bar on.
"""

import asyncio
import resource
import statistics
import subprocess
import sys
import tempfile
import time

from benchmarks import standin
from benchmarks.clients import bare_aiohttp

MODEL, AT_ONCE, SMALL, LARGE = "20-5-0", 64, 10_000, 100_000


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
    def turn(name: str, calls: int) -> list[float]:
        child = [sys.executable, "-m", "benchmarks.scale", "--one", name, url, str(calls)]
        return list(map(float, subprocess.run(child, capture_output=True, check=True).stdout.split()))

    with standin.running() as url:
        for name in names:
            turns = [turn(name, calls) for calls in [SMALL, SMALL, LARGE, SMALL, SMALL]]
            seconds, peak, text = turns.pop(2)
            small = [each[0] for each in turns]
            mean = statistics.mean(small)
            print(f"{name}: {SMALL:,} calls in {mean:.1f} s ({min(small):.1f} to {max(small):.1f})")
            print(f"  {LARGE:,} in {seconds:.1f} s: {seconds / mean:.1f} times as long (target: at most 12)")
            print(f"  peak {peak:.0f} MB, with {text:.0f} MB of text (target: under {300 + 2 * text:.0f})", flush=True)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--one"]:
        print(*measure(sys.argv[2], sys.argv[3], int(sys.argv[4])))
    else:
        main(sys.argv[1:] or ["bare_aiohttp", "reasonlab"])
