"""For a claim about new seeds: finds randomness that they do not reach."""

from __future__ import annotations

from collections.abc import Set
from numbers import Real

from attrs import evolve

from bbdsl.algorithms import process
from bbdsl.algorithms.checks.fitted import FittedRound
from bbdsl.algorithms.checks.idle_fits import every_other_twice, library_models_in
from bbdsl.algorithms.copying.identity import fingerprint
from bbdsl.algorithms.estimators.boosters import settings_of
from bbdsl.algorithms.estimators.cloning import arrays_of, draws_when_made
from bbdsl.algorithms.estimators.parts import BOOSTERS, estimators_in, is_estimator, is_seed_name, libraries
from bbdsl.algorithms.estimators.slots import Parts
from bbdsl.algorithms.installed import is_library
from bbdsl.algorithms.kinds import AS_A_ROUND, Experiment, name_of
from bbdsl.errors import FitError
from bbdsl.foreign import Estimator

# A seed that is drawn from a few numbers may be the same in two fits by chance.
_OTHER_SEEDS = 3
_PASS_IT_ON = "Pass on the seed that the fit is called with, or give the estimator itself, unfitted."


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
    models = library_models_in(fitted.model)
    fixed = _seeds_of(models)
    for draw in range(_OTHER_SEEDS):
        if fixed:
            fixed &= _seeds_in_another_fit(fitted, set(map(fingerprint, models)), draw)
    if fixed:
        name, setting = min(fixed)
        cause = f"since {learner.name} always sets {setting}" if setting else "which then uses a fixed one"
        raise FitError(f"New seeds never reach the {name}, {cause}. {_PASS_IT_ON}")


def _seeds_in_another_fit(fitted: FittedRound, known: Set[str], draw: int) -> set[tuple[str, str]]:
    """With another seed. A model that other rows leave as it is `known` to be was trained elsewhere."""
    model = fitted.model
    seed = process.derive(model.seed, f"other seed {draw}")
    reseeded = evolve(fitted, model=evolve(model, seed=seed, own_seeds=False))
    if (other := reseeded.again(AS_A_ROUND, every_other_twice(model.rows))) is None:
        return _seeds_of(library_models_in(fitted.learner.fit(model.rows, seed)))
    return _seeds_of([held for held in library_models_in(other.model) if fingerprint(held) not in known])


def _seeds_of(models: list[Estimator]) -> set[tuple[str, str]]:
    """Each with its model's name. A booster that has none ignores the global generators, so it gets ""."""
    found = set()
    for model in models:
        settings = settings_of(model)
        seeds = {name: seed for name, seed in settings.items() if is_seed_name(name) and seed is not None}
        if settings and not seeds and libraries(model) & BOOSTERS:
            found.add((name_of(model), ""))
        numbers = [f"{name}={seed}" for name, seed in seeds.items() if isinstance(seed, Real | str)]
        found |= {(name_of(model), number) for number in numbers}
    return found
