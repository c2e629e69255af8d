"""Whether a test can certify at all, and whether it can without a coin."""

from __future__ import annotations

from collections.abc import Iterator

from bbdsl import limits
from bbdsl.checker import program as ir
from bbdsl.diagnostics import Code, Diagnostic
from bbdsl.proof.flow.alpha_budget import Toss
from bbdsl.proof.prove import Proof
from bbdsl.stats.evidence import Evidence


def can_certify(program: ir.Program, proof: Proof) -> bool:
    if proof.behaviour is not None and not proof.behaviour.certifies.any():
        return False
    return _may_come_up(program, proof, with_coins=True)


def warnings(program: ir.Program, proof: Proof, possible: bool) -> Iterator[Diagnostic]:
    span = program.decision.span
    if program.claim.scope.draws_rows:
        how = "the rows and budget for them, or lower n. `bbdsl plan` gives the figures"
    else:
        how = "the budget for their refits. At delta = 0, only a `census` can certify"
    hint = f"Plan more trials, with {how}."
    searches = [evidence for evidence in program.evidence if evidence.kind.searches]
    if too_large := [search for search in searches if not _can_reject(program, proof, search, search.kind)]:
        yield from (_too_large(program, search) for search in too_large)
    elif not possible:
        message = "This test can never certify, however stable the algorithm is."
        yield Diagnostic(Code.NEVER_CERTIFIES, span, message, hint)
    elif not _may_come_up(program, proof, with_coins=False):
        message = (
            "Every certificate from this test would rest on a coin flip: the "
            "trials alone can never be enough."
        )
        yield Diagnostic(Code.COIN_FLIP, span, message, hint)


def _can_reject(
    program: ir.Program, proof: Proof, evidence: ir.EvidenceDeclaration, kind: type[Evidence]
) -> bool:
    fewest = kind.fewest(evidence.trials, evidence.level, program.claim.delta)
    return fewest is not None and fewest <= proof.most[evidence]


def _too_large(program: ir.Program, search: ir.EvidenceDeclaration) -> Diagnostic:
    space, n = search.kind.space, program.claim.n
    message = f"The space of {space.cells:,} cells is too large to search at n = {n:,}"
    if pairs := search.kind.fewest(10**18, search.level, program.claim.delta):
        message += (
            f" with this budget. It takes at least {pairs:,} pairs: {pairs * (2 * n - 1):,} training rows "
            f"and {2 * pairs * len(space.xs):,} evaluation points."
        )
    else:
        message += f": the limit is {limits.SEARCH_COUNTS // space.cells:,} training sets, and delta above 0."
    hint = "Lower n, list fewer values or raise the budget. Or use `std:betting`, which needs rows instead."
    return Diagnostic(Code.SPACE_TOO_LARGE, search.variable.span, message, hint)


def _may_come_up(program: ir.Program, proof: Proof, with_coins: bool) -> bool:
    def possible(chance: Toss | ir.EvidenceDeclaration) -> bool:
        if isinstance(chance, Toss):
            return with_coins and chance.level > 0
        kind = chance.kind if with_coins else chance.kind.without_coin()
        return _can_reject(program, proof, chance, kind)

    return all(any(map(possible, chances)) for chances in proof.needs)
