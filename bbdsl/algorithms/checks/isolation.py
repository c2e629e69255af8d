"""Checks that what was taken from a population's rows, lest it tell of other rows, was not needed."""

from __future__ import annotations

from bbdsl.algorithms.checks.fitted import FittedRound
from bbdsl.algorithms.kinds import Experiment
from bbdsl.data.containers.base import Kept
from bbdsl.errors import FitError

_WHAT_TO_DO = {
    Kept.INDEX: (
        "reads the labels in the index, where a fit on n fresh rows finds 0 to n − 1. Put what it looks up "
        "or groups by in a column of X, as reset_index() does."
    ),
    Kept.SCALES: (
        "reads the codes of an ordered target, of whose levels a fit on n fresh rows finds only those in "
        "its rows. Give those codes themselves as the target."
    ),
}


def check_needs_no_labels(fitted: FittedRound) -> None:
    dataset, model = fitted.learner.dataset, fitted.model
    if dataset.is_table or model.code is None:
        return
    # The points get the codes that their fit's X had, so only a target's levels set the answers' scale.
    at_stake = {*dataset.x.labels_at_stake()} - {Kept.SCALES} | {*dataset.y.labels_at_stake()}
    # Row numbers matter only to code that has something to look them up in.
    if dataset.has_index and fitted.learner.may_look_rows_up(model.code):
        at_stake.add(Kept.INDEX)
    for kept in sorted(at_stake):
        labelled = fitted.again(Experiment(kept=kept))
        if labelled is not None and labelled.differs_from(fitted):
            raise FitError(f"{fitted.learner.name} {_WHAT_TO_DO[kept]}")
