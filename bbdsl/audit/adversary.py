"""One adversary, as plain values: they build it for a run, and are written out for a witness."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from attrs import frozen

from bbdsl.audit import standalone

# For a claim about a table, the seed that the adversary's user gave it.
OWN_SEED = 1_234_567_890


class Recipe(partial[Any]):
    """A call of something in `standalone`. Its keywords are literals, or further recipes."""

    def build(self) -> Any:
        built = {name: value.build() for name, value in self.keywords.items() if isinstance(value, Recipe)}
        return self(**built)

    def ingredients(self) -> Iterator[Callable[..., object]]:
        for value in self.keywords.values():
            if isinstance(value, Recipe):
                yield from value.ingredients()
        yield self.func


@frozen
class Adversary:
    """An algorithm and its data, whose true instability δ* is known."""

    name: str
    description: str
    instability: float
    # It builds `generate(rng, size)`, which gives X and y. For a claim about a table, always the same ones.
    data: Recipe
    # It builds `fit(X, y, seed)`.
    fit: Recipe


def showing_attributes(fit: Recipe, names: tuple[str, ...], width: int) -> Recipe:
    """For a script that reads these attributes of its models."""
    return Recipe(standalone.with_attributes, plain=fit, names=names, width=width) if names else fit


def just_above(delta: float) -> float:
    """As near to δ as rounding allows, since that is where most tests are weakest."""
    return min(1.0, delta + max(1e-4 * delta * (1 - delta), 1e-8))


def higher_levels(target: float) -> list[float]:
    """Larger instabilities, for rules that certify more often as δ* grows."""
    return [target + (1 - target) * part for part in (0.1, 0.3, 0.6, 1)]
