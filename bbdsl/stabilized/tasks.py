"""What differs between classes and values: the range, a part with nothing to learn, and a model's answer."""

from __future__ import annotations

import numpy as np
from attrs import frozen
from sklearn.dummy import DummyClassifier, DummyRegressor

from bbdsl.algorithms import outputs
from bbdsl.certificates.by_construction import StabilizeError
from bbdsl.data.containers import Container
from bbdsl.errors import FitError
from bbdsl.phrases import listed
from bbdsl.stabilized.averaging import Numbers, Ticks, TickScale
from bbdsl.stabilized.members import Member
from bbdsl.stabilized.tables import Targets
from bbdsl.stats.ensemble_bound import Outputs


@frozen(eq=False)
class Classification:
    output = "probabilities"
    bounds = (0.0, 1.0)

    classes: Targets
    classes_are_fixed: bool

    @property
    def outputs(self) -> Outputs:
        count = len(self.classes)
        return Outputs(numbers=count if count > 2 else 1, exempt_rows=0 if self.classes_are_fixed else count)

    def fixed_answer(self, y: Targets) -> DummyClassifier:
        """For a part with no rows, or whose rows all have one target. Many estimators fail on those."""
        labels = y[:1] if len(y) else self.classes
        return DummyClassifier().fit(np.zeros((len(labels), 1)), labels)

    def labels(self, y: Targets) -> Targets:
        """A part's classes in order, which an estimator with no `classes_` is taken to follow."""
        return np.unique(y)

    def answers(self, member: Member, points: Container) -> Numbers:
        """Finite numbers, with a row for each point and a column for each class."""
        aligned = np.zeros((len(points), len(self.classes)))
        if not hasattr(member.estimator, "predict_proba"):
            labels = outputs.as_array(member.predict(points), len(points))
            aligned[np.arange(len(points)), self._columns(labels)] = 1
            return aligned
        given = np.maximum(_numbers(member.predict_proba(points), len(points)), 0)
        seen = np.asarray(getattr(member.estimator, "classes_", member.labels))
        if given.shape[1] == 1 and len(seen) == 2:
            # One number for two classes is the probability of the second.
            given = np.column_stack([np.maximum(1 - given, 0), given])
        if given.shape[1] != len(seen):
            raise FitError(f"It saw {len(seen)} classes but gave {given.shape[1]} probabilities a point.")
        aligned[:, self._columns(seen)] = given
        if not aligned.any(axis=1).all():
            raise FitError("At some point it gave no class a probability above 0.")
        return aligned

    def _columns(self, labels: Targets) -> list[int]:
        column_of = {label: column for column, label in enumerate(self.classes.tolist())}
        try:
            return [column_of[label] for label in labels.tolist()]
        except KeyError as error:
            raise FitError(f"It predicted {error.args[0]!r}, which is not one of the classes.") from None

    def ticks(self, answers: Numbers, scale: TickScale) -> Ticks:
        return scale.of_probabilities(answers)

    def check_empty_parts(self, y: Targets) -> None:
        """Refuses a table where dropping one row would change the answer of every empty part."""
        if self.classes_are_fixed:
            return
        labels, counts = np.unique(y, return_counts=True)
        if alone := labels[counts == 1].tolist():
            raise StabilizeError(
                f"The table is too small to fill every part, and has only one sample of the class "
                f"{listed(alone[:1])}. An empty part gives each class the same probability, so dropping that "
                "row would change them all. List every class with classes=[...], or raise epsilon."
            )

    def outside_bounds(self, y: Targets) -> int:
        return 0


@frozen
class Regression:
    output = "values"

    bounds: tuple[float, float]
    # The number of targets.
    width: int

    @property
    def outputs(self) -> Outputs:
        return Outputs(numbers=self.width)

    def fixed_answer(self, y: Targets) -> DummyRegressor:
        middle = self.bounds[0] / 2 + self.bounds[1] / 2
        return DummyRegressor().fit([[0]], y[:1] if len(y) else np.full((1, *y.shape[1:]), middle))

    def labels(self, y: Targets) -> None:
        return None

    def answers(self, member: Member, points: Container) -> Numbers:
        given = _numbers(member.predict(points), len(points))
        if given.shape[1] != self.width:
            raise FitError(f"It gave {given.shape[1]} numbers a point, and y has {self.width}.")
        return given

    def ticks(self, answers: Numbers, scale: TickScale) -> Ticks:
        return scale.of_values(answers)

    def check_empty_parts(self, y: Targets) -> None:
        """The middle of the bounds depends on no row."""

    def outside_bounds(self, y: Targets) -> int:
        return int(np.count_nonzero(np.clip(y, *self.bounds) != y))


LearningTask = Classification | Regression


def _numbers(given: object, points: int) -> Numbers:
    return outputs.numbers(outputs.as_array(given, points)).reshape(points, -1)
