"""One adversary, as plain values: they build it for a run, and are written out for a witness."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
from attrs import field, frozen

from bbdsl.audit import standalone

# For a claim about a table, the seed that the adversary's user gave it.
OWN_SEED = 1_234_567_890


@frozen
class Recipe:
    """A call of something in `standalone`. Its arguments are literals, or further recipes."""

    make: Callable[..., object]
    arguments: Mapping[str, object] = field(hash=False)

    @classmethod
    def of(cls, make: Callable[..., object], /, **arguments: object) -> Recipe:
        return cls(make, arguments)

    def build(self) -> Any:
        built = {
            name: value.build() if isinstance(value, Recipe) else value
            for name, value in self.arguments.items()
        }
        return self.make(**built)

    def ingredients(self) -> Iterator[Callable[..., object]]:
        for value in self.arguments.values():
            if isinstance(value, Recipe):
                yield from value.ingredients()
        yield self.make


@frozen
class Adversary:
    """An algorithm and its data, whose true instability δ* is known."""

    name: str
    description: str
    instability: float
    data: Recipe
    fit: Recipe

    def population(self) -> Callable[[np.random.Generator, int], tuple[np.ndarray, np.ndarray]]:
        """Its `generate(rng, size)`, which gives X and y. For a claim about a table, always the same ones."""
        return self.data.build()

    def algorithm(self) -> standalone.Algorithm:
        """Its function `fit(X, y, seed)`."""
        return self.fit.build()


def showing_attributes(fit: Recipe, names: tuple[str, ...], width: int) -> Recipe:
    """For a script that reads these attributes of its models."""
    return Recipe.of(standalone.with_attributes, plain=fit, names=names, width=width) if names else fit


def just_above(delta: float) -> float:
    """As near to δ as rounding allows, since that is where most tests are weakest."""
    return min(1.0, delta + max(1e-4 * delta * (1 - delta), 1e-8))


def higher_levels(target: float) -> list[float]:
    """Larger instabilities, for rules that certify more often as δ* grows."""
    return [target + (1 - target) * part for part in (0.1, 0.3, 0.6, 1)]
