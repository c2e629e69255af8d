"""Arithmetic and comparisons on numbers that are only partly known.

Bounds on reals are computed with the run's own float operations, which round monotonically. A share
passes only through operations that cannot lose it to cancellation or underflow.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import reduce
from typing import Any

from attrs import evolve

from bbdsl.prelude import Builtin, numbers
from bbdsl.prelude.numbers import Scalar
from bbdsl.proof.flow.alpha_budget import UNBOUNDED
from bbdsl.proof.flow.footprint import Footprint
from bbdsl.proof.flow.linear import ONE, Linear, exactly, times
from bbdsl.proof.flow.values import Number, Share, Trigger, known_number, taint_of

# A comparison as its left side, its right side and its operator.
Reading = tuple[Number, Number, Builtin]

# Whole numbers below this add exactly as floats.
_EXACT_FLOATS = 2**52
TINY = Fraction(1, 10**12)
# A share of less than this may be 0 as a float, however often it is then doubled.
_VANISHING = Fraction(1, 10**100)


def derived(form: Linear, *operands: Number, **properties: Any) -> Number:
    flaw = next((operand.flaw for operand in operands if operand.flaw), None)
    return Number(form=form, taint=taint_of(*operands), flaw=flaw, **properties)


def flag(*operands: Number, **properties: Any) -> Number:
    return derived(Linear.count(0, 1), *operands, **properties)


def corners(a: Number, b: Number, combine: Callable[[float, float], Scalar]) -> Linear:
    results = [combine(float(x), float(y)) for x in (a.low, a.high) for y in (b.low, b.high)]
    if any(map(math.isnan, results)):
        return Linear.unknown()
    return Linear.unknown(min(results), max(results), a.whole and b.whole and combine is not operator.truediv)


def _adds_exactly(a: Number, b: Number) -> bool:
    return a.whole and b.whole and max(-a.low, a.high, -b.low, b.high) < _EXACT_FLOATS


def add(a: Number, b: Number, real: bool) -> Number:
    left, right = _as_addend(a), _as_addend(b)
    share = left + right if (a.share or b.share) and left and right else None
    if not real or _adds_exactly(a, b):
        return derived(a.form + b.form, a, b, share=share)
    if a.low >= 0 and b.low >= 0 and not share:
        return derived(a.form + b.form, a, b, rounded=True)
    return derived(corners(a, b, operator.add), a, b, share=share)


def _as_addend(a: Number) -> Share | None:
    """A constant c is at least c times any share."""
    if a.share is None and a.known is not None and TINY < a.known < 1 / TINY:
        return Share(a.form)
    return a.least_share


def subtract(a: Number, b: Number, real: bool) -> Number:
    # Taking a number from 1 blurs it by 10^-16, which only a share of full weight can afford.
    shares = [share if share and share.weight.low >= 0.5 else None for share in (b.opposite, b.share)]
    if a.known == 1 and any(shares):
        form = ONE - b.form if _adds_exactly(a, b) else Linear.unknown(1 - float(b.high), 1 - float(b.low))
        return derived(form, a, b, share=shares[0], opposite=shares[1])
    if not real or _adds_exactly(a, b):
        return derived(a.form - b.form, a, b)
    if a.known is not None and not b.rounded and b.high <= a.low and max(a.high, -b.low) < _EXACT_FLOATS:
        return derived(a.form - b.form, a, b, rounded=True)
    return derived(corners(a, evolve(b, form=b.form.scaled(-1), share=None), operator.add), a, b)


def scaled(share: Share | None, factor: Linear, taint: Footprint) -> Share | None:
    if share is None or _may_underflow(share.weight):
        return None
    weight = share.weight * factor
    return None if 0 < weight.low < _VANISHING else evolve(share, weight=weight).depending_on(taint)


def _may_underflow(weight: Linear) -> bool:
    """Whether the weight may be tiny but not 0. A run may then have lost it, and no factor brings it back."""
    if weight.low >= TINY:
        return False
    parts = (weight.offset, *(by for _, by in weight.terms))
    is_count = all(symbol.whole for symbol, _ in weight.terms)
    return not is_count or any(part and -TINY < part < TINY for part in parts)


def multiply(a: Number, b: Number, real: bool) -> Number:
    if real and a.form == b.form and a.low < 0:
        return multiply(absolute(a), absolute(b), real)
    options = [scaled(x.share, y.form, y.taint) for x, y in ((a, b), (b, a)) if y.low >= 0]
    return derived(corners(a, b, times) if real else a.form * b.form, a, b, share=best(options))


def divide(a: Number, b: Number, real: bool) -> Number:
    if b.low < 0 or b.high <= 0 or not (b.whole or b.low >= TINY):
        return derived(Linear.unknown(), a, b)
    # A sum that overflows is `inf` in the run, whatever its form says.
    inverse = b.form.reciprocal() if b.whole or b.high < math.inf else Linear.unknown(0)
    if a.known is not None and a.low >= TINY and b.whole:
        return derived(a.form * inverse, a, b, rounded=True)
    positive = evolve(b, form=Linear.unknown(max(b.low, 1) if b.whole else b.low, b.high), rounded=False)
    form, share = corners(a, positive, operator.truediv), scaled(a.share, inverse, b.taint)
    return derived(Linear.unknown(0) if a.low >= 0 > form.low else form, a, b, share=share)


def remainder(a: Number, b: Number, real: bool) -> Number:
    if b.low < 0:
        return derived(Linear.unknown(), a, b)
    return derived(Linear.unknown(0, b.high if real else b.high - 1, a.whole and b.whole), a, b)


def power(a: Number, b: Number, real: bool) -> Number:
    if not real and a.low >= 1 and -math.inf < b.low <= b.high <= 200 and a.high <= 10**6:
        low, high = int(a.low) ** int(max(b.low, 0)), int(a.high) ** int(max(b.high, 0))
        return derived(Linear.count(low, high), a, b)
    if real and 0 < (exponent := b.known or 0) < math.inf:
        base = absolute(a) if exponent % 2 == 0 else a
        if base.low >= 0 and exponent == 2:
            return derived(corners(base, base, times), a, b)
        if base.low >= 0:
            raised = _increasing(base, lambda x: math.pow(x, exponent), (0, 0), (1, 1))
            return derived(raised.form, a, b)
    return derived(Linear.unknown(0 if a.low >= 0 else -math.inf, math.inf, not real), a, b)


def negate(a: Number) -> Number:
    return derived(a.form.scaled(-1), a, rounded=a.rounded)


def absolute(a: Number) -> Number:
    if a.low >= 0:
        # Not `a` itself, which may be -0.0.
        return evolve(a)
    return derived(Linear.unknown(max(0, -a.high), max(-a.low, a.high), a.whole), a)


def to_whole(a: Number, upward: bool) -> Number:
    if a.whole and max(-a.low, a.high) < _EXACT_FLOATS:
        # Not `a` itself, which may be -0.0.
        return evolve(a)
    rounding = math.ceil if upward else math.floor
    low, high = (bound if abs(bound) == math.inf else rounding(float(bound)) for bound in (a.low, a.high))
    share = best([_indicator(a), _loosened(a.share)]) if upward else None
    return derived(Linear.unknown(low, high, whole=True), a, share=share)


def logarithm(a: Number) -> Number:
    return _increasing(a, lambda x: numbers.log.body(max(x, 0.0)), (1, 0))


def exponential(a: Number) -> Number:
    return _increasing(a, numbers.exp.body, (-math.inf, 0), (0, 1))


def _increasing(a: Number, function: Callable[[float], float], *anchors: tuple[float, float]) -> Number:
    """A library's function, which may be off in its last digit but never passes an anchor the wrong way."""

    def bound(x: Scalar, outward: float) -> float:
        try:
            return reduce(math.nextafter, [outward] * 3, function(float(x)))
        except OverflowError:
            return outward

    low = max([bound(a.low, -math.inf), *(y for x, y in anchors if a.low >= x)])
    high = min([bound(a.high, math.inf), *(y for x, y in anchors if a.high <= x)])
    return derived(Linear.unknown(low, high), a)


