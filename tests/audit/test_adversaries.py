"""Each adversary's stated δ* against Definition 1, measured with no interpreter."""

import numpy as np
import pytest
from scipy.stats import binomtest

from bbdsl.data.dataset import Dataset
from tests.audit.support import adversaries, script

PEEKS = {
    "keep": "max(labels(rows)) < 3 and xi > 0.1",
    "moved": "any(full.predictions != reduced.predictions)",
}
SCRIPTS = {
    "infinite spaces": PEEKS,
    "one row, epsilon 0": {"claim": "n = 1, epsilon = 0, delta = 0.6, alpha = 0.1"},
    "fixed seed": {"xi": "0.01"},
    "sized spaces": {"given": "labeled = 400, x_space = 20, y_space = 2"},
    "one x": {"given": "labeled = 400, x_space = 1"},
    "listed spaces": {"given": 'labeled = 400, x_space = [[0, 0], [0, 1], [1, 2]], y_space = ["a", "b"]'},
    "named columns": {
        "given": "labeled = 400, x_space = 100",
        "keep": 'text_column(rows, "job")[0] != "none" and column(probe, "age")[0] < 90',
    },
}
TRIALS = 1500


@pytest.mark.parametrize("parts", SCRIPTS.values(), ids=SCRIPTS)
def test_the_instability_is_as_stated_and_the_rows_are_in_the_spaces(parts):
    test, rng = script(**parts), np.random.default_rng(0)
    claim, resources = test.checked.program.claim, test.checked.program.resources
    for adversary in adversaries(test):
        n, fit = claim.n, adversary.algorithm()
        X, y = adversary.population()(rng, TRIALS * (n + 1))
        moves = 0
        for start, seed in zip(
            range(0, len(X), n + 1), rng.integers(2**31 - 1, size=TRIALS).tolist(), strict=True
        ):
            point = X[start + n : start + n + 1]
            full, reduced = (
                fit(X[start:end], y[start:end], seed)(point) for end in (start + n, start + n - 1)
            )
            moves += bool(abs(full - reduced)[0] > claim.epsilon)
        assert adversary.instability > claim.delta
        assert binomtest(moves, TRIALS, adversary.instability).pvalue > 1e-5, adversary.name
        Dataset.of(X, y).check_spaces(resources.x_space, resources.y_space)


def test_seeds_that_every_run_uses_are_spared_and_made_up_for():
    plain = adversaries(script(xi="0.01"))[0]
    fit, X = plain.algorithm(), np.zeros((4, 1))
    fixed = int(0.01 * (2**31 - 1))
    assert [fit(X, X, seed)(X[:1])[0] > 0 for seed in (fixed - 1, fixed, fixed + 1)] == [True, False, True]
    assert plain.instability == (plain.settings["count"] - 1) / (2**31 - 1) > 0.2
