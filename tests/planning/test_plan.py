import json
import math
import random
from fractions import Fraction

import numpy as np
import pytest
from click.testing import CliRunner
from scipy.stats import binom

import bbdsl
from bbdsl.cli import main
from bbdsl.planning.sawtooth import Sawtooth
from bbdsl.planning.scenario import DELTAS, Scenario
from tests.api.support import jumper, table


def binomial_power(trials, delta, alpha, at):
    """From scipy alone, for arrays of trials or of δ."""
    allowed = binom.ppf(alpha, trials, delta)
    allowed = allowed - (binom.cdf(allowed, trials, delta) > alpha)
    return np.nan_to_num(binom.cdf(allowed, trials, at))


def first_and_lasting(values, powers, target):
    """`values` run from the hardest to the easiest."""
    good, bad = np.flatnonzero(powers >= target), np.flatnonzero(powers < target)
    first = values[good[0]] if len(good) else None
    return first, None if powers[-1] < target else values[bad[-1] + 1 if len(bad) else 0]


@pytest.fixture
def no_simulation(monkeypatch):
    """For tests of the exact answers, which the betting estimate would only slow down."""
    monkeypatch.setattr(Scenario, "betting_range", lambda self, rough=False: (1.0, 1.0))


def test_the_published_setting():
    plan = bbdsl.plan(n=200)
    assert plan.solved == "rows"
    assert plan["ceiling"].value == math.ceil(201 * math.log(16) / math.log(0.95 / 0.9)) == 10_308
    assert plan["std:kim_barber"].value == 175 * 201
    assert (plan["std:binomial"].value, plan["std:binomial"].lasting) == (179 * 201, 203 * 201)
    betting = plan["std:betting"]
    assert betting.estimate
    assert plan["ceiling"].value < betting.best < betting.value < 14_070 < 35_175 < betting.worst < 45_000
    assert not plan.falls_short


@pytest.mark.parametrize("seed", range(25))
def test_the_teeth_match_a_scan(seed):
    draw = random.Random(seed)
    delta, alpha = draw.choice(["0.02", "0.1", "0.3", "0.55", "0.9"]), draw.choice(["0.003", "0.05", "0.2"])
    at, target = float(delta) * draw.uniform(0, 0.75), draw.uniform(0.25, 0.99)
    teeth = Sawtooth(Fraction(alpha), Fraction(delta), at, target)
    fewest = teeth.with_coin()
    trials = np.arange(1, 2 * fewest + 500)
    expected = first_and_lasting(trials, binomial_power(trials, float(delta), float(alpha), at), target)
    assert (teeth.first(fewest), teeth.lasting(fewest)) == expected


