"""Tables and algorithms whose instability is known."""

import math

import numpy as np


def table(rows, seed=0):
    generator = np.random.default_rng(seed)
    X = generator.normal(size=(rows, 2))
    return X, X[:, 0] + generator.normal(size=rows)


def least_squares(X, y, seed):
    weights = np.linalg.lstsq(X, y)[0]
    return lambda X: X @ weights


def mean(X, y, seed):
    return lambda X: np.full(len(X), y.mean())


def mean_instability(n, epsilon):
    """δ* of `mean` on `table`: the move is Gaussian, with variance 2 / (n (n − 1))."""
    return math.erfc(epsilon * math.sqrt(n * (n - 1)) / 2)


def jumper(n, chance):
    """Moves by 100 for this share of seeds, and otherwise not at all."""

    def fit(X, y, seed):
        jump = 100.0 * (len(X) == n and seed < chance * (2**31 - 1))
        return lambda X: X[:, 0] + jump

    return fit


class Spy:
    def __init__(self, inner=least_squares):
        self.sizes = sizes = []

        def fit(X, y, seed):
            sizes.append(len(X))
            return inner(X, y, seed)

        self.fit_function = fit
