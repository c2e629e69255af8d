"""Weighted sums of wealths. By Ville's inequality, one that starts at w reaches t with chance at most w/t.

A term may be the product of several wealths, or of none, which is money that is kept out of play.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction

from attrs import evolve

from bbdsl.prelude import Builtin, numbers
from bbdsl.proof.flow.alpha_budget import UNBOUNDED, AlphaCost, Product, Rejection, Windfall, cost_of
from bbdsl.proof.flow.values import Number, Tally, Wealth

# Within this range a run's products neither underflow nor overflow before they reach a threshold.
_SMALLEST, _LARGEST = 1e-30, 1e30
_MOST_TERMS = 64

IsPresent = Callable[[Tally], bool]


def of(tally: Tally, logged: bool) -> Wealth:
    return Wealth(frozenset([(frozenset([tally.declaration]), Fraction(1))]), (tally,), logged=logged)


def of_function(builtin: Builtin, wealth: Wealth) -> Wealth | None:
    """What `log`, `exp` or a minus sign makes of a wealth."""
    if builtin is numbers.negate and wealth.logged:
        return evolve(wealth, inverted=not wealth.inverted)
    switches = numbers.exp if wealth.logged else numbers.log
    return evolve(wealth, logged=not wealth.logged) if builtin is switches else None


def of_operator(builtin: Builtin, a: Number, b: Number, is_present: IsPresent) -> Wealth | None:
    wealth, other = (a.wealth, b) if a.wealth else (b.wealth, a)
    if wealth is None:
        return None
    if builtin is numbers.add and not wealth.logged:
        return added([a, b], is_present)
    if builtin is (numbers.add if wealth.logged else numbers.multiply):
        if other.wealth:
            return _multiplied(wealth, other.wealth, is_present)
        return scaled(wealth, _stands_for(other, like=wealth))
    if builtin is (numbers.subtract if wealth.logged else numbers.divide) and a.wealth:
        divisor = _stands_for(b, like=wealth)
        return scaled(wealth, divisor and 1 / divisor)
    # A constant that stands in for the wealth at some moment may be negative, and so may 1 over it.
    if builtin is not numbers.divide or wealth.logged or b.low < 0:
        return None
    inverse = evolve(wealth, inverted=not wealth.inverted)
    return scaled(inverse, _stands_for(a, like=inverse))


def scaled(wealth: Wealth | None, factor: Fraction | None) -> Wealth | None:
    if wealth is None or factor is None:
        return None
    weights = frozenset((product, weight * factor) for product, weight in wealth.weights)
    if not all(_SMALLEST < weight < _LARGEST for _, weight in weights):
        return None
    return evolve(wealth, weights=weights, otherwise=wealth.otherwise * factor)


def _amount(number: Number, like: Wealth) -> float:
    """The wealth that a constant stands for where wealths are written in this way. inf if it is none."""
    if number.known is None or abs(number.known) > _LARGEST:
        return 0 if number.known == (math.inf if like.inverted else -math.inf) else math.inf
    if like.logged:
        return math.exp(min(-number.known if like.inverted else number.known, 700))
    if like.inverted:
        return 1 / number.known if number.known > _SMALLEST else math.inf
    return float(number.known)


def _stands_for(number: Number, like: Wealth) -> Fraction | None:
    """The same as the fraction that was meant, if it is positive."""
    amount = _amount(number, like)
    return _meant(amount) if _SMALLEST < amount < _LARGEST else None


def _meant(value: float) -> Fraction:
    """1 / 0.03 is 100/3, although no float is."""
    if 1e-6 < value < 1e6:
        exact = Fraction(value)
        for plain in (exact.limit_denominator(10**6), 1 / (1 / exact).limit_denominator(10**6)):
            if abs(plain / exact - 1) < 1e-14:
                return plain
    return Fraction(f"{value:.15g}")


def added(parts: Sequence[Number], is_present: IsPresent) -> Wealth | None:
    wealths = [part.wealth for part in parts if part.wealth]
    if not wealths or any(wealth.logged or wealth.inverted for wealth in wealths):
        return None
    terms = [term for wealth in wealths for term in wealth.weights]
    for part in parts:
        if part.wealth is None and part.known != 0:
            kept = _stands_for(part, like=wealths[0])
            if kept is None:
                return None
            terms.append((frozenset(), kept))
    return _at_one_moment(terms, wealths, is_present)


def _multiplied(a: Wealth, b: Wealth, is_present: IsPresent) -> Wealth | None:
    if not _written_alike(a, b) or len(a.weights) * len(b.weights) > _MOST_TERMS:
        return None
    terms = []
    for (left, left_weight), (right, right_weight) in itertools.product(a.weights, b.weights):
        # A wealth times itself bets twice on each trial.
        if left & right:
            return None
        terms.append((left | right, left_weight * right_weight))
    return scaled(_at_one_moment(terms, [a, b], is_present), Fraction(1))


def _at_one_moment(
    terms: Iterable[tuple[Product, Fraction]], parts: Sequence[Wealth], is_present: IsPresent
) -> Wealth | None:
    """Wealths from different moments do not combine: a script could keep each at its peak."""
    if not all(part.states and all(map(is_present, part.states)) for part in parts):
        return None
    weights: dict[Product, Fraction] = {}
    for product, weight in terms:
        weights[product] = weights.get(product, Fraction(0)) + weight
    states = tuple(dict.fromkeys(state for part in parts for state in part.states))
    return evolve(parts[0], weights=frozenset(weights.items()), states=states)


def _written_alike(a: Wealth, b: Wealth) -> bool:
    return (a.logged, a.inverted) == (b.logged, b.inverted)


def either(a: Number, b: Number) -> Wealth | None:
    """For a number that is one of the two: the same sum at two moments, or a sum and a constant."""
    sums = [number.wealth for number in (a, b) if number.wealth]
    if not sums or sums[0].weights != sums[-1].weights or not _written_alike(sums[0], sums[-1]):
        return None
    constants = [_amount(number, like=sums[0]) for number in (a, b) if not number.wealth]
    if math.inf in constants:
        return None
    others = [wealth.otherwise for wealth in sums] + [Fraction(amount) for amount in constants]
    return evolve(sums[0], states=(), otherwise=max(others))


def reaching(number: Number, operator: Builtin, threshold: Number) -> AlphaCost:
    """The α cost of the comparison, if it asks whether a wealth has reached a goal."""
    wealth = number.wealth
    if wealth is None or operator not in (numbers.BELOW if wealth.inverted else numbers.ABOVE):
        return UNBOUNDED
    goal = _stands_for(threshold, like=wealth)
    part = scaled(wealth, goal and 1 / goal)
    if part is None or part.otherwise > 0.999:
        return UNBOUNDED
    # One wealth at its own goal is the very event that its level is for.
    for evidence in itertools.chain.from_iterable(product for product, _ in part.weights):
        if part.weights == {(frozenset([evidence]), evidence.level)}:
            return cost_of(Rejection(evidence))
    return cost_of(Windfall(part.weights))
