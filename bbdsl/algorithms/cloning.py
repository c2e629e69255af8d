"""Makes an unfitted copy of an estimator, with every setting that the user gave it."""

from __future__ import annotations

import copy
from collections.abc import Iterator, Mapping
from typing import Any

from bbdsl.algorithms.identity import fingerprint
from bbdsl.algorithms.installed import KNOWN, package_of
from bbdsl.algorithms.kinds import parameters
from bbdsl.algorithms.parts import holds_a_fit, is_estimator, is_frozen, is_known, libraries
from bbdsl.algorithms.snapshot import Snapshot
from bbdsl.errors import AlgorithmError

_PLAIN = (bool, int, float, str, list, tuple, dict, set)


def unfitted(estimator: Any, params: Mapping[str, Any]) -> Any:
    """A copy with these parameters."""
    if not hasattr(estimator, "get_params"):
        return _with_parameters(copied(estimator), params)
    if not holds_a_fit(estimator):
        for original, twin in _own_parts(estimator, _clone(estimator)):
            _refuse_lost_attributes(original, twin)
    estimator = _remade(estimator)
    # A constructor may derive something from its parameters.
    return _remade(_with_parameters(estimator, params)) if params else estimator


def copied(value: Any) -> Any:
    try:
        return copy.deepcopy(value)
    except Exception:
        # It holds a lock, a module or an open file.
        return Snapshot(value, of_a_model=True, substitute=lambda definition: definition).load().value


def _remade(estimator: Any) -> Any:
    cloned = _clone(estimator)
    for original, twin in _own_parts(estimator, cloned):
        _keep_unlisted_keywords(original, twin)
    # `clone` keeps a frozen part by reference, and we must not touch the caller's.
    return copied(cloned)


def _with_parameters(estimator: Any, params: Mapping[str, Any]) -> Any:
    if params and hasattr(estimator, "set_params"):
        estimator.set_params(**params)
        return estimator
    for name, value in params.items():
        if not hasattr(estimator, name):
            raise AlgorithmError(f"{type(estimator).__name__} has no parameter {name!r}.")
        setattr(estimator, name, value)
    return estimator


def _own_parts(estimator: Any, cloned: Any) -> Iterator[tuple[Any, Any]]:
    """Each estimator in it whose ways are not known, with its clone."""
    twins = {"": cloned, **cloned.get_params()}
    for path, part in {"": estimator, **estimator.get_params()}.items():
        is_unknown = hasattr(type(part), "get_params") and package_of(type(part).__module__) not in KNOWN
        if is_unknown and is_estimator(part) and twins.get(path, part) is not part:
            yield part, twins[path]


def _clone(value: Any) -> Any:
    """scikit-learn's `clone`, which also takes CatBoost, and constructors that change their arguments."""
    from sklearn.base import clone

    if type(value) in (list, tuple):
        return type(value)(map(_clone, value))
    if not is_estimator(value) or not hasattr(value, "get_params") or is_frozen(value):
        return value
    if "catboost" in libraries(value):
        given = value.get_params()
        if value.is_fitted() and "cat_features" not in given and value.get_cat_feature_indices():
            # They were given to `fit`.
            given["cat_features"] = tuple(value.get_cat_feature_indices())
        return type(value)(given) if "params" in parameters(type(value)) else type(value)(**given)
    try:
        return clone(value)
    except (TypeError, RuntimeError):
        if is_known(value):
            return type(value)(**{name: _clone(part) for name, part in value.get_params(deep=False).items()})
        # A copy is as good, unless it carries a fit along.
        if holds_a_fit(value):
            raise
        return value


def _has_unlisted_keywords(kind: Any) -> bool:
    from sklearn.base import BaseEstimator

    takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters(kind).values())
    return takes_any and kind.get_params is BaseEstimator.get_params


def _keep_unlisted_keywords(original: Any, clone: Any) -> None:
    """A clone lacks what was given as **keywords, and would be another model."""
    if not _has_unlisted_keywords(type(original)):
        return
    if not holds_a_fit(original):
        vars(clone).update(copied(_unlisted(original)))
    elif _differences(original, clone, list(_unlisted(clone))):
        raise AlgorithmError(
            f"This {type(original).__name__} is fitted, and get_params does not list the keywords that it "
            "was made with, so it cannot be made again. Give it unfitted."
        )


def _refuse_lost_attributes(original: Any, clone: Any) -> None:
    """For a default that was changed afterwards. What a constructor leaves empty is for a fit to fill."""
    if holds_a_fit(original) or _has_unlisted_keywords(type(original)):
        return
    defaults = {name: getattr(clone, name, None) for name in _unlisted(original) if name[0] != "_"}
    names = [name for name, default in defaults.items() if isinstance(default, _PLAIN)]
    names = [name for name in names if defaults[name] or hasattr(type(original), name)]
    if lost := _differences(original, clone, names):
        raise AlgorithmError(
            f"Each fit gets a new {type(original).__name__}, made from its parameters, which would lack your "
            f"value of {lost[0]}. If that is a setting, make it a parameter of __init__. If a fit left it "
            "there, give the estimator unfitted."
        )


def _unlisted(estimator: Any) -> dict[str, Any]:
    listed = estimator.get_params(deep=False)
    state = getattr(estimator, "__dict__", {})
    return {name: value for name, value in state.items() if name not in listed and not name.endswith("_")}


def _differences(original: Any, clone: Any, names: list[str]) -> list[str]:
    """Leaves out what differs between any two clones, such as the time when each was made."""

    def differs(other: Any, name: str) -> bool:
        return fingerprint(getattr(other, name, None)) != fingerprint(getattr(clone, name, None))

    return [name for name in names if differs(original, name) and not differs(_clone(clone), name)]