def square_root(a: Number) -> Number:
    # The root of w·Z is at least the root of w times Z, for Z in [0, 1].
    root = math.sqrt(max(a.share.weight.low, 0)) if a.share else 0
    share = a.share and evolve(a.share, weight=Linear(exactly(root)), tight=False)
    return derived(Linear.unknown(math.sqrt(max(a.low, 0)), math.sqrt(max(a.high, 0))), a, share=share)


def greatest(a: Number, b: Number) -> Number:
    form = Linear.unknown(max(a.low, b.low), max(a.high, b.high), a.whole and b.whole)
    for winner, loser in ((a, b), (b, a)):
        if winner.low >= loser.high and not loser.share:
            return derived(winner.form, a, b, rounded=winner.rounded, share=winner.share)
    sizes = [evolve(x.probe, loosened=True) for x in (a, b) if x.probe and x.probe.absolute]
    return derived(form, a, b, share=_loosened(best([a.share, b.share])), probe=next(iter(sizes), None))


def least(a: Number, b: Number) -> Number:
    form = Linear.unknown(min(a.low, b.low), min(a.high, b.high), a.whole and b.whole)
    for winner, loser in ((a, b), (b, a)):
        if winner.high <= loser.low:
            return derived(winner.form, a, b, rounded=winner.rounded, share=winner.share)
    # min(w·Z, c) is at least min(w, c)·Z.
    options = [
        evolve(x.share, weight=Linear(min(x.share.weight.low, y.low)), tight=False)
        for x, y in ((a, b), (b, a))
        if x.share and y.low > 0
    ]
    return derived(form, a, b, share=best(options))


