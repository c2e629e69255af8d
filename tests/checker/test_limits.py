from pathlib import Path

import numpy as np
import pytest

import bbdsl
from bbdsl import limits
from bbdsl.syntax.formatter import format_script
from tests.checker.extremes import PAST_A_LIMIT, WITHIN_THE_LIMITS
from tests.checker.support import check, whole


@pytest.mark.parametrize("name", PAST_A_LIMIT)
@pytest.mark.slow
def test_past_a_limit_a_script_is_refused(name):
    found = check(PAST_A_LIMIT[name]).diagnostics
    assert {each.code for each in found} == {"E102"}
    assert any(character.isdigit() for character in found[0].message)


@pytest.mark.parametrize("name", WITHIN_THE_LIMITS)
def test_at_the_limits_a_script_is_checked_formatted_and_run(name):
    test = bbdsl.parse(whole(WITHIN_THE_LIMITS[name] + "\ncertify when coin(alpha)"))
    assert test.check().proved
    assert format_script(test.script).endswith("certify when coin(alpha)\n")
    result = test.run(lambda X, y, seed: lambda X: X[:, 0], np.eye(30), np.arange(30.0))
    assert result.ended_by == "end"


def test_the_manual_states_the_limits():
    table = (
        (Path(__file__).parents[2] / "docs/language.md").read_text(encoding="utf-8").partition("## Limits")[2]
    )
    names = (
        "SCRIPT_CHARACTERS NESTING INTEGER_BITS LIST_LENGTH ROWS_LENGTH STEPS_WITHOUT_A_ROUND SYNTAX_ERRORS"
    )
    assert all(f"| {getattr(limits, name):,} |" in table for name in names.split())
