"""A Parquet file, or a folder of parts, as pandas columns."""

from __future__ import annotations

import contextlib
import re
from collections import Counter
from functools import partial
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from bbdsl.data.files import amounts, arrow, dates, limits
from bbdsl.data.files.cells import Column, typed
from bbdsl.data.files.choice import ColumnChoice, named_as_index
from bbdsl.data.files.options import ReadOptions, settled
from bbdsl.data.files.stack import Typed
from bbdsl.errors import DataError
from bbdsl.phrases import listed

_SUFFIXES = (".parquet", ".pq", ".parq")
_TEXTS = (pa.string(), pa.large_string())
# A folder with such a log keeps the parts that later writes replaced, and rows that they deleted.
_LOGS = {"_delta_log": "Delta Lake", ".hoodie": "Hudi", "metadata/*.metadata.json": "Iceberg"}
_FIRST_ROWS = 20
_LARGE_COLUMN, _BUFFER = 4 << 20, 1 << 20


def is_parquet(path: Path) -> bool:
    return path.is_dir() or path.suffix.lower() in _SUFFIXES


class ParquetTable:
    def __init__(self, path: Path, options: ReadOptions) -> None:
        self.options = options
        self._parts = _parts(path)
        schemas = [pq.read_schema(file) for file in self._parts]
        for file, schema in zip(self._parts, schemas, strict=True):
            if differing := set(schema.names) ^ set(schemas[0].names):
                raise DataError(f"Its parts differ in the columns {listed(sorted(differing))}: see {file}.")
        self._texts = {field.name for field in schemas[0] if field.type in _TEXTS}
        self._nested = {field.name for field in schemas[0] if pa.types.is_nested(field.type)}
        self._unspelled = {field.name for field in schemas[0] if _has_many_spellings(field)}
        keys = dict.fromkeys(name for cells in self._parts.values() for name in cells)
        self._in_folders = [name for name in keys if name not in schemas[0].names]
        self.names = [*schemas[0].names, *self._in_folders]
        saved = (schemas[0].pandas_metadata or {}).get("index_columns", [])
        self._index_levels = [name for name in self.names if name in saved]
        # Of consecutive numbers, only the ends are saved.
        self._ranges = [level for level in saved if isinstance(level, dict)]
        self.saved_index = self._index_levels + named_as_index(self.names)

    def count_rows(self) -> int:
        if rows := sum(pq.read_metadata(file).num_rows for file in self._parts):
            return int(rows)
        raise DataError("It has no rows.")

    def read(self, choice: ColumnChoice) -> dict[str, Typed]:
        stored = self._columns(choice.used)
        texts = {name for name, cells in stored.items() if name in self._texts or cells.type in _TEXTS}
        stored |= {name: stored[name].cast(pa.large_string()) for name in texts}
        retyped = {*_dates_and_amounts({name: stored[name] for name in texts}), *self._in_folders}
        kinds: dict[str, str | None] = dict.fromkeys(texts, "text") if self.options.missing else {}
        kinds |= dict.fromkeys(retyped & {*choice.features, *choice.targets}) | choice.types
        # The user's marks for decimals and thousands speak of texts alone.
        plain, columns = ReadOptions(missing=self.options.missing, decimal="."), {}
        for name in choice.used:
            # Each column is let go once it is converted, so the table is never held twice.
            size = stored[name].nbytes
            if choice.is_second_file and name in kinds and name in self._unspelled:
                raise DataError(
                    f"Column {name!r} holds periods, times or durations, and the training file has it in "
                    "another form. Save both files as Parquet, or both as CSV."
                )
            if name in kinds and not (name in choice.stored and _holds_texts(stored[name])):
                column = Column(stored.pop(name).cast(pa.large_string()), kinds[name], name in choice.targets)
                options = self.options if name in texts else plain
                found, _ = settled(partial(typed, {name: column}, lambda row: f"row {row + 1:,}"), options)
                columns[name] = found[name]._replace(date_order=None)
            else:
                is_group = name in choice.further.get("--groups", ())
                columns[name] = _typed_as_stored(_without_decimals(stored.pop(name), is_group), plain)
            if size > _LARGE_COLUMN:
                pa.default_memory_pool().release_unused()
        return columns

    def row_labels(self, choice: ColumnChoice) -> pd.Index | None:
        """The index that pandas saved, less what is read as a feature or a target."""
        if names := [name for name in self._index_levels if name not in choice.features + choice.targets]:
            unnamed = named_as_index(names)
            levels = [
                pd.Index(_decoded(cells).to_pandas()).rename(None if name in unnamed else name)
                for name, cells in self._columns(names).items()
            ]
            return levels[0] if len(levels) == 1 else pd.MultiIndex.from_arrays(levels)
        indexes = (pd.RangeIndex(at["start"], at["stop"], at["step"], name=at["name"]) for at in self._ranges)
        # In a folder, each part has its own.
        return next((index for index in indexes if len(index) == self.count_rows()), None)

    def typed_by_one_cell(self, names: list[str]) -> list[str]:
        """Those of these columns that are stored as text, and begin with a single date or amount."""
        if not (names := [name for name in names if name in self._texts]):
            return []
        texts = {name: cells.cast(pa.large_string()) for name, cells in self._columns(names).items()}
        return [name for name, count in Counter(_dates_and_amounts(texts)).items() if count == 1]

    def widened_inside(self, names: list[str]) -> list[str]:
        """Those of these columns in whose lists or records one gap changes the type of every entry."""
        nested = [name for name in names if name in self._nested]
        return [name for name in nested if _has_a_widening_gap(self._columns([name])[name])]

    def typed_by_one_part(self, names: list[str]) -> list[str]:
        """Those of these columns that have another type in a part of a single row than in all the others."""
        rows = {name: Counter[pa.DataType]() for name in names if name not in self._in_folders}
        for file in self._parts:
            schema, count = pq.read_schema(file), pq.read_metadata(file).num_rows
            for name, by_type in rows.items():
                by_type[schema.field(name).type] += count
        return [name for name, by_type in rows.items() if len(by_type) > 1 and 1 in by_type.values()]

    def _columns(self, names: list[str]) -> dict[str, pa.ChunkedArray]:
        limits.check_shape(self.count_rows(), len(names))
        parts = map(pq.read_metadata, self._parts)
        unpacked = sum(
            part.row_group(at).total_byte_size for part in parts for at in range(part.num_row_groups)
        )
        limits.check_bytes(unpacked, sum(Path(file).stat().st_size for file in self._parts))
        tables, decoded = [], 0
        for file, keys in self._parts.items():
            # Texts stay coded until their size is known: one long text can fill every row at no cost on disk.
            with pq.ParquetFile(
                file, read_dictionary=list(self._texts), pre_buffer=False, buffer_size=_BUFFER
            ) as part:
                table = part.read([name for name in names if name not in self._in_folders], use_threads=False)
            decoded += sum(
                _decoded_bytes(table[name]) for name in self._texts.intersection(table.column_names)
            )
            limits.check_bytes(decoded, decoded)
            for name in self._in_folders:
                cells = pa.repeat(pa.scalar(keys.get(name), pa.string()), len(table))
                table = table.append_column(name, cells)
            tables.append(table.select(names))
        pa.default_memory_pool().release_unused()
        return dict(zip(names, pa.concat_tables(tables, promote_options="permissive").columns, strict=True))


