"""A loopback Chat Completions server for the benchmarks, run in a process of its own.

The model's name sets the reply: "REASONING-ANSWER-RATE" is so many deltas of each, at so many a second (0: at once).
"""

import asyncio
import json
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager


def event(**fields: object) -> bytes:
    head = {"id": "chatcmpl-0123456789abcdef", "object": "chat.completion.chunk", "created": 1, "model": "stand-in"}
    return chunk(f"data: {json.dumps(head | fields)}\n\n".encode())


def chunk(data: bytes) -> bytes:
    return b"%x\r\n%s\r\n" % (len(data), data)


def delta(finish: str | None = None, **fields: str) -> bytes:
    return event(choices=[{"index": 0, "delta": fields, "finish_reason": finish}])


HEAD = b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\ntransfer-encoding: chunked\r\n\r\n"
THOUGHT, WORD = delta(reasoning_content=" hmm"), delta(content=" yes")


async def answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    loop = asyncio.get_running_loop()
    try:
        while head := (await reader.readuntil(b"\r\n\r\n")).lower():
            if head.startswith(b"get"):
                writer.write(b"HTTP/1.1 404 Not Found\r\ncontent-length: 0\r\n\r\n")
                continue
            body = await reader.readexactly(int(head.partition(b"content-length:")[2].split()[0]))
            thoughts, words, rate = map(int, json.loads(body)["model"].split("-"))
            start = loop.time()
            writer.write(HEAD)
            for number, piece in enumerate([THOUGHT] * thoughts + [WORD] * words, 1):
                if rate:
                    await asyncio.sleep(start + number / rate - loop.time())
                writer.write(piece)
            usage = {"prompt_tokens": 9, "completion_tokens": thoughts + words, "total_tokens": 9 + thoughts + words}
            writer.write(delta("stop") + event(choices=[], usage=usage) + chunk(b"data: [DONE]\n\n") + chunk(b""))
    except (asyncio.IncompleteReadError, ConnectionError):
        writer.close()


async def serve() -> None:
    server = await asyncio.start_server(answer, "127.0.0.1", 0, family=socket.AF_INET, backlog=1024)
    print(server.sockets[0].getsockname()[1], flush=True)
    await asyncio.to_thread(sys.stdin.read)


@contextmanager
def running() -> Iterator[str]:
    """The base URL of a server that lasts as long as the block."""
    with subprocess.Popen([sys.executable, __file__], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        yield f"http://127.0.0.1:{int(process.stdout.readline())}/v1"


if __name__ == "__main__":
    asyncio.run(serve())
