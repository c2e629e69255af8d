"""Confidence bounds on ε and δ*, from the distances that a run recorded.

Each bound tests values in order, from the easiest claim to the hardest, and stops at the first that
fails. It is wrong only if the first false claim on its way passes, which has chance at most the
level. The values come from a grid that is fixed before any data, and only grid values are returned,
so what the test would do between them does not matter. Neighbours differ by at most 2.5%.

`trials` holds one array for each trial, in order: the distances of all its pairs and probes. NaN
counts as a move at every ε. `planned` is the number of trials that the run set out to make. A run that
stopped early gives bounds that are valid, but loose.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from fractions import Fraction
from functools import cache
from itertools import accumulate, islice, takewhile

import numpy as np
from attrs import frozen
from numpy.typing import NDArray

from bbdsl.stats.evidence import Betting

Trials = Sequence[NDArray[np.float64]]

_DIGITS = (*range(100, 200, 2), *range(200, 500, 5), *range(500, 1000, 10))


@frozen
class CurvePoint:
    """δ* at one ε. Each bound holds at the level for that ε alone, not for the whole curve at once."""

    epsilon: float
    estimate: float
    low: float
    high: float


def shares(trials: Trials, epsilon: float) -> list[float]:
    """Each trial's observation: the share of its distances that are not within ε."""
    return _Distances.of(trials).shares(epsilon)


def smallest_epsilon(trials: Trials, planned: int, delta: Fraction, level: Fraction) -> float | None:
    """The smallest ε on the grid that is certified along with every larger one, or None."""
    distances, start = _Distances.of(trials), Betting.start(planned, level, delta)
    # The observations change only where ε passes a distance, so other grid values need no test.
    steps = np.union1d(_round_up(distances.values), [0.0])
    return _last_passing(steps[::-1].tolist(), lambda epsilon: _rejects(start, distances.shares(epsilon)))


def smallest_delta(trials: Trials, planned: int, epsilon: float, level: Fraction) -> float | None:
    """An upper bound on δ*: the smallest δ on the grid that is certified along with every larger one."""
    return _upper_bound(shares(trials, epsilon), planned, level, _deltas())


def delta_lower_bound(trials: Trials, planned: int, epsilon: float, level: Fraction) -> float:
    """A lower bound on δ*: the largest δ on the grid that is refuted along with every smaller one, or 0."""
    return _lower_bound(shares(trials, epsilon), planned, level, _deltas())


def curve(trials: Trials, planned: int, level: Fraction, points: int = 20) -> list[CurvePoint]:
    """δ* against ε with pointwise bounds, by rising ε, on a coarser grid of δ (steps of up to 13%)."""
    if not trials:
        return []
    distances, deltas = _Distances.of(trials), _deltas()[::5]
    finite = _round_up(distances.values) if np.isfinite(distances.values).any() else np.zeros(1)
    tails = np.geomspace(1, 1 / len(finite), points)
    found = []
    for epsilon in np.unique(np.quantile(finite, 1 - tails, method="higher")).tolist():
        observed = distances.shares(epsilon)
        low = _lower_bound(observed, planned, level, deltas)
        high = _upper_bound(observed, planned, level, deltas)
        found.append(CurvePoint(epsilon, float(np.mean(observed)), low, high or 1.0))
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
class _Distances:
    """All the trials' distances in one array, with the index at which each trial starts."""

    values: NDArray[np.float64]
    starts: NDArray[np.intp]
    sizes: NDArray[np.intp]

    @classmethod
    def of(cls, trials: Trials) -> _Distances:
        sizes = np.array([np.size(trial) for trial in trials], dtype=np.intp)
        if not sizes.all():
            raise ValueError("every trial needs at least one distance")
        return cls(np.concatenate([np.empty(0), *map(np.ravel, trials)]), sizes.cumsum() - sizes, sizes)

    def shares(self, epsilon: float) -> list[float]:
        stable = np.add.reduceat((self.values <= epsilon) & np.isfinite(self.values), self.starts)
        return ((self.sizes - stable) / self.sizes).tolist()


@cache
def _epsilons() -> NDArray[np.float64]:
    grid = (float(f"{digits}e{power}") for power in range(-102, 98) for digits in _DIGITS)
    return np.array([0.0, *grid, np.finfo(float).max])


@cache
def _deltas() -> list[Fraction]:
    return [Fraction(digits, 10**power) for power in range(8, 2, -1) for digits in _DIGITS]


def _round_up(distances: NDArray[np.float64]) -> NDArray[np.float64]:
    """The finite distances, each raised to the grid."""
    return _epsilons()[np.searchsorted(_epsilons(), distances[np.isfinite(distances)])]


def _last_passing(values: Iterable, passes: Callable[..., bool]) -> float | None:
    passed = list(takewhile(passes, values))
    return float(passed[-1]) if passed else None


def _upper_bound(
    observed: list[float], planned: int, level: Fraction, deltas: list[Fraction]
) -> float | None:
    return _last_passing(reversed(deltas), lambda d: _rejects(Betting.start(planned, level, d), observed))


def _lower_bound(observed: list[float], planned: int, level: Fraction, deltas: list[Fraction]) -> float:
    return _last_passing(deltas, lambda d: _refutes(Betting.start(planned, level, d), observed)) or 0.0


def _states(start: Betting, observed: list[float]) -> Iterator[Betting]:
    """The state after each observation, made only as it is asked for."""
    return islice(accumulate(observed, Betting.observe, initial=start), 1, None)


def _rejects(start: Betting, observed: list[float]) -> bool:
    return any(state.rejects for state in _states(start, observed))


def _refutes(start: Betting, observed: list[float]) -> bool:
    return any(state.refutes for state in _states(start, observed))
