"""Each adversary's stated δ* against its claim's definition, measured with no interpreter."""

import numpy as np
import pytest
from scipy.stats import binomtest

from bbdsl.audit.adversary import OWN_SEED
from bbdsl.data.dataset import Dataset
from tests.audit.support import CLAIMS, adversaries, script, table_script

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
    **{
        more: PEEKS | {"claim": f"{more}, n = 4, epsilon = 0.5, delta = 0.2, alpha = 0.1"}
        for more in ("change = drop(2)", "change = seed", "measure = relative", "measure = threshold(3)")
    },
    "seeds, one way only": {
        "claim": "change = seed, measure = relative, n = 2, epsilon = 3, delta = 0.2, alpha = 0.1"
    },
    "named columns": {
        "given": "labeled = 400, x_space = 100",
        "keep": 'text_column(rows, "job")[0] != "none" and column(probe, "age")[0] < 90',
    },
}
TRIALS = 600


def moved(claim, full, refit):
    return claim.measure.distances(np.array(full), np.array(refit), "values") > claim.epsilon


@pytest.mark.parametrize("name", CLAIMS)
@pytest.mark.slow
def test_the_instability_on_a_table_is_as_stated(name):
    test, random = table_script(name, moved="max(distances(full, refit)) > 0"), np.random.RandomState(0)
    claim = test.checked.program.claim
    n, groups = claim.n, np.arange(claim.n) // 15
    changes = [claim.change.draw(claim.extent, groups, random) for _ in range(TRIALS)]
    seeds = random.randint(2**31 - 1, size=TRIALS).tolist() if claim.change.reseeds else [OWN_SEED] * TRIALS
    for adversary in adversaries(test):
        fit, (X, y) = adversary.fit.build(), adversary.data.build()(None, n + 40)
        full = fit(X[:n], y[:n], OWN_SEED)(X[n:])
        refits = (fit(X[kept], y[kept], seed)(X[n:]) for kept, seed in zip(changes, seeds, strict=True))
        shares = [moved(claim, full, refit).mean() for refit in refits]
        assert adversary.instability > claim.delta
        # Each change moves nothing, or one and the same share.
        assert len({0, *shares}) == 2
        chance = min(1.0, adversary.instability / max(shares))
        assert binomtest(np.count_nonzero(shares), TRIALS, chance).pvalue > 1e-5, adversary.name


@pytest.mark.parametrize("parts", SCRIPTS.values(), ids=SCRIPTS)
@pytest.mark.slow
def test_the_instability_is_as_stated_and_the_rows_are_in_the_spaces(parts):
    test, rng = script(**parts), np.random.default_rng(0)
    claim, resources = test.checked.program.claim, test.checked.program.resources
    for adversary in adversaries(test):
        n, fit = claim.n, adversary.fit.build()
        X, y = adversary.data.build()(rng, TRIALS * (n + 1))
        full, refit = [], []
        for start in range(0, len(X), n + 1):
            point, (seed, new_seed) = X[start + n : start + n + 1], rng.integers(2**31 - 1, size=2).tolist()
            rows, kept = slice(start, start + n), slice(start, start + claim.refit_rows)
            full += [*fit(X[rows], y[rows], seed)(point)]
            refit += [*fit(X[kept], y[kept], new_seed if claim.change.reseeds else seed)(point)]
        moves = int(moved(claim, full, refit).sum())
        assert adversary.instability > claim.delta
        assert binomtest(moves, TRIALS, adversary.instability).pvalue > 1e-5, adversary.name
        Dataset.of(X, y).check_spaces(resources.x_space, resources.y_space)


def test_seeds_that_every_run_uses_are_spared_and_made_up_for():
    plain = adversaries(script(xi="0.01"))[0]
    fit, X = plain.fit.build(), np.zeros((4, 1))
    fixed = int(0.01 * (2**31 - 1))
    assert [fit(X, X, seed)(X[:1])[0] > 0 for seed in (fixed - 1, fixed, fixed + 1)] == [True, False, True]
    assert plain.instability == (plain.fit.keywords["trigger"].keywords["count"] - 1) / (2**31 - 1) > 0.2
