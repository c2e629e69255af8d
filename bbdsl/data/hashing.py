"""Hashes of rows that depend on their cells alone, whatever the container, the dtypes and the index."""

from __future__ import annotations

import datetime
import hashlib
from decimal import Decimal
from numbers import Real

import numpy as np
from numpy.typing import NDArray

from bbdsl.data.cell_bytes import cell_bytes
from bbdsl.data.containers import NUMERIC, ArrayContainer, Cells, Container, SparseContainer

Hashes = NDArray[np.uint64]
_MISSING = np.uint64(0x7FC00000)
_BLOCK_CELLS = 1 << 16


def row_hashes(table: Container) -> Hashes:
    """Each cell becomes a word, and a row the sum of its words, each times its column's multiplier.

    Numbers count to single precision, so a row is known again as float32 or after a trip through a file.
    """
    multipliers = np.frombuffer(hashlib.shake_128(b"columns").digest(8 * len(table.names)), "<u8") | 1
    data = table.data
    if isinstance(table, SparseContainer):
        sums = np.cumsum(_number_words(data.data) * multipliers[data.indices])
        return np.diff(np.append(np.uint64(0), sums)[data.indptr])
    hashes = np.zeros(len(table), np.uint64)
    if isinstance(table, ArrayContainer) and data.dtype.kind in NUMERIC:
        step = max(1, _BLOCK_CELLS // len(multipliers))
        for start in range(0, len(table), step):
            block = data[start : start + step].reshape(-1, len(multipliers))
            hashes[start : start + step] = _number_words(block) @ multipliers
        return hashes
    for (values, codes), multiplier in zip(table.coded(), multipliers, strict=True):
        if codes is not None:
            words_by_code = np.append(_words(values), _MISSING)
        # In blocks, so that a long column needs no further memory of its length.
        for start in range(0, len(table), _BLOCK_CELLS):
            rows = slice(start, start + _BLOCK_CELLS)
            words = _words(values[rows]) if codes is None else words_by_code[codes[rows]]
            hashes[rows] += words * multiplier
    return hashes


def exact_digest(table: Container) -> bytes:
    """Of all that a fit on the whole table can see: names, dtypes, cells, category lists and the index."""
    if not table.kind.startswith(("pandas", "polars")):
        return table.digest()
    digest = hashlib.sha256(ascii((table.kind, len(table), table.names, table.dtypes())).encode())
    columns = list(table.coded())
    if table.kind.startswith("pandas"):
        from bbdsl.data.containers.pandas_frames import coded

        index = table.data.index
        columns += [coded(index.get_level_values(level)) for level in range(index.nlevels)]
        dtypes = [table.data.dtype] if table.data.ndim == 1 else table.data.dtypes
        ordered = [getattr(dtype, "ordered", None) for dtype in dtypes]
        digest.update(ascii([list(index.names), ordered]).encode())
    for values, codes in columns:
        digest.update(cell_bytes(values))
        digest.update(b"" if codes is None else codes.tobytes())
    return digest.digest()


def _number_words(numbers: Cells) -> Hashes:
    with np.errstate(over="ignore", invalid="ignore"):
        single = numbers.astype(np.float32)
        single += 0  # Makes −0 into 0.
    words = single.view(np.uint32).astype(np.uint64)
    words[np.isnan(single)] = _MISSING
    return words


def _words(values: Cells) -> Hashes:
    if values.dtype.kind in NUMERIC and values.ndim == 1:
        return _number_words(values)
    if values.dtype.kind in "mM":
        ticks = values.astype(f"{values.dtype.kind}8[us]").view(np.uint64)
        return np.where(np.isnat(values), _MISSING, ticks)
    cells = values.tolist()
    types = set(map(type, cells))
    if types <= {int, float, bool, np.float64, np.float32, np.int64, type(None)}:
        return _number_words(np.array(cells, np.float64))
    import pandas as pd

    is_text = np.array([isinstance(cell, str) for cell in cells], bool)
    words = np.zeros(len(cells), np.uint64)
    words[is_text] = pd.util.hash_array(values[is_text].astype(object), categorize=False)
    for at in np.flatnonzero(~is_text).tolist():
        words[at] = _MISSING if cells[at] is None or cells[at] is pd.NA else _word(cells[at])
    return words


def _word(cell: object) -> np.uint64:
    if isinstance(cell, Real | Decimal | np.bool_):
        return _number_words(np.array([float(cell)]))[0]
    if isinstance(cell, datetime.date):
        import pandas as pd

        return _words(np.array([pd.Timestamp(cell).to_datetime64()]))[0]
    return np.frombuffer(hashlib.sha256(cell_bytes(np.fromiter([cell], object))).digest(), "<u8")[0]
