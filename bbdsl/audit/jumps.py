"""Pairs of predictions that the claim's measure counts as a move."""

from __future__ import annotations

from collections.abc import Iterator
from typing import cast

import numpy as np
from attrs import AttrsInstance, astuple, frozen

from bbdsl.claims.claim import Claim

_TINY = 1e-100


@frozen
class Jump:
    """What the full fit and the refit predict. `how` ends the sentence "The prediction jumps ..."."""

    name: str
    how: str
    full: float
    refit: float

    def distance(self, claim: Claim) -> float:
        return float(claim.measure.distances(np.array([self.full]), np.array([self.refit]), "values")[0])

    def directions(self, claim: Claim) -> int:
        """2 if it is also a move when the two fits change places, and otherwise 1."""
        return 2 if Jump("", "", self.refit, self.full).distance(claim) > claim.epsilon else 1


def jumps_for(claim: Claim) -> list[Jump]:
    """The first is a move by as little as will count. The others catch a hand-written distance."""
    if not claim.measure.pointwise:
        # Among scores of 0, these points go from the top to the bottom.
        return [Jump("sinks", "from the top of the ranking to the bottom", _TINY, -_TINY)]
    jumps = [jump for jump in _candidates(claim) if jump.distance(claim) > claim.epsilon]
    return sorted(jumps, key=lambda jump: jump.distance(claim) > claim.epsilon * (1 + 1e-6) + _TINY)


def _candidates(claim: Claim) -> Iterator[Jump]:
    # A pointwise measure's argument, if it has one, is a cut-off.
    for cutoff in astuple(cast(AttrsInstance, claim.measure)):
        near = 1e-9 * max(1.0, abs(cutoff))
        sides = {"above": cutoff + near, "below": cutoff - near, "on": cutoff}
        for start, end in (("above", "below"), ("below", "above"), ("above", "on"), ("on", "below")):
            yield Jump(f"{start}_to_{end}", f"from {start} the cut-off to {end} it", sides[start], sides[end])
    over, scale = max(claim.epsilon * (1 + 1e-9), _TINY), max(claim.epsilon, 1.0)
    yield Jump("jumps_up", "by just over ε", over, 0.0)
    yield Jump("jumps_down", "down", -over, 0.0)
    large = 1e6 * scale
    yield Jump("jumps_far", "by far more than ε", large, 0.0)
    larger = large + claim.epsilon + 1e-6 * scale
    yield Jump("large_predictions", "by a tiny share of its value", larger, large)
    yield Jump("grows_by_a_share", "by just over ε times its value", 1e-6, 1e-6 * (1 + over))
    yield Jump("shrinks_by_a_share", "down by just over ε times its value", 1e-6, 1e-6 * (1 - over))
    yield Jump("leaves_zero", "from 0 to almost 0", 0.0, _TINY)
