"""Tokens a second from the local model, alone and beside a busy process: python -m benchmarks.local_threads"""

import os
import subprocess
import sys
import warnings

import psutil

import reasonlab as rl
from reasonlab.local.threads import VARIABLE, chosen_threads

TOKENS = 32


def tokens_a_second(busy_processes: int) -> float:
    busy = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(busy_processes)]
    try:
        (run,) = rl.sweep("Count to 100.", "local/smollm3-3b", "off", max_tokens=TOKENS, progress=False).itertuples()
    finally:
        for process in busy:
            process.kill()
            process.wait()
    return (run.output_tokens - 1) / (run.latency_s - run.first_token_s)


def main() -> None:
    warnings.simplefilter("ignore", rl.Notice)  # every reply is cut off at the limit
    for threads in dict.fromkeys((chosen_threads(), psutil.cpu_count(logical=False))):
        os.environ[VARIABLE] = str(threads)
        print(f"{threads} threads: {tokens_a_second(0):.1f} alone, {tokens_a_second(1):.1f} beside one busy process")


if __name__ == "__main__":
    main()
