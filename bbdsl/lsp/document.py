"""One version of an open script, and what is known about it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import cached_property

from bbdsl.api.editing import filled_in
from bbdsl.api.test import Test
from bbdsl.checker.context import Reference
from bbdsl.diagnostics import Span
from bbdsl.diagnostics.model import plain_lines
from bbdsl.planning.analysis import Analysis
from bbdsl.syntax import nodes

# A line and a column, as in a span.
Place = tuple[int, int]


def holds(span: Span, place: Place) -> bool:
    """A cursor just after the last character still counts."""
    return span[:2] <= place <= span[2:]


class OpenScript:
    def __init__(self, source: str, origin: str, samples: Mapping[str, object]) -> None:
        self.source = source
        self.lines = plain_lines(self.source)
        self._origin, self._samples = origin, samples

    @cached_property
    def test(self) -> Test:
        return filled_in(Test.from_source(self.source, self._origin), self._samples)

    @cached_property
    def analysis(self) -> Analysis:
        return self.test.check()

    def path_to(self, place: Place) -> Iterator[nodes.Node]:
        """The nodes that hold the place, outermost first."""
        level: list[nodes.Node] = list(self.test.script.statements)
        while found := [node for node in level if holds(node.span, place)]:
            yield found[-1]
            level = list(found[-1].children())

    def reference_at(self, place: Place) -> Reference | None:
        # `given.labeled` is one name, although it is written as a field.
        named = [node for node in self.path_to(place) if isinstance(node, nodes.Name | nodes.Attribute)]
        references = self.test.checked.references
        return next((references[node.span] for node in named if node.span in references), None)
