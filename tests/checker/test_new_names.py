"""A script may use as its own any name that the first release left free, and there its own name wins."""

import pickle

import pytest

import bbdsl
from bbdsl.checker.context import SECTIONS
from bbdsl.claims.changes import CHANGES
from bbdsl.claims.measures import MEASURES
from bbdsl.prelude import BUILTINS
from bbdsl.stats.evidence import KINDS
from bbdsl.syntax.formatter import format_script
from bbdsl.syntax.parser import keywords, parse_script
from tests.proof.scripts import HEADER, TABLE_HEADER

TAKEN_AT_FIRST = """
    abs all any append attribute binomial_cdf bootstrap ceil coin column concat drop exp filter floor
    fresh_seed labels len log max mean min point predict range relabel rows_from sample shuffle sort_by
    sqrt sum take uniform unstable n epsilon delta alpha labeled unlabeled
    and budget certify claim else evidence expect extern false fn for given if in into let not observe or
    param repeat round stop then true var when
"""
KNOWN = {
    *(name.lstrip(".") for name in BUILTINS),
    *(field for fields in SECTIONS.values() for field in fields),
    *CHANGES,
    *MEASURES,
    *KINDS,
    *keywords(),
    *("change_count", "refit_rows", "population", "distance"),
}
NAMES = sorted(name for name in KNOWN - set(TAKEN_AT_FIRST.split()) if name.isidentifier())
USES = [
    "param @ = 7; param seen = @ + 1",
    "fn @(x) = x + 1; param seen = @(7)",
    "fn f(@) = @ + 1; param seen = f(7)",
    "param seen = 8; let @ = 7; let other = [1][@ - 7]",
    "param seen = 8; var @ = []; @ = append(@, 1); for x in @ { stop when x > len(@) }",
    "param seen = 8; evidence @ = staked(9, alpha); observe 1 into @ stake @.count; stop when @.decided",
]


@pytest.mark.parametrize("name", NAMES)
def test_a_script_may_declare_the_name(name):
    for header in (HEADER, TABLE_HEADER):
        for use in USES:
            source = header + use.replace("@", name).replace("; ", "\n") + "\ncertify when false\n"
            test = bbdsl.parse(source)
            assert test.checked.diagnostics == (), source
            assert test.values["seen"] == 8
    assert parse_script(format_script(parse_script(source))) == parse_script(source)


@pytest.mark.parametrize("name", ["scope", "change", "measure", "holdout", "stake"])
def test_an_override_goes_to_the_scripts_own_param(name):
    test = bbdsl.parse(f"{HEADER}param {name} = 1\ncertify when false").with_values({name: 2})
    assert test.values[name] == 2
    assert test.program().claim.is_definition_1


def test_a_measure_without_an_epsilon_needs_none():
    claim = "claim { measure = %s, n = 5, delta = 0.1, alpha = 0.05 }"
    source = f"test t\n{claim}\ngiven {{ labeled = 9 }}\ncertify when false"
    assert bbdsl.parse(source % "threshold(0.5)").checked.missing == ()
    assert bbdsl.parse(source % "relative").checked.missing == ("epsilon",)


def test_a_pickled_program_holds_the_very_same_built_ins():
    program = bbdsl.load("std:betting", n=20, epsilon=0.5).program()
    assert pickle.loads(pickle.dumps(program)).decision.builtin is program.decision.builtin
