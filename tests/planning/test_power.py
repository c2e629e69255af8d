"""The table's ceiling against tests whose power is known, and the estimate against exact figures and runs."""

import math

import numpy as np
import pytest
from scipy.stats import hypergeom

import bbdsl
from bbdsl.planning.dry_run import estimate_power
from bbdsl.stats.ceiling import table_ceiling

POPULATION = """test sample
claim {{ n = 3, epsilon = 0.5, delta = 0.3, alpha = 0.1 }}
given {{ labeled = {rows} }}
{header}
repeat 30 {{
    let rows = take(labeled, n)
    let probe = take(labeled, 2)
    let xi = fresh_seed()
    round full {{ data = rows, seed = xi, eval = probe }}
    round reduced {{ data = drop(rows), seed = xi, eval = probe }}
    {trial}
}}
certify when {decision}
"""
MOVED = "unstable(full, reduced)"
STYLES = {
    "betting": {},
    "a pool that ends the run": {"rows": 75},
    "an early stop": {"trial": f"observe {MOVED} into e\nstop when e.total >= 2"},
    "hoeffding": {"header": "evidence e = hoeffding(30, alpha)"},
    "its own stakes": {
        "header": "evidence e = staked(30, alpha)\nvar total = 0.0",
        "trial": "let z = max(distances(full, reduced)) > epsilon\n"
        "observe z into e stake (if total < 2 then 1.2 else 0.3)\ntotal += if z then 1 else 0",
    },
    "two wealths": {
        "header": "evidence a = staked(30, alpha)\nevidence b = staked(30, alpha)",
        "trial": f"let z = {MOVED}\nobserve z into a stake 0.3\nobserve z into b stake 1",
        "decision": "(a.wealth + b.wealth) / 2 >= 1 / alpha",
    },
}


def script(**parts):
    usual = {"rows": 150, "header": "evidence e = betting(30, alpha)", "trial": f"observe {MOVED} into e"}
    return bbdsl.parse(POPULATION.format(**usual | {"decision": "e.rejects"} | parts))


def ceiling(refits, at, changes, delta=0.1):
    return table_ceiling(delta=delta, alpha=0.05, at=at, refits=refits, largest_chance=1 / changes).ceiling


@pytest.mark.parametrize(("refits", "at"), [(0, 0.05), (20, 0), (28, 0), (51, 0.05), (400, 0.1)])
def test_with_endless_changes_the_ceiling_is_the_plain_formula(refits, at):
    assert ceiling(refits, at, math.inf) == pytest.approx(0.05 * ((1 - at) / 0.9) ** refits)


@pytest.mark.parametrize("changes", [5, 12, 30, 100, 1_000])
@pytest.mark.parametrize("delta", [0, 0.1, 0.35])
def test_no_sample_without_replacement_beats_the_ceiling(changes, delta):
    """The test draws distinct changes, and where none moves it certifies as often as its size allows."""
    refits = np.arange(1, changes + 1)
    misses = hypergeom.pmf(0, changes, math.floor(changes * delta) + 1, refits)
    for stable in range(math.floor(changes * delta) + 1)[:: max(1, changes // 30)]:
        powers = hypergeom.pmf(0, changes, stable, refits) * 0.05 / np.maximum(misses, 0.05)
        ceilings = [ceiling(count, stable / changes, changes, delta) for count in refits.tolist()]
        assert (powers <= np.array(ceilings) * (1 + 1e-9)).all()


def test_such_a_sample_does_beat_the_formula_for_endless_changes():
    assert 0.05 / hypergeom.pmf(0, 30, 4, 12) > 2 * ceiling(12, 0, math.inf)


def test_check_gives_a_table_its_cost_and_its_limit():
    analysis = bbdsl.load("std:table", n=46_842, epsilon=0.05).check()
    assert analysis.power.fewest_refits == (29, 52)
    assert analysis.power.refits == analysis.cost.fits - 1
    few = bbdsl.load("std:table", {"budget.train": 41 * 46_842}, n=46_842, epsilon=0.05).check().power
    assert few.theorem.ceiling == pytest.approx(0.05 * (0.95 / 0.9) ** 40, rel=0.01)
    assert few.estimate.all_or_nothing <= few.theorem.ceiling


def test_a_census_is_sure_and_no_ceiling_denies_it():
    test = bbdsl.load("std:table", {"given.groups": 12}, n=600, epsilon=0.05, change="drop_group")
    power = test.check().power
    assert power.estimate.worst == power.theorem.ceiling == 1
    assert test.check(at=0.11).power.estimate.best == 0


@pytest.mark.parametrize(
    "claim", [{"change": "drop(2)"}, {"change": "seed"}, {"measure": "relative"}], ids=str
)
def test_the_theorems_are_shown_for_definition_1_alone(claim):
    analysis = bbdsl.load("std:betting", claim, n=20, epsilon=0.5).check()
    assert analysis.proved and analysis.power.estimate.best == 1
    assert analysis.power.theorem is None and "Theorem" not in repr(analysis)


@pytest.mark.parametrize("at", [0, 0.03, 0.05, 0.1])
@pytest.mark.parametrize("name", ["std:binomial", "std:kim_barber"])
def test_a_dry_run_finds_the_exact_power_and_cost(name, at):
    analysis = bbdsl.load(name, {"given.labeled": 2_100}, n=20, epsilon=1).check(at=at)
    found = estimate_power(analysis.program, analysis.proof.most, at)
    assert found.best == found.worst == pytest.approx(analysis.power.exact, abs=found.margin + 1e-9)
    assert 2 * found.all_or_nothing_blocks == pytest.approx(analysis.power.expected_fits, rel=0.1)
    assert analysis.power.estimate is None


@pytest.mark.parametrize("parts", STYLES.values(), ids=STYLES)
@pytest.mark.slow
def test_the_estimate_matches_runs_of_an_all_or_nothing_algorithm(parts):
    def fit(X, y, seed):
        return lambda points: np.full(len(points), float(len(X) == 3 and seed < 0.12 * 2**31))

    test = script(**parts)
    estimate = test.check(at=0.12).power.estimate
    runs = test.simulate(fit, lambda rng, size: (rng.random((size, 1)), rng.random(size)), runs=100)
    assert runs.low - estimate.margin <= estimate.all_or_nothing <= runs.high + estimate.margin
    assert estimate.margin < 0.12
    assert estimate == script(**parts).check(at=0.12).power.estimate


def test_the_default_script_agrees_with_its_plan():
    estimate = bbdsl.load("std:betting", n=200, epsilon=0.1).check().power.estimate
    planned = bbdsl.plan(n=200, rows=20_000)["std:betting"]
    assert estimate.best == planned.best == 1
    assert estimate.worst == pytest.approx(planned.worst, abs=0.1)


def test_an_unproved_script_gets_no_estimate():
    assert script(trial=f"observe {MOVED} / 2 into e").check().power.estimate is None
