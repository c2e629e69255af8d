"""Gives each column of text its type, from all of its cells, or says which cell stands in the way."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from attrs import evolve

from bbdsl.data.files import amounts, arrow, dates, numbers
from bbdsl.data.files.options import ReadOptions
from bbdsl.data.files.stack import ABSENT, CellRefused, Found, Stack, Typed, places, some
from bbdsl.errors import DataError

_STACK_CELLS = 200_000
_FIRST_ROWS, _SAMPLE, _LONG = 4, 50, 5_000
_NO_WORD = re.compile(rf"(?i)true|false|{'|'.join(ABSENT)}|.*inf.*|.*[-–]\W*|[\W_]*|#.*")
# Before pandas 3, this is `object`.
_TEXT = pd.Series([""]).dtype


class Column(NamedTuple):
    texts: pa.ChunkedArray
    # The type that it must have.
    kind: str | None = None
    is_target: bool = False
    # Such a column only tells rows apart, so it is text wherever a type is in doubt.
    is_label: bool = False


def typed(columns: dict[str, Column], place: Callable[[int], str], options: ReadOptions) -> dict[str, Typed]:
    found: dict[str, Typed] = {}
    refusals: dict[str, CellRefused] = {}
    for names, kind in _alike(columns, options):
        stack, first = Stack({name: columns[name].texts for name in names}, options), columns[names[0]]
        try:
            found.update(_read(stack, kind, first.is_target))
        except CellRefused as refused:
            if refused.changes(options):
                raise
            if first.is_label and kind is None:
                found.update(_read(stack, "text", is_target=False))
            else:
                # A later column may yet show which marks the file uses.
                refusals[refused.column] = refused
    if refusals and not options.date_order and (order := date_order(found)):
        return typed(columns, place, evolve(options, date_order=order))
    if refusals:
        refusal = next(refusals[name] for name in columns if name in refusals)
        raise DataError(f"Column {refusal.column!r}, {place(refusal.row)}: {refusal}")
    return found


def date_order(columns: dict[str, Typed]) -> str | None:
    shown = {column.date_order for column in columns.values()} - {None}
    return shown.pop() if len(shown) == 1 else None


def _alike(columns: dict[str, Column], options: ReadOptions) -> Iterator[tuple[list[str], str | None]]:
    """Columns to read together, and their stated type. A stack is quickest if its columns look alike."""
    first = arrow.stacked([column.texts.slice(0, _FIRST_ROWS) for column in columns.values()]).fill_null("")
    plain = rf"(?i) *([-+]?[\d{re.escape(options.decimal_mark)}]*(e[-+]?\d+)?|{'|'.join(ABSENT)}) *"
    is_plain = arrow.matches(first, plain).reshape(len(columns), -1).all(1)
    is_marked = arrow.matches(first, r".*\d[,.' ]\d.*").reshape(len(columns), -1).any(1)
    groups = defaultdict(list)
    # Columns that may show the file's marks go first, since all are read again with those.
    for name, turn in zip(columns, np.select([is_plain, is_marked], [1, 0], 2).tolist(), strict=True):
        texts, kind, is_target, is_label = columns[name]
        if kind is None and turn != 1 and not is_target and _is_free_text(texts):
            kind = "text"
        groups[turn, kind, is_target, name if is_label else None].append(name)
    for (_, kind, _, _), names in sorted(groups.items(), key=lambda group: group[0][0]):
        rows = len(columns[names[0]].texts)
        # A long column repays the calls by itself, and alone it is spared the tests that others need.
        step = 1 if rows > _STACK_CELLS // 10 else _STACK_CELLS // rows
        yield from ((names[start : start + step], kind) for start in range(0, len(names), step))


def _is_free_text(texts: pa.ChunkedArray) -> bool:
    """Names and the like have too many shapes to try. A sample shows that few cells are anything else."""
    if len(texts) < _LONG:
        return False
    rows = np.random.default_rng(0).integers(len(texts), size=_SAMPLE)
    sample = {(texts[row].as_py() or "").strip() for row in rows.tolist()}
    pattern = f"{amounts.AMOUNT}|{dates.DATE_LIKE}"
    words = [text for text in sample if not re.fullmatch(pattern, text[: dates.LONGEST])]
    return len(words) > 0.9 * _SAMPLE


def _readers(stack: Stack, kind: str | None, is_target: bool) -> list[Callable[[Stack, str | None], Found]]:
    """A column that none of them takes is text."""
    if kind:
        return {"bool": [_truths], "date": [dates.read], "text": [], "category": []}.get(kind, [numbers.read])
    if arrow.is_digit(arrow.content(stack.cells)).any():
        return [numbers.read, _truths] if is_target else [numbers.read, _truths, dates.read]
    # With no digit anywhere, a word at the top of each column leaves no other type possible.
    tops = stack.cells[:: stack.rows].to_pylist()
    if stack.is_blank[:, 0].any() or any(_NO_WORD.fullmatch(top[: dates.LONGEST]) for top in tops):
        return [_truths, numbers.read]
    return []


def _read(stack: Stack, kind: str | None, is_target: bool) -> Iterator[tuple[str, Typed]]:
    is_text = np.ones((len(stack.names), 1), bool)
    for reader in _readers(stack, kind, is_target):
        for at, column in reader(stack, kind):
            is_text[at] = False
            yield stack.names[at], column
        if not is_text.any():
            return
    if is_target and kind is None:
        absent = ~stack.filled & ~stack.is_blank & is_text
        stack.refuse(absent, "may be a class or a missing label", "Give --missing {cell}")
    cleaned = arrow.only(stack.cells, ~stack.is_blank)
    for at in places(is_text):
        texts = cleaned.slice(at * stack.rows, stack.rows)
        cells = pd.arrays.ArrowStringArray(texts, dtype=_TEXT) if _TEXT == "str" else texts.to_pandas()
        yield stack.names[at], Typed(cells.astype("category") if kind == "category" else cells)


def _truths(stack: Stack, kind: str | None) -> Found:
    if kind:
        is_truth = arrow.matches(stack.cells, "(?i:true|false|yes|no|1|0)")
        stack.require(stack.by_column(is_truth), "true or false")
    columns = stack.all(stack.like("(?i:true|false)")) | bool(kind)
    truths, is_full = stack.like("(?i:true|yes|1)"), ~some(~stack.filled)
    for at in places(columns):
        if is_full[at, 0]:
            yield at, Typed(truths[at])
        else:
            yield at, Typed(np.where(stack.filled[at], truths[at], np.nan), "bool")
