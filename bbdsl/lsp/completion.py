"""What may be typed at a place."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from bbdsl.checker.calls import fields_for
from bbdsl.checker.claims import CHOICES, form
from bbdsl.checker.context import CLAIM_FIELDS, POOLS, SECTIONS
from bbdsl.checker.expressions import ROUND_FIELDS
from bbdsl.checker.names import claim_names
from bbdsl.claims.scope import Scope
from bbdsl.lsp.document import OpenScript, Place, holds
from bbdsl.lsp.hover import describe, summary
from bbdsl.prelude import BUILTINS, types
from bbdsl.stats.evidence import KINDS
from bbdsl.syntax import nodes
from bbdsl.syntax.parser import keywords

# Only this much of the line before the cursor is read.
_CONTEXT = 300
_IN_COMMENT_OR_STRING = re.compile(r'(?:[^"#]|"(?:\\.|[^"\\])*")*+["#]')


class Option(NamedTuple):
    label: str
    kind: Literal["Keyword", "Function", "Variable", "Field"]
    detail: str = ""
    documentation: str = ""


def complete(document: OpenScript, place: Place) -> list[Option]:
    before = document.lines[place[0] - 1][: place[1] - 1][-_CONTEXT:]
    if _IN_COMMENT_OR_STRING.match(before):
        return []
    if re.match(r"\s*evidence\s+\w+\s*=\s*\w*$", before):
        return [Option(kind, "Function", "(trials, level)", summary(KINDS[kind])) for kind in KINDS]
    assigned = re.search(r"\b(\w+)\s*=\s*\w*$", before)
    if assigned and (choices := CHOICES.get(f"claim.{assigned[1]}")) and _in_claim(document, place):
        return [Option(word, "Keyword", form(word, each), summary(each)) for word, each in choices.items()]
    known = {name.text: _type_of(document, name) for name in _visible(document, place)}
    if dotted := re.search(r"(\w*)\.\w*$", before):
        return _fields(dotted[1], known.get(dotted[1], types.UNKNOWN))
    options = [Option(name, "Field") for name in _record_fields(document, place)]
    options += [
        Option(name, "Variable", "" if type_ == types.UNKNOWN else str(type_))
        for name, type_ in (known | POOLS | {"inf": types.INT}).items()
    ]
    options += [
        Option(builtin.name, "Function", builtin.signatures[0].text, describe(builtin))
        for builtin in BUILTINS.values()
        if builtin.is_function
    ]
    is_table = document.test.checked.values.get("claim.scope") == Scope.TABLE
    options += [
        Option(name, "Variable") for name in claim_names(Scope.TABLE if is_table else Scope.POPULATION)
    ]
    options += [Option(word, "Keyword") for word in sorted(keywords())]
    return list({option.label: option for option in reversed(options)}.values())[::-1]


def _in_claim(document: OpenScript, place: Place) -> bool:
    """Also where the claim is so far from finished that it does not parse."""
    top = next(document.path_to(place), None)
    is_inside = isinstance(top, nodes.HeaderSection | nodes.Broken) and top.keyword == "claim"
    return is_inside or document.lines[place[0] - 1].lstrip().startswith("claim")


def _fields(owner: str, type_: types.Type) -> list[Option]:
    if owner in ("given", "budget"):
        return [Option(name, "Field") for name in SECTIONS[owner]]
    fields = {} if owner.isdigit() else fields_for(type_)
    return [Option(name, "Field", str(each.signatures[0].result), each.doc) for name, each in fields.items()]


def _record_fields(document: OpenScript, place: Place) -> Iterator[str]:
    for node in document.path_to(place):
        if isinstance(node, nodes.HeaderSection):
            yield from SECTIONS[node.keyword]
        elif isinstance(node, nodes.Round):
            yield from ROUND_FIELDS


def _type_of(document: OpenScript, name: nodes.Name) -> types.Type:
    reference = document.test.checked.references.get(name.span)
    return reference.type if reference else types.UNKNOWN


def _visible(document: OpenScript, place: Place) -> Iterator[nodes.Name]:
    """The names declared before the place, in the scopes that hold it."""
    path = list(document.path_to(place))
    blocks = [node.statements for node in path if isinstance(node, nodes.Block)]
    for statements in [document.test.script.statements, *blocks]:
        for statement in statements:
            if statement.span[:2] < place and not holds(statement.span, place):
                yield from _declared_by(statement)
    for node in path:
        if isinstance(node, nodes.For | nodes.Comprehension):
            yield node.name
        elif isinstance(node, nodes.Function):
            yield from (parameter.name for parameter in node.parameters)


def _declared_by(node: nodes.Statement) -> Iterator[nodes.Name]:
    match node:
        case nodes.HeaderSection(keyword="claim"):
            fields = (entry.name for entry in node.record.entries if isinstance(entry, nodes.Field))
            yield from (name for name in fields if name.text in CLAIM_FIELDS)
        case nodes.Param() | nodes.Evidence() | nodes.Function() | nodes.Extern() | nodes.Binding():
            yield node.name
        case nodes.RoundStatement(name=nodes.Name() as name):
            yield name
