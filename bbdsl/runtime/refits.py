"""Fits that are no part of a test: those of a diagnosis, and checks after a run."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

from bbdsl.algorithms.checks.variants import Variant
from bbdsl.algorithms.outputs import Predictions
from bbdsl.diagnostics.model import START
from bbdsl.rows import OWN_SEED, Rows
from bbdsl.runtime.fits import Backend, Fit, RoundError
from bbdsl.runtime.randomness import own_int_seed
from bbdsl.runtime.record import Used


class Refit(NamedTuple):
    """With no `seed`, the algorithm keeps the seeds that the user gave it."""

    data: Rows
    points: Rows
    seed: int | None = None
    variant: Variant | None = None


class Refits:
    def __init__(self, backend: Backend, seed: int, progress: Callable[[Used], None] | None = None) -> None:
        self._backend, self._own_seed, self._progress = backend, own_int_seed(seed), progress
        self.used = Used()
        # How many of the fits gave each of the algorithm's warnings.
        self.warnings = Counter[str]()

    def predict(self, refits: Sequence[Refit]) -> list[Predictions]:
        """Makes these fits side by side. Raises if one fails."""
        return [_predictions(fit) for fit in self.attempt(refits)]

    def attempt(self, refits: Sequence[Refit]) -> list[Fit]:
        """As `predict`, but each fit holds its own failure."""
        fits = [self._submit(refit) for refit in refits]
        for fit in fits:
            self._backend.wait(fit)
            self._backend.settled(fit)
            self.warnings.update(fit.warnings)
        if self._progress is not None:
            self._progress(self.used)
        return fits

    def _submit(self, refit: Refit) -> Fit:
        used, (data, points, seed, variant) = self.used, refit
        self.used = Used(used.fits + 1, used.train + len(data), used.eval + len(points))
        if seed is None:
            fit = Fit(self.used.fits, START, data, OWN_SEED, self._own_seed, points, own_seeds=True)
        else:
            fit = Fit(self.used.fits, START, data, 0.0, seed, points)
        fit.variant = variant
        self._backend.submit(fit)
        return fit


def _predictions(fit: Fit) -> Predictions:
    if isinstance(fit.result, BaseException):
        raise RoundError.of(fit.failure(fit.result)) from fit.result.__cause__
    assert fit.result is not None
    return fit.result
