"""The typed program: names resolved, types checked, constants folded, functions expanded."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from fractions import Fraction
from typing import Any, NamedTuple, TypeVar

from attrs import field, frozen

from bbdsl.claims.claim import Claim
from bbdsl.diagnostics import Span
from bbdsl.prelude import Builtin, Effect
from bbdsl.prelude.types import Type
from bbdsl.stats.evidence import Evidence

# One column's value, or a list with a value for each column.
Listed = float | str | list[float | str]
# `inf`, a count of values, or the values.
StatedSpace = float | list[Listed]
Member = TypeVar("Member")


@frozen(eq=False)
class Variable:
    """One binding. `slot` is its place in a run's frame."""

    name: str
    slot: int
    type: Type
    span: Span

    def load(self, span: Span | None = None) -> Load:
        return Load(span or self.span, self.type, self)


class Usage(NamedTuple):
    """What a piece of a program touches outside itself."""

    reads: frozenset[Variable] = frozenset()
    writes: frozenset[Variable] = frozenset()
    effects: frozenset[Effect] = frozenset()
    fits: bool = False
    stops: bool = False
    observes: bool = False
    holds_predictions: bool = False
    depth: int = 0

    @classmethod
    def of(
        cls, parts: Iterable[Node | None], local: Collection[Variable] = (), own: Usage | None = None
    ) -> Usage:
        usages = [part.usage for part in parts if part is not None]
        depth = 1 + max([usage.depth for usage in usages], default=0)
        reads, writes, effects, *flags, _ = zip(own or _NO_USAGE, *usages, strict=True)
        fits, stops, observes, holds_predictions = map(any, flags)
        touched = _united(reads, local), _united(writes, local), _united(effects, ())
        return cls(*touched, fits, stops, observes, holds_predictions, depth)

    @property
    def is_constant(self) -> bool:
        return not (self.reads or self.effects or self.fits)

    @property
    def is_quiet(self) -> bool:
        """It runs no round and draws nothing, so its result does not depend on when it is evaluated."""
        return not self.fits and all(effect.is_pure for effect in self.effects)

    @property
    def may_end_run(self) -> bool:
        return self.fits or self.stops or bool(self.effects & {Effect.DRAWS_ROWS, Effect.TAKES_CHANGE})


_NO_USAGE = Usage()


def _united(sets: Sequence[frozenset[Member]], without: Collection[Member]) -> frozenset[Member]:
    """Most nodes add nothing to one of their parts, and share its set."""
    largest, union = max(sets, key=len), frozenset().union(*sets).difference(without)
    return largest if union == largest else union


@frozen(eq=False)
class Node:
    span: Span
    usage: Usage = field(init=False, repr=False)

    def __attrs_post_init__(self) -> None:
        object.__setattr__(self, "usage", self._usage())

    def _usage(self) -> Usage:
        return _NO_USAGE


@frozen(eq=False)
class Expression(Node):
    type: Type


@frozen(eq=False)
class Constant(Expression):
    """`value` is what a run sees. `exact` is the same with each real as a Fraction, where one is known."""

    value: Any
    exact: Any
    # Where the value was written, if it came here through a name.
    origin: Span | None = None


@frozen(eq=False)
class Invalid(Expression):
    """Stands for an expression with an error. No program that is handed on holds one."""


@frozen(eq=False)
class Load(Expression):
    variable: Variable

    def _usage(self) -> Usage:
        return Usage(reads=frozenset([self.variable]))


@frozen(eq=False)
class Widen(Expression):
    """An int, or lists of ints, as reals."""

    operand: Expression

    def _usage(self) -> Usage:
        return self.operand.usage


@frozen(eq=False)
class Call(Expression):
    """A built-in, operator or field. With `elementwise` it is mapped over the arguments that are lists."""

    builtin: Builtin
    arguments: tuple[Expression, ...]
    elementwise: bool = False

    def _usage(self) -> Usage:
        effects = frozenset([self.builtin.effect]) - {Effect.NONE}
        return Usage.of(
            self.arguments, own=Usage(effects=effects, holds_predictions=self.builtin.gives_predictions)
        )


@frozen(eq=False)
class ExternCall(Expression):
    name: str
    arguments: tuple[Expression, ...]

    def _usage(self) -> Usage:
        return Usage.of(self.arguments, own=Usage(effects=frozenset([Effect.INSPECTS])))


@frozen(eq=False)
class Logic(Expression):
    """`and` or `or` over two or more operands, short-circuiting."""

    operator: str
    operands: tuple[Expression, ...]

    def _usage(self) -> Usage:
        return Usage.of(self.operands)


