"""Checks rows against the spaces that a script states."""

from __future__ import annotations

from collections.abc import Sequence
from typing import cast

import numpy as np

from bbdsl.data.containers import Container
from bbdsl.data.containers.base import Cell
from bbdsl.errors import DataError, EvaluationError

Member = tuple[Cell, ...]
# A list of its values, or their number.
Space = Sequence[object] | float


def member(value: object) -> Member:
    return tuple(value) if isinstance(value, list | tuple | np.ndarray) else (cast(Cell, value),)


def check(tables: list[Container], space: Space, name: str) -> None:
    pieces = (table.records(piece) for table in tables for piece in table.scan())
    if isinstance(space, Sequence):
        for table in tables:
            if (row := table.uneven_row()) is not None:
                raise DataError(
                    f"given.{name} lists values for the keys {table.names}, but the data holds {row!r:.200}. "
                    "Give every row the same keys, in the same order."
                )
        places = _places(space)
        for records in pieces:
            for record in dict.fromkeys(records):
                if record not in places:
                    raise DataError(f"{_outside(record, name)} Add it to the list, or state a larger space.")
    elif space < sum(map(len, tables)):
        seen: set[tuple[Cell | None, ...]] = set()
        for records in pieces:
            # NaN differs from itself, and yet is one value.
            seen.update(tuple(cell if cell == cell else None for cell in record) for record in set(records))
            if len(seen) > space:
                raise DataError(
                    f"given.{name} says that there are {space:,} possible values, but the data holds at "
                    f"least {len(seen):,} different ones. State a larger space, or inf."
                )


def positions(records: list[Member], space: Space, name: str) -> list[int]:
    if not isinstance(space, Sequence):
        raise EvaluationError(f"given.{name} must be a list of its values here.")
    places = _places(space)
    try:
        return [places[record] for record in records]
    except KeyError as error:
        raise EvaluationError(_outside(error.args[0], name)) from None


def _places(space: Sequence[object]) -> dict[Member, int]:
    members = [member(value) for value in space]
    # A float32 table holds 0.1 as another number than the script does.
    with np.errstate(over="ignore"):
        rounded = [tuple(float(np.float32(c)) if isinstance(c, float) else c for c in m) for m in members]
    return {key: place for keys in (rounded, members) for place, key in reversed(list(enumerate(keys)))}


def _outside(record: Member, name: str) -> str:
    value = record[0] if len(record) == 1 else list(record)
    return f"The data holds {value!r}, which given.{name} does not list."
