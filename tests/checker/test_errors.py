"""Each script has one mistake, and » marks where it must be reported."""

import pytest

from bbdsl.checker.script import check_script
from bbdsl.syntax.parser import parse_script
from tests.checker.support import CLAIM, HEAD, ROUND, check, codes, whole

CLAIMED = f"test t\n{CLAIM}\n"
GIVEN = "given { labeled = 10 }"


def claim(old, new):
    return HEAD.replace(old, new)


MISTAKES = {
    "E103": [
        "»test again\ncertify when true".replace("»", "let a = 1\n»"),
        "»certify when true\nlet a = 1",
        "repeat 2 {\n»certify when true\n}\ncertify when true",
        "if true {\n»param k = 1\n}",
        "repeat 1 {\n»budget { train = 1 }\n}",
    ],
    "E201": [
        "let a = »b",
        "let a = »a",
        "let a = »lenght([1])",
        "if true {\nlet a = 1\n}\nlet b = »a",
        "for i in [1] {}\nlet b = »i",
        "let a = [i for i in [1]]\nlet b = »i",
        "»a = 1",
        "observe true into »f",
        "fn f(a) = »f(a)",
        "fn f(a) = »g(a)\nfn g(a) = a",
        "fn unused(a) = »b",
        "param a = »b\nparam b = 1",
        "evidence f = »binomal(1, alpha)",
        "extern f(a: »float) -> real",
        "extern f() -> »list",
        f"{CLAIMED}param k = »given.labeled\n{GIVEN}",
    ],
    "E202": [
        "let a = 1\nlet »a = 2",
        "param a = 1\nvar »a = 2",
        "let »e = 1",
        "if true {\nlet »n = 1\n}",
        "for »alpha in [1] {}",
        "let a = [1 for »delta in [1]]",
        "fn f(»epsilon) = 1",
        "fn f(a, »a) = 1",
        "param »n = 3",
        "let »sum = 1",
        "fn »max(a) = a",
        "let »labeled = 1",
        "let »inf = 1",
        "»given { labeled = 5 }",
        "budget { train = 1, »train = 2 }",
        ROUND.replace("seed", "stop when true, »stop when false, seed", 1),
    ],
    "E203": [
        "let a = 1 + »true",
        'let a = »"a" + "b"',
        "let a = »[[1]] + 1",
        "let a = not »1",
        "let a = true and »1",
        "let a = »[true] or true",
        "let a = if »1 then 2 else 3",
        "let a = if true then 2 else »false",
        'let a = [1, »"a"]',
        "let a = [1][»0.0]",
        "let a = »1[0]",
        "let a = range(»4 / 2)",
        "let a = »sqrt(1, 2)",
        "let a = »sqrt",
        "let a = »given",
        "let a = 1\nlet b = »a(1)",
        "fn f(a) = a\nlet b = »f",
        "fn f(a) = a\nlet b = »f(1, 2)",
        "fn f(a: int) = a\nlet b = f(»0.5)",
        "fn f(a) = »a + 1\nlet b = f(true)",
        "extern f(a: rows) -> int\nlet b = f(»take(unlabeled, 1))",
        "extern f(»a) -> int",
        "let a = labels(»take(unlabeled, 1))",
        "let a = »take(drop(labeled), 1)",
        "let a = take(labeled, »n / 2)",
        "let a = unstable(»1, 2)",
        "repeat »2.5 {}",
        "for a in »3 {}",
        "for a in »labeled {}",
        "if »1 {}",
        "if true {} else if »e {}",
        "stop when »[true]",
        "certify when »e",
        "var a = 1\na = »true",
        "var a = true\n»a += 1",
        "var k = 0\nlet a = [1][»k]\nk += 0.5",
        "var a = []\na = »[a]",
        "observe »[1] into e",
        "observe 1 into »n",
        "let f = e\nobserve 1 into »f",
        "fn f(a) = a\nobserve 1 into »f",
        "extern f() -> int\nobserve 1 into »f",
        "»evidence f = binomial(1)",
        "evidence f = binomial(»1.5, alpha)",
        claim("n = 20", "n = »2.5"),
        ROUND.replace("take(labeled, n)", "»take(unlabeled, n)"),
    ],
    "E204": [
        "let a = e.»rejected",
        "let a = e.»log_wealth",
        "let a = n.»count",
        f"{CLAIMED}{GIVEN}\nfn f(of) = of.»log_wealth\nevidence a = betting(9, alpha)\nlet x = f(a)\n"
        "evidence b = binomial(9, alpha)\nlet y = f(b)",
        "let a = »given.rows",
        f"{ROUND}\nlet a = r.»rejects",
        "budget { »fits = 1 }",
        "budget { »stop when true }",
        claim("alpha = 0.05", "»aplha = 0.05"),
        "»round r { data = labeled, seed = 0 }",
        "round r { data = labeled, »seed, eval = labeled }",
    ],
    "E205": ["let a = 1\n»a = 2", "»n += 1", "param a = 1\n»a = 2", "for i in [1] {\n»i = 2\n}", "»e = e"],
    "E206": ["param »k", claim("n = 20", "»n"), f"{CLAIMED}given {{ »labeled }}"],
    "E207": [
        claim("n = 20", "n = »0"),
        claim("n = 20", "n = »inf"),
        claim("epsilon = 0.5", "epsilon = »-0.1"),
        claim("delta = 0.1", "delta = »1"),
        claim("delta = 0.1", "delta = »-0.1^400"),
        claim("alpha = 0.05", "alpha = »0"),
        claim("alpha = 0.05", "alpha = »1"),
        claim("4_000", "»-1"),
        claim("4_000", "1, models = »glass"),
        claim("4_000", "1, x_space = »0"),
        claim("4_000", "1, x_space = »[1, 1]"),
        claim("4_000", "1, y_space = »[]"),
        "budget { train = »-1 }",
        "evidence f = betting(»0, alpha)",
        "evidence f = betting(1, »1)",
        "expect power >= »80 at 0.05",
        "repeat »-1 {}",
        "let a = take(labeled, »inf)",
        "observe »2 into e",
        ROUND.replace("fresh_seed()", "»42"),
    ],
    "E208": [
        "param a = »uniform()",
        "param a = »take(labeled, 1)",
        "param a = »e.count",
        "param a = »mean(labels(labeled))",
        "extern f() -> int\nparam a = »f()",
        "fn f() = »coin(0.5)",
        "fn f(rows) = »shuffle(rows)",
        "certify when »uniform() < alpha",
        "certify when len(»take(labeled, 1)) > 0",
        "certify when »round { data = labeled, seed = 0, eval = labeled }.seed > 0",
    ],
    "E209": [f"{ROUND}\nlet a = »r.model", f"fn f(a) = »a.model\n{ROUND}\nlet b = f(r)"],
    "E210": [
        "let a = 1\nparam b = »a",
        "var a = 1\nfn f() = »a",
        "let a = take(labeled, 1)\ncertify when len(»a) > 0",
        "stop when e.decided\nlet a = true\ncertify when »a",
        "if false {\nstop when true\n}\nvar a = true\ncertify when »a",
        f"repeat 2 {{\n{ROUND}\n}}\nlet a = true\ncertify when »a",
        "let a = [take(labeled, 1) for i in [1]]\nlet b = true\ncertify when »b",
    ],
    "E211": [
        "let a = »1 / 0",
        "let a = »1 % 0",
        "let a = »0^-1",
        "let a = »(-8)^0.5",
        "let a = »sqrt(-1)",
        "let a = »inf - inf",
        "let a = »[1, 2][2]",
        "let a = »[1, 2][-1]",
        "let a = »[1, 2][1:3]",
        "let a = »[1, 2][2:1]",
        "let a = »[1, 2] + [1]",
        "let a = »mean([])",
        "let a = »range(1, 5, 0)",
        "let a = true and »1 / 0 > 0",
        "fn f(a) = »1 / a\nlet b = f(0)",
    ],
    "E102": ["let a = »1e999", "let a = »sqrt(2) / 0.1^400"],
}