def _has_many_spellings(field: pa.Field) -> bool:
    # Until pandas has registered its periods, Arrow gives them as whole numbers with a note.
    kind, notes = field.type, field.metadata or {}
    is_extended = isinstance(kind, pa.BaseExtensionType) or b"ARROW:extension:name" in notes
    return is_extended or pa.types.is_time(kind) or pa.types.is_duration(kind)


def _has_a_widening_gap(cells: pa.ChunkedArray) -> bool:
    kind = cells.type
    if pa.types.is_struct(kind):
        return any(map(_has_a_widening_gap, cells.flatten()))
    if pa.types.is_nested(kind):
        # A missing list of a fixed size has missing entries, which `list_flatten` would leave out.
        return any(_has_a_widening_gap(pa.chunked_array([chunk.values])) for chunk in cells.chunks)
    return bool(cells.null_count) and (pa.types.is_integer(kind) or pa.types.is_boolean(kind))


def _decoded(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    return cells.cast(cells.type.value_type) if pa.types.is_dictionary(cells.type) else cells


def _holds_texts(cells: pa.ChunkedArray) -> bool:
    return (cells.type.value_type if pa.types.is_dictionary(cells.type) else cells.type) in _TEXTS


def _without_decimals(cells: pa.ChunkedArray, is_group: bool) -> pa.ChunkedArray:
    """Databases keep identifiers as decimals, and a float would lose their last digits."""
    if not pa.types.is_decimal(cells.type):
        return cells
    if cells.type.scale > 0 and not is_group:
        # Arrow's direct cast can miss the nearest float.
        return cells.cast(pa.large_string()).cast(pa.float64())
    with contextlib.suppress(pa.ArrowInvalid):
        return cells.cast(pa.decimal128(38)).cast(pa.int64())
    return cells.cast(pa.large_string())


def _typed_as_stored(stored: pa.ChunkedArray, options: ReadOptions) -> Typed:
    cells = _as_stored(stored, options)
    is_widened = cells.dtype.kind == "f" and (
        pa.types.is_integer(stored.type) or pa.types.is_boolean(stored.type)
    )
    return Typed(cells, str(stored.type) if is_widened else None, is_stored=True)


def _as_stored(cells: pa.ChunkedArray, options: ReadOptions) -> np.ndarray | pd.Series:
    """What Arrow hands over may be read-only."""
    if pa.types.is_boolean(cells.type) and cells.null_count:
        return np.array(cells.cast(pa.float64()))
    if pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type):
        numbers = np.concatenate([chunk.to_numpy(zero_copy_only=False) for chunk in cells.chunks])
        if not options.missing:
            return numbers
        column = pd.Series(numbers)
    else:
        column = cells.to_pandas(date_as_object=False).copy()
    return _without_marks(column, options) if options.missing else column


