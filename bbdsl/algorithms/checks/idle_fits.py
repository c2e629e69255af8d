"""Tells an algorithm that never moves from one that the tested change never reached.

A fixed formula ignores its rows too, and is truly stable. So an algorithm is refused only where its model
has another source, and is then seen to ignore its rows. Seeing that takes one more fit.
"""

from __future__ import annotations

import numpy as np

from bbdsl.algorithms.checks.fitted import FittedRound
from bbdsl.algorithms.checks.held_labels import uses_held_labels
from bbdsl.algorithms.copying.identity import Survey, fingerprint, is_model_class
from bbdsl.algorithms.kinds import AS_A_ROUND, Experiment, Model
from bbdsl.algorithms.learner import Learner
from bbdsl.errors import FitError
from bbdsl.foreign import Estimator
from bbdsl.rows import Rows

# Fewer may stay as they are by chance.
_FEWEST_ROWS = 5
# A smaller array is no table.
_FEWEST_CELLS = 20


def check_uses_labels(fitted: FittedRound) -> None:
    """Some honest step, such as a scaler, may move a little, so this is for every run."""
    model = fitted.model
    unpickled = model.watch.unpickled() if model.watch is not None and model.watch.use.inputs else []
    has_a_source = (
        any(map(is_model_class, unpickled))
        or _may_have_fitted_other_rows(fitted)
        or uses_held_labels(fitted, in_frames=False)
    )
    if has_a_source and _same_model_from(fitted, model.rows):
        raise _untrained(fitted, "it predicted the very same from other labels")


def check_uses_rows(fitted: FittedRound) -> None:
    """For a run in which no refit changed any prediction."""
    if "{train}" in fitted.learner.not_given and not _is_constant(fitted):
        raise _untrained(fitted, "its arguments have no {train}")
    held = _library_models(fitted.model)
    has_a_source = held or uses_held_labels(fitted, in_frames=True)
    if has_a_source and (other := _same_model_from(fitted, every_other_twice(fitted.model.rows))):
        # Other rows may well give the same clusters, but not the same centres.
        are_whole = np.array_equal(fitted.predictions, fitted.predictions.round())
        if not are_whole or fingerprint(_library_models(other)) == fingerprint(held):
            raise _untrained(fitted, "it made the very same model from other rows and labels")


def check_uses_no_server(fitted: FittedRound) -> None:
    """A new process does not get away from a cache on a server."""
    watch = fitted.model.watch
    has_connected = watch is not None and watch.has_connected
    if has_connected and _same_model_from(fitted, every_other_twice(fitted.model.rows)):
        raise FitError(
            f"{fitted.learner.name} connects to a server, and predicted the very same from other rows and "
            "labels. The server may hand one fit's model to the next. Turn that cache off."
        )


def check_uses_no_store(path: str, fitted: FittedRound) -> None:
    """For a file that every fit reads and changes, and that cannot be taken away from it."""
    is_cached = _same_model_from(fitted, every_other_twice(fitted.model.rows)) is not None
    if is_cached or not fitted.is_same_after(AS_A_ROUND):
        raise FitError(
            f"{fitted.learner.name} reads and changes {path}, and its predictions follow the fits before it. "
            "Turn that cache off."
        )


def _may_have_fitted_other_rows(fitted: FittedRound) -> bool:
    """Whether a library's model that needs labels was made by code that holds a table of its own."""
    model = fitted.model
    if model.code is None or fitted.learner.frozen_parts:
        return False
    holds_a_table = Survey(model.code.value).most_items >= _FEWEST_CELLS
    return holds_a_table and any(map(_needs_labels, _library_models(model)))


def _needs_labels(model: Estimator) -> bool:
    try:
        return bool(model.__sklearn_tags__().target_tags.required)
    except AttributeError:
        return hasattr(model, "predict")


def _untrained(fitted: FittedRound, sign: str) -> FitError:
    return FitError(
        f"{fitted.learner.name} does not train on the rows that it is given: {sign}, so a certificate would "
        "say nothing. It may load a saved model, or fit a table from outside. Fit the X and y that it is "
        "called with. A part that is pretrained on purpose may be loaded outside the fit."
    )


def every_other_twice(rows: Rows) -> Rows:
    """As many as before, since a cache may go by their count."""
    return rows[np.arange(len(rows)) // 2 * 2]


def other_labels(learner: Learner, rows: Rows, draw: int = 0) -> Experiment:
    ranked = np.argsort(learner.dataset.label_matrix(rows)[:, 0], kind="stable")
    # Drawn with a lean toward the low ones, so that their mean and their median change too.
    drawn = ranked[(np.random.default_rng([draw, 1]).random(len(rows)) ** 3 * len(rows)).astype(int)]
    return Experiment(labeled_as=rows[drawn])


def _same_model_from(fitted: FittedRound, rows: Rows) -> Model | None:
    """The fit of these rows with other labels, if it predicts exactly as the round did, and no constant."""
    if len(rows) < _FEWEST_ROWS or _is_constant(fitted):
        return None
    other = fitted.again(other_labels(fitted.learner, fitted.model.rows), rows)
    return other.model if other and np.array_equal(other.predictions, fitted.predictions) else None


def _is_constant(fitted: FittedRound) -> bool:
    """The verdict says that by itself. A model's own vector is the same at every point."""
    return fitted.model.vector is None and not np.ptp(fitted.predictions, 0).any()


def _library_models(model: Model) -> list[Estimator]:
    return [] if model.code is None else Survey(model.fitted).library_models()
