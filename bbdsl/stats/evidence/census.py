"""Evidence from trying every change once. Nothing is sampled, so nothing is left to chance."""

from __future__ import annotations

import math
from fractions import Fraction
from functools import lru_cache
from typing import Self

from attrs import evolve, frozen

from bbdsl.stats.evidence.base import Standing, TwoSided, check_share

_LARGEST_DENOMINATOR = 10**6
_ROUNDING = Fraction(1, 2**40)


@frozen
class Census(TwoSided):
    """Takes the share that moved under each of the table's `change_count` changes, from `next_change`.

    Their mean is δ* itself. It rejects once `.total` plus the changes not yet seen is at most δ · trials,
    and `.refutes` once `.total` exceeds that. Neither can be wrong, so it spends none of its level.
    """

    word = "census"
    rule = "tries each change once, and rejects “not stable” if the mean share is at most δ."
    lists_changes = True

    trials: int
    allowed: Fraction
    count: int = 0
    total: float = 0.0
    # The true sum of the shares lies between these.
    least: Fraction = Fraction(0)
    most: Fraction = Fraction(0)

    @classmethod
    def start(cls, trials: int, level: Fraction, delta: Fraction, draw: float = 0.0) -> Self:
        return cls(trials, delta * trials)

    @classmethod
    def fewest(cls, trials: int, level: Fraction, delta: Fraction) -> int | None:
        return trials - math.floor(delta * trials)

    def observe(self, value: float) -> Self:
        if self.count >= self.trials:
            return self
        check_share(value)
        low, high = _exact_range(value)
        return evolve(
            self,
            count=self.count + 1,
            total=self.total + value,
            least=self.least + low,
            most=self.most + high,
        )

    @property
    def instability_range(self) -> tuple[Fraction, Fraction]:
        """The least and the most that δ* can be, whatever the changes not yet seen would show."""
        return self.least / self.trials, (self.most + self.trials - self.count) / self.trials

    @property
    def standing(self) -> Standing:
        return Standing(self.total, float(self.allowed))

    @property
    def rejects(self) -> bool:
        return self.most + (self.trials - self.count) <= self.allowed

    @property
    def refutes(self) -> bool:
        return self.least > self.allowed

    @property
    def decided(self) -> bool:
        return self.rejects or self.most > self.allowed


@lru_cache(maxsize=4096)
def _exact_range(share: float) -> tuple[Fraction, Fraction]:
    """The share before it was rounded to a float, or a range around it.

    No share of up to a billion points rounds to the same float as another fraction with a denominator of
    up to a million. So such a fraction is the share itself, and a tie with δ is decided exactly.
    """
    rounded = Fraction(share)
    simple = rounded.limit_denominator(_LARGEST_DENOMINATOR)
    if float(simple) == share:
        return simple, simple
    return rounded * (1 - _ROUNDING), rounded * (1 + _ROUNDING)