@frozen(eq=False)
class Choice(Expression):
    condition: Expression
    then: Expression
    otherwise: Expression

    def _usage(self) -> Usage:
        return Usage.of([self.condition, self.then, self.otherwise])


@frozen(eq=False)
class ListOf(Expression):
    items: tuple[Expression, ...]

    def _usage(self) -> Usage:
        return Usage.of(self.items)


@frozen(eq=False)
class Comprehension(Expression):
    variable: Variable
    source: Expression
    element: Expression

    def _usage(self) -> Usage:
        return Usage.of([self.source, self.element], [self.variable])


@frozen(eq=False)
class Let(Expression):
    """Binds in order, then evaluates the body. Calls of one `fn` share one body object."""

    bindings: tuple[tuple[Variable, Expression], ...]
    body: Expression

    def _usage(self) -> Usage:
        return Usage.of(
            [*(value for _, value in self.bindings), self.body], [name for name, _ in self.bindings]
        )


@frozen(eq=False)
class Round(Expression):
    """`parts` holds "data", "seed", and perhaps "eval" and "stop", in the order to evaluate them."""

    parts: Mapping[str, Expression]

    def _usage(self) -> Usage:
        return Usage.of(self.parts.values(), own=Usage(fits=True, stops="stop" in self.parts))


@frozen(eq=False)
class Statement(Node):
    pass


@frozen(eq=False)
class Block(Node):
    """`locals` go out of reach when the block ends."""

    statements: tuple[Statement, ...]
    locals: tuple[Variable, ...]

    def _usage(self) -> Usage:
        return Usage.of(self.statements, self.locals)


@frozen(eq=False)
class Assign(Statement):
    variable: Variable
    value: Expression

    def _usage(self) -> Usage:
        return Usage.of([self.value], own=Usage(writes=frozenset([self.variable])))


@frozen(eq=False)
class Repeat(Statement):
    count: Expression | None
    body: Block

    def _usage(self) -> Usage:
        return Usage.of([self.count, self.body])


@frozen(eq=False)
class For(Statement):
    variable: Variable
    source: Expression
    body: Block

    def _usage(self) -> Usage:
        return Usage.of([self.source, self.body], [self.variable])


@frozen(eq=False)
class If(Statement):
    condition: Expression
    then: Block
    otherwise: Block

    def _usage(self) -> Usage:
        return Usage.of([self.condition, self.then, self.otherwise])


@frozen(eq=False)
class Observe(Statement):
    """Replaces the evidence's state, which is immutable, by the next one.

    `value` is a real or a bool; for a search, rows or a list of bools.
    """

    evidence: EvidenceDeclaration
    value: Expression
    # For evidence that leaves the stakes to the script. It is evaluated after `value`.
    stake: Expression | None = None

    def _usage(self) -> Usage:
        state = frozenset([self.evidence.variable])
        return Usage.of([self.value, self.stake], own=Usage(state, state, observes=True))


@frozen(eq=False)
class Stop(Statement):
    condition: Expression

    def _usage(self) -> Usage:
        return Usage.of([self.condition], own=Usage(stops=True))


@frozen(eq=False)
class EvidenceDeclaration:
    variable: Variable
    kind: type[Evidence]
    trials: int
    level: Fraction
    # Whether the level came from a function that has no exact value, such as `log`.
    level_is_rounded: bool = False


@frozen
class Resources:
    """`given` and `budget`.

    For a claim about this table, `labeled` counts its training rows and `unlabeled` its holdout.
    """

    labeled: int
    unlabeled: int
    x_space: StatedSpace
    y_space: StatedSpace
    models: str
    train: int | float
    eval: int | float


@frozen
class Expectation:
    span: Span
    power: float
    at: float


@frozen
class ExternDeclaration:
    name: str
    parameters: tuple[Type, ...]
    result: Type


@frozen(eq=False)
class Program:
    name: str
    claim: Claim
    resources: Resources
    # Every header value by the name that overrides it: "n", "trials", "given.labeled".
    values: Mapping[str, Any]
    evidence: tuple[EvidenceDeclaration, ...]
    expectations: tuple[Expectation, ...]
    externs: Mapping[str, ExternDeclaration]
    # The top-level variables are not among `body.locals`: the decision may read them.
    body: Block
    decision: Expression
    slots: int
    # The script's text, for quoting.
    lines: tuple[str, ...] = field(default=(), repr=False)
