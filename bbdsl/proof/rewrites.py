"""Finds a martingale or a concentration bound that a script keeps by hand, and the evidence to replace it.

A rewrite is offered only after the rewritten program has been proved.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator
from typing import NamedTuple

from attrs import evolve

from bbdsl.checker import program as ir
from bbdsl.diagnostics import Span
from bbdsl.diagnostics.flaws import Fault, Flaw
from bbdsl.prelude import BUILTINS, types
from bbdsl.proof.flow.findings import Findings, examine
from bbdsl.stats.evidence import Betting, EmpiricalBernstein, Evidence, Hoeffding, Staked

_MOST_TRIED = 3
_TRIALS_IF_UNKNOWN = 1_000


class _Update(NamedTuple):
    """In a loop, a statement that changes a running value by a trial's result."""

    statement: ir.Statement
    variable: ir.Variable
    change: ir.Expression
    result: ir.Expression
    loop: ir.Repeat | ir.For

    @property
    def is_product(self) -> bool:
        return _operands(self.change, "*") is not None or any(
            _operands(part, "log") or _operands(part, "exp") for part in _parts(self.change)
        )


def rewrite(program: ir.Program, findings: Findings) -> Flaw | None:
    found = _updates(program.body, None, findings.full_shares)
    updates = [update for update in found if update.variable.type != types.INT]
    read = program.decision.usage.reads
    updates.sort(key=lambda update: (not update.is_product, update.variable not in read))
    for update in updates[:_MOST_TRIED]:
        stake = _stake(update, float(program.claim.delta))
        if stake is not None and _is_proved(program, update, Staked, stake):
            return _offer(program, update, Fault.OWN_MARTINGALE, Staked, stake)
        kind = Betting if update.is_product else _classical_kind(program)
        if _is_proved(program, update, kind, None):
            return _offer(
                program, update, Fault.OWN_PRODUCT if update.is_product else Fault.OWN_BOUND, kind, None
            )
    return None


def _updates(
    block: ir.Block, loop: ir.Repeat | ir.For | None, shares: Collection[ir.Expression]
) -> Iterator[_Update]:
    for statement in block.statements:
        if isinstance(statement, ir.Repeat | ir.For):
            inner = _updates(statement.body, loop or statement, shares)
            yield from (update for update in inner if update.variable not in statement.body.locals)
        elif isinstance(statement, ir.If):
            for side in (statement.then, statement.otherwise):
                yield from _updates(side, loop, shares)
            yield from _branching(statement, loop, shares)
        elif isinstance(statement, ir.Assign) and loop and statement.variable in statement.value.usage.reads:
            for part in _parts(statement.value):
                if part in shares and statement.variable not in part.usage.reads:
                    yield _Update(statement, statement.variable, statement.value, part, loop)
                    break


def _branching(
    statement: ir.If, loop: ir.Repeat | ir.For | None, shares: Collection[ir.Expression]
) -> Iterator[_Update]:
    """`if moved { ratio = ratio * a } else { ... }`."""
    result = next((part for part in _parts(statement.condition) if part in shares), None)
    for inner in (*statement.then.statements, *statement.otherwise.statements):
        if loop and result and isinstance(inner, ir.Assign) and inner.variable.type == types.REAL:
            yield _Update(statement, inner.variable, inner.value, result, loop)
            return


def _parts(node: ir.Expression) -> Iterator[ir.Expression]:
    """The expression and those inside it, outermost first. A function's body is no text of this line."""
    yield node
    inner: tuple[ir.Expression, ...] = ()
    match node:
        case ir.Call():
            inner = node.arguments
        case ir.Widen():
            inner = (node.operand,)
        case ir.Choice():
            inner = (node.condition, node.then, node.otherwise)
        case ir.Let():
            inner = tuple(value for _, value in node.bindings)
    for part in inner:
        yield from _parts(part)


def _operands(node: ir.Expression, name: str) -> tuple[ir.Expression, ...] | None:
    return node.arguments if isinstance(node, ir.Call) and node.builtin.name == name else None


def _stake(update: _Update, delta: float) -> ir.Expression | None:
    """The s of `1 + s * (delta - z)` or of `1 - s * (z - delta)`."""
    for part in _parts(update.change):
        for sign, order in (("+", 1), ("-", -1)):
            one, bet = _operands(part, sign) or (part, part)
            factors = _operands(bet, "*") if _is_constant(one, 1) else None
            for stake, gap in (factors, factors[::-1]) if factors else ():
                bound, result = (_operands(gap, "-") or (gap, gap))[::order]
                if _is_constant(bound, delta) and update.result in _parts(result):
                    return stake
    return None


def _is_constant(node: ir.Expression, value: float) -> bool:
    return isinstance(node, ir.Constant) and node.value == value


def _classical_kind(program: ir.Program) -> type[Evidence]:
    """A bound that reads a sum of squares, or the whole list of results, uses their variance."""
    reals = [each for each in program.decision.usage.reads if each.type.innermost == types.REAL]
    return EmpiricalBernstein if len(reals) > 1 or any(each.type.is_list for each in reals) else Hoeffding


def _is_proved(
    program: ir.Program, update: _Update, kind: type[Evidence], stake: ir.Expression | None
) -> bool:
    span = update.statement.span
    variable = ir.Variable("", -1, types.EVIDENCE, span)
    evidence = ir.EvidenceDeclaration(variable, kind.word, kind, _TRIALS_IF_UNKNOWN, program.claim.alpha)
    observe = ir.Observe(span, evidence, update.result, stake)
    rewritten = evolve(
        program,
        evidence=(*program.evidence, evidence),
        body=_inserted(program.body, update.statement, observe),
        decision=ir.Call(span, types.BOOL, BUILTINS[".rejects"], (ir.Load(span, types.EVIDENCE, variable),)),
    )
    return examine(rewritten, ()).proves(rewritten)


def _inserted(block: ir.Block, before: ir.Statement, new: ir.Statement) -> ir.Block:
    statements: list[ir.Statement] = []
    for statement in block.statements:
        if statement is before:
            statements += [new, statement]
        elif isinstance(statement, ir.Repeat | ir.For):
            statements.append(evolve(statement, body=_inserted(statement.body, before, new)))
        elif isinstance(statement, ir.If):
            then, otherwise = (_inserted(side, before, new) for side in (statement.then, statement.otherwise))
            statements.append(evolve(statement, then=then, otherwise=otherwise))
        else:
            statements.append(statement)
    return evolve(block, statements=tuple(statements))


def _offer(
    program: ir.Program, update: _Update, fault: Fault, kind: type[Evidence], stake: ir.Expression | None
) -> Flaw:
    count = update.loop.count if isinstance(update.loop, ir.Repeat) else None
    text = "\n".join(program.lines)
    span = update.statement.span
    return Flaw.of(
        fault,
        span._replace(end_line=span.line, end_column=len(program.lines[span.line - 1]) + 1),
        name=update.variable.name,
        evidence=next(name for name in (f"bets{'_' * i}" for i in range(len(text))) if name not in text),
        kind=kind.word,
        trials=count.value if isinstance(count, ir.Constant) else _TRIALS_IF_UNKNOWN,
        value=_quoted(program, update.result.span),
        stake=stake and _quoted(program, stake.span),
        decision=program.decision.span,
    )


def _quoted(program: ir.Program, span: Span) -> str:
    lines = list(program.lines[span.line - 1 : span.end_line])
    lines[-1] = lines[-1][: span.end_column - 1]
    lines[0] = lines[0][span.column - 1 :]
    return " ".join(line.strip() for line in lines)
