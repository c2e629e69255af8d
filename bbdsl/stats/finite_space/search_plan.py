"""Which synthetic training sets a search of a small space fits, and what their results must show.

Given the counts c of each (x, y) cell among n rows, the chance g(c, x) of a move over order and seed does
not depend on P, and δ*(P) = Σ w_c(P)·P_X(x)·g(c, x) with multinomial weights w. Each c gets enough pairs
that, for every P in the box, the estimate S(P) is a sum of independent terms in [0, b] with mean δ*(P).
If δ* > δ, then S at the true P is at most `limit` with chance at most level / 2 (Chernoff), and the true
P is outside the box with chance at most level / 2.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
from attrs import frozen
from scipy.optimize import brentq

from bbdsl.stats.finite_space import multinomial
from bbdsl.stats.finite_space.multinomial import ChanceBox, Counts, Reals

# With b this many times below δ / log(2 / level), the limit is about δ / 2. Finer terms only cost fits.
_FINEST = 7


@frozen(eq=False)
class SearchPlan:
    """Pair i trains on the counts `cases[order[i]]`. A cell is x · y_count + y."""

    cases: Counts
    pairs: Counts
    order: Counts
    box: ChanceBox
    y_count: int
    limit: float
    # At the box's centre: each pair's weight, and the chance of each x.
    central_weights: Reals
    central_x: Reals

    @classmethod
    def of(
        cls, n: int, y_count: int, seen: Sequence[int], most_pairs: int, level: float, delta: float
    ) -> SearchPlan | None:
        """`seen` counts the surveyed rows in each cell. None if so few pairs could never reject."""
        box = ChanceBox.around(np.array(seen), level / 2)
        cases = multinomial.compositions(n, len(seen))
        largest, log_level = multinomial.largest_chances(cases, box), math.log(2 / level)

        def pairs_at(term: float) -> Counts:
            return np.maximum(1, np.ceil(largest / term)).astype(np.int64)

        term = delta / log_level / _FINEST
        while pairs_at(term).sum() > most_pairs:
            term *= 1.02
            if term * log_level >= delta * (1 - 1e-6):
                return None
        limit = brentq(
            lambda t: delta - t + t * math.log(t / delta) - term * log_level,
            delta * 1e-12,
            delta,
            xtol=1e-300,
        )
        pairs, centre = pairs_at(term), box.centre
        weights = multinomial.chances(cases, centre)
        # The likeliest cases come first, so that an unstable algorithm shows early.
        likeliest = np.argsort(-weights.round(12), kind="stable")
        order = np.repeat(likeliest, pairs[likeliest])
        return cls(
            cases,
            pairs,
            order,
            box,
            y_count,
            limit * (1 - 1e-9),
            weights / pairs,
            centre.reshape(-1, y_count).sum(axis=1),
        )

    def central_term(self, pair: int, moved: Sequence[bool]) -> float:
        return float(self.central_weights[self.order[pair]] * (self.central_x @ np.array(moved)))

    def passes(self, moved: bytes) -> bool:
        """Whether S is at most the limit throughout the box, given whether each pair moved at each x."""
        cells = self.cases.shape[1]
        by_cell = np.frombuffer(moved, bool).reshape(len(self.order), -1).repeat(self.y_count, axis=1)
        # w_c(P)·P(cell) is a multinomial chance of n + 1 rows, up to the factor below.
        terms: dict[tuple[int, ...], float] = {}
        for case, moved_at in zip(self.order[::-1], by_cell[::-1], strict=True):
            for cell in np.flatnonzero(moved_at):
                counts = self.cases[case] + (np.arange(cells) == cell)
                key = tuple(counts.tolist())
                terms[key] = terms.get(key, 0.0) + counts[cell] / counts.sum() / self.pairs[case]
        if not terms:
            return True
        return multinomial.stays_below(
            np.array(list(terms)), np.array(list(terms.values())), self.box, self.limit
        )
