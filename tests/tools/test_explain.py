from pathlib import Path

import pytest

import bbdsl
from bbdsl.diagnostics import Code
from bbdsl.diagnostics.explanations import explanation
from docs import generate
from tests.tools.support import bbdsl_command


def analyse(example):
    return bbdsl.parse(example.script, example.values).check()


@pytest.mark.parametrize("code", Code)
def test_the_wrong_example_has_the_code_and_the_right_one_is_proved(code):
    found = explanation(code)
    assert code in [each.code for each in analyse(found.wrong).diagnostics]
    right = analyse(found.right)
    assert right.diagnostics == ()
    assert right.proved
    assert found.wrong.excerpt != found.right.excerpt


def test_the_command():
    shown = bbdsl_command("explain", "e302").stdout
    assert shown.index("Wrong") < shown.index("let xi = 0.5") < shown.index("Right")
    assert bbdsl_command("explain", "E302", "--script", "wrong").stdout == explanation(Code.SEED).wrong.script
    assert len(bbdsl_command("explain").stdout.splitlines()) == len(Code)
    assert bbdsl_command("explain", "E999").exit_code == 2


@pytest.mark.parametrize("page", generate.PAGES)
def test_the_generated_pages_are_current(page):
    written = Path(generate.__file__).with_name(page).read_text(encoding="utf-8")
    assert written == generate.PAGES[page](), "Run: python docs/generate.py"
