import runpy
from pathlib import Path

import pytest

import bbdsl
from tests.api.support import jumper, least_squares, table

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.mark.parametrize("name", ["binomial", "sequential", "adaptive", "transparent"])
def test_a_valid_example_tells_stable_from_unstable(name):
    test, data = bbdsl.load(EXAMPLES / f"{name}.bbt"), table(25_000)
    assert test.check().diagnostics == ()
    assert test.run(least_squares, *data).certified
    assert not test.run(jumper(100, 0.5), *data).certified


def test_the_bootstrap_example_is_diagnosed():
    analysis = bbdsl.load(EXAMPLES / "invalid_bootstrap.bbt").check()
    assert not analysis and bbdsl.load("std:binomial", n=50, epsilon=0.5).check()
    assert analysis.validity == "unproved"
    assert "bootstrap(table, n)" in repr(analysis)


def test_the_embedding_example_certifies(capsys):
    runpy.run_path(str(EXAMPLES / "embedding.py"), run_name="__main__")
    assert "\nCertified: " in capsys.readouterr().out
