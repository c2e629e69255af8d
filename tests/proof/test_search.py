"""Small finite spaces: the mathematics, the protocol that the prover checks, and whole runs."""

from fractions import Fraction

import numpy as np
import pytest
from scipy.stats import binom, multinomial

import bbdsl
from bbdsl.stats.evidence import Exhaustive, Space
from bbdsl.stats.finite_space.multinomial import ChanceBox, compositions, largest_chances, stays_below
from tests.proof.scripts import codes

SEARCH = bbdsl.load("std:exhaustive", n=20, epsilon=0.5, delta=0.05)


def test_the_bound_on_chances_holds_throughout_the_box_and_is_nearly_reached():
    generator, box, counts = (
        np.random.default_rng(0),
        ChanceBox.around(np.array([30, 8, 0]), 0.05),
        compositions(6, 3),
    )
    inside = [
        p for p in generator.dirichlet([2, 1, 0.3], 3_000) if (box.low <= p).all() and (p <= box.high).all()
    ]
    seen = np.max([multinomial.pmf(counts, 6, p) for p in inside], axis=0)
    bound = largest_chances(counts, box)
    assert (seen <= bound).all()
    assert bound.sum() < 1.1 * seen.sum()


def test_the_supremum_is_found_from_both_sides():
    counts, box = np.array([[3, 7], [4, 6]]), ChanceBox(np.zeros(2), np.ones(2))
    grid = np.linspace(0, 1, 2_001)
    peak = (binom.pmf(3, 10, grid) + binom.pmf(4, 10, grid)).max()
    assert stays_below(counts, np.ones(2), box, peak * 1.02)
    assert not stays_below(counts, np.ones(2), box, peak * 0.999)


def rejection_rate(chance_of_move, runs):
    generator, kind, rejections = np.random.default_rng(1), Exhaustive.over(Space(4, [0], [0, 1])), 0
    for _ in range(runs):
        state = kind.start(2_000, Fraction(1, 5), Fraction(1, 5), 0.0).surveyed(
            generator.multinomial(60, [0.8, 0.2]).tolist()
        )
        while not state.decided:
            state = state.observe([generator.random() < chance_of_move(sum(state.case[1]))])
        rejections += state.rejects
    return rejections / runs


def test_the_level_holds_and_there_is_power():
    # Two or more ones among four rows have chance 0.1808.
    assert rejection_rate(lambda ones: 1.0 if ones >= 2 else 0.024, 100) <= 0.2
    assert rejection_rate(lambda ones: 0.201, 100) <= 0.2
    assert rejection_rate(lambda ones: 0.01, 30) >= 0.9


def table(ones):
    generator = np.random.default_rng(2)
    return generator.integers(0, 2, (200, 1)), (generator.random(200) < ones).astype(int)


def majority(X, y, seed):
    return lambda points: np.full(len(points), float(y.mean() > 0.5))


@pytest.mark.slow
def test_a_search_certifies_what_rows_alone_cannot():
    assert bbdsl.power_ceiling(n=20, delta=0.05, alpha=0.05, at=0.001, labeled=200).ceiling < 0.081
    assert SEARCH.run(majority, *table(0.9)).certified
    assert not SEARCH.run(majority, *table(0.5)).certified


def test_an_algorithm_that_depends_on_order_is_seen():
    def last_label(X, y, seed):
        return lambda points: np.full(len(points), float(y[-1]))

    assert not SEARCH.run(last_label, *table(0.5)).certified


def test_a_space_of_several_columns(tmp_path):
    import pandas as pd

    test = SEARCH.with_values({"n": 2, "delta": 0.3, "given.x_space": 'grid([0, 1], ["a", "b"])'})
    X, log = pd.DataFrame({"size": [0, 1] * 20, "kind": ["a"] * 40}), tmp_path / "cells"

    def spy(X, y, seed):
        with log.open("a") as file:
            print(*(f"{size}{kind}" for size, kind in zip(X["size"], X["kind"], strict=True)), file=file)
        return lambda points: np.zeros(len(points))

    assert test.run(spy, X, np.arange(40) % 2).certified
    assert set(log.read_text().split()) == {"0a", "0b", "1a", "1b"}


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("shuffle(e.case)", "e.case"),
        ("shuffle(e.case)", "bootstrap(e.case, n)"),
        ("let xi = fresh_seed()", "let xi = 0.5"),
        ("drop(rows)", "rows[1:]"),
        ("eval = e.points", "eval = concat(e.points[0], e.points[0])"),
        ("> epsilon into", "> 2 * epsilon into"),
        ("> epsilon into", "< epsilon into"),
        ("take(labeled, given.labeled)", "bootstrap(take(labeled, 5), 200)"),
        (
            "observe abs(",
            "observe abs(full.predictions - reduced.predictions) > epsilon into e\nobserve abs(",
        ),
        (
            "repeat pairs {",
            "let once = shuffle(e.case)\nrepeat pairs {\nif e.count > 5 { let rows = once\n"
            "let xi = fresh_seed()\nround a { data = rows, seed = xi, eval = e.points }\n"
            "round b { data = drop(rows), seed = xi, eval = e.points }\n"
            "observe abs(a.predictions - b.predictions) > epsilon into e }",
        ),
    ],
)
def test_a_breach_of_the_protocol_is_not_proved(old, new):
    assert SEARCH.check().proved
    assert old in SEARCH.source
    assert bbdsl.parse(SEARCH.source.replace(old, new), n=20, epsilon=0.5).check().validity == "unproved"


@pytest.mark.parametrize("values", [{"budget.train": 10_000}, {"given.x_space": "range(30)"}])
def test_check_says_when_the_space_is_too_large(values):
    analysis = SEARCH.with_values(values).check()
    assert (codes(analysis), analysis.can_certify) == ({"W504"}, False)
