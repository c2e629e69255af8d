"""An `if` that observes once on each side makes one observation, whichever side runs."""

from __future__ import annotations

from attrs import evolve

from bbdsl.checker import program as ir
from bbdsl.prelude import types


def hoisted(node: ir.If) -> ir.Block | None:
    """The same statement with the observation moved behind it, if it has that shape."""
    held = ir.Variable("", -1, types.REAL, node.span)
    for evidence in dict.fromkeys(
        found.evidence for found in node.then.statements if isinstance(found, ir.Observe)
    ):
        if (rewritten := _holding(node, evidence, held)) is not None:
            start = ir.Assign(node.span, held, ir.Constant(node.span, types.REAL, 1.0, 1))
            observe = ir.Observe(node.span, evidence, ir.Load(node.span, types.REAL, held))
            return ir.Block(node.span, (start, rewritten, observe), (held,))
    return None


def _holding(node: ir.If, evidence: ir.EvidenceDeclaration, held: ir.Variable) -> ir.If | None:
    then, otherwise = (_holding_in(block, evidence, held) for block in (node.then, node.otherwise))
    return evolve(node, then=then, otherwise=otherwise) if then and otherwise else None


def _holding_in(block: ir.Block, evidence: ir.EvidenceDeclaration, held: ir.Variable) -> ir.Block | None:
    statements = block.statements
    position = next(
        (at for at, found in enumerate(statements) if evidence.variable in found.usage.writes), None
    )
    if position is None:
        return None
    observing, rest = statements[position], statements[position + 1 :]
    # What follows must not be able to tell that the observation has been put off.
    if any(evidence.variable in later.usage.reads or later.usage.may_end_run for later in rest):
        return None
    replacement: ir.Statement | None = None
    if isinstance(observing, ir.If):
        replacement = _holding(observing, evidence, held)
    elif isinstance(observing, ir.Observe) and observing.value.type in (types.REAL, types.BOOL):
        replacement = ir.Assign(observing.span, held, observing.value)
    if replacement is None:
        return None
    return evolve(block, statements=(*statements[:position], replacement, *rest))
