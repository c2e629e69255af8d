"""Which of a file's columns are read, and what for."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence

import pandas as pd
from attrs import field, frozen

from bbdsl.data.files.options import ReadOptions, clean_name
from bbdsl.data.files.stack import Typed
from bbdsl.errors import DataError
from bbdsl.phrases import closest, listed

# `reset_index` puts the row numbers first, as "index" and then as "level_0".
INDEX_NAMES = ("level_0", "index")


@frozen
class Wanted:
    """The columns that a run asks for by name, besides those that the options pick."""

    target: tuple[str, ...] = ()
    # A holdout's file, or one of unlabelled rows. It need not have the target.
    is_second_file: bool = False
    # By the option that names them. These are read whether or not they are features.
    further: dict[str, tuple[str, ...]] = field(factory=dict)
    # The types that the columns have in the run's first file.
    types: dict[str, str] = field(factory=dict)
    # Those of its columns that were taken as a Parquet file holds them.
    stored: tuple[str, ...] = ()
    # The names of its index, which another format may hold as columns.
    index: tuple[str, ...] = ()


def named_as_index(header: list[str]) -> list[str]:
    """These are the names that pandas, Arrow and Dask give an index that was saved and read back."""
    pattern = r"Unnamed: 0(\.\d+)*|__index_level_\d+__|__null_dask_index__"
    return [name for name in header if re.fullmatch(pattern, name)]


class ColumnChoice:
    def __init__(
        self, names: list[str], saved_index: list[str], wanted: Wanted, options: ReadOptions
    ) -> None:
        self._names, self.is_second_file = names, wanted.is_second_file
        self._exact = {clean_name(name): name for name in names}
        self._folded: dict[str, list[str]] = {}
        for name in names:
            self._folded.setdefault(clean_name(name).casefold(), []).append(name)
        has_target = not wanted.is_second_file or any(map(self._named, wanted.target))
        self.targets = self._find(wanted.target, "--target") if has_target else []
        self.further = {option: self._find(given, option) for option, given in wanted.further.items()}
        self.types = {found: kind for name, kind in wanted.types.items() if (found := self._named(name))}
        self.stored = set(map(self._named, wanted.stored))
        for name, kind in options.column_types.items():
            self.types |= dict.fromkeys(self._find([name], "--column-type"), kind)
        left_out = {*self.targets, *self._find(options.exclude, "--exclude")}
        for option in ("--groups", "--sample-weight"):
            if len(self.further.get(option, ())) > 1:
                raise DataError(f"{option} takes one column.")
            left_out.update(self.further.get(option, ()))
        role = "a column of X" if wanted.is_second_file else "--columns"
        chosen = self._find(options.columns, role) or [name for name in names if name not in saved_index]
        self.features = [name for name in chosen if name not in left_out]
        if not self.features:
            raise DataError("No column is left for X. Check --columns, --exclude and --separator.")
        self.index = [found for name in wanted.index if (found := self._named(name))]
        further = [name for found in (*self.further.values(), self.index) for name in found]
        self.used = list(dict.fromkeys([*self.features, *self.targets, *further]))
        # These only tell rows apart.
        self.labels = set(further) - {*self.features, *self.targets, *self.further.get("--sample-weight", ())}
        counts = Counter(names)
        if twice := [name for name in self.used if counts[name] > 1]:
            raise DataError(f"More than one column is called {twice[0]!r}. Rename one, or use --exclude.")

    def leave_out_index(self, columns: dict[str, Typed]) -> None:
        for name in INDEX_NAMES:
            if self.features[:1] == [name] and name not in self.types:
                cells = pd.Series(columns[name].cells)
                if cells.dtype.kind == "i" and cells.is_unique and cells.min() >= 0:
                    self.features.remove(name)
        if not self.features:
            raise DataError("No column is left for X but a saved index.")

    def _named(self, name: str) -> str | None:
        alike = self._folded.get(clean_name(name).casefold(), [])
        return self._exact.get(clean_name(name), alike[0] if len(alike) == 1 else None)

    def _find(self, wanted: Sequence[str], option: str) -> list[str]:
        # A comma separates names, unless a column has one in its own.
        parts = [part for name in wanted for part in ([name] if self._named(name) else name.split(","))]
        found = []
        for part in parts:
            if (name := self._named(part)) is None:
                hint = "If those are not its names, add a header, or give --skip-rows or --separator."
                if close := closest(part.casefold(), self._folded):
                    hint = f"Did you mean {self._folded[close][0]!r}?"
                raise DataError(f"It has no column {part!r} ({option}). It has {listed(self._names)}. {hint}")
            found.append(name)
        return list(dict.fromkeys(found))
