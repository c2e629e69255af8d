"""Gives a clone the links between the parts of its original, which `clone` copies one by one."""

from __future__ import annotations

from collections import defaultdict
from functools import partial
from types import MethodType

from bbdsl.algorithms.copying.identity import fingerprint
from bbdsl.algorithms.estimators import boosters
from bbdsl.algorithms.estimators.parts import (
    GENERATORS,
    assign,
    estimators_in,
    holds_a_fit,
    is_estimator,
    paired_places,
)
from bbdsl.errors import AlgorithmError
from bbdsl.foreign import Estimator

_READ_ONLY = (tuple, partial, MethodType)


def share_parameters(estimator: Estimator, cloned: Estimator) -> None:
    """`clone` makes two of a generator or a dict that is used in two places."""
    # By the id of each original, which is kept so that no other object can get it.
    firsts: dict[int, tuple[object, object]] = {}
    for holder, key, original, twin in paired_places(estimator, cloned):
        if twin is original or isinstance(holder, _READ_ONLY) or is_estimator(twin):
            continue
        # The user's code may refer to a generator too. Nothing draws from it outside a fit's snapshot.
        stand_in = original if isinstance(original, GENERATORS) else twin
        _, first = firsts.setdefault(id(original), (original, stand_in))
        if first is twin or fingerprint(twin) != fingerprint(first):
            continue
        # Otherwise a fit has made the link. But the estimators in a dict are cloned, and so differ.
        if fingerprint(twin) == fingerprint(original) or estimators_in(twin):
            assign(holder, key, first)


def share_owners_of_methods(estimator: Estimator, cloned: Estimator) -> None:
    """`clone` gives each method that is a parameter a copy of its object, with all that it has learned."""
    places = list(paired_places(estimator, cloned))
    twins = {id(old): new for holder, _, old, new in places if not isinstance(holder, MethodType)}
    for holder, key, old, new in places:
        if isinstance(old, MethodType) and new is not old and not isinstance(holder, _READ_ONLY):
            owner = twins.setdefault(id(old.__self__), new.__self__)
            if owner is not new.__self__:
                assign(holder, key, MethodType(new.__func__, owner))


def share_steps(estimator: Estimator, cloned: Estimator) -> None:
    """`clone` makes two of a step that is used in two places."""
    # Other holders clone their parts when they are fitted.
    steps = {
        id(step) for part in estimators_in(estimator) for step in boosters.steps(part) if is_estimator(step)
    }
    first_paths: dict[int, str] = {}
    for path, part in estimator.get_params().items() if cloned is not estimator else ():
        if id(part) in steps:
            first = first_paths.setdefault(id(part), path)
            twins = {} if first == path else cloned.get_params()
            if twins.get(first) is not twins.get(path):
                cloned.set_params(**{path: twins[first]})


def refuse_stale_copies(estimator: Estimator, cloned: Estimator) -> None:
    """One part may be refitted in the clone, while another goes on reading a copy of it as it was."""
    twins = defaultdict[int, dict[int, Estimator]](dict)
    for _, _, original, twin in paired_places(estimator, cloned):
        if is_estimator(original):
            twins[id(original)][id(twin)] = twin
    for copies in twins.values():
        stale = list(filter(holds_a_fit, copies.values()))
        if 0 < len(stale) < len(copies):
            raise AlgorithmError(
                f"This {type(cloned).__name__} must be made anew, but two of its parts share a fitted "
                f"{type(stale[0]).__name__}, and one of them would keep it as it is. Give it unfitted."
            )
