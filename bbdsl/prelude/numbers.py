"""Arithmetic, comparisons and functions of numbers.

A real is a float in a run and a Fraction while constants are folded, so these bodies take both.
An int may be `inf`, as an unlimited budget is.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from fractions import Fraction
from typing import cast

from bbdsl import limits
from bbdsl.errors import EvaluationError, LimitError
from bbdsl.prelude.builtin import Builtin, Work, builtin
from bbdsl.stats.evidence import binomial

Scalar = float | Fraction

_ARITHMETIC = ("(a: int, b: int) -> int", "(a: real, b: real) -> real")
_ORDER = ("(a: int, b: int) -> bool", "(a: real, b: real) -> bool")
_EQUALITY = (*_ORDER, "(a: bool, b: bool) -> bool", "(a: string, b: string) -> bool")
_SAME = ("(x: int) -> int", "(x: real) -> real")
_WHOLE = ("(x: int) -> int", "(x: real) -> int")
# A fraction longer than this is rounded to a float, so that folding constants stays quick.
_EXACT_BITS = 8_192


def checked(number: Scalar) -> Scalar:
    if type(number) is int:
        if number.bit_length() > limits.INTEGER_BITS:
            raise _too_large()
    elif type(number) is Fraction:
        if _bits(number) > _EXACT_BITS:
            return float(number)
    elif number != number:
        raise EvaluationError("This has no value: it comes to inf − inf, 0 × inf or inf / inf.")
    return number


def _bits(number: int | Fraction) -> int:
    return max(number.numerator.bit_length(), number.denominator.bit_length())


def _too_large() -> LimitError:
    return LimitError(f"This int is larger than the limit of 2^{limits.INTEGER_BITS:,}.")


@builtin("+", "Operators", *_ARITHMETIC, elementwise=True, work=Work.DIGITS)
def add(a: Scalar, b: Scalar) -> Scalar:
    """The sum."""
    return checked(a + b)


@builtin("-", "Operators", *_ARITHMETIC, elementwise=True, work=Work.DIGITS)
def subtract(a: Scalar, b: Scalar) -> Scalar:
    """The difference."""
    return checked(a - b)


@builtin("*", "Operators", *_ARITHMETIC, elementwise=True, work=Work.DIGITS)
def multiply(a: Scalar, b: Scalar) -> Scalar:
    """The product."""
    return checked(a * b)


@builtin("/", "Operators", "(a: real, b: real) -> real", elementwise=True, work=Work.DIGITS)
def divide(a: Scalar, b: Scalar) -> Scalar:
    """Real division. `floor(a / b)` gives an int."""
    if b == 0:
        raise EvaluationError("Division by zero.")
    return checked(a / b)


@builtin("%", "Operators", *_ARITHMETIC, elementwise=True, work=Work.DIGITS)
def remainder(a: Scalar, b: Scalar) -> Scalar:
    """The remainder, with the sign of b."""
    if b == 0:
        raise EvaluationError("Division by zero.")
    return a if type(a) is int and a % b == a else checked(a % b)


@builtin("^", "Operators", *_ARITHMETIC, elementwise=True, work=Work.DIGITS)
def power(a: Scalar, b: Scalar) -> Scalar:
    """a to the power b. An int to a negative power that is not a constant needs a real base."""
    if type(a) is int and type(b) is int:
        if b < 0:
            raise EvaluationError("An int to a negative power is not an int. Write the base as a real: 2.0.")
        if abs(a) > 1 and (a.bit_length() - 1) * b > limits.INTEGER_BITS:
            raise _too_large()
        return checked(a**b)
    if abs(a) == math.inf and b == -math.inf:
        raise EvaluationError("inf to the power -inf has no value.")
    if a == 0 and b < 0:
        raise EvaluationError("Division by zero.")
    if type(a) is Fraction and type(b) is Fraction and b % 1 == 0 and _bits(a) * abs(b) <= _EXACT_BITS:
        return a**b.numerator
    if a < 0 and b % 1:
        raise EvaluationError("A negative number to a fractional power is not a real.")
    # A product is rounded correctly, so the prover knows a square to the last digit.
    result = float(a) * float(a) if b == 2 and -1e154 < a < 1e154 else math.pow(a, b)
    # An int beside an infinity: the two are ints, and so is the result.
    is_whole = int in (type(a), type(b)) and math.inf in (abs(a), abs(b)) and math.isfinite(result)
    return int(result) if is_whole else result


@builtin("negate", "Operators", *_SAME, elementwise=True, work=Work.DIGITS)
def negate(x: Scalar) -> Scalar:
    """`-x`."""
    return -x


def _truth(name: str, body: Callable[..., bool], signatures: tuple[str, ...], doc: str) -> Builtin:
    return builtin(name, "Operators", *signatures, elementwise=True, doc=doc)(body)


invert = _truth("not", operator.not_, ("(x: bool) -> bool",), "The opposite.")
equal = _truth("==", operator.eq, _EQUALITY, "Whether the two are equal.")
unequal = _truth("!=", operator.ne, _EQUALITY, "Whether the two differ.")
less = _truth("<", operator.lt, _ORDER, "Whether a is below b.")
at_most = _truth("<=", operator.le, _ORDER, "Whether a is at most b.")
greater = _truth(">", operator.gt, _ORDER, "Whether a is above b.")
at_least = _truth(">=", operator.ge, _ORDER, "Whether a is at least b.")

# For each comparison: the one that says the same with its sides swapped, and the one that says the opposite.
MIRRORED = {less: greater, greater: less, at_most: at_least, at_least: at_most}
MIRRORED |= {equal: equal, unequal: unequal}
NEGATED = {less: at_least, at_least: less, greater: at_most, at_most: greater, equal: unequal, unequal: equal}
COMPARISONS = tuple(NEGATED)
ABOVE, BELOW = (greater, at_least), (less, at_most)


@builtin("abs", "Numbers", *_SAME, elementwise=True, work=Work.DIGITS)
def absolute(x: Scalar) -> Scalar:
    """x without its sign."""
    return cast(Scalar, abs(x))


@builtin("floor", "Numbers", *_WHOLE, elementwise=True, work=Work.DIGITS)
def floor(x: Scalar) -> Scalar:
    """The largest int that is at most x. `floor(inf)` is `inf`."""
    return x if abs(x) == math.inf else math.floor(x)


@builtin("ceil", "Numbers", *_WHOLE, elementwise=True, work=Work.DIGITS)
def ceil(x: Scalar) -> Scalar:
    """The smallest int that is at least x. `ceil(inf)` is `inf`."""
    return x if abs(x) == math.inf else math.ceil(x)


@builtin("sqrt", "Numbers", "(x: real) -> real", elementwise=True)
def sqrt(x: Scalar) -> float:
    """The square root."""
    if x < 0:
        raise EvaluationError("A negative number has no square root.")
    return math.sqrt(x)


@builtin("log", "Numbers", "(x: int) -> real", "(x: real) -> real", elementwise=True)
def log(x: Scalar) -> float:
    """The natural logarithm. `log(0)` is `-inf`."""
    if x < 0:
        raise EvaluationError("A negative number has no logarithm.")
    return math.log(x) if x > 1e-320 else -math.inf


@builtin("exp", "Numbers", "(x: real) -> real", elementwise=True)
def exp(x: Scalar) -> float:
    """e to the power x."""
    return math.exp(x) if x < 709 else math.inf


@builtin("binomial_cdf", "Numbers", "(k: real, trials: real, p: real) -> real", work=Work.HEAVY)
def binomial_cdf(k: Scalar, trials: Scalar, p: Scalar) -> float:
    """The chance of at most k successes in `trials` independent tries that each succeed with chance p."""
    if not 0 <= trials < math.inf or trials % 1 or not 0 <= p <= 1:
        raise EvaluationError("binomial_cdf needs a whole number of trials, at least 0, and a p from 0 to 1.")
    chance = float(binomial.binomial_cdf(float(floor.body(k)), float(trials), float(p)))
    if not 0 <= chance <= 1:
        raise EvaluationError("binomial_cdf cannot be computed for so many trials.")
    return chance


@builtin("choose", "Numbers", "(items: int, k: int) -> int", reserved=False, work=Work.DIGITS)
def choose(items: Scalar, k: Scalar) -> int:
    """The number of ways to choose k of the items."""
    if type(items) is not int or type(k) is not int or min(items, k) < 0:
        raise EvaluationError("choose needs two finite ints that are at least 0.")
    if min(k, items - k) * items.bit_length() > limits.INTEGER_BITS:
        raise _too_large()
    return math.comb(items, k)
