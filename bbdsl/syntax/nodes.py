"""The syntax tree: what the text says, before any name or type is checked."""

from __future__ import annotations

from collections.abc import Iterator

import attrs
from attrs import field, frozen

from bbdsl.diagnostics import Diagnostic, Span


@frozen
class Node:
    """Two nodes are equal if they say the same, wherever they stand."""

    span: Span = field(eq=False, repr=False)

    def contents(self) -> list[object]:
        """Its fields after the span."""
        return [getattr(self, attribute.name) for attribute in attrs.fields(type(self))[1:]]

    def children(self) -> Iterator[Node]:
        for value in self.contents():
            for child in value if isinstance(value, tuple) else (value,):
                if isinstance(child, Node):
                    yield child

    def walk(self) -> Iterator[Node]:
        """This node and all below it, without recursion."""
        pending = [self]
        while pending:
            yield (node := pending.pop())
            pending += node.children()


@frozen
class Expression(Node):
    pass


@frozen
class Name(Expression):
    text: str


@frozen
class Literal(Expression):
    """A number, a quoted string, `true` or `false`, as it was spelt."""

    text: str


@frozen
class Group(Expression):
    inner: Expression


@frozen
class Unary(Expression):
    operator: str
    operand: Expression


@frozen
class Chain(Expression):
    """Operands joined by operators of one precedence. Flat, so that a long sum is not a deep tree."""

    operands: tuple[Expression, ...]
    operators: tuple[str, ...]


@frozen
class Conditional(Expression):
    """`if a then x else if b then y else z`. Flat, like a chain."""

    conditions: tuple[Expression, ...]
    values: tuple[Expression, ...]
    otherwise: Expression


@frozen
class Call(Expression):
    function: Name
    arguments: tuple[Expression, ...]


@frozen
class Attribute(Expression):
    owner: Expression
    name: Name


@frozen
class Index(Expression):
    sequence: Expression
    position: Expression


@frozen
class Slice(Expression):
    sequence: Expression
    start: Expression | None
    end: Expression | None


@frozen
class ListDisplay(Expression):
    items: tuple[Expression, ...]


@frozen
class Comprehension(Expression):
    element: Expression
    name: Name
    source: Expression


@frozen
class Field(Node):
    name: Name
    value: Expression | None = None


@frozen
class Record(Node):
    entries: tuple[Field | Stop, ...]


@frozen
class Round(Expression):
    record: Record


@frozen
class TypeName(Node):
    name: Name
    element: TypeName | None = None


@frozen
class Parameter(Node):
    name: Name
    type: TypeName | None = None


@frozen
class Statement(Node):
    pass


@frozen
class Declaration(Statement):
    pass


@frozen
class Title(Declaration):
    name: Name


@frozen
class HeaderSection(Declaration):
    """`claim`, `given` or `budget`."""

    keyword: str
    record: Record


@frozen
class Param(Declaration):
    name: Name
    value: Expression | None = None


@frozen
class Evidence(Declaration):
    name: Name
    kind: Name
    arguments: tuple[Expression, ...]


@frozen
class Expect(Declaration):
    power: Expression
    at: Expression


@frozen
class Function(Declaration):
    name: Name
    parameters: tuple[Parameter, ...]
    body: Expression


@frozen
class Extern(Declaration):
    name: Name
    parameters: tuple[Parameter, ...]
    result: TypeName


@frozen
class Block(Node):
    statements: tuple[Statement, ...]


@frozen
class Binding(Statement):
    mutable: bool
    name: Name
    value: Expression


@frozen
class Assignment(Statement):
    name: Name
    operator: str
    value: Expression


@frozen
class RoundStatement(Statement):
    name: Name | None
    round: Round


@frozen
class Repeat(Statement):
    count: Expression | None
    body: Block


@frozen
class For(Statement):
    name: Name
    source: Expression
    body: Block


@frozen
class If(Statement):
    """One block for each condition of an `if ... else if ...` chain."""

    conditions: tuple[Expression, ...]
    blocks: tuple[Block, ...]
    otherwise: Block | None


@frozen
class Observe(Statement):
    value: Expression
    evidence: Name
    stake: Expression | None = None


@frozen
class Stop(Statement):
    condition: Expression


@frozen
class Certify(Statement):
    condition: Expression


@frozen
class Broken(Statement):
    """A statement with a syntax error: its first word, the name it seems to bind, and its blocks."""

    keyword: str
    name: Name | None
    blocks: tuple[Block | If, ...]


@frozen
class Comment(Node):
    text: str


@frozen
class Script:
    """`readable` is false where parsing gave up, so that `statements` says nothing about the text."""

    statements: tuple[Statement, ...]
    comments: tuple[Comment, ...]
    diagnostics: tuple[Diagnostic, ...]
    readable: bool = True
    lines: tuple[str, ...] = field(default=(), eq=False, repr=False)
