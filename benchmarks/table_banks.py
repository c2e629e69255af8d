"""Banks of real refits of one table: fitted once, then resampled into as many runs as an estimate needs."""

from __future__ import annotations

from pathlib import Path

import numpy as np
from cost_banks import Array, Source
from lightgbm import LGBMClassifier
from sklearn.base import clone, is_classifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.tree import DecisionTreeRegressor

HOLDOUT = 2000
_LOGISTIC = LogisticRegression(solver="newton-cholesky", tol=1e-10)
_BOOSTER = LGBMClassifier(random_state=0, n_jobs=1, verbose=-1)

# Each model, the most rows that it trains on, and the refits in its bank.
MODELS = {
    "logistic": (_LOGISTIC, 50_000, 400),
    "LightGBM": (_BOOSTER, 50_000, 100),
    "small LightGBM": (_BOOSTER, 5000, 200),
    "forest": (RandomForestClassifier(random_state=0), 5000, 100),
    "ridge": (Ridge(), 5000, 2000),
    "depth-6 tree": (DecisionTreeRegressor(max_depth=6, random_state=0), 5000, 500),
    "k-NN": (KNeighborsRegressor(60, weights="distance"), 400, 400),
}


def collect(source: Source, name: str, cache: Path) -> Array:
    """How far each holdout point moves when a random row is dropped, indexed by refit and point."""
    path = cache / f"table-{source.name}-{name}.npy"
    if path.exists():
        return np.load(path)
    model, rows, refits = MODELS[name]
    rng = np.random.default_rng(0)
    holdout, training = np.split(rng.permutation(len(source.y))[: HOLDOUT + rows], [HOLDOUT])

    def predictions(kept: Array) -> Array:
        if is_classifier(model):
            return clone(model).fit(source.X[kept], source.y[kept] > 0).predict_proba(source.X[holdout])[:, 1]
        return clone(model).fit(source.X[kept], source.y[kept]).predict(source.X[holdout])

    full = predictions(training)
    dropped = rng.choice(len(training), refits, replace=False)
    distances = np.array([abs(full - predictions(np.delete(training, row))) for row in dropped])
    cache.mkdir(parents=True, exist_ok=True)
    np.save(path, distances)
    return distances
