"""Branches and loops that spell out `max`, `sum`, `any` or `all`."""

import pytest
from scipy.stats import binom

from tests.proof.scripts import expand, on_table, proof_of

REFIT = "let c = fresh_change(full); round refit { data = c.data, seed = c.seed, eval = holdout }; DS"


def walking(start, turn, observed):
    trial = f"{REFIT}; {start}; for d in ds {{ {turn} }}; observe {observed} into e"
    return on_table(f"BETTING; FULL; repeat 40 {{ {trial} }}")


@pytest.mark.parametrize(
    ("start", "turn", "observed", "unbiased"),
    [
        ("var k = 0", "if d > epsilon { k += 1 }", "k / len(ds)", True),
        ("var k = 0; var m = 0", "m += 1; if d <= epsilon { } else { k = 1 + k }", "k / m", False),
        ("var s = 0.0", "let x = d / epsilon; s += min(1, x)", "s / given.holdout", False),
        ("var s = 0.0", "if d > epsilon { s += 1 } else if d > 0.1 { s += 0.5 }", "s / len(ds)", False),
        ("var worst = 0.0", "worst = max(worst, d)", "worst > epsilon", False),
        ("var worst = 0.0", "if d > worst { worst = d }", "min(1, worst / epsilon)", False),
        ("var seen = false", "if d > epsilon { seen = true }", "seen", False),
        ("var calm = true", "calm = calm and d <= epsilon", "not calm", False),
    ],
)
def test_a_loop_that_reduces_the_whole_holdout_is_proved(start, turn, observed, unbiased):
    proof = proof_of(walking(start, turn, observed))
    assert proof.proved, proof.diagnostics
    assert unbiased <= bool(proof.unbiased)


@pytest.mark.parametrize(
    ("start", "turn", "observed"),
    [
        ("var last = false", "last = d > epsilon", "last"),
        ("var last = false", "if d > epsilon { last = true } else { last = false }", "last"),
        ("var k = 0", "if d > epsilon and k < 1 { k += 1 }", "k / len(ds)"),
        ("var k = 0; var i = 0", "i += 1; if d > epsilon and i > 1 { k += 1 }", "k / len(ds)"),
        ("var k = 0", "if d > epsilon { k += 1 }; k += -1", "max(0, k) / len(ds)"),
        ("var k = 0", "var x = d; x = 0; if x > epsilon { k += 1 }", "k / len(ds)"),
        ("var k = 0", "var x = d; if coin(0.5) { x = 0 }; if x > epsilon { k += 1 }", "k / len(ds)"),
        ("var s = 1e20", "if d > epsilon { s += 1 }", "(s - 1e20) / len(ds)"),
        ("var worst = 9.0", "if d < worst { worst = d }", "worst > epsilon"),
        ("var seen = true", "seen = seen and d > epsilon", "seen"),
    ],
)
def test_a_loop_that_does_more_is_not(start, turn, observed):
    assert not proof_of(walking(start, turn, observed)).proved


@pytest.mark.parametrize(
    ("update", "after", "decision", "allowed"),
    [
        ("if d > worst { worst = d }", "", "worst <= epsilon", 0),
        ("", "worst = -inf; for x in ds { worst = max(x, worst) }", "worst <= epsilon", 0),
        ("worst = if worst >= d then worst else d", "", "worst <= epsilon", 0),
        ("", "for x in ds { if x > worst { worst = x } }", "worst <= epsilon", 0),
        ("", "for x in sort(ds) { if x > epsilon { k += 1 } }", "k <= 2", 2),
    ],
)
def test_a_running_maximum_or_a_count_has_its_binomial_size(update, after, decision, allowed):
    trial = f"TRIAL; let d = DISTANCE[0]; ds = append(ds, d); {update}"
    body = f"var ds = []; var worst = 0.0; var k = 0; var done = false; repeat 30 {{ {trial} }}; {after}"
    proof = proof_of(expand(f"{body}; done = true; certify when done and {decision}"))
    assert proof.size == pytest.approx(binom.cdf(allowed, 30, 0.2))


def test_a_branch_bounds_only_the_last_entry_of_a_prediction():
    def clamped(name):
        return "var x = R.predictions[0]; if x < 0 { x = 0 }; if x > 1 { x = 1 }".replace("R", name).replace(
            "x", name[0]
        )

    trial = f"TRIAL; {clamped('full')}; {clamped('reduced')}; observe f - r <= 1 into e"
    assert not proof_of(expand(f"BETTING; repeat 40 {{ {trial} }}")).proved


def test_a_loop_that_sometimes_walks_a_part_of_the_holdout_has_no_exact_size():
    part = "if coin(0.5) then ds[0:1] else ds[0:2]"
    turn = "worst = 0.0; for d in each { worst = max(worst, d) }"
    trial = (
        f"{REFIT}; var worst = 0.0; for each in [ds, PICKED] {{ {turn} }}; if worst > epsilon {{ k += 1 }}"
    )
    body = f"var k = 0; var t = 0; FULL; repeat 30 {{ {trial}; t += 1 }}; certify when t == 30 and k <= 2"
    assert proof_of(on_table(body.replace("PICKED", "ds"))).proved
    assert not proof_of(on_table(body.replace("PICKED", part))).proved
