"""Whether every comparison of two fits is an independent coin, as the exact analysis assumes."""

from __future__ import annotations

from typing import Any

from attrs import Factory, define, evolve

from bbdsl.checker import program as ir
from bbdsl.diagnostics.flaws import Fault, Flaw
from bbdsl.proof.flow import pairs, selections
from bbdsl.proof.flow.footprint import NOTHING, Footprint
from bbdsl.proof.flow.trials import Trials
from bbdsl.proof.flow.values import Fit, Number, Selection, Share


@define
class Comparisons:
    """One record for both sides of every branch, which can only add conflicts."""

    past: Footprint = NOTHING
    seen: set[Any] = Factory(set)
    # Each distinct (number of points, (threshold, is it strict)).
    # One design means one rate for all the coins.
    designs: set[tuple[Any, Any]] = Factory(set)
    sites: set[ir.Call] = Factory(set)
    # Calls that compared something else at least once.
    other_sites: set[ir.Call] = Factory(set)
    # The rounds that were compared as full fits, and as refits.
    fulls: set[ir.Round] = Factory(set)
    refits: set[ir.Round] = Factory(set)
    # Whether two rounds were compared that the analysis had lost track of.
    lost_track: bool = False
    flaw: Flaw | None = None

    @property
    def is_doubtful(self) -> bool:
        return self.flaw is not None or self.lost_track

    def copy(self) -> Comparisons:
        return evolve(self, seen=set(self.seen))

    def record(
        self,
        node: ir.Call,
        fits: tuple[Fit, Fit],
        points: Selection,
        threshold: Any,
        result: Number,
        trials: Trials,
    ) -> None:
        self.sites.add(node)
        full, refit = pairs.full_first(*fits, trials.claim)
        self.fulls.add(full.node)
        self.refits.add(refit.node)
        is_regular = points.length.is_constant and not selections.repeated(points.pieces)
        self.designs.add((points.length.offset if is_regular else None, threshold))
        key = (frozenset(fit.identity for fit in fits), points.pieces)
        if key not in self.seen:
            self.seen.add(key)
            self.flaw = self.flaw or result.flaw or self._conflict(node, result.share, trials)
        self.past |= result.taint

    def _conflict(self, node: ir.Call, share: Share | None, trials: Trials) -> Flaw | None:
        assert share is not None
        if share.listed:
            return Flaw.of(Fault.LISTED_CHANGE, node.span, kind="counting")
        return trials.peeking(share, node.span) or trials.reuse(share, self.past, node.span)
