"""What gradient boosters need before they accept an ordinary table."""

from __future__ import annotations

from typing import Any

from bbdsl.algorithms.parts import BOOSTERS, is_estimator, libraries
from bbdsl.data.containers import Container


def readers(estimator: Any) -> list[Any]:
    """The estimators that receive X as it is, through searches, ensembles and pipelines."""
    if steps := getattr(estimator, "steps", None):
        return readers(steps[0][1])
    inner = [getattr(estimator, name, None) for name in ("estimator", "regressor")]
    members = getattr(estimator, "estimators", None)
    if isinstance(members, list):
        inner += [member[1] for member in members if isinstance(member, tuple)]
    return [reader for part in inner if is_estimator(part) for reader in readers(part)] or [estimator]


def wants_categories(estimator: Any) -> bool:
    return all(
        libraries(reader) & BOOSTERS or type(reader).__name__.startswith("HistGradientBoosting")
        for reader in readers(estimator)
    )


def text_columns(table: Container) -> list[Any]:
    """The columns of a frame that a booster accepts only as categories."""
    if table.kind not in ("pandas frame", "polars frame"):
        return []
    dtypes = zip(table.names, table.dtypes(), strict=True)
    return [name for name, dtype in dtypes if "str" in dtype.lower() or dtype == "object"]


def configure(estimator: Any, inside: list[Any], table: Container) -> None:
    """Sets only what the library needs in order to run, or to run quietly."""
    dtypes = " ".join(set(table.dtypes())).lower()
    if text_columns(table) or "categor" in dtypes or "enum" in dtypes:
        for reader in readers(estimator):
            if "xgboost" in libraries(reader):
                reader.set_params(enable_categorical=True)
    for part in inside:
        if "lightgbm" in libraries(part) and not {"verbose", "verbosity"} & set(part.get_params()):
            part.set_params(verbose=-1)


def as_categories(X: Any, names: list[Any], known: dict[Any, Any]) -> Any:
    """X with its text columns as categories.

    The training rows fill `known`, so that no fit learns which values the rest of the table holds.
    A value that they lack becomes a missing cell.
    """
    import pandas as pd

    frame = X if isinstance(X, pd.DataFrame) else X.to_pandas()
    for name in names:
        if name not in known:
            # XGBoost fails on a column with no category at all.
            known[name] = pd.Categorical(frame[name] if frame[name].notna().any() else [""]).dtype
        codes = known[name].categories.get_indexer(frame[name])
        frame[name] = pd.Categorical.from_codes(codes, dtype=known[name])
    return frame
