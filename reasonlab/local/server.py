"""Start llama.cpp's server for a local model on demand, and reuse it."""

import atexit
import json
import secrets
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from pathlib import Path

from reasonlab.catalog.provider import Provider
from reasonlab.errors import ReasonlabError
from reasonlab.local.threads import chosen_threads
from reasonlab.local.weights import check_extra, check_model_id, find_weights
from reasonlab.runs.traces import BUDGET_MESSAGE

CONTEXT_TOKENS = 8192
SLOTS = 4


class Server:
    def __init__(
        self,
        model_id: str,
        *,
        host: str = "127.0.0.1",
        port: int = 0,
        threads: int | None = None,
        progress: bool = True,
    ) -> None:
        check_model_id(model_id)
        check_extra()
        self.threads = threads or chosen_threads()
        weights, key = find_weights(model_id, progress=progress), secrets.token_urlsafe(24)
        self.name = weights.stem
        is_smollm3 = "smollm3" in self.name.lower()
        settings = {
            "weights": str(weights),
            "name": self.name,
            "host": host,
            "port": port,
            "key": key,
            "context": CONTEXT_TOKENS,
            "slots": SLOTS,
            "threads": self.threads,
            "budget_message": BUDGET_MESSAGE,
            "template": Path(__file__).with_name("thinking.jinja").read_text("utf-8") if is_smollm3 else "",
        }
        with tempfile.TemporaryFile() as log:
            self.process = subprocess.Popen(
                [sys.executable, "-P", str(Path(__file__).with_name("child.py"))],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                start_new_session=True,  # so that Ctrl-C stops a sweep and leaves the model loaded
            )
            atexit.register(self.stop)
            address = self._await_address(settings)
            if not address:
                log.seek(0)
                lines = log.read().decode(errors="replace").strip().splitlines()
                reasons = [line for line in lines if " E " in line] or lines
                raise ReasonlabError(f"llama.cpp could not serve {weights}:\n" + "\n".join(reasons[-4:]))
        self.provider = Provider("local", f"{address}/v1", api_key=key)

    def _await_address(self, settings: dict[str, object]) -> str | None:
        assert self.process.stdin is not None
        assert self.process.stdout is not None
        address = None
        try:
            self.process.stdin.write(json.dumps(settings).encode() + b"\n")
            self.process.stdin.flush()
            announcements = (line.split()[1] for line in self.process.stdout if line.startswith(b"listening "))
            address = next(announcements, b"").decode()
        finally:
            if not address:
                self.stop()
        return address

    def stop(self) -> None:
        self.process.kill()
        with suppress(OSError, ValueError):
            self.process.communicate()


_servers: dict[Path, Server] = {}
_starting = threading.Lock()


def serve(model_id: str, *, progress: bool = True) -> Provider:
    """The provider at which this model answers, once it is ready."""
    check_extra()
    weights = find_weights(model_id, progress=progress)
    with _starting:
        if weights in _servers and _servers[weights].threads != chosen_threads():
            _servers[weights].stop()
        if weights not in _servers or _servers[weights].process.poll() is not None:
            _servers[weights] = Server(model_id, progress=progress)
        return _servers[weights].provider
