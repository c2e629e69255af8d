"""The tables of one run, from one file or several, with the same columns and types."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from attrs import evolve, field, frozen

from bbdsl.data.files import reading
from bbdsl.data.files.options import ReadOptions, as_names
from bbdsl.data.files.reading import File, Names
from bbdsl.errors import DataError

if TYPE_CHECKING:
    import pandas as pd


@frozen(eq=False)
class Tables:
    X: pd.DataFrame
    y: Any
    unlabeled: pd.DataFrame | None = None
    holdout: tuple[pd.DataFrame, Any] | None = None
    groups: pd.Series | None = None
    sample_weight: pd.Series | None = None
    by: dict[str, pd.Series] = field(factory=dict)

    def segments(self, holdout_positions: Any) -> dict[str, pd.Series]:
        return {n: c if self.holdout else c.iloc[holdout_positions] for n, c in self.by.items()}


def read_tables(
    path: File,
    *,
    target: Names,
    unlabeled: File | None = None,
    holdout: File | None = None,
    groups: str | None = None,
    sample_weight: str | None = None,
    by: Names = None,
    options: ReadOptions,
) -> Tables:
    X, y, extra = reading.read_tables(path, target=target, unlabeled=unlabeled, options=options)
    side = [X.pop(name) if name else None for name in (groups, sample_weight)]
    held = None
    if holdout is not None:
        own = evolve(options, columns=list(X), exclude=())
        try:
            held = reading.read_table(holdout, target=target, options=own)
        except DataError:
            held = reading.read_table(holdout, target=None, options=own)
    return Tables(X, y, extra, held, *side, {name: (held[0] if held else X)[name] for name in as_names(by)})
