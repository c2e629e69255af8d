"""What the parts of the checker share: scopes, slots, constant folding and the errors so far."""

from __future__ import annotations

import math
from collections import ChainMap, defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from fractions import Fraction
from itertools import islice

from attrs import Factory, define, frozen

from bbdsl import limits
from bbdsl.checker import program as ir
from bbdsl.checker.evaluator import Evaluator, Meter, located
from bbdsl.claims.changes import Change
from bbdsl.claims.measures import Measure
from bbdsl.claims.scope import Scope
from bbdsl.diagnostics import Code, Diagnostic, Label, Span
from bbdsl.errors import EvaluationError, LimitError
from bbdsl.phrases import did_you_mean
from bbdsl.prelude import BUILTINS, types
from bbdsl.prelude.types import Type
from bbdsl.stats.evidence import Evidence
from bbdsl.syntax import nodes

CLAIM_FIELDS = ("n", "epsilon", "delta", "alpha")
SECTIONS: dict[str, dict[str, float | str | None]] = {
    "claim": {
        "scope": "population",
        "change": "drop(1)",
        "measure": "absolute",
        **dict.fromkeys(CLAIM_FIELDS),
    },
    "given": {
        "labeled": None,
        "unlabeled": 0,
        "x_space": math.inf,
        "y_space": math.inf,
        "models": "black_box",
        "holdout": 0,
        "groups": 0,
    },
    "budget": {"train": math.inf, "eval": math.inf},
}
POOLS = {"labeled": types.ROWS, "unlabeled": types.POINTS}
# Suggesting a name compares it with every other, so only the first errors of a file get suggestions.
_SUGGESTIONS = 25
_CANDIDATES = 500
# The typed tree has more levels than the text: two for a block, and those of each function that is called.
DEEPEST = 3 * limits.NESTING


@define(eq=False)
class Meaning:
    """What a name means. `value` is a constant, a load, or invalid."""

    span: Span
    what: str
    value: ir.Expression
    function: nodes.Function | ir.ExternDeclaration | None = None
    evidence: ir.EvidenceDeclaration | None = None
    # The names that a function's body sees, and its expansions by argument types.
    visible: dict[str, Meaning] = Factory(dict)
    expansions: dict[tuple[Type, ...], tuple[list[ir.Variable], ir.Expression]] = Factory(dict)


@frozen
class Reference:
    """A name in the text, for editors: what it is, and where it was declared."""

    span: Span
    name: str
    what: str
    type: Type
    declared_at: Span


