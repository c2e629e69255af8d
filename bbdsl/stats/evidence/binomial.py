"""The two Binomial kinds of evidence."""

from __future__ import annotations

from fractions import Fraction
from functools import lru_cache
from typing import Any, Self

import numpy as np
from attrs import field, frozen

from bbdsl.stats.evidence.base import Evidence, Standing

# Up to here whole numbers are quicker than importing scipy, and they leave no doubt at a tie.
_EXACT_BITS = 40_000
# Beyond it the threshold is computed in floats, against a level lowered by more than their error.
_ROUNDING_MARGIN = 1e-9


@lru_cache(maxsize=256)
def threshold(trials: int, level: Fraction, delta: Fraction) -> tuple[int, Fraction]:
    """The most failures k with P(Bin(trials, δ) ≤ k) ≤ level, or −1 if there is none.

    Also the chance with which k + 1 failures must pass for the size to be the level exactly.
    """
    if delta == 0:
        return -1, level
    if trials * delta.denominator.bit_length() > _EXACT_BITS:
        return _rounded_threshold(trials, float(level) * (1 - _ROUNDING_MARGIN), float(delta))
    moved, steady = delta.numerator, delta.denominator - delta.numerator
    room = level.numerator * delta.denominator**trials
    failures, mass = 0, level.denominator * steady**trials
    while mass <= room:
        room -= mass
        mass = mass * (trials - failures) * moved // ((failures + 1) * steady)
        failures += 1
    return failures - 1, Fraction(room, mass)


def _rounded_threshold(trials: int, level: float, delta: float) -> tuple[int, Fraction]:
    passing, failing = -1, trials
    while failing - passing > 1:
        middle = (passing + failing) // 2
        if binomial_cdf(middle, trials, delta) <= level:
            passing = middle
        else:
            failing = middle
    below, above = binomial_cdf(passing, trials, delta), binomial_cdf(failing, trials, delta)
    return passing, Fraction(float((level - below) / (above - below)))


def binomial_cdf(failures: float | np.ndarray, trials: float, chance: float) -> Any:
    """P(Bin(trials, chance) ≤ failures), for numbers or arrays."""
    from scipy.special import betainc

    inside = (failures >= 0) & (failures < trials)
    tail = betainc(np.where(inside, trials - failures, 1.0), np.where(inside, failures + 1, 1.0), 1 - chance)
    return np.where(inside, tail, failures >= trials)[()]


@frozen
class Binomial(Evidence):
    """Takes 0 or 1. Rejects when P(Bin(trials, δ) ≤ total + observations not yet made) ≤ level."""

    word = "binomial"
    rule = "rejects “not stable” once the unstable trials and those not yet made are within the limit."
    binary = True

    # The exact analysis holds arrays in these fields, one entry per state, and shares the rules below.
    trials: int
    allowed: int
    count: int = 0
    total: float = 0.0
    won_toss: bool = field(default=False, eq=False)  # whether the coin raised `allowed`

    @classmethod
    def boundary(cls, trials: int, level: Fraction, delta: Fraction) -> tuple[int, Fraction]:
        """The failures that always pass, and the chance that one more does."""
        return threshold(trials, level, delta)[0], Fraction(0)

    @classmethod
    def start(cls, trials: int, level: Fraction, delta: Fraction, draw: float = 0.0) -> Self:
        allowed, chance = cls.boundary(trials, level, delta)
        if draw < chance:
            return cls(trials, allowed + 1, won_toss=True)
        return cls(trials, allowed)

    @classmethod
    def counted_starts(cls, trials: int, level: Fraction, delta: Fraction) -> list[tuple[Self, Fraction]]:
        allowed, chance = cls.boundary(trials, level, delta)
        return [(cls(trials, allowed), 1 - chance), (cls(trials, allowed + 1), chance)]

    @property
    def counters(self) -> tuple[object, ...]:
        return self.trials, self.allowed, self.count, self.total

    @classmethod
    def without_coin(cls) -> type[Evidence]:
        return Binomial

    @classmethod
    def fewest(cls, trials: int, level: Fraction, delta: Fraction) -> int | None:
        allowed, chance = cls.boundary(trials, level, delta)
        if chance > 0:
            allowed += 1
        return None if allowed < 0 else trials - allowed

    @classmethod
    def power(cls, trials: int, level: Fraction, delta: Fraction, at: float) -> float:
        allowed, chance = cls.boundary(trials, level, delta)
        sure, lucky = binomial_cdf(allowed, trials, at), binomial_cdf(allowed + 1, trials, at)
        return float(sure + float(chance) * (lucky - sure))

    def observe(self, value: float) -> Self:
        counts = self.count < self.trials
        count, total = self.count + counts, self.total + counts * value
        return type(self)(self.trials, self.allowed, count, total, self.won_toss)

    @property
    def rejects(self) -> bool:
        return self.total + (self.trials - self.count) <= self.allowed

    @property
    def decided(self) -> bool:
        return self.rejects | (self.total > self.allowed)

    @property
    def standing(self) -> Standing:
        return Standing(self.total, self.allowed)

    @property
    def rests_on_coin(self) -> bool:
        return self.won_toss and self.total + (self.trials - self.count) == self.allowed


@frozen
class RandomizedBinomial(Binomial):
    """Takes 0 or 1. `binomial` with one coin flip at the boundary, which makes its size exactly the level.

    This is Kim and Barber's test.
    """

    word = "randomized_binomial"

    @classmethod
    def boundary(cls, trials: int, level: Fraction, delta: Fraction) -> tuple[int, Fraction]:
        return threshold(trials, level, delta)
