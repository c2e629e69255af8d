"""The monitor alone, with no prover, stops the scripts whose fault lies in a trial's values."""

from pathlib import Path

import numpy as np
import pytest
from attrs import evolve

import bbdsl
from bbdsl.api import admission

ROOT = Path(__file__).parents[2]
X = np.random.default_rng(0).normal(size=(3_000, 2))

POPULATION = """test t
claim { n = 5, epsilon = 0.5, delta = 0.1, alpha = 0.05 }
given { labeled = 3000 }
evidence e = betting(60, alpha)
let old_rows = take(labeled, n)
let old_probe = take(labeled, 1)
let old_seed = fresh_seed()
repeat 60 {
    let rows = take(labeled, n)
    let probe = take(labeled, 1)
    let xi = fresh_seed()
    round full { data = rows, seed = xi, eval = probe }
    round reduced { data = drop(rows), seed = xi, eval = probe }
    observe unstable(full, reduced) into e
}
certify when e.rejects
"""
TABLE = """test t
claim { scope = table, n = 3000, epsilon = 0.5, delta = 0.1, alpha = 0.05 }
given { holdout = 5 }
evidence e = betting(60, alpha)
round full { data = table, seed = own_seed, eval = holdout }
let old_change = fresh_change(full)
repeat 60 {
    let change = fresh_change(full)
    round refit { data = change.data, seed = change.seed, eval = holdout }
    observe unstable(full, refit) into e
}
certify when e.rejects
"""
BY_HAND = (
    POPULATION.replace("evidence e = betting(60, alpha)", "var passed = 0")
    .replace("observe unstable(full, reduced) into e", "passed += floor(1 - unstable(full, reduced))")
    .replace("e.rejects", "passed == 60")
)
# Two pairs share their rows, and a coin rounds their mean.
BY_COIN = BY_HAND.replace(
    "passed += floor(1 - unstable(full, reduced))",
    """let turned = shuffle(rows)
    round other { data = turned, seed = xi, eval = probe }
    round less { data = drop(turned), seed = xi, eval = probe }
    if not coin((unstable(full, reduced) + unstable(other, less)) / 2) { passed += 1 }""",
)


def never_moves(X, y, seed):
    return lambda points: points[:, 0]


def always_moves(X, y, seed):
    return lambda points: points[:, 0] + len(X)


@pytest.fixture
def credulous_prover(monkeypatch):
    """Calls every script proved."""
    analyze = admission.analyze

    def believe(*arguments, **options):
        found = analyze(*arguments, **options)
        names = frozenset(declared.variable.name for declared in found.program.evidence)
        proof = evolve(found.proof, validity="proved", clean=names, by_exact_size=not names)
        return evolve(found, proof=proof, validity="proved", diagnostics=(), can_certify=True)

    monkeypatch.setattr(admission, "analyze", believe)
    admission._analysis.cache_clear()
    yield
    admission._analysis.cache_clear()


def run(source, algorithm=never_moves, **options):
    holdout = {"holdout": X[:5] + 1} if "scope = table" in source else {}
    return bbdsl.parse(source).run(algorithm, X, X[:, 1], **{"jobs": 1} | holdout | options)


@pytest.mark.parametrize(
    ("script", "right", "wrong", "algorithm", "reason"),
    [
        (POPULATION, "let rows = take(labeled, n)", "let rows = take(labeled, n + 1)", never_moves, "6 rows"),
        (POPULATION, "let rows = take(labeled, n)", "let rows = old_rows", never_moves, "earlier trial"),
        (
            POPULATION,
            "let rows = take(labeled, n)",
            "let rows = bootstrap(old_rows, n)",
            never_moves,
            "distinct",
        ),
        (POPULATION, "data = drop(rows)", "data = rows[1:n]", never_moves, "do not differ by"),
        (POPULATION, "data = drop(rows)", "data = rows", always_moves, "do not differ by"),
        (POPULATION, "data = drop(rows)", "data = relabel(drop(rows), [0, 0, 0, 0])", never_moves, "made"),
        (POPULATION, "let probe = take(labeled, 1)", "let probe = old_probe", never_moves, "earlier trial"),
        (POPULATION, "let probe = take(labeled, 1)", "let probe = rows[0]", never_moves, "training row"),
        (POPULATION, "let probe = take(labeled, 1)", "let probe = point([0, 0])", never_moves, "made"),
        (POPULATION, "let xi = fresh_seed()", "let xi = 0.5", never_moves, "not a fresh one"),
        (POPULATION, "let xi = fresh_seed()", "let xi = old_seed", never_moves, "earlier trial"),
        (
            POPULATION,
            "drop(rows), seed = xi",
            "drop(rows), seed = fresh_seed()",
            never_moves,
            "different seeds",
        ),
        (POPULATION, "observe unstable(full, reduced)", "observe 0", always_moves, "no two fits"),
        (POPULATION, "reduced) into", "reduced) * 1e-170 * uniform() into", always_moves, "less than"),
        (
            POPULATION,
            "observe unstable(full, reduced)",
            "observe coin(unstable(full, reduced) / 50)",
            always_moves,
            "less",
        ),
        (
            POPULATION,
            "unstable(full, reduced)",
            "abs(full.predictions[0] - reduced.predictions[0]) > 3 * epsilon",
            always_moves,
            "less than",
        ),
        (BY_HAND, "let xi = fresh_seed()", "let xi = old_seed", never_moves, "reused"),
        (BY_COIN, "let xi = fresh_seed()", "let xi = old_seed", never_moves, "reused"),
        (TABLE, "data = change.data", "data = drop(table)", never_moves, "the script chose"),
        (TABLE, "let change = fresh_change(full)", "let change = old_change", never_moves, "earlier trial"),
        (
            TABLE,
            "let change = fresh_change(full)",
            "let change = next_change(full)",
            never_moves,
            "not drawn",
        ),
        (TABLE, "seed = change.seed", "seed = fresh_seed()", never_moves, "own seeds"),
        (TABLE, "eval = holdout", "eval = holdout[0:2]", never_moves, "whole holdout"),
        (TABLE, "data = table", "data = shuffle(table)", never_moves, "whole table"),
    ],
)
@pytest.mark.usefixtures("credulous_prover")
def test_a_wrongly_proved_script_certifies_nothing(script, right, wrong, algorithm, reason):
    assert right in script
    result = run(script.replace(right, wrong), algorithm)
    assert result.decision
    assert not result.certified
    assert reason in result.withheld
    assert result.verdict.startswith("Not certified")


