"""Finds what an earlier fit has left in the attributes of the user's own parts.

Such an attribute differs from that of a newly made part, as a setting made by hand does too. But it is
one that a fit changes.
"""

from __future__ import annotations

from collections.abc import Collection
from contextlib import nullcontext, suppress
from functools import lru_cache, partial

import numpy as np

from bbdsl.algorithms import process
from bbdsl.algorithms.checks.fitted import FittedRound
from bbdsl.algorithms.checks.other_settings import ConfinedRound
from bbdsl.algorithms.copying.identity import fingerprint
from bbdsl.algorithms.estimators.cloning import constructor_arguments, made_anew
from bbdsl.algorithms.estimators.parts import (
    GENERATORS,
    attributes,
    estimators_in,
    holds_a_fit,
    own_parts,
)
from bbdsl.algorithms.kinds import Adjustment, Experiment, parameters
from bbdsl.foreign import Estimator


# Several checks ask this of one round, and it takes a fit.
@lru_cache(maxsize=1)
def leftovers(fitted: FittedRound) -> list[Adjustment]:
    """For each part that has some, what takes them away."""
    start = fitted.learner.starting_model(fitted.model.rows)
    if start is None:
        return []
    with process.exclusive, start.code or nullcontext():
        unusual = [_unlike_a_new_one(part) for part in own_parts(start.fitted)]
    if not any(unusual):
        return []
    confined = ConfinedRound.of(fitted, is_fitted=fitted.is_nearly_predicted_by(start))
    learned = [
        _changed_by_a_fit(confined, place, names) if names else [] for place, names in enumerate(unusual)
    ]
    # Inner parts go first, since resetting an outer one may replace them.
    return [partial(_reset, place, names) for place, names in reversed(list(enumerate(learned))) if names]


def _unlike_a_new_one(part: Estimator) -> list[str]:
    with suppress(Exception):
        new, other = attributes(made_anew(part)), attributes(made_anew(part))
        given = constructor_arguments(part)
        # A new part gets the default of an argument that is kept under another name, or not at all.
        is_alike = given.keys() == parameters(type(part)).keys()
        return [
            name
            for name, value in attributes(part).items()
            if name not in given
            and _may_be_learned(value)
            and (is_alike or (_is_bare(new.get(name)) and not _is_bare(value)))
            and fingerprint(value) != _print_of(new, name) == _print_of(other, name)
        ]
    return []


def _may_be_learned(value: object) -> bool:
    """A fit also changes a generator, or an unfitted estimator, that the user has put there."""
    held = estimators_in(value)
    return not isinstance(value, GENERATORS) and (not held or any(map(holds_a_fit, held)))


def _is_bare(value: object) -> bool:
    """As a constructor leaves what a fit is to fill, whatever its arguments."""
    if isinstance(value, np.ndarray):
        return bool((value == value.flat[:1]).all())
    return value is None or value is False or (type(value) in (int, float, list, dict, set) and not value)


def _changed_by_a_fit(fitted: FittedRound, place: int, names: list[str]) -> list[str]:
    """By one that finds them as they are in a new part."""
    parts: list[Estimator] = []
    before: dict[str, str] = {}

    def reset(estimator: Estimator) -> None:
        parts.append(own_parts(estimator)[place])
        _reset(place, names, estimator)
        before.update({name: _print_of(attributes(parts[0]), name) for name in names})

    again = fitted.again(Experiment([reset]))
    with process.exclusive, (again and again.model.code) or nullcontext():
        return [name for name, was in before.items() if _print_of(attributes(parts[0]), name) != was]


def _reset(place: int, names: Collection[str], estimator: Estimator) -> None:
    part = own_parts(estimator)[place]
    new = attributes(made_anew(part))
    for name in names:
        object.__delattr__(part, name)
        if name in new:
            object.__setattr__(part, name, new[name])


def _print_of(state: dict[str, object], name: str) -> str:
    return fingerprint(state[name]) if name in state else "absent"
