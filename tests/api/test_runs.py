import json
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn.ensemble import ExtraTreesRegressor

import bbdsl
from tests.api.support import Spy, jumper, least_squares, mean, table

INVALID = Path(__file__).parents[2] / "examples" / "invalid_bootstrap.bbt"
BINOMIAL = bbdsl.load("std:binomial", n=20, epsilon=1.5)


def test_a_result_tells_what_the_algorithm_received():
    spy = Spy()
    result = BINOMIAL.run(spy.fit_function, *table(2_100), seed=3)
    assert result.certified
    assert result.values["trials"] == 100
    assert (result.used.fits, result.used.train) == (len(spy.sizes), sum(spy.sizes))
    assert result.rounds["train"].tolist() == spy.sizes
    assert all(part in result.verdict for part in ("n = 20", "ε = 1.5", "δ = 0.1", "α = 0.05"))
    document = json.loads(json.dumps(result.to_dict(), allow_nan=False))
    definition_1 = {"scope": "population", "change": "drop(1)", "measure": "absolute"}
    assert document["claim"] == {"n": 20, "epsilon": 1.5, "delta": 0.1, "alpha": 0.05, **definition_1}
    assert (document["seed"], document["ended_by"]) == (3, "stop_rule")


def test_real_row_counts_replace_overridden_ones():
    result = BINOMIAL.with_values({"given.labeled": 10**6}).run(least_squares, *table(2_100))
    assert result.values["given.labeled"] == 2_100


def test_an_unproved_script_is_refused_and_never_certifies():
    spy, test = Spy(), bbdsl.load(INVALID)
    with pytest.raises(bbdsl.ScriptError, match="not proved"):
        test.run(spy.fit_function, *table(500))
    assert not spy.sizes
    result = test.run(least_squares, *table(500), allow_unproved=True)
    assert result.decision
    assert not result.certified
    assert not result
    assert result.verdict.startswith("Not certified")


def test_allow_unproved_lets_no_other_error_through():
    source = BINOMIAL.source.replace("\nrepeat", "\nexpect power >= 0.99 at 0.09\nrepeat")
    with pytest.raises(bbdsl.ScriptError, match="E402"):
        bbdsl.parse(source, n=20, epsilon=1).run(least_squares, *table(2_100), allow_unproved=True)


@pytest.mark.parametrize("script", ["std:binomial", "std:betting"])
def test_a_hopeless_test_is_refused_with_what_would_work(script):
    spy, test = Spy(), bbdsl.load(script, n=100, epsilon=1)
    with pytest.raises(bbdsl.HopelessError, match="estimate") as refusal:
        test.run(spy.fit_function, *table(600))
    assert not spy.sizes
    # 0.9^29 is the first power below 0.05, and a block is n + 1 rows.
    assert refusal.value.needs == {"given.labeled": 29 * 101}
    assert refusal.value.largest_n == 600 // 29 - 1
    assert test.run(jumper(100, 0), *table(29 * 101)).certified
    assert test.with_values(n=19).run(jumper(19, 0), *table(600)).certified


def test_the_n_of_the_whole_table_is_hopeless_and_no_error_of_the_script():
    with pytest.raises(bbdsl.HopelessError, match="largest n that can work here is 19"):
        bbdsl.load(INVALID.with_name("binomial.bbt"), n=600).run(least_squares, *table(600))


def test_a_hopeless_budget_is_named():
    with pytest.raises(bbdsl.HopelessError, match=r"budget\.train") as refusal:
        BINOMIAL.with_values({"budget.train": 500}).run(least_squares, *table(2_100))
    assert refusal.value.needs == {"budget.train": 29 * 39}


@pytest.mark.parametrize(
    "wrong", [{"seed": -1}, {"seed": 0.5}, {"jobs": 0}, {"jurnal": "a"}, {"output": "x"}]
)
def test_bad_arguments_are_refused(wrong):
    with pytest.raises(bbdsl.RequestError):
        BINOMIAL.run(least_squares, *table(2_100), **wrong)


def test_failed_rounds_never_show_instability():
    def broken(X, y, seed):
        raise ValueError("no")

    with pytest.raises(bbdsl.FitError, match="Round 1"):
        bbdsl.certify(broken, *table(2_100), n=20, epsilon=1)
    result = bbdsl.certify(broken, *table(2_100), n=20, epsilon=1, failures="moved")
    assert result.outcome == "undecided"
    assert "counted as moved" in result.caveats[0]
    result = bbdsl.certify(broken, *table(700), n=20, failures="moved")
    assert (result.certified, result.to_dict()["claim"]["epsilon"]) == (False, None)


def test_caveats_name_constant_predictions_and_seeds():
    assert "constant" in bbdsl.certify(mean, *table(2_100), n=20, epsilon=1).caveats[0]
    forest = bbdsl.certify(ExtraTreesRegressor(1), *table(700), n=20, epsilon=100)
    assert any("random_state" in line for line in forest.caveats)
    assert len(bbdsl.certify(least_squares, *table(2_100), n=20, epsilon=2).caveats) == 1


@pytest.mark.parametrize(("noise", "reproducible"), [(1e-3, False), (1e-13, True)])
def test_the_repeat_check_tells_noise_from_rounding(noise, reproducible):
    spy = Spy(lambda X, y, seed: lambda X: X[:, 0] + 9 + noise * np.random.default_rng().normal())
    result = BINOMIAL.with_values(epsilon=1e-6).run(spy.fit_function, *table(700), check_repeat=True)
    assert result.reproducible is reproducible
    assert len(spy.sizes) == result.used.fits + 2
    assert any("not reproducible" in line for line in result.caveats) is not reproducible


@pytest.mark.parametrize("instability", [0.2, 0.05])
def test_kim_barber_has_its_size_and_power(instability):
    # With 4 blocks, δ = 0.2 ≤ 1 − α^(1/4), so the power is α·((1 − δ*)/(1 − δ))^4: α itself at δ* = δ.
    test, runs = bbdsl.load("std:kim_barber", n=2, epsilon=1, delta=0.2, alpha=0.3), 400
    fit, data = jumper(2, instability), table(12)
    # A simulation counts decisions, without the new process that confirms each certificate.
    simulated = test.with_values({"given.labeled": 12}).simulate(fit, lambda rng, size: data, runs)
    assert binomtest(simulated.certified, runs, 0.3 * ((1 - instability) / 0.8) ** 4).pvalue > 0.001
    results = [test.run(fit, *data, seed=seed) for seed in range(15)]
    assert {(result.decision, result.certified) for result in results} == {(False, False), (True, True)}
    assert all(("coin flip" in " ".join(result.caveats)) == result.certified for result in results)
