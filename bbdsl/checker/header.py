"""Checks the header's declarations, with the caller's overrides in place of the written values."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from fractions import Fraction

import attrs

from bbdsl.checker import calls, claims, functions
from bbdsl.checker import program as ir
from bbdsl.checker.context import CLAIM_FIELDS, SECTIONS, Meaning, constant, invalid, is_invalid
from bbdsl.checker.expressions import Expressions
from bbdsl.checker.literals import from_python
from bbdsl.checker.records import fields_of
from bbdsl.claims.changes import Change, DropRows
from bbdsl.claims.claim import Claim
from bbdsl.claims.measures import Measure
from bbdsl.claims.scope import Scope
from bbdsl.diagnostics import Code, Label, Span
from bbdsl.diagnostics.model import BadValue
from bbdsl.prelude import types
from bbdsl.prelude.types import Type
from bbdsl.stats.evidence import KINDS, Exhaustive, Space
from bbdsl.syntax import nodes
from bbdsl.syntax.parser import parse_expression

Rule = tuple[Type, Callable[..., bool], str]

_LARGEST_COUNT = 10**18
_COUNT: Rule = (types.INT, lambda value: 0 <= value <= _LARGEST_COUNT, "a whole number from 0 to 10^18")
_POSITIVE: Rule = (types.INT, lambda value: 1 <= value <= _LARGEST_COUNT, "a whole number from 1 to 10^18")
_BUDGET: Rule = (types.INT, lambda value: value >= 0, "a whole number that is at least 0, or `inf`")
_SPACE: Rule = (types.INT, lambda value: value >= 1, "`inf`, a count of at least 1, or a list of values")
_LEVEL: Rule = (types.REAL, lambda value: 0 < value < 1, "above 0 and below 1")
_CHANCE: Rule = (types.REAL, lambda value: 0 <= value <= 1, "from 0 to 1")
_MODELS: Rule = (types.STRING, lambda word: word in ("black_box", "transparent"), "black_box or transparent")
_RULES: dict[str, Rule] = {
    "n": _POSITIVE,
    "epsilon": (types.REAL, lambda value: 0 <= value < 1e100, "at least 0 and below 10^100"),
    "delta": (types.REAL, lambda value: 0 <= value < 1, "at least 0 and below 1"),
    "alpha": _LEVEL,
    "given.labeled": _COUNT,
    "given.unlabeled": _COUNT,
    "given.holdout": _COUNT,
    "given.groups": _COUNT,
    "given.x_space": _SPACE,
    "given.y_space": _SPACE,
    "given.models": _MODELS,
    "budget.train": _BUDGET,
    "budget.eval": _BUDGET,
}


def qualified(section: str, field: str) -> str:
    return field if field in CLAIM_FIELDS else f"{section}.{field}"


def overridable(script: nodes.Script) -> list[str]:
    params = [node.name.text for node in script.statements if isinstance(node, nodes.Param)]
    return [*_RULES, *claims.PARTS, *params]


class Header:
    def __init__(self, expressions: Expressions, overrides: Mapping[str, object]) -> None:
        self.expressions = expressions
        self.context = expressions.context
        self.overrides = overrides
        self.values: dict[str, ir.Constant] = {}
        self.missing: list[str] = []
        self.sections: dict[str, Span] = {}
        self.expectations: list[ir.Expectation] = []
        self.externs: dict[str, ir.ExternDeclaration] = {}

    def declare(self, node: nodes.Declaration) -> None:
        with self.context.setting(place="header"):
            match node:
                case nodes.HeaderSection():
                    self._section(node)
                case nodes.Param():
                    self._define(node.name, "param", self._value(node.name, node.value))
                case nodes.Evidence():
                    self._evidence(node)
                case nodes.Expect():
                    self._expect(node)
                case nodes.Function():
                    self._function(node)
                case nodes.Extern():
                    self._extern(node)

    def settle_scope(self, script: nodes.Script) -> None:
        """Read first, since `given` may stand above the claim and has other fields for each scope."""
        for node in script.statements:
            if isinstance(node, nodes.HeaderSection) and node.keyword == "claim":
                fields = (entry for entry in node.record.entries if isinstance(entry, nodes.Field))
                written = next((entry.value for entry in fields if entry.name.text == "scope"), None)
                self._claim_part("claim.scope", written, node.span, "population")
                return

    def assume_broken(self, section: str, span: Span) -> None:
        for field in SECTIONS[section]:
            self.context.names[qualified(section, field)] = Meaning(span, "broken", invalid(span))
        self.context.transparent |= section == "given"

    def _section(self, node: nodes.HeaderSection) -> None:
        context, section = self.context, node.keyword
        if section in self.sections:
            earlier = Label(self.sections[section], "first declared here")
            message = f"`{section}` is declared twice."
            context.report(Code.DUPLICATE_NAME, node.span, message, "Merge the two.", earlier)
            return
        self.sections[section] = node.span
        written = fields_of(context, node.record, section, SECTIONS[section])
        misspelt = len(written) < len(node.record.entries)
        if "measure" in written and not misspelt:
            # Last, since the measure says whether it needs a value.
            start = node.span._replace(end_line=node.span.line, end_column=node.span.column)
            written.setdefault("epsilon", nodes.Field(start, nodes.Name(start, "epsilon"), None))
        for field, default in SECTIONS[section].items():
            if field not in written:
                name = nodes.Name(node.span, qualified(section, field))
                if name.text == "given.labeled" and not context.scope_of_claim.draws_rows:
                    default = 0
                unknown = misspelt and (default is None or field == "models")
                value = invalid(node.span) if unknown else self._value(name, None, default)
                # The text holds no name here for an editor to point at.
                with context.setting(references={}):
                    self._define(name, section, value)
        for field, entry in written.items():
            assert isinstance(entry, nodes.Field)
            name = nodes.Name(entry.name.span, qualified(section, field))
            self._define(name, section, self._value(name, entry.value))

    def _define(self, name: nodes.Name, what: str, value: ir.Expression) -> None:
        self.context.declare(name, Meaning(name.span, what, value))
        if name.text == "given.models":
            self.context.transparent = not isinstance(value, ir.Constant) or value.value == "transparent"
        if isinstance(value, ir.Constant):
            self.values[name.text] = value

    def _value(
        self, name: nodes.Name, written: nodes.Expression | None, default: float | str | None = None
    ) -> ir.Expression:
        text, span = name.text, written.span if written else name.span
        if text in claims.PARTS:
            return self._claim_part(text, written, span, default)
        measure = self.context.claim_parts.get("claim.measure")
        if text in self.overrides:
            value = self._override(text, written, span)
        elif text == "given.models" and isinstance(written, nodes.Name):
            value = constant(span, types.STRING, written.text)
        elif written is not None:
            value = self._constant(written, listing=text.endswith("_space"))
        elif default is not None:
            value = from_python(default, span) or invalid(span)
        elif text == "epsilon" and isinstance(measure, Measure) and not measure.has_epsilon:
            value = constant(span, types.INT, 0)
        else:
            self.missing.append(text)
            hint = f"Write one in the script, or supply it: `--set {text}=...`, or `with_values` in Python."
            return self.context.report(Code.MISSING_VALUE, span, f"`{text}` has no value.", hint)
        if text not in _RULES or not isinstance(value, ir.Constant):
            return value
        if _RULES[text] is _SPACE and value.type.is_list:
            return self._listed_space(value, text)
        if text not in self.overrides:
            return self._within(value, _RULES[text], f"`{text}`")
        return self._overridden_within(value, text)

    def _overridden_within(self, value: ir.Expression, name: str) -> ir.Expression:
        with self.context.setting(diagnostics={}):
            checked = self._within(value, _RULES[name], f"`{name}` as overridden")
            problems = self.context.diagnostics
        for key, problem in problems.items():
            self.context.diagnostics[key] = attrs.evolve(problem, bad_value=BadValue(name, _RULES[name][2]))
        return checked

    def _claim_part(
        self, name: str, written: nodes.Expression | None, span: Span, default: object
    ) -> ir.Expression:
        context = self.context
        if name in self.overrides or written is None:
            given = self.overrides.get(name, default)
            # The text's own spans do not point into the script.
            with context.setting(diagnostics={}, references={}):
                parsed = parse_expression(str(given)) or nodes.Literal(span, "0")
                part = claims.read_part(context, name, parsed, self._constant)
                problems = list(context.diagnostics.values())
            for problem in problems[:1]:
                message = f"The value given for `{name}` cannot be used: {problem.message}"
                if given is None:
                    self.missing.append(name)
                    context.report(Code.MISSING_VALUE, span, f"`{name}` has no value.", problem.hint)
                else:
                    context.report(Code.BAD_OVERRIDE, span, message, problem.hint)
        else:
            part = claims.read_part(context, name, written, self._constant)
        if part is None:
            return invalid(span)
        context.claim_parts[name] = part
        return constant(span, types.STRING, str(part))

    def claim(self) -> Claim | None:
        """The whole claim, once the header has no error. None, with an error, if it has no meaning."""
        context = self.context
        values = {name: found.value for name, found in self.values.items()}
        scope, change, measure = (context.claim_parts[name] for name in claims.PARTS)
        assert isinstance(scope, Scope) and isinstance(change, Change) and isinstance(measure, Measure)
        delta, alpha = (Fraction(self.values[name].exact) for name in ("delta", "alpha"))
        epsilon = values["epsilon"]
        claim = Claim(values["n"], epsilon, delta, alpha, scope, change, measure, values["given.groups"])
        problems = {
            "claim.change": change.problem(claim.extent),
            "claim.measure": measure.problem(scope, values["given.holdout"]),
        }
        if not scope.draws_rows and not values["given.holdout"]:
            problems["given.holdout"] = "This table needs a holdout. Write `given { holdout = 2_000 }`."
        for name, problem in problems.items():
            if problem is not None:
                message, _, hint = problem.partition(". ")
                hint = hint or "Change the claim."
                context.out_of_range(self.values[name].span, f"{message.rstrip('.')}.", hint)
        return None if any(problems.values()) else claim

    def _override(self, name: str, written: nodes.Expression | None, span: Span) -> ir.Expression:
        context, given = self.context, self.overrides[name]
        is_quoted = isinstance(written, nodes.Literal) and written.text.startswith('"')
        is_text = is_quoted or name == "given.models"
        parsed = parse_expression(given) if isinstance(given, str) and not is_text else None
        is_word = isinstance(parsed, nodes.Name) and parsed.text != "inf" and parsed.text not in context.names
        if parsed is not None and not is_word:
            # The override's own spans point into its text, not into the script.
            with context.setting(diagnostics={}, references={}):
                value = self._constant(parsed, listing=True)
                problems = list(context.diagnostics.values())
            if not problems:
                return attrs.evolve(value, span=span)
            message = f"The value given for `{name}` cannot be used: {problems[0].message}"
            return context.report(Code.BAD_OVERRIDE, span, message, problems[0].hint)
        converted = from_python(given, span)
        takes_text = is_text or not (written or name in _RULES)
        if converted is None or (converted.type == types.STRING and not takes_text):
            shown = repr(given[:60]) if isinstance(given, str) else f"this {type(given).__name__}"
            message = f"The value given for `{name}` is not one that it can take: {shown}."
            hint = "Give a number such as 0.05 or 10_000, a bool, or a list."
            if isinstance(given, str) and given.rstrip().endswith("%"):
                hint = "Write a percentage as a share: 0.05 for 5%."
            return context.report(Code.BAD_OVERRIDE, span, message, hint)
        return converted

    def _constant(self, node: nodes.Expression, listing: bool = False) -> ir.Expression:
        with self.context.setting(mixed_lists=listing):
            value = self.expressions.check(node)
        if isinstance(value, ir.Constant | ir.Invalid):
            return value
        message = "A header value must be a constant, known before there is any data."
        hint = "Compute it in the body, with `let`."
        return self.context.report(Code.NOT_CONSTANT, node.span, message, hint)

    def _within(self, value: ir.Expression, rule: Rule, what: str) -> ir.Expression:
        wanted, holds, wording = rule
        if isinstance(value, ir.Constant) and wanted == types.INT and value.type == types.REAL:
            if value.exact == math.inf:
                value = constant(value.span, types.INT, math.inf)
            elif value.exact % 1 == 0:
                value = constant(value.span, types.INT, int(value.exact))
        value = self.context.coerce(value, wanted, what)
        if isinstance(value, ir.Constant) and not (holds(value.value) and holds(value.exact)):
            return self.context.out_of_range(value.span, f"{what} must be {wording}.", "Change the value.")
        return value

    def _listed_space(self, value: ir.Constant, name: str) -> ir.Expression:
        if is_invalid(self.context.coerce(value, types.list_of(types.VALUE), f"`{name}`")):
            return invalid(value.span)
        cells = [tuple(cell) if type(cell) is list else (cell,) for cell in value.value]
        flat = not any(type(item) is list for cell in cells for item in cell)
        if not flat or len(set(cells)) < len(cells) or len(set(map(len, cells))) != 1:
            message = (
                f"`{name}` must list at least one value, each once, and all with the same number of columns."
            )
            return self.context.out_of_range(value.span, message, "Change the list.")
        return value

    def _evidence(self, node: nodes.Evidence) -> None:
        context, kind = self.context, node.kind.text
        entry = Meaning(node.name.span, "evidence", invalid(node.span))
        arguments = [self._constant(argument) for argument in node.arguments]
        if kind not in KINDS:
            hint = context.suggest(kind, KINDS, f"The kinds are {', '.join(KINDS)}.")
            context.report(Code.UNKNOWN_NAME, node.kind.span, f"`{kind}` is not a kind of evidence.", hint)
        elif len(arguments) != 2:
            message = f"`{kind}` takes a number of trials and a level."
            context.mismatch(node.span, message, f"Write `{kind}(100, alpha)`.")
        else:
            trials = self._within(arguments[0], _POSITIVE, "The number of trials")
            level = self._within(arguments[1], _LEVEL, "The level")
            variable = context.variable(node.name.text, types.EVIDENCE, node.span)
            entry.value = variable.load()
            # Where either has an error, any settings do: no program is made.
            settings = 1, Fraction(0), False
            if isinstance(trials, ir.Constant) and isinstance(level, ir.Constant):
                settings = trials.value, Fraction(level.exact), type(level.exact) is float
            rule = self._search(node) if KINDS[kind].searches else KINDS[kind]
            entry.evidence = ir.EvidenceDeclaration(variable, rule, *settings)
            context.evidence[variable] = entry.evidence
        context.declare(node.name, entry)

    def _search(self, node: nodes.Evidence) -> type[Exhaustive]:
        """The kind, bound to the size and the spaces that it searches."""
        parts = self.context.claim_parts
        if not self.context.scope_of_claim.draws_rows or parts.get("claim.change", DropRows()) != DropRows():
            message = "`exhaustive` tests the population, and the change `drop(1)` alone."
            self.context.mismatch(node.kind.span, message, "Use `betting` for this claim.")
            return Exhaustive
        needed = ("n", "given.x_space", "given.y_space")
        n, xs, ys = (self.values[name].value if name in self.values else None for name in needed)
        if n and type(xs) is list and type(ys) is list:
            return Exhaustive.over(Space(n, xs, ys))
        if all(name in self.values or name not in self.context.names for name in needed):
            message = "`exhaustive` needs the claim and both spaces, as lists of values, above this line."
            hint = "Write `given { x_space = [0, 1], y_space = [0, 1] }`. `grid` lists several columns."
            self.context.mismatch(node.kind.span, message, hint)
        return Exhaustive

    def _expect(self, node: nodes.Expect) -> None:
        power = self._within(self._constant(node.power), _CHANCE, "The expected power")
        at = self._within(self._constant(node.at), _CHANCE, "The true instability")
        if isinstance(power, ir.Constant) and isinstance(at, ir.Constant):
            self.expectations.append(ir.Expectation(node.span, power.value, at.value))

    def _function(self, node: nodes.Function) -> None:
        context = self.context
        mentioned = [part.text for part in node.body.walk() if isinstance(part, nodes.Name)]
        visible = {name: context.names[name] for name in (*mentioned, *_RULES) if name in context.names}
        entry = Meaning(node.name.span, "fn", invalid(node.span), function=node, visible=visible)
        for parameter in node.parameters:
            if parameter.type is not None:
                calls.named_type(context, parameter.type)
        # Names are checked now, and types at each call, where the arguments' types are known.
        functions.expansion(context, entry, (types.UNKNOWN,) * len(node.parameters), self.expressions.check)
        context.declare(node.name, entry)

    def _extern(self, node: nodes.Extern) -> None:
        context, parameters = self.context, tuple(map(self._parameter_type, node.parameters))
        declared = ir.ExternDeclaration(node.name.text, parameters, calls.named_type(context, node.result))
        self.externs[declared.name] = declared
        context.declare(node.name, Meaning(node.name.span, "extern", invalid(node.span), function=declared))

    def _parameter_type(self, node: nodes.Parameter) -> Type:
        if node.type is not None:
            return calls.named_type(self.context, node.type)
        hint = f"Write `{node.name.text}: real`, or another type."
        return self.context.mismatch(node.span, "An extern's parameter needs a type.", hint).type
