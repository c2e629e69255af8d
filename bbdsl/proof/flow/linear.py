"""Linear forms over unknown numbers, so that sizes and weights cancel without being known."""

from __future__ import annotations

import itertools
import math
from fractions import Fraction

from attrs import field, frozen

from bbdsl.prelude.numbers import Scalar

# Bounds are exact (int or Fraction) or infinite. Past this size they count as infinite.
HUGE = 10**60
_serials = itertools.count()


def next_serial() -> int:
    """Symbols made after this call have a larger serial."""
    return next(_serials)


def exactly(number: Scalar) -> Scalar:
    if type(number) is float and math.isfinite(number):
        return int(number) if number.is_integer() else Fraction(number)
    return int(number) if type(number) is bool else number


def is_modest(number: Scalar) -> bool:
    """Whether it is small and coarse enough to stand in a form."""
    return -HUGE <= number <= HUGE and number.as_integer_ratio()[1] <= HUGE


def times(left: Scalar, right: Scalar) -> Scalar:
    """A product of bounds, in which zero times infinity is zero."""
    return left * right if left and right else 0


@frozen(eq=False)
class Symbol:
    low: Scalar
    high: Scalar
    whole: bool
    reciprocal_of: Linear | None = None
    serial: int = field(factory=next_serial)


@frozen
class Linear:
    """`offset` plus each symbol times its coefficient. Equal forms are equal numbers."""

    offset: Scalar = 0
    terms: tuple[tuple[Symbol, Scalar], ...] = ()

    @classmethod
    def unknown(cls, low: Scalar = -math.inf, high: Scalar = math.inf, whole: bool = False) -> Linear:
        low = -math.inf if low < -HUGE else min(exactly(low), HUGE)
        high = math.inf if high > HUGE else max(exactly(high), -HUGE)
        return cls(0, ((Symbol(low, high, whole), 1),))

    @classmethod
    def count(cls, low: Scalar = 0, high: Scalar = math.inf) -> Linear:
        low = max(low, 0)
        return cls(low) if low == high and low <= HUGE else cls.unknown(low, max(low, high), whole=True)

    @property
    def low(self) -> Scalar:
        return self.offset + sum(by * (symbol.low if by > 0 else symbol.high) for symbol, by in self.terms)

    @property
    def high(self) -> Scalar:
        return self.offset + sum(by * (symbol.high if by > 0 else symbol.low) for symbol, by in self.terms)

    @property
    def whole(self) -> bool:
        return self.offset % 1 == 0 and all(symbol.whole and by % 1 == 0 for symbol, by in self.terms)

    @property
    def is_constant(self) -> bool:
        return not self.terms

    def older_than(self, serial: int) -> bool:
        return all(symbol.serial < serial for symbol, _ in self.terms)

    def coefficient(self, symbol: Symbol) -> Scalar:
        return dict(self.terms).get(symbol, 0)

    def where(self, symbol: Symbol, value: Scalar) -> Linear:
        rest = tuple(term for term in self.terms if term[0] is not symbol)
        return Linear(self.offset + self.coefficient(symbol) * value, rest)

    def __add__(self, other: Linear) -> Linear:
        if not (self.terms and other.terms):
            return Linear(self.offset + other.offset, self.terms or other.terms)._tamed()
        merged = dict(self.terms)
        for symbol, by in other.terms:
            merged[symbol] = merged.get(symbol, 0) + by
        terms = sorted(((symbol, by) for symbol, by in merged.items() if by), key=lambda term: term[0].serial)
        return Linear(self.offset + other.offset, tuple(terms))._tamed()

    def __sub__(self, other: Linear) -> Linear:
        return self + other.scaled(-1)

    def scaled(self, factor: Scalar) -> Linear:
        if not factor:
            return ZERO
        terms = tuple((symbol, by * factor) for symbol, by in self.terms)
        return Linear(self.offset * factor, terms)._tamed()

    def __mul__(self, other: Linear) -> Linear:
        if self.is_constant or other.is_constant:
            return other.scaled(self.offset) if self.is_constant else self.scaled(other.offset)
        for left, right in ((self, other), (other, self)):
            (symbol, by), *more = left.terms
            if symbol.reciprocal_of is not None and not more and not left.offset:
                ratio = Fraction(right.terms[0][1]) / symbol.reciprocal_of.terms[0][1]
                if symbol.reciprocal_of.scaled(ratio) == right:
                    return Linear(by * ratio)
        corners = [times(a, b) for a in (self.low, self.high) for b in (other.low, other.high)]
        return Linear.unknown(min(corners), max(corners), self.whole and other.whole)

    def reciprocal(self) -> Linear:
        """1 over a form that is not negative, and that is not 0 or the run would have failed."""
        if self.is_constant:
            return Linear(1 / Fraction(self.offset))
        least = max(self.low, 1) if self.whole else self.low
        low = 0 if self.high == math.inf else 1 / Fraction(max(self.high, least))
        return Linear(0, ((Symbol(low, 1 / Fraction(least) if least else math.inf, False, self), 1),))

    def hull(self, other: Linear) -> Linear:
        """A form for a number that is one of the two."""
        if self == other:
            return self
        whole = self.whole and other.whole
        return Linear.unknown(min(self.low, other.low), max(self.high, other.high), whole)

    def _tamed(self) -> Linear:
        """Forgets the structure of a form that has grown too long or too fine to be of use."""
        parts = (self.offset, *(by for _, by in self.terms))
        if not all(map(is_modest, parts)):
            return Linear.unknown()
        return Linear.unknown(self.low, self.high, self.whole) if len(self.terms) > 12 else self


ZERO = Linear(0)
ONE = Linear(1)