@pytest.mark.parametrize("script", [POPULATION, TABLE, BY_HAND, BY_COIN])
def test_the_unchanged_scripts_certify(script):
    assert run(script).certified


def test_a_tables_full_fit_may_be_read_once_for_hundreds_of_trials():
    script = TABLE.replace("60", "300").replace(
        "let old_change = fresh_change(full)", "let old = full.predictions"
    )
    by_hand = script.replace("unstable(full, refit)", "mean(abs(old - refit.predictions) > epsilon)")
    assert run(by_hand).certified


def test_a_trial_may_be_observed_several_trials_later():
    def moves_at_times(X, y, seed):
        return lambda points: points[:, 0] + len(X) * (seed % 3 == 0)

    delayed = (
        "due = append(due, unstable(full, reduced))\nif len(due) > 4 { observe due[0] into e\ndue = due[1:] }"
    )
    script = POPULATION.replace("repeat", "var due = []\nrepeat")
    result = run(script.replace("observe unstable(full, reduced) into e", delayed), moves_at_times)
    assert (len(result.observations), result.breach) == (56, None)


@pytest.mark.parametrize(
    ("right", "wrong", "reason"),
    [
        ("", "", None),
        ("abs(full.predictions - reduced.predictions)", "distances(full, reduced)", None),
        ("shuffle(e.case)", "relabel(shuffle(e.case), [0, 0])", "the case that was due"),
        ("drop(rows)", "rows[1:]", "do not differ by"),
        ("fresh_seed()", "0.5", "not a fresh one"),
        ("drop(rows), seed = xi", "drop(rows), seed = fresh_seed()", "no two fits"),
        ("eval = e.points", "eval = concat(e.points[0], e.points[0])", "every point"),
        ("> epsilon", "> 9 * epsilon", "a point that moved"),
    ],
)
@pytest.mark.usefixtures("credulous_prover")
def test_it_watches_a_search(right, wrong, reason):
    source = bbdsl.load("std:exhaustive").source
    assert right in source
    test = bbdsl.parse(source.replace(right, wrong), n=2, epsilon=0.5, delta=0.5)
    cells = (X[:40] > 0).astype(int)
    result = test.run(always_moves if right == "> epsilon" else never_moves, cells[:, :1], cells[:, 1])
    assert result.decision
    assert result.certified if reason is None else reason in result.withheld


def sometimes_moves(X, y, seed):
    return lambda points: points[:, 0] + 1e3 * len(X) * (seed % 5 == 0) * (points[:, 1] > 0)


VALID = sorted([*(ROOT / "tests" / "mutants" / "scripts").glob("*.bbt"), *(ROOT / "examples").glob("*.bbt")])


@pytest.mark.parametrize("path", VALID, ids=lambda path: path.stem)
def test_it_finds_nothing_in_what_the_prover_holds_clean(path):
    test = bbdsl.load(path)
    claim, resources = test.program().claim, test.program().resources
    rng = np.random.default_rng(1)
    X, others = rng.normal(size=(resources.labeled, 2)), rng.normal(size=(resources.unlabeled, 2))
    options = {"unlabeled": others if len(others) else None}
    if claim.scope == "table":
        options = {"holdout": others, "groups": np.arange(len(X)) % claim.groups if claim.groups else None}
    if not test.check().proved or test.program().externs or resources.models != "black_box":
        pytest.skip("It is not proved, or needs more than an algorithm.")
    assert test.run(sometimes_moves, X, X[:, 0], jobs=1, **options).breach is None
