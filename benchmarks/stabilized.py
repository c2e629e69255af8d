"""What stability by construction costs around default LightGBM, in accuracy and in processor time.

Usage: python benchmarks/stabilized.py FOLDER, where FOLDER holds adult.csv.gz, casp.csv.gz and krkopt.csv.gz.
"""

import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.metrics import get_scorer
from sklearn.model_selection import train_test_split

from bbdsl.stabilized.dealing import deal
from bbdsl.stabilized.digests import row_digests
from bbdsl.stabilized.estimators import StabilizedClassifier, StabilizedRegressor
from bbdsl.stats.ensemble_bound import Layout

HELD_OUT = 2_000
# Each table's target and score, and the bounds of a target that is a number.
TABLES = {
    "adult": ("income", "roc_auc", None),
    "casp": ("RMSD", "r2", (0, 21)),
    "krkopt": ("depth", "accuracy", None),
}


def compare(folder, name):
    target, scoring, bounds = TABLES[name]
    X = pd.read_csv(folder / f"{name}.csv.gz")
    y = X.pop(target)
    X = X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), "category"))
    X, X_test, y, y_test = train_test_split(X, y, test_size=HELD_OUT, random_state=0)
    base = (LGBMRegressor if bounds else LGBMClassifier)(n_jobs=1, verbose=-1)
    models = {"alone": base}
    for delta in (0, 0.1):
        if bounds:
            model = StabilizedRegressor(
                base, epsilon=0.05 * (bounds[1] - bounds[0]), bounds=bounds, delta=delta
            )
        else:
            model = StabilizedClassifier(base, epsilon=0.05, delta=delta)
        models[f"δ = {delta}"] = model
    for label, model in models.items():
        _, fitting = timed(model.fit, X, y)
        score, predicting = timed(get_scorer(scoring), model, X_test, y_test)
        layout = f"{model.repeats_} × {model.parts_}" if model is not base else "1"
        print(
            f"| {name}, {len(X):,} rows | {label} | {layout} | {scoring} {score:.4f} | {fitting:.1f} s | "
            f"{predicting:.2f} s |",
            flush=True,
        )


def time_dealing():
    random = np.random.default_rng(0)
    for rows in (100_000, 1_000_000):
        numbers = random.normal(size=(rows, 50))
        words = np.array([f"word {number}" for number in range(1000)], object)
        mixed = pd.DataFrame(numbers[:, :6]).join(
            pd.DataFrame(random.choice(words, (rows, 8))), rsuffix="text"
        )
        for label, table in (("50 numbers", numbers), ("6 numbers and 8 texts", mixed)):
            digests, hashing = timed(row_digests, [table], rows, 0)
            _, dealing = timed(list, deal(digests, Layout(20)))
            print(
                f"{rows:,} rows of {label}: hashed in {hashing:.2f} s, dealt in {dealing:.2f} s", flush=True
            )


def timed(function, *arguments):
    start = time.process_time()
    return function(*arguments), time.process_time() - start


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    time_dealing()
    for name in TABLES:
        compare(Path(sys.argv[1]), name)
