"""The parts that runs play in a replay of production traffic."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

# The values of `replay_role`. The first and the last are also the variants of those runs.
LOGGED, REPLAY, CONTROL = "logged", "replay", "control"


def has_role(runs: pd.DataFrame, *roles: str) -> NDArray[np.bool_]:
    """A log has no `replay_role` until it is replayed, and its variant says what it is."""
    found = np.zeros(len(runs), dtype=bool)
    if "replay_role" in runs:
        found |= runs["replay_role"].isin(roles).to_numpy(dtype=bool)
    if LOGGED in roles and "variant" in runs:
        found |= runs["variant"].isin([LOGGED]).to_numpy(dtype=bool)
    return found


def is_replay(runs: pd.DataFrame) -> bool:
    return bool(has_role(runs, REPLAY, CONTROL).any())
