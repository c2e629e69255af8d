"""Predictions as a script holds them: one number for each point, even where the algorithm gives several."""

from __future__ import annotations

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

    The difference of two is that of the entry in which they differ most, so that its size is the `absolute`
    measure's distance. Negating keeps the entries, so `a - b`, `a + -b` and `-b + a` are one number.
    """

    __slots__ = ("entries", "negated")
    entries: Sequence[float]
    negated: bool

    @classmethod
    def of(cls, entries: Sequence[float], negated: bool = False) -> Self:
        output = cls(entries[-1])
        output.entries, output.negated = entries, negated
        return output

    def __neg__(self) -> Self:
        return self.of([-entry for entry in self.entries], not self.negated)

    def __add__(self, other: float) -> float:
        if not isinstance(other, Output) or self.negated == other.negated:
            return float(self) + float(other)
        if len(self.entries) != len(other.entries):
            raise EvaluationError(
                "These two fits gave different numbers of values a point, so they cannot be compared. "
                "If the values are class probabilities, use --output probabilities "
                '(output="probabilities" in Python).'
            )
        return self._summary(list(map(operator.add, self.entries, other.entries)))

    def __sub__(self, other: float) -> float:
        return self + -other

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

    def _summary(self, differences: list[float]) -> float:
        first = next(filter(None, differences), 0.0)
        return _APART if first > 0 else -_APART if first < 0 else 0.0


def as_numbers(predictions: Predictions, labels: bool) -> list[float]:
    if not len(predictions) or (predictions.ndim == 1 and not labels):
        return predictions.tolist()
    kind = Classes if labels else Output
    return [kind.of(entries) for entries in predictions.reshape(len(predictions), -1).tolist()]


def failed_numbers(fit: Fit, count: int) -> list[float]:
    """Far from every real prediction, and from those of the pair's other round if that failed too.

    They depend on the round's own inputs alone, as the prover assumes of any prediction.
    """
    return [_FAILED * (1 + len(fit.data) + fit.seed)] * count
