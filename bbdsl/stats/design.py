"""The power of betting evidence before any data, for planning."""

from __future__ import annotations

import itertools
import math
import random
from collections.abc import Iterator, Sequence
from fractions import Fraction

import numpy as np

from bbdsl.stats.evidence import Betting

# Where docs/standard-tests.md measured it, this much more than the best case gave this power.
USUAL_SLACK, USUAL_POWER = 1.15, 0.8
_RUNS = 200
_MOST_TRIALS = 1000
_SMALLEST_DELTA = Fraction(1, 10)
_DRAWS_A_STRATUM = 20


def steady_wins(trials: float, alpha: float, delta: float, at: float) -> bool:
    """Whether betting certifies from blocks that all show exactly δ*."""
    return trials * (math.log1p(-at) - math.log1p(-delta)) > -math.log(alpha)


def betting_power(trials: int, level: Fraction, delta: Fraction, at: float) -> tuple[float, float]:
    """The approximate range of power at δ* = `at`, lower end first.

    One end is for blocks that all show exactly δ*, which many pairs approach. The other is for blocks
    that are wholly stable or wholly unstable; it is a seeded simulation, good to about ±0.05.
    """
    if Betting.fewest(trials, level, delta) is None:
        return 0.0, 0.0
    if at == 0:
        return 1.0, 1.0
    steady = float(at < delta and steady_wins(trials, float(level), float(delta), at))
    erratic = _all_or_nothing_power(trials, level, delta, at)
    return min(steady, erratic), max(steady, erratic)


def all_or_nothing_runs(blocks: int, at: float, runs: int, seed: int = 0) -> list[Iterator[float]]:
    """For each run, what its blocks show: 1 with the chance `at`, and otherwise 0.

    The runs are stratified by the number of ones among their first `blocks`, from few to many. That number
    decides most runs, so a few of them give a close estimate.
    """
    counts = np.sort(np.random.RandomState(seed).binomial(blocks, at, runs * _DRAWS_A_STRATUM))
    middles = counts[_DRAWS_A_STRATUM // 2 :: _DRAWS_A_STRATUM].tolist()
    # A stream for each run, so that nearby inputs see the same draws and a search is smooth.
    return [
        _scattered(ones, blocks, at, random.Random(seed * 10**6 + run)) for run, ones in enumerate(middles)
    ]


def margin_of(outcomes: Sequence[bool]) -> float:
    """Two standard errors for the mean of stratified runs, from how often neighbours differ."""
    differing = sum(left != right for left, right in itertools.pairwise(outcomes))
    return 2 * math.sqrt(1 + differing / 2) / len(outcomes)


def _scattered(ones: int, blocks: int, at: float, draws: random.Random) -> Iterator[float]:
    for left in range(blocks, 0, -1):
        moved = draws.random() * left < ones
        ones -= moved
        yield float(moved)
    while True:
        yield float(draws.random() < at)


def _all_or_nothing_power(trials: int, level: Fraction, delta: Fraction, at: float) -> float:
    # A long run is swapped for a short one of about the same power: first by keeping the expected
    # number of failures (Poisson limit), then the distance to δ in standard errors (normal limit).
    if delta < _SMALLEST_DELTA:
        shrink = math.log1p(-delta) / math.log1p(-_SMALLEST_DELTA)
        trials, delta, at = math.ceil(trials * shrink), _SMALLEST_DELTA, 1 - (1 - at) ** (1 / shrink)
    if trials > _MOST_TRIALS:
        trials, at = _MOST_TRIALS, max(0.0, delta - (delta - at) * math.sqrt(trials / _MOST_TRIALS))
    start, rejections = Betting.start(trials, level, delta), 0
    for blocks in all_or_nothing_runs(trials, min(at, 1.0), _RUNS):
        state = start
        while not state.decided:
            state = state.observe(next(blocks))
        rejections += state.rejects
    return rejections / _RUNS
