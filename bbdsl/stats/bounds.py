"""Confidence bounds on ε and δ*, from the distances that a run recorded.

Each bound tests values in order, from the easiest claim to the hardest, and stops at the first that
fails. It is wrong only if the first false claim on its way passes, which has chance at most the
level. The values come from a grid that is fixed before any data, and only grid values are returned,
so what the test would do between them does not matter. Neighbours differ by at most 2.5%.

`trials` holds one array for each trial, in order: the distances of all its pairs and probes. NaN
counts as a move at every ε. `planned` is the number of trials that the run set out to make, and `kind`
the evidence that judges them. A run that stopped early gives bounds that are valid, but loose. A census
leaves nothing to chance: its bounds on δ* are exact, and meet once it is complete.
"""

from __future__ import annotations

import math
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from fractions import Fraction
from functools import cache, reduce
from itertools import accumulate, takewhile
from typing import TypeVar

import numpy as np
from attrs import frozen
from numpy.typing import NDArray

from bbdsl.stats.evidence import Betting, Census, TwoSided

Trials = Sequence[NDArray[np.float64]]
Kind = type[TwoSided]
State = TypeVar("State", bound=TwoSided)

_DIGITS = (*range(100, 200, 2), *range(200, 500, 5), *range(500, 1000, 10))
_CURVE_POINTS = 20


def shares(trials: Trials, epsilon: float) -> list[float]:
    """Each trial's observation: the share of its distances that are not within ε."""
    if not all(map(np.size, trials)):
        raise ValueError("every trial needs at least one distance")
    return [np.count_nonzero(~(np.isfinite(trial) & (trial <= epsilon))) / trial.size for trial in trials]


def replayed(
    kind: type[State], planned: int, level: Fraction, delta: Fraction, observations: Iterable[float]
) -> State:
    """The state of new evidence after these observations."""
    return reduce(kind.observe, observations, kind.start(planned, level, delta))


def smallest_epsilon(
    trials: Trials, planned: int, delta: Fraction, level: Fraction, kind: Kind = Betting
) -> float | None:
    """The smallest ε on the grid that is certified along with every larger one, or None."""
    tails, start = _Tails.of(trials), kind.start(planned, level, delta)

    def passes(step: int) -> bool:
        return _rejects(start, tails.shares(step))

    steps = range(len(tails.epsilons))
    if kind.lists_changes:
        # A census that passes at one ε passes at every larger one.
        first = bisect_left(steps, True, key=passes)
    else:
        first = len(steps) - len(list(takewhile(passes, reversed(steps))))
    return float(tails.epsilons[first]) if first in steps else None


def smallest_delta(
    trials: Trials, planned: int, epsilon: float, level: Fraction, kind: Kind = Betting
) -> float | None:
    """An upper bound on δ*: the smallest δ on the grid that is certified along with every larger one."""
    return _upper_bound(kind, shares(trials, epsilon), planned, level, _deltas())


def delta_lower_bound(
    trials: Trials, planned: int, epsilon: float, level: Fraction, kind: Kind = Betting
) -> float:
    """A lower bound on δ*: the largest δ on the grid that is refuted along with every smaller one, or 0."""
    observed = shares(trials, epsilon)
    if kind.lists_changes:
        return float(_exact_range(observed, planned)[0])
    return _last_passing(_deltas(), lambda d: _refutes(kind.start(planned, level, d), observed)) or 0.0


def curve(trials: Trials, planned: int, level: Fraction, kind: Kind = Betting) -> dict[float, float]:
    """An upper bound on δ* by rising ε, on a coarser grid of δ (steps of up to 13%).

    Each bound holds at the level for that ε alone, not for the whole curve at once.
    """
    if not trials:
        return {}
    tails, found = _Tails.of(trials), {}
    for step in tails.spread(_CURVE_POINTS):
        high = _upper_bound(kind, tails.shares(step), planned, level, _deltas()[::5])
        found[float(tails.epsilons[step])] = 1.0 if high is None else high
    return found


