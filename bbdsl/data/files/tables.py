"""The tables of one run, from one file or several, with the same columns and types."""

from __future__ import annotations

import json
from pathlib import Path

import pandas as pd
from attrs import evolve, frozen

from bbdsl.data.containers.base import only_rounds
from bbdsl.data.containers.pandas_frames import WIDENED
from bbdsl.data.files.choice import Wanted
from bbdsl.data.files.options import ReadOptions, as_names
from bbdsl.data.files.parquet import is_parquet
from bbdsl.data.files.reading import File, FileTable, Names, Target, read_file
from bbdsl.data.files.stack import Typed
from bbdsl.errors import DataError
from bbdsl.foreign import Table

_DEFAULTS = ReadOptions()


@frozen(eq=False)
class Tables:
    X: pd.DataFrame
    y: Table
    unlabeled: pd.DataFrame | None
    # The points and, if the file has them, their labels.
    holdout: tuple[pd.DataFrame, Target] | None
    groups: pd.Series | None
    sample_weight: pd.Series | None
    # Columns of the holdout's file, or without one of the table's.
    by: dict[str, pd.Series]
    # With what the first file showed filled in.
    options: ReadOptions = _DEFAULTS


def read_tables(
    path: File,
    *,
    target: Names,
    unlabeled: File | None = None,
    holdout: File | None = None,
    groups: str | None = None,
    sample_weight: str | None = None,
    by: Names = None,
    options: ReadOptions = _DEFAULTS,
) -> Tables:
    further = {"--groups": as_names(groups), "--sample-weight": as_names(sample_weight)}
    segments = {"--by": as_names(by)}
    wanted = Wanted(as_names(target), further=further if holdout else further | segments)
    table = read_file(path, wanted, options)
    X, extra, held = table.features(), None, None
    if unlabeled is not None:
        extra = _read_like(table, unlabeled, Wanted(), options).features().set_axis(X.columns, axis=1)
        X, extra = _with_common_types(X, extra)
    if holdout is not None:
        held = _read_like(table, holdout, Wanted(tuple(table.choice.targets), further=segments), options)
    return Tables(
        X,
        table.target(),
        extra,
        None if held is None else (held.features().set_axis(X.columns, axis=1), held.target()),
        next(iter(table.further("--groups").values()), None),
        next(iter(table.further("--sample-weight").values()), None),
        (held or table).further("--by"),
        table.options,
    )


def _read_like(first: FileTable, path: File, wanted: Wanted, given: ReadOptions) -> FileTable:
    """The second file alone could give a column another type: its postcodes may all start with 1."""
    types = {}
    for name in [*first.choice.features, *wanted.target]:
        if kind := first.choice.types.get(name) or _kind(first.columns[name], is_parquet(Path(path))):
            types[name] = kind
    stored = tuple(name for name, kind in types.items() if kind == "text" and first.columns[name].is_stored)
    index = _index_as_columns(first.row_labels)
    types |= {name: kind for name, level in index.items() if (kind := _kind(level, is_parquet(Path(path))))}
    wanted = evolve(wanted, types=types, stored=stored, is_second_file=True, index=tuple(index))
    own = evolve(given, columns=first.choice.features, exclude=(), column_types={})
    shown = {name: getattr(first.options, name) for name in ("decimal", "thousands", "date_order")}
    try:
        # A short file may leave in doubt what the first one showed.
        second = read_file(path, wanted, evolve(own, **shown))
    except DataError:
        if evolve(own, **shown) == own:
            raise
        second = read_file(path, wanted, own)
    first_names, second_names = ([*table.choice.features, *table.choice.targets] for table in (first, second))
    for first_name, name in zip(first_names, second_names, strict=False):
        ours, theirs = first.columns[first_name], second.columns[name]
        if _differ_in_unit(ours, theirs):
            raise DataError(
                f"{path}: Column {name!r} is in {theirs.unit or 'plain numbers'}, but in "
                f"{ours.unit or 'plain numbers'} in the training file. Write both alike."
            )
        if first_name in stored and not theirs.is_stored:
            second.columns[name] = theirs._replace(cells=_spelled_like(ours, theirs))
        if ours.cells.dtype.kind == theirs.cells.dtype.kind == "M":
            second.columns[name] = theirs._replace(
                cells=_in_zone_of(ours, theirs, f"{path}: Column {name!r}")
            )
    has_its_own = second.row_labels is not None and set(_index_as_columns(second.row_labels)) >= set(index)
    if index and not has_its_own and len(second.choice.index) == len(index):
        return evolve(second, row_labels=_index_like(first, second, path))
    return second


