"""When a prediction counts as moved. A new measure is one class, listed in MEASURES."""

from __future__ import annotations

from abc import ABC, abstractmethod
from fractions import Fraction
from typing import ClassVar

import numpy as np
from attrs import frozen
from numpy.typing import NDArray

from bbdsl.claims.scope import Scope
from bbdsl.errors import EvaluationError
from bbdsl.phrases import number

Numbers = NDArray[np.float64]


class Measure(ABC):
    """The docstring of a subclass is its entry in the reference, and its fields are its arguments."""

    __slots__ = ()

    word: ClassVar[str]
    # Without an ε, each distance is 0 or inf.
    has_epsilon: ClassVar[bool] = True
    # Whether the full fit and the refit may change places.
    symmetric: ClassVar[bool] = True
    # Whether there is one distance for each point, which depends on that point's predictions alone.
    pointwise: ClassVar[bool] = True
    # Whether `abs(a - b)` of two predictions is the distance.
    is_difference: ClassVar[bool] = False
    # Whether a distance is a share, which reads best as a percentage.
    in_percent: ClassVar[bool] = False

    @abstractmethod
    def distances(self, full: Numbers, refit: Numbers, output: str) -> Numbers:
        """From two arrays with a row for each point. A distance above ε is a move."""

    @abstractmethod
    def phrase(self, compared: str, output: str, epsilon: float | str) -> tuple[str, str]:
        """A move as a verb and its object, given "the predicted values of Ridge", and ε or words for it."""

    def uses_epsilon(self, output: str) -> bool:
        """Whether a move of this output has a length, which ε limits."""
        return self.has_epsilon and output != "labels"

    def key_figure(self, epsilon: float | None) -> tuple[str, str]:
        """What a report shows of this measure in large type, and its caption."""
        return "no ε found" if epsilon is None else f"ε = {number(epsilon)}", "move allowed"

    def problem(self, scope: Scope, points: int) -> str | None:
        """Why this measure has no meaning in this scope and on this many holdout points."""
        return None

    def output_problem(self, output: str, classes: int) -> str | None:
        """Why it has no meaning for this output: "values", "probabilities", "labels" or "vector"."""
        return None

    def count(self, points: int) -> int:
        """How many distances this many points give."""
        return points

    def largest_move(self, output: str) -> float:
        """No distance is larger, so a claim at this ε says nothing."""
        return np.inf

    def largest_share(self, points: int) -> Fraction:
        """No larger share of the distances at this many holdout points can be moves."""
        return Fraction(1)

    @property
    def crossed_at(self) -> float | None:
        """The score at which a prediction changes sides, if there is one."""
        return None

    def by_point(self, full: Numbers, distances: Numbers, output: str) -> Numbers:
        """The distances with one entry for each point: NaN where the measure does not look at it."""
        return distances

    def __str__(self) -> str:
        return self.word


@frozen
class Absolute(Measure):
    """Moved if some entry of the prediction differs by more than `epsilon`, or if a class label differs."""

    word = "absolute"
    is_difference = True

    def distances(self, full: Numbers, refit: Numbers, output: str) -> Numbers:
        if output == "labels":
            return _largest(_yes_or_no(full != refit))
        with np.errstate(over="ignore"):
            return _largest(abs(full - refit))

    def phrase(self, compared: str, output: str, epsilon: float | str) -> tuple[str, str]:
        if output == "labels":
            return "change", f"{compared} (ε plays no part)"
        limit = epsilon if isinstance(epsilon, str) else f"ε = {number(epsilon)}"
        return "move", f"{compared} by more than {limit}"

    def largest_move(self, output: str) -> float:
        return 1.0 if output == "probabilities" else np.inf


@frozen
class Relative(Measure):
    """Moved if some entry differs by more than `epsilon` times the absolute value of the full fit's entry."""

    word = "relative"
    in_percent = True
    symmetric = False

    def distances(self, full: Numbers, refit: Numbers, output: str) -> Numbers:
        with np.errstate(all="ignore"):
            return _largest(np.where(full == refit, 0.0, abs(full - refit) / abs(full)))

    def phrase(self, compared: str, output: str, epsilon: float | str) -> tuple[str, str]:
        if isinstance(epsilon, str):
            limit = f"{epsilon}, relative to the full fit's value,"
        else:
            limit = f"{number(100 * epsilon)}% of the full fit's value (a relative ε = {number(epsilon)})"
        return "move", f"{compared} by more than {limit}"

    def key_figure(self, epsilon: float | None) -> tuple[str, str]:
        return "no ε found" if epsilon is None else f"ε = {number(100 * epsilon)}%", "relative move allowed"

    def output_problem(self, output: str, classes: int) -> str | None:
        if output == "labels":
            return "Class labels are no numbers, so a relative move has no meaning. Compare them as they are."
        return None


