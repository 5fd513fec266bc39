"""A progress bar that Ctrl-C cannot leave locked."""

import threading
from typing import Any

from tqdm.auto import tqdm


class Bar(tqdm):  # type: ignore[type-arg]
    """A tqdm bar that releases its lock even if a redraw is interrupted.

    tqdm's own `refresh` does not, so the next thread to draw or close a bar would wait for ever.
    """

    # All plain tqdm bars share one lock. Ctrl-C in one of the user's bars may have left it held, so ours is separate.
    _lock = threading.RLock()

    def refresh(self, *_: Any, **__: Any) -> None:
        with self._lock:
            super().refresh(nolock=True)
