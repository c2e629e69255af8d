"""The checks, by the names under which a round carries them to a worker. Each raises a `FitError`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Literal

from bbdsl.algorithms.checks import idle_fits, isolation, settings
from bbdsl.algorithms.checks.fitted import FittedRound
from bbdsl.algorithms.checks.pointwise import check_pointwise
from bbdsl.algorithms.files.traceless import traceless
from bbdsl.algorithms.kinds import AS_A_ROUND

Check = Literal[
    "settings", "untrained", "isolation", "labels", "server", "rows", "draws", "seed", "pointwise"
]
_CHECKS: dict[Check, Callable[[FittedRound], None]] = {
    "settings": settings.check_settings,
    "untrained": settings.check_starts_untrained,
    "isolation": isolation.check_needs_no_labels,
    "labels": idle_fits.check_uses_labels,
    "server": idle_fits.check_uses_no_server,
    "rows": idle_fits.check_uses_rows,
    "draws": idle_fits.check_draws_in_fit,
    "seed": idle_fits.check_uses_seed,
    "pointwise": check_pointwise,
}


def checks_for(reseeds: bool, has_moved: bool) -> tuple[Check, ...]:
    """Those of the round that confirms a run. A run that never moved may have its model from elsewhere."""
    # The first asks the round's own model, whose files a later fit may overwrite.
    checks: list[Check] = ["pointwise", "settings", "untrained", "isolation", "labels", "server"]
    if not has_moved:
        checks.append("rows")
    if reseeds:
        checks += ["draws"] if has_moved else ["draws", "seed"]
    return tuple(checks)


def run_checks(checks: tuple[Check, ...], fitted: FittedRound) -> None:
    files = fitted.learner.files
    fits = files.fits
    with traceless() as traces:
        try:
            for check in checks:
                _CHECKS[check](fitted)
        finally:
            # An experiment may have saved its model, so a true one must come last.
            if files.fits > fits and (traces.has_changed_a_file or fitted.learner.has_unseen_files):
                fitted.again(AS_A_ROUND)
