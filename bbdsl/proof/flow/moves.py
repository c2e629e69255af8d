"""Functions of a distance. Each is computed once more, on the range that the distance has after a move.

A number that is never negative, and is at least w wherever its point moved, is at least w times the
indicator of a move. That one rule covers every function whose bounds the arithmetic can follow.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence
from fractions import Fraction

from attrs import evolve

from bbdsl.claims.claim import Claim
from bbdsl.diagnostics import Span
from bbdsl.proof.flow import arithmetic, pairs
from bbdsl.proof.flow.linear import Linear
from bbdsl.proof.flow.values import IfMoved, Number, Probe, Share

# A measure without an ε gives distances of 0 or far more than this.
_FAR = 1e50
# More than the relative error of the few operations in a ratio.
_RATIO_ROUNDING = 2e-15


def largest_still(claim: Claim) -> float:
    """Every move has a distance above this."""
    return claim.epsilon if claim.measure.has_epsilon else max(claim.epsilon, _FAR)


def measuring(number: Number, probe: Probe, claim: Claim, span: Span) -> Number:
    """The number as a pair's distance, or as the difference of its predictions."""
    least = math.nextafter(largest_still(claim), math.inf)
    ranges = [(least, math.inf)] if probe.absolute else [(least, math.inf), (-math.inf, -least)]
    cases = tuple(Number(form=Linear.unknown(low, high)) for low, high in ranges)
    return _with_shares(evolve(number, probe=probe), IfMoved(probe, cases, claim, span))


def followed(result: Number, operation: Callable[..., Number], operands: Sequence[Number]) -> Number:
    """The result of the operation, with what it comes to after a move."""
    leading = next((operand.if_moved for operand in operands if operand.if_moved), None)
    if leading is None:
        return result
    columns = [
        x.if_moved.cases if x.if_moved and x.if_moved.is_like(leading) else [x] * len(leading.cases)
        for x in operands
    ]
    return _with_shares(result, evolve(leading, cases=tuple(map(operation, *columns))))


def add(a: Number, b: Number, real: bool) -> Number:
    if not real:
        return arithmetic.derived(a.form + b.form, a, b)
    x, constant = (a, b) if a.known is None else (b, a)
    line = None if constant.known is None or x.rounded else (x.form, 1.0, constant.known)
    return arithmetic.derived(arithmetic.corners(a, b, operator.add), a, b, line=line)


def subtract(a: Number, b: Number, real: bool) -> Number:
    return arithmetic.derived(arithmetic.corners(a, b, operator.sub) if real else a.form - b.form, a, b)


def multiply(a: Number, b: Number, real: bool) -> Number:
    x, constant = (a, b) if a.known is None else (b, a)
    line = None if not real or constant.known is None or x.rounded else (x.form, constant.known, 0.0)
    return evolve(arithmetic.multiply(a, b, real), line=line)


def divide(a: Number, b: Number, real: bool) -> Number:
    """k·x / (x + c) rises with x, which the bounds of its two sides do not show."""
    result = arithmetic.divide(a, b, real)
    x, factor, addend = a.line or (a.form, 1.0, 0.0)
    if b.line is None or a.rounded or addend or b.line[:2] != (x, 1.0):
        return result
    least, offset = float(x.low), b.line[2]
    if not all(arithmetic.TINY < part < _FAR for part in (least, factor, offset)):
        return result
    low = factor * least / (least + offset) * (1 - _RATIO_ROUNDING)
    return evolve(result, form=Linear.unknown(max(low, result.low), result.high))


def at_least_each(result: Number, items: IfMoved) -> Number:
    """For a number that no item of the list exceeds, and so not that of whichever point moved."""
    cases = tuple(Number(form=Linear.unknown(case.low)) for case in items.cases)
    return _with_shares(result, evolve(items, cases=cases))


def _with_shares(number: Number, moved: IfMoved) -> Number:
    number = evolve(number, if_moved=moved)
    rise = min(case.low for case in moved.cases) if number.low >= 0 else 0
    fall = 1 - max(case.high for case in moved.cases) if number.high <= 1 else 0
    if max(rise, fall) < arithmetic.TINY:
        return number
    pair = pairs.pair_share(moved.probe, moved.claim, moved.span)
    if not isinstance(pair, Share):
        return evolve(number, flaw=number.flaw or pair)
    share = arithmetic.best([number.share, _weighted(pair, rise)])
    return evolve(number, share=share, opposite=arithmetic.best([number.opposite, _weighted(pair, fall)]))


def _weighted(pair: Share, weight: Fraction | float) -> Share | None:
    if weight < arithmetic.TINY:
        return None
    return evolve(pair, weight=Linear(min(weight, 10**50)), tight=False)
