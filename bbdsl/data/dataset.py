"""The user's tables, read by position."""

from __future__ import annotations

import copy
import hashlib
import itertools
from collections.abc import Callable, Hashable, Sequence

import numpy as np
from numpy.typing import NDArray

from bbdsl.data import conforming, row_values, spaces
from bbdsl.data.containers import Cells, Container, Index, container_of
from bbdsl.data.containers.base import Cell, Kept, first_non_number
from bbdsl.data.hashing import exact_digest
from bbdsl.data.overlap import repeats_rows
from bbdsl.data.spaces import Space
from bbdsl.data.splitting import set_aside
from bbdsl.data.target import TargetColumn
from bbdsl.errors import DataError, EvaluationError
from bbdsl.foreign import Table
from bbdsl.phrases import counted, listed
from bbdsl.rows import MADE, Rows

# Which of some rows come from one place, and how to read those.
Source = tuple[NDArray[np.bool_], Callable[[Index], Table]]


class Dataset:
    """A labelled table, and perhaps a second one: unlabelled rows or a holdout. Neither is ever changed.

    In the table scope, rows reach a fit just as the user holds them. In the population scope they stand
    for fresh draws, so they come without anything that tells of the other rows.
    """

    def __init__(self, x: Container, y: Container, extra: Container | None) -> None:
        self.x, self.y, self._extra = x, y, extra
        self.labeled = len(x)
        self.unlabeled = 0 if extra is None else len(extra)
        self.target_columns = [TargetColumn(y, position) for position in range(len(y.names))]
        self.is_table = False
        self.group_codes: Index | None = None
        self.group_names: list[Hashable] = []
        # Where the rows that were set aside stand in the user's X.
        self.holdout_positions: Index | None = None
        self._holdout_y: Container | None = None
        self._weights: NDArray[np.float64] | None = None
        self._fingerprint = ""
        self._kept: Kept | None = None
        self._in_another_order: str | None = None

    @classmethod
    def of(cls, X: Table, y: Table, unlabeled: Table = None, *, sample_weight: Table = None) -> Dataset:
        """For the population scope."""
        x, target = _paired(X, y, "X", "y")
        extra = None if unlabeled is None else container_of(unlabeled, "The unlabelled table")
        if extra is not None and len(extra):
            conforming.check_unlabeled(x, extra)
            if unlabeled is X or repeats_rows(x, extra):
                raise DataError(
                    "The unlabelled table repeats the rows of the labelled one. A test counts its rows as "
                    "fresh draws, so this could give a false certificate. Give other rows, or no "
                    "unlabelled table."
                )
        dataset = cls(x, target, extra if extra is not None and len(extra) else None)
        if sample_weight is not None:
            dataset._weights = row_values.weights(sample_weight, len(x))
        for name, values in (("sample_weight", sample_weight), ("y", y)):
            if row_values.is_in_another_order(values, x):
                dataset._in_another_order = name
        return dataset

    @classmethod
    def of_table(
        cls,
        X: Table,
        y: Table,
        holdout: Table = None,
        *,
        groups: Table = None,
        sample_weight: Table = None,
        seed: int,
        needs_holdout: bool = True,
    ) -> Dataset:
        """For the table scope. `holdout` is X or (X, y); without one, `seed` sets rows aside."""
        # All rows are checked before any is set aside, so that an error counts them as the user does.
        dataset = cls.of(X, y, sample_weight=sample_weight)
        if groups is not None:
            if row_values.is_in_another_order(groups, dataset.x):
                # Paired by position, they would be random sets of rows, which are far easier to drop.
                raise row_values.another_order_error("groups")
            dataset.group_codes, dataset.group_names = row_values.group_codes(groups, dataset.labeled)
        if not dataset.labeled:
            raise DataError("X has no rows.")
        if not needs_holdout:
            dataset._extra = _part(dataset.x, np.arange(1))
        elif holdout is None:
            dataset = dataset._split(set_aside(dataset.labeled, dataset.group_codes, seed))
        else:
            dataset._hold_out(holdout, X)
        dataset.is_table, dataset.unlabeled = True, len(dataset._extra or ())
        return dataset

    def _split(self, is_held: NDArray[np.bool_]) -> Dataset:
        kept, held = np.flatnonzero(~is_held), np.flatnonzero(is_held)
        split = type(self)(_part(self.x, kept), _part(self.y, kept), _part(self.x, held))
        split.holdout_positions, split._holdout_y = held, _part(self.y, held)
        split._in_another_order = self._in_another_order
        if self._weights is not None:
            split._weights = self._weights[kept]
        if self.group_codes is not None:
            codes = self.group_codes[kept]
            is_left = np.bincount(codes, minlength=self.groups) > 0
            split.group_codes = (np.cumsum(is_left) - 1)[codes]
            split.group_names = list(itertools.compress(self.group_names, is_left.tolist()))
        return split

    def _hold_out(self, holdout: Table, X: Table) -> None:
        points, y = holdout if isinstance(holdout, tuple) and len(holdout) == 2 else (holdout, None)
        if y is None:
            given = container_of(points, "The holdout")
        else:
            given, self._holdout_y = _paired(points, y, "The holdout", "its y")
            self._check_holdout_labels(self._holdout_y)
        self._extra = conforming.conformed(self.x, given)
        labels = None if self._holdout_y is None else (self.y, self._holdout_y)
        if points is X or repeats_rows(self.x, self._extra, labels):
            raise DataError(
                "The holdout repeats training rows, far more than chance explains. A model can be steady at "
                "its own rows and move everywhere else. Leave out of the holdout the rows that it trains "
                "on, or give no holdout, and a tenth of the table is set aside."
            )

    def _check_holdout_labels(self, y: Container) -> None:
        if len(y.names) != len(self.y.names):
            raise DataError(
                f"y has {counted(len(self.y.names), 'column')}, and the holdout's has {len(y.names)}."
            )
        for position, ours in enumerate(self.target_columns):
            if TargetColumn(y, position, "The holdout's target").text != ours.text:
                here, there = ("text", "numbers") if ours.text else ("numbers", "text")
                raise DataError(f"y holds {here}, but the holdout's y holds {there}. Give both alike.")

    def refuse_another_order(self) -> None:
        """For code that may pair by label. Its fits would get other labels here than they do outside."""
        if self._in_another_order is not None:
            raise row_values.another_order_error(self._in_another_order)

    @property
    def groups(self) -> int:
        return len(self.group_names)

    @property
    def has_text_target(self) -> bool:
        return any(column.text for column in self.target_columns)

    @property
    def has_weights(self) -> bool:
        return self._weights is not None

    @property
    def has_date_index(self) -> bool:
        """Whether rows carry dates in their index, which the population scope counts as part of each row."""
        return self.x.has_date_index or self.y.has_date_index

    @property
    def has_index(self) -> bool:
        return _is_pandas(self.x) or _is_pandas(self.y)

    @property
    def has_row_numbers(self) -> bool:
        """Whether the index that the user gave only counts the rows, as that of a file just read does."""
        indexes = [table.data.index for table in (self.x, self.y) if _is_pandas(table)]
        return any(
            index.name is None and index.dtype.kind == "i" and np.array_equal(index, self.training_positions)
            for index in indexes
        )

    @property
    def has_types_of_the_table(self) -> bool:
        """Whether the type of some column, or its list of categories, tells of all its rows."""
        return any(table.has_categories or table.widened_columns for table in (self.x, self.y))

    def keeping(self, kept: Kept) -> Dataset:
        """A twin whose rows keep this. Only a check, or code that is known not to misuse it, may get them."""
        twin = copy.copy(self)
        twin._kept = kept
        return twin

    def by_date(self, rows: Rows) -> Index:
        """The places of these rows, from the oldest to the newest by the dates in their index."""
        if self.x.has_date_index:
            return self.x.by_date(self._features(rows))
        return self.y.by_date(self.targets(rows))

    @property
    def training_positions(self) -> Index:
        if self.holdout_positions is None:
            return np.arange(self.labeled)
        return np.delete(np.arange(self.labeled + self.unlabeled), self.holdout_positions)

    def holdout_features(self) -> Table:
        return self.features(Rows(np.arange(self.labeled, self.labeled + self.unlabeled)))

    def holdout_targets(self) -> Table:
        return None if self._holdout_y is None else self._holdout_y.take(np.arange(self.unlabeled))

    def weights(self, rows: Rows) -> NDArray[np.float64] | None:
        """A row that came with no weight, being unlabelled or made by the script, weighs 1."""
        if self._weights is None:
            return None
        is_labeled = (rows.index >= 0) & (rows.index < self.labeled)
        return np.where(is_labeled, self._weights.take(rows.index, mode="clip"), 1.0)

    def features(self, rows: Rows, beside: Rows | None = None, unseen_as_missing: bool = False) -> Table:
        """A new, writable table of these rows' x, in the user's container.

        For points, `beside` is the rows that the model was fitted on. Category columns then have the
        codes that the fit saw, and a value that its list lacks gets a further code, or else is missing.
        """
        piece = self._isolated(self.x, self._features(rows))
        if beside is None:
            self._renumber(self.x, piece, rows)
        if beside is None or not self.x.has_categories:
            return piece
        if self.is_table:
            return self.x.recoded(piece, self.x.data, True) if unseen_as_missing else piece
        return self.x.recoded(piece, self.features(beside), unseen_as_missing)

    def _isolated(self, table: Container, piece: Table) -> Table:
        return piece if self.is_table or self._kept is Kept.ALL else table.isolated(piece, self._kept)

    def _renumber(self, table: Container, piece: Table, rows: Rows) -> None:
        if self._kept is Kept.PLACES and _is_pandas(table):
            set_aside_before = (self.training_positions - np.arange(self.labeled))[rows.index]
            piece.index = np.arange(len(rows)) + set_aside_before

    def _features(self, rows: Rows) -> Table:
        index, extra, made = rows.index, self._extra, rows.xs
        if made is None and index.max(initial=-1) < self.labeled:
            return self.x.take(index)
        sources: list[Source] = [((index >= 0) & (index < self.labeled), lambda at: self.x.take(index[at]))]
        if extra is not None:
            sources.append((index >= self.labeled, lambda at: extra.take(index[at] - self.labeled)))
        if made is not None:
            sources.append((index == MADE, lambda at: _build(self.x, made[at].tolist(), "point")))
        return _assemble(self.x, sources)

    def targets(self, rows: Rows) -> Table:
        """A new, writable copy of these rows' labels, in the user's container."""
        index, ys = rows.index, rows.ys
        given = np.array([y is not None for y in ys], bool) if ys is not None else np.zeros(len(index), bool)
        if (~given & ((index < 0) | (index >= self.labeled))).any():
            raise EvaluationError("These rows include a point with no label. Give it one with `relabel`.")
        if ys is None:
            piece = self.y.take(index)
        else:
            sources: list[Source] = [
                (~given, lambda at: self.y.take(index[at])),
                (given, lambda at: _build(self.y, [self._label(y) for y in ys[at]], "label")),
            ]
            piece = _assemble(self.y, sources)
        piece = self._isolated(self.y, piece)
        self._renumber(self.y, piece, rows)
        if ys is not None and _is_pandas(self.x, self.y):
            piece.index = self.features(rows).index
        return piece

    def _label(self, value: object) -> list[Cell]:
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
        if (cell := first_non_number(cells)) is not None:
            raise EvaluationError(f"Column {name!r} holds {cell!r}, which is not a number.")
        numbers = cells.astype(np.float64)
        if not np.isfinite(numbers).all():
            raise EvaluationError(f"Column {name!r} is missing or not finite in one of these rows.")
        return numbers.tolist()

    def text_column(self, rows: Rows, name: str | int) -> list[str]:
        cells = self._cells(rows, name).tolist()
        if any(cell is None or cell != cell for cell in cells):
            raise EvaluationError(f"Column {name!r} is missing in one of these rows.")
        if not all(isinstance(cell, str) for cell in cells):
            # 1 is spelled "1" or "1.0" according to the column's other cells.
            raise EvaluationError(f"Column {name!r} is not text. Read numbers with `column`.")
        return [str(cell) for cell in cells]

    def _cells(self, rows: Rows, name: str | int) -> Cells:
        names = [str(known) for known in self.x.names]
        if isinstance(name, str) and names.count(name) == 1:
            return self.x.column(self._features(rows), names.index(name))
        if not isinstance(name, str) and 0 <= name < len(names):
            return self.x.column(self._features(rows), name)
        problem = "more than one" if name in names else "no"
        raise EvaluationError(f"The table has {problem} column {name!r}. Its columns are {listed(names)}.")

    def check_spaces(self, x_space: Space, y_space: Space) -> None:
        """Refuses rows that contradict the stated spaces. Listed labels become classes of the target."""
        spaces.check([self.x] if self._extra is None else [self.x, self._extra], x_space, "x_space")
        spaces.check([self.y], self._y_space(y_space), "y_space")
        if isinstance(y_space, Sequence):
            members = list(map(self._label, y_space))
            for position, column in enumerate(self.target_columns):
                column.admit(member[position] for member in members)

    def positions(self, rows: Rows, x_space: Space, y_space: Space) -> tuple[list[int], list[int]]:
        """Where each row's x and y stand in the listed spaces."""
        return (
            spaces.positions(self.x.records(self._features(rows)), x_space, "x_space"),
            spaces.positions(self.y.records(self.targets(rows)), self._y_space(y_space), "y_space"),
        )

    def _y_space(self, space: Space) -> Space:
        try:
            return [self._label(value) for value in space] if isinstance(space, Sequence) else space
        except EvaluationError as error:
            raise DataError(f"y_space does not fit the target. {error}") from error

    def fingerprint(self) -> str:
        if not self._fingerprint:
            tables = [table for table in (self.x, self.y, self._extra, self._holdout_y) if table is not None]
            parts = [exact_digest(table) if self.is_table else table.digest() for table in tables]
            if self.is_table:
                parts.append(b"table")
            for name, values in ((b"groups", self.group_codes), (b"weights", self._weights)):
                if values is not None:
                    parts += [name, values.tobytes()]
            self._fingerprint = hashlib.sha256(b"".join(parts)).hexdigest()
        return self._fingerprint

    def schema(self) -> dict[str, str]:
        """The name and dtype of each column of X."""
        return dict(zip(map(str, self.x.names), self.x.dtypes(), strict=True))


