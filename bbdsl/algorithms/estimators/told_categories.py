"""The columns of categories that a booster was told of by an argument of `fit`. A clone forgets them."""

from __future__ import annotations

from attrs import frozen

from bbdsl.algorithms.estimators import boosters
from bbdsl.algorithms.estimators.parts import is_known, libraries, looks_fitted
from bbdsl.foreign import Estimator, Table


@frozen
class ToldCategories:
    """For LightGBM, which must be told in `fit` again."""

    keyword: str
    places: list[int]
    # Empty unless the booster gets X as it is.
    names: list[str]

    def keywords(self, X: Table) -> dict[str, object]:
        if not self.names or not hasattr(X, "iloc"):
            return {self.keyword: self.places}
        # LightGBM keeps no spaces in a name.
        places = {str(name).replace(" ", "_"): place for place, name in enumerate(X.columns)}
        told = [places[name] for name in self.names] if places.keys() >= set(self.names) else self.places
        by_default = [place for place, dtype in enumerate(X.dtypes) if not getattr(dtype, "ordered", True)]
        return {} if sorted(told) == by_default else {self.keyword: told}


def tell_again(original: Estimator, remade: Estimator) -> ToldCategories | None:
    """CatBoost is told here, as a parameter."""
    prefix, booster = _last_part(original)
    if (
        not is_known(booster)
        or not libraries(booster) & {"catboost", "lightgbm"}
        or not looks_fitted(booster)
    ):
        return None
    if "catboost" in libraries(booster):
        for part in boosters.predictors(remade) if booster.get_cat_feature_indices() else ():
            if type(part) is type(booster) and "cat_features" not in part.get_params():
                part.set_params(cat_features=tuple(booster.get_cat_feature_indices()))
        return None
    places = booster.booster_.params.get("categorical_column", [])
    if places and boosters.reads_categories(remade):
        names = [booster.feature_name_[place] for place in places]
        return ToldCategories(f"{prefix}categorical_feature", places, names)
    # Behind other steps, only their count shows that they are not just those of pandas' type for categories.
    is_told = len(places) > len(booster.booster_.pandas_categorical or ())
    return ToldCategories(f"{prefix}categorical_feature", places, []) if is_told else None


def _last_part(estimator: Estimator) -> tuple[str, Estimator]:
    """The one that gets the arguments of `fit`, with what their names must begin with."""
    if boosters.steps(estimator):
        name, step = estimator.steps[-1]
        prefix, last = _last_part(step)
        return f"{name}__{prefix}", last
    learned = vars(estimator) if is_known(estimator) else {}
    inner = learned.get("best_estimator_", learned.get("regressor_"))
    return ("", estimator) if inner is None else _last_part(inner)
