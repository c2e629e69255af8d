"""The runs behind tests/runtime/released/*.sqlite, which release 6825d16 wrote. Never write them anew."""

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression, Ridge

import bbdsl


def level(X, y, seed):
    value = y.mean() + seed % 5 / 1000
    return lambda points: value + points[:, 0]


def table(rows):
    X = np.random.RandomState(0).normal(size=(rows, 3))
    return X[:, :2], X[:, 0] + X[:, 2]


def text_table(rows):
    X, y = table(rows)
    return pd.DataFrame(X, columns=["a", "b"]), pd.Series(np.where(y > 0, "yes", "no"), name="y")


def certify_with_epsilon(algorithm=None, **options):
    return bbdsl.certify(algorithm or Ridge(), *table(700), n=10, epsilon=3, values={"pairs": 1}, **options)


def certify_without_epsilon(algorithm=None, **options):
    return bbdsl.certify(algorithm or level, *table(500), n=10, **options)


def binomial_classifier(algorithm=None, **options):
    test = bbdsl.load("std:binomial", n=30, epsilon=0.4, delta=0.3)
    return test.run(algorithm or LogisticRegression(), *text_table(600), **options)


def kim_barber_function(algorithm=None, **options):
    test = bbdsl.load("std:kim_barber", n=10, epsilon=0.1, delta=0.3)
    return test.run(algorithm or level, *table(200), **options)
