"""For a claim about new seeds: finds randomness that they do not reach."""

from __future__ import annotations

from collections.abc import Set
from itertools import chain
from numbers import Real
from typing import NamedTuple

from attrs import evolve

from bbdsl.algorithms import process
from bbdsl.algorithms.checks.fitted import FittedRound
from bbdsl.algorithms.checks.idle_fits import every_other_twice
from bbdsl.algorithms.copying.identity import Survey, fingerprint, is_model_class
from bbdsl.algorithms.estimators.boosters import grids_of, settings_of
from bbdsl.algorithms.estimators.cloning import arrays_of, draws_when_made
from bbdsl.algorithms.estimators.parts import (
    BOOSTERS,
    GENERATORS,
    estimators_in,
    is_estimator,
    is_frozen,
    is_known,
    is_seed_name,
    libraries,
)
from bbdsl.algorithms.estimators.slots import Parts
from bbdsl.algorithms.installed import is_library
from bbdsl.algorithms.kinds import AS_A_ROUND, Experiment, Model, name_of
from bbdsl.errors import FitError
from bbdsl.foreign import Estimator

# A seed that is drawn from a few numbers may be the same in two fits by chance.
_OTHER_SEEDS = 3
_PASS_IT_ON = "Pass on the seed that the fit is called with, or give the estimator itself, unfitted."


class _Seed(NamedTuple):
    part: str
    # Empty for a booster that has none, and so ignores the global generators.
    name: str = ""
    value: str = ""


def check_draws_in_fit(fitted: FittedRound) -> None:
    """For a claim about new seeds, which may reach the batches of a network and not its first weights."""
    learner = fitted.learner
    if learner.holds_network:
        raise FitError(
            f"{learner.name} holds a network whose first weights were drawn before the run, where new seeds "
            "do not reach them. Make the network inside the fit, or give the estimator's class. Freeze a "
            "pretrained one with requires_grad_(False) or `trainable = False`, or load it inside the fit."
        )
    start, drawn = None if learner.traits.is_a_factory else learner.starting_model(fitted.model.rows), []
    if start is not None and start.code is not None:
        with process.exclusive, start.code:
            drawn = [name_of(part) for part in _seeded_parts(start.fitted) if _may_have_drawn(part)]
    elif learner.traits.is_a_factory and (first := _drawn_when_made(fitted, fitted.model.seed)):
        drawn = [name for name, _ in first & _drawn_when_made(fitted, fitted.model.seed ^ 1)]
    if drawn:
        raise FitError(
            f"The constructor of {min(drawn)} drew its numbers where new seeds do not reach them. Draw them "
            "in `fit`, or give a function that takes `seed` and passes it to that constructor."
        )


def _seeded_parts(estimator: Estimator) -> list[Estimator]:
    """With the objects that have a seed but no `fit`, as a network that a trainer holds."""
    holders = [slot.holder for slot in Parts(estimator).slots if not is_estimator(slot.holder)]
    own = [holder for holder in holders if not is_library(type(holder).__module__)]
    return [*estimators_in(estimator), *own]


def _may_have_drawn(part: Estimator) -> bool:
    draws = draws_when_made(part)
    return bool(arrays_of(part)) and is_estimator(part) if draws is None else draws


def _drawn_when_made(fitted: FittedRound, seed: int) -> set[tuple[str, str]]:
    """The parts of a factory's product whose constructors draw, each with a fingerprint of its numbers."""
    found: set[tuple[str, str]] = set()

    def note(estimator: Estimator) -> None:
        for part in _seeded_parts(estimator):
            if draws_when_made(part) and arrays_of(part):
                found.add((name_of(part), fingerprint(arrays_of(part))))

    evolve(fitted, model=evolve(fitted.model, seed=seed)).again(Experiment([note]))
    return found


