"""Refuses a fitted booster that owes its model to arguments of `fit`, which its refits would not get."""

from __future__ import annotations

from collections.abc import Collection

from bbdsl.algorithms.copying.identity import Survey
from bbdsl.algorithms.estimators import boosters, told_categories
from bbdsl.algorithms.estimators.parts import (
    BOOSTERS,
    estimators_in,
    holds_a_fit,
    is_frozen,
    is_known,
    libraries,
    looks_fitted,
)
from bbdsl.errors import AlgorithmError
from bbdsl.foreign import Estimator

_COUNTS = {"n_estimators", "iterations"}


def refuse_lost_arguments(estimator: Estimator, params: Collection[str]) -> None:
    """`params` will be set on it."""
    for booster in _fitted_boosters(estimator):
        name = type(booster).__name__
        rounds = _rounds_from_its_fit(booster)
        if rounds is not None and type(booster) not in _given_a_count(estimator, params):
            raise AlgorithmError(
                f"This {name} has {rounds:,} rounds, which is not what its parameters say. An argument of "
                "its `fit`, such as eval_set, decided that, and refits would not get it. To test that choice "
                "too, give a function fit(X, y, seed) that makes it. To hold it fixed, give the model "
                f"unfitted, with {rounds:,} rounds."
            )
        if told_categories.was_told(booster) and not told_categories.can_be_told_again(estimator):
            raise AlgorithmError(
                f"The fit of this {type(estimator).__name__} told its {name} which columns hold categories, "
                "and refits would not. Give a function fit(X, y, seed) that does."
            )


def _given_a_count(estimator: Estimator, params: Collection[str]) -> set[type]:
    """The classes of the parts whose number of rounds these parameters set."""
    parts = {"": estimator, **boosters.settings_of(estimator)}
    paths = (name.rpartition("__") for name in params)
    return {type(parts.get(path)) for path, _, name in paths if name in _COUNTS}


def _fitted_boosters(estimator: Estimator) -> list[Estimator]:
    """The user's own class passes such arguments itself, and a frozen part is not refitted."""
    if not holds_a_fit(estimator) or not any(libraries(part) & BOOSTERS for part in estimators_in(estimator)):
        return []
    parts = Survey(estimator).estimators
    elsewhere = Survey([part for part in parts if is_frozen(part) or not is_known(part)])
    found = [part for part in parts if libraries(part) & BOOSTERS and not elsewhere.holds(part)]
    return list(filter(looks_fitted, found))


def _rounds_from_its_fit(booster: Estimator) -> int | None:
    """None if its parameters account for their number."""
    if "lightgbm" in libraries(booster):
        asked = booster.booster_.params.get("num_iterations", booster.n_estimators)
        # The first is 0 without early stopping. Fewer rounds may also come of finding no split.
        rounds = booster.best_iteration_ or max(booster.n_iter_, asked)
    elif "catboost" in libraries(booster):
        if booster.get_best_iteration() is None or booster.get_params().get("eval_fraction"):
            return None
        rounds, asked = booster.tree_count_, booster.get_all_params()["iterations"]
    elif booster.early_stopping_rounds or booster.callbacks:
        # Its refits fail if they need an eval_set.
        return None
    else:
        rounds, asked = booster.get_booster().num_boosted_rounds(), booster.get_num_boosting_rounds()
    return None if rounds == asked else int(rounds)
