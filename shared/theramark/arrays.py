"""Short names for the array types used throughout, and seeded random streams."""

import zlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]


def derive_seed(seed: int, *purpose: str | int) -> int:
    """A seed that depends only on `seed` and what it is for, never on the order of the work."""
    key = [zlib.crc32(part.encode()) if isinstance(part, str) else part for part in purpose]
    return int(np.random.SeedSequence(seed, spawn_key=key).generate_state(1)[0])
