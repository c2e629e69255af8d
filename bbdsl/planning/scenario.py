"""The quantities of a plan, and what the ceiling and the standard scripts make of them."""

from __future__ import annotations

import bisect
import math
from fractions import Fraction
from functools import cache, lru_cache
from typing import Any

from attrs import evolve, frozen

from bbdsl.checker.configured import ConfiguredScript
from bbdsl.planning.solver import CaseScale
from bbdsl.stats.ceiling import Ceiling, power_ceiling
from bbdsl.stats.design import USUAL_SLACK, betting_power, steady_wins
from bbdsl.stats.evidence import Binomial, RandomizedBinomial

CEILING, BETTING, KIM_BARBER, BINOMIAL = "ceiling", "std:betting", "std:kim_barber", "std:binomial"
MOST = 10**18
DELTAS = [float(f"{digits}e-{power}") for power in range(11, 2, -1) for digits in range(100, 1000)]
# From here on, a certificate allows most predictions to move.
EMPTY_DELTA = 0.5


@frozen
class Scenario:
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

    def trials(self, script: str) -> int:
        """The trials that a standard script plans here."""
        # A script plans one trial even where it cannot afford it.
        block = self.n if self.unlabeled else self.n + 1
        fits = self.rows >= block and self.budget >= 2 * self.n - 1 and self.eval >= 2
        return _planned_trials(script, self) if fits else 0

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

    def betting_usually_wins(self) -> bool:
        return self.is_usual and self.steady_betting_wins(USUAL_SLACK)

    @property
    def is_usual(self) -> bool:
        """Whether this is among the scenarios for which `USUAL_SLACK` was measured."""
        return self.instability <= self.delta / 2 and self.budget == self.eval == math.inf

    def scale(self, name: str) -> CaseScale[Scenario] | None:
        """This scenario with each value of one quantity at which the ceiling allows the target power."""

        def case(number: int) -> Scenario:
            return self.with_value(name, value_of(name, number))

        if name == "delta":
            whole = CaseScale(case, len(DELTAS), bisect.bisect_right(DELTAS, self.at or 0))
        else:
            whole = CaseScale(case, 1, MOST + 1) if name == "n" else CaseScale(case, MOST, 0)
        hardest = whole.hardest(lambda case: case.ceiling().ceiling >= case.power)
        return None if hardest is None else whole.starting_at(hardest)

    def with_value(self, name: str, value: float) -> Scenario:
        changes: dict[str, Any] = {name: value}
        return evolve(self, **changes)


def value_of(name: str, number: int) -> float:
    """The value that has this number on a quantity's scale."""
    return DELTAS[number - 1] if name == "delta" else number


_betting_power = lru_cache(maxsize=256)(betting_power)


@cache
def standard(script: str) -> ConfiguredScript:
    """ε plays no part in a plan."""
    return ConfiguredScript.from_file(script).with_values(epsilon=0)


@lru_cache(maxsize=1024)
def _planned_trials(script: str, scenario: Scenario) -> int:
    values = {
        "n": scenario.n,
        "delta": scenario.delta,
        "alpha": scenario.alpha,
        "given.labeled": min(scenario.rows, MOST),
        "given.unlabeled": scenario.unlabeled,
        "budget.train": scenario.budget,
        "budget.eval": scenario.eval,
    }
    return int(standard(script).with_values(values).program().values["trials"])
