"""The user's tables, read by position."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bbdsl.data import spaces
from bbdsl.data.containers import Container, Index, container_of
from bbdsl.data.overlap import repeats_rows
from bbdsl.data.target import TargetColumn
from bbdsl.errors import DataError, EvaluationError
from bbdsl.rows import MADE, Rows


class Dataset:
    """A labelled table and perhaps an unlabelled one. Holds references to them and changes neither."""

    def __init__(self, x: Container, y: Container, extra: Container | None) -> None:
        self.x, self.y, self._extra = x, y, extra
        self.labeled = len(x)
        self.unlabeled = 0 if extra is None else len(extra)
        self.target_columns = [TargetColumn(y, position) for position in range(len(y.names))]
        self._fingerprint = ""

    @classmethod
    def of(cls, X: Any, y: Any, unlabeled: Any = None) -> Dataset:
        x, target = container_of(X, "X"), container_of(y, "y")
        if len(x) != len(target):
            raise DataError(f"X has {len(x):,} rows and y has {len(target):,}. Give one label per row.")
        if not x.names or not target.names:
            raise DataError(f"{'y' if x.names else 'X'} has no columns.")
        extra = None if unlabeled is None else container_of(unlabeled, "The unlabelled table")
        if extra is not None and len(extra):
            _check_same_schema(x, extra)
            _check_other_rows(x, extra)
        return cls(x, target, extra if extra is not None and len(extra) else None)

    def features(self, rows: Rows) -> Any:
        """A new, writable table of these rows' x, in the user's container."""
        index = rows.index
        if rows.xs is None and self._extra is None:
            return self.x.take(index)
        sources: list[tuple[NDArray[np.bool_], Callable[[Index], Any]]] = [
            ((index >= 0) & (index < self.labeled), lambda at: self.x.take(index[at])),
            (index >= self.labeled, lambda at: self._extra.take(index[at] - self.labeled)),  # type: ignore[union-attr]
            (index == MADE, lambda at: _build(self.x, rows.xs[at].tolist(), "point")),  # type: ignore[index]
        ]
        return _assemble(self.x, sources)

    def targets(self, rows: Rows) -> Any:
        """A new, writable copy of these rows' labels, in the user's container."""
        index, ys = rows.index, rows.ys
        if ys is None and rows.xs is None and self._extra is None:
            return self.y.take(index)
        given = np.array([y is not None for y in ys], bool) if ys is not None else np.zeros(len(index), bool)
        if (~given & ((index < 0) | (index >= self.labeled))).any():
            raise EvaluationError("These rows include a point with no label. Give it one with `relabel`.")
        sources: list[tuple[NDArray[np.bool_], Callable[[Index], Any]]] = [
            (~given, lambda at: self.y.take(index[at])),
            (given, lambda at: _build(self.y, [self._label(y) for y in ys[at]], "label")),  # type: ignore[index]
        ]
        return _assemble(self.y, sources)

    def _label(self, value: Any) -> list[Any]:
        cells = _record(value, self.y, "label")
        return [column.label(cell) for column, cell in zip(self.target_columns, cells, strict=True)]

    def label_matrix(self, rows: Rows) -> NDArray[np.float64]:
        """The labels as numbers, one column per target."""
        piece = self.targets(rows)
        return np.array([c.numbers(self.y.column(piece, i)) for i, c in enumerate(self.target_columns)]).T

    def label_numbers(self, rows: Rows) -> list[float]:
        if len(self.target_columns) > 1:
            raise EvaluationError(f"The target has {len(self.target_columns)} columns; `labels` needs one.")
        return self.label_matrix(rows)[:, 0].tolist()

    def column(self, rows: Rows, name: str | int) -> list[float]:
        cells = self._cells(rows, name)
        if cells.dtype.kind not in "biuf":
            for cell in cells.tolist():
                if cell is not None and (isinstance(cell, str) or not hasattr(cell, "__float__")):
                    raise EvaluationError(f"Column {name!r} holds {cell!r}, which is not a number.")
        numbers = cells.astype(np.float64)
        if not np.isfinite(numbers).all():
            raise EvaluationError(f"Column {name!r} is missing or not finite in one of these rows.")
        return numbers.tolist()

    def text_column(self, rows: Rows, name: str | int) -> list[str]:
        cells = self._cells(rows, name).tolist()
        if any(cell is None or cell != cell for cell in cells):
            raise EvaluationError(f"Column {name!r} is missing in one of these rows.")
        return [str(cell) for cell in cells]

    def _cells(self, rows: Rows, name: str | int) -> NDArray[Any]:
        names = [str(known) for known in self.x.names]
        if isinstance(name, str) and names.count(name) == 1:
            return self.x.column(self.features(rows), names.index(name))
        if not isinstance(name, str) and 0 <= name < len(names):
            return self.x.column(self.features(rows), name)
        problem = "more than one" if name in names else "no"
        raise EvaluationError(f"The table has {problem} column {name!r}. Its columns are {listed(names)}.")

    def check_spaces(self, x_space: Any, y_space: Any) -> None:
        """Refuses rows that contradict the stated spaces. Listed labels become classes of the target."""
        spaces.check([self.x] if self._extra is None else [self.x, self._extra], x_space, "x_space")
        spaces.check([self.y], self._y_space(y_space), "y_space")
        if isinstance(y_space, Sequence):
            members = [spaces.member(value) for value in self._y_space(y_space)]
            for position, column in enumerate(self.target_columns):
                column.admit(member[position] for member in members)

    def positions(self, rows: Rows, x_space: Any, y_space: Any) -> tuple[list[int], list[int]]:
        """Where each row's x and y stand in the listed spaces."""
        return (
            spaces.positions(self.x.records(self.features(rows)), x_space, "x_space"),
            spaces.positions(self.y.records(self.targets(rows)), self._y_space(y_space), "y_space"),
        )

    def _y_space(self, space: Any) -> Any:
        try:
            return [self._label(value) for value in space] if isinstance(space, Sequence) else space
        except EvaluationError as error:
            raise DataError(f"y_space does not fit the target. {error}") from error

    def fingerprint(self) -> str:
        if not self._fingerprint:
            tables = (table for table in (self.x, self.y, self._extra) if table is not None)
            self._fingerprint = hashlib.sha256(b"".join(table.digest() for table in tables)).hexdigest()
        return self._fingerprint

    def schema(self) -> dict[str, str]:
        """The name and dtype of each column of X."""
        return dict(zip(map(str, self.x.names), self.x.dtypes(), strict=True))


