from pathlib import Path

import numpy as np
import pandas as pd

from bbdsl.algorithms.learner import Learner
from bbdsl.data.dataset import Dataset
from bbdsl.rows import Rows


def rows(*index):
    return Rows(np.array(index, dtype=np.int64))


def span(start, stop):
    return Rows(np.arange(start, stop))


ROOT = Path(__file__).parents[2]
TRAIN, POINTS = span(0, 80), span(100, 110)


def regression(length=120):
    generator = np.random.default_rng(0)
    X = generator.normal(size=(length, 4))
    return X, X[:, 0] * 3 + generator.normal(size=length)


def towns(length=120):
    """A frame whose text column decides the target, and whose last rows hold a town of their own."""
    generator = np.random.default_rng(1)
    town = generator.choice(["Oslo", "Lima", "Pune"], length).astype(object)
    y = pd.Series(10.0 * (town == "Lima"))
    town[105:] = "Aden"
    return pd.DataFrame({"town": town.tolist(), "age": generator.normal(size=length)}), y


def learner(algorithm, X=None, y=None, **options):
    return Learner.of(algorithm, Dataset.of(*(regression() if X is None else (X, y))), **options)


def predict(subject, seed=1, train=TRAIN, points=POINTS):
    with subject.session():
        return subject.predict(subject.fit(train, seed), points)


class Holder:
    def __init__(self, inner):
        self.inner = inner

    def fit(self, X, y):
        self.inner.fit(X, y)
        return self

    def predict(self, X):
        return self.inner.predict(X)