@pytest.mark.parametrize(("code", "body"), [(code, body) for code in MISTAKES for body in MISTAKES[code]])
def test_one_mistake_is_reported_once_at_its_place(code, body):
    before = whole(body).partition("»")[0].split("\n")
    checked = check(body.replace("»", ""))
    found = [(each.code, each.line, each.column) for each in checked.diagnostics]
    assert found == [(code, len(before), len(before[-1]) + 1)]
    assert checked.diagnostics[0].hint
    assert checked.program is None


@pytest.mark.parametrize(
    "body",
    [
        "var a = 0\nlet b = coin(0.5)\nlet rows = take(labeled, 1)\na = 1\ncertify when b and a == 1",
        "stop when true\nparam late = true\ncertify when late",
        "let a = 1\nif true {\nlet a = true\nstop when a\n}",
        "let grid = 1\nlet pool = 2\nlet negate = 3\nlet total = grid + pool + negate",
        "let a = false and 1 / 0 > 0\nlet b = if true then 1 else [1][5]",
        "if n < 0 {\nlet a = 1 / 0\n}",
        f"{ROUND}\nlet a = labels(r.eval)",
        f"var rounds = []\n{ROUND}\nrounds = append(rounds, r)\nlet a = rounds[0].predictions",
        "var rows = take(labeled, 1)\nrows = take(unlabeled, 1)",
        'let a = point([1, "a", true])',
        "certify when coin(alpha / 2) or coin(alpha / 2)",
        f"test t\nfn of(a) = a.model\n{CLAIM}\ngiven {{ labeled = 1, models = transparent }}\n"
        "round r { data = labeled, seed = 0 }\nlet a = predict(of(r), labeled)",
    ],
)
def test_scripts_without_a_mistake(body):
    assert codes(body) == []


def test_each_missing_part_is_named():
    messages = " ".join(found.message for found in check_script(parse_script(""), {}).diagnostics)
    assert all(words in messages for words in ("test NAME", "no claim", "no decision"))
    assert check(f"test t\nclaim {{ delta = 0.1, alpha = 0.05 }}\n{GIVEN}").missing == ("n", "epsilon")
    assert codes(f"test t\nclaim {{ delta = 0.1, alpha = 0.05 }}\n{GIVEN}") == ["E206", "E206"]


def test_a_syntax_error_hides_no_later_mistake_and_causes_none():
    assert codes("let a = 1 +\nlet b = a + 1\nrepeat 2 + {\nlet c = true + 1\n}") == ["E101", "E101", "E203"]


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("let a = labelled", "`labeled`"),
        ("let a = train", "`budget.train`"),
        ("fn f(a) = f(a)", "cannot call itself"),
        ("repeat n / 2 {}", "floor"),
        ("stop when [true]", "`any`"),
    ],
)
def test_hints(body, words):
    assert words in check(body).diagnostics[0].hint


def test_an_error_in_a_function_points_at_the_call_too():
    (found,) = check("fn f(a) = a + 1\nlet b = f(1)\nlet c = f(true)").diagnostics
    assert (found.line, found.related[0].span.line) == (5, 7)