@frozen
class Threshold(Measure):
    """Moved if the score crosses the cut-off, reaches it or leaves it. `epsilon` plays no part.

    The score is the prediction or, for two classes, the second's probability.
    """

    word = "threshold"
    has_epsilon = False

    cutoff: float

    def distances(self, full: Numbers, refit: Numbers, output: str) -> Numbers:
        # Three sides, so that the claim holds whether the user's rule is `>` or `>=`.
        before, after = (self._side(scores(each, output)) for each in (full, refit))
        return _yes_or_no(before != after)

    def _side(self, found: Numbers) -> Numbers:
        # A model that answers in single precision meets the cut-off at the nearest number that it has.
        # Other models do not, so that number is a side of its own.
        with np.errstate(over="ignore"):
            side = np.sign(found - self.cutoff)
            return np.where(found == float(np.float32(self.cutoff)), side / 2, side)

    def phrase(self, compared: str, output: str, epsilon: float | str) -> tuple[str, str]:
        return "move", f"{compared} across the threshold {number(self.cutoff)}"

    def key_figure(self, epsilon: float | None) -> tuple[str, str]:
        return number(self.cutoff), "threshold that a move crosses"

    def problem(self, scope: Scope, points: int) -> str | None:
        return None if np.isfinite(self.cutoff) else "No score can cross an infinite threshold."

    def output_problem(self, output: str, classes: int) -> str | None:
        if output == "probabilities" and not 0 < self.cutoff < 1:
            return (
                f"No probability can cross the threshold {number(self.cutoff)}, so every algorithm would "
                "pass. Give a threshold between 0 and 1, such as 0.2 for 20%."
            )
        return _score_problem("A threshold", output, classes)

    @property
    def crossed_at(self) -> float:
        return self.cutoff

    def __str__(self) -> str:
        return f"threshold({self.cutoff!r})"


@frozen
class TopK(Measure):
    """Looks at the k holdout points with the highest scores. Moved if one leaves them. No `epsilon`.

    Of points with equal scores, the earlier ranks higher.
    """

    word = "top"
    has_epsilon = False
    symmetric = False
    pointwise = False

    k: int

    def distances(self, full: Numbers, refit: Numbers, output: str) -> Numbers:
        return _yes_or_no(~np.isin(self._top(full, output), self._top(refit, output)))

    def phrase(self, compared: str, output: str, epsilon: float | str) -> tuple[str, str]:
        return "push", f"a point out of the top {self.k:,}, ranked by {compared},"

    def key_figure(self, epsilon: float | None) -> tuple[str, str]:
        return f"top {self.k:,}", "which a moved point leaves"

    def problem(self, scope: Scope, points: int) -> str | None:
        if scope.draws_rows:
            return (
                "The top k are those of one fixed holdout, so they have no meaning for the population. "
                "Claim it of this table (leave out n), or use a threshold."
            )
        if points < 2:
            return "A ranking needs at least two holdout points. Give a larger holdout."
        if not 1 <= self.k < points:
            return (
                f"The top {self.k:,} of {points:,} holdout points can never change. Give a k well below "
                f"{points:,}, or a larger holdout."
            )
        return None

    def output_problem(self, output: str, classes: int) -> str | None:
        return _score_problem("A ranking", output, classes)

    def count(self, points: int) -> int:
        return min(points, self.k)

    def largest_share(self, points: int) -> Fraction:
        return min(Fraction(points - self.k, self.k), Fraction(1))

    def by_point(self, full: Numbers, distances: Numbers, output: str) -> Numbers:
        spread = np.full(len(full), np.nan)
        spread[self._top(full, output)] = distances
        return spread

    def _top(self, predictions: Numbers, output: str) -> NDArray[np.intp]:
        return np.argsort(-scores(predictions, output), kind="stable")[: self.k]

    def __str__(self) -> str:
        return f"top({self.k})"


MEASURES: dict[str, type[Measure]] = {kind.word: kind for kind in (Absolute, Relative, Threshold, TopK)}


def scores(predictions: Numbers, output: str) -> Numbers:
    """One number for each point: its prediction, or the probability of the second of two classes."""
    if predictions.ndim == 1:
        return predictions
    if output == "probabilities" and predictions.shape[1] == 2:
        return predictions[:, 1]
    raise EvaluationError(
        f"This measure needs one score for each point, but the algorithm gives {predictions.shape[1]} "
        "numbers. Give a function that returns the one score, or claim an epsilon."
    )


def _score_problem(what: str, output: str, classes: int) -> str | None:
    if output == "labels":
        return (
            f"{what} needs a score, and class labels are none. Compare the labels as they are, or give a "
            "function that returns a score."
        )
    if output == "vector":
        return f"{what} needs a score for each point, and a model's own vector has none. Claim an epsilon."
    if output == "probabilities" and classes > 2:
        return (
            f"{what} needs one score, but there are {classes:,} classes. Compare the labels, claim an "
            "epsilon, or make the target one class against the rest."
        )
    return None


def _yes_or_no(moved: NDArray[np.bool_]) -> Numbers:
    return np.where(moved, np.inf, 0.0)


def _largest(apart: Numbers) -> Numbers:
    return apart if apart.ndim == 1 else apart.max(axis=1)