def trials_to_decide(observations: Sequence[float], delta: Fraction, level: Fraction) -> int | None:
    """An estimate of the trials in which a new run would certify or refute, four times in five.

    It takes the observations for the truth. None where their mean is δ, or there are none.
    """
    excess = np.asarray(observations, dtype=float) - float(delta)
    if not len(excess) or abs(excess.mean()) < 1e-12:
        return None
    if delta == 0:
        return len(excess) + 1
    profit = excess / float(delta) if excess.mean() > 0 else -excess / float(1 - delta)
    gains = max((np.log1p(stake * profit) for stake in np.geomspace(1e-6, 0.95, 200)), key=np.mean)
    drift = gains.mean()
    if drift <= 0:
        return None
    # The mean and variance of the time that a random walk takes to reach the goal.
    mean = -math.log(level) / drift
    spread = math.sqrt(mean * gains.var()) / drift
    return max(len(excess) + 1, math.ceil(mean + 0.84 * spread))


@frozen(eq=False)
class _Tails:
    """Zero and the grid values at which some observation changes. Other values of ε need no test."""

    epsilons: NDArray[np.float64]
    # The distances within each of them, indexed by trial and ε, and all the distances of each trial.
    within: NDArray[np.int32]
    sizes: NDArray[np.intp]

    @classmethod
    def of(cls, trials: Trials) -> _Tails:
        grid = _epsilons()
        ordered = [np.sort(trial[np.isfinite(trial)]) for trial in trials]
        reached = np.zeros(len(grid), dtype=bool)
        reached[0] = True
        for distances in ordered:
            reached[np.searchsorted(grid, distances)] = True
        epsilons = grid[reached]
        within = np.empty((len(trials), len(epsilons)), dtype=np.int32)
        for row, distances in zip(within, ordered, strict=True):
            row[:] = np.searchsorted(distances, epsilons, side="right")
        return cls(epsilons, within, np.array([trial.size for trial in trials], dtype=np.intp))

    def shares(self, step: int) -> list[float]:
        return ((self.sizes - self.within[:, step]) / self.sizes).tolist()

    def spread(self, points: int) -> list[int]:
        """Steps from the smallest finite distance to the largest, whose tails shrink geometrically."""
        counts = self.within.sum(axis=0)
        if not counts[-1]:
            return [0]
        ranks = np.ceil((1 - np.geomspace(1, 1 / counts[-1], points)) * (counts[-1] - 1))
        return np.unique(np.searchsorted(counts, ranks, side="right")).tolist()


@cache
def _epsilons() -> NDArray[np.float64]:
    grid = (float(f"{digits}e{power}") for power in range(-102, 98) for digits in _DIGITS)
    return np.array([0.0, *grid, np.finfo(float).max])


@cache
def _deltas() -> list[Fraction]:
    return [Fraction(digits, 10**power) for power in range(8, 2, -1) for digits in _DIGITS]


def _last_passing(deltas: Iterable[Fraction], passes: Callable[[Fraction], bool]) -> float | None:
    passed = list(takewhile(passes, deltas))
    return float(passed[-1]) if passed else None


def _upper_bound(
    kind: Kind, observed: list[float], planned: int, level: Fraction, deltas: list[Fraction]
) -> float | None:
    if kind.lists_changes:
        return float(_exact_range(observed, planned)[1])
    return _last_passing(reversed(deltas), lambda d: _rejects(kind.start(planned, level, d), observed))


def _exact_range(observed: list[float], changes: int) -> tuple[Fraction, Fraction]:
    return replayed(Census, changes, Fraction(0), Fraction(0), observed).instability_range


def _states(start: TwoSided, observed: list[float]) -> Iterator[TwoSided]:
    """The state before and after each observation, made only as it is asked for."""
    return accumulate(observed, type(start).observe, initial=start)


def _rejects(start: TwoSided, observed: list[float]) -> bool:
    return any(state.rejects for state in _states(start, observed))


def _refutes(start: TwoSided, observed: list[float]) -> bool:
    return any(state.refutes for state in _states(start, observed))
