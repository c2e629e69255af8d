"""Calls the functions that the Python host supplies, and checks what they return."""

from __future__ import annotations

import functools
import numbers
from collections.abc import Callable, Collection, Mapping
from typing import cast

import numpy as np

from bbdsl.algorithms.kinds import Model
from bbdsl.checker.program import ExternDeclaration
from bbdsl.data.containers import container_of
from bbdsl.errors import DataError, EvaluationError, RequestError
from bbdsl.prelude import types
from bbdsl.prelude.lists import check_length
from bbdsl.prelude.numbers import checked
from bbdsl.prelude.types import Type
from bbdsl.rows import Rows
from bbdsl.runtime.fits import NO_POINTS
from bbdsl.runtime.reads import Loaded, ModelValue, Reads

Externs = Mapping[str, Callable[..., object]]


def check_supplied(declared: Mapping[str, ExternDeclaration], supplied: Externs) -> None:
    for name in declared:
        if not callable(supplied.get(name)):
            raise RequestError(
                f"The script declares `extern {name}`, but no such function was given. Run it from Python "
                f'with externs={{"{name}": function}}.'
            )


class ExternFunction:
    def __init__(self, declaration: ExternDeclaration, supplied: Externs, reads: Reads) -> None:
        self._declaration, self._supplied, self._reads = declaration, supplied, reads

    def __call__(self, *arguments: object) -> object:
        question = ("extern", self._declaration.name, *arguments)
        call = functools.cache(lambda: self._call(arguments))

        def restored(plain: object, type_: Type) -> object:
            if isinstance(plain, list) and type_.element:
                return [restored(item, type_.element) for item in plain]
            if isinstance(plain, list):
                return Rows.made(*plain)
            if isinstance(plain, int) and type_ == types.MODEL:
                return ModelValue((*question, plain), lambda: call()[1][plain])
            return int(plain, 16) if isinstance(plain, str) and type_ == types.INT else plain

        return restored(self._reads.ask(question, lambda: call()[0]), self._declaration.result)

    def _call(self, arguments: tuple[object, ...]) -> tuple[object, list[Loaded]]:
        """The result in a form that a journal can hold, and the models that it names by position."""
        name = self._declaration.name
        lent: dict[int, Loaded] = {}
        typed = zip(arguments, self._declaration.parameters, strict=True)
        given = [self._lend(value, type_, lent) for value, type_ in typed]
        try:
            result = self._supplied[name](*given)
        except (Exception, SystemExit) as error:
            raise EvaluationError(f"The extern `{name}` raised {type(error).__name__}: {error}") from error
        models: list[Loaded] = []
        try:
            return self._plain(result, self._declaration.result, lent, models), models
        except (TypeError, DataError, OverflowError) as error:
            raise EvaluationError(
                f"The extern `{name}` must return {self._declaration.result}, but {error}"
            ) from None

    def _lend(self, value: object, type_: Type, lent: dict[int, Loaded]) -> object:
        if isinstance(value, list) and type_.element:
            return [self._lend(item, type_.element, lent) for item in value]
        if isinstance(value, Rows):
            dataset = self._reads.learner.dataset
            X = dataset.features(value)
            return (X, dataset.targets(value)) if type_ == types.ROWS else X
        if isinstance(value, ModelValue):
            _, model = loaded = value.load()
            lent[id(model.fitted)] = loaded
            return model.fitted
        return float(value) if isinstance(value, int) and type_ == types.REAL else value

    def _plain(self, value: object, type_: Type, lent: dict[int, Loaded], models: list[Loaded]) -> object:
        if isinstance(value, np.generic) or (isinstance(value, np.ndarray) and not value.ndim):
            value = value.item()
        if type_.is_list and type_.element:
            if isinstance(value, list | tuple | range) or hasattr(value, "__array__"):
                items = cast("Collection[object]", value)
                check_length(len(items))
                return [self._plain(item, type_.element, lent, models) for item in items]
        elif type_ == types.MODEL:
            if id(value) in lent or callable(value) or hasattr(value, "predict"):
                models.append(lent.get(id(value)) or (self._reads.learner, Model(value, 0, NO_POINTS)))
                return len(models) - 1
        elif type_ == types.POINTS:
            return [_records(value, "its table")]
        elif type_ == types.ROWS:
            if isinstance(value, tuple) and len(value) == 2:
                xs, ys = _records(value[0], "its X"), _records(value[1], "its y")
                if len(xs) != len(ys):
                    raise TypeError(f"its X has {len(xs):,} rows and its y has {len(ys):,}.")
                return [xs, ys]
            raise TypeError("it did not return a pair (X, y).")
        elif isinstance(value, bool | str):
            if type_ == (types.BOOL if isinstance(value, bool) else types.STRING):
                return value
        elif type_ == types.INT and isinstance(value, int):
            return hex(int(checked(value)))
        elif type_ == types.REAL and isinstance(value, numbers.Real) and value == value:
            return float(value)
        raise TypeError(f"it gave {value!r:.80}.")


def _records(table: object, what: str) -> list[list[float | str]]:
    container = container_of(table, what)
    records = [list(record) for record in container.records(container.take(np.arange(len(container))))]
    for cell in (cell for record in records for cell in record):
        if cell is not None and not isinstance(cell, int | float | str):
            raise TypeError(f"{what} holds {cell!r:.80}, which is not a number, a bool or a text.")
    return records
