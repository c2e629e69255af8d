"""The columns of categories that a booster was told of by an argument of `fit`. A clone forgets them."""

from __future__ import annotations

from attrs import frozen

from bbdsl.algorithms.estimators import boosters
from bbdsl.algorithms.estimators.parts import (
    estimators_in,
    is_known,
    libraries,
    looks_fitted,
)
from bbdsl.foreign import Estimator, Table

_CAN_BE_TOLD = {"catboost", "lightgbm"}


@frozen
class ToldCategories:
    """For LightGBM, which must be told in `fit` again."""

    keyword: str
    places: list[int]
    # Empty if it was fitted on an array.
    names: list[str]
    gets_the_table: bool

    def keywords(self, X: Table) -> dict[str, object]:
        if not self.names or (self.gets_the_table and not hasattr(X, "iloc")):
            return {self.keyword: self.places}
        if not self.gets_the_table:
            # A step may give another number of columns in each fit.
            return {self.keyword: [_as_spelled(name, X) for name in self.names]}
        places = {_as_lightgbm_keeps(name): place for place, name in enumerate(X.columns)}
        told = [places[name] for name in self.names] if places.keys() >= set(self.names) else self.places
        by_default = [place for place, dtype in enumerate(X.dtypes) if not getattr(dtype, "ordered", True)]
        return {} if sorted(told) == by_default else {self.keyword: told}


def tell_again(original: Estimator, remade: Estimator) -> ToldCategories | None:
    """CatBoost is told here, as a parameter."""
    prefix, booster = _last_part(original)
    if not _is_a_fitted_booster(booster):
        return None
    is_first = boosters.reads_categories(remade)
    if "catboost" in libraries(booster):
        places = booster.get_cat_feature_indices()
        names = [booster.feature_names_[place] for place in places]
        told = places if is_first or names == list(map(str, places)) else names
        for part in boosters.predictors(remade) if was_told(booster) else ():
            if type(part) is type(booster) and part.get_params().get("cat_features") in (None, tuple(places)):
                part.set_params(cat_features=tuple(told))
        return None
    keyword, places = f"{prefix}categorical_feature", booster.booster_.params.get("categorical_column", [])
    names = [booster.feature_name_[place] for place in places]
    if names == [f"Column_{place}" for place in places]:
        names = []
    is_needed = bool(places and is_first) or was_told(booster)
    return ToldCategories(keyword, places, names, is_first) if is_needed else None


def _as_lightgbm_keeps(name: object) -> str:
    return str(name).replace(" ", "_")


def _as_spelled(name: str, X: Table) -> str:
    """With the spaces that it has in the table. A step may have put its own name before it."""
    for column in map(str, getattr(X, "columns", ())):
        if f"__{name}".endswith(f"__{_as_lightgbm_keeps(column)}"):
            return name[: -len(column)] + column
    return name


def can_be_told_again(estimator: Estimator) -> bool:
    has_rivals = any(map(boosters.lists_estimators, estimators_in(estimator)))
    return _is_a_fitted_booster(_last_part(estimator)[1]) and not has_rivals


def _is_a_fitted_booster(part: Estimator) -> bool:
    return is_known(part) and bool(libraries(part) & _CAN_BE_TOLD) and looks_fitted(part)


def was_told(booster: Estimator) -> bool:
    if not _is_a_fitted_booster(booster):
        return False
    if "catboost" in libraries(booster):
        return bool(booster.get_cat_feature_indices()) and "cat_features" not in booster.get_params()
    # Only their count shows that they are not just the columns of pandas' type for categories.
    places = booster.booster_.params.get("categorical_column", [])
    return len(places) > len(booster.booster_.pandas_categorical or ())


def _last_part(estimator: Estimator) -> tuple[str, Estimator]:
    """The one that gets the arguments of `fit`, with what their names must begin with."""
    if boosters.steps(estimator):
        name, step = estimator.steps[-1]
        prefix, last = _last_part(step)
        return f"{name}__{prefix}", last
    learned = vars(estimator) if is_known(estimator) else {}
    inner = learned.get("best_estimator_", learned.get("regressor_"))
    if calibrated := learned.get("calibrated_classifiers_"):
        inner = calibrated[0].estimator
    return ("", estimator) if inner is None else _last_part(inner)
