"""Checks a second table against X, and brings a holdout into the form of X."""

from __future__ import annotations

from bbdsl.data.containers import NUMERIC, Cells, Container, container_of
from bbdsl.errors import DataError
from bbdsl.foreign import Table
from bbdsl.phrases import listed

_JUDGED_ROWS = 1000
_FRAMES = ("pandas frame", "polars frame")
_FAMILIES = {
    **dict.fromkeys(("integer", "floating", "mixed-integer-float", "decimal", "boolean"), "numbers"),
    **dict.fromkeys(("datetime64", "datetime", "date"), "dates"),
    **dict.fromkeys(("timedelta64", "timedelta"), "durations"),
    "period": "periods",
    "time": "times of day",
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
    """The holdout in the container of X, with its columns, and with its dtypes where that only rounds."""
    if not len(holdout):
        raise DataError("The holdout has no rows.")
    if x.names != holdout.names and _are_matched_by_name(x, holdout):
        if holdout.kind not in _FRAMES:
            holdout = container_of(_as_frame(holdout), "The holdout")
        if len(x.names) == len(set(x.names)) == len(holdout.names) and set(x.names) == set(holdout.names):
            holdout = container_of(holdout.data[x.names], "The holdout")
        _check_names(x, holdout, "holdout")
    if x.kind != holdout.kind:
        holdout = container_of(_in_container_of(x, holdout), "The holdout")
    if not x.kind.endswith("series"):
        _check_columns(x, holdout, "holdout")
    _check_families(x, holdout)
    return container_of(x.with_own_dtypes(holdout), "The holdout")


def _are_matched_by_name(x: Container, holdout: Container) -> bool:
    """Dicts and structured arrays name their columns too. Two lists of dicts need no common keys."""
    if x.kind in _FRAMES and holdout.kind in _FRAMES:
        return True
    is_named = all(isinstance(name, str) for name in (*x.names, *holdout.names))
    return is_named and x.kind != holdout.kind and "series" not in x.kind + holdout.kind


def _check_names(x: Container, other: Container, role: str) -> None:
    if x.names != other.names:
        ours, theirs = set(x.names), set(other.names)
        problem = f"X has {listed(x.names)}; the {role} has {listed(other.names)}"
        if x.kind not in _FRAMES and len(x.names) != len(other.names):
            problem = f"X has {len(x.names):,} and the {role} has {len(other.names):,}"
        elif lacking := [name for name in x.names if name not in theirs]:
            problem = f"It lacks {listed(lacking)}"
        elif further := [name for name in other.names if name not in ours]:
            problem = f"It also has {listed(further)}"
        raise DataError(f"The {role} must have the columns of X, in order. {problem}.")


def _check_columns(x: Container, other: Container, role: str) -> None:
    if not (x.kind == "list" and isinstance(x.data[0], dict)):
        _check_names(x, other, role)
    if x.kind == "numpy array" and x.data.shape[1:] != other.data.shape[1:]:
        raise DataError(f"X has shape {x.data.shape} and the {role} {other.data.shape}.")


def _as_frame(table: Container) -> Table:
    import pandas as pd

    if table.kind.startswith("polars"):
        return pd.DataFrame(table.data.to_pandas()).infer_objects()
    return pd.DataFrame(table.data.toarray() if table.kind == "sparse matrix" else table.data).infer_objects()


def _in_container_of(x: Container, holdout: Container) -> Table:
    if len(x.names) != len(holdout.names):
        raise DataError(
            f"The holdout must have the columns of X. X has {len(x.names):,} and the holdout has "
            f"{len(holdout.names):,}. Give labels as holdout=(X_test, y_test)."
        )
    try:
        frame = _as_frame(holdout).set_axis(x.names, axis=1)
        if x.kind == "sparse matrix":
            return type(x.data)(frame.to_numpy(float if x.data.dtype.kind == "f" else None))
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


def _as_polars(table: Table) -> Table:
    import polars as pl

    return pl.from_pandas(table)


def _check_families(x: Container, holdout: Container) -> None:
    if x.kind in ("list", "sparse matrix"):
        return
    if x.kind == "numpy array" and x.data.dtype.kind in NUMERIC and holdout.data.dtype.kind in NUMERIC:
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


def _family(cells: Cells) -> str | None:
    """What the cells are, if they are all of a kind."""
    import pandas as pd

    cells = cells[~pd.isna(cells)]
    return _FAMILIES.get(pd.api.types.infer_dtype(cells)) if len(cells) else None