def best(options: Sequence[Share | None]) -> Share | None:
    """Of several shares that all hold, the one most likely to make a clean trial."""
    present = [option for option in options if option]
    return max(present, key=lambda share: (share.is_settled, share.weight.low, share.tight), default=None)


def _loosened(share: Share | None) -> Share | None:
    return share and evolve(share, tight=False)


def _indicator(a: Number) -> Share | None:
    """The share of the bool `a > 0`. Z is at most 1, and is 0 wherever `a` is."""
    if a.share is None or a.share.weight.low < TINY:
        return None
    is_itself = a.whole and a.high <= 1 and a.share.weight == ONE
    return evolve(a.share, weight=ONE, tight=a.share.tight and is_itself)


def invert(a: Number) -> Number:
    if a.known is not None:
        return known_number(not a.known, a.taint)
    ordered = a.ordered and (a.ordered[1], a.ordered[0])
    swapped = {
        "triggers": a.counter_triggers,
        "counter_triggers": a.triggers,
        "alpha_cost": a.counter_alpha_cost,
        "counter_alpha_cost": a.alpha_cost,
    }
    return derived(ONE - a.form, a, share=a.opposite, opposite=a.share, ordered=ordered, **swapped)


def compare(relation: Builtin, a: Number, b: Number, real: bool) -> Number:
    if relation in numbers.BELOW:
        return compare(numbers.MIRRORED[relation], b, a, real)
    if relation is numbers.unequal:
        return invert(compare(numbers.equal, a, b, real))
    exact = not (a.rounded or b.rounded) and (not real or _adds_exactly(a, b))
    settled = _settled(relation, a, b, exact)
    if settled is not None:
        return known_number(settled, a.taint | b.taint)
    result = flag(a, b)
    for x, y, x_first in ((a, b, True), (b, a, False)):
        positive = _tests_positive(relation, x, y.known, x_first)
        if positive is not None and (x.share or x.opposite or x.alpha_cost):
            if_positive, if_zero = _indicator(x), x.opposite if x.whole and x.high <= 1 else None
            if positive:
                result = evolve(result, share=if_positive, opposite=if_zero, alpha_cost=x.alpha_cost)
            else:
                result = evolve(result, share=if_zero, opposite=if_positive, alpha_cost=UNBOUNDED)
    if relation is numbers.equal:
        meets = (Trigger(a.form - b.form, only_at_zero=True),) if exact and a.whole and b.whole else ()
        return evolve(result, triggers=meets)
    ordered = None if a.rounded or b.rounded else (a.form, b.form)
    strictly = relation is numbers.greater
    triggers, counter_triggers = _exceeding(a, b, strictly, exact), _exceeding(b, a, not strictly, exact)
    return evolve(result, ordered=ordered, triggers=triggers, counter_triggers=counter_triggers)


