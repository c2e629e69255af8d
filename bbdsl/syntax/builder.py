"""Builds a node for each rule of the grammar, as the parser reduces it."""

from __future__ import annotations

from typing import Any

from lark import Token, Transformer

from bbdsl.diagnostics import Span
from bbdsl.syntax import nodes
from bbdsl.syntax.layout import span_of

Parts = list[Any]


def _span(parts: Parts) -> Span:
    first, last = (span_of(part) if isinstance(part, Token) else part.span for part in (parts[0], parts[-1]))
    return first.to(last)


def _nodes(parts: Parts) -> tuple[Any, ...]:
    return tuple(part for part in parts if not isinstance(part, Token))


def _first_node(parts: Parts) -> Any:
    return next(iter(_nodes(parts)), None)


def _branches(parts: Parts) -> tuple[tuple[Any, ...], tuple[Any, ...], Any]:
    """The conditions of an `if` chain, what each leads to, and the final `else`, if any."""
    found = _nodes(parts)
    return found[:-1:2], found[1::2], found[-1] if len(found) % 2 else None


def _name(token: Token) -> nodes.Name:
    return nodes.Name(span_of(token), str(token))


class Builder(Transformer):
    def script(self, parts: Parts) -> tuple[nodes.Statement, ...]:
        return _nodes(parts)

    def title(self, parts: Parts) -> nodes.Node:
        return nodes.Title(_span(parts), _name(parts[1]))

    def section(self, parts: Parts) -> nodes.Node:
        return nodes.Section(_span(parts), str(parts[0]), parts[1])

    def param(self, parts: Parts) -> nodes.Node:
        return nodes.Param(_span(parts), _name(parts[1]), _first_node(parts))

    def evidence(self, parts: Parts) -> nodes.Node:
        return nodes.Evidence(_span(parts), _name(parts[1]), _name(parts[3]), parts[4].items)

    def expect(self, parts: Parts) -> nodes.Node:
        return nodes.Expect(_span(parts), *_nodes(parts))

    def function(self, parts: Parts) -> nodes.Node:
        return nodes.Function(_span(parts), _name(parts[1]), _nodes(parts[:-1]), parts[-1])

    def extern(self, parts: Parts) -> nodes.Node:
        return nodes.Extern(_span(parts), _name(parts[1]), _nodes(parts[:-1]), parts[-1])

    def parameter(self, parts: Parts) -> nodes.Node:
        return nodes.Parameter(_span(parts), _name(parts[0]), _first_node(parts))

    def type(self, parts: Parts) -> nodes.Node:
        return nodes.TypeName(_span(parts), _name(parts[0]), _first_node(parts))

    def record(self, parts: Parts) -> nodes.Node:
        return nodes.Record(_span(parts), _nodes(parts))

    def field(self, parts: Parts) -> nodes.Node:
        return nodes.Field(_span(parts), _name(parts[0]), _first_node(parts))

    def binding(self, parts: Parts) -> nodes.Node:
        return nodes.Binding(_span(parts), parts[0] == "var", _name(parts[1]), parts[3])

    def assignment(self, parts: Parts) -> nodes.Node:
        return nodes.Assignment(_span(parts), _name(parts[0]), str(parts[1]), parts[2])

    def named_round(self, parts: Parts) -> nodes.Node:
        return nodes.RoundStatement(_span(parts), _name(parts[1]), nodes.Round(_span(parts), parts[2]))

    def bare_round(self, parts: Parts) -> nodes.Node:
        return nodes.RoundStatement(_span(parts), None, parts[0])

    def repeat(self, parts: Parts) -> nodes.Node:
        return nodes.Repeat(_span(parts), _first_node(parts[:-1]), parts[-1])

    def for_each(self, parts: Parts) -> nodes.Node:
        return nodes.For(_span(parts), _name(parts[1]), parts[3], parts[4])

    def if_else(self, parts: Parts) -> nodes.Node:
        return nodes.If(_span(parts), *_branches(parts))

    def observe(self, parts: Parts) -> nodes.Node:
        return nodes.Observe(_span(parts), parts[1], _name(parts[3]), _first_node(parts[4:]))

    def stop(self, parts: Parts) -> nodes.Node:
        return nodes.Stop(_span(parts), parts[2])

    def certify(self, parts: Parts) -> nodes.Node:
        return nodes.Certify(_span(parts), parts[2])

    def block(self, parts: Parts) -> nodes.Node:
        return nodes.Block(_span(parts), _nodes(parts))

    def broken(self, parts: Parts) -> nodes.Node:
        keyword, _, name = parts[0].partition(" ")
        span = _span(parts)
        return nodes.Broken(span, keyword, nodes.Name(span, name) if name else None, _nodes(parts))

    def conditional(self, parts: Parts) -> nodes.Node:
        return nodes.Conditional(_span(parts), *_branches(parts))

    def _chain(self, parts: Parts) -> nodes.Node:
        return nodes.Chain(_span(parts), tuple(parts[::2]), tuple(map(str, parts[1::2])))

    disjunction = conjunction = comparison = sum = product = exponentiation = _chain

    def unary(self, parts: Parts) -> nodes.Node:
        return nodes.Unary(_span(parts), str(parts[0]), parts[1])

    def attribute(self, parts: Parts) -> nodes.Node:
        return nodes.Attribute(_span(parts), parts[0], _name(parts[2]))

    def index(self, parts: Parts) -> nodes.Node:
        return nodes.Index(_span(parts), *_nodes(parts))

    def slice(self, parts: Parts) -> nodes.Node:
        colon = 2 if isinstance(parts[2], Token) else 3
        return nodes.Slice(_span(parts), parts[0], _first_node(parts[1:colon]), _first_node(parts[colon:]))

    def literal(self, parts: Parts) -> nodes.Node:
        return nodes.Literal(_span(parts), str(parts[0]))

    def name(self, parts: Parts) -> nodes.Node:
        return _name(parts[0])

    def call(self, parts: Parts) -> nodes.Node:
        return nodes.Call(_span(parts), _name(parts[0]), parts[1].items)

    def group(self, parts: Parts) -> nodes.Node:
        return nodes.Group(_span(parts), parts[1])

    def list_display(self, parts: Parts) -> nodes.Node:
        return nodes.ListDisplay(_span(parts), _nodes(parts))

    arguments = list_display

    def comprehension(self, parts: Parts) -> nodes.Node:
        return nodes.Comprehension(_span(parts), parts[1], _name(parts[3]), parts[5])

    def round(self, parts: Parts) -> nodes.Node:
        return nodes.Round(_span(parts), parts[1])
