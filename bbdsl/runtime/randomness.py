"""A run's private generators. Journals replay these streams, so nothing here may ever change."""

from __future__ import annotations

import numpy as np

from bbdsl.adapters.process import SEED_LIMIT

_PURPOSES = {"labeled": 0, "unlabeled": 1, "body": 2, "decision": 3, "evidence": 4}


def stream(seed: int, purpose: str, position: int = 0) -> np.random.RandomState:
    # numpy keeps RandomState's methods and PCG64's bits the same in every release, but not Generator's.
    sequence = np.random.SeedSequence(seed, spawn_key=(_PURPOSES[purpose], position))
    return np.random.RandomState(np.random.PCG64(sequence))


def int_seed(xi: float) -> int:
    """The seed that the algorithm gets for ξ."""
    return int(xi * SEED_LIMIT) if xi < 1 else SEED_LIMIT - 1
