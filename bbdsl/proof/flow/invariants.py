"""A variable that a loop changes, described for all iterations at once.

The loop's body is analysed on a guess at what holds at the start of every iteration. `absorb` then
checks the guess against the iteration's end, and weakens it if it fails. A guess that no longer changes
holds by induction.
"""

from __future__ import annotations

import math
from typing import Any, Generic

from attrs import define, evolve

from bbdsl.diagnostics import Span
from bbdsl.diagnostics.flaws import Reason
from bbdsl.prelude import types
from bbdsl.prelude.numbers import Scalar
from bbdsl.prelude.types import Type
from bbdsl.proof.flow import selections, wealth
from bbdsl.proof.flow.alpha_budget import UNBOUNDED, either
from bbdsl.proof.flow.footprint import Footprint
from bbdsl.proof.flow.generalisation import as_many, united, unknown
from bbdsl.proof.flow.linear import ZERO, Linear
from bbdsl.proof.flow.values import Items, List, Many, Number, Selection, Share, Tally, V, Value


@define
class LoopSummary:
    """One summarised loop. `marker` is the address that stands for all that earlier iterations drew."""

    span: Span
    marker: int
    first_serial: int
    iteration: Linear


def _widened(old: tuple[Scalar, Scalar], new: tuple[Scalar, Scalar], tries: int) -> tuple[Scalar, Scalar]:
    """Bounds that cover both. After two tries they jump outward, so that the guessing ends."""
    low, high = min(old[0], new[0]), max(old[1], new[1])
    if tries > 2:
        low = low if low == old[0] else next(stop for stop in (1, 0, -math.inf) if stop <= low)
        high = high if high == old[1] else next(stop for stop in (1, math.inf) if stop >= high)
    return low, high


class Track:
    """One quantity: it grows by the same step in each iteration, or else stays within bounds."""

    def __init__(self, start: Linear, summary: LoopSummary) -> None:
        self.start, self.summary = start, summary
        self.step: Linear | None = ZERO
        self.bounds, self.whole = (start.low, start.high), start.whole
        self.head = start
        self.tries = 0

    def at_head(self) -> Linear:
        if self.step is None:
            self.head = Linear.unknown(*self.bounds, self.whole)
        else:
            self.head = self.start + self.step * self.summary.iteration
        return self.head

    def absorb(self, end: Linear) -> bool:
        if self.step is not None:
            step = end - self.head
            if step == self.step:
                return False
            self.step = step if self.step == ZERO and step.older_than(self.summary.first_serial) else None
            return True
        self.tries += 1
        before = self.bounds, self.whole
        self.bounds = _widened(self.bounds, (end.low, end.high), self.tries)
        self.whole &= end.whole
        return (self.bounds, self.whole) != before

    def after(self, count: Linear, last: Linear) -> Linear:
        if self.step is not None:
            return self.start + self.step * count
        return last if count.low >= 1 else last.hull(self.start)


class Invariant(Generic[V]):
    """Knows only the taint. The subclasses know more."""

    def __init__(self, entry: V, type_: Type, summary: LoopSummary) -> None:
        self.entry, self.type, self.summary = entry, type_, summary
        self.taint = self._taint_of(entry)

    def head(self) -> Value:
        return unknown(self.type, self.taint, self.summary.span)

    def absorb(self, end: V) -> bool:
        before = self.taint
        self.taint |= self._taint_of(end).folded_into(self.summary.marker)
        return self.taint != before

    def after(self, count: Linear, last: V) -> Value:
        return last if count.low >= 1 else unknown(self.type, self.taint | last.reach, self.summary.span)

    def _taint_of(self, value: Value) -> Footprint:
        return value.reach


class _RowsInvariant(Invariant[Selection]):
    def __init__(self, entry: Selection, type_: Type, summary: LoopSummary) -> None:
        super().__init__(entry, type_, summary)
        self.length = Track(entry.length, summary)

    def head(self) -> Value:
        length = self.length.at_head()
        return selections.foreign(length, self.taint, self.summary.span, Reason.CHANGED_IN_A_LOOP)

    def absorb(self, end: Selection) -> bool:
        return super().absorb(end) | self.length.absorb(end.length)

    def after(self, count: Linear, last: Selection) -> Value:
        length = self.length.after(count, last.length)
        if count.low >= 1 and length == last.length:
            return last
        return selections.foreign(length, self.taint | last.reach, self.summary.span, Reason.BUILT_IN_A_LOOP)


def _generalised(share: Share | None, marker: int) -> Share | None:
    return share and evolve(
        share, support=share.support.folded_into(marker), design=share.design.folded_into(marker)
    )


