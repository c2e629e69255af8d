"""The adversaries for one script, tuned by pilot runs against an algorithm that never moves."""

from __future__ import annotations

import math

import numpy as np
from attrs import evolve

from bbdsl.audit import standalone
from bbdsl.audit.adversary import Adversary, Recipe, showing_attributes
from bbdsl.audit.arena import Arena, Contest
from bbdsl.audit.distributions import Distributions
from bbdsl.audit.hints import Hints
from bbdsl.audit.population import PopulationAdversaries
from bbdsl.audit.table import TableAdversaries
from bbdsl.rows import Rows

# The numbers of columns to try, where the script makes points or picks columns as it runs.
_MOST_COLUMNS = 16
# A table's pilot goes on for this many runs, to show which rows the script prefers.
_TABLE_PILOTS = 8


def adversaries_for(arena: Arena, worst: float | None) -> list[Adversary]:
    """The likeliest first. `worst` is the δ* at which the analysis expects most false certificates."""
    program, hints = arena.program, Hints.of(arena.program)
    pilot = first = _Pilot(arena, hints, 1)
    for width in range(2, _MOST_COLUMNS + 1) if hints.makes_points or hints.reads_rows else ():
        if pilot.has_failed:
            pilot = _Pilot(arena, hints, width)
    if pilot.has_failed:
        pilot = first
    if program.claim.scope.draws_rows:
        found = PopulationAdversaries(program.claim, hints, pilot.distributions, pilot.fixed_seeds).all(worst)
    else:
        x = pilot.distributions.usual.x
        found = TableAdversaries(program, hints, x, pilot.fixed_seeds, pilot.times_left_out).all(worst)
    unstable = (adversary for adversary in found if adversary.instability > program.claim.delta)
    return list({adversary.name: adversary for adversary in unstable}.values())


class _Pilot:
    """Runs on a table of one width. They take the path to a certificate."""

    def __init__(self, arena: Arena, hints: Hints, width: int) -> None:
        program = arena.program
        self._is_table, resources = not program.claim.scope.draws_rows, program.resources
        if self._is_table:
            resources = evolve(resources, x_space=math.inf, y_space=math.inf)
        self.distributions = Distributions(program.claim.n, resources, hints, width)
        # For a table: how many fits left each row out.
        self.times_left_out = np.zeros(program.claim.n if self._is_table else 0, np.int64)
        contest = Contest(arena, self._stable(hints), (0, width))
        contest.watch = self._watch
        self._seeds: list[set[int]] = []
        for _ in range(_TABLE_PILOTS if self._is_table else 2):
            self._seeds.append(set())
            contest.play()
        self.has_failed = contest.failed > 0
        self.fixed_seeds = frozenset(set.intersection(*self._seeds))

    def _stable(self, hints: Hints) -> Adversary:
        x, y = self.distributions.usual
        if self._is_table:
            data = Recipe(standalone.NumberedRows, x=x.recipe)
        else:
            data = Recipe(standalone.Population, x=x.recipe, y=y.recipe, mass=0.0)
        fit = showing_attributes(Recipe(_never_moving), hints.attributes, len(x.rare))
        return Adversary("pilot", "", 0.0, data, fit)

    def _watch(self, rows: Rows, seed: int) -> None:
        self._seeds[-1].add(seed)
        if self._is_table:
            self.times_left_out += ~np.isin(np.arange(len(self.times_left_out)), rows.index)


def _never_moving() -> object:
    return lambda X, y, seed: lambda points: np.zeros(len(points))
