"""Finds the table's labels among the things that an algorithm refers to, as in a global `y`."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from bbdsl.algorithms.checks.fitted import FittedRound
from bbdsl.algorithms.copying.identity import Survey
from bbdsl.algorithms.kinds import Experiment
from bbdsl.foreign import Table
from bbdsl.rows import Rows


def uses_held_labels(fitted: FittedRound, in_frames: bool) -> bool:
    """Whether its predictions follow such labels. Where they cannot be changed, it is taken to.

    Honest code may look its own rows' labels up in a frame. Labels that are fractions tell the other rows
    from those; others do not, so frames are searched for them only if `in_frames`.
    """
    model, others = fitted.model, _fractions_of_other_rows(fitted)

    def arrays_in(value: object) -> list[Table]:
        found = _arrays_of_the_target(fitted, value)
        return [array for array in found if array.ndim == 1 or in_frames or len(others)]

    def change(value: object) -> None:
        for place, array in enumerate(arrays_in(value), 1):
            if len(others):
                array[np.isin(array, others)] = 2 * np.abs(others).max() + place
            else:
                array[:] = np.flip(np.array(array))

    held = [] if model.code is None else arrays_in(model.code.value)
    if not held or any(isinstance(array, np.ndarray) and not array.flags.writeable for array in held):
        return bool(held)
    changed = fitted.again(Experiment(change_copy=change))
    return changed is not None and changed.differs_from(fitted)


def _fractions_of_other_rows(fitted: FittedRound) -> NDArray[np.float64]:
    dataset = fitted.learner.dataset
    labels = dataset.label_matrix(Rows.between(0, dataset.labeled))[:, 0]
    is_whole = np.array_equal(labels, labels.round())
    return np.setdiff1d(labels[: 0 if is_whole else None], dataset.label_matrix(fitted.model.rows)[:, 0])


def _arrays_of_the_target(fitted: FittedRound, value: object) -> list[Table]:
    """Those in the value that have all the labels of the round's rows."""
    dataset, rows = fitted.learner.dataset, fitted.model.rows
    held = [array for array in Survey(value).arrays if array.size >= len(rows)]
    if dataset.has_text_target:
        classes = set(dataset.target_columns[0].classes)
        return [
            array for array in held if array.dtype.kind in "OUT" and set(map(str, np.ravel(array))) == classes
        ]
    labels = np.unique(dataset.label_matrix(rows)[:, 0])
    held = [array for array in held if array.dtype.kind in "biuf" and len(labels) > 1]
    if not np.array_equal(labels, labels.round()):
        return [array for array in held if np.isin(labels, array).all()]
    # Any array of row numbers has a few whole numbers among its own.
    return [array for array in held if np.array_equal(labels, np.unique(array))]
