"""Data files as pandas frames: read as they were meant, or refused with the option that fixes them."""

from __future__ import annotations

import difflib
import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from attrs import evolve

from bbdsl.data.files.options import COLUMN_TYPES, Evident, ReadOptions, as_names
from bbdsl.errors import DataError
from bbdsl.phrases import listed

if TYPE_CHECKING:
    import pandas as pd

__all__ = ["COLUMN_TYPES", "ReadOptions", "read_table", "read_tables"]

Names = str | Sequence[str] | None
File = str | os.PathLike[str]
_DEFAULTS = ReadOptions()
_BUILT_IN = {"std:adult": Path(__file__).parent.parent / "adult.csv.gz"}
_UNREAD = {".xls", ".ods", ".numbers", ".json", ".jsonl", ".feather", ".npy", ".npz", ".pkl", ".tar", ".tgz"}


def read_table(
    path: File,
    *,
    target: Names,
    columns: Names = None,
    exclude: Names = None,
    options: ReadOptions = _DEFAULTS,
) -> tuple[pd.DataFrame, Any]:
    """X and y from a CSV, TSV, Parquet or xlsx file, or from the built-in table "std:adult".

    y is a series, a frame for several targets, or None.
    """
    options = evolve(options, columns=columns or options.columns, exclude=exclude or options.exclude)
    try:
        return _read_as_evident(_located(path), as_names(target), options)
    except DataError as error:
        raise DataError(f"{path}: {error}") from error
    except Exception as error:
        # Each decoder and decompressor has its own errors for a damaged file.
        cause = error.strerror if isinstance(error, OSError) and error.strerror else error
        raise DataError(f"{path} cannot be read: {cause or type(error).__name__}") from error


def read_tables(
    path: File, *, target: Names, unlabeled: File | None = None, options: ReadOptions = _DEFAULTS
) -> tuple[pd.DataFrame, Any, pd.DataFrame | None]:
    """X, y and the unlabelled table, with one schema for both files."""
    import pandas as pd

    X, y = read_table(path, target=target, options=options)
    if unlabeled is None:
        return X, y, None
    # The second file alone could give a column another type: its postcodes may all start with 1.
    types = {name: kind for name in X if (kind := _kind(X[name], _is_parquet(Path(unlabeled))))}
    types |= {name: kind for name, kind in options.column_types.items() if name in X}
    extra, _ = read_table(
        unlabeled, target=None, options=evolve(options, columns=list(X), exclude=(), column_types=types)
    )
    for name in X:
        ours, theirs = X[name].dtype, extra[name].dtype
        if isinstance(ours, pd.CategoricalDtype):
            new = pd.Index(extra[name].dropna().unique().tolist()).difference(ours.categories)
            X[name] = X[name].cat.add_categories(new)
            extra[name] = pd.Categorical(extra[name].astype(object), X[name].cat.categories, ours.ordered)
        elif ours != theirs and ours.kind in "biuf" and theirs.kind in "biuf":
            lossless = theirs.kind != "f" and (extra[name].astype(ours) == extra[name]).all()
            common = ours if ours.kind == "f" or lossless else "float64"
            X[name], extra[name] = X[name].astype(common), extra[name].astype(common)
    return X, y, extra


def _located(path: File) -> Path:
    if not (isinstance(path, str) and path.startswith("std:")):
        return Path(path)
    if path not in _BUILT_IN:
        raise DataError(f"There is no such built-in table. There is {', '.join(_BUILT_IN)}.")
    return _BUILT_IN[path]


def _kind(column: pd.Series, typed_file: bool) -> str | None:
    import pandas as pd

    values = column.cat.categories if isinstance(column.dtype, pd.CategoricalDtype) else column
    if pd.api.types.infer_dtype(values) == "string":
        return "text"
    return "number" if not typed_file and values.dtype.kind in "iu" else None


def _is_parquet(path: Path) -> bool:
    return path.suffix.lower() in (".parquet", ".pq", ".parq")


def _read_as_evident(path: Path, target: tuple[str, ...], options: ReadOptions) -> tuple[pd.DataFrame, Any]:
    """Fills in each option that the user left out and that the file leaves no doubt about."""
    try:
        return _read(path, target, options)
    except Evident as evident:
        changes = {
            name: value
            for name, value in evident.options.items()
            if value and value != getattr(options, name)
        }
        if not changes or any(getattr(options, name) for name in changes):
            raise
        return _read_as_evident(path, target, evolve(options, **changes))


