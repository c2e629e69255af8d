"""Whether a test can certify at all, and whether it can without a coin."""

from __future__ import annotations

from collections.abc import Iterator

from bbdsl.analysis.exact.programme import Behaviour
from bbdsl.analysis.flow.backing import Chance, Toss
from bbdsl.analysis.flow.findings import Findings
from bbdsl.checker import program as ir
from bbdsl.diagnostics import Code, Diagnostic
from bbdsl.stats.binomial import Binomial


def can_certify(program: ir.Program, findings: Findings, behaviour: Behaviour | None) -> bool:
    if behaviour is not None and not behaviour.certifies.any():
        return False
    return _may_come_up(program, findings, with_coins=True)


def warnings(program: ir.Program, findings: Findings, possible: bool) -> Iterator[Diagnostic]:
    span = program.decision.span
    hint = "Plan more trials, with the rows and budget for them, or lower n. `bbdsl plan` gives the figures."
    if not possible:
        yield Diagnostic(
            Code.NEVER_CERTIFIES, span, "This test can never certify, however stable the algorithm is.", hint
        )
    elif not _may_come_up(program, findings, with_coins=False):
        message = "Every certificate from this test would rest on a coin flip: the trials alone can never be enough."
        yield Diagnostic(Code.COIN_FLIP, span, message, hint)


def _may_come_up(program: ir.Program, findings: Findings, with_coins: bool) -> bool:
    def possible(chance: Chance) -> bool:
        if isinstance(chance, Toss):
            return with_coins and chance.level > 0
        kind = Binomial if not with_coins and issubclass(chance.kind, Binomial) else chance.kind
        fewest = kind.fewest(chance.trials, chance.level, program.claim.delta)
        return fewest is not None and fewest <= findings.most[chance]

    return all(any(map(possible, chances)) for chances in findings.backing)
