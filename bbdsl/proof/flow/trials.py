"""Whether an observation is a clean trial."""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction

from attrs import Factory, define, evolve

from bbdsl.checker import program as ir
from bbdsl.diagnostics import Code, Diagnostic, Label, Span
from bbdsl.proof.flow.footprint import Addresses, Footprint
from bbdsl.proof.flow.values import Number, Share, Tally

# Weights written as floats, such as three thirds, add to 1 only this nearly.
FULL_WEIGHT = 1 - Fraction(1, 10**14)
Guard = tuple[Footprint, Span]


@define
class Trials:
    """Judges observations. `reads` has the place at which each set of rows and seeds was looked at."""

    addresses: Addresses
    reads: list[tuple[Footprint, Span]] = Factory(list)

    def flaw(
        self, node: ir.Observe, value: Number, tally: Tally, guards: Sequence[Guard]
    ) -> Diagnostic | None:
        share, here = value.share, _observed_here(node)
        # 1 is never smaller than a trial's result, so it needs no trial behind it.
        if value.low < 1:
            flaw = self.peeking(share, node.span) if share else None
            if flaw is None and (share is None or share.weight.low < FULL_WEIGHT):
                flaw = value.flaw or _not_an_average(node, share)
            if flaw is not None:
                return evolve(flaw, related=(*flaw.related, here)) if flaw.line != node.span.line else flaw
            assert share is not None
            if flaw := self.entanglement(node, share, tally, guards):
                return flaw
        if node.evidence.kind.binary and not (value.whole and value.low >= 0 and value.high <= 1):
            message = (
                f"`{node.evidence.kind_name}` counts trials that are 0 or 1, but this may lie between. "
                "Its level does not hold for a sum of fractions."
            )
            hint = "Use `betting` evidence, evaluate at one point, or observe `... > 0`."
            declared = Label(node.evidence.variable.span, "declared here")
            return Diagnostic(Code.NOT_BINARY, node.value.span, message, hint, (declared,))
        return None

    def entanglement(
        self, node: ir.Observe, share: Share, tally: Tally, guards: Sequence[Guard]
    ) -> Diagnostic | None:
        """Where the trial's draws bear on whether it is observed, or on the evidence so far."""
        here = _observed_here(node)
        return self._selective(share, guards, here) or self.reuse(share, tally.taint, here)

    def peeking(self, share: Share, span: Span) -> Diagnostic | None:
        address = share.support.shared(share.design)
        if address is None:
            return None
        source = self.addresses.source_of(address)
        read = self._read_of(address) or span
        message = (
            "Which rows, points, seeds or weights this trial uses depends on its own "
            f"values, read on line {read.line}. "
            "A trial that looks first can pick the calm cases, and so move less often than δ*."
        )
        hint = "Settle the trial's layout before reading any of it. It may depend on earlier trials."
        return Diagnostic(
            Code.PEEKING, read, message, hint, (Label(source.span, "drawn here"),) * (source.span != read)
        )

    def reuse(self, share: Share, past: Footprint, here: Label) -> Diagnostic | None:
        address = share.support.shared(past)
        if address is None:
            return None
        source = self.addresses.source_of(address)
        what, lemma = (
            ("The seed drawn", "Lemma 1") if source.what == "seed" else ("The rows taken", "Lemmas 2 to 4")
        )
        message = (
            f"{what} here may already have played a part in an earlier trial than the "
            f"one on line {here.span.line}. "
            f"Trials that share a draw all pass together whenever that one draw is lucky ({lemma})."
        )
        hint = "Draw the rows, points and seed inside the trial, and observe each trial once."
        return Diagnostic(Code.REUSE, source.span, message, hint, (here,))

    def _selective(self, share: Share, guards: Sequence[Guard], here: Label) -> Diagnostic | None:
        for taint, span in guards:
            address = share.support.shared(taint)
            if address is not None:
                message = (
                    f"Whether the trial on line {here.span.line} is observed depends on "
                    "its own rows, seed or result. "
                    "Leaving out trials that moved makes an unstable algorithm look stable."
                )
                hint = "Observe every trial. To give up, end the whole run with `stop when`."
                read = self._read_of(address)
                related = (here, Label(read, "read here")) if read and read.line != span.line else (here,)
                return Diagnostic(Code.SELECTIVE, span, message, hint, related)
        return None

    def _read_of(self, address: int) -> Span | None:
        wanted = Footprint.of(address, address + 1)
        return next((span for footprint, span in self.reads if footprint.shared(wanted) is not None), None)


def _observed_here(node: ir.Observe) -> Label:
    return Label(node.span, f"observed into `{node.evidence.variable.name}` here")


def _not_an_average(node: ir.Observe, share: Share | None) -> Diagnostic:
    if share is not None and share.weight.is_constant:
        what = f"The weights of the pairs in this observation add to {float(share.weight.offset):.4g}, not 1."
    else:
        what = "This is not known to be a pair's `unstable`, an average of those, or something never smaller."
    message = f"{what} Its mean could be below δ*, and an unstable algorithm would pass."
    hint = (
        "Observe `unstable(full, reduced)`, a mean of those with weights settled beforehand, or their `max`."
    )
    declared = Label(node.evidence.variable.span, "the evidence assumes a mean of at least δ*")
    return Diagnostic(Code.OBSERVED_VALUE, node.value.span, message, hint, (declared,))