def _read(path: Path, target: tuple[str, ...], options: ReadOptions) -> tuple[pd.DataFrame, Any]:
    import pandas as pd

    if _UNREAD & {suffix.lower() for suffix in path.suffixes[-2:]}:
        raise DataError("This format is not supported. Save the table as CSV, TSV, Parquet or xlsx.")
    read = _read_parquet if _is_parquet(path) else _read_grid
    choice, table = read(path, target, options)
    X = pd.DataFrame({name: table[name] for name in choice.features}, copy=False)
    if len(choice.targets) == 1:
        return X, table[choice.targets[0]].rename(choice.targets[0])
    return X, pd.DataFrame({name: table[name] for name in choice.targets}, copy=False) if target else None


def _read_parquet(
    path: Path, target: tuple[str, ...], options: ReadOptions
) -> tuple[_Choice, dict[str, Any]]:
    from bbdsl.data.files.parquet import ParquetColumns

    source = ParquetColumns(path, options)
    choice = _Choice(source.names, target, options)
    return choice, {name: source.read(name, choice.types.get(name)) for name in choice.used}


def _read_grid(path: Path, target: tuple[str, ...], options: ReadOptions) -> tuple[_Choice, dict[str, Any]]:
    from bbdsl.data.files import grids
    from bbdsl.data.files.cells import TextColumn
    from bbdsl.data.files.layout import UNNAMED, Grid

    if path.suffix.lower() in (".xlsx", ".xlsm"):
        grid = Grid(grids.sheet_lines(path, options), None)
    else:
        grid = Grid(grids.delimited_lines(path, options), grids.separator_of(path, options))
    choice = _Choice(grid.names, target, options)
    texts, lines = grid.read(choice.used)
    table = {}
    for name in choice.used:
        column = TextColumn(name, texts.pop(name), options, lambda row: f"line {lines[row].as_py():,}")
        table[name] = column.typed(choice.types.get(name), name in choice.targets)
        if name in choice.targets and table[name].isna().any():
            missing = table[name].isna().to_numpy()
            raise DataError(
                f"The target {name!r} is missing in {missing.sum():,} of {len(missing):,} rows, first on "
                f"line {lines[int(missing.argmax())].as_py():,}. Remove those rows, or move them to a "
                "file of their own and give it as --unlabeled."
            )
        if name.startswith(UNNAMED) and name in choice.features and not options.columns:
            if table[name].notna().any():
                raise DataError(
                    f"Column {grid.names.index(name) + 1} has no name; it may be saved row numbers. Leave "
                    f"it out with --exclude '{name}', or name it in the file. If the header is on a later "
                    "line, give --skip-rows."
                )
            choice.features.remove(name)
    return choice, table


class _Choice:
    """The columns that the options pick from a file's."""

    def __init__(self, names: list[str], target: tuple[str, ...], options: ReadOptions) -> None:
        self._names = names
        self.targets = self._find(target, "--target")
        self.types = {
            found: kind
            for name, kind in options.column_types.items()
            for found in self._find([name], "--column-type")
        }
        chosen = self._find(options.columns, "--columns") or names
        left_out = {*self.targets, *self._find(options.exclude, "--exclude")}
        self.features = [name for name in chosen if name not in left_out]
        self.used = [*self.features, *self.targets]
        if not self.features:
            raise DataError("No column is left for X. Check --columns, --exclude and --separator.")
        if len(set(names)) < len(names) and (twice := [name for name in self.used if names.count(name) > 1]):
            raise DataError(f"More than one column is called {twice[0]!r}. Rename one, or use --exclude.")

    def _find(self, wanted: Sequence[str], option: str) -> list[str]:
        from bbdsl.data.files.layout import clean_name

        known = {clean_name(name): name for name in self._names}
        for part in (clean_name(part) for name in wanted for part in (name, *name.split(","))):
            alike = [name for name in self._names if clean_name(name).casefold() == part.casefold()]
            if len(alike) == 1:
                known.setdefault(part, alike[0])
        # A comma separates names, unless a column has one in its own.
        parts = [
            part for name in wanted for part in ([name] if clean_name(name) in known else name.split(","))
        ]
        for part in parts:
            if clean_name(part) not in known:
                folded = {name.casefold(): name for name in self._names}
                close = difflib.get_close_matches(part.casefold(), folded, 1)
                hint = (
                    f"Did you mean {folded[close[0]]!r}?"
                    if close
                    else "If those are not its names, add a header, or give --skip-rows or --separator."
                )
                raise DataError(f"It has no column {part!r} ({option}). It has {listed(self._names)}. {hint}")
        return list(dict.fromkeys(known[clean_name(part)] for part in parts))
