"""Branches and loops that spell out a built-in. Both analyses follow the built-in far better."""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps
from typing import NamedTuple, TypeVar
from weakref import WeakKeyDictionary

from attrs import evolve

from bbdsl.checker import program as ir
from bbdsl.prelude import Builtin, lists, numbers, types
from bbdsl.prelude.types import Type

# The body of a loop is read once for each variable that it changes.
_MOST_REDUCTIONS = 16
_REDUCTION_OF = {numbers.add: lists.total, lists.greatest: lists.greatest}


Written = TypeVar("Written", bound=ir.Node)
Meant = TypeVar("Meant")


def remembered(find: Callable[[Written], Meant]) -> Callable[[Written], Meant]:
    """The two analyses tell calls apart by their nodes, so each must get the very same ones."""
    found: WeakKeyDictionary[Written, Meant] = WeakKeyDictionary()

    @wraps(find)
    def recall(node: Written) -> Meant:
        if node not in found:
            found[node] = find(node)
        return found[node]

    return recall


def _call(builtin: Builtin, type_: Type, *arguments: ir.Expression) -> ir.Call:
    return ir.Call(arguments[-1].span, type_, builtin, arguments)


def _is_same(a: ir.Expression, b: ir.Expression) -> bool:
    match a, b:
        case ir.Load(), ir.Load():
            return a.variable is b.variable
        case ir.Constant(), ir.Constant():
            return a.type == b.type and a.value == b.value
        case ir.Widen(), ir.Widen():
            return _is_same(a.operand, b.operand)
        case ir.Call(), ir.Call():
            is_alike = a.builtin is b.builtin and a.type == b.type and len(a.arguments) == len(b.arguments)
            return is_alike and a.builtin.effect.is_pure and all(map(_is_same, a.arguments, b.arguments))
    return False


@remembered
def as_extreme(node: ir.Choice) -> ir.Call | None:
    """`if a > b then a else b` as `max(a, b)`, and its like."""
    test = node.condition
    if not isinstance(test, ir.Call) or test.builtin not in (*numbers.ABOVE, *numbers.BELOW):
        return None
    larger, smaller = test.arguments if test.builtin in numbers.ABOVE else test.arguments[::-1]
    for extreme, then, otherwise in ((lists.greatest, larger, smaller), (lists.least, smaller, larger)):
        if _is_same(node.then, then) and _is_same(node.otherwise, otherwise):
            return _call(extreme, node.type, then, otherwise)
    return None


@remembered
def as_assignment(node: ir.If) -> ir.Assign | None:
    """`if a > b { b = a }` as `b = if a > b then a else b`, where that is a `max` or a `min`."""
    match node.then.statements, node.otherwise.statements:
        case (ir.Assign() as only,), () if only.variable not in node.then.locals:
            variable = only.variable
            choice = ir.Choice(node.span, variable.type, node.condition, only.value, variable.load())
            return ir.Assign(node.span, variable, choice) if as_extreme(choice) else None
    return None


class Reductions(NamedTuple):
    """Once `items` holds a loop's list, and if that is not empty, `block` does what the loop does."""

    items: ir.Variable
    block: ir.Block
    # The calls in it that reduce a list.
    calls: tuple[ir.Call, ...]
    # These are rounded as in the loop only if they start from 0.
    real_sums: tuple[ir.Variable, ...]
    # The loop itself, over `items`.
    as_written: ir.For


class _Other(Exception):
    """The loop does more than reduce its list."""


@remembered
def as_reductions(loop: ir.For) -> Reductions | None:
    """A loop over reals that only keeps sums, maxima and flags, as `sum`, `max`, `any` and `all`."""
    usage = loop.body.usage
    if loop.variable.type != types.REAL or not usage.is_quiet or usage.stops or usage.observes:
        return None
    if len(usage.writes) > _MOST_REDUCTIONS:
        return None
    items = ir.Variable("", -1, loop.source.type, loop.source.span)
    statements: list[ir.Statement] = []
    held, calls, real_sums = [], [], []
    for variable in sorted(usage.writes, key=lambda each: each.span):
        reducer = _Reducer(variable, usage.writes)
        try:
            element = reducer.item(loop.body)
        except _Other:
            return None
        source: ir.Expression = items.load()
        if not _is_same(element, loop.variable.load()):
            source = ir.Comprehension(loop.span, types.list_of(variable.type), loop.variable, source, element)
        assert reducer.reduction is not None
        held.append(evolve(variable, name="", slot=-1))
        calls.append(_call(reducer.reduction, variable.type, source))
        statements.append(ir.Assign(loop.span, held[-1], calls[-1]))
        statements.append(ir.Assign(loop.span, variable, reducer.combined(held[-1].load())))
        if reducer.reduction is lists.total and variable.type == types.REAL:
            real_sums.append(variable)
    block = ir.Block(loop.span, tuple(statements), tuple(held))
    return Reductions(items, block, tuple(calls), tuple(real_sums), evolve(loop, source=items.load()))


