"""What the flow analysis knows of each value."""

from __future__ import annotations

import math
from collections.abc import Hashable
from fractions import Fraction
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

from attrs import define, evolve, frozen

from bbdsl.checker.program import EvidenceDeclaration, Round
from bbdsl.claims.claim import Claim
from bbdsl.diagnostics import Span
from bbdsl.diagnostics.flaws import Flaw, Reason
from bbdsl.prelude.numbers import Scalar
from bbdsl.proof.flow.alpha_budget import NEVER, UNBOUNDED, AlphaCost, Premise, Product
from bbdsl.proof.flow.footprint import NOTHING, Footprint
from bbdsl.proof.flow.linear import ZERO, Linear, exactly, is_modest
from bbdsl.rows import OWN_SEED

# More than the relative error of any sum of non-negative floats that a run can compute.
_ROUNDING = Fraction(1, 10**7)
# Weights written as floats, such as three thirds, add to 1 only this nearly.
FULL_WEIGHT = 1 - Fraction(1, 10**14)
# The roles of the fixed rows.
TABLE = "table"
HOLDOUT = "holdout"


@frozen(eq=False, kw_only=True)
class Value:
    """A value of which nothing is known but its taint.

    For rows, rounds and lists the taint covers only *which* ones they are; `reach` adds what they hold.
    """

    taint: Footprint = NOTHING
    # The value in the run, where it is the same in every run.
    known: object = None

    @property
    def reach(self) -> Footprint:
        return self.taint


@frozen
class Share:
    """The number is at least `weight` times an average of pairs' `unstable`, and at least 0.

    `support` is those pairs' rows, points and seeds. `design` is what the choice of the pairs and of
    their weights depends on. With `tight`, "at least" is "exactly".
    """

    weight: Linear
    support: Footprint = NOTHING
    design: Footprint = NOTHING
    tight: bool = False
    # Whether some of the pairs are random draws, and whether some are changes taken in their order.
    random: bool = False
    listed: bool = False

    def __add__(self, other: Share) -> Share:
        return self.mixed_with(other, self.weight + other.weight)

    def mixed_with(self, other: Share, weight: Linear) -> Share:
        return Share(
            weight,
            self.support | other.support,
            self.design | other.design,
            self.tight and other.tight,
            self.random or other.random,
            self.listed or other.listed,
        )

    def depending_on(self, taint: Footprint) -> Share:
        return evolve(self, design=self.design | taint) if taint.ranges else self

    @property
    def weighs_one(self) -> bool:
        return FULL_WEIGHT <= self.weight.low <= self.weight.high <= 2 - FULL_WEIGHT

    @property
    def is_settled(self) -> bool:
        return not self.support.meets(self.design)


@define(eq=False)
class Draw:
    """One fresh seed. `counted` is set once it reaches a fit of exactly n rows."""

    address: Footprint
    counted: bool = False


@frozen
class Seed:
    """The number is one of these fresh seeds; which one depends on `choice`."""

    draws: tuple[Draw, ...]
    choice: Footprint = NOTHING

    @property
    def support(self) -> Footprint:
        return Footprint.union(*(draw.address for draw in self.draws))


@frozen(eq=False)
class ChangeDrawn:
    """One change to the fixed table, and the role of the rows it leaves. `seed` is its new one, if any."""

    address: Footprint
    seed: Seed | None
    listed: bool

    def gives_seed(self, seed: Number) -> bool:
        if self.seed is None:
            return bool(seed.known == OWN_SEED)
        return seed.seed is not None and seed.seed.draws == self.seed.draws


@frozen
class Probe:
    """Predictions at `points`; with `second`, their differences from that fit's, or the sizes of those."""

    first: FitValue
    points: Selection
    second: FitValue | None = None
    absolute: bool = False
    # Whether each size has been set against a threshold of at most ε.
    thresholded: bool = False
    # Whether the number may be larger than the size, being the greatest of several.
    loosened: bool = False
    # Whether the number is the greatest size over several points.
    pooled: bool = False

    @property
    def subject(self) -> Hashable:
        return self.first.identity, self.second and self.second.identity, self.points.pieces


@frozen(eq=False)
class IfMoved:
    """What a number lies within, if a point of the probe moved: one case for each way in which it can."""

    probe: Probe
    cases: tuple[Number, ...]
    claim: Claim
    span: Span

    def is_like(self, other: IfMoved) -> bool:
        return self.probe.subject == other.probe.subject and len(self.cases) == len(other.cases)

    def at(self, points: Selection) -> IfMoved:
        return evolve(self, probe=evolve(self.probe, points=points))


