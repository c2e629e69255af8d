"""The checks that a round carries to a worker. Each raises a `FitError`."""

from __future__ import annotations

import multiprocessing
from collections.abc import Callable, Sequence
from functools import partial

from bbdsl.algorithms.checks import fixed_seeds, idle_fits, isolation, networks, settings
from bbdsl.algorithms.checks.earlier_fits import check_keeps_no_leftovers, check_starts_untrained
from bbdsl.algorithms.checks.fitted import FittedRound
from bbdsl.algorithms.checks.learned_parameters import check_parameters_are_not_learned
from bbdsl.algorithms.checks.memos import check_keeps_no_memo
from bbdsl.algorithms.checks.pointwise import check_pointwise
from bbdsl.algorithms.files.traceless import traceless
from bbdsl.algorithms.kinds import AS_A_ROUND

Check = Callable[[FittedRound], None]


def checks_for(reseeds: bool, has_moved: bool) -> tuple[Check, ...]:
    """Those of the round that confirms a run. A run that never moved may have its model from elsewhere."""
    checks = [
        settings.check_settings,
        settings.check_threads,
        settings.check_boosters_threads,
        check_keeps_no_memo,
        check_parameters_are_not_learned,
        check_keeps_no_leftovers,
        check_starts_untrained,
        networks.check_network_is_untrained,
        isolation.check_needs_no_labels,
        idle_fits.check_uses_labels,
        idle_fits.check_uses_no_server,
    ]
    if not has_moved:
        checks.append(idle_fits.check_uses_rows)
    if reseeds:
        checks += [fixed_seeds.check_draws_in_fit, fixed_seeds.check_uses_seed]
    # The first asks the round's own model, whose files a later fit may overwrite.
    return check_pointwise, partial(_at_many_points, checks)


def _at_many_points(checks: Sequence[Check], fitted: FittedRound) -> None:
    """At few points, two models may well agree."""
    widened = fitted.at_many_points()
    for check in checks:
        check(widened)


def run_checks(checks: tuple[Check, ...], fitted: FittedRound) -> None:
    files = fitted.learner.files
    fits = files.fits
    if fitted.model.files is not None and multiprocessing.active_children():
        fitted.model.files.has_pool = True
    with traceless(files):
        try:
            for check in checks:
                check(fitted)
        finally:
            # Compiled code may have saved an experiment's model, so a true one must come last.
            if files.fits > fits and fitted.learner.reach.has_unseen_files:
                fitted.again(AS_A_ROUND)
