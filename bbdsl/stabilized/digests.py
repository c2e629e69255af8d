"""A keyed digest of each row, which depends on that row's cells and on nothing else in the table.

Rows with one digest count as copies of each other, so cells that an estimator could tell apart must
differ here: 0.0 and -0.0, two NaNs, None and NaN, 1 and "1". Libraries' row hashes merge some of those.
"""

from __future__ import annotations

import hashlib
import io
import pickle
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray
from scipy import sparse

from bbdsl.certificates.by_construction import StabilizeError
from bbdsl.data.containers import container_of
from bbdsl.foreign import Table

if TYPE_CHECKING:
    import polars as pl

Words = NDArray[np.uint64]

_CELLS_AT_ONCE = 1 << 21
_EXACT_INTEGERS = 2**53


def row_digests(tables: Sequence[Table], rows: int, seed: int) -> Words:
    """Two words for each row of these tables, which stand side by side."""
    keyed = hashlib.blake2b(f"{seed} row".encode(), digest_size=16)
    width = sum(_cells_in_a_row(table) for table in tables)
    step = max(256, _CELLS_AT_ONCE // width)
    containers, digests = [container_of(table, "X") for table in tables], bytearray()
    for start in range(0, rows, step):
        windows = [container.window(start, start + step) for container in containers]
        words = np.column_stack([block for window in windows for block in _words(window)])
        for row in np.ascontiguousarray(words, "<u8"):
            digest = keyed.copy()
            digest.update(row)
            digests += digest.digest()
    return np.frombuffer(digests, "<u8").reshape(rows, 2)


def _cells_in_a_row(table: Table) -> int:
    return 1 if sparse.issparse(table) else int(np.prod(getattr(table, "shape", ())[1:]))


def _words(table: Table) -> Iterator[Words]:
    """One word for each cell, a column or a block of columns at a time."""
    if sparse.issparse(table):
        yield _sparse_words(table)
    elif isinstance(table, np.ndarray):
        yield _array_words(table.ravel()).reshape(len(table), -1)
    elif isinstance(table, pd.Series):
        yield _series_words(table)
    elif isinstance(table, pd.DataFrame):
        yield from (_series_words(column) for _, column in table.items())
    elif isinstance(table, Sequence):
        yield _object_words(table)
    else:
        yield from map(_polars_words, table.get_columns() if len(table.shape) == 2 else [table])


def _polars_words(column: pl.Series) -> Words:
    if not column.dtype.is_object():
        # Arrow has no whole numbers of 128 bits.
        with suppress(pa.ArrowInvalid):
            return _arrow_words(column.to_arrow())
    return _object_words(column.to_list())


def _series_words(column: pd.Series) -> Words:
    if isinstance(column.dtype, np.dtype):
        return _array_words(column.to_numpy())
    if isinstance(column.dtype, pd.CategoricalDtype):
        # By value, since a code depends on the list of categories. The code of a missing cell is -1.
        codes, present = pd.factorize(column)
        are_numbers = np.asarray(present).dtype.kind in "iuf"
        words = _array_words(np.asarray(present)) if are_numbers else _object_words(present.tolist())
        return np.append(words, np.uint64(_word(None)))[codes]
    if isinstance(column.array, _ARROW_READS):
        return _arrow_words(pa.array(column.array))
    return _object_words(column.tolist())


_ARROW_READS = (
    pd.arrays.ArrowExtensionArray,
    pd.arrays.BooleanArray,
    pd.arrays.DatetimeArray,
    pd.arrays.FloatingArray,
    pd.arrays.IntegerArray,
)


def _arrow_words(column: pa.Array | pa.ChunkedArray) -> Words:
    if isinstance(column, pa.ChunkedArray):
        column = column.combine_chunks()
    if pa.types.is_dictionary(column.type):
        column = column.dictionary.cast(_plain(column.type.value_type)).take(column.indices)
    if pa.types.is_primitive(column.type) and not pa.types.is_null(column.type):
        words = np.full(len(column), _word(None), np.uint64)
        present = column.is_valid().to_numpy(zero_copy_only=False)
        words[present] = _array_words(column.drop_null().to_numpy(zero_copy_only=False))
        return words
    if _plain(column.type) == pa.large_string():
        coded = column.cast(pa.large_string()).dictionary_encode(null_encoding="encode")
        return _object_words(coded.dictionary.to_pylist())[coded.indices.to_numpy()]
    return _object_words(column.to_pylist())


def _plain(kind: pa.DataType) -> pa.DataType:
    return pa.large_string() if kind in (pa.string(), pa.string_view()) else kind


def _array_words(cells: NDArray[np.generic]) -> Words:
    kind, size = cells.dtype.kind, cells.dtype.itemsize
    if kind == "f" and size < 8:
        return cells.astype(np.float64).view(np.uint64)
    if kind in "fmM" and size <= 8:
        return cells.astype(cells.dtype.newbyteorder("="), copy=False).view(f"u{size}").astype(np.uint64)
    if kind in "biu":
        # As floats, since a column of whole numbers is read as floats while one of its cells is missing.
        floats = cells.astype(np.float64)
        inexact = np.abs(floats) >= _EXACT_INTEGERS
        words = floats.view(np.uint64)
        words[inexact] = _object_words(cells[inexact].tolist())
        return words
    # A long double's bytes include padding, which holds anything.
    return _object_words(map(repr, cells) if kind in "fc" else cells.tolist())


def _sparse_words(table: sparse.csr_array) -> Words:
    columns, values = table.indices.astype(np.uint64), _array_words(table.data)
    entries = np.column_stack([columns, values]).astype("<u8")
    rows = (entries[start:stop].tobytes() for start, stop in pairwise(table.indptr.tolist()))
    return np.fromiter(map(_word_of_bytes, rows), np.uint64)


def _object_words(cells: Iterable[object]) -> Words:
    of_text = cache(_word)
    return np.fromiter((of_text(cell) if type(cell) is str else _word(cell) for cell in cells), np.uint64)


def _word(cell: object) -> int:
    if type(cell) is str:
        return _word_of_bytes(b"text" + cell.encode(errors="surrogatepass"))
    try:
        pickled = _pickled(cell)
        # A pickle may hold a memory address, as that of a torch tensor does.
        one, other = pickle.loads(pickled), pickle.loads(pickled)
        if _pickled(one) != _pickled(other):
            raise ValueError("two copies of it differ")
    except (pickle.PickleError, AttributeError, TypeError, ValueError) as error:
        raise StabilizeError(
            f"A cell holds a {type(cell).__name__}, and its row cannot be dealt into a part by its content: "
            f"{error}. Give numbers, text, or lists, dicts or numpy arrays of them."
        ) from error
    return _word_of_bytes(pickled)


class _Pickler(pickle.Pickler):
    def persistent_id(self, value: object) -> None:
        if isinstance(value, set | frozenset):
            raise TypeError("the order of a set differs between processes, so make it a sorted list")


def _pickled(cell: object) -> bytes:
    file = io.BytesIO()
    pickler = _Pickler(file, protocol=4)
    # With no memo, the bytes do not depend on which equal objects are one object.
    pickler.fast = True
    pickler.dump(cell)
    return file.getvalue()


def _word_of_bytes(content: bytes) -> int:
    return int.from_bytes(hashlib.blake2b(content, digest_size=8).digest(), "little")
