"""Finds a martingale or a concentration bound that a script keeps by hand, and the evidence to replace it.

A rewrite is offered only after the rewritten program has been proved.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from attrs import evolve

from bbdsl.checker import program as ir
from bbdsl.diagnostics import Span
from bbdsl.diagnostics.flaws import Fault, Flaw
from bbdsl.prelude import Builtin, numbers, rounds, types
from bbdsl.proof.flow.findings import FlowFindings, examine
from bbdsl.stats.evidence import Betting, Binomial, EmpiricalBernstein, Evidence, Hoeffding, Staked

_Loop = ir.Repeat | ir.For
_MOST_TRIED = 4
_TRIALS_IF_UNKNOWN = 1_000


class _Use(NamedTuple):
    """A statement in a loop that takes in a trial's result."""

    statement: ir.Assign | ir.If
    result: ir.Expression
    loop: _Loop


def rewrite(program: ir.Program, findings: FlowFindings, counters_too: bool) -> Flaw | None:
    """`counters_too` also offers one for a rule that only counts."""
    read = sorted(program.decision.usage.reads, key=lambda each: each.span)
    reals = [each for each in read if each.type.innermost == types.REAL]
    statements = list(_in_loops(program.body, None))
    uses = [
        _Use(statement, result, loop)
        for statement, loop in reversed(statements)
        for result in islice(filter(findings.results.__contains__, _parts(_value_of(statement))), 1)
    ]
    if not read or not uses:
        return None
    offers: list[tuple[Fault, type[Evidence], _Use, ir.Expression | None]] = [
        (Fault.OWN_MARTINGALE, Staked, use, stake)
        for use in uses
        if (stake := _stake(use, float(program.claim.delta))) is not None
    ]
    kind: type[Evidence]
    if any(_compounds(statement) for statement, _ in statements):
        fault, kind = Fault.OWN_PRODUCT, Betting
    elif reals:
        # A bound that reads a sum of squares, or the whole list of results, uses their variance.
        uses_variance = len(reals) > 1 or reals[0].type.is_list
        fault, kind = Fault.OWN_BOUND, EmpiricalBernstein if uses_variance else Hoeffding
    elif counters_too:
        fault, kind = Fault.OWN_COUNT, Binomial
    else:
        return None
    offers += [(fault, kind, use, None) for use in uses]
    for fault, kind, use, stake in offers[:_MOST_TRIED]:
        if _is_proved(program, use, kind, stake):
            return _offer(program, use, (reals or read)[0].name, fault, kind, stake)
    return None


def _in_loops(block: ir.Block, loop: _Loop | None) -> Iterator[tuple[ir.Assign | ir.If, _Loop]]:
    """Each assignment and branch, with the outermost loop around it."""
    for statement in block.statements:
        if loop and isinstance(statement, ir.Assign | ir.If):
            yield statement, loop
        if isinstance(statement, _Loop):
            yield from _in_loops(statement.body, loop or statement)
        elif isinstance(statement, ir.If):
            yield from _in_loops(statement.then, loop)
            yield from _in_loops(statement.otherwise, loop)


def _value_of(statement: ir.Assign | ir.If) -> ir.Expression:
    return statement.value if isinstance(statement, ir.Assign) else statement.condition


def _compounds(statement: ir.Assign | ir.If) -> bool:
    """Whether it multiplies a running value, or adds a logarithm to one."""
    if not isinstance(statement, ir.Assign) or statement.variable not in statement.value.usage.reads:
        return False
    value = statement.value
    is_product = _operands(value, numbers.multiply) is not None or isinstance(value, ir.Comprehension)
    return is_product or any(_operands(part, numbers.log) for part in _parts(value))


