"""A run's private generators. Journals replay these streams, so nothing here may ever change."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from bbdsl.algorithms.process import SEED_LIMIT

_PURPOSES = {"labeled": 0, "unlabeled": 1, "body": 2, "decision": 3, "evidence": 4}
# Drawing until enough are distinct is quicker than shuffling, for a small share of many rows.
_SMALL, _SPARSE = 1_024, 8


def stream(seed: int, purpose: str, position: int = 0) -> np.random.RandomState:
    # numpy keeps RandomState's methods and PCG64's bits the same in every release, but not Generator's.
    sequence = np.random.SeedSequence(seed, spawn_key=(_PURPOSES[purpose], position))
    return np.random.RandomState(np.random.PCG64(sequence))


def permutation(random: np.random.RandomState, size: int, count: int) -> NDArray[np.int64]:
    """`count` distinct ints below `size`, in random order."""
    if size <= max(_SMALL, _SPARSE * count):
        order = np.arange(size, dtype=np.int64)
        random.shuffle(order)
        return order[:count]
    chosen: dict[int, None] = {}
    while len(chosen) < count:
        chosen |= dict.fromkeys(random.randint(size, size=count - len(chosen), dtype=np.int64).tolist())
    return np.fromiter(chosen, np.int64, count)


def int_seed(xi: float) -> int:
    """The seed that the algorithm gets for ξ."""
    return int(xi * SEED_LIMIT) if xi < 1 else SEED_LIMIT - 1


def own_int_seed(seed: int) -> int:
    """What seeds a fit that keeps the user's seeds: the global generators, and a function's `seed`."""
    return seed % SEED_LIMIT
