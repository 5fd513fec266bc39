"""Where reasonlab keeps files of its own: model weights, providers' listings and journals."""

import os
from pathlib import Path

import platformdirs


def cache_folder() -> Path:
    return Path(os.environ.get("REASONLAB_CACHE") or platformdirs.user_cache_dir("reasonlab"))
