"""Predictions as a script holds them, and the built-ins that compute with all their entries.

A script has one real for each point. That is a float, unless the algorithm gave several entries, gave a
class or failed: then it is a `Prediction`. The built-ins in `_ON_PREDICTIONS` are written here for those.
Lists carry them as they are, and every other built-in is given the last entry, as a float.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterable
from enum import Enum, auto

from attrs import frozen

from bbdsl.algorithms.outputs import Predictions
from bbdsl.errors import EvaluationError
from bbdsl.prelude import Builtin, lists, numbers
from bbdsl.runtime.fits import Fit

# Larger than any ε, and small enough that a script can square it.
LARGEST_EPSILON = 1e100
APART = 1e150
_FAILED = 1e120


class Holds(Enum):
    VALUES = auto()
    # Two are equal, or further apart than any ε.
    CLASSES = auto()
    # It is far from every other prediction, failed or not.
    FAILURE = auto()


@frozen
class Prediction:
    holds: Holds
    entries: tuple[float, ...]
    # Two of opposite signs add up to a difference.
    negated: bool = False

    def __float__(self) -> float:
        return self.entries[-1]


Real = float | Prediction


def as_reals(predictions: Predictions, labels: bool) -> list[Real]:
    if not len(predictions) or (predictions.ndim == 1 and not labels):
        return predictions.tolist()
    holds = Holds.CLASSES if labels else Holds.VALUES
    return [Prediction(holds, tuple(row)) for row in predictions.reshape(len(predictions), -1).tolist()]


def failed_reals(fit: Fit, count: int) -> list[Real]:
    """They depend on the round's own inputs alone, as the prover assumes of any prediction."""
    return [Prediction(Holds.FAILURE, (_FAILED * (1 + len(fit.data) + fit.seed),))] * count


def different_widths() -> EvaluationError:
    return EvaluationError(
        "These two fits gave different numbers of values a point, so they cannot be compared. If they are "
        'class probabilities, use --output probabilities (output="probabilities" in Python).'
    )


def plain(value: object) -> object:
    """The value with each prediction in it as a float."""
    if isinstance(value, list):
        return [plain(item) for item in value]
    return float(value) if isinstance(value, Prediction) else value


def negate(x: Real) -> Real:
    if not isinstance(x, Prediction):
        return -x
    return Prediction(x.holds, tuple(-entry for entry in x.entries), not x.negated)


def add(a: Real, b: Real) -> Real:
    """A difference is that of the entry in which its sides differ most: the `absolute` measure's."""
    number = numbers.add.body(float(a), float(b))
    if _has_failed(a) or _has_failed(b):
        return number or APART
    if not isinstance(a, Prediction):
        return add(b, a) if isinstance(b, Prediction) else number
    if not isinstance(b, Prediction):
        return _changed(a, (entry + b for entry in a.entries), number)
    if len(a.entries) != len(b.entries):
        raise different_widths()
    sums = list(map(operator.add, a.entries, b.entries))
    if a.negated == b.negated:
        return _changed(a, sums, number)
    if a.holds is Holds.VALUES:
        return max(reversed(sums), key=abs)
    return next((math.copysign(APART, entry) for entry in sums if entry), 0.0)


def subtract(a: Real, b: Real) -> Real:
    return add(a, negate(b))


def multiply(a: Real, b: Real) -> Real:
    number = numbers.multiply.body(float(a), float(b))
    if not isinstance(a, Prediction):
        a, b = b, a
    # The prover knows that 0 times anything is 0, so that must be a plain number.
    if not isinstance(a, Prediction) or isinstance(b, Prediction) or b == 0:
        return number
    return _changed(a, (entry * b for entry in a.entries), number, flips=b < 0)


def divide(a: Real, b: Real) -> Real:
    number = numbers.divide.body(float(a), float(b))
    if not isinstance(a, Prediction) or isinstance(b, Prediction):
        return number
    return _changed(a, (entry / b for entry in a.entries), number, flips=b < 0)


def _changed(old: Prediction, entries: Iterable[float], last: float, flips: bool = False) -> Real:
    """A sum or a multiple keeps all the entries of values. That of a class is no class, only a number."""
    new = Prediction(old.holds, tuple(entries), old.negated != flips)
    # An infinite entry could become a NaN unseen.
    return new if old.holds is Holds.VALUES and all(map(math.isfinite, new.entries)) else last


def equal(a: Real, b: Real) -> bool:
    if _has_failed(a) or _has_failed(b):
        return False
    if isinstance(a, Prediction) and isinstance(b, Prediction):
        return a.entries == b.entries
    return float(a) == float(b)


def unequal(a: Real, b: Real) -> bool:
    return not equal(a, b)


def total(xs: list[Real]) -> Real:
    result: Real = 0.0
    for x in xs:
        result = add(result, x)
    return result


def mean(xs: list[Real]) -> Real:
    return divide(total(xs), len(xs)) if xs else lists.mean.body([])


def _has_failed(x: Real) -> bool:
    return isinstance(x, Prediction) and x.holds is Holds.FAILURE


_ON_PREDICTIONS: dict[Builtin, Callable[..., object]] = {
    numbers.negate: negate,
    numbers.add: add,
    numbers.subtract: subtract,
    numbers.multiply: multiply,
    numbers.divide: divide,
    numbers.equal: equal,
    numbers.unequal: unequal,
    lists.total: total,
    lists.mean: mean,
}


def body_for_predictions(builtin: Builtin) -> Callable[..., object]:
    """What runs in place of a built-in's own body, where its reals may be predictions."""
    if builtin.only_moves_items:
        return builtin.body
    return _ON_PREDICTIONS.get(builtin) or on_plain_values(builtin.body)


def on_plain_values(function: Callable[..., object]) -> Callable[..., object]:
    return lambda *arguments: function(*map(plain, arguments))
