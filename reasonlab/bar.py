"""A progress bar that Ctrl-C cannot leave locked."""

import threading
from typing import Any

from tqdm.auto import tqdm


class Bar(tqdm):  # type: ignore[type-arg]
    """tqdm keeps its lock if a redraw is interrupted, and any other thread that touches a bar then waits for ever."""

    _lock = threading.RLock()  # not tqdm's, which an interrupt of the user's own bar may have left held

    def refresh(self, *_: Any, **__: Any) -> None:
        with self._lock:
            super().refresh(nolock=True)