def check_uses_seed(fitted: FittedRound) -> None:
    """Each model that a fit trains must get it. One that does would hide another that does not."""
    learner = fitted.learner
    if "{seed}" in learner.not_given:
        raise FitError(
            f"The arguments of {learner.name} have no {{seed}}, so a certificate about new seeds would say "
            "nothing. Add it, and seed the program with it."
        )
    parts = _library_parts(fitted.model)
    chosen = _chosen_seeds(parts)
    fixed = {seed for seed in _seeds_of(parts) if not seed.name or seed.value in chosen}
    known = set(map(fingerprint, _maybe_pretrained(fitted, parts))) if fixed else set()
    for draw in range(_OTHER_SEEDS):
        if fixed:
            fixed &= _seeds_in_another_fit(fitted, known, draw)
    if fixed:
        part, name, value = max(fixed)
        cause = f"since {learner.name} always sets {name}={value}" if name else "which then uses a fixed one"
        raise FitError(f"New seeds never reach the {part}, {cause}. {_PASS_IT_ON}")


def _library_parts(model: Model) -> list[Estimator]:
    """With transformers, which may draw too."""
    return [] if model.code is None else Survey(model.fitted).library_models(with_transformers=True)


def _maybe_pretrained(fitted: FittedRound, parts: list[Estimator]) -> list[Estimator]:
    """Random features are the same for all rows too, so a transformer needs a source to count."""
    watch = fitted.model.watch
    has_a_source = fitted.learner.frozen_parts or (
        watch is not None and watch.use.inputs and watch.unpickled()
    )
    return [part for part in parts if has_a_source or is_model_class(type(part))]


def _chosen_seeds(parts: list[Estimator]) -> set[str]:
    """Those that the user's code has set. A library may fix the seed of a part that it makes itself."""
    inner = {id(held) for part in parts for held in Survey(part).library_models() if held is not part}
    # A search's grid may have set those of its winner.
    inner -= {id(vars(part).get("best_estimator_")) for part in parts if is_known(part)}
    given = (held for part in parts if id(part) not in inner for held in [part, *estimators_in(part)])
    return {
        _spelled(value) for part in given for name, value in settings_of(part).items() if is_seed_name(name)
    }


def _spelled(seed: object) -> str:
    """A generator that is made from a fixed seed is left in the same state by each fit."""
    return f"<generator {fingerprint(seed)[:8]}>" if isinstance(seed, GENERATORS) else str(seed)


def _seeds_in_another_fit(fitted: FittedRound, known: Set[str], draw: int) -> set[_Seed]:
    """With another seed. A part that other rows leave as it is `known` to be is not trained by the fit."""
    model = fitted.model
    seed = process.derive(model.seed, f"other seed {draw}")
    reseeded = evolve(fitted, model=evolve(model, seed=seed, own_seeds=False))
    if (other := reseeded.again(AS_A_ROUND, every_other_twice(model.rows))) is None:
        return _seeds_of(_library_parts(fitted.learner.fit(model.rows, seed)))
    return _seeds_of([part for part in _library_parts(other.model) if fingerprint(part) not in known])


def _seeds_of(parts: list[Estimator]) -> set[_Seed]:
    found = set()
    for part in chain.from_iterable(map(_with_its_steps, parts)):
        own = _own_settings(part)
        seeds = {name: value for name, value in own.items() if is_seed_name(name) and value is not None}
        if own and not seeds and libraries(part) & BOOSTERS:
            found.add(_Seed(name_of(part)))
        for name, value in seeds.items():
            if isinstance(value, (Real, str, *GENERATORS)):
                found.add(_Seed(name_of(part), name, _spelled(value)))
    return found


def _with_its_steps(part: Estimator) -> list[Estimator]:
    """A search, or an ensemble with a seed of its own, may replace the seeds of its members."""
    own = _own_settings(part)
    if is_frozen(part) or grids_of(part) or any(map(is_seed_name, own)):
        return [part]
    return [part, *chain.from_iterable(map(_with_its_steps, filter(is_estimator, own.values())))]


def _own_settings(part: Estimator) -> dict[str, object]:
    return {name: value for name, value in settings_of(part).items() if "__" not in name}
