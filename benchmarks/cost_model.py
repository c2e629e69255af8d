"""Power and cost of the three contenders at a number of rows."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from fractions import Fraction
from functools import cache
from typing import Any

import numpy as np
from attrs import frozen
from numpy.typing import NDArray
from scipy.stats import binom

import bbdsl
from bbdsl.stats.evidence import Betting

ALPHA = 0.05
POWER = 0.8


@frozen
class Setting:
    n: int
    delta: float
    at: float  # δ*


@frozen
class Outcome:
    power: float
    fits: float
    planned: int  # trials


@frozen(eq=False)
class Population:
    """Blocks in which exactly the share `at` of the probes move, indexed by block, pair and probe."""

    moves: NDArray[np.bool_]
    at: float

    @classmethod
    def calibrated(cls, distances: NDArray[np.float64], at: float) -> Population | None:
        """None where ties leave no ε that gives this δ*, to within 2% of it."""
        moves = distances > np.quantile(distances, 1 - at)
        return cls(moves, at) if abs(moves.mean() / at - 1) < 0.02 else None

    @classmethod
    def all_or_nothing(cls, at: float) -> Population:
        return cls((np.arange(10_000) < round(at * 10_000)).reshape(-1, 1, 1), at)

    def shares(self, pairs: int, probes: int, rng: np.random.Generator) -> NDArray[np.float64]:
        """The shares of many blocks' pairs. A design larger than the bank gets its noise, which is more."""
        blocks, banked_pairs, banked_probes = self.moves.shape
        rounds = []
        for _ in range(math.ceil(5000 / blocks)):
            chosen = self.moves[:, np.resize(rng.permutation(banked_pairs), pairs)]
            rounds.append(chosen[:, :, rng.permutation(banked_probes)[:probes]].mean(axis=2))
        values = np.concatenate(rounds)
        # Power is steep in δ*, so the sampling error of the mean is taken out.
        return values * (self.at / values.mean()) if self.at else values


@cache
def design(setting: Setting, rows: int) -> Mapping[str, Any]:
    test = bbdsl.load("std:betting", n=setting.n, epsilon=1.0, delta=setting.delta, alpha=ALPHA)
    return test.with_values({"given.labeled": rows}).values


def betting(setting: Setting, population: Population, rows: int, runs: int) -> Outcome:
    """The loop of std:betting, with its fits replaced by draws from the population."""
    values, delta = design(setting, rows), setting.delta
    trials, pairs = values["trials"], values["pairs"]
    aim, usual_jump = float(values["aim"]), float(values["usual_jump"])
    shares = population.shares(pairs, values["probes"], np.random.default_rng(0))
    sums, sums_of_squares = shares.cumsum(axis=1), (shares**2).cumsum(axis=1)

    def deals(e: Betting, seen: int, total: float, squares: float) -> int:
        jump, average = (squares + usual_jump) / (total + 1), total / seen if seen else aim
        doubt = 3 * math.sqrt(jump * aim / max(1, seen))
        guess = max(average - doubt, min(average + doubt, aim))
        left = trials - e.count
        margin = 1 - (1 - delta) * math.exp((e.goal - e.log_wealth) / left) - guess
        if margin < 0 or (seen and not total):
            return 1
        useful = 1 + values["caution"] * guess * jump / max(left * margin**2, 1e-12)
        return math.floor(min(useful, pairs, pairs if seen else 24))

    start = Betting.start(trials, Fraction(str(ALPHA)), Fraction(str(delta)))
    certified = fits = 0
    for run in range(runs):
        e, seen, total, squares = start, 0, 0.0, 0.0
        for block in np.random.default_rng(run).integers(len(shares), size=trials).tolist():
            dealt = deals(e, seen, total, squares) if pairs > 1 else 1
            moved = sums.item(block, dealt - 1)
            e = e.observe(min(1.0, moved / dealt))
            seen, total = seen + dealt, total + moved
            squares += sums_of_squares.item(block, dealt - 1)
            if e.rejects or e.refutes or (e.decided and e.total <= 2 * delta * e.count):
                break
        certified += e.rejects
        fits += 2 * seen
    return Outcome(certified / runs, fits / runs, trials)


def binomial_power(setting: Setting, rows: int) -> float:
    """Exact, for Kim and Barber's test with its coin flip at the boundary."""
    blocks = rows // (setting.n + 1)
    null, truth = binom(blocks, setting.delta), binom(blocks, setting.at)
    edge = null.ppf(ALPHA)
    return truth.cdf(edge - 1) + truth.pmf(edge) * (ALPHA - null.cdf(edge - 1)) / null.pmf(edge)


def ceiling(setting: Setting, rows: int) -> float:
    return bbdsl.power_ceiling(
        n=setting.n, delta=setting.delta, alpha=ALPHA, at=setting.at, labeled=rows
    ).ceiling


def rows_needed(power: Callable[[int], float], low: int, tolerance: float = 0.0) -> int:
    """Where the power crosses the target, by bisection from `low`, at which it must fall short."""
    high = math.ceil(low * 1.25)
    while power(high) < POWER:
        low, high = high, math.ceil(high * 1.25)
    while high - low > max(1, tolerance * low):
        middle = (low + high) // 2
        low, high = (middle, high) if power(middle) < POWER else (low, middle)
    return high
