"""The table and the model of the demo."""

from __future__ import annotations

from typing import Any


def adult() -> tuple[Any, Any]:
    """X and y of the Adult table (Becker and Kohavi, 1996, UCI Machine Learning Repository, CC BY 4.0)."""
    from bbdsl.data.files.reading import read_table

    return read_table("std:adult", target="income")


def pipeline() -> Any:
    """Logistic regression on scaled numbers and one-hot texts."""
    from sklearn.compose import make_column_selector, make_column_transformer
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder, StandardScaler

    encoder = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    columns = make_column_transformer(
        (StandardScaler(), make_column_selector(dtype_include="number")),
        (encoder, make_column_selector(dtype_exclude="number")),
    )
    return make_pipeline(columns, LogisticRegression(max_iter=1000))
