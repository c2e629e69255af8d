"""Makes an unfitted copy of an estimator, with every setting that the user gave it."""

from __future__ import annotations

import copy
from typing import Any

from bbdsl.algorithms.identity import fingerprint
from bbdsl.algorithms.installed import KNOWN, package_of
from bbdsl.algorithms.kinds import parameters
from bbdsl.algorithms.parts import holds_a_fit, is_estimator, is_frozen, is_known, libraries
from bbdsl.algorithms.snapshot import Snapshot
from bbdsl.errors import AlgorithmError

_PLAIN = (bool, int, float, str, list, tuple, dict, set)


def unfitted(estimator: Any) -> Any:
    if not hasattr(estimator, "get_params"):
        return copied(estimator)
    cloned = _clone(estimator)
    twins = _parts(cloned)
    for path, part in _parts(estimator).items():
        if package_of(type(part).__module__) not in KNOWN and twins.get(path, part) is not part:
            _keep_settings(part, twins[path])
    # `clone` keeps a frozen part by reference, and we must not touch the caller's.
    return copied(cloned)


def copied(value: Any) -> Any:
    try:
        return copy.deepcopy(value)
    except Exception:
        # It holds a lock, a module or an open file.
        return Snapshot(value, of_a_model=True, substitute=lambda definition: definition).load().value


def _parts(estimator: Any) -> dict[str, Any]:
    parts = {"": estimator, **estimator.get_params()}
    return {path: part for path, part in parts.items() if is_estimator(part) and hasattr(part, "get_params")}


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


def _keep_settings(original: Any, clone: Any) -> None:
    """A clone has only the settings that `get_params` lists. Without the others it is another model."""
    from sklearn.base import BaseEstimator

    kind, is_fitted = type(original), holds_a_fit(original)
    takes_any_keyword = any(p.kind is p.VAR_KEYWORD for p in parameters(kind).values())
    if takes_any_keyword and kind.get_params is BaseEstimator.get_params:
        if not is_fitted:
            vars(clone).update(copied(_unlisted(original)))
        elif _differences(original, clone, list(_unlisted(clone))):
            raise AlgorithmError(
                f"This {kind.__name__} is fitted, and get_params does not list the keywords that it was made "
                "with, so it cannot be made again. Give it unfitted."
            )
    elif not is_fitted:
        state = _unlisted(original)
        names = [name for name, value in state.items() if name[0] != "_" and isinstance(value, _PLAIN)]
        if lost := _differences(original, clone, names):
            raise AlgorithmError(
                f"Each fit gets a new {kind.__name__}, made from its parameters, which would lack your value "
                f"of {lost[0]}. If that is a setting, make it a parameter of __init__. If a fit left it "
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
