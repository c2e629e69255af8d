"""Checks a second table against X, and brings a holdout into the form of X."""

from __future__ import annotations

import contextlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bbdsl.data.containers import NUMERIC, Container, container_of
from bbdsl.errors import DataError
from bbdsl.phrases import listed

_JUDGED_ROWS = 1000
_FRAMES = ("pandas frame", "polars frame")
_FAMILIES = {
    **dict.fromkeys(("integer", "floating", "mixed-integer-float", "decimal", "boolean"), "numbers"),
    **dict.fromkeys(("datetime64", "datetime", "date"), "dates"),
    "string": "text",
}


def check_unlabeled(x: Container, extra: Container) -> None:
    """Further draws must look exactly as X does, or a fit could tell which table a point came from."""
    if x.kind != extra.kind:
        raise DataError(f"X is a {x.kind} and the unlabelled table is a {extra.kind}. Give both alike.")
    _check_columns(x, extra, "unlabelled table")
    for position, (ours, theirs) in enumerate(zip(x.dtypes(), extra.dtypes(), strict=False)):
        if ours != theirs:
            raise DataError(
                f"Column {x.names[position]!r} is {ours[:200]} in X but {theirs[:200]} in the unlabelled "
                "table. Convert both to one dtype that holds the values of each."
            )


def conformed(x: Container, holdout: Container) -> Container:
    """The holdout in the container of X, with its columns, and with its dtypes where that loses nothing."""
    if not len(holdout):
        raise DataError("The holdout has no rows.")
    if x.kind in _FRAMES and holdout.kind in _FRAMES and x.names != holdout.names:
        if len(x.names) == len(set(x.names)) == len(holdout.names) and set(x.names) == set(holdout.names):
            holdout = container_of(holdout.data[x.names], "The holdout")
        _check_columns(x, holdout, "holdout")
    if x.kind != holdout.kind:
        holdout = container_of(_in_container_of(x, holdout), "The holdout")
    if not x.kind.endswith("series"):
        _check_columns(x, holdout, "holdout")
    _check_families(x, holdout)
    if x.kind.startswith("pandas"):
        return container_of(_with_pandas_dtypes(x, holdout), "The holdout")
    if x.kind.startswith("polars"):
        return container_of(_with_polars_dtypes(x, holdout), "The holdout")
    if x.kind != "list" and x.data.dtype.kind == "f" and holdout.data.dtype.kind in NUMERIC:
        return container_of(holdout.data.astype(x.data.dtype, copy=False), "The holdout")
    return holdout


def _check_columns(x: Container, other: Container, role: str) -> None:
    if x.names != other.names and not (x.kind == "list" and isinstance(x.data[0], dict)):
        ours, theirs = set(x.names), set(other.names)
        problem = f"X has {listed(x.names)}; the {role} has {listed(other.names)}"
        if x.kind not in _FRAMES and len(x.names) != len(other.names):
            problem = f"X has {len(x.names):,} and the {role} has {len(other.names):,}"
        elif lacking := [name for name in x.names if name not in theirs]:
            problem = f"It lacks {listed(lacking)}"
        elif further := [name for name in other.names if name not in ours]:
            problem = f"It also has {listed(further)}"
        raise DataError(f"The {role} must have the columns of X, in order. {problem}.")
    if x.kind == "numpy array" and x.data.shape[1:] != other.data.shape[1:]:
        raise DataError(f"X has shape {x.data.shape} and the {role} {other.data.shape}.")


