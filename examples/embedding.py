"""A test inside a Python program, which supplies the algorithm, the data and a function of its own."""

import numpy as np

import bbdsl

SCRIPT = """
test embedded

claim { n, epsilon = 0.5, delta = 0.1, alpha = 0.05 }
given { labeled }

extern patience(moved: real, trials: int) -> bool
evidence e = betting(200, alpha)

repeat 200 {
    let rows = take(labeled, n)
    let points = take(labeled, 5)
    let xi = fresh_seed()
    round full { data = rows, seed = xi, eval = points }
    round reduced { data = drop(rows), seed = xi, eval = points }
    observe unstable(full, reduced) into e
    stop when e.decided or not patience(e.total, e.count)
}

certify when e.rejects
"""


def least_squares(X, y, seed):
    weights = np.linalg.lstsq(X, y)[0]
    return lambda X: X @ weights


def patience(moved, trials):
    return moved < 3 + 0.2 * trials


if __name__ == "__main__":
    generator = np.random.default_rng(0)
    X = generator.normal(size=(12_000, 3))
    y = X.sum(axis=1) + generator.normal(size=len(X))

    test = bbdsl.parse(SCRIPT, n=50)
    print(test.with_values({"given.labeled": len(X)}).check(), end="\n\n")
    print(test.run(least_squares, X, y, externs={"patience": patience}))
