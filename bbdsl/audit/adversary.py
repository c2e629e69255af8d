"""One adversary, as plain values: they build it for a run, and are written out for a witness."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from typing import Any

from attrs import asdict, field, frozen

from bbdsl.audit import parts

Record = tuple[Any, ...]


@frozen
class Law:
    """The arguments of `parts.Values`."""

    common: tuple[Record, ...]
    rare: Record
    key: int = 0
    spread: float = 0.0
    levels: int = 1
    names: tuple[str, ...] = ()

    @property
    def has_rare(self) -> bool:
        """False in a space of one value."""
        return self.rare not in self.common

    @property
    def distinct(self) -> float:
        """The number of equally likely keys that a common row can have."""
        return len(self.common) * ((self.levels or math.inf) if self.spread else 1)


@frozen
class Adversary:
    """An algorithm and a distribution whose true instability δ* is known."""

    name: str
    description: str
    instability: float
    x: Law
    y: Law
    mass: float
    # A function of `parts`, and its arguments after the population.
    trigger: Callable[..., Any]
    settings: Mapping[str, Any] = field(hash=False)
    n: int
    heights: tuple[float, float, float, float]
    base: float = 0.0
    attributes: tuple[str, ...] = ()

    def population(self) -> parts.Population:
        """The generator of its data: `population(rng, size)` gives X and y."""
        return parts.Population(parts.Values(**asdict(self.x)), parts.Values(**asdict(self.y)), self.mass)

    def algorithm(self) -> Callable[..., Any]:
        """Its function `fit(X, y, seed)`."""
        fit = parts.jumping(self.trigger(self.population(), **self.settings), self.n, self.heights, self.base)
        return parts.with_attributes(fit, self.attributes, len(self.x.rare)) if self.attributes else fit