class Context:
    def __init__(self, variable_types: dict[Span, Type]) -> None:
        self.names: ChainMap[str, Meaning] = ChainMap()
        self.diagnostics: dict[tuple[Span, str], Diagnostic] = {}
        self.references: dict[Span, Reference] = {}
        # The widest type seen for each `var`, by its declaration. It outlives one pass.
        self.variable_types = variable_types
        self.widened = False
        self.slots = 0
        self.place = "body"
        # How many conditions guard the expression at hand; under one, an error may never be reached.
        self.guards = 0
        self.depth = 0
        self.hidden_from_decision: set[Meaning] = set()
        self.evidence: dict[ir.Variable, ir.EvidenceDeclaration] = {}
        # The kinds of evidence in the whole script, any of which may reach a parameter or a variable.
        self.kinds: set[type[Evidence]] = set()
        # Also true where `given` has an error, so that the one mistake is reported once.
        self.transparent = False
        # The scope, the change and the measure, by the names that override them.
        self.claim_parts: dict[str, Scope | Change | Measure] = {}
        # Whether a list may hold both numbers and strings, as a row of a table does.
        self.mixed_lists = False
        self.function_name = ""
        self.meter = Meter()
        self._evaluator = Evaluator(None, self.meter, exact=True)

    @property
    def exhausted(self) -> bool:
        """Whether the steps have run out. That was reported, and nothing more is computed."""
        return self.meter.steps > limits.STEPS_WITHOUT_A_ROUND

    @property
    def scope_of_claim(self) -> Scope:
        return Scope.TABLE if self.claim_parts.get("claim.scope") is Scope.TABLE else Scope.POPULATION

    def report(self, code: Code, span: Span, message: str, hint: str, *related: Label) -> ir.Expression:
        self.diagnostics.setdefault((span, message), Diagnostic(code, span, message, hint, related))
        return invalid(span)

    def mismatch(self, span: Span, message: str, hint: str, *related: Label) -> ir.Expression:
        return self.report(Code.TYPE_MISMATCH, span, message, hint, *related)

    def out_of_range(self, span: Span, message: str, hint: str) -> ir.Expression:
        return self.report(Code.OUT_OF_RANGE, span, message, hint)

    def suggest_field(self, text: str, fields: Collection[str]) -> str:
        listing = f"Its fields are {', '.join(fields)}." if fields else "It has no fields."
        return self.suggest(text, fields, listing)

    def suggest(self, text: str, options: Iterable[str], otherwise: str) -> str:
        if len(self.diagnostics) >= _SUGGESTIONS:
            return otherwise
        return did_you_mean(text[:80].lower(), islice(options, _CANDIDATES), otherwise, quote="`")

    def variable(self, name: str, type_: Type, span: Span) -> ir.Variable:
        self.slots += 1
        return ir.Variable(name, self.slots - 1, type_, span)

    def declare(self, name: nodes.Name, entry: Meaning) -> None:
        text = name.text
        is_builtin = text in BUILTINS and BUILTINS[text].is_function and BUILTINS[text].reserved
        fixed = is_builtin or text in POOLS or text == "inf"
        if fixed or (text in CLAIM_FIELDS and entry.what != "claim"):
            owner = "built in" if fixed else "a field of the claim"
            message = f"`{text}` is {owner}, and cannot be redefined."
            self.report(Code.DUPLICATE_NAME, name.span, message, "Choose another name.")
            if is_builtin:
                self.names[text] = Meaning(name.span, entry.what, invalid(name.span))
            return
        if text in self.names.maps[0] and self.names[text].what != "broken":
            earlier = Label(self.names[text].span, "first declared here")
            hint = "Choose another name, or declare it with `var` and assign to it."
            self.report(Code.DUPLICATE_NAME, name.span, f"`{text}` is already declared.", hint, earlier)
        self.names[text] = entry
        self.refer(name, entry)

    def bind(self, name: nodes.Name, what: str, type_: Type) -> ir.Variable:
        variable = self.variable(name.text, type_, name.span)
        self.declare(name, Meaning(name.span, what, variable.load()))
        return variable

    def refer(self, name: nodes.Name, entry: Meaning) -> None:
        self.references[name.span] = Reference(name.span, name.text, entry.what, entry.value.type, entry.span)

    @contextmanager
    def setting(self, **values: object) -> Iterator[None]:
        before = {name: getattr(self, name) for name in values}
        vars(self).update(values)
        try:
            yield
        finally:
            vars(self).update(before)

    def scope(self) -> AbstractContextManager[None]:
        return self.setting(names=self.names.new_child(), guards=self.guards + 1)

    def guarded(self) -> AbstractContextManager[None]:
        return self.setting(guards=self.guards + 1)

    def fold(self, node: ir.Expression) -> ir.Expression:
        """The node as a constant, if it is one. Reals are folded exactly, so that levels add exactly."""
        if self.depth + node.usage.depth > DEEPEST or node.type.depth > limits.NESTING:
            return self.too_deep(node.span)
        if not node.usage.is_constant or node.type.holds_rows or isinstance(node, ir.Constant | ir.Invalid):
            return node
        if self.exhausted:
            return invalid(node.span)
        try:
            exact = self._evaluator.expression(node)(defaultdict(lambda: None))  # type: ignore[arg-type]
            if type(exact) is list and (node.type.depth > 1 or node.type.innermost != types.INT):
                self.meter.spend_on_items(exact)
            return constant(node.span, node.type, exact)
        # The last two come from a fraction that is too large or too small to become a float.
        except (EvaluationError, ArithmeticError, ValueError) as raised:
            error = located(raised, node.span)
            span = Span(*(error.span or node.span))
            if isinstance(error, LimitError):
                return self.report(Code.LIMIT, span, str(error), "Use a smaller value.")
            if self.guards:
                return node
            hint = "Check the values that this is computed from."
            return self.report(Code.NO_VALUE, span, str(error), hint)

    def too_deep(self, span: Span) -> ir.Expression:
        message = (
            f"With its functions expanded, this is nested deeper than the limit of {limits.NESTING} levels."
        )
        return self.report(Code.LIMIT, span, message, "Name the inner parts with `let` or `param`.")

    def coerce(self, node: ir.Expression, wanted: Type, what: str) -> ir.Expression:
        """The node as a `wanted`. `what` begins the message where it is not one."""
        if types.UNKNOWN in (node.type, wanted):
            return invalid(node.span)
        if not types.fits(node.type, wanted):
            message = f"{what} must be {describe(wanted)}, but this is {describe(node.type)}."
            hint = mismatch_hint(node.type, wanted) or f"Give {describe(wanted)} here."
            return self.mismatch(node.span, message, hint)
        if node.type.innermost == types.INT and wanted.innermost == types.REAL:
            return self.fold(ir.Widen(node.span, wanted, node))
        return node


def invalid(span: Span) -> ir.Expression:
    return ir.Invalid(span, types.UNKNOWN)


def is_invalid(*checked: ir.Expression) -> bool:
    return any(node.type == types.UNKNOWN for node in checked)


def constant(span: Span, type_: Type, exact: object) -> ir.Constant:
    holds_reals = type_.innermost in (types.REAL, types.VALUE)
    return ir.Constant(span, type_, _rounded(exact) if holds_reals else exact, exact)


def _rounded(exact: object) -> object:
    if type(exact) is list:
        return [_rounded(item) for item in exact]
    if type(exact) is not Fraction:
        return exact
    try:
        return float(exact)
    except OverflowError:
        # A huge ratio may still cancel in the next step, as in 2^4096 / 2^4095.
        return math.inf if exact > 0 else -math.inf


def describe(type_: Type) -> str:
    if type_ == types.POINTS:
        return "points, which have no labels"
    if type_ in (types.ROWS, types.EVIDENCE):
        return "labelled rows" if type_ == types.ROWS else "evidence"
    if type_ == types.NOTHING:
        return "an item of an empty list"
    return f"{'an' if type_ == types.INT else 'a'} {type_}"


def mismatch_hint(found: Type, wanted: Type) -> str | None:
    if (found, wanted) == (types.POINTS, types.ROWS):
        return "Take the rows from `labeled`, or give them labels with `relabel`."
    if (found, wanted) == (types.REAL, types.INT):
        return "`/` always gives a real. Round it with `floor(...)` or `ceil(...)`."
    if found == types.EVIDENCE:
        return "Read one of its fields, such as `.rejects` or `.count`."
    if found.name == "round":
        return "Compare two rounds with `unstable(a, b)`, or read a field such as `.predictions`."
    if found.is_list and not wanted.is_list:
        return "Reduce the list with `any`, `all`, `max` or `mean`, or pick one item with `[i]`."
    if wanted == types.BOOL:
        return "Write a comparison, such as `x > 0`."
    return "Write `if CONDITION then 1 else 0` to count a bool." if found == types.BOOL else None
