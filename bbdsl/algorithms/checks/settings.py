"""Checks that fits start from the estimator that the user means: with all its settings, and untrained."""

from __future__ import annotations

from contextlib import AbstractContextManager, nullcontext, suppress
from itertools import chain

import numpy as np

from bbdsl.algorithms import process
from bbdsl.algorithms.checks.fitted import FittedRound
from bbdsl.algorithms.copying.identity import Survey, fingerprint
from bbdsl.algorithms.estimators.boosters import threads_problem
from bbdsl.algorithms.estimators.cloning import constructed_anew, constructor_arguments, parts_copied_whole
from bbdsl.algorithms.estimators.unlisted import Unlisted, Wiped
from bbdsl.algorithms.kinds import AS_A_ROUND, Adjustment, Experiment, Model
from bbdsl.errors import FitError
from bbdsl.foreign import Estimator


def check_settings(fitted: FittedRound) -> None:
    """Raises if the user's estimator had a setting that these predictions should have followed."""
    learner, model = fitted.learner, fitted.model
    settings = learner.lost_settings(model)
    if not settings or _is_always_same(fitted, [lost.put_back for lost in settings]):
        return
    unlisted = [lost for lost in settings if isinstance(lost, Unlisted)]
    wiped = [lost for lost in settings if isinstance(lost, Wiped)]
    if wiped and (not unlisted or _is_always_same(fitted, [lost.put_back for lost in unlisted])):
        part = wiped[0].path
        raise FitError(
            f"This {learner.name} comes with {f'its {part}' if part else 'weights'} already fitted. bbdsl "
            "makes that anew, but your own fit would use it, and predict otherwise. If it is pretrained on "
            "other rows, give a function fit(X, y, seed) that loads it and fits. If not, give it unfitted."
        )
    names = ", ".join(f"{lost.path}.{lost.name}".lstrip(".") for lost in unlisted)
    raise FitError(
        f"This {learner.name} had to be made anew, and so lost what get_params does not list ({names}), "
        "which changes its predictions. Give it unfitted, with all its parameters already set."
    )


def check_threads(fitted: FittedRound) -> None:
    """Fits get one thread, but the user's own code may also take that count for a setting."""
    learner = fitted.learner
    may_count_cores = not learner.is_sealed and (learner.is_program or learner.reach.may_use_joblib)
    if not (learner.thread_counts or may_count_cores):
        return
    with _jobs_on_copies() if learner.traits.may_share_changed_rows else nullcontext():
        threaded = fitted.again(Experiment(keeps_threads=True))
    if threaded is None and learner.thread_counts:
        raise FitError(
            f"Each fit of {learner.name} gets one thread. It could not be compared with its own "
            f"{learner.thread_counts[0]}, with which it failed. Set that count to 1, also in the model that "
            "you ship."
        )
    if threaded is None or not threaded.differs_from(fitted):
        return
    # Sums that threads share out are rounded in another way.
    if not np.allclose(threaded.predictions, fitted.predictions, rtol=0, atol=learner.negligible):
        count = f"its own {learner.thread_counts[0]}" if learner.thread_counts else "two cores"
        raise FitError(
            f"Each fit of {learner.name} gets one thread, but it predicts otherwise with {count}. Give what "
            "that count decides, such as the number of shards, a fixed value of its own, give each job a "
            "seed, and let no step change its input in place."
        )


def check_boosters_threads(fitted: FittedRound) -> None:
    """For a booster that the user's code makes inside its fit."""
    model = fitted.model
    if model.code is not None and fitted.learner.reach.uses_a_booster:
        for made in Survey(model.fitted).library_models():
            if problem := threads_problem(made, model.own_seeds):
                raise FitError(problem)


def _jobs_on_copies() -> AbstractContextManager[object]:
    from joblib import parallel_config

    from bbdsl.algorithms.checks.copied_jobs import CopiedJobs

    config: AbstractContextManager[object] = parallel_config(backend=CopiedJobs())
    return config


def check_starts_untrained(fitted: FittedRound) -> None:
    """Raises if each fit goes on from an earlier one, which no attribute's name gave away."""
    learner, model = fitted.learner, fitted.model
    start = learner.starting_model(model.rows)
    if start is None:
        return
    # A setting made by hand looks like a fit too, but does not let it predict.
    is_fitted = learner.traits.starts_fitted and fitted.squared_error_of(start) < np.inf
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
    if not (forgets and (is_formula or _is_always_same(fitted, [_construct_anew]))):
        raise FitError(
            f"This {learner.name} is trained already, and each fit goes on from there, so it still knows the "
            "rows that are dropped. Give it unfitted. If it starts from pretrained weights on purpose, give "
            "a function fit(X, y, seed) that loads them and fits."
        )


def _is_always_same(fitted: FittedRound, adjustments: list[Adjustment]) -> bool:
    """On parts of the rows too. On nearly the same rows, a remembered choice would often be made again."""
    smaller = [fitted.model.rows[first::step] for step in (2, 3) for first in range(step)]
    rounds = chain([fitted], (fitted.again(AS_A_ROUND, rows) for rows in smaller))
    return all(some.is_same_after(Experiment(adjustments)) for some in rounds if some is not None)


def _is_as_constructed(start: Model) -> bool:
    """From arguments that hold no model, so that nothing can have trained it."""
    with suppress(Exception), process.exclusive, start.code or nullcontext():
        given = Survey(constructor_arguments(start.fitted))
        is_plain_data = not (given.weights or given.has_own_code)
        return is_plain_data and fingerprint(constructed_anew(start.fitted)) == fingerprint(start.fitted)
    return False


def _construct_anew(estimator: Estimator) -> None:
    parts: list[object] = parts_copied_whole(estimator) or [estimator]
    for part in parts:
        new = vars(constructed_anew(part))
        vars(part).clear()
        vars(part).update(new)
