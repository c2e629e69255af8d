"""Every diagnostic as it is shown, with its source. To accept a change: BBDSL_UPDATE=1 pytest this file."""

import os
from pathlib import Path

import pytest

import bbdsl
from bbdsl.diagnostics import Code
from bbdsl.diagnostics.explanations import explanation
from bbdsl.diagnostics.flaw_wording import worded
from bbdsl.diagnostics.flaws import Fault
from bbdsl.diagnostics.render import render
from bbdsl.rows import TableFact
from tests.proof import test_claims, test_statisticians, test_validity
from tests.proof.scripts import expand, on_table, proof_of

SNAPSHOTS = Path(__file__).with_name("snapshots")


def assert_recorded(name, text):
    path = SNAPSHOTS / f"{name}.txt"
    if os.environ.get("BBDSL_UPDATE"):
        path.write_text(text, encoding="utf-8")
    assert text == path.read_text(encoding="utf-8")


@pytest.mark.slow
def test_each_code():
    shown = []
    for code in Code:
        wrong = explanation(code).wrong
        found = bbdsl.parse(wrong.script, wrong.values).check().diagnostics
        shown.append(render([each for each in found if each.code == code], wrong.script, "wrong.bbt"))
    assert_recorded("codes", "\n\n".join(shown) + "\n")


def flawed_scripts():
    """Sources with their overrides, among which each fault of the prover occurs."""
    population, statisticians = test_claims.population, test_statisticians
    yield from (
        (explanation(code).wrong.script, {}) for code in Code if code.startswith(("E3", "E401", "W503"))
    )
    yield from ((on_table(body), {}) for _, body in test_claims.INVALID.values())
    yield from ((expand(body), {}) for _, body in test_validity.INVALID.values())
    yield population("drop(rows)", "xi"), {"claim.change": "seed"}
    yield population("rows", "xi"), {"claim.change": "seed"}
    for observed in ("unstable(reduced, full)", "DISTANCE[0] > epsilon"):
        yield population("c.data", "xi", observed), {"claim.measure": "relative"}
    yield expand(test_validity.trial("rows = take(labeled, if coin(0.5) then n else 1)")), {}
    yield expand(test_validity.trial("probe = probe[0:0]")), {}
    yield expand(test_claims.STEERED % "labels(pilot)[0] == 0"), {}
    for update in ("w = w * (1 + bet * (delta - z))", "w = w * exp(delta - z)", "w += z"):
        yield statisticians.by_hand("var w = 1.0", update, "w >= 10"), {}
    yield (
        statisticians.wealths(
            "a.wealth + b.wealth > 20", statisticians.BOTH.replace(";", "; stop when xi > 0;")
        ),
        {},
    )
    yield statisticians.by_hand("var k = 0", "k += if uniform() < sqrt(z) then 1 else 0", "k < 2"), {}
    yield statisticians.wealths("a.wealth * b.wealth > 20"), {}
    yield statisticians.wealths("a.wealth^2 > 20"), {}
    listed = "let c = next_change(full); round refit { data = c.data, seed = c.seed, eval = holdout }"
    census = f"evidence sites = census(10, alpha); FULL; repeat 10 {{ {listed}; observe MOVED into sites }}"
    yield on_table(f"{census}; certify when sites.count == 10 and sites.total / 10 <= delta"), {}
    search = explanation(Code.SEARCH_PROTOCOL).right.script
    yield search.replace("take(labeled, 200)", "bootstrap(take(labeled, 9), 200)"), {}
    yield search.replace("> epsilon", "<= epsilon"), {}
    yield search.replace("= e.points", "= e.points[0]"), {}
    yield expand("var w = 0; repeat 40 { TRIAL; w = 2 * w + floor(MOVED) }; certify when w == 1"), {}
    yield expand("BETTING; repeat 40 { " + "TRIAL; observe MOVED into e; if true { " * 40 + "}" * 41), {}


@pytest.fixture
def small_limits(monkeypatch):
    monkeypatch.setattr("bbdsl.limits.EXACT_STATES", 500)
    monkeypatch.setattr("bbdsl.limits.FLOW_STEPS", 2_000)


@pytest.mark.slow
def test_each_fault(small_limits):
    shown = {}
    for source, values in flawed_scripts():
        for flaw in proof_of(source, frozenset(TableFact), **values).flaws:
            shown.setdefault(flaw.fault, render([worded(flaw)], source, flaw.fault))
    assert set(Fault) - set(shown) == set()
    assert_recorded("faults", "\n\n".join(shown[fault] for fault in Fault) + "\n")
