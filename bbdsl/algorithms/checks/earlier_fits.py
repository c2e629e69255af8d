"""Checks that fits do not go on from an earlier one, which no attribute's name gave away."""

from __future__ import annotations

from contextlib import nullcontext, suppress
from functools import partial

import numpy as np

from bbdsl.algorithms import process
from bbdsl.algorithms.checks.fitted import FittedRound
from bbdsl.algorithms.checks.leftovers import leftovers
from bbdsl.algorithms.checks.other_settings import ConfinedRound
from bbdsl.algorithms.copying.identity import Survey, fingerprint
from bbdsl.algorithms.estimators.cloning import (
    clone_of,
    constructed_anew,
    constructor_arguments,
    keeps_its_arguments,
    made_anew,
)
from bbdsl.algorithms.estimators.parts import (
    attributes,
    estimators_in,
    holds_a_fit,
    is_known,
    own_parts,
    slots_of,
)
from bbdsl.algorithms.kinds import Experiment, Model, name_of
from bbdsl.errors import FitError
from bbdsl.foreign import Estimator


def seems_fitted(fitted: FittedRound) -> bool:
    """A plain setting made by hand, such as `model.verbose = True`, is no sign of that."""
    return fitted.learner.traits.is_filled or _is_fitted(fitted)


def _is_fitted(fitted: FittedRound) -> bool:
    return fitted.learner.traits.was_fitted or bool(leftovers(fitted))


def for_other_settings(fitted: FittedRound) -> ConfinedRound:
    return ConfinedRound.of(fitted, _is_fitted(fitted))


def check_keeps_no_leftovers(fitted: FittedRound) -> None:
    if (resets := leftovers(fitted)) and not fitted.is_always_same_after(resets):
        raise _trained_already(fitted)


def check_starts_untrained(fitted: FittedRound) -> None:
    """For what no new part can be compared with, as a network among the arguments."""
    learner, model = fitted.learner, fitted.model
    start = learner.starting_model(model.rows)
    if start is None:
        return
    can_predict = not learner.traits.is_remade and fitted.squared_error_of(start) < np.inf
    is_fitted = can_predict and seems_fitted(fitted)
    if not (learner.traits.may_keep_a_fit or is_fitted or fitted.is_nearly_predicted_by(start)):
        return
    if _is_as_constructed(start):
        return

    def train_on_nonsense(estimator: Estimator) -> None:
        dataset = learner.dataset
        estimator.fit(dataset.features(model.rows), dataset.targets(model.rows[::-1]))

    # That alone misses a fit which converges. A new object alone misses a trained network among its
    # arguments, and lacks the settings of a fixed formula, which no fit changes.
    is_formula = fingerprint(start.fitted) == fingerprint(model.fitted)
    after_nonsense = fitted.again(Experiment([train_on_nonsense]))
    forgets = after_nonsense is None or not after_nonsense.differs_from(fitted)
    if forgets and (is_formula or _is_like_a_new_one(for_other_settings(fitted))):
        return
    with process.exclusive, start.code or nullcontext():
        unknown = [name_of(part) for part in own_parts(start.fitted) if not keeps_its_arguments(part)]
    if forgets and unknown:
        raise FitError(
            f"This {learner.name} is fitted already, and cannot be compared with a new one, since "
            f"{unknown[0]} does not keep its arguments under their own names. Give it unfitted."
        )
    raise _trained_already(fitted)


def _trained_already(fitted: FittedRound) -> FitError:
    return FitError(
        f"This {fitted.learner.name} is trained already, and each fit goes on from there, so it still knows "
        "the rows that are dropped. Give it unfitted. If it starts from pretrained weights on purpose, give "
        "a function fit(X, y, seed) that loads them and fits."
    )


def _is_as_constructed(start: Model) -> bool:
    """From arguments that hold no model, so that nothing can have trained it."""
    with suppress(Exception), process.exclusive, start.code or nullcontext():
        given = Survey(arguments := constructor_arguments(start.fitted))
        is_plain_data = not (
            given.weights or given.has_own_code or any(map(holds_a_fit, estimators_in(arguments)))
        )
        return is_plain_data and fingerprint(constructed_anew(start.fitted)) == fingerprint(start.fitted)
    return False


def _is_like_a_new_one(fitted: FittedRound) -> bool:
    """A new part gets the defaults of the arguments that it does not keep, unlike the user's own."""
    if fitted.is_always_same_after([_construct_anew]):
        return True
    as_set = partial(_construct_anew, keeps_inner_settings=True)
    return not _fit_chooses_inner_settings(fitted) and fitted.is_always_same_after([as_set])


def _fit_chooses_inner_settings(fitted: FittedRound) -> bool:
    """Then those of the user's part may come from its rows, and not from its arguments."""
    before: list[tuple[Estimator, str]] = []

    def settings(part: Estimator) -> str:
        return fingerprint([clone_of(held) for held in attributes(part).values() if is_known(held)])

    def note(estimator: Estimator) -> None:
        before.extend(
            (part, settings(part)) for part in own_parts(estimator) if not keeps_its_arguments(part)
        )

    if (again := fitted.again(Experiment([_construct_anew, note]))) is None:
        return False
    with process.exclusive, again.model.code or nullcontext():
        return any(settings(part) != was for part, was in before)


def _construct_anew(estimator: Estimator, keeps_inner_settings: bool = False) -> None:
    for part in reversed(own_parts(estimator)):
        old, new = _whole_state(part), _whole_state(made_anew(part))
        if keeps_inner_settings and not keeps_its_arguments(part):
            # Its arguments may have gone into a library's estimator.
            held = {name: value for name, value in old.items() if is_known(new.get(name))}
            new |= {name: clone_of(value) for name, value in held.items() if is_known(value)}
        getattr(part, "__dict__", {}).clear()
        for name in _slots(part):
            if name in old:
                object.__delattr__(part, name)
            if name in new:
                object.__setattr__(part, name, new.pop(name))
        getattr(part, "__dict__", {}).update(new)


def _whole_state(part: Estimator) -> dict[str, object]:
    """With the slots of a library's base class, in which pydantic keeps private attributes."""
    return attributes(part) | {name: getattr(part, name) for name in _slots(part) if hasattr(part, name)}


def _slots(part: Estimator) -> list[str]:
    return [name for cls in type(part).__mro__ for name in slots_of(cls) if name != "__dict__"]