def listed(names: Sequence[Any], most: int = 20) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(map(repr, names[:most])) + more


def _assemble(table: Container, sources: list[tuple[NDArray[np.bool_], Callable[[Index], Any]]]) -> Any:
    found = [(at, read) for mask, read in sources if len(at := np.flatnonzero(mask))]
    pieces = [read(at) for at, read in found] or [table.take(np.arange(0))]
    if len(pieces) == 1:
        return pieces[0]
    return table.join(pieces, np.argsort(np.concatenate([at for at, _ in found])))


def _record(value: Any, table: Container, what: str) -> list[Any]:
    cells = list(value) if isinstance(value, list | tuple | np.ndarray) else [value]
    if len(cells) != len(table.names):
        raise EvaluationError(
            f"The {what} {value!r} has {len(cells)} values, but the table's have {len(table.names)}."
        )
    return cells


def _build(table: Container, values: list[Any], what: str) -> Any:
    try:
        return table.build([_record(value, table, what) for value in values])
    except (TypeError, ValueError, OverflowError) as error:
        raise EvaluationError(f"A {what} that the script made does not fit the table: {error}") from error


def _check_same_schema(x: Container, extra: Container) -> None:
    if x.kind != extra.kind:
        raise DataError(f"X is a {x.kind} and the unlabelled table is a {extra.kind}. Give both alike.")
    if x.names != extra.names and not (x.kind == "list" and isinstance(x.data[0], dict)):
        raise DataError(
            f"The unlabelled table must have the columns of X, in order. X has {listed(x.names)}; "
            f"the unlabelled table has {listed(extra.names)}."
        )
    if x.kind == "numpy array" and x.data.shape[1:] != extra.data.shape[1:]:
        raise DataError(f"X has shape {x.data.shape} and the unlabelled table {extra.data.shape}.")
    for position, (ours, theirs) in enumerate(zip(x.dtypes(), extra.dtypes(), strict=False)):
        if ours == theirs == "category":
            ours, theirs = (f"category of {_categories(table, position)}" for table in (x, extra))
        if ours != theirs:
            raise DataError(
                f"Column {x.names[position]!r} is {ours[:200]} in X but {theirs[:200]} in the unlabelled "
                "table. Convert both to one dtype that holds the values of each."
            )


def _categories(table: Container, position: int) -> list[Any]:
    return list((table.data if table.data.ndim == 1 else table.data.iloc[:, position]).cat.categories)


def _check_other_rows(x: Container, extra: Container) -> None:
    if repeats_rows(x, extra):
        raise DataError(
            "The unlabelled table repeats the rows of the labelled one. A test counts its rows as fresh "
            "draws, so this could give a false certificate. Give other rows, or no unlabelled table."
        )
