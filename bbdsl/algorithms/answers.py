"""Decides which output of the algorithm is compared, and reads it from each fit in the same form."""

from __future__ import annotations

import numpy as np

from bbdsl.algorithms import outputs
from bbdsl.algorithms.estimators import boosters
from bbdsl.algorithms.functions import FunctionKind
from bbdsl.algorithms.kinds import Kind, Model
from bbdsl.algorithms.outputs import Predictions
from bbdsl.data.dataset import Dataset
from bbdsl.errors import AlgorithmError, FitError
from bbdsl.foreign import Table
from bbdsl.phrases import listed


class Answers:
    def __init__(self, kind: Kind, dataset: Dataset, asked: str) -> None:
        self._kind, self._name, self._dataset = kind, kind.name, dataset
        self.output = _choose_output(kind, dataset, asked)
        self.is_guessed = asked == "auto" and kind.outputs() is None
        # What a function returns is known only once it has run.
        self.is_settled = not (self.is_guessed and isinstance(kind, FunctionKind))
        self._names: list[str] | None = None
        self._width: tuple[int, ...] | None = None

    def output_of(self, model: Model) -> str:
        if not self.is_guessed:
            return self.output
        return self._kind.output_of(model.fitted) or _choose_output(self._kind, self._dataset, "auto")

    def settle(self, output: str) -> None:
        """Takes note of what a fit, in whichever process, turned out to predict."""
        if self.is_settled and output != self.output:
            raise FitError(
                f"{self._name} gave {output} in this fit and {self.output} in another. Say which to compare "
                'with --output (output="..." in Python).'
            )
        self.output, self.is_settled = output, True

    def read(self, model: Model, X: Table, count: int) -> Predictions:
        if model.vector is not None:
            vector = model.vector(self._kind.owner(model.fitted))
            model.names = outputs.entry_names(vector)
            self.check_names(model.names)
            return outputs.vector(vector, count)
        raw = self._kind.predict(model, X, self.output == "probabilities")
        if self.output == "probabilities":
            return self._probabilities(raw, model, count)
        array = outputs.as_array(raw, count)
        if self.output == "values":
            return outputs.numbers(array)
        if self.is_guessed and not outputs.holds_text(array) and self._kind.output_of(model.fitted) is None:
            raise FitError(
                f"The target holds text, but {self._name} predicted numbers. Say what they are with "
                '--output probabilities, values or labels (output="..." in Python).'
            )
        return outputs.labels(array, self._dataset.target_columns)

    def _probabilities(self, raw: Table, model: Model, count: int) -> Predictions:
        targets = self._dataset.target_columns
        owner = self._kind.owner(model.fitted)
        classes = getattr(owner, "classes_", None)
        if classes is None:
            array = outputs.numbers(outputs.as_array(raw, count))
            # One probability a point, or a column for every class, needs no aligning.
            if len(targets) > 1 or np.ndim(raw) < 2 or np.shape(raw)[1] == len(targets[0].classes):
                return array
            classes = np.unique(self._dataset.y.column(self._dataset.targets(model.rows), 0))
            if np.shape(raw)[1] != len(classes):
                return array
        elif len(targets) == 1:
            raw = boosters.without_unseen_class(owner, raw, count)
        aligned = outputs.probabilities(raw, classes, targets, count)
        if len(targets) == 1:
            own = np.asarray(classes).tolist()
            # Classes that the table lacks have no column of their own.
            is_by_position = not all(label in targets[0].codes for label in own)
            model.names = list(map(str, own if is_by_position else targets[0].codes))
            self.check_names(model.names)
        return aligned

    def check_names(self, names: list[str]) -> None:
        """Of the entries of a prediction, from a fit in whichever process."""
        known = self._names or names
        if names != known and len(names) == len(known):
            if self.output == "vector":
                raise FitError(
                    "The output function named its entries in one order for this fit and in another for an "
                    "earlier one, but they are compared by position. Return them in a fixed order, unsorted."
                )
            raise FitError(
                f"{self._name} makes classes of its own, and they were {listed(names)} in this fit but "
                f"{listed(known)} in another. Return a function that gives a column for each possible class, "
                "or compare the labels."
            )
        self._names = known

    def check_width(self, width: tuple[int, ...]) -> None:
        if self._width is not None and width != self._width:
            now, before = (shape[0] if shape else 1 for shape in (width, self._width))
            if self.output == "vector":
                raise FitError(
                    f"The output function gave {now:,} numbers for this fit and {before:,} for another, so "
                    "they cannot be compared. Its length must be the same for every fit."
                )
            raise FitError(
                f"{self._name} gave {now} numbers a point in this fit and {before} in another. If they are "
                "probabilities of the classes in its training rows, use --output probabilities "
                '(output="probabilities" in Python), which aligns them by class.'
            )
        self._width = width


def _choose_output(kind: Kind, dataset: Dataset, output: str) -> str:
    offered, text = kind.outputs(), dataset.has_text_target
    if offered is None or output == "vector":
        if output != "auto":
            return output
        return "labels" if text else "values"
    if text and offered[0] == "values":
        raise AlgorithmError(f"{kind.name} is a regressor, but the target holds text. Use a classifier.")
    if output == "probabilities" and output not in offered:
        raise AlgorithmError(f"{kind.name} has no predict_proba. Choose the output {offered[0]!r}.")
    if output == "values" and text:
        raise AlgorithmError(f"The target holds text, which has no values. Choose the output {offered[0]!r}.")
    return offered[0] if output == "auto" else output
