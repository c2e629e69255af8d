"""Searches for the most influential units: drop each of a few parts, and halve the one that moves most."""

from __future__ import annotations

import math
from collections.abc import Sequence
from operator import attrgetter

import numpy as np
from attrs import frozen

from bbdsl.diagnosis.refitting import Positions, Refitting, Shift, root_mean_square

_PARTS = 16
# The search ends after this many descents that found nothing that stands out.
_FRUITLESS = 2
# Among many ordinary rows, the most influential moves about ten times as much as the typical one.
_TIMES_TYPICAL = 20
_FEW_GROUPS, _TIMES_TYPICAL_OF_FEW_GROUPS = 100, 5
# Every refit of a tree ensemble moves, so there a unit stands out by outweighing a whole ordinary part.
_TIMES_A_PART, _SIZEABLE_PART = 1.5, 100


@frozen(eq=False)
class _Part:
    units: Positions
    move: float


class InfluenceSearch:
    def __init__(self, refitting: Refitting, most_fits: int, has_groups: bool) -> None:
        self.refitting, self._most_fits = refitting, most_fits
        few_groups = has_groups and refitting.units <= _FEW_GROUPS
        self._times = _TIMES_TYPICAL_OF_FEW_GROUPS if few_groups else _TIMES_TYPICAL
        # Each unit that has been dropped alone.
        self.alone: dict[int, Shift] = {}
        self._unsplit: list[_Part] = []
        self._ordinary: list[float] = []
        self._part_move, self._part_size = 0.0, 1

    @property
    def _fits_left(self) -> int:
        return self._most_fits - self.refitting.refits.used.fits

    def sample(self, units: Sequence[int]) -> list[Shift]:
        """Drops these random units one by one, which tells what a typical unit does."""
        self.try_alone(units)
        shifts = [self.alone[unit] for unit in units if unit in self.alone]
        self._ordinary += [shift.root_mean_square for shift in shifts]
        return shifts

    def try_alone(self, units: Sequence[int]) -> None:
        self._drop([np.array([unit]) for unit in units if unit not in self.alone])

    def run(self, random: np.random.Generator) -> None:
        untried = random.permutation(np.setdiff1d(np.arange(self.refitting.units), list(self.alone)))
        if len(untried) <= self._fits_left:
            self.sample(untried.tolist())
            return
        parts = self._drop(np.array_split(untried, min(_PARTS, self._fits_left)))
        self._part_move, self._part_size = float(np.median([p.move for p in parts])), len(parts[0].units)
        self._unsplit, fruitless = [part for part in parts if len(part.units) > 1], 0
        while self._unsplit and fruitless < _FRUITLESS:
            part = max(self._unsplit, key=attrgetter("move"))
            if self._fits_left < 2 * math.ceil(math.log2(len(part.units))):
                break
            self._unsplit.remove(part)
            unit = self._descend(part)
            fruitless += unit not in self.alone or not self.stands_out(unit)

    def _descend(self, part: _Part) -> int:
        while len(part.units) > 1:
            calmer, part = sorted(self._drop(np.array_split(part.units, 2)), key=attrgetter("move"))
            if len(calmer.units) > 1:
                self._unsplit.append(calmer)
        return int(part.units[0])

    def _drop(self, parts: list[Positions]) -> list[_Part]:
        found = []
        for units, shift in zip(parts, self.refitting.without(parts), strict=True):
            if shift is not None and len(units) == 1:
                self.alone[int(units[0])] = shift
            found.append(_Part(units, 0.0 if shift is None else shift.root_mean_square))
        return found

    def influence(self, unit: int) -> float:
        """A watched row counts its own x as one more point, since a local model may move nowhere else."""
        shift = self.alone[unit]
        return root_mean_square(np.append(shift.moves, shift.own_moves.get(unit, [])))

    @property
    def typical(self) -> float:
        """The move of an ordinary unit. The moves of a part's units add up as independent ones do."""
        sampled = float(np.median(self._ordinary)) if self._ordinary else 0.0
        return max(sampled, self._part_move / math.sqrt(self._part_size))

    def stands_out(self, unit: int) -> bool:
        move = self.influence(unit)
        outweighs_a_part = self._part_size >= _SIZEABLE_PART and move > _TIMES_A_PART * self._part_move
        return move > self._times * self.typical or outweighs_a_part
