import re
from pathlib import Path

import pytest

from bbdsl.errors import ScriptError
from bbdsl.syntax.formatter import format_script
from bbdsl.syntax.parser import parse_script
from tests.generators import scripts

ROOT = Path(__file__).parents[2]
SHIPPED = sorted([*ROOT.glob("bbdsl/**/*.bbt"), *ROOT.glob("examples/**/*.bbt")])


def tidy(text):
    return format_script(parse_script(text))


def comments_in(text):
    return re.findall(r"# note \d+ }é", text)


@pytest.mark.parametrize("first", range(0, 120, 40))
@pytest.mark.slow
def test_generated_scripts_keep_their_tree_and_comments_and_then_stay_put(first):
    for seed in range(first, first + 40):
        source = scripts.script(seed)
        once = tidy(source)
        assert parse_script(once).statements == parse_script(source).statements, seed
        assert comments_in(once) == comments_in(source), seed
        assert tidy(once) == once, seed
        assert not re.search(r"[ \t\r]\n|\n\n\n", once), seed


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("let   x=-a^ 2+f( 1,2, )[ 0 : k ].b", "let x = -a^2 + f(1, 2)[0:k].b"),
        ("claim{n\n epsilon=1,}", "claim { n, epsilon = 1 }"),
        ("\n\nrepeat{\n\n\n}\n\n\n\nbudget{\n}\n\n", "repeat {}\n\nbudget {}"),
        ("if a{x=1}\nelse if b{}else{x+=2}", "if a {\n    x = 1\n} else if b {} else {\n    x += 2\n}"),
        ("extern f(a:list[ int ])->real", "extern f(a: list[int]) -> real"),
        ("repeat 2 { # why\n#first\n\n\nx=1#beside\n  #last\n}",
         "repeat 2 {  # why\n    #first\n\n    x = 1  #beside\n    #last\n}"),
        ("claim { n = 1, # rows\n alpha }", "claim {\n    n = 1  # rows\n    alpha\n}"),
        ("let x = (a # one\n + b)", "let x = (\n    a  # one\n    + b\n)"),
        ("let x = xs[ # first\n 0]", "let x = xs[0]  # first"),
        ('let s = "a  # b"', 'let s = "a  # b"'),
        ("# only a comment", "# only a comment"),
    ],
)  # fmt: skip
def test_layout(source, expected):
    assert tidy(source) == expected + "\n"


def test_long_lines_break_inside_brackets():
    a, b = "a" * 55, "b" * 55
    assert tidy(f"let x = f({a}, {b})") == f"let x = f(\n    {a},\n    {b}\n)\n"
    assert tidy(f"let x = if c then {a} else {b}") == f"let x = if c then {a}\n    else {b}\n"
    assert tidy(f"let x = {a} + {b}") == f"let x = {a} + {b}\n"
    table = tidy(f"let x = {list(range(100))}").splitlines()
    assert len(table) == 6
    assert max(map(len, table)) <= 110


def test_a_script_with_a_syntax_error_is_refused():
    with pytest.raises(ScriptError, match="syntax errors"):
        tidy("let x = ")


def test_a_printer_fault_cannot_reach_the_file(monkeypatch):
    monkeypatch.setattr("bbdsl.syntax.formatter.fit", lambda text, width: "let x = 1")
    for source in ("let x = 2", "let x = 1 # kept", "var x = 1"):
        with pytest.raises(ScriptError, match="would change"):
            tidy(source)


@pytest.mark.parametrize("path", SHIPPED, ids=lambda path: path.name)
def test_shipped_scripts_are_formatted(path):
    source = path.read_text(encoding="utf-8")
    assert tidy(source) == source


def test_a_stake_is_a_keyword_only_after_the_evidence():
    source = "observe   stake into stake   stake   stake+1\nobserve z into e\nstake=2\n"
    expected = "observe stake into stake stake stake + 1\nobserve z into e\nstake = 2\n"
    assert format_script(parse_script(source)) == expected
