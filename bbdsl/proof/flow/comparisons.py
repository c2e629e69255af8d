"""Whether every comparison of two fits is an independent coin, as the exact analysis assumes."""

from __future__ import annotations

from collections.abc import Hashable

from attrs import Factory, define, evolve

from bbdsl.checker import program as ir
from bbdsl.diagnostics.flaws import Fault, Flaw
from bbdsl.proof.flow import pairs, selections
from bbdsl.proof.flow.footprint import NOTHING, Footprint
from bbdsl.proof.flow.trials import TrialJudge
from bbdsl.proof.flow.values import Number, Probe, Share

# A limit on a distance, and whether a move must be strictly above it.
Threshold = tuple[float, bool]
# The points of a pair, and its threshold. None stands for one that varies.
Design = tuple[int | None, Threshold | None]


@define
class Comparisons:
    """One record for both sides of every branch, which can only add conflicts."""

    past: Footprint = NOTHING
    seen: set[Hashable] = Factory(set)
    # One design means one rate for all the coins.
    designs: set[Design] = Factory(set)
    # The calls that compared a pair, and those that compared something else at least once.
    sites: set[ir.Call] = Factory(set)
    other_sites: set[ir.Call] = Factory(set)
    # The same for calls that gave a pair's largest distance, and the points of those pairs.
    distance_sites: set[ir.Call] = Factory(set)
    other_distance_sites: set[ir.Call] = Factory(set)
    distance_points: set[int | None] = Factory(set)
    # The same for coins whose chance is a clean trial's share, and all that those coins depend on. With each
    # call stands its result where the coin rounds up.
    rounding_sites: dict[ir.Call, bool] = Factory(dict)
    other_rounding_sites: set[ir.Call] = Factory(set)
    rounded_past: Footprint = NOTHING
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

    def absorb(self, end: Comparisons, marker: int) -> bool:
        """Takes in what one iteration of a loop drew, as the past of the next. True if that is news."""
        before = self.past, self.rounded_past
        self.past, self.rounded_past = end.past.folded_into(marker), end.rounded_past.folded_into(marker)
        return (self.past, self.rounded_past) != before

    def record_rounding(
        self, node: ir.Call, chance: Number, coin: Number, if_up: bool, trials: TrialJudge
    ) -> None:
        """A coin whose chance is exactly the share of a trial of its own comes up with the chance δ*."""
        share = coin.share
        if (
            share
            and not share.listed
            and chance.is_whole_share
            and not node.elementwise
            and self.rounding_sites.get(node, if_up) == if_up
            and not (trials.peeking(share, node.span) or trials.reuse(share, self.rounded_past, node.span))
        ):
            self.rounding_sites[node] = if_up
            self.rounded_past |= coin.taint
        else:
            self.other_rounding_sites.add(node)

    def record(
        self, node: ir.Call, probe: Probe, threshold: Threshold | None, moved: Number, trials: TrialJudge
    ) -> None:
        self.sites.add(node)
        self.designs.add((_points(probe), threshold))
        self._add_coin(node, probe, moved, trials)

    def record_distance(self, node: ir.Call, probe: Probe, moved: Number, trials: TrialJudge) -> None:
        self.distance_sites.add(node)
        self.distance_points.add(_points(probe))
        self._add_coin(node, probe, moved, trials)

    def _add_coin(self, node: ir.Call, probe: Probe, moved: Number, trials: TrialJudge) -> None:
        full, refit = pairs.full_first(probe, trials.claim)
        self.fulls.add(full.node)
        self.refits.add(refit.node)
        self.flaw = self.flaw or moved.flaw
        # Two exchangeable fits are another pair the other way round, unless the measure is symmetric.
        rounds = (full.identity, refit.identity)
        key = (frozenset(rounds) if trials.claim.measure.symmetric else rounds, probe.points.pieces)
        if key not in self.seen and moved.share:
            self.seen.add(key)
            self.flaw = self.flaw or self._conflict(node, moved.share, trials)
        self.past |= moved.taint

    def _conflict(self, node: ir.Call, share: Share, trials: TrialJudge) -> Flaw | None:
        if share.listed:
            return Flaw.of(Fault.LISTED_CHANGE, node.span, kind="counting")
        return trials.peeking(share, node.span) or trials.reuse(share, self.past, node.span)


def _points(probe: Probe) -> int | None:
    is_regular = probe.points.length.is_constant and not selections.repeated(probe.points.pieces)
    return int(probe.points.length.offset) if is_regular else None
