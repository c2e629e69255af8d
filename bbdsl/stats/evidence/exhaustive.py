"""Evidence from a search of a small finite space. The argument is in finite_space/search_plan.py."""

from __future__ import annotations

import copyreg
import math
from abc import ABCMeta
from collections.abc import Sequence
from fractions import Fraction
from functools import cached_property
from typing import TYPE_CHECKING, Any, cast

from attrs import evolve, field, frozen

from bbdsl.errors import EvaluationError
from bbdsl.stats.evidence.base import Evidence
from bbdsl.stats.finite_space.space import Space

if TYPE_CHECKING:
    from bbdsl.stats.finite_space.search_plan import SearchPlan


@frozen(slots=False)
class _Survey:
    """What the plan is made from. It is shared by all later states, so the plan is made once."""

    space: Space
    seen: tuple[int, ...]
    most_pairs: int
    level: float
    delta: float

    @cached_property
    def plan(self) -> SearchPlan | None:
        from bbdsl.stats.finite_space.search_plan import SearchPlan

        if not self.space.is_searchable or not self.delta or self.space.cases > self.most_pairs:
            return None
        return SearchPlan.of(
            self.space.n, len(self.space.ys), self.seen, self.most_pairs, self.level, self.delta
        )


class _KindOverASpace(ABCMeta):
    """Such a class is made for one script, so a pickle cannot find it by its name."""

    space: Space

    def made_by(cls) -> tuple[Any, ...]:
        return Exhaustive.over, (cls.space,)


copyreg.pickle(_KindOverASpace, _KindOverASpace.made_by)


@frozen
class Exhaustive(Evidence):
    """Searches the listed `given.x_space` and `given.y_space`. `trials` caps the observations.

    Its first observation may be labelled rows, which narrow down the distribution. Each further one is
    the list `abs(full.predictions - reduced.predictions) > epsilon` of a pair that trains on
    `shuffle(e.case)` with a fresh seed and is evaluated at `e.points`. It rejects once every planned pair
    is in and the weighted moves are few under every distribution that the rows leave possible.
    """

    word = "exhaustive"
    rule = "fits every possible training set, and rejects “not stable” if few enough moved."
    searches = True

    survey: _Survey
    trials: int
    count: int = 0
    total: float = 0.0
    rejects: bool = False
    _pairs: int = 0
    _central: float = 0.0
    # For each pair so far, one byte for each point: whether it moved.
    _moved: bytes = field(default=b"", eq=False, repr=False)

    @classmethod
    def over(cls, space: Space) -> type[Exhaustive]:
        return cast("type[Exhaustive]", _KindOverASpace(cls.__name__, (cls,), {"space": space}))

    @classmethod
    def start(cls, trials: int, level: Fraction, delta: Fraction, draw: float = 0.0) -> Exhaustive:
        cells = cls.space.cells if cls.space.is_searchable else 0
        return Exhaustive(_Survey(cls.space, (0,) * cells, trials, float(level), float(delta)), trials)

    @classmethod
    def fewest(cls, trials: int, level: Fraction, delta: Fraction) -> int | None:
        if not delta or not cls.space.is_searchable:
            return None
        needed = max(int(cls.space.cases), math.floor(math.log(2 / level) / delta))
        return needed if needed <= trials else None

    def surveyed(self, seen: Sequence[int]) -> Exhaustive:
        """The state after a look at labelled rows, counted by cell."""
        if self.count:
            raise EvaluationError("Rows can only be the first observation of `exhaustive` evidence.")
        return evolve(self, survey=evolve(self.survey, seen=tuple(seen), most_pairs=self.trials - 1), count=1)

    def observe(self, moved: Sequence[bool]) -> Exhaustive:  # type: ignore[override]
        if len(moved) != len(self.survey.space.xs):
            raise EvaluationError("`exhaustive` evidence needs one bool for each of its `.points`.")
        if self.count >= self.trials:
            return self
        plan = self.survey.plan
        counted = evolve(self, count=self.count + 1, total=self.total + sum(moved) / len(moved))
        if plan is None or self.decided:
            return counted
        central = self._central + plan.central_term(self._pairs, moved)
        pairs, all_moved = self._pairs + 1, self._moved + bytes(map(bool, moved))
        rejects = pairs == len(plan.order) and central <= plan.limit and plan.passes(all_moved)
        return evolve(counted, pairs=pairs, central=central, moved=all_moved, rejects=rejects)

    @property
    def decided(self) -> bool:
        plan = self.survey.plan
        return plan is None or self._pairs == len(plan.order) or self._central > plan.limit

    @property
    def points(self) -> Sequence[object]:
        return self.survey.space.xs

    @property
    def case(self) -> tuple[list[object], list[object]]:
        """The xs and ys of the training set whose pair is due, sorted by cell."""
        space, plan = self.survey.space, self.survey.plan
        if plan is None:
            raise EvaluationError(
                "This search cannot certify, so it has no case. Put `stop when e.decided` first."
            )
        counts = plan.cases[plan.order[min(self._pairs, len(plan.order) - 1)]].tolist()
        cells = [divmod(cell, len(space.ys)) for cell, count in enumerate(counts) for _ in range(count)]
        return [space.xs[x] for x, _ in cells], [space.ys[y] for _, y in cells]
