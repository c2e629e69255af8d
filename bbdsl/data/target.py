"""What a target holds, and how its classes become numbers."""

from __future__ import annotations

import hashlib
import math
from collections.abc import Iterable
from decimal import Decimal
from functools import cached_property
from numbers import Real

import numpy as np
from numpy.typing import NDArray

from bbdsl.data.containers import NUMERIC, Cells, Container
from bbdsl.data.containers.base import Cell
from bbdsl.data.row_values import refuse_rows
from bbdsl.errors import DataError, EvaluationError

_NUMBER = (Real, np.bool_, Decimal)


class TargetColumn:
    """One column of the target.

    The class list comes from the whole table, so it never reaches a fit. It only names the codes of
    text labels and the columns of probabilities, and a class that neither of two fits saw adds the
    same zero to both.
    """

    def __init__(self, table: Container, position: int, role: str = "The target") -> None:
        self._table, self._position = table, position
        self.text = self._validate(role)

    def _cells(self) -> Iterable[Cells]:
        return (self._table.column(piece, self._position) for piece in self._table.scan())

    def _validate(self, role: str) -> bool:
        name = self._table.names[self._position]
        title = f"{role} {name!r}" if isinstance(name, str) else role
        kinds: set[type] = set()
        missing = [np.zeros(0, bool)]
        for cells in self._cells():
            if cells.dtype.kind in NUMERIC:
                missing.append(~np.isfinite(cells))
                continue
            values = cells.tolist()
            kinds.update(map(type, values))
            is_clean = kinds == {str} and all(map(str.strip, set(values)))
            missing.append(
                np.zeros(len(values), bool) if is_clean else np.array(list(map(_is_missing, values)))
            )
        fix = (
            "Remove those rows, or give them as points with no label (--holdout or --unlabeled FILE; "
            "holdout= or unlabeled= in Python)."
        )
        refuse_rows(np.concatenate(missing), f"{title} is missing or not finite", fix)
        text = any(issubclass(kind, str) for kind in kinds)
        if not all(issubclass(kind, str if text else _NUMBER) for kind in kinds):
            found = " and ".join(sorted(kind.__name__ for kind in kinds))
            raise DataError(f"{title} must hold only numbers or only texts, but it holds {found}.")
        return text

    @cached_property
    def classes(self) -> list[Cell]:
        found: set[Cell] = set()
        for cells in self._cells():
            found.update((np.unique(cells) if cells.dtype.kind in NUMERIC else cells).tolist())
        return sorted(found)

    @cached_property
    def codes(self) -> dict[Cell, int]:
        return {label: code for code, label in enumerate(self.classes)}

    def admit(self, labels: Iterable[Cell]) -> None:
        """Adds classes that the user listed and the table may lack."""
        listed = {label for label in labels if isinstance(label, str) == self.text}
        self.classes = sorted({*self.classes, *listed})
        self.codes = {label: code for code, label in enumerate(self.classes)}

    def label(self, value: Cell) -> Cell:
        """The label that a script's value stands for."""
        if not self.text:
            if isinstance(value, str | list) or not math.isfinite(value):
                raise EvaluationError(f"The label {value!r} is not a finite number, as the target's are.")
            return value
        if isinstance(value, str):
            return value
        if value not in range(len(self.classes)):
            raise EvaluationError(
                f"The target holds text, so a number stands for one of its sorted classes, from 0 to "
                f"{len(self.classes) - 1}. {value!r} is none of these."
            )
        return self.classes[int(value)]

    def numbers(self, labels: Cells) -> NDArray[np.float64]:
        if not self.text:
            return labels.astype(np.float64)
        codes = self.codes
        return np.array([codes[x] if x in codes else stray_code(x) for x in labels.tolist()], np.float64)


def stray_code(label: str) -> int:
    """A code for a text that is no class of the table: negative, and the same in every process."""
    return -1 - int.from_bytes(hashlib.sha256(label.encode(errors="replace")).digest()[:6])


def _is_missing(value: object) -> bool:
    if isinstance(value, str):
        return not value.strip()
    if isinstance(value, _NUMBER):
        return not math.isfinite(value)
    import pandas as pd

    return value is None or value is pd.NA or value is pd.NaT
