"""The table and the model of the demo."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd
    from sklearn.ensemble import HistGradientBoostingClassifier


def adult() -> tuple[pd.DataFrame, pd.Series]:
    """X and y of the Adult table (Becker and Kohavi, 1996, UCI Machine Learning Repository, CC BY 4.0)."""
    from bbdsl.data.files.reading import read_table

    return read_table("std:adult", target="income")


def booster() -> HistGradientBoostingClassifier:
    """scikit-learn's gradient boosting, which takes the table's texts and missing cells as they are."""
    from sklearn.ensemble import HistGradientBoostingClassifier

    return HistGradientBoostingClassifier(max_iter=50, max_depth=4, early_stopping=False, random_state=0)
