"""Weighted sums of wealths. By Ville's inequality, one that starts at w reaches t with chance at most w/t."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from fractions import Fraction

from attrs import evolve

from bbdsl.checker.program import EvidenceDeclaration
from bbdsl.proof.flow.alpha_budget import UNBACKED, Backing, Rejection, Windfall, backed_by
from bbdsl.proof.flow.values import Number, Tally, Wealth

# Within this range a run's products neither underflow nor overflow before they reach a threshold.
_SMALLEST, _LARGEST = 1e-30, 1e30


def of(tally: Tally) -> Wealth:
    return Wealth(frozenset([(tally.declaration, Fraction(1))]), (tally,))


def scaled(wealth: Wealth | None, factor: Fraction | None) -> Wealth | None:
    if wealth is None or factor is None:
        return None
    weights = frozenset((evidence, weight * factor) for evidence, weight in wealth.weights)
    if not all(_SMALLEST < weight < _LARGEST for _, weight in weights):
        return None
    return evolve(wealth, weights=weights, otherwise=wealth.otherwise * factor)


def constant(number: Number) -> Fraction | None:
    """A positive constant, as the fraction that was meant."""
    return _meant(number.known) if number.known is not None and _SMALLEST < number.known < _LARGEST else None


def _meant(value: float) -> Fraction:
    """1 / 0.03 is 100/3, although no float is."""
    if 1e-6 < value < 1e6:
        exact = Fraction(value)
        for plain in (exact.limit_denominator(10**6), 1 / (1 / exact).limit_denominator(10**6)):
            if abs(plain / exact - 1) < 1e-14:
                return plain
    return Fraction(f"{value:.15g}")


def added(parts: Sequence[Wealth | None], is_present: Callable[[Tally], bool]) -> Wealth | None:
    """Wealths from different moments do not add: a script could keep each at its peak."""
    weights: dict[EvidenceDeclaration, Fraction] = {}
    states: list[Tally] = []
    for part in parts:
        if part is None or not part.states or not all(map(is_present, part.states)):
            return None
        states += [state for state in part.states if state not in states]
        for evidence, weight in part.weights:
            weights[evidence] = weights.get(evidence, Fraction(0)) + weight
    return Wealth(frozenset(weights.items()), tuple(states)) if weights else None


def either(a: Number, b: Number) -> Wealth | None:
    """For a number that is one of the two: the same sum at two moments, or a sum and a constant."""
    sums = [number.wealth for number in (a, b) if number.wealth]
    constants = [number.known for number in (a, b) if not number.wealth]
    if not sums or sums[0].weights != sums[-1].weights or None in constants or math.inf in constants:
        return None
    otherwise = max(*(wealth.otherwise for wealth in sums), *constants, 0)
    return Wealth(sums[0].weights, (), Fraction(otherwise))


def reaching(number: Number, threshold: Number) -> Backing:
    """The backing of `number >= threshold`."""
    wealth, goal = number.wealth, constant(threshold)
    if number.log_wealth and threshold.known is not None and 0 < threshold.known < math.log(_LARGEST):
        wealth, goal = number.log_wealth, _meant(math.exp(threshold.known))
    part = scaled(wealth, goal and 1 / goal)
    if part is None or part.otherwise > 0.999:
        return UNBACKED
    (evidence, weight), *others = part.weights
    # One wealth at its own goal is the very event that its level is for.
    return backed_by(Windfall(part.weights) if others or weight != evidence.level else Rejection(evidence))