def _in_container_of(x: Container, holdout: Container) -> Any:
    import pandas as pd

    if len(x.names) != len(holdout.names):
        raise DataError(
            f"The holdout must have the columns of X. X has {len(x.names):,} and the holdout has "
            f"{len(holdout.names):,}. Give labels as holdout=(X_test, y_test)."
        )
    data = holdout.data
    if holdout.kind.startswith("polars"):
        data = data.to_pandas()
    elif holdout.kind == "sparse matrix":
        data = data.toarray()
    try:
        frame = pd.DataFrame(data).infer_objects().set_axis(x.names, axis=1)
        if x.kind == "sparse matrix":
            return type(x.data)(frame.to_numpy(x.data.dtype if x.data.dtype.kind == "f" else None))
        if x.kind == "numpy array" and not x.data.dtype.names:
            return frame.to_numpy().reshape(len(frame), *x.data.shape[1:])
        if x.kind == "list":
            return x.build(frame.to_numpy(object).tolist())
        if x.kind != "numpy array":
            table = frame if x.kind in _FRAMES else frame.iloc[:, 0].rename(x.data.name)
            return table if x.kind.startswith("pandas") else _as_polars(table)
    except (TypeError, ValueError):
        pass
    raise DataError(f"X is a {x.kind} and the holdout is a {holdout.kind}. Give both alike.")


def _as_polars(table: Any) -> Any:
    import polars as pl

    return pl.from_pandas(table)


def _check_families(x: Container, holdout: Container) -> None:
    if x.kind in ("list", "sparse matrix") or (x.kind == "numpy array" and _is_numeric(x, holdout)):
        return
    heads = x.window(0, _JUDGED_ROWS), holdout.window(0, _JUDGED_ROWS)
    for position, (ours, theirs) in enumerate(zip(x.dtypes(), holdout.dtypes(), strict=True)):
        if ours != theirs or ours in ("object", "category"):
            here, there = _family(x.column(heads[0], position)), _family(holdout.column(heads[1], position))
            if here and there and here != there:
                raise DataError(
                    f"Column {x.names[position]!r} holds {here} in X but {there} in the holdout. Read or "
                    "convert both in the same way."
                )


def _is_numeric(*tables: Container) -> bool:
    return all(table.data.dtype.kind in NUMERIC for table in tables)


def _family(cells: NDArray[Any]) -> str | None:
    """What the cells are, if they are all of a kind."""
    import pandas as pd

    cells = cells[~pd.isna(cells)]
    return _FAMILIES.get(pd.api.types.infer_dtype(cells)) if len(cells) else None


def _with_pandas_dtypes(x: Any, holdout: Any) -> Any:
    import pandas as pd

    from bbdsl.data.containers.pandas_frames import with_codes_of

    arrays = {}
    for position, (ours, theirs) in enumerate(zip(x.dtypes(), holdout.dtypes(), strict=True)):
        if ours == theirs != "category":
            continue
        dtype, cells = x.series(x.data, position).dtype, holdout.series(holdout.data, position)
        if isinstance(dtype, pd.CategoricalDtype):
            arrays[position] = with_codes_of(dtype, cells)
            continue
        with contextlib.suppress(TypeError, ValueError, OverflowError):
            cast = cells.astype(dtype)
            known = cells.notna()
            if cast.notna().equals(known) and (dtype.kind == "f" or (cast[known] == cells[known]).all()):
                arrays[position] = cast.to_numpy() if isinstance(dtype, np.dtype) else cast.array
    return holdout.replaced(holdout.data.copy(deep=False), arrays)


def _with_polars_dtypes(x: Any, holdout: Any) -> Any:
    import polars as pl

    columns = []
    for position in range(len(x.names)):
        dtype, cells = x.series(x.data, position).dtype, holdout.series(holdout.data, position)
        if dtype == cells.dtype:
            continue
        if isinstance(dtype, pl.Enum | pl.Categorical):
            cells = cells.cast(pl.String)
        if isinstance(dtype, pl.Enum):
            dtype = pl.Enum(list(dict.fromkeys([*dtype.categories, *cells.drop_nulls().unique().sort()])))
        with contextlib.suppress(pl.exceptions.PolarsError):
            cast = cells.cast(dtype)
            if dtype.is_float() or cast.cast(cells.dtype).equals(cells):
                columns.append(cast)
    return holdout.replaced(holdout.data, columns)
