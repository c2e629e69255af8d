import pytest
from lark import Lark

from bbdsl import limits
from bbdsl.diagnostics.render import render
from bbdsl.syntax import nodes
from bbdsl.syntax.parser import grammar_text, parse_expression, parse_script


def bracketed(node):
    match node:
        case nodes.Chain():
            text = bracketed(node.operands[0])
            for operator, operand in zip(node.operators, node.operands[1:], strict=True):
                text = f"({text} {operator} {bracketed(operand)})"
            return text
        case nodes.Unary():
            return f"({node.operator} {bracketed(node.operand)})"
        case nodes.Conditional():
            return f"if({', '.join(map(bracketed, node.children()))})"
        case nodes.Attribute() | nodes.Index():
            return f"of({', '.join(map(bracketed, node.children()))})"
    return node.text


def test_the_grammar_has_no_conflicts(caplog):
    with caplog.at_level("DEBUG", logger="lark"):
        Lark(grammar_text(), start="script", parser="lalr", lexer="basic", debug=True)
    assert "conflict" not in caplog.text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a - b - c", "((a - b) - c)"),
        ("a + b * c % d", "(a + ((b * c) % d))"),
        ("-a^b", "(- (a ^ b))"),
        ("a^b^c", "(a ^ (b ^ c))"),
        ("a^-b * c", "((a ^ (- b)) * c)"),
        ("not a < b and c or d", "(((not (a < b)) and c) or d)"),
        ("-a.b[c]", "(- of(of(a, b), c))"),
        ("if a then b else c + d", "if(a, b, (c + d))"),
        ("if a then if b then c else d else e", "if(a, if(b, c, d), e)"),
        ("if a then b else if c then d else e", "if(a, c, b, d, e)"),
    ],
)
def test_precedence(text, expected):
    assert bracketed(parse_expression(text)) == expected


@pytest.mark.parametrize(
    ("source", "same_as"),
    [
        ("let x = f(1,\n  2, # two\n)", "let x = f(1, 2)"),
        ("let x = [\n1 +\n2]", "let x = [1 + 2]"),
        ("claim {\n n = 1\n\n alpha,\n}", "claim { n = 1, alpha }"),
        ("let x = f(round {\n data = a\n seed = b\n})", "let x = f(round { data = a, seed = b })"),
        ("if a\n{\n}\nelse\n{\n}", "if a {} else {}"),
        ("\ufefflet a = 1\r\nlet b = 2\r\n", "let a = 1\nlet b = 2"),
        ("let a = 1 # a line that ends as on an old Mac\rlet b = 2", "let a = 1\nlet b = 2"),
    ],
)
def test_line_breaks(source, same_as):
    script = parse_script(source)
    assert not script.diagnostics
    assert script.statements == parse_script(same_as).statements


def test_test_power_and_at_are_names_outside_their_statements():
    script = parse_script("test test\nvar test = power + at\ntest += 1\nexpect power >= power at 0.1")
    assert not script.diagnostics
    assert [type(node) for node in script.statements] == [
        nodes.Title,
        nodes.Binding,
        nodes.Assignment,
        nodes.Expect,
    ]


@pytest.mark.parametrize(
    ("source", "line", "column", "words"),
    [
        ("let x = a orb", 1, 11, "Expected an operator"),
        ("let x = 1 +\n2", 1, 12, "Expected a value"),
        ("let x = a && b", 1, 11, "Write `and`"),
        ("let x = 2 ** 3", 1, 12, "a ^ b"),
        ("let x = 1;", 1, 10, "Remove the `;`"),
        ("let x = 'a'", 1, 9, "double quotes"),
        ('let x = "a', 1, 9, "Close the string"),
        ("let x = a < b < c", 1, 15, "do not chain"),
        ("stop when x = 1", 1, 13, "write `==`"),
        ("let round = 1", 1, 5, "is a keyword"),
        ("let x = 1 + if a then b else c", 1, 13, "in brackets"),
        ("while x {\n}", 1, 7, "repeat"),
        ("repat 3 {\n}", 1, 7, "repeat COUNT"),
        ("observe x", 1, 10, "`into`"),
        ("let x = f(1\nlet y = 2", 1, 10, "never closed"),
        ("repeat 3 {\nlet y = 2", 1, 10, "never closed"),
        ("claim { n = 1\nparam k = 2", 1, 7, "never closed"),
        ("let x = 1\n}", 2, 1, "closes nothing"),
        ("let x = \x1b", 1, 9, "U+001B"),
        ("let x = 1 let y = 2", 1, 11, "the end of the line"),
    ],
)
def test_syntax_errors(source, line, column, words):
    first = parse_script(source).diagnostics[0]
    assert (first.code, first.line, first.column) == ("E101", line, column)
    assert words in first.message + first.hint


def test_every_error_is_reported_and_the_other_statements_are_kept():
    script = parse_script(
        "let a = \nlet b = 1\nrepeat 2 + {\n  let c = * 2\n  let d = 2\n}\nlet e = )\nlet f = 3"
    )
    assert [found.line for found in script.diagnostics] == [1, 3, 4, 7]
    bound = [
        node.name.text for top in script.statements for node in top.walk() if isinstance(node, nodes.Binding)
    ]
    assert sorted(bound) == ["b", "d", "f"]


def test_a_file_that_is_no_script_gets_only_so_many_errors():
    assert len(parse_script("a,b,c\n" * 1000).diagnostics) == limits.SYNTAX_ERRORS


def test_rendering_marks_the_place_and_cannot_steer_a_terminal():
    source = "let é = 1\r\nlet y = é ? 2 # \x1b[2J"
    lines = render(parse_script(source).diagnostics, source, "a.bbt").splitlines()
    assert lines[1:4] == [" --> a.bbt:2:11", "2 | let y = é ? 2 #  [2J", "  |           ^"]