class _Reducer:
    """Finds the one reduction by which a loop changes a variable, and what each turn brings to it."""

    def __init__(self, variable: ir.Variable, changing: frozenset[ir.Variable]) -> None:
        self.variable, self.changing = variable, changing
        self.reduction: Builtin | None = None

    def item(self, block: ir.Block) -> ir.Expression:
        """For a block in which exactly one statement changes the variable."""
        bindings: tuple[tuple[ir.Variable, ir.Expression], ...] = ()
        unbound, found = set(block.locals), []
        for statement in block.statements:
            if isinstance(statement, ir.Assign) and statement.variable in unbound:
                unbound.remove(statement.variable)
                bindings += ((statement.variable, self._independent(statement.value)),)
            elif not statement.usage.writes <= self.changing:
                raise _Other
            elif self.variable in statement.usage.writes:
                item = self._item_of(statement)
                found.append(ir.Let(item.span, item.type, bindings, item) if bindings else item)
        if len(found) != 1:
            raise _Other
        return found[0]

    def _item_of(self, statement: ir.Statement) -> ir.Expression:
        if isinstance(statement, ir.If):
            statement = as_assignment(statement) or statement
        if isinstance(statement, ir.Assign):
            reduction, item = self._step(statement.value)
            if self.reduction not in (None, reduction):
                raise _Other
            self.reduction = reduction
            return self._independent(item)
        if not isinstance(statement, ir.If):
            raise _Other
        blocks = statement.then, statement.otherwise
        sides = [self.item(block) if self.variable in block.usage.writes else None for block in blocks]
        then, otherwise = (side or self._nothing() for side in sides)
        condition = self._independent(statement.condition)
        return ir.Choice(statement.span, self.variable.type, condition, then, otherwise)

    def _step(self, value: ir.Expression) -> tuple[Builtin, ir.Expression]:
        if isinstance(value, ir.Constant) and value.type == types.BOOL:
            return lists.any_true if value.value else lists.all_true, value
        if isinstance(value, ir.Choice):
            value = as_extreme(value) or value
        reduction, operands = None, tuple[ir.Expression, ...]()
        if isinstance(value, ir.Logic):
            reduction, operands = lists.any_true if value.operator == "or" else lists.all_true, value.operands
        elif isinstance(value, ir.Call) and not value.type.is_list:
            reduction, operands = _REDUCTION_OF.get(value.builtin), value.arguments
        others = [operand for operand in operands if not _is_same(operand, self.variable.load())]
        if reduction is None or (len(operands), len(others)) != (2, 1):
            raise _Other
        return reduction, others[0]

    def _independent(self, node: ir.Expression) -> ir.Expression:
        if node.usage.reads & self.changing:
            raise _Other
        return node

    def _nothing(self) -> ir.Expression:
        """The item of a turn that leaves the variable as it is."""
        variable = self.variable
        if self.reduction is lists.greatest:
            return variable.load()
        value: float = self.reduction is lists.all_true
        if self.reduction is lists.total:
            value = 0.0 if variable.type == types.REAL else 0
        return ir.Constant(variable.span, variable.type, value, value)

    def combined(self, reduced: ir.Expression) -> ir.Expression:
        span, type_, before = self.variable.span, self.variable.type, self.variable.load()
        if self.reduction is lists.total:
            return _call(numbers.add, type_, before, reduced)
        if self.reduction is lists.greatest:
            is_greater = _call(numbers.greater, types.BOOL, reduced, before)
            return ir.Choice(span, type_, is_greater, reduced, before)
        return ir.Logic(span, type_, "or" if self.reduction is lists.any_true else "and", (reduced, before))