def _without_marks(column: pd.Series, options: ReadOptions) -> pd.Series:
    if isinstance(column.dtype, pd.CategoricalDtype):
        is_marked = _without_marks(column.cat.categories.to_series(), options).isna()
        return column.cat.remove_categories(is_marked.index[is_marked])
    if column.dtype.kind == "M":
        return column.mask(np.isin(column.dt.tz_localize(None).dt.as_unit("us"), dates.marked(options)))
    if column.dtype.kind in "iuf":
        # A float32 holds -999.9 only as nearly as it can.
        with np.errstate(over="ignore"):
            marks = np.array(options.missing_numbers, column.dtype if column.dtype.kind == "f" else float)
        return column.mask(np.isin(column, marks))
    return column.mask(column.isin(options.missing))


def _dates_and_amounts(texts: dict[str, pa.ChunkedArray]) -> list[str]:
    """A column's name for each such cell at its top. Other texts are taken as stated, as a postcode is."""
    first = [cells.drop_null().slice(0, _FIRST_ROWS) for cells in texts.values()]
    cells = pc.utf8_trim_whitespace(arrow.stacked(first))
    found = arrow.matches(cells, f"{dates.DATE_LIKE}|{amounts.MONEY_OR_PERCENT}")
    return np.repeat(list(texts), list(map(len, first)))[found].tolist() if texts else []


def _parts(path: Path) -> dict[str, dict[str, str | None]]:
    """Each part in order, with the cells that its folders' names (year=2024) stand for."""
    if not path.is_dir():
        return {str(path): {}}
    for folder in (path, *path.resolve().parents):
        for log, kind in _LOGS.items():
            if any(folder.glob(log)):
                raise DataError(
                    f"Its table is in the {kind} format, whose parts may include rows that were "
                    "since deleted or replaced. Save the table as plain Parquet, or load it in Python."
                )
    files = [
        file
        for file in path.rglob("*")
        if file.is_file() and not any(name[0] in "._" for name in file.relative_to(path).parts)
    ]
    # Hive gives its parts no suffix, and other programs may add theirs to the same folder.
    files = [file for file in files if file.suffix.lower() in _SUFFIXES or _is_bare_part(file)]
    if not files:
        raise DataError("It is a folder with no Parquet files in it. Name the file that holds the table.")
    files.sort(key=lambda file: _by_number(file.as_posix()))
    return {str(file): _folder_cells(file.relative_to(path).parent) for file in files}


def _is_bare_part(file: Path) -> bool:
    if file.suffix:
        return False
    with file.open("rb") as content:
        return content.read(4) == b"PAR1"


def _folder_cells(folder: Path) -> dict[str, str | None]:
    """As text, since Arrow's own reading would make 01234 a number and leave 0.5 a text."""
    pairs = (map(unquote, name.split("=", 1)) for name in folder.parts if "=" in name)
    return {name: None if cell == "__HIVE_DEFAULT_PARTITION__" else cell for name, cell in pairs}


def _by_number(name: str) -> str:
    """Puts part 2 before part 10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name)


def _decoded_bytes(cells: pa.ChunkedArray) -> int:
    if not pa.types.is_dictionary(cells.type):
        return int(cells.nbytes)
    lengths = (pc.binary_length(chunk.dictionary).take(chunk.indices) for chunk in cells.chunks)
    return sum(pc.sum(length).as_py() or 0 for length in lengths)
