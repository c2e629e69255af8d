import math
import subprocess
import sys
from fractions import Fraction

import numpy as np
import pytest

import bbdsl
from bbdsl import limits
from tests.api.support import jumper, table


def test_values_follow_overrides_and_tests_are_immutable():
    test = bbdsl.load("std:binomial", n=200, epsilon=0.5)
    other = test.with_values({"budget.train": 3_990}, delta="1/5")
    assert (test.values["trials"], other.values["trials"]) == (210, 10)
    assert (test.values["delta"], other.values["delta"]) == (0.1, 0.2)
    with pytest.raises(AttributeError):
        test.source = ""


def test_a_list_changed_later_does_not_change_the_test():
    space = [0, 1]
    test = bbdsl.load("std:binomial", {"given.y_space": space}, n=5, epsilon=0)
    space.append(2)
    assert test.values["given.y_space"] == [0, 1]


@pytest.mark.parametrize(("name", "meant"), [("epsilom", "epsilon"), ("train", "budget.train")])
def test_an_unknown_name_is_refused_with_a_suggestion(name, meant):
    with pytest.raises(bbdsl.ScriptError, match=f"Did you mean {meant}"):
        bbdsl.load("std:binomial", {name: 1})


def test_errors_are_reported_by_check_and_raised_by_run():
    test = bbdsl.parse("test t\nclaim { n = }\n", n=3)
    assert test.check().validity is None
    with pytest.raises(bbdsl.ScriptError, match=r"error\[E101\]"):
        test.run(lambda X, y, seed: None, np.zeros((5, 1)), np.zeros(5))


def test_a_file_from_a_windows_editor_reads_as_a_clean_one(tmp_path):
    source = bbdsl.load("std:binomial").source
    windows = "\ufeff" + source.replace("\n", "\r\n")
    (tmp_path / "a.bbt").write_bytes(windows.encode())
    assert bbdsl.load(tmp_path / "a.bbt").source == bbdsl.parse(windows).source == source
    (tmp_path / "b.bbt").write_bytes(source.encode("utf-16"))
    with pytest.raises(bbdsl.ScriptError, match="UTF-8"):
        bbdsl.load(tmp_path / "b.bbt")


def test_an_oversize_file_is_refused_unread(tmp_path):
    (tmp_path / "big.bbt").write_text("#" * 3 * limits.SCRIPT_CHARACTERS)
    test = bbdsl.load(tmp_path / "big.bbt")
    assert len(test.source) == limits.SCRIPT_CHARACTERS + 1
    assert [found.code for found in test.check().errors] == ["E102"]


@pytest.mark.parametrize(
    ("script", "message"),
    [("std:binomal", "std:binomial"), ("binomial", "std:binomial"), ("test t\n", "parse"), (3, "path")],
)
def test_a_script_that_cannot_be_found_says_what_to_do(script, message):
    with pytest.raises(bbdsl.ScriptError, match=message):
        bbdsl.load(script)


@pytest.mark.parametrize("script", ["std:betting", "std:binomial"])
def test_to_script_needs_no_overrides(script):
    values = {
        "n": np.int64(30),
        "epsilon": 1e-7,
        "delta": Fraction(1, 3),
        "alpha": "1 / 40",
        "trials": 77,
        "given.unlabeled": 5_000,
        "given.y_space": ['a "b"', "C"],
        "given.models": "transparent",
        "budget.train": 10**6,
        "budget.eval": math.inf,
    }
    test = bbdsl.load(script, values)
    again = bbdsl.parse(test.to_script())
    assert again.values == test.values
    assert again.checked.program.claim == test.checked.program.claim


def test_every_export_exists():
    assert all(getattr(bbdsl, name) for name in bbdsl.__all__)


def test_importing_the_package_imports_no_library():
    code = "import sys, bbdsl; print(sorted({'numpy', 'lark', 'attrs', 'click'} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"


def test_the_evidence_that_was_observed_first_says_whether_it_is_unstable():
    """Otherwise a script could try one and then the other, and be wrong twice as often."""
    trial = """let rows = take(labeled, n)
        let probe = take(labeled, 1)
        let xi = fresh_seed()
        round full { data = rows, seed = xi, eval = probe }
        round reduced { data = drop(rows), seed = xi, eval = probe }
        observe unstable(full, reduced) into"""
    script = f"""test second_try
        claim {{ n = 5, epsilon = 0.5, delta = 0.1, alpha = 0.05 }}
        given {{ labeled = 600 }}
        evidence second = betting(50, alpha / 2)
        evidence first = betting(50, alpha / 2)
        repeat 50 {{ {trial} first }}
        if not first.refutes {{ repeat 50 {{ {trial} second }} }}
        certify when first.rejects or second.rejects
    """
    result = bbdsl.parse(script).run(jumper(5, 0), *table(600))
    assert (result.evidence.variable.name, result.record.evidence["second"].count) == ("first", 50)
