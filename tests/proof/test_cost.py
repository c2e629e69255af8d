import os

import attrs
import numpy as np
import pytest

import bbdsl
from tests.proof.scripts import VALID, check, codes, expand

pytestmark = pytest.mark.usefixtures("unconfirmed")
PLAIN = "BETTING; repeat 40 { TRIAL; observe MOVED into e }"


def spied_use(body, jumpy, log, **values):
    """What the algorithm really received. A jumpy one moves on some trials."""
    log.write_text("")

    process = os.getpid()

    def fit(X, y, seed):
        # The fits that confirm a certificate are made in another process, and are no rounds of the script.
        if os.getpid() == process:
            with log.open("a") as file:
                print(len(X), file=file)
        level = float(jumpy and len(X) == 5 and seed % 7 == 0)
        return lambda points: np.full(len(points), level)

    rows = np.random.default_rng(0).normal(size=(6_000, 2))
    test = bbdsl.parse(expand(body)).with_values(values)
    result = test.run(fit, rows[:5_000], rows[:5_000, 0], unlabeled=rows[5_000:], jobs=1)
    used, sizes = attrs.asdict(result.used), list(map(int, log.read_text().split()))
    return used | {"fits": len(sizes), "train": sum(sizes)}


@pytest.mark.parametrize("style", [style for style in VALID if style != "samples with separate probes"])
def test_no_run_uses_more_than_the_cost(style, tmp_path):
    cost = check(VALID[style]).cost._asdict()
    for jumpy in (False, True):
        used = spied_use(VALID[style], jumpy, tmp_path / "fits")
        assert all(used[name] <= cost[name] for name in cost), (used, cost)


@pytest.mark.parametrize(
    "values", [{}, {"budget.train": 203}, {"budget.train": 202}, {"budget.train": 207}, {"budget.eval": 41}]
)
def test_the_cost_of_a_fixed_design_is_what_a_run_uses(values, tmp_path):
    assert check(PLAIN, **values).cost._asdict() == spied_use(PLAIN, False, tmp_path / "fits", **values)


def test_long_loops_are_not_unrolled():
    body = (
        "evidence e = betting(10^9, alpha); repeat 10^9 "
        "{ repeat 1000 { TRIAL }; TRIAL; observe MOVED into e }"
    )
    analysis = check(body, **{"given.labeled": 10**15})
    trials = 1001 * 10**9
    assert analysis.proved
    assert analysis.cost == (2 * trials, 9 * trials, 2 * trials, 6 * trials, 0)


@pytest.mark.parametrize(
    ("loop", "fits"),
    [
        ("repeat { TRIAL; observe MOVED into e; stop when e.decided }", 80),
        ("repeat 500 { stop when e.count >= 25; TRIAL; observe MOVED into e }", 50),
        ("repeat { repeat 7 { TRIAL; observe MOVED into e; stop when e.decided } }", 80),
        ("var i = 0; repeat { TRIAL; observe MOVED into e; i += 1; if i == 30 { stop when true } }", 60),
        ("repeat { TRIAL; observe MOVED into e }", 2 * 833),
    ],
)
def test_stop_rules_and_pools_bound_a_loop(loop, fits):
    assert check(f"BETTING; {loop}").cost.fits == fits


def test_sizes_that_grow_with_the_loop_are_summed():
    assert check("BETTING; for i in range(30) { let rows = take(labeled, i) }").cost.labeled == sum(range(30))


def test_a_loop_that_nothing_ends_is_an_error(monkeypatch):
    monkeypatch.setattr("bbdsl.limits.STEPS_WITHOUT_A_ROUND", 20_000)
    body = "BETTING; DRAW; repeat { FIT; stop when MOVED > 0 }"
    assert "E401" in codes(check(body))
    assert check(body).validity is None
    assert "E401" not in codes(check(body, **{"budget.eval": 100}))
    assert "E401" in codes(check("var i = 0; repeat { i += 2; stop when i == 7 }; certify when false"))


def test_too_little_data_or_budget_can_never_certify():
    assert check(PLAIN).can_certify
    for values in ({"given.labeled": 50}, {"budget.train": 80}, {"budget.eval": 10}):
        analysis = check(PLAIN, **values)
        assert not analysis.can_certify
        assert "W501" in codes(analysis)


@pytest.mark.parametrize(
    "ending",
    [
        "i += 1; stop when i >= log(alpha) / log(1 - delta)",
        "i += 1; stop when not (i < 10)",
        "if i < 10 { i += 1 } else { stop when true }",
        "i = 2 * i + 1; stop when i > 100",
        "i += if uniform() < 0.5 then 1 else 2; stop when i > 100",
    ],
)
def test_a_counter_that_must_arrive_ends_a_loop(ending):
    assert check(
        f"var i = 0; repeat {{ if uniform() < 0.5 {{ }}; {ending} }}; certify when coin(alpha)"
    ).proved
