"""What a script's text shows of the data that it expects and the values that it looks at."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from itertools import chain

from attrs import fields, frozen

from bbdsl.checker import program as ir
from bbdsl.prelude import Builtin, data, numbers, rounds

Cell = float | str

_READS_ROWS = {data.labels, data.column, data.text_column}
_READS_PREDICTIONS = {rounds.predictions, rounds.model, rounds.distances}
# Beyond this, a number cannot be told from its neighbours once it is spread.
_LARGEST_THRESHOLD = 1e12


@frozen
class Hints:
    # The columns read as numbers and as text, by name or position.
    number_columns: tuple[str | int, ...]
    text_columns: tuple[str | int, ...]
    # The numbers and texts that values from the rows are compared with, and the numbers for seeds.
    thresholds: tuple[float, ...]
    texts: tuple[str, ...]
    seed_thresholds: tuple[float, ...]
    attributes: tuple[str, ...]
    reads_rows: bool
    reads_predictions: bool
    makes_points: bool
    # A point that the script writes out in full, which shows the table's columns.
    made_point: tuple[Cell, ...]

    @classmethod
    def of(cls, program: ir.Program) -> Hints:
        tree = _Tree(program)
        used = {call.builtin for call in tree.calls}
        comparisons = [list(tree.sources(call)) for call in tree.calls_of(*numbers.COMPARISONS)]

        def compared_with(*readers: Builtin) -> list[Cell]:
            near = (nodes for nodes in comparisons if any(_is_call(node, readers) for node in nodes))
            return _constants(chain.from_iterable(near))

        def second_arguments(builtin: Builtin) -> list[Cell]:
            sources = (tree.sources(call.arguments[1]) for call in tree.calls_of(builtin))
            return _constants(chain.from_iterable(sources))

        on_rows, on_seeds = compared_with(*_READS_ROWS), compared_with(data.fresh_seed, data.uniform)
        return cls(
            number_columns=_columns(second_arguments(data.column)),
            text_columns=_columns(second_arguments(data.text_column)),
            thresholds=_numbers(on_rows),
            texts=tuple(value for value in compared_with(data.text_column) if isinstance(value, str)),
            seed_thresholds=tuple(mark for mark in _numbers(on_seeds) if 0 < mark < 1),
            attributes=tuple(name for name in second_arguments(rounds.attribute) if isinstance(name, str)),
            reads_rows=bool(used & _READS_ROWS or program.externs),
            reads_predictions=bool(used & _READS_PREDICTIONS),
            makes_points=bool(used & {data.point, data.rows_from} or program.externs),
            made_point=_made_point(tree),
        )


class _Tree:
    def __init__(self, program: ir.Program) -> None:
        self._values: dict[ir.Variable, list[ir.Expression]] = {}
        nodes = list(self._reach([program.body, program.decision], follow=False))
        self.calls = [node for node in nodes if isinstance(node, ir.Call)]
        for node in nodes:
            for variable, value in _bindings(node):
                self._values.setdefault(variable, []).append(value)

    def calls_of(self, *builtins: Builtin) -> list[ir.Call]:
        return [call for call in self.calls if call.builtin in builtins]

    def sources(self, node: ir.Node) -> Iterator[ir.Node]:
        """What a value is computed from, nearest first, as far back as the rows and rounds that it reads."""
        return self._reach([node], follow=True)

    def _reach(self, queue: list[ir.Node], follow: bool) -> Iterator[ir.Node]:
        seen = set(queue)
        for node in queue:
            yield node
            if follow and (isinstance(node, ir.Round) or _is_call(node, _READS_ROWS)):
                continue
            found = self._values.get(node.variable, []) if isinstance(node, ir.Load) else _children(node)
            queue += [child for child in dict.fromkeys(found) if child not in seen]
            seen.update(found)


def _children(node: ir.Node) -> list[ir.Node]:
    def within(value: object) -> list[ir.Node]:
        if isinstance(value, Mapping | tuple):
            items = value.values() if isinstance(value, Mapping) else value
            return [child for item in items for child in within(item)]
        return [value] if isinstance(value, ir.Node) else []

    return within(tuple(getattr(node, attribute.name) for attribute in fields(type(node))))


def _bindings(node: ir.Node) -> Iterable[tuple[ir.Variable, ir.Expression]]:
    match node:
        case ir.Assign():
            return [(node.variable, node.value)]
        case ir.For() | ir.Comprehension():
            return [(node.variable, node.source)]
        case ir.Let():
            return node.bindings
    return []


def _is_call(node: ir.Node, builtins: Iterable[Builtin]) -> bool:
    return isinstance(node, ir.Call) and node.builtin in builtins


def _constants(nodes: Iterable[ir.Node]) -> list[Cell]:
    values = [node.value for node in nodes if isinstance(node, ir.Constant)]
    cells = (cell for value in values for cell in (value[:64] if isinstance(value, list) else [value]))
    return list(dict.fromkeys(cell for cell in cells if type(cell) in (int, float, str)))


def _numbers(values: Iterable[Cell]) -> tuple[float, ...]:
    return tuple(float(v) for v in values if not isinstance(v, str) and abs(v) <= _LARGEST_THRESHOLD)


def _columns(values: Iterable[Cell]) -> tuple[str | int, ...]:
    return tuple(v for v in values if (isinstance(v, str) and v) or (isinstance(v, int) and 0 <= v < 1_000))


def _made_point(tree: _Tree) -> tuple[Cell, ...]:
    for call in tree.calls_of(data.point, data.rows_from):
        if isinstance(argument := call.arguments[0], ir.Constant):
            for point in [argument.value] if call.builtin is data.point else argument.value:
                return tuple(point) if isinstance(point, list) else (point,)
    return ()