def _paired(X: Table, y: Table, x_name: str, y_name: str) -> tuple[Container, Container]:
    x, target = container_of(X, x_name), container_of(y, y_name)
    if len(x) != len(target):
        raise DataError(
            f"{x_name} has {len(x):,} rows and {y_name} has {len(target):,}. Give one label per row."
        )
    if not x.names or not target.names:
        raise DataError(f"{y_name if x.names else x_name} has no columns.")
    if _is_pandas(x, target) and not x.data.index.identical(target.data.index):
        # Inside a fit, pandas would pair them by label.
        relabelled = target.data.copy(deep=False)
        relabelled.index = x.data.index
        target = container_of(relabelled, y_name)
    return x, target


def _is_pandas(*tables: Container) -> bool:
    return all(table.kind.startswith("pandas") for table in tables)


def _part(table: Container, positions: Index) -> Container:
    return container_of(table.take(positions), "The table")


def _assemble(table: Container, sources: list[Source]) -> Table:
    found = [(at, read) for mask, read in sources if len(at := np.flatnonzero(mask))]
    pieces = [read(at) for at, read in found] or [table.take(np.arange(0))]
    if len(pieces) == 1:
        return pieces[0]
    return table.join(pieces, np.argsort(np.concatenate([at for at, _ in found])))


def _record(value: object, table: Container, what: str) -> list[Cell]:
    cells = list(spaces.member(value))
    if len(cells) != len(table.names):
        raise EvaluationError(
            f"The {what} {value!r} has {len(cells)} values, but the table's have {len(table.names)}."
        )
    return cells


def _build(table: Container, values: list[object], what: str) -> Table:
    try:
        return table.build([_record(value, table, what) for value in values])
    except (TypeError, ValueError, OverflowError) as error:
        raise EvaluationError(f"A {what} that the script made does not fit the table: {error}") from error
