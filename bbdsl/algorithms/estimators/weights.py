"""The keyword by which sample weights reach an estimator's `fit`."""

from __future__ import annotations

import sys

from bbdsl.algorithms.estimators import boosters
from bbdsl.algorithms.estimators.parts import is_known
from bbdsl.algorithms.kinds import parameters
from bbdsl.errors import AlgorithmError
from bbdsl.foreign import Estimator

WEIGHT = "sample_weight"


def weight_keyword(estimator: Estimator) -> str:
    """Raises if the weights would be refused, or dropped on the way."""
    sklearn = sys.modules.get("sklearn")
    is_router = boosters.steps(estimator) or boosters.members(estimator)
    if is_router and sklearn is not None and sklearn.get_config()["enable_metadata_routing"]:
        return _by_metadata_routing(estimator)
    if steps := boosters.steps(estimator):
        if sampler := next((step for step in steps if hasattr(step, "fit_resample")), None):
            raise _refusal(
                sampler, "changes the rows, so their weights cannot follow", "Leave one of them out."
            )
        return f"{estimator.steps[-1][0]}__{weight_keyword(steps[-1])}"
    members = boosters.members(estimator)
    if _passes_keywords_on(estimator):
        # With no member, it has a linear regression.
        return weight_keyword(members[0]) if members else WEIGHT
    for member in members:
        if not _names_weights(member) and not _resamples_by_weight(estimator):
            fix = "Use an estimator there that does, or scikit-learn's metadata routing."
            raise _refusal(member, f"within {type(estimator).__name__} takes no {WEIGHT}", fix)
    if not _names_weights(estimator) and not (members and hasattr(estimator, "named_estimators")):
        raise _refusal(estimator, f"takes no {WEIGHT}", f"Its `fit` needs a parameter called {WEIGHT}.")
    return WEIGHT


def _by_metadata_routing(estimator: Estimator) -> str:
    from sklearn.utils.metadata_routing import get_routing_for_object

    fix = f"With metadata routing on, call set_fit_request({WEIGHT}=True) on it."
    for predictor in boosters.predictors(estimator):
        if not get_routing_for_object(predictor).consumes("fit", [WEIGHT]):
            raise _refusal(predictor, f"does not ask for {WEIGHT}", fix)
    try:
        get_routing_for_object(estimator).route_params(caller="fit", params={WEIGHT: [1.0]})
    except (TypeError, ValueError) as error:
        raise AlgorithmError(f"The sample weights cannot be routed: {error}") from error
    return WEIGHT


def _names_weights(estimator: Estimator) -> bool:
    """A `fit` that takes any keyword counts only if the one that it overrides names the weights."""
    for cls in type(estimator).__mro__:
        accepted = parameters(vars(cls)["fit"]) if "fit" in vars(cls) else None
        if accepted is not None and (
            WEIGHT in accepted or all(p.kind != p.VAR_KEYWORD for p in accepted.values())
        ):
            return WEIGHT in accepted
    return False


def _passes_keywords_on(estimator: Estimator) -> bool:
    if not is_known(estimator):
        return False
    from sklearn.compose import TransformedTargetRegressor
    from sklearn.feature_selection import RFE, RFECV

    is_search = all(hasattr(estimator, name) for name in ("estimator", "refit", "cv"))
    is_wrapper = isinstance(estimator, TransformedTargetRegressor | RFE) and not isinstance(estimator, RFECV)
    return is_search or is_wrapper


def _resamples_by_weight(estimator: Estimator) -> bool:
    """bbdsl's own ensembles route the weights themselves, and bagging draws its rows by them."""
    return type(estimator).__module__.startswith("bbdsl.") or getattr(estimator, "bootstrap", False) is True


def _refusal(estimator: Estimator, problem: str, fix: str) -> AlgorithmError:
    return AlgorithmError(f"Sample weights were given, but {type(estimator).__name__} {problem}. {fix}")