def _exceeding(a: Number, b: Number, strictly: bool, exact: bool) -> tuple[Trigger, ...]:
    """When a is sure to be above b, or at least b."""
    # A symbol on both sides must not cancel: it may be `inf`.
    if exact and a.whole and b.whole and not any(b.form.coefficient(symbol) for symbol, _ in a.form.terms):
        low, high = a.form, b.form + Linear(int(strictly))
    elif a.whole and -_EXACT_FLOATS < b.high < _EXACT_FLOATS:
        low, high = a.form, Linear(math.floor(b.high) + 1 if strictly else math.ceil(b.high))
    elif b.whole and -_EXACT_FLOATS < a.low < _EXACT_FLOATS:
        low, high = Linear(math.ceil(a.low) - 1 if strictly else math.floor(a.low)), b.form
    else:
        return ()
    if a.capped and low == a.form and high.high <= a.capped[1]:
        low = a.capped[0]
    return (Trigger(low - high),)


def _settled(relation: Builtin, a: Number, b: Number, exact: bool) -> bool | None:
    """The comparison's result, where it is the same in every run."""
    # An int may be `inf`, for which x + 1 is x, so forms are subtracted only between finite bounds.
    if exact and max(-a.low, a.high, -b.low, b.high) < math.inf:
        gap = a.form - b.form
        above, below, not_below, not_above = gap.low > 0, gap.high < 0, gap.low >= 0, gap.high <= 0
    else:
        a_low, a_high, b_low, b_high = map(float, (a.low, a.high, b.low, b.high))
        above, below = a_low > b_high, a_high < b_low
        # Two large ints may round to one float, so only a strict gap settles their order.
        small = all(abs(x) < _EXACT_FLOATS for x in (a_low, a_high, b_low, b_high) if math.isfinite(x))
        not_below, not_above = above or (small and a_low >= b_high), below or (small and a_high <= b_low)
    true, false = {
        numbers.greater: (above, not_above),
        numbers.at_least: (not_below, below),
        numbers.equal: (not_below and not_above, above or below),
    }[relation]
    return True if true else False if false else None


def _tests_positive(relation: Builtin, x: Number, limit: float | None, x_first: bool) -> bool | None:
    """True if comparing x with `limit` asks whether x > 0, False if it asks the opposite."""
    if limit is None or x.low < 0:
        return None
    if relation is numbers.equal:
        return False if limit == 0 else True if limit == 1 and x.whole and x.high <= 1 else None
    # `x > c` and `c >= x` cut just above c; `x >= c` and `c > x` cut just below it.
    if (relation is numbers.greater) == x_first:
        cuts_at_zero = limit == 0 or (x.whole and 0 <= limit < 1)
    else:
        cuts_at_zero = x.whole and 0 < limit <= 1
    return x_first if cuts_at_zero else None


FALSE = known_number(False)
TRUE = known_number(True)
