"""How far, and how often, dropping a row moves an average over random parts of a table.

Each of R repeats deals the rows into K parts, and the average is over all R·K models. Moves are
shares of the range of one model's output. docs/stabilized.md has the proof.
"""

from __future__ import annotations

import itertools
from bisect import bisect_left
from collections.abc import Iterator
from functools import lru_cache, partial

import numpy as np
from attrs import frozen
from numpy.typing import NDArray
from scipy.stats import binom

Numbers = NDArray[np.float64]

# The means that a row's term can have are bounded cell by cell. Finer cells near 0, where most lie.
_MEANS = np.linspace(0, 1, 1001) ** 2
# Every slope gives a valid bound, so these decide only how tight it is.
_SLOPES = np.concatenate([[0], np.geomspace(1e-3, 1e4, 500)])
# Far above the rounding error of the sums below, and far below any δ of use.
_RELATIVE_MARGIN, _ABSOLUTE_MARGIN = 1e-9, 1e-15
# The bound takes time in proportion to the repeats, and a search needs it many times.
MOST_REPEATS = 2_000
# Parts come in round numbers. One part fewer costs many more models, and gains little accuracy.
_ROUND_NUMBERS = (10, 12, 15, 20, 25, 30, 40, 50, 60, 80)


@frozen
class Layout:
    parts: int
    repeats: int = 1

    @property
    def models(self) -> int:
        return self.parts * self.repeats


@frozen
class Outputs:
    """What a model answers at one point."""

    # The numbers that can move separately. The probabilities of two classes count as one.
    numbers: int = 1
    # The rows that the argument leaves out, since dropping one may change the list of classes.
    exempt_rows: int = 0


def chance_of_move(layout: Layout, move: float, rows: int, outputs: Outputs) -> float:
    """An upper bound on the chance that dropping a random one of `rows` rows moves by more than `move`."""
    threshold = layout.parts * move
    if threshold >= 1:
        return 0.0
    if layout.parts == 1:
        return 1.0
    share = 1 / layout.parts
    mean_square = 1 / (4 * share * (1 - share) * rows)
    lines = _intercepts(layout.repeats, threshold * (1 - _RELATIVE_MARGIN)) + _SLOPES * mean_square
    chance = outputs.numbers * float(lines.min()) + outputs.exempt_rows / rows
    return min(1.0, chance * (1 + _RELATIVE_MARGIN) + _ABSOLUTE_MARGIN)


def smallest_move(layout: Layout, delta: float, rows: int, outputs: Outputs) -> float:
    """A move, close to the least, that is exceeded with a chance of at most `delta`."""
    fails, holds = 0.0, 1 / layout.parts
    if delta > 0:
        for _ in range(14):
            middle = (fails + holds) / 2
            if chance_of_move(layout, middle, rows, outputs) <= delta:
                holds = middle
            else:
                fails = middle
    return holds


def largest_parts(move: float, delta: float, rows: int, outputs: Outputs, most_models: int) -> Layout | None:
    """The layout with the fewest parts, and then the fewest repeats, that needs its δ and meets it."""

    def meets(parts: int, repeats: int) -> bool:
        return chance_of_move(Layout(parts, repeats), move, rows, outputs) <= delta

    for parts in _counts_of_parts():
        if parts * move >= 1 or parts > most_models:
            break
        most = min(most_models // parts, MOST_REPEATS)
        if meets(parts, most):
            return Layout(parts, bisect_left(range(most), True, lo=1, key=partial(meets, parts)))
    return None


def _counts_of_parts() -> Iterator[int]:
    yield from (2, 3, 4, 5, 6, 8)
    for power in itertools.count():
        yield from (count * 10**power for count in _ROUND_NUMBERS)


@lru_cache(maxsize=1024)
def _intercepts(repeats: int, threshold: float) -> Numbers:
    """For each slope, an intercept whose line in m² lies above both tails of a row with the mean m."""
    # The upper tail grows with the mean and the lower one shrinks, so each is taken at its worst end.
    tails = _upper_tail(repeats, threshold, _MEANS[1:]) + _upper_tail(repeats, threshold, -_MEANS[:-1])
    return (np.minimum(tails, 1) - np.outer(_SLOPES, _MEANS[:-1] ** 2)).max(axis=1)


def _upper_tail(repeats: int, threshold: float, means: Numbers) -> Numbers:
    """The least E(B − s)₊/(threshold − s) over the values s of B, the mean of `repeats` coins of ±1."""
    heads = np.arange(repeats + 1)
    # Chances of more than each count of heads. Summed from the top, they give E(heads − count)₊.
    above = binom.sf(heads, repeats, (1 + means[:, None]) / 2)
    excess = above[:, ::-1].cumsum(axis=1)[:, ::-1]
    gaps = repeats * (1 + threshold) / 2 - heads
    # A gap near 0 has lost its digits, and leaving out any s is safe.
    usable = gaps > 1e-4
    return np.minimum((excess[:, usable] / gaps[usable]).min(axis=1), 1)
