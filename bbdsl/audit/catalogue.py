"""The adversaries for one script, each with the argument for its δ*.

Unless said otherwise, the fit of n rows jumps by just over ε where a trigger holds and every other fit
predicts 0, so δ* is the chance of the trigger. The lemmas are those of Luo and Barber.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from attrs import evolve

from bbdsl.algorithms.process import SEED_LIMIT
from bbdsl.audit import parts
from bbdsl.audit.adversary import Adversary, Law
from bbdsl.audit.habits import Habits
from bbdsl.audit.laws import Laws
from bbdsl.claims.claim import Claim

_SEED_THRESHOLDS = 3
_ROWS = {"any": (0, None), "first": (0, 1), "last": (-1, None)}


class Catalogue:
    def __init__(self, claim: Claim, habits: Habits, laws: Laws, fixed_seeds: frozenset[int]) -> None:
        self._n, self._epsilon, self._delta = claim.n, claim.epsilon, claim.delta
        self._habits, self._laws, self._fixed_seeds = habits, laws, fixed_seeds
        delta = float(claim.delta)
        # As near to δ as rounding allows, since that is where most tests are weakest.
        self._target = min(1.0, delta + max(1e-4 * delta * (1 - delta), 1e-8))
        self._jump = max(claim.epsilon * (1 + 1e-9), 1e-100)

    def all(self, worst: float | None) -> list[Adversary]:
        """The likeliest first. `worst` is the δ* at which the analysis expects most false certificates."""
        found = [
            *self._at_other_levels([] if worst is None else [worst]),
            *self._lemmas(),
            *self._wrong_fits(),
            *self._wrong_rows(),
            *self._peeking(),
            *self._wrong_distances(),
            *self._at_other_levels([self._target + (1 - self._target) * part for part in (0.1, 0.3, 0.6, 1)]),
        ]
        unstable = (adversary for adversary in found if adversary and adversary.instability > self._delta)
        return list({adversary.name: adversary for adversary in unstable}.values())

    def plain(self) -> Adversary:
        return self._seed("rare_seed", "the seed falls in a small set (Lemma 1)", self._target)

    def _lemmas(self) -> Iterator[Adversary | None]:
        usual = self._laws.usual
        yield self.plain()
        yield self._rare_row(
            "rare_label", "a rare label is among the rows (Lemma 2)", usual, "any", label=True
        )
        yield self._rare_row("rare_x", "a rare x is among the rows (Lemma 3)", usual, "any")
        if usual[0].has_rare:
            when = "a rare x is among the rows or is the evaluation point (Lemma 4)"
            mass = self._mass_for(self._n + 1)
            yield self._make("rare_x_or_point", when, self._target, parts.rare_x_anywhere, mass=mass)
        yield self._rare_point("rare_point", usual)
        yield self._seed("high_seed", "the seed is one of the largest", self._target, end=1.0)
        for mark in self._habits.seed_thresholds[:_SEED_THRESHOLDS]:
            yield self._seed(f"seed above {mark:g}", f"the seed is just above {mark:g}", self._target, mark)
            yield self._seed(
                f"seed below {mark:g}", f"the seed is just below {mark:g}", self._target, end=mark
            )

    def _wrong_fits(self) -> Iterator[Adversary | None]:
        """For scripts that compare two fits other than those of the definition."""
        jump, plain, usual = self._jump, self.plain(), self._laws.usual
        text = "Under a small set of seeds, {}."
        yield _like(plain, "step_at_n", text.format("all fits of n rows or more jump"), (0, 0, jump, jump))
        yield _like(plain, "dip_before_n", text.format("only the fit of n − 1 rows jumps"), (0, jump, 0, 0))
        # Each fit moves by half, so a move shows only where both share the trigger.
        halves = (0, -jump / 2, jump / 2, 0)
        text = "The two fits move apart, each by half, so that they differ only if they share {}."
        yield _like(plain, "same_seed_only", text.format("the seed"), halves)
        yield _like(self._rare_point("", usual), "same_point_only", text.format("the point"), halves)
        if self._n < 2:
            return
        yield _like(
            self._rare_row("", "", usual, "first"), "same_order_only", text.format("the first row"), halves
        )
        last = self._rare_row("", "", usual, "last")
        if last and self._target <= 0.5:
            # The fits differ when exactly one of the last two rows is rare: δ* = 2·mass·(1 − mass).
            mass = self._target / (1 + math.sqrt(1 - 2 * self._target))
            text = "Every fit follows its last row, so that dropping any other row changes nothing."
            yield _like(evolve(last, mass=mass), "follows_last_row", text, (jump,) * 4)

    def _wrong_rows(self) -> Iterator[Adversary | None]:
        usual, n = self._laws.usual, self._n
        yield self._rare_row("rare_last_row", "the last row is rare", usual, "last")
        yield self._rare_row("rare_first_row", "the first row is rare", usual, "first")
        # The chances that n rows all differ, and that a fresh point is none of them.
        values = usual[0].distinct
        differ = math.exp(np.log1p(-np.arange(n) / values).sum()) if n <= values < math.inf else n <= values
        for name, when, trigger, chance in (
            ("stable_on_duplicates", "no training row is repeated", parts.distinct_rows, float(differ)),
            ("stable_at_own_rows", "the point is no training row", parts.unseen_point, (1 - 1 / values) ** n),
        ):
            if chance >= self._target:
                count = math.ceil(self._target / chance * SEED_LIMIT)
                when = f"the seed falls in a small set and {when}"
                yield self._make(name, when, chance * count / SEED_LIMIT, trigger, count=count)

    def _peeking(self) -> Iterator[Adversary | None]:
        """For scripts that look at rows, and could skip, filter or sort out the rare ones."""
        for title, laws in self._laws.others():
            yield self._rare_row(f"rare_row, {title}", f"a rare row ({title}) is among the rows", laws, "any")
            yield self._rare_point(f"rare_point, {title}", laws)

    def _wrong_distances(self) -> Iterator[Adversary | None]:
        """For scripts that measure a move themselves."""
        if not self._habits.reads_predictions:
            return
        plain, scale = self.plain(), max(self._epsilon, 1.0)
        text = "Under a small set of seeds, the fit of n rows jumps {}."
        yield _like(plain, "jumps_down", text.format("down"), (0, 0, -self._jump, 0))
        yield _like(plain, "jumps_far", text.format("by far more than ε"), (0, 0, 1e6 * scale, 0))
        heights = (0, 0, self._epsilon + 1e-6 * scale, 0)
        raised = evolve(plain, base=1e6 * scale)
        yield _like(raised, "large_predictions", text.format("by a tiny share of its prediction"), heights)

    def _at_other_levels(self, levels: list[float]) -> Iterator[Adversary]:
        """For rules that certify more often as δ* grows."""
        for level in levels:
            if level > self._target:
                yield self._seed(f"rare_seed at {level:.4g}", "the seed falls in a set of that mass", level)

    def _seed(
        self, name: str, when: str, mass: float, start: float = 0, end: float | None = None
    ) -> Adversary:
        """A run of seeds with this mass, less those that the script uses in every run."""
        count = min(SEED_LIMIT, math.ceil(mass * SEED_LIMIT) + len(self._fixed_seeds))
        first = (int(start * SEED_LIMIT) if end is None else int(end * SEED_LIMIT) - count) % SEED_LIMIT
        spared = sorted(seed for seed in self._fixed_seeds if (seed - first) % SEED_LIMIT < count)
        instability = (count - len(spared)) / SEED_LIMIT
        return self._make(name, when, instability, parts.seed_in_set, start=first, count=count, spared=spared)

    def _rare_row(
        self, name: str, when: str, laws: tuple[Law, Law], rows: str, label: bool = False
    ) -> Adversary | None:
        x, y = laws
        # Where x has one value, only a label can mark a row.
        label = label or (not x.has_rare and name != "rare_x")
        if not (y if label else x).has_rare:
            return None
        mass, (start, stop) = self._mass_for(self._n if rows == "any" else 1), _ROWS[rows]
        trigger = parts.rare_label if label else parts.rare_x
        return self._make(name, when, self._target, trigger, laws, mass, start=start, stop=stop)

    def _rare_point(self, name: str, laws: tuple[Law, Law]) -> Adversary | None:
        when = "the evaluation point falls in a rare set"
        if not laws[0].has_rare:
            return None
        return self._make(name, when, self._target, parts.rare_point, laws, self._target)

    def _mass_for(self, rows: int) -> float:
        """The mass at which one of this many rows is rare with the target's chance."""
        return -math.expm1(math.log1p(-self._target) / rows) if self._target < 1 else 1.0

    def _make(
        self,
        name: str,
        when: str,
        instability: float,
        trigger: Callable[..., Any],
        laws: tuple[Law, Law] | None = None,
        mass: float = 0.0,
        **settings: Any,
    ) -> Adversary:
        x, y = laws or self._laws.usual
        text, heights = f"The fit of n rows jumps by just over ε when {when}.", (0, 0, self._jump, 0)
        attributes = self._habits.attributes
        return Adversary(
            name, text, instability, x, y, mass, trigger, settings, self._n, heights, 0.0, attributes
        )


def _like(adversary: Adversary | None, name: str, description: str, heights: Any) -> Adversary | None:
    return adversary and evolve(adversary, name=name, description=description, heights=heights)
