"""Sets of seeds in which an adversary can hide."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

from attrs import frozen

from bbdsl.algorithms.process import SEED_LIMIT
from bbdsl.audit import standalone
from bbdsl.audit.adversary import Recipe
from bbdsl.audit.hints import Hints

_THRESHOLDS = 3


class Hiding(NamedTuple):
    """A set of seeds, or of a table's changes, and its chance."""

    when: str
    trigger: Recipe
    chance: float


@frozen
class SeedPlace:
    """Where a run of seeds starts or, if it `ends` there, ends."""

    name: str
    when: str
    mark: float = 0.0
    ends: bool = False

    def holding(self, mass: float, spared: frozenset[int]) -> Hiding:
        """A run of seeds with at least this mass, less the `spared`: those that a script always uses."""
        count = min(SEED_LIMIT, math.ceil(mass * SEED_LIMIT) + len(spared))
        start = (int(self.mark * SEED_LIMIT) - (count if self.ends else 0)) % SEED_LIMIT
        inside = sorted(seed for seed in spared if (seed - start) % SEED_LIMIT < count)
        trigger = Recipe(standalone.seed_in_set, start=start, count=count, spared=inside)
        return Hiding(self.when, trigger, (count - len(inside)) / SEED_LIMIT)


LOW_SEEDS = SeedPlace("rare_seed", "the seed falls in a small set (Lemma 1)")


def other_places(hints: Hints) -> Iterator[SeedPlace]:
    yield SeedPlace("high_seed", "the seed is one of the largest", 1.0, ends=True)
    for mark in hints.seed_thresholds[:_THRESHOLDS]:
        yield SeedPlace(f"seed above {mark:g}", f"the seed is just above {mark:g}", mark)
        yield SeedPlace(f"seed below {mark:g}", f"the seed is just below {mark:g}", mark, ends=True)
