"""The adversaries for a claim about one table, each with the argument for its δ*.

The table is fixed, and each row holds its own position, so a fit can tell which change it was given. Where a
trigger holds, some holdout points jump. δ* is the chance of the trigger times the share that then moves,
and the number of those points is what brings it to just above δ.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from bbdsl.algorithms.process import SEED_LIMIT
from bbdsl.audit import standalone
from bbdsl.audit.adversary import OWN_SEED, Adversary, Recipe, higher_levels, just_above, showing_attributes
from bbdsl.audit.distributions import Marginal
from bbdsl.audit.hints import Hints
from bbdsl.audit.jumps import Jump, jumps_for
from bbdsl.audit.seed_sets import LOW_SEEDS, Hiding, SeedPlace, other_places
from bbdsl.checker.program import Program
from bbdsl.planning.solver import nearest
from bbdsl.stats.evidence.binomial import binomial_cdf


class TableAdversaries:
    def __init__(
        self,
        program: Program,
        hints: Hints,
        x: Marginal,
        fixed_seeds: frozenset[int],
        times_left_out: NDArray[np.int64],
    ) -> None:
        """Pilot runs give the seeds that every run uses, and for each row how many fits left it out."""
        self._fixed_seeds, self._times_left_out = fixed_seeds, times_left_out
        self._claim = claim = program.claim
        self._holdout, self._hints, self._x = program.resources.unlabeled, hints, x
        self._target = just_above(float(claim.delta))
        self._jump, *self._other_jumps = jumps_for(claim)
        self._unit, self._units = ("group", claim.groups) if claim.change.needs_groups else ("row", claim.n)
        # The units that a refit lacks. The other changes keep as many as there were.
        self._dropped = 0
        if claim.change.drops:
            self._dropped = 1 if claim.change.needs_groups else claim.n - claim.refit_rows

    def all(self, worst: float | None) -> list[Adversary]:
        """The likeliest first. `worst` is the δ* at which the analysis expects most false certificates."""
        found = [*self._at_levels([] if worst is None else [worst])]
        found += [self._make(name, hiding, self._target) for name, hiding in self._hidings(self._target)]
        found += self._hidden_points()
        if self._hints.reads_predictions:
            _, usual = next(self._hidings(self._target))
            found += [self._make(jump.name, usual, self._target, jump) for jump in self._other_jumps]
        found += self._at_levels(higher_levels(self._target))
        return [adversary for adversary in found if adversary]

    def _at_levels(self, levels: list[float]) -> Iterator[Adversary | None]:
        for level in levels:
            if level > self._target:
                name, hiding = next(self._hidings(level))
                yield self._make(f"{name} at {level:.4g}", hiding, level)

    def _hidings(self, level: float) -> Iterator[tuple[str, Hiding]]:
        """Sets of changes that have this chance or a little more, where there are such."""
        if self._claim.change.reseeds:
            for place in (LOW_SEEDS, *other_places(self._hints)):
                yield place.name.replace("rare", "hidden"), self._hidden_seeds(place, level)
            return
        unit, units = self._unit, self._units
        if not self._dropped:
            halves = {"first": range(units // 2), "last": range(units - units // 2, units)}
            for which, half in halves.items():
                yield f"hidden_resamples, {which} {unit}s", self._hidden_resamples(which, half, level)
            return
        count = nearest(lambda count: self._chance_to_drop_one_of(count) >= level, units, 0)
        first_rows = np.searchsorted(standalone.evenly(self._claim.n, units), np.arange(units))
        # Of those tried equally often, the ones in the middle.
        order = np.lexsort((abs(np.arange(units) - units / 2), self._times_left_out[first_rows]))
        yield f"hidden_{unit}s", self._hidden_units("least tried", sorted(order[:count].tolist()))
        yield f"first_{unit}s", self._hidden_units("first", range(count))
        yield f"last_{unit}s", self._hidden_units("last", range(units - count, units))

    def _hidden_seeds(self, place: SeedPlace, level: float) -> Hiding:
        seeds = place.holding(level, self._fixed_seeds | {OWN_SEED})
        trigger = Recipe(standalone.hidden_seeds, n=self._claim.n, seeds=seeds.trigger)
        return Hiding(place.when.removesuffix(" (Lemma 1)"), trigger, seeds.chance)

    def _hidden_units(self, which: str, hidden: Sequence[int]) -> Hiding:
        count = len(hidden)
        when = f"the change drops a hidden {self._unit} (the {which} {count:,} of {self._units:,})"
        trigger = self._unusual_count(hidden, range(count, count + 1))
        return Hiding(when, trigger, self._chance_to_drop_one_of(count))

    def _chance_to_drop_one_of(self, count: int) -> float:
        left = self._units - np.arange(self._dropped)
        return 1 - float(np.prod(np.maximum(0, left - count) / left))

    def _hidden_resamples(self, which: str, hidden: range, level: float) -> Hiding:
        """The number of draws that fall on the hidden units is binomial. The full fit has each once."""
        units, count = self._units, len(hidden)

        def outside(low: int, high: int) -> float:
            below, up_to = (float(binomial_cdf(most, units, count / units)) for most in (low - 1, high))
            return below + 1 - up_to

        low = nearest(lambda low: outside(low, units) >= level, count, 0)
        high = nearest(lambda high: outside(low, high) >= level, count, units + 1)
        when = f"a resample draws unusually few or many of the {which} half of the {self._unit}s"
        return Hiding(when, self._unusual_count(hidden, range(low, high + 1)), outside(low, high))

    def _unusual_count(self, hidden: Sequence[int], usual: range) -> Recipe:
        return Recipe(
            standalone.hidden_units,
            n=self._claim.n,
            units=self._units,
            drawn=self._units - self._dropped,
            repeats=not self._dropped,
            hidden=hidden,
            usual=usual,
            own_seed=OWN_SEED,
        )

    def _hidden_points(self) -> Iterator[Adversary | None]:
        """For scripts that look at part of the holdout, or compare with another fit than the table's own."""
        units = self._units
        if self._claim.change.reseeds:
            unchanged = 1 / SEED_LIMIT
        else:
            unchanged = 0.0 if self._dropped else math.exp(math.lgamma(units + 1) - units * math.log(units))
        trigger = Recipe(standalone.not_the_full_fit, n=self._claim.n, own_seed=OWN_SEED)
        hiding = Hiding("the fit is any other than the table's own", trigger, 1 - unchanged)
        yield self._make("first_points", hiding, self._target)
        yield self._make("last_points", hiding, self._target, last=True)

    def _make(
        self, name: str, hiding: Hiding, level: float, jump: Jump | None = None, last: bool = False
    ) -> Adversary | None:
        if hiding.chance == 0:
            return None
        claim, holdout, jump = self._claim, self._holdout, jump or self._jump
        full, refit = np.zeros(holdout), np.zeros(holdout)
        # A measure may look at only some of the points.
        looked_at = len(claim.measure.distances(full, refit, "values"))
        count = min(looked_at, math.ceil(level / hiding.chance * looked_at))
        start = holdout - count if last else 0
        full[start : start + count], refit[start : start + count] = jump.full, jump.refit
        share = float(np.mean(claim.measure.distances(full, refit, "values") > claim.epsilon))
        fit = Recipe(
            standalone.jumping_at_points,
            x=self._x.recipe,
            trigger=hiding.trigger,
            marked=range(claim.n + start, claim.n + start + count),
            calm=jump.full,
            jumped=jump.refit,
        )
        return Adversary(
            name,
            f"At {count:,} of the {holdout:,} holdout points, the prediction jumps {jump.how} when "
            f"{hiding.when}.",
            hiding.chance * share,
            Recipe(standalone.NumberedRows, x=self._x.recipe),
            showing_attributes(fit, self._hints.attributes, len(self._x.rare)),
        )
