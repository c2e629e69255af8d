"""Checks that fits start from the estimator that the user means, with all its settings."""

from __future__ import annotations

from contextlib import AbstractContextManager, nullcontext

import numpy as np

from bbdsl.algorithms.checks.fitted import FittedRound
from bbdsl.algorithms.copying.identity import Survey
from bbdsl.algorithms.estimators.boosters import threads_problem
from bbdsl.algorithms.estimators.unlisted import Unlisted, Wiped
from bbdsl.algorithms.kinds import Experiment
from bbdsl.errors import FitError


def check_settings(fitted: FittedRound) -> None:
    """Raises if the user's estimator had a setting that these predictions should have followed."""
    learner, model = fitted.learner, fitted.model
    settings = learner.lost_settings(model)
    if not settings or fitted.is_always_same_after([lost.put_back for lost in settings]):
        return
    unlisted = [lost for lost in settings if isinstance(lost, Unlisted)]
    wiped = [lost for lost in settings if isinstance(lost, Wiped)]
    if wiped and (not unlisted or fitted.is_always_same_after([lost.put_back for lost in unlisted])):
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
