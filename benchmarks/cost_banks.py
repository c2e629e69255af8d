"""Banks of real blocks: fitted once, then resampled into as many runs as a power estimate needs."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any

import lightgbm
import numpy as np
import pandas as pd
import sklearn
from attrs import frozen
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.tree import DecisionTreeRegressor

Array = NDArray[np.float64]
Predict = Callable[[Array], Any]


def ridge(X: Array, y: Array, seed: int) -> Predict:
    return Ridge().fit(X, y).predict


def knn(X: Array, y: Array, seed: int) -> Predict:
    # The same k for n and n − 1 rows, and large enough that 15% of predictions move at all.
    k = 3 * round(len(y) / 20)
    return KNeighborsRegressor(k, weights="distance", algorithm="kd_tree").fit(X, y).predict


def tree(X: Array, y: Array, seed: int) -> Predict:
    return DecisionTreeRegressor(max_depth=4, random_state=seed).fit(X, y).predict


def logistic(X: Array, y: Array, seed: int) -> Predict:
    labels = y > 0
    if labels.all() or not labels.any():
        return lambda points: np.full(len(points), float(labels[0]))
    model = LogisticRegression(solver="liblinear", random_state=seed).fit(X, labels)
    return lambda points: model.predict_proba(points)[:, 1]


def booster(X: Array, y: Array, seed: int) -> Predict:
    options = {"num_leaves": 8, "min_data_in_leaf": 5, "num_threads": 1, "verbose": -1, "seed": seed}
    model = lightgbm.train(options, lightgbm.Dataset(X, y), num_boost_round=20)
    return lambda points: model.predict(points, num_threads=1)


ALGORITHMS = {fit.__name__: fit for fit in (ridge, knn, tree, logistic, booster)}


@frozen(eq=False)
class Source:
    """A population: its rows are drawn with replacement. Features and target are standardized."""

    name: str
    X: Array
    y: Array

    @classmethod
    def gaussian(cls) -> Source:
        rng = np.random.default_rng(0)
        X = rng.normal(size=(1_000_000, 5))
        return cls("gaussian", X, (X.sum(axis=1) / np.sqrt(5) + rng.normal(size=len(X))) / np.sqrt(2))

    @classmethod
    def table(cls, path: Path, target: str) -> Source:
        frame = pd.read_csv(path)
        for column in frame.select_dtypes(exclude="number"):
            frame[column] = pd.factorize(frame[column])[0]
        frame = (frame - frame.mean()) / frame.std()
        return cls(path.name.split(".")[0], frame.drop(columns=target).to_numpy(), frame[target].to_numpy())

    def draw(self, rows: int, rng: np.random.Generator) -> tuple[Array, Array]:
        chosen = rng.integers(len(self.y), size=rows)
        return self.X[chosen], self.y[chosen]


def collect(source: Source, algorithm: str, n: int, shape: tuple[int, int, int], cache: Path) -> Array:
    """Distances between full and reduced fits, indexed by block, pair and probe."""
    blocks, pairs, probes = shape
    path = cache / f"{source.name}-{algorithm}-{n}-{blocks}x{pairs}x{probes}.npy"
    if path.exists():
        return np.load(path)
    fit, rng, distances = ALGORITHMS[algorithm], np.random.default_rng([n, *shape]), np.empty(shape)
    with sklearn.config_context(assume_finite=True, skip_parameter_validation=True):
        for block in range(blocks):
            X, y = source.draw(n + probes, rng)
            for pair in range(pairs):
                order, seed = rng.permutation(n + probes), int(rng.integers(2**31 - 1))
                full, reduced = (fit(X[rows], y[rows], seed) for rows in (order[:n], order[: n - 1]))
                distances[block, pair] = np.abs(full(X[order[n:]]) - reduced(X[order[n:]]))
    cache.mkdir(parents=True, exist_ok=True)
    np.save(path, distances)
    return distances
