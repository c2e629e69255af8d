"""The power of betting evidence before any data, for planning."""

from __future__ import annotations

import math
import random
from fractions import Fraction

from bbdsl.stats.betting import Betting

# Where docs/cost-of-a-certificate.md measured it, this much more than the best case gave this power.
USUAL_SLACK, USUAL_POWER = 1.15, 0.8
_RUNS = 400
_MOST_TRIALS = 1000
_SMALLEST_DELTA = Fraction(1, 10)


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


def _all_or_nothing_power(trials: int, level: Fraction, delta: Fraction, at: float) -> float:
    # A long run is swapped for a short one of about the same power: first by keeping the expected
    # number of failures (Poisson limit), then the distance to δ in standard errors (normal limit).
    if delta < _SMALLEST_DELTA:
        shrink = math.log1p(-delta) / math.log1p(-_SMALLEST_DELTA)
        trials, delta, at = math.ceil(trials * shrink), _SMALLEST_DELTA, 1 - (1 - at) ** (1 / shrink)
    if trials > _MOST_TRIALS:
        trials, at = _MOST_TRIALS, delta - (delta - at) * math.sqrt(trials / _MOST_TRIALS)
    start, rejections = Betting.start(trials, level, delta), 0
    for run in range(_RUNS):
        # A stream for each run, so that nearby inputs see the same draws and a search is smooth.
        state, draws = start, random.Random(run)
        while not state.decided:
            state = state.observe(draws.random() < at)
        rejections += state.rejects
    return rejections / _RUNS