class _ListInvariant(Invariant[List]):
    def __init__(self, entry: List, type_: Type, summary: LoopSummary) -> None:
        super().__init__(entry, type_, summary)
        self.length, self.each, self.tries = Track(entry.length, summary), as_many(entry).each, 0

    def head(self) -> Value:
        return Many(length=self.length.at_head(), each=self.each, taint=self.taint)

    def absorb(self, end: List) -> bool:
        before, marker = self.each, self.summary.marker
        each = united(before, as_many(end).each)
        if each is not None:
            share, opposite = _generalised(each.share, marker), _generalised(each.opposite, marker)
            each = evolve(each, reach=each.reach.folded_into(marker), share=share, opposite=opposite)
        if before is not None and each is not None:
            self.tries += 1
            low, high = _widened((before.low, before.high), (each.low, each.high), self.tries)
            each = evolve(each, low=low, high=high)
        self.each = each
        return super().absorb(end) | self.length.absorb(end.length) | (each != before)

    def after(self, count: Linear, last: List) -> Value:
        if count.low >= 1 and isinstance(last, Items):
            return last
        each = as_many(last).each
        each = each if count.low >= 1 else united(each, as_many(self.entry).each)
        return Many(length=self.length.after(count, last.length), each=each, taint=self.taint | last.taint)

    def _taint_of(self, value: Value) -> Footprint:
        return value.taint


class _NumberInvariant(Invariant[Number]):
    def __init__(self, entry: Number, type_: Type, summary: LoopSummary) -> None:
        super().__init__(entry, type_, summary)
        self.form = Track(entry.form, summary)
        # These only ever weaken: `held` is a number whose form is ignored.
        self.held = evolve(entry, share=entry.least_share)
        self.weight = Track(self.held.share.weight if self.held.share else ZERO, summary)
        self._passes = 0

    def head(self) -> Number:
        return self._number(self.held, self.form.at_head(), self.weight.at_head(), self.taint)

    def _number(self, held: Number, form: Linear, weight: Linear, taint: Footprint) -> Number:
        if self.type == types.BOOL and not (form.low >= 0 and form.high <= 1):
            form = Linear.count(0, 1)
        share = evolve(held.share, weight=weight) if held.share and held.share.support.ranges else None
        return Number(
            form=form,
            taint=taint,
            share=share,
            known=held.known,
            rounded=held.rounded,
            alpha_cost=held.alpha_cost,
            flaw=held.flaw,
            wealth=held.wealth,
        )

    def absorb(self, end: Number) -> bool:
        old, new = self.held, _generalised(end.least_share, self.summary.marker)
        share = evolve(old.share + new, weight=ZERO) if old.share and new else None
        self._passes += 1
        self.held = evolve(
            old,
            share=share,
            known=old.known if old.known == end.known else None,
            rounded=old.rounded or end.rounded,
            alpha_cost=either(old.alpha_cost, end.alpha_cost) if self._passes < 20 else UNBOUNDED,
            flaw=old.flaw or end.flaw,
            wealth=wealth.either(old, end),
        )
        # A head without support has no share, so its end's weight counts from 0, as the track's head does.
        weight_changed = new is not None and share is not None and self.weight.absorb(new.weight)
        form = end.form
        if self.held.rounded and self.form.step is None:
            form = Linear.unknown(end.low, end.high)
        return super().absorb(end) | self.form.absorb(form) | weight_changed | (_key(self.held) != _key(old))

    def after(self, count: Linear, last: Number) -> Number:
        form, share = self.form.after(count, last.form), last.least_share
        weight = self.weight.after(count, share.weight if share else ZERO)
        if count.low >= 1 and form == last.form and (not last.share or weight == last.share.weight):
            return last
        held = self.held
        share = held.share + share if held.share and share else None
        return self._number(evolve(held, share=share), form, weight, self.taint | last.taint)


def _key(number: Number) -> tuple[object, ...]:
    share = number.share and evolve(number.share, weight=ZERO)
    return share, number.known, number.rounded, number.alpha_cost, number.wealth


class _TallyInvariant(Invariant[Tally]):
    def __init__(self, entry: Tally, type_: Type, summary: LoopSummary) -> None:
        super().__init__(entry, type_, summary)
        self.made = _NumberInvariant(entry.made, types.INT, summary)

    def head(self) -> Value:
        return evolve(self.entry, made=self.made.head(), taint=self.taint)

    def absorb(self, end: Tally) -> bool:
        return super().absorb(end) | self.made.absorb(end.made)

    def after(self, count: Linear, last: Tally) -> Value:
        return evolve(last, made=self.made.after(count, last.made), taint=self.taint | last.taint)


def invariant_of(
    entry: Value, type_: Type, summary: LoopSummary, is_declared_evidence: bool
) -> Invariant[Any]:
    if isinstance(entry, Tally) and is_declared_evidence:
        return _TallyInvariant(entry, type_, summary)
    if isinstance(entry, Number) and type_ in types.NUMBERS:
        return _NumberInvariant(entry, type_, summary)
    if isinstance(entry, Selection):
        return _RowsInvariant(entry, type_, summary)
    if isinstance(entry, List) and type_.is_list:
        return _ListInvariant(entry, type_, summary)
    return Invariant(entry, type_, summary)
