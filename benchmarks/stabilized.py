"""What stability by construction costs around default LightGBM, in accuracy and in processor time.

Usage: python benchmarks/stabilized.py FOLDER [TABLE ...]
FOLDER holds adult.csv.gz, casp.csv.gz and krkopt.csv.gz, from the UCI repository.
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
# Each table's target and score, the bounds of a target that is a number, and how many splits are tried.
TABLES = {
    "adult": ("income", "roc_auc", None, 5),
    "casp": ("RMSD", "r2", (0, 21), 1),
    "krkopt": ("depth", "accuracy", None, 1),
}


def compare(folder, name):
    target, scoring, bounds, splits = TABLES[name]
    X = pd.read_csv(folder / f"{name}.csv.gz")
    y = X.pop(target)
    X = X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), "category"))
    base = (LGBMRegressor if bounds else LGBMClassifier)(n_jobs=1, verbose=-1)
    alone = np.array([trial(base, X, y, scoring, split) for split in range(splits)])
    print(f"{name}, {len(X) - HELD_OUT:,} rows, alone: {summary(alone, scoring)}", flush=True)
    for delta in (0, 0.1):
        # By default ε is a twentieth of the range.
        if bounds:
            model = StabilizedRegressor(base, bounds=bounds, delta=delta)
        else:
            model = StabilizedClassifier(base, delta=delta)
        trials = np.array([trial(model, X, y, scoring, split) for split in range(splits)])
        losses = alone[:, 0] - trials[:, 0]
        print(
            f"  δ = {delta}, {model.repeats_} × {model.parts_} models: {summary(trials, scoring)}, "
            f"loss {losses.mean():.4f} ({losses.min():.4f} to {losses.max():.4f})",
            flush=True,
        )


def trial(model, X, y, scoring, split):
    X, X_test, y, y_test = train_test_split(X, y, test_size=HELD_OUT, random_state=split)
    _, fitting = timed(model.fit, X, y)
    score, predicting = timed(get_scorer(scoring), model, X_test, y_test)
    return score, fitting, predicting


def summary(trials, scoring):
    score, fitting, predicting = trials.mean(axis=0)
    return f"{scoring} {score:.4f}, fit {fitting:.1f} s, predict {predicting:.2f} s"


def time_dealing():
    random = np.random.default_rng(0)
    for rows in (100_000, 1_000_000):
        numbers = random.normal(size=(rows, 50))
        words = np.array([f"word {number}" for number in range(1000)], object)
        mixed = pd.DataFrame(dict(enumerate([*numbers.T[:6], *random.choice(words, (8, rows))])))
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
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    time_dealing()
    for name in sys.argv[2:] or TABLES:
        compare(Path(sys.argv[1]), name)
