"""CPU per reply and first-answer time under load, beside other clients: python -m benchmarks.clients

The clients take turns, so that a machine's drift falls on all alike. Each turn is a fresh process, after a warm-up.
reasonlab's figures are for the whole of `sweep`, with its store, default grader and progress bar on.
Name clients to run only those. `reasonlab@FOLDER` is another checkout of reasonlab, such as the last release.
"""

import asyncio
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Awaitable, Callable

import numpy as np

from benchmarks import standin

MESSAGES = [{"role": "user", "content": "Is it so?"}]
CPU = {"model": "400-100-0", "calls": 200, "at_once": 8}
LOAD = {"model": "200-20-50", "calls": 256, "at_once": 256}  # the first answer delta is sent after 4.02 s
CROWD = LOAD | {"calls": 1000, "at_once": 1000}
ROUNDS = 5
FIGURES = (
    "CPU per 500-delta reply, ms",
    "p99 first answer at 256 streams, s (truth 4.02)",
    "p99 first answer at 1,000 streams, s (truth 4.02)",
    "Wall time of 1,000 streams at once, s (truth 4.40)",
)


def reasonlab(url: str, model: str, calls: int, at_once: int) -> list[float]:
    import reasonlab as rl

    target = rl.Model(model, rl.Provider("bench", url), efforts=["low"], price=rl.Price(1, 1))
    with tempfile.TemporaryDirectory() as folder:
        prompts = [f"Is {number} so?" for number in range(calls)]
        runs = rl.sweep(prompts, target, concurrency=at_once, expected="yes", store=f"{folder}/runs.db")
    assert (runs["status"] == "ok").all()
    return list(runs["first_answer_s"])


async def gathered(one: Callable[[], Awaitable[float]], calls: int, at_once: int) -> list[float]:
    slots = asyncio.Semaphore(at_once)

    async def limited() -> float:
        async with slots:
            return await one()

    return await asyncio.gather(*(limited() for _ in range(calls)))


async def first_answer(open_stream: Callable[[], Awaitable], text_of: Callable) -> float:
    start, first, texts = time.perf_counter(), None, []
    async for item in await open_stream():
        if text := text_of(item):
            texts.append(text)
            first = first or time.perf_counter() - start
    return first


def sdk_text(chunk: object) -> str | None:
    return chunk.choices[0].delta.content if chunk.choices else None


async def bare_aiohttp(url: str, model: str, calls: int, at_once: int) -> list[float]:
    import aiohttp

    def text_of(line: bytes) -> str | None:
        choices = line.startswith(b"data: {") and json.loads(line[6:])["choices"]
        return choices[0]["delta"].get("content") if choices else None

    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as session:

        async def open_stream() -> aiohttp.StreamReader:
            return (await session.post(f"{url}/chat/completions", json={"model": model, "messages": MESSAGES})).content

        return await gathered(lambda: first_answer(open_stream, text_of), calls, at_once)


async def openai_sdk(url: str, model: str, calls: int, at_once: int) -> list[float]:
    import openai

    async with openai.AsyncOpenAI(base_url=url, api_key="none") as client:

        def open_stream() -> Awaitable:
            return client.chat.completions.create(model=model, messages=MESSAGES, stream=True)

        return await gathered(lambda: first_answer(open_stream, sdk_text), calls, at_once)


async def litellm(url: str, model: str, calls: int, at_once: int) -> list[float]:
    os.environ["LITELLM_LOCAL_MODEL_COST_MAP"] = "True"  # else importing it fetches a price list
    from litellm import acompletion

    def open_stream() -> Awaitable:
        return acompletion(model=f"openai/{model}", messages=MESSAGES, api_base=url, api_key="none", stream=True)

    return await gathered(lambda: first_answer(open_stream, sdk_text), calls, at_once)


CLIENTS = {each.__name__: each for each in (bare_aiohttp, reasonlab, openai_sdk, litellm)}


def measure(name: str, url: str) -> list[float]:
    """One value for each of FIGURES."""
    name, _, checkout = name.partition("@")
    sys.path.insert(0, checkout)
    with asyncio.Runner() as runner:

        def run(**load: object) -> list[float]:
            result = CLIENTS[name](url, **load)
            return runner.run(result) if asyncio.iscoroutine(result) else result

        run(**CPU | {"calls": 8})
        calls = 40 if name == "litellm" else CPU["calls"]  # else it takes longer than all the others together
        before = time.process_time()
        run(**CPU | {"calls": calls})
        figures = [(time.process_time() - before) / calls * 1000, float(np.quantile(run(**LOAD), 0.99))]
        if name in ("openai_sdk", "litellm"):  # a crowd would take them minutes
            return [*figures, np.nan, np.nan]
        before = time.perf_counter()
        first_answers = run(**CROWD)
        return [*figures, float(np.quantile(first_answers, 0.99)), time.perf_counter() - before]


def spread(values: np.ndarray, style: str = ".2f") -> str:
    return f"{np.median(values):{style}} ({values.min():{style}} to {values.max():{style}})"


def main(names: list[str]) -> None:
    def turn(name: str) -> list[float]:
        child = [sys.executable, "-m", "benchmarks.clients", "--one", name, url]
        return json.loads(subprocess.run(child, capture_output=True, check=True).stdout.splitlines()[-1])

    with standin.running() as url:
        rounds = np.array([[turn(name) for name in names] for _ in range(ROUNDS)])
    for heading, figure in zip(FIGURES, rounds.T, strict=True):
        print(heading)
        for name, turns in zip(names, figure, strict=True):
            if np.isnan(turns).all():
                continue
            print(f"  {name:28} {spread(turns):>26}   {spread(turns / figure[0], '.3f')} times {names[0]}'s")


if __name__ == "__main__":
    if sys.argv[1:2] == ["--one"]:
        print(json.dumps(measure(*sys.argv[2:])))
    else:
        main(sys.argv[1:] or list(CLIENTS))
