"""What a test that could never certify is told. Each figure is the edge at which the script can."""

import pytest

import bbdsl
from bbdsl.planning.refusal import refusal


def can_certify(test, values):
    return test.with_values(values).check(thorough=False).can_certify


def test_too_large_an_n_is_pointed_to_the_table_and_to_stabilized_estimators():
    error = refusal(bbdsl.load("std:betting", {"given.labeled": 5_000}, n=5_000, epsilon=1))
    # 0.9^29 is the first power below 0.05, and a block is n + 1 rows.
    assert (error.needs, error.largest_n) == ({"given.labeled": 29 * 5_001}, 5_000 // 29 - 1)
    assert "Leave out n" in str(error) and "StabilizedClassifier" in str(error)
    likely_n, _ = bbdsl.plan(rows=5_000, n=5_000).alternatives["n"]
    assert f"n = {likely_n} has that chance" in str(error)


@pytest.mark.parametrize(
    ("name", "least"), [("budget.train", 5_000 + 29 * 4_999), ("budget.eval", 30 * 2_000)]
)
def test_a_table_is_told_the_budget_that_it_needs(name, least):
    test = bbdsl.load("std:table", {name: least // 3}, n=5_000, epsilon=1)
    error = refusal(test)
    assert (error.needs, error.largest_n) == ({name: least}, None)
    assert can_certify(test, error.needs) and not can_certify(test, {name: least - 1})
    assert name in str(error) and "Leave out n" not in str(error)


def test_delta_0_takes_a_census():
    test = bbdsl.load("std:table", n=50_000, epsilon=1, delta=0, change="resample")
    assert not can_certify(test, {})
    assert "delta above 0" in str(refusal(test)) and "census" not in str(refusal(test))
    assert can_certify(test, {"change": "drop_group", "given.groups": 12})


def test_a_script_that_no_resource_helps_is_told_so():
    source = bbdsl.load("std:binomial").source.replace("binomial(trials, alpha)", "binomial(5, alpha)")
    error = refusal(bbdsl.parse(source, n=20, epsilon=1))
    assert (error.needs, error.largest_n) == ({}, None)
    assert "Plan more trials" in str(error)
