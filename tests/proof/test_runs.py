"""Proved scripts, run: the monitor lets them certify a steady algorithm, and they refuse a jumpy one."""

from pathlib import Path

import numpy as np
import pytest

import bbdsl
from tests.proof.scripts import expand

EXAMPLES = Path(__file__).parents[2] / "examples"
X = np.random.default_rng(0).normal(size=(25_000, 2))


def moving_at(share):
    """Any change in the number of rows moves the predictions at this share of points."""
    cut = np.quantile(X[:, 0], 1 - share)
    return lambda rows, y, seed: (
        lambda points: 1 + points[:, 1] ** 2 + (points[:, 0] > cut) * 99.0 * len(rows)
    )


@pytest.mark.parametrize("name", ["table", "census", "own_stakes", "tolerance_bound"])
def test_an_example_tells_stable_from_unstable(name):
    test = bbdsl.load(EXAMPLES / f"{name}.bbt")
    assert test.check().diagnostics == ()
    rows = 25_000 if test.program().claim.scope.draws_rows else 600
    groups = {"groups": np.arange(rows) % 13} if name == "census" else {}
    for share, certified in ((0.002, True), (0.5, False)):
        assert test.run(moving_at(share), X[:rows], X[:rows, 1], seed=1, **groups).certified == certified


@pytest.mark.parametrize(
    "value",
    [
        "coin(MOVED)",
        "uniform() < MOVED",
        "distances(full, reduced)[3] > epsilon",
        "mean((full.predictions - reduced.predictions)^2 > epsilon^2)",
        "mean([min(1, d / epsilon) for d in distances(full, reduced)])",
    ],
)
def test_the_monitor_allows_what_the_prover_does(value):
    source = expand(f"BETTING; repeat 40 {{ TRIAL; observe {value} into e }}")
    test = bbdsl.parse(source.replace("take(labeled, 1)", "take(labeled, 30)"))
    assert test.run(moving_at(0.02), X[:5_000], X[:5_000, 1], seed=1).certified


def test_a_result_that_is_not_a_number_ends_the_run():
    observed = "max(binomial_cdf(1e17 + e.total, 1e18, 0.1), MOVED) > 0"
    test = bbdsl.parse(expand(f"BETTING; repeat 40 {{ TRIAL; observe {observed} into e }}"))
    with pytest.raises(bbdsl.Error, match="binomial_cdf"):
        test.run(moving_at(1), X[:5_000], X[:5_000, 1])


def test_two_rounds_that_both_failed_have_moved():
    test = bbdsl.parse("""test both_fail
    claim { scope = table, change = resample, n = 50, epsilon = 0.1, delta = 0.2, alpha = 0.1 }
    given { holdout = 5, models = transparent }
    evidence e = betting(30, alpha)
    round full { data = table, seed = own_seed }
    repeat 30 {
        let change = fresh_change(full)
        round refit { data = change.data, seed = change.seed }
        let before = predict(full.model, holdout)
        let after = predict(refit.model, holdout)
        observe min(mean(abs(before - after) > epsilon), 1) into e
    }
    certify when e.rejects
    """)

    def fit(rows, y, seed):
        raise ValueError("always")

    result = test.run(fit, X[:60], X[:60, 1], seed=1, failures="moved", output="values", jobs=1)
    assert {observation.value for observation in result.record.observations["e"]} == {1}