def _index_as_columns(labels: pd.Index | None) -> dict[str, Typed]:
    """Under the names that they have in a CSV file."""
    levels = [] if labels is None else map(labels.get_level_values, range(labels.nlevels))
    return {
        f"Unnamed: {place}" if level.name is None else str(level.name): Typed(pd.Series(level))
        for place, level in enumerate(levels)
    }


def _index_like(first: FileTable, second: FileTable, path: File) -> pd.Index:
    assert first.row_labels is not None
    levels = []
    for ours, name in zip(_index_as_columns(first.row_labels).values(), second.choice.index, strict=True):
        theirs, kind = second.columns[name], ours.cells.dtype
        level = pd.Index(theirs.cells)
        if kind.kind == level.dtype.kind == "M":
            level = pd.Index(_in_zone_of(ours, theirs, f"{path}: Column {name!r}"))
        elif kind.kind == "m" or isinstance(kind, pd.PeriodDtype):
            try:
                level = level.astype(kind)
            except (TypeError, ValueError) as error:
                raise DataError(
                    f"{path}: Column {name!r} is the training file's index, but cannot be read as {kind}. "
                    "Save both files as Parquet."
                ) from error
        levels.append(level)
    labels = levels[0] if len(levels) == 1 else pd.MultiIndex.from_arrays(levels)
    return labels.set_names(first.row_labels.names)


def _in_zone_of(ours: Typed, theirs: Typed, subject: str) -> Table:
    """Only Parquet keeps a column's time zone. A model that reads the hour needs the same in both files."""
    our_zone, their_zone = (getattr(column.cells.dtype, "tz", None) for column in (ours, theirs))
    times = pd.DatetimeIndex(theirs.cells)
    if our_zone is None and their_zone is None:
        return theirs.cells
    if not ((our_zone or ours.is_utc) and (their_zone or theirs.is_utc or times.isna().all())):
        raise DataError(
            f"{subject} has a time zone in one of the files and none in the other. Write its times with "
            "their offsets, such as +01:00, or save both files as Parquet."
        )
    return (times if their_zone else times.tz_localize("UTC")).tz_convert(our_zone).array


def _spelled_like(stored: Typed, trimmed: Typed) -> Table:
    """Other files lose the spaces around a text, and take an empty one for missing."""
    cells = pd.Series(stored.cells)
    spellings = {text.strip(): text for text in sorted(cells.dropna().unique(), key=len, reverse=True)}
    padded = {plain: text for plain, text in spellings.items() if plain != text}
    fills_blanks = "" in spellings and not cells.hasnans
    if not padded and not fills_blanks:
        return trimmed.cells
    given = pd.Series(trimmed.cells)
    spelled = given.mask(given.isin(padded), given.map(padded))
    return spelled.fillna(spellings[""]) if fills_blanks else spelled


def _differ_in_unit(one: Typed, other: Typed) -> bool:
    """Plain numbers may stand for amounts, and 0.25 for 25%, but 25 may not."""
    plain, marked = sorted([one, other], key=lambda column: bool(column.unit))
    if plain.unit or marked.unit != "%" or plain.cells.dtype.kind not in "iuf":
        return bool(plain.unit) and plain.unit != marked.unit
    largest, largest_share = (pd.Series(column.cells).abs().max() for column in (plain, marked))
    return bool(largest > max(1, 10 * largest_share))


def _kind(column: Typed, typed_file: bool) -> str | None:
    cells = column.cells
    values = cells.dtype.categories if isinstance(cells.dtype, pd.CategoricalDtype) else cells
    if values.dtype.kind == "O" and pd.api.types.infer_dtype(values) == "string":
        return "text"
    return None if typed_file else {"i": "number", "u": "number", "M": "date"}.get(values.dtype.kind)


def _with_common_types(X: pd.DataFrame, extra: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    common, widened = {}, json.loads(X.attrs.get(WIDENED, "{}"))
    for name, ours, theirs in zip(X.columns, X.dtypes, extra.dtypes, strict=True):
        if isinstance(ours, pd.CategoricalDtype):
            new = pd.Index(extra[name].dropna().unique().tolist()).difference(ours.categories)
            X[name] = X[name].cat.add_categories(new)
            extra[name] = pd.Categorical(extra[name].astype(object), X[name].cat.categories, ours.ordered)
        elif ours != theirs and ours.kind in "biuf" and theirs.kind in "biuf":
            if ours.kind == "f":
                fits = only_rounds(extra[name], ours)
            else:
                fits = theirs.kind != "f" and (extra[name].astype(ours) == extra[name]).all()
            common[name] = ours if fits else "float64"
            if common[name] != ours:
                widened[name] = str(ours)
        elif ours != theirs and ours.kind == theirs.kind == "M":
            common[name] = ours
    if common:
        X, extra = X.astype(common).copy(), extra.astype(common).copy()
    if widened:
        X.attrs[WIDENED] = json.dumps(widened)
    return X, extra