@pytest.mark.parametrize(
    "given",
    [
        {"n": 10, "unlabeled": 190},
        {"n": 10, "unlabeled": 230},
        {"n": 3, "budget": 5 * 181},
        {"n": 3, "budget": 5 * 200},
        {"n": 3, "eval": 300},
        {"rows": 1_990},
        {"rows": 2_300},
        {"rows": 40_000, "unlabeled": 185},
        {"rows": 9_000, "budget": 12_000},
        {"rows": 9_000, "n": 20, "power": 0.8, "delta": 0.1},
    ],
    ids=str,
)
@pytest.mark.slow
def test_the_binomial_answer_matches_a_scan(given, no_simulation):
    plan = bbdsl.plan(**given)
    values = np.arange(400, 0, -1) if plan.solved == "n" else np.arange(1, 12_000)
    at = {"unlabeled": 0, "budget": math.inf, "eval": math.inf} | given | {plan.solved: values}
    n, rows = at["n"], at["rows"]
    by_rows = np.where(at["unlabeled"] >= rows // n, rows // n, rows // (n + 1))
    trials = np.floor(np.minimum(by_rows, np.minimum(at["budget"] / (2 * n - 1), at["eval"] / 2)))
    expected = first_and_lasting(values, binomial_power(trials, 0.1, 0.05, 0.05), 0.8)
    assert (plan["std:binomial"].value, plan["std:binomial"].lasting) == expected


@pytest.mark.parametrize(("rows", "at"), [(3_000, None), (30_000, None), (20_000, 0.02), (900, 0.0)])
@pytest.mark.slow
def test_delta_matches_a_scan(rows, at, no_simulation):
    plan = bbdsl.plan(rows=rows, n=99, power=0.8, at=at)
    deltas = np.array(DELTAS)
    powers = binomial_power(rows // 100, deltas, 0.05, deltas / 2 if at is None else at)
    assert (plan["std:binomial"].value, plan["std:binomial"].lasting) == first_and_lasting(
        deltas, powers, 0.8
    )


@pytest.mark.parametrize(
    ("given", "name", "harder"),
    [
        ({"n": 50, "unlabeled": 9_000}, "labeled", -1),
        ({"n": 50, "solve": "budget", "labeled": 10**6}, "train", -1),
        ({"labeled": 10**15, "models": "transparent"}, "n", 1),
    ],
)
@pytest.mark.slow
def test_the_ceiling_is_met_at_the_answer_and_not_past_it(given, name, harder, no_simulation):
    value = bbdsl.plan(**given, power=0.9)["ceiling"].value
    held = {key: given[key] for key in given if key != "solve"} | {"delta": 0.1, "alpha": 0.05, "at": 0.05}
    assert bbdsl.power_ceiling(**held, **{name: value}).ceiling >= 0.9
    assert bbdsl.power_ceiling(**held, **{name: value + harder}).ceiling < 0.9


@pytest.mark.parametrize("script", ["std:binomial", "std:kim_barber"])
def test_with_everything_given_the_power_is_the_analyzers(script):
    plan = bbdsl.plan(n=20, rows=2_000, budget=3_000, delta=0.1, power=0.8, at=0.03)
    test = bbdsl.load(script, {"given.labeled": 2_000, "budget.train": 3_000}, n=20, epsilon=1)
    assert plan.solved == "power"
    assert plan[script].value == pytest.approx(test.check(at=0.03).power.exact)


@pytest.mark.slow
def test_the_worst_case_holds_in_real_runs():
    rows = bbdsl.plan(n=2, delta=0.4)["std:betting"].worst
    X, y = table(rows)
    runs = [bbdsl.certify(jumper(2, 0.2), X, y, n=2, epsilon=1, delta=0.4, seed=seed) for seed in range(15)]
    assert sum(map(bool, runs)) >= 9


@pytest.mark.parametrize("more", [{}, {"power": 0.8}, {"power": 0.8, "delta": 0.1}])
@pytest.mark.slow
def test_the_whole_table_is_told_what_is_possible(more):
    plan = bbdsl.plan(rows=5_000, n=5_000, **more)
    assert plan.falls_short
    assert repr(plan).index("bbdsl estimate") < repr(plan).index("std:binomial")
    assert not bbdsl.plan(rows=5_000, n=plan.alternatives["n"][0]).falls_short
    assert not bbdsl.plan(rows=plan.alternatives["rows"][0], n=5_000).falls_short


@pytest.mark.parametrize(
    "given", [{"n": 9, "delta": 0}, {"n": 9, "at": 0.1}, {"rows": 0}, {"n": 9, "budget": 9}]
)
def test_what_cannot_be_reached_has_no_answer(given):
    plan = bbdsl.plan(**given)
    assert plan.falls_short
    assert [answer.value for answer in plan.answers.values()] == [None] * 4
    assert "out of reach" in repr(plan)


def test_huge_sizes(no_simulation):
    plan = bbdsl.plan(n=10**9, delta=1e-6)
    assert plan["ceiling"].value == pytest.approx(1e9 * math.log(16) / 5e-7, rel=1e-5)
    assert binomial_power(plan["std:binomial"].trials, 1e-6, 0.05, 5e-7) >= 0.8


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({}, "Give n"),
        ({"n": 0}, "whole number"),
        ({"n": "ten"}, "whole number"),
        ({"n": 2.5}, "whole number"),
        ({"n": 10**400}, "whole number"),
        ({"n": 5, "rows": math.nan}, "whole number"),
        ({"n": 5, "rows": 9, "labeled": 9}, "one of them"),
        ({"n": 5, "power": 80}, "below 1"),
        ({"n": 5, "power": 0.01}, "above alpha"),
        ({"n": 5, "at": 0.2}, "below delta"),
        ({"n": 5, "at": 0.099999}, "at most"),
        ({"n": 5, "solve": "n"}, "leave it out"),
        ({"n": 5, "solve": "alpha"}, "one of"),
        ({"n": 5, "solve": "power"}, "give the rows"),
        ({"n": 5, "models": "open"}, "black_box"),
    ],
)
def test_bad_requests(given, message):
    with pytest.raises(bbdsl.RequestError, match=message):
        bbdsl.plan(**given)


def test_the_command():
    done = CliRunner().invoke(main, ["plan", "--labeled", "3e4", "--budget", "inf", "--json"])
    assert done.exit_code == 0
    assert json.loads(done.stdout) == bbdsl.plan(rows=30_000).to_dict()
    assert CliRunner().invoke(main, ["plan", "-n", "200"]).stdout == f"{bbdsl.plan(n=200)}\n"
    for line in (["plan"], ["plan", "-n", "many"]):
        assert CliRunner().invoke(main, line).exit_code == 2


def test_a_file_is_planned_as_its_number_of_rows(tmp_path, no_simulation):
    path = tmp_path / "loans.csv"
    path.write_text("a title\nx;y\n" + "1,5;2\n" * 3_000)
    line = ["plan", "--data", str(path), "--skip-rows", "1", "--separator", ";", "-n", "10", "--json"]
    assert json.loads(CliRunner().invoke(main, line).stdout) == bbdsl.plan(rows=3_000, n=10).to_dict()
    assert CliRunner().invoke(main, [*line, "--rows", "5"]).exit_code == 2


def test_the_table_costs_what_its_plan_says(no_simulation):
    X, y = table(1_000)
    planned = bbdsl.plan(rows=1_000, n=1_000).table
    result = bbdsl.certify(lambda X, y, seed: lambda points: points[:, 0], X, y, epsilon=1, jobs=1)
    assert (result.claim.n, result.used.fits) == (planned.training_rows, planned.still.fits)
    assert planned.fewest_fits[0] <= planned.still.fits < planned.steady.fits < planned.all_or_nothing.fits
    assert bbdsl.plan(n=10).table is None


@pytest.mark.slow
def test_a_plan_has_a_report_and_a_chart(tmp_path, no_simulation):
    plan = bbdsl.plan(rows=500, n=500)
    plan.report(tmp_path / "plan.html")
    assert "this table&#39;s own model" in (tmp_path / "plan.html").read_text(encoding="utf-8")
    assert plan.plot().axes[0].get_xlabel() == "labelled rows"