def _parts(node: ir.Expression) -> Iterator[ir.Expression]:
    """The expression and those inside it that could stand on a line of their own, outermost first."""
    yield node
    inner: Sequence[ir.Expression] = ()
    match node:
        case ir.Call():
            inner = node.arguments
        case ir.Widen():
            inner = [node.operand]
        case ir.Choice():
            inner = [node.condition, node.then, node.otherwise]
        case ir.ListOf():
            inner = node.items
        case ir.Let():
            inner = [value for name, value in node.bindings if not name.name]
        case ir.Comprehension():
            inner = [node.element]
    for part in inner:
        yield from (each for each in _parts(part) if each.usage.reads <= node.usage.reads)


def _operands(node: ir.Expression, builtin: Builtin) -> tuple[ir.Expression, ...] | None:
    return node.arguments if isinstance(node, ir.Call) and node.builtin is builtin else None


def _stake(use: _Use, delta: float) -> ir.Expression | None:
    """The s of `1 + s * (delta - z)` or of `1 - s * (z - delta)`."""
    for part in _parts(_value_of(use.statement)):
        for sign in (numbers.add, numbers.subtract):
            one, bet = _operands(part, sign) or (part, part)
            factors = _operands(bet, numbers.multiply) if _is_constant(one, 1) else None
            for stake, gap in (factors, factors[::-1]) if factors else ():
                left, right = _operands(gap, numbers.subtract) or (gap, gap)
                bound, result = (left, right) if sign is numbers.add else (right, left)
                if stake.type == types.REAL and _is_constant(bound, delta) and use.result in _parts(result):
                    return stake
    return None


def _is_constant(node: ir.Expression, value: float) -> bool:
    return isinstance(node, ir.Constant) and node.value == value


def _is_proved(program: ir.Program, use: _Use, kind: type[Evidence], stake: ir.Expression | None) -> bool:
    span = use.statement.span
    variable = ir.Variable("", -1, types.EVIDENCE, span)
    evidence = ir.EvidenceDeclaration(variable, kind, _TRIALS_IF_UNKNOWN, program.claim.alpha)
    observe = ir.Observe(span, evidence, use.result, stake)
    rewritten = evolve(
        program,
        evidence=(*program.evidence, evidence),
        body=_inserted(program.body, use.statement, observe),
        decision=ir.Call(span, types.BOOL, rounds.rejects, (variable.load(),)),
    )
    return examine(rewritten, ()).proves(rewritten)


def _inserted(block: ir.Block, before: ir.Statement, new: ir.Statement) -> ir.Block:
    statements: list[ir.Statement] = []
    for statement in block.statements:
        if statement is before:
            statements += [new, statement]
        elif isinstance(statement, _Loop):
            statements.append(evolve(statement, body=_inserted(statement.body, before, new)))
        elif isinstance(statement, ir.If):
            then, otherwise = (_inserted(side, before, new) for side in (statement.then, statement.otherwise))
            statements.append(evolve(statement, then=then, otherwise=otherwise))
        else:
            statements.append(statement)
    return evolve(block, statements=tuple(statements))


def _offer(
    program: ir.Program, use: _Use, name: str, fault: Fault, kind: type[Evidence], stake: ir.Expression | None
) -> Flaw:
    count = use.loop.count if isinstance(use.loop, ir.Repeat) else None
    text = "\n".join(program.lines)
    span = use.statement.span
    return Flaw.of(
        fault,
        span._replace(end_line=span.line, end_column=len(program.lines[span.line - 1]) + 1),
        name=name,
        evidence=next(free for i in range(len(text)) if (free := f"tally{i or ''}") not in text),
        kind=kind.word,
        trials=count.value if isinstance(count, ir.Constant) else _TRIALS_IF_UNKNOWN,
        value=_quoted(program, use.result.span),
        stake=stake and _quoted(program, stake.span),
        decision=program.decision.span,
    )


def _quoted(program: ir.Program, span: Span) -> str:
    lines = list(program.lines[span.line - 1 : span.end_line])
    lines[-1] = lines[-1][: span.end_column - 1]
    lines[0] = lines[0][span.column - 1 :]
    return " ".join(line.strip() for line in lines)