@frozen
class Wealth:
    """The number stands for this weighted sum of wealths at one moment, or else for at most `otherwise`."""

    weights: frozenset[tuple[Product, Fraction]]
    # The evidence at that moment. Empty where the moment is not known.
    states: tuple[Tally, ...]
    otherwise: Fraction = Fraction(0)
    # Whether the number is 1 over the sum, as a p-value is, and whether it is the logarithm of that.
    inverted: bool = False
    logged: bool = False


@frozen
class Trigger:
    """A bool is sure to be true when `form` is at least 0 or, with `only_at_zero`, exactly 0."""

    form: Linear
    only_at_zero: bool = False

    @property
    def fires(self) -> bool:
        return self.form.low >= 0 and (not self.only_at_zero or self.form.high <= 0)


@frozen(eq=False, kw_only=True)
class Number(Value):
    """An int, a real or a bool. With `rounded`, the run's float is only relatively close to `form`."""

    known: float | None = None
    form: Linear
    rounded: bool = False
    share: Share | None = None
    # Why the pair that this was computed from is not one.
    flaw: Flaw | None = None
    seed: Seed | None = None
    probe: Probe | None = None
    if_moved: IfMoved | None = None
    wealth: Wealth | None = None
    # After a move: it is x * factor + addend, rounded once, where x has this form.
    line: tuple[Linear, float, float] | None = None
    # It is min(form, limit) of these.
    capped: tuple[Linear, int] | None = None
    # The share of 1 minus this number.
    opposite: Share | None = None
    # The rest describe bools. `counter_alpha_cost` and `counter_triggers` are those of the negation.
    alpha_cost: AlphaCost = UNBOUNDED
    counter_alpha_cost: AlphaCost = UNBOUNDED
    premise: Premise | None = None
    triggers: tuple[Trigger, ...] = ()
    counter_triggers: tuple[Trigger, ...] = ()
    # If true, the first is at least the second; if false, at most.
    ordered: tuple[Linear, Linear] | None = None

    @property
    def low(self) -> Scalar:
        low = self.form.low
        low = low - max(low, -low) * _ROUNDING if self.rounded else low
        return max(low, 0) if self.share else low

    @property
    def high(self) -> Scalar:
        high = self.form.high
        return high + max(high, -high) * _ROUNDING if self.rounded else high

    @property
    def whole(self) -> bool:
        return not self.rounded and self.form.whole

    @property
    def is_whole_share(self) -> bool:
        """Whether it is exactly an average of pairs' shares, with weights that add to 1."""
        return bool(self.share and self.share.tight and self.share.weighs_one)

    @property
    def least_share(self) -> Share | None:
        """Its share; of any other number that is not negative, the share of weight 0."""
        if self.share is None and self.low >= 0:
            return Share(ZERO, tight=self.known == 0)
        return self.share


@frozen(eq=False, kw_only=True)
class Tally(Value):
    """Evidence. `made` counts the observations, those past `trials` too; `taint` covers all its past."""

    declaration: EvidenceDeclaration
    made: Number


class RowProblem(NamedTuple):
    span: Span
    reason: Reason


@frozen
class RowSequence:
    """A sequence of rows: fresh from a pool (`address`), arranged from `parents`, or neither (`foreign`).

    `key` tells two bases apart: a serial number, or the pieces that were laid end to end.
    """

    key: Hashable
    members: Footprint
    span: Span
    address: int | None = None
    parents: tuple[Piece, ...] = ()
    depth: int = 0
    # Set where the rows may repeat, or may not be draws from P: the place, and what happened there.
    repeats: RowProblem | None = None
    foreign: RowProblem | None = None
    # For rows that count only as a whole, such as the table or a search's case: what they are, and how many.
    role: tuple[Hashable, Linear] | None = None

    def __eq__(self, other: object) -> bool:
        return self is other or (isinstance(other, RowSequence) and self.key == other.key)

    def __hash__(self) -> int:
        return hash(self.key)


@frozen
class Piece:
    base: RowSequence
    start: Linear
    end: Linear

    @property
    def members(self) -> Footprint:
        base = self.base
        if base.address is None or not base.members.ranges:
            return base.members
        start, end = max(0, self.start.low), min(self.end.high, base.members.ranges[0][1] - base.address)
        return Footprint.of(base.address + math.floor(start), base.address + math.ceil(max(end, 0)))


