"""The checks, by the names under which a round carries them to a worker. Each raises a `FitError`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Literal

from bbdsl.algorithms.checks import idle_fits
from bbdsl.algorithms.checks.fitted import FittedRound
from bbdsl.algorithms.checks.pointwise import check_pointwise
from bbdsl.algorithms.checks.settings import check_settings

Check = Literal["settings", "server", "rows", "seed", "pointwise"]
CHECKS: dict[Check, Callable[[FittedRound], None]] = {
    "settings": check_settings,
    "server": idle_fits.check_uses_no_server,
    "rows": idle_fits.check_uses_rows,
    "seed": idle_fits.check_uses_seed,
    "pointwise": check_pointwise,
}
