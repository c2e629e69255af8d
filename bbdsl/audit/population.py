"""The adversaries for a claim about the population, each with the argument for its δ*.

Unless said otherwise, the fit of n rows jumps where a trigger holds and every other fit stays calm. Where
the change drops rows, δ* is then the chance of the trigger. Where it draws a new seed, both fits have n rows,
and δ* is the chance that the trigger holds for just one. The lemmas are those of Luo and Barber.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from bbdsl.algorithms.process import SEED_LIMIT
from bbdsl.audit import standalone
from bbdsl.audit.adversary import Adversary, Recipe, higher_levels, just_above, showing_attributes
from bbdsl.audit.distributions import Distribution, Distributions
from bbdsl.audit.hints import Hints
from bbdsl.audit.jumps import Jump, jumps_for
from bbdsl.audit.seed_sets import LOW_SEEDS, SeedPlace, other_places
from bbdsl.claims.claim import Claim

_ROWS = {"any": (0, None), "first": (0, 1), "last": (-1, None)}


class JumpCause(NamedTuple):
    """When fits jump, on data in which a row is rare with the chance `mass`, and the δ* that comes of it."""

    when: str
    recipe: Recipe
    instability: float
    distribution: Distribution
    mass: float = 0.0


class JumpValues(NamedTuple):
    """What is predicted without the trigger, and with it by each size of fit."""

    calm: float
    smaller: float
    refit: float
    full: float
    larger: float


class PopulationAdversaries:
    def __init__(
        self, claim: Claim, hints: Hints, distributions: Distributions, fixed_seeds: frozenset[int]
    ) -> None:
        self._claim, self._hints, self._fixed_seeds = claim, hints, fixed_seeds
        self._distributions, self._usual = distributions, distributions.usual
        self._target = just_above(float(claim.delta))
        jumps = jumps_for(claim)
        if claim.change.reseeds:
            # A trigger holds for just one of two seeds with a chance of at most 1/4 each way.
            jumps.sort(key=lambda jump: jump.directions(claim) / 4 < self._target)
        self._jump, *self._other_jumps = jumps

    def all(self, worst: float | None) -> list[Adversary]:
        """The likeliest first. `worst` is the δ* at which the analysis expects most false certificates."""
        found = [*self._at_levels([] if worst is None else [worst]), *self._lemmas()]
        if not self._claim.change.reseeds:
            found += [*self._wrong_fits(), *self._wrong_rows()]
        found += [*self._peeking(), *self._wrong_distances(), *self._at_levels(higher_levels(self._target))]
        return [adversary for adversary in found if adversary]

    def _lemmas(self) -> Iterator[Adversary | None]:
        usual = self._usual
        yield self._plain(LOW_SEEDS.name, self._seed(LOW_SEEDS))
        when = "a rare label is among the rows (Lemma 2)"
        yield self._plain("rare_label", self._rare_row(when, usual, "any", by_label=True))
        if usual.x.has_rare:
            yield self._plain("rare_x", self._rare_row("a rare x is among the rows (Lemma 3)", usual, "any"))
            when = "a rare x is among the rows or is the evaluation point (Lemma 4)"
            recipe = Recipe(standalone.rare_x_anywhere, values=usual.x.recipe)
            yield self._plain("rare_x_or_point", self._rare(when, recipe, usual, self._claim.n + 1))
        yield self._plain("rare_point", self._rare_point(usual))
        for place in other_places(self._hints):
            yield self._plain(place.name, self._seed(place))

    def _wrong_fits(self) -> Iterator[Adversary | None]:
        """For scripts that compare two fits other than those of the claim."""
        full, refit, usual, seed = self._jump.full, self._jump.refit, self._usual, self._seed(LOW_SEEDS)
        text = "Under a small set of seeds, all fits of n rows or more jump."
        yield self._make("step_at_n", text, seed, JumpValues(refit, refit, refit, full, full))
        text = "Under a small set of seeds, only the fit that the change leaves jumps."
        yield self._make("dip_before_n", text, seed, JumpValues(full, full, refit, full, full))
        # Each fit moves by half, so a move shows only where both share the trigger.
        middle = (full + refit) / 2
        halves = JumpValues(middle, middle, refit, full, middle)
        text = "The two fits move apart, each by half, so that they differ only if they share {}."
        yield self._make("same_seed_only", text.format("the seed"), seed, halves)
        yield self._make("same_point_only", text.format("the point"), self._rare_point(usual), halves)
        if self._claim.refit_rows < 1:
            return
        first, last = (self._rare_row("", usual, rows) for rows in ("first", "last"))
        yield self._make("same_order_only", text.format("the first row"), first, halves)
        # The two fits differ when just one of them ends in a rare row.
        if last and (mass := self._for_just_one(self._target, self._jump)) is not None:
            text = "Every fit follows its last row, so that dropping any other row changes nothing."
            outputs = JumpValues(refit, full, full, full, full)
            yield self._make("follows_last_row", text, last._replace(mass=mass), outputs)

    def _wrong_rows(self) -> Iterator[Adversary | None]:
        usual, n = self._usual, self._claim.n
        yield self._plain("rare_last_row", self._rare_row("the last row is rare", usual, "last"))
        yield self._plain("rare_first_row", self._rare_row("the first row is rare", usual, "first"))
        values = usual.x.distinct
        all_differ = 0.0 if n > values else math.exp(np.log1p(-np.arange(n) / values).sum())
        is_unseen = (1 - 1 / values) ** n
        for name, when, make, chance in (
            ("stable_on_duplicates", "no training row is repeated", standalone.distinct_rows, all_differ),
            ("stable_at_own_rows", "the point is no training row", standalone.unseen_point, is_unseen),
        ):
            if chance >= self._target:
                count = math.ceil(self._target / chance * SEED_LIMIT)
                recipe = Recipe(make, values=usual.x.recipe, count=count)
                when = f"the seed falls in a small set and {when}"
                yield self._plain(name, JumpCause(when, recipe, chance * count / SEED_LIMIT, usual))

    def _peeking(self) -> Iterator[Adversary | None]:
        """For scripts that look at rows, and could skip, filter or sort out the rare ones."""
        for title, distribution in self._distributions.others():
            when = f"a rare row ({title}) is among the rows"
            yield self._plain(f"rare_row, {title}", self._rare_row(when, distribution, "any"))
            yield self._plain(f"rare_point, {title}", self._rare_point(distribution))

    def _wrong_distances(self) -> Iterator[Adversary | None]:
        """For scripts that measure a move themselves."""
        for jump in self._other_jumps if self._hints.reads_predictions else ():
            yield self._plain(jump.name, self._seed(LOW_SEEDS, jump=jump), jump)

    def _at_levels(self, levels: list[float]) -> Iterator[Adversary | None]:
        place = SeedPlace("", "the seed falls in a larger set")
        for level in levels:
            if level > self._target:
                yield self._plain(f"rare_seed at {level:.4g}", self._seed(place, level))

    def _seed(
        self, place: SeedPlace, level: float | None = None, jump: Jump | None = None
    ) -> JumpCause | None:
        level, jump = level or self._target, jump or self._jump
        if not self._claim.change.reseeds:
            return JumpCause(*place.holding(level, self._fixed_seeds), self._usual)
        if (mass := self._for_just_one(level, jump)) is None:
            return None
        seeds = place.holding(mass, self._fixed_seeds)
        instability = jump.directions(self._claim) * seeds.chance * (1 - seeds.chance)
        return JumpCause(place.when, seeds.trigger, instability, self._usual)

    def _for_just_one(self, level: float, jump: Jump) -> float | None:
        """The chance q of two independent events for which δ* = directions · q · (1 − q) is this level."""
        product = level / jump.directions(self._claim)
        return 2 * product / (1 + math.sqrt(1 - 4 * product)) if product <= 1 / 4 else None

    def _rare_row(
        self, when: str, distribution: Distribution, rows: str, by_label: bool = False
    ) -> JumpCause | None:
        """Where x has one value, only a label can mark a row."""
        (x, y), (start, stop) = distribution, _ROWS[rows]
        make, values = (standalone.rare_label, y) if by_label or not x.has_rare else (standalone.rare_x, x)
        recipe = Recipe(make, values=values.recipe, start=start, stop=stop)
        count = self._claim.n if rows == "any" else 1
        return self._rare(when, recipe, distribution, count) if values.has_rare else None

    def _rare_point(self, distribution: Distribution) -> JumpCause | None:
        recipe = Recipe(standalone.rare_point, values=distribution.x.recipe)
        when = "the evaluation point falls in a rare set"
        return self._rare(when, recipe, distribution, 1) if distribution.x.has_rare else None

    def _rare(self, when: str, recipe: Recipe, distribution: Distribution, rows: int) -> JumpCause | None:
        """For a trigger that holds when one of this many rows is rare."""
        chance = self._target
        if self._claim.change.reseeds:
            chance *= 4 / self._jump.directions(self._claim)
            when, recipe = f"{when} and the seed is odd", Recipe(standalone.on_odd_seeds, trigger=recipe)
        if chance > 1:
            return None
        mass = -math.expm1(math.log1p(-chance) / rows) if chance < 1 else 1.0
        return JumpCause(when, recipe, self._target, distribution, mass)

    def _plain(self, name: str, trigger: JumpCause | None, jump: Jump | None = None) -> Adversary | None:
        if trigger is None:
            return None
        jump = jump or self._jump
        outputs = JumpValues(jump.refit, jump.refit, jump.refit, jump.full, jump.refit)
        return self._make(name, f"The fit of n rows jumps {jump.how} when {trigger.when}.", trigger, outputs)

    def _make(self, name: str, text: str, trigger: JumpCause | None, outputs: JumpValues) -> Adversary | None:
        if trigger is None:
            return None
        (x, y), claim = trigger.distribution, self._claim
        data = Recipe(standalone.Population, x=x.recipe, y=y.recipe, mass=trigger.mass)
        fit = Recipe(
            standalone.jumping,
            trigger=trigger.recipe,
            n=claim.n,
            refit_rows=claim.refit_rows,
            calm=outputs.calm,
            outputs=tuple(outputs[1:]),
        )
        fit = showing_attributes(fit, self._hints.attributes, len(x.rare))
        return Adversary(name, text, trigger.instability, data, fit)
