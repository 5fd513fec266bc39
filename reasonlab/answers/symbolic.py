"""Whether two formulas are equal, by math-verify in a process of its own.

math-verify's own timeouts cannot be used. On Unix they need the main thread and cannot stop a long calculation in C,
and on Windows they hand a nested function to `multiprocessing`, which cannot pickle it.
"""

import atexit
import json
import subprocess
import sys
import threading
from functools import lru_cache
from pathlib import Path

from reasonlab.errors import ReasonlabError

TIME_LIMIT_S = 5


class TooHardToCompare(ReasonlabError):
    """The comparison did not end in time."""


class _Worker:
    """Started on first use, and again after a formula has used up its time."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[str] | None = None
        self._lock = threading.Lock()

    def ask(self, request: object) -> str:
        """The worker's reply, which is empty if it ran out of time."""
        with self._lock:
            reply = ""
            try:
                process = self._process if self._process and self._process.poll() is None else self._start()
                assert process.stdin is not None
                assert process.stdout is not None
                print(json.dumps(request), file=process.stdin, flush=True)
                reply = process.stdout.readline().strip()
            finally:
                if not reply:  # after Ctrl-C too, or the next request would get this one's reply
                    self.stop()
            return reply

    def stop(self) -> None:
        process, self._process = self._process, None
        if process:
            process.kill()
            process.communicate()

    def _start(self) -> subprocess.Popen[str]:
        self.stop()
        # -P keeps the script's folder, whose numbers.py would hide Python's own, off the import path.
        command = [sys.executable, "-P", str(Path(__file__).with_name("symbolic_worker.py"))]
        self._process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
        )
        assert self._process.stdout is not None
        if not self._process.stdout.readline():
            raise ReasonlabError("math-verify could not be loaded. Run `python -c 'import math_verify'` to see why.")
        return self._process


_worker = _Worker()
atexit.register(_worker.stop)


@lru_cache(maxsize=4096)
def equal(formula: str, expected: str) -> bool | None:
    """Whether two formulas in LaTeX have the same value. None if they differ only by rounding."""
    reply = _worker.ask([formula, expected, TIME_LIMIT_S])
    if not reply:
        raise TooHardToCompare(f"it could not be compared with the expected answer in {TIME_LIMIT_S} s.")
    return {"true": True, "false": False}.get(reply)
