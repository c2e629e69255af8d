"""The power of `std:exhaustive` on X = Y = {0, 1}, at n = 20 and δ = 0.05, from 200 rows.

python benchmarks/finite_space.py
"""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

import bbdsl

N, RUNS = 20, 100


def rare_vote(instability: float, X: Any, y: Any, seed: int) -> Any:
    """Predicts 0, except on a few seeds, where it votes for the last label. So δ* is known exactly."""
    # The last two labels differ with chance 1/2.
    level = float(y[-1]) if seed < 2 * instability * (2**31 - 1) else 0.0
    return lambda points: np.full(len(points), level)


def coins(generator: np.random.Generator, size: int) -> tuple[Any, Any]:
    return generator.integers(0, 2, (size, 1)), generator.integers(0, 2, size)


if __name__ == "__main__":
    test = bbdsl.load("std:exhaustive", {"given.labeled": 200}, n=N, epsilon=0.5, delta=0.05)
    for instability in (0.001, 0.01, 0.051):
        print(f"δ* = {instability}\n{test.simulate(partial(rare_vote, instability), coins, runs=RUNS)}\n")
