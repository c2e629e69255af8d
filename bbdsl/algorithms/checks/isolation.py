"""Checks that what was taken from a population's rows, lest it tell of other rows, was not needed."""

from __future__ import annotations

import copy
from contextlib import suppress

from bbdsl.algorithms.checks.fitted import FittedRound
from bbdsl.algorithms.copying.identity import Survey
from bbdsl.algorithms.outputs import differ_beyond_rounding
from bbdsl.data.containers.base import Kept
from bbdsl.errors import FitError

_WHAT_TO_DO = {
    Kept.INDEX: (
        "reads the labels in the index, where a fit on n fresh rows finds 0 to n − 1. Put what it looks up "
        "or groups by in a column of X, as reset_index() does."
    ),
    Kept.SCALES: (
        "reads the codes of an ordered category, of whose levels a fit on n fresh rows finds only those in "
        "its rows. Make those codes a column of numbers beforehand."
    ),
}


def check_needs_no_labels(fitted: FittedRound) -> None:
    dataset, model = fitted.learner.dataset, fitted.model
    if dataset.is_table or model.code is None:
        return
    at_stake = {*dataset.x.labels_at_stake(), *dataset.y.labels_at_stake()}
    # Row numbers matter only to code that has something to look them up in.
    has_index = hasattr(dataset.x.data, "iloc") or hasattr(dataset.y.data, "iloc")
    if has_index and (model.files_read or Survey(model.code.value).most_items >= dataset.labeled):
        at_stake.add(Kept.INDEX)
    for kept in sorted(at_stake):
        if _differs_with(fitted, kept):
            raise FitError(f"{fitted.learner.name} {_WHAT_TO_DO[kept]}")


def _differs_with(fitted: FittedRound, kept: Kept) -> bool:
    learner, model = copy.copy(fitted.learner), fitted.model
    learner.dataset = learner.dataset.keeping(kept)
    with suppress(FitError):
        labelled = learner.fit(model.rows, model.seed, model.own_seeds)
        return differ_beyond_rounding(learner.predict(labelled, fitted.points), fitted.predictions)
    return False