@frozen(eq=False, kw_only=True)
class Selection(Value):
    """Rows or points."""

    pieces: tuple[Piece, ...]
    length: Linear

    @property
    def members(self) -> Footprint:
        return Footprint.union(*(piece.members for piece in self.pieces))

    @property
    def reach(self) -> Footprint:
        return self.taint | self.members


@frozen(eq=False, kw_only=True)
class Training(Value):
    """The rows and the seed of a fit. A change is no more than that."""

    data: Selection
    seed: Number

    @property
    def reach(self) -> Footprint:
        return Footprint.union(self.taint, self.data.reach, self.seed.taint)


@frozen(eq=False, kw_only=True)
class FitValue(Training):
    """A round, or its model. `spans` has the place of each field; `identity` is the same in every copy."""

    node: Round
    identity: int
    points: Selection
    spans: dict[str, Span]

    @property
    def reach(self) -> Footprint:
        return Footprint.union(self.taint, self.data.reach, self.seed.taint, self.points.reach)


@frozen(eq=False, kw_only=True)
class Items(Value):
    """A list whose items are known one by one."""

    items: tuple[Value, ...]

    @property
    def length(self) -> Linear:
        return Linear(len(self.items))

    @cached_property
    def nested_size(self) -> int:
        """The items of the lists inside it, counting a shared list each time."""
        if not self.items or not isinstance(self.items[0], List):
            return 0
        return sum(len(item.items) + item.nested_size for item in self.items if isinstance(item, Items))

    @property
    def reach(self) -> Footprint:
        return self.taint | reach(*self.items)


@frozen
class ItemSummary:
    """What holds for each of several values. The weight of its share is a constant."""

    reach: Footprint = NOTHING
    low: Scalar = -math.inf
    high: Scalar = math.inf
    whole: bool = False
    share: Share | None = None
    opposite: Share | None = None
    flaw: Flaw | None = None


@frozen(eq=False, kw_only=True)
class Many(Value):
    """A list known by its length and a summary of its items, which is None if it is empty."""

    length: Linear
    each: ItemSummary | None
    probe: Probe | None = None
    if_moved: IfMoved | None = None
    # For a list with an item for each point of a fixed holdout: a summary whose shares count each item's own
    # point. No one point has the mean δ*, so only a reduction of the whole list may use it.
    spread: ItemSummary | None = None
    # For a range: its first item and its step.
    progression: tuple[Linear, float] | None = None

    @property
    def is_by_point(self) -> bool:
        """Whether its items go with the points of a round, one each."""
        return bool(self.probe or self.if_moved or self.spread)

    @property
    def reach(self) -> Footprint:
        return self.taint | self.each.reach if self.each else self.taint


List = Items | Many
V = TypeVar("V", bound=Value)


def taint_of(*values: Value) -> Footprint:
    return Footprint.union(*(value.taint for value in values))


def reach(*values: Value | None) -> Footprint:
    return Footprint.union(*(value.reach for value in values if value))


def known_number(value: float, taint: Footprint = NOTHING) -> Number:
    exact = exactly(value)
    form = Linear(exact) if is_modest(exact) else Linear.unknown(exact, exact)
    return Number(known=value, form=form, taint=taint, alpha_cost=NEVER if value is False else UNBOUNDED)


def depending_on(value: V, taint: Footprint) -> V:
    """The value, where the choice of it among others depends on `taint`."""
    if not taint.ranges:
        return value
    changes: dict[str, Any] = {"taint": value.taint | taint}
    if isinstance(value, Number):
        changes["share"] = value.share and value.share.depending_on(taint)
        changes["opposite"] = value.opposite and value.opposite.depending_on(taint)
        changes["seed"] = value.seed and Seed(value.seed.draws, value.seed.choice | taint)
    if isinstance(value, Number | Many) and value.probe:
        changes["probe"] = evolve(value.probe, points=depending_on(value.probe.points, taint))
    if isinstance(value, Number | Many) and value.if_moved:
        changes["if_moved"] = value.if_moved.at(depending_on(value.if_moved.probe.points, taint))
    if isinstance(value, Tally):
        changes["made"] = depending_on(value.made, taint)
    return evolve(value, **changes)
