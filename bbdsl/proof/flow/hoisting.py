"""An `if` that observes once on each side makes one observation, whichever side runs."""

from __future__ import annotations

from attrs import evolve

from bbdsl.checker import program as ir
from bbdsl.prelude import types
from bbdsl.proof.idioms import remembered

# The variables that hold the observed value and its stake.
_Held = tuple[ir.Variable, ...]


@remembered
def hoisted(node: ir.If) -> ir.Block | None:
    """The same statement with the observation moved behind it, if it has that shape."""
    observed = (found.evidence for found in node.then.statements if isinstance(found, ir.Observe))
    for evidence in dict.fromkeys(observed):
        held = tuple(ir.Variable("", -1, types.REAL, node.span) for _ in range(2))
        if (rewritten := _holding(node, evidence, held)) is not None:
            starts = [ir.Assign(node.span, each, ir.Constant(node.span, types.REAL, 1.0, 1)) for each in held]
            value, stake = (each.load() for each in held)
            observe = ir.Observe(node.span, evidence, value, stake if evidence.kind.takes_stake else None)
            return ir.Block(node.span, (*starts, rewritten, observe), held)
    return None


def _holding(node: ir.If, evidence: ir.EvidenceDeclaration, held: _Held) -> ir.If | None:
    then, otherwise = (_holding_in(block, evidence, held) for block in (node.then, node.otherwise))
    return evolve(node, then=then, otherwise=otherwise) if then and otherwise else None


def _holding_in(block: ir.Block, evidence: ir.EvidenceDeclaration, held: _Held) -> ir.Block | None:
    statements = block.statements
    if evidence.variable not in block.usage.writes:
        return None
    position = [evidence.variable in found.usage.writes for found in statements].index(True)
    observing, rest = statements[position], statements[position + 1 :]
    # What follows must not be able to tell that the observation has been put off.
    if any(evidence.variable in later.usage.reads or later.usage.may_end_run for later in rest):
        return None
    replacement: list[ir.Statement] = []
    if isinstance(observing, ir.If) and (inner := _holding(observing, evidence, held)):
        replacement = [inner]
    elif isinstance(observing, ir.Observe) and observing.value.type in (types.REAL, types.BOOL):
        parts = zip(held, (observing.value, observing.stake), strict=True)
        replacement = [ir.Assign(observing.span, variable, part) for variable, part in parts if part]
    return evolve(block, statements=(*statements[:position], *replacement, *rest)) if replacement else None
