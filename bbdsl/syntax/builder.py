"""Builds a node for each rule of the grammar, as the parser reduces it."""

from __future__ import annotations

from collections.abc import Callable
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


def _rule(node: Callable[..., nodes.Node]) -> Callable[[Builder, Parts], nodes.Node]:
    """For a node whose fields are the rule's parts in their order, without its keywords and brackets."""
    return lambda builder, parts: node(_span(parts), *_nodes(parts))


def _bracketed(node: Callable[..., nodes.Node]) -> Callable[[Builder, Parts], nodes.Node]:
    """For a node whose one field holds all that stands between its brackets."""
    return lambda builder, parts: node(_span(parts), _nodes(parts))


class Builder(Transformer):
    title = _rule(nodes.Title)
    param = _rule(nodes.Param)
    expect = _rule(nodes.Expect)
    parameter = _rule(nodes.Parameter)
    type = _rule(nodes.TypeName)
    field = _rule(nodes.Field)
    for_each = _rule(nodes.For)
    observe = _rule(nodes.Observe)
    stop = _rule(nodes.Stop)
    certify = _rule(nodes.Certify)
    attribute = _rule(nodes.Attribute)
    index = _rule(nodes.Index)
    group = _rule(nodes.Group)
    comprehension = _rule(nodes.Comprehension)
    round = _rule(nodes.Round)
    record = _bracketed(nodes.Record)
    block = _bracketed(nodes.Block)
    list_display = arguments = _bracketed(nodes.ListDisplay)

    def NAME(self, token: Token) -> nodes.Name:
        return nodes.Name(span_of(token), str(token))

    def script(self, parts: Parts) -> tuple[nodes.Statement, ...]:
        return _nodes(parts)

    def section(self, parts: Parts) -> nodes.Node:
        return nodes.HeaderSection(_span(parts), str(parts[0]), parts[1])

    def evidence(self, parts: Parts) -> nodes.Node:
        return nodes.Evidence(_span(parts), parts[1], parts[3], parts[4].items)

    def function(self, parts: Parts) -> nodes.Node:
        return nodes.Function(_span(parts), parts[1], _nodes(parts[2:-1]), parts[-1])

    def extern(self, parts: Parts) -> nodes.Node:
        return nodes.Extern(_span(parts), parts[1], _nodes(parts[2:-1]), parts[-1])

    def binding(self, parts: Parts) -> nodes.Node:
        return nodes.Binding(_span(parts), parts[0] == "var", parts[1], parts[3])

    def assignment(self, parts: Parts) -> nodes.Node:
        return nodes.Assignment(_span(parts), parts[0], str(parts[1]), parts[2])

    def named_round(self, parts: Parts) -> nodes.Node:
        return nodes.RoundStatement(_span(parts), parts[1], nodes.Round(_span(parts), parts[2]))

    def bare_round(self, parts: Parts) -> nodes.Node:
        return nodes.RoundStatement(_span(parts), None, parts[0])

    def repeat(self, parts: Parts) -> nodes.Node:
        return nodes.Repeat(_span(parts), _first_node(parts[:-1]), parts[-1])

    def if_else(self, parts: Parts) -> nodes.Node:
        return nodes.If(_span(parts), *_branches(parts))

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

    def slice(self, parts: Parts) -> nodes.Node:
        colon = 2 if isinstance(parts[2], Token) else 3
        return nodes.Slice(_span(parts), parts[0], _first_node(parts[1:colon]), _first_node(parts[colon:]))

    def literal(self, parts: Parts) -> nodes.Node:
        return nodes.Literal(_span(parts), str(parts[0]))

    def name(self, parts: Parts) -> nodes.Node:
        return self.NAME(parts[0]) if isinstance(parts[0], Token) else parts[0]

    def call(self, parts: Parts) -> nodes.Node:
        return nodes.Call(_span(parts), parts[0], parts[1].items)
