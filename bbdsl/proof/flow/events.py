"""The outline of a run that the flow analysis leaves for the cost analysis."""

from __future__ import annotations

from collections.abc import Hashable, Mapping

from attrs import frozen

from bbdsl.diagnostics import Span
from bbdsl.proof.flow.linear import Linear, Symbol
from bbdsl.proof.flow.values import Draw, Trigger

# The amount that `next_change` spends.
CHANGES = "changes"


@frozen
class Spend:
    """A take, a round or an observation. It happens whole or not at all."""

    amounts: Mapping[Hashable, Linear]


@frozen
class Halt:
    """A stop rule, with the circumstances in which it is sure to fire."""

    triggers: tuple[Trigger, ...]


@frozen
class Branch:
    sides: tuple[list[Event], list[Event]]


@frozen
class Loop:
    """`count` is None for `repeat { }`. `iteration` counts from 0."""

    span: Span
    count: Linear | None
    iteration: Symbol
    body: list[Event]


Event = Spend | Halt | Branch | Loop | Draw
