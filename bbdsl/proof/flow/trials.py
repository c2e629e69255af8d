"""Whether an observation is a clean trial."""

from __future__ import annotations

from attrs import Factory, define

from bbdsl.checker import program as ir
from bbdsl.claims.claim import Claim
from bbdsl.diagnostics import Span
from bbdsl.diagnostics.flaws import Fault, Flaw
from bbdsl.proof.flow.footprint import WHOLE_POOL, Addresses, Drawn, Footprint
from bbdsl.proof.flow.values import FULL_WEIGHT, Number, Share, Tally

_REUSED = {Drawn.SEED: Fault.REUSED_SEED, Drawn.CHANGE: Fault.REUSED_CHANGE}


@define
class TrialJudge:
    claim: Claim
    addresses: Addresses
    # The place at which each set of rows and seeds was looked at.
    reads: list[tuple[Footprint, Span]] = Factory(list)
    # The conditions and loops around the statement at hand, and what each depends on.
    guards: list[tuple[Footprint, Span]] = Factory(list)

    def flaw(self, node: ir.Observe, value: Number, stake: Footprint, tally: Tally) -> Flaw | None:
        """`stake` is what the script's stake depends on."""
        kind, declared = node.evidence.kind, node.evidence.variable.span
        trials = node.evidence.trials
        if kind.lists_changes and trials != (count := self.claim.change.count(self.claim.extent)):
            return Flaw.of(Fault.CENSUS_SIZE, node.span, trials=trials, count=count, declared=declared)
        # 1 is never smaller than a trial's result, so it needs no trial behind it.
        if value.low < 1 and (flaw := self._trial_flaw(node, value, stake, tally)):
            return flaw
        if kind.binary and not (value.whole and value.low >= 0 and value.high <= 1):
            return Flaw.of(Fault.NOT_BINARY, node.value.span, kind=kind.word, declared=declared)
        return None

    def _trial_flaw(self, node: ir.Observe, value: Number, stake: Footprint, tally: Tally) -> Flaw | None:
        share = value.share
        if share is None or share.weight.low < FULL_WEIGHT:
            # A function of a distance that falls short depends on its trial too, but that is not its fault.
            peeked = self.peeking(share, node.span) if share and not value.if_moved else None
            return _with_observation(peeked or value.flaw or _not_an_average(node, share), node)
        if peeked := self.peeking(share, node.span):
            return _with_observation(peeked, node)
        flaw = _wrong_draws(node, share) or self.entanglement(node, share, tally)
        return flaw or self._late_stake(node, share, stake)

    def entanglement(self, node: ir.Observe, share: Share, tally: Tally) -> Flaw | None:
        """Where the trial's draws bear on whether it is observed, or on the evidence so far."""
        return self._selective(share, node.span) or self.reuse(share, tally.taint, node.span)

    def peeking(self, share: Share, trial: Span) -> Flaw | None:
        address = share.support.shared(share.design)
        if address is None:
            return self._steered(share.design, trial)
        drawn = self.addresses.source_of(address).span
        return Flaw.of(Fault.PEEKING, self._read_of(address) or trial, drawn=drawn)

    def reuse(self, share: Share, past: Footprint, trial: Span) -> Flaw | None:
        address = share.support.shared(past)
        if address is None:
            return self._steered(past, trial)
        source = self.addresses.source_of(address)
        return Flaw.of(_REUSED.get(source.what, Fault.REUSED_ROWS), source.span, trial=trial)

    def _selective(self, share: Share, trial: Span) -> Flaw | None:
        for taint, span in self.guards:
            address = share.support.shared(taint)
            if address is not None:
                flaw, read = Flaw.of(Fault.SELECTIVE, span, trial=trial), self._read_of(address)
                return flaw.also_at("read", read) if read and read.line != span.line else flaw
            if steered := self._steered(taint, trial):
                return steered
        return None

    def _late_stake(self, node: ir.Observe, share: Share, stake: Footprint) -> Flaw | None:
        if node.stake is not None and share.support.meets(stake):
            return Flaw(Fault.LATE_STAKE, node.stake.span)
        return self._steered(stake, node.span)

    def _steered(self, taint: Footprint, trial: Span) -> Flaw | None:
        """Whatever depends on the whole pool depends on this trial's rows too."""
        address = taint.shared(WHOLE_POOL)
        if address is None:
            return None
        return Flaw.of(Fault.TABLE_FACT, self._read_of(address) or trial, trial=trial)

    def _read_of(self, address: int) -> Span | None:
        wanted = Footprint.of(address, address + 1)
        return next((span for footprint, span in self.reads if footprint.meets(wanted)), None)


def _with_observation(flaw: Flaw, node: ir.Observe) -> Flaw:
    if node.span.line in (flaw.span.line, *(place.span.line for place in flaw.places)):
        return flaw
    return flaw.also_at("observed", node.span, node.evidence.variable.name)


def _wrong_draws(node: ir.Observe, share: Share) -> Flaw | None:
    """A census can use nothing random, and all other evidence nothing else."""
    kind, declared = node.evidence.kind, node.evidence.variable.span
    if kind.lists_changes and share.random:
        return Flaw.of(Fault.RANDOM_IN_CENSUS, node.value.span, declared=declared)
    if not kind.lists_changes and share.listed:
        return Flaw.of(Fault.LISTED_CHANGE, node.value.span, kind=kind.word, declared=declared)
    return None


def _not_an_average(node: ir.Observe, share: Share | None) -> Flaw:
    declared = node.evidence.variable.span
    if share is not None and share.weight.is_constant:
        weight = float(share.weight.offset)
        return Flaw.of(Fault.LIGHT_WEIGHTS, node.value.span, weight=weight, declared=declared)
    return Flaw.of(Fault.NOT_A_SHARE, node.value.span, declared=declared)
