"""The quantities of a plan, and what the ceiling and the standard scripts make of them."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from fractions import Fraction
from functools import cache, lru_cache
from typing import Any

from attrs import evolve, frozen

from bbdsl.api.refusals import refuse_errors
from bbdsl.api.test import Test, load
from bbdsl.stats.binomial import Binomial, RandomizedBinomial
from bbdsl.stats.ceiling import Ceiling, power_ceiling
from bbdsl.stats.design import betting_power, steady_wins
from bbdsl.stats.sawtooth import nearest

CEILING, BETTING, KIM_BARBER, BINOMIAL = "ceiling", "std:betting", "std:kim_barber", "std:binomial"
MOST = 10**18
DELTAS = [float(f"{digits}e-{power}") for power in range(11, 2, -1) for digits in range(100, 1000)]
# From here on, a certificate allows most predictions to move.
EMPTY_DELTA = 0.5


@frozen
class Setting:
    """`rows` are labelled. `budget` counts training rows, `eval` evaluation points. `at` None means δ/2."""

    n: int
    rows: float
    unlabeled: int
    budget: float
    eval: float
    delta: float
    alpha: float
    at: float | None
    power: float
    models: str

    @property
    def instability(self) -> float:
        return self.delta / 2 if self.at is None else self.at

    @property
    def exactly(self) -> tuple[Fraction, Fraction]:
        """α and δ, as a script reads them."""
        return Fraction(repr(self.alpha)), Fraction(repr(self.delta))

    def ceiling(self) -> Ceiling:
        return power_ceiling(
            n=self.n,
            delta=self.delta,
            alpha=self.alpha,
            at=self.instability,
            labeled=self.rows,
            unlabeled=self.unlabeled,
            train=self.budget,
            eval=self.eval,
            models=self.models,
        )

    def design(self, script: str) -> Mapping[str, Any]:
        """The values that a standard script chooses here."""
        return _design(script, self)

    def trials(self, script: str) -> int:
        # A script plans one trial even where it cannot afford it.
        fits = self.rows >= self.n + (not self.unlabeled) and self.budget >= 2 * self.n - 1 and self.eval >= 2
        return self.design(script)["trials"] if fits else 0

    def exact_power(self, script: str) -> float:
        kind, trials = RandomizedBinomial if script == KIM_BARBER else Binomial, self.trials(script)
        return kind.power(trials, *self.exactly, self.instability) if trials else 0.0

    def betting_range(self, rough: bool = False) -> tuple[float, float]:
        """The worst and the best case. `rough` rounds the trials down, so that a search simulates seldom."""
        trials = self.trials(BETTING)
        dropped = max(0, trials.bit_length() - 6) if rough else 0
        trials = trials >> dropped << dropped
        return _betting_power(trials, *self.exactly, self.instability) if trials else (0.0, 0.0)

    def steady_betting_wins(self, slack: float = 1.0) -> bool:
        return steady_wins(self.trials(BETTING) / slack, self.alpha, self.delta, self.instability)

    @property
    def is_usual(self) -> bool:
        """Whether this is among the settings for which `USUAL_SLACK` was measured."""
        return self.instability <= self.delta / 2 and self.budget == self.eval == math.inf


_betting_power = lru_cache(maxsize=256)(betting_power)


@cache
def _standard(script: str) -> Test:
    return load(script, epsilon=0)


@lru_cache(maxsize=1024)
def _design(script: str, setting: Setting) -> Mapping[str, Any]:
    test = _standard(script).with_values(
        {
            "n": setting.n,
            "delta": setting.delta,
            "alpha": setting.alpha,
            "given.labeled": min(setting.rows, MOST),
            "given.unlabeled": setting.unlabeled,
            "budget.train": setting.budget,
            "budget.eval": setting.eval,
        }
    )
    refuse_errors(test)
    return test.values


@frozen
class Axis:
    """The values of one quantity, numbered, with all the others held. `beyond` is just past the hardest."""

    setting: Setting
    name: str
    easiest: int
    beyond: int

    @classmethod
    def of(cls, setting: Setting, name: str) -> Axis:
        if name == "delta":
            return cls(setting, name, len(DELTAS), sum(delta <= (setting.at or 0) for delta in DELTAS))
        return cls(setting, name, 1, MOST + 1) if name == "n" else cls(setting, name, MOST, 0)

    @property
    def harder(self) -> int:
        return 1 if self.beyond > self.easiest else -1

    def value(self, index: int | None) -> Any:
        return DELTAS[index - 1] if index and self.name == "delta" else index

    def __getitem__(self, index: int) -> Setting:
        return evolve(self.setting, **{self.name: self.value(index)})

    def hardest(self, holds: Callable[[Setting], bool]) -> int | None:
        """The hardest value for which this holds, given that it then holds for every easier one."""
        if self.easiest == self.beyond or not holds(self[self.easiest]):
            return None
        return nearest(lambda index: holds(self[index]), self.easiest, self.beyond)
