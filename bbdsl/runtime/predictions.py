"""Predictions as a script holds them: one number for each point, even where the algorithm gives several."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from typing import Self

from bbdsl.algorithms.outputs import Predictions
from bbdsl.errors import EvaluationError
from bbdsl.runtime.fits import Fit

# Larger than any ε, and small enough that a script can square it.
LARGEST_EPSILON = 1e100
_APART = 1e150
_FAILED = 1e120


class Output(float):
    """A prediction of several entries. By itself it is the last one.

    Sums and multiples keep all the entries. A difference is that of the entry in which its two sides differ
    most, so that `abs(a - b)` is the `absolute` measure's distance, and `2 * a - 2 * b` is `2 * (a - b)`.
    """

    __slots__ = ("entries", "negated")
    entries: Sequence[float]
    # Two of opposite signs add up to a difference, so `a - b`, `a + -b` and `-b + a` are one number.
    negated: bool

    @classmethod
    def of(cls, entries: Sequence[float], negated: bool = False) -> Self:
        output = cls(entries[-1])
        output.entries, output.negated = entries, negated
        return output

    def _with(self, entries: list[float], negated: bool) -> float:
        # An infinite entry could become a NaN unseen.
        return self.of(entries, negated) if all(map(math.isfinite, entries)) else entries[-1]

    def __neg__(self) -> Self:
        return self.of([-entry for entry in self.entries], not self.negated)

    def __add__(self, other: float) -> float:
        if not isinstance(other, Output):
            return self._with([entry + float(other) for entry in self.entries], self.negated)
        if len(self.entries) != len(other.entries):
            raise EvaluationError(
                "These two fits gave different numbers of values a point, so they cannot be compared. "
                "If the values are class probabilities, use --output probabilities "
                '(output="probabilities" in Python).'
            )
        sums = list(map(operator.add, self.entries, other.entries))
        return self._with(sums, self.negated) if self.negated == other.negated else self._summary(sums)

    __radd__ = __add__

    def __sub__(self, other: float) -> float:
        return other.__rsub__(self) if isinstance(other, Failed) else self + -other

    def __rsub__(self, other: float) -> float:
        return -self + other

    def __mul__(self, other: float) -> float:
        # The prover knows that 0 times anything is 0, so that must be a plain number.
        if isinstance(other, Output) or other == 0:
            return float(self) * float(other)
        return self._with([entry * float(other) for entry in self.entries], self.negated != (other < 0))

    __rmul__ = __mul__

    def __truediv__(self, other: float) -> float:
        if isinstance(other, Output):
            return float(self) / float(other)
        return self._with([entry / float(other) for entry in self.entries], self.negated != (other < 0))

    def _summary(self, differences: list[float]) -> float:
        return max(reversed(differences), key=abs)

    def __eq__(self, other: object) -> bool:
        return self.entries == other.entries if isinstance(other, Output) else float(self) == other

    def __ne__(self, other: object) -> bool:
        return not self == other

    __hash__ = float.__hash__


class Classes(Output):
    """A class, or one for each target. Two are equal, or further apart than any ε."""

    __slots__ = ()

    def _with(self, entries: list[float], negated: bool) -> float:
        # A multiple of a class is no class.
        return entries[-1]

    def _summary(self, differences: list[float]) -> float:
        first = next(filter(None, differences), 0.0)
        return _APART if first > 0 else -_APART if first < 0 else 0.0


class Failed(float):
    """Stands for a prediction of a round that failed. It is far from every other, failed or not."""

    __slots__ = ()

    def __sub__(self, other: float) -> float:
        return (float(self) - float(other)) or _APART

    def __rsub__(self, other: float) -> float:
        return -(self - other)

    def __eq__(self, other: object) -> bool:
        return False

    def __ne__(self, other: object) -> bool:
        return True

    __hash__ = float.__hash__


def as_numbers(predictions: Predictions, labels: bool) -> list[float]:
    if not len(predictions) or (predictions.ndim == 1 and not labels):
        return predictions.tolist()
    kind = Classes if labels else Output
    return [kind.of(entries) for entries in predictions.reshape(len(predictions), -1).tolist()]


def failed_numbers(fit: Fit, count: int) -> list[float]:
    """They depend on the round's own inputs alone, as the prover assumes of any prediction."""
    return [Failed(_FAILED * (1 + len(fit.data) + fit.seed))] * count
