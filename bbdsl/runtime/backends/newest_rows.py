"""Refuses to certify a fit that leans on its newest row, where the rows carry dates in their index.

A trial drops a random row. That is seldom the newest, so a fit that orders its rows by date would pass
although each new row moves it. This check can only withhold a certificate, so it spends no α.
"""

from __future__ import annotations

import math

import numpy as np

from bbdsl.claims.claim import Claim
from bbdsl.errors import RunError
from bbdsl.runtime.fits import Backend, Fit
from bbdsl.runtime.refits import Refit, Refits
from bbdsl.stats.evidence.binomial import binomial_cdf

_FEWEST_REFITS, _MOST_REFITS = 15, 100
# Moves are too many for δ once their chance under it is below this.
_BY_CHANCE = 0.002


class NewestRows:
    """Keeps some full fits of a run, to make each again without its newest rows."""

    def __init__(self, claim: Claim) -> None:
        self._claim = claim
        self._fits: list[Fit] = []

    def add(self, full: Fit) -> None:
        if len(self._fits) == _MOST_REFITS or len(full.data) != self._claim.n or not len(full.points):
            return
        # The pairs of one trial share their rows, and so their newest.
        if not self._fits or not np.isin(full.data.index, self._fits[-1].data.index).any():
            self._fits.append(full)

    def check(self, backend: Backend, epsilon: float) -> None:
        claim, learner, refits = self._claim, backend.learner, Refits(backend, seed=0)
        delta, moved = float(claim.delta), 0.0
        for count, full in enumerate(self._fits, 1):
            older = full.data[np.sort(learner.dataset.by_date(full.data)[: claim.refit_rows])]
            (after,) = refits.predict([Refit(older, full.points, full.int_seed)])
            assert isinstance(full.result, np.ndarray)
            distances = claim.measure.distances(full.result, after, learner.output)
            moved += float(np.mean(distances > epsilon))
            if 1 - binomial_cdf(math.floor(moved) - 1, count, delta) < _BY_CHANCE:
                raise RunError(
                    f"{learner.name} cannot be certified: it passes when the dropped row is a random one, "
                    f"but dropping the newest by the dates in the index moved {moved / count:.0%} of its "
                    f"predictions, in {count} refits. Claim a larger ε, or let the newest rows weigh less. "
                    "If a random row is what you mean, put the dates in a column."
                )
            if count >= _FEWEST_REFITS and moved <= delta * count:
                return
