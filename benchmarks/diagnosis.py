"""How often `diagnose` finds mistyped rows, and how often it blames a row of a clean table.

python benchmarks/diagnosis.py [--rows 50000] [--tables 10]
"""

from __future__ import annotations

from typing import Any

import click
import numpy as np
from lightgbm import LGBMRegressor
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import bbdsl

HOLDOUT = 2_000
# Each model with the column that is mistyped. -1 is the target.
CASES = {
    "Least squares, a feature": (LinearRegression(), 0),
    "Least squares, the target": (LinearRegression(), -1),
    "Scaled k-NN, a feature": (make_pipeline(StandardScaler(), KNeighborsRegressor()), 0),
    "Scaled k-NN, the target": (make_pipeline(StandardScaler(), KNeighborsRegressor()), -1),
    "LightGBM of 30 trees, the target": (LGBMRegressor(n_estimators=30), -1),
}


def diagnosed(model: Any, column: int, rows: int, mistakes: int, seed: int) -> tuple[bool, int]:
    """Whether the mistyped rows head the list and no other row stands out, and the fits that it took."""
    random = np.random.default_rng(seed)
    X = 5 + random.normal(size=(rows + HOLDOUT, 4))
    cells = np.column_stack([X, X[:, 0] + np.sin(X[:, 1]) * X[:, 2] + random.normal(size=len(X))])
    mistyped = random.choice(rows, mistakes, replace=False)
    cells[mistyped, column] = 100 * (1 + abs(cells[mistyped, column]))
    found = bbdsl.diagnose(model, cells[:rows, :-1], cells[:rows, -1], holdout=X[rows:], jobs=1)
    named = {each.row for each in (*found.rows[:mistakes], *found.culprits)}
    return named == set(mistyped), found.used.fits


@click.command(help=__doc__)
@click.option("--rows", default=50_000)
@click.option("--tables", default=10)
def main(rows: int, tables: int) -> None:
    print("| Model, mistyped cell | One bad row | Three | None | Most fits |\n" + "|---" * 5 + "|")
    for name, (model, column) in CASES.items():
        runs = [[diagnosed(model, column, rows, bad, seed) for seed in range(tables)] for bad in (1, 3, 0)]
        right = " | ".join(f"{sum(found for found, _ in each)} of {tables}" for each in runs)
        print(f"| {name} | {right} | {max(fits for each in runs for _, fits in each)} |", flush=True)


if __name__ == "__main__":
    main()
