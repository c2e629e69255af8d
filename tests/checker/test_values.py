"""Every value is computed twice: folded by the checker, and from variables as in a run."""

import math
import random
import re
from fractions import Fraction

import numpy as np
import pytest

from bbdsl.checker.script import check_script
from bbdsl.prelude import BUILTINS, Effect
from bbdsl.syntax.parser import parse_script
from tests.checker.support import CLAIM, check, codes, final_values
from tests.generators import scripts

CASES = {
    "2 + 3": 5, "2 - 3.5": -1.5, "6 * 7": 42, "7 / 2": 3.5, "4 / 2": 2.0, "7 % 3": 1, "-7 % 3": 2,
    "7.5 % 2": 1.5, "2^10": 1024, "2^-2": 0.25, "4^0.5": 2.0, "-2^2": -4, "2^3^2": 512, "0^0": 1,
    "5 % inf": 5, "inf^0": 1,
    "10^30 + 1 - 10^30": 1, "1 - 2 - 3": -4, "12 / 2 / 3": 2.0, "1 + 2 * 3": 7, "1_000 + 1e3": 2000.0,
    "1e308 / 1e307": 10.0, "1 == 1.0": True, "1 != 1": False, "1 < 1": False, "1 <= 1": True, "2 > 1.5": True,
    "1 >= 2": False, "10^30 + 1 > 10^30": True, "inf > 10^400": True, '"a" == "a"': True,
    r'"a\"\\"': 'a"\\', "not 1 < 2": False, "1 > 2 and 1 / 0 > 0": False, "1 < 2 or 1 / 0 > 0": True,
    "1 < 2 or 1 < 2 and 1 > 2": True, "if 1 < 2 then 1 else 2.5": 1.0,
    "if 1 > 2 then 1 else if 2 > 1 then 2 else 3": 2, "[1, 2.5]": [1.0, 2.5], "[[], [1]]": [[], [1]],
    "[1, 2] + [3, 5]": [4, 7], "1 / [2, 4]": [0.5, 0.25], "[1, 3] > 2": [False, True], "-[1, 2]": [-1, -2],
    "not [1 < 2]": [False], "[5, 6, 7][1]": 6, "[5, 6, 7][1:2]": [6], "[5, 6, 7][:2]": [5, 6],
    "[5, 6, 7][3:]": [], "[i * i for i in range(4)]": [0, 1, 4, 9],
    "[[i + j for j in range(2)] for i in range(2)]": [[0, 1], [1, 2]], "len([4, 5])": 2, "sum([1, 2])": 3,
    "sum([1 < 2, 2 < 1, 0 < 1])": 2, "sum([0.5, 1])": 1.5, "mean([1, 2])": 1.5, "mean([1 < 2, 2 < 1])": 0.5,
    "min([3, 1, 2])": 1, "min(3, 2.5, 4)": 2.5, "max([3, 9, 2])": 9, "max(3, 2.5)": 3.0, "min(inf, 3)": 3,
    "abs(-3)": 3, "abs([-1.5, 2])": [1.5, 2.0], "floor(-1.5)": -2, "ceil(1.2)": 2, "sqrt(6.25)": 2.5,
    "log(10)": 2.302585092994046, "log(2^4096)": 4096 * 0.6931471805599453, "exp(1)": 2.718281828459045,
    "any([1 > 2, 2 > 1])": True, "any([])": False, "all([1 > 2, 2 > 1])": False, "all([])": True,
    "range(2, 5)": [2, 3, 4], "range(5, 0, -2)": [5, 3, 1], "append([1], 2.5)": [1.0, 2.5],
    "append([], 1)": [1], "concat([1], [2, 3])": [1, 2, 3], "grid([0, 1], [7])": [[0, 7], [1, 7]],
    "binomial_cdf(1, 4, 0.5)": 5 / 16, "binomial_cdf(0, 29, 0.1)": 0.9**29, "binomial_cdf(-1, 4, 0.5)": 0.0,
    "binomial_cdf(4, 4, 0.5)": 1.0, "len(drop(concat(point(1), point(2))))": 1,
}  # fmt: skip
ROWS = "rows_from([10, 20, 30], [1, 2, 3])"
ROW_CASES = {
    f"drop({ROWS})": ([10, 20], [1, 2]),
    f"{ROWS}[1]": ([20], [2]),
    f"concat({ROWS}[2:], {ROWS}[:1])": ([30, 10], [3, 1]),
    f"filter({ROWS}, [true, false, true])": ([10, 30], [1, 3]),
    f"sort_by({ROWS}, [2, 1, 1])": ([20, 30, 10], [2, 3, 1]),
    "relabel(point(5), [6])": ([5], [6]),
}


def folded(text):
    checked = check(f"param value = {text}")
    assert not checked.diagnostics
    return checked.values["value"]


def at_run_time(text):
    variables = []

    def hide(number):
        variables.append(f"var v{len(variables)} = {number[0]}")
        return f"v{len(variables) - 1}"

    hidden = re.sub(r"\b\d[\w.]*", hide, text)
    return final_values("\n".join([*variables, f"var value = {hidden}"]))["value"]


def assert_same(found, expected):
    assert type(found) is type(expected)
    if isinstance(expected, list):
        for pair in zip(found, expected, strict=True):
            assert_same(*pair)
    else:
        assert found == (pytest.approx(expected, rel=1e-12) if isinstance(expected, float) else expected)


@pytest.mark.parametrize("text", CASES)
def test_value_and_type(text):
    assert_same(folded(text), CASES[text])
    assert_same(at_run_time(text), CASES[text])


@pytest.mark.parametrize("text", ROW_CASES)
def test_rows(text):
    rows = at_run_time(text)
    assert (rows.xs.tolist(), rows.ys.tolist()) == ROW_CASES[text]


def test_the_cases_cover_the_pure_built_ins_of_the_core():
    used = set(re.findall(r"(\w+)\(", " ".join([*CASES, *ROW_CASES])))
    pure = [each for each in BUILTINS.values() if each.is_function and each.effect == Effect.NONE]
    assert {each.name for each in pure if each.reserved} <= used


def test_random_arithmetic_agrees_with_python():
    generator = random.Random(0)

    def term(depth):
        inner = (
            f"({chain(depth - 1)})" if depth and generator.random() < 0.3 else str(generator.randint(1, 9))
        )
        return "-" * generator.randrange(2) + inner + generator.choice(["", "", "^2"])

    def chain(depth):
        steps = (
            generator.choice([f" + {term(depth)}", f" - {term(depth)}", f" * {term(depth)}", " % 7"])
            for _ in range(generator.choice([1, 3, 20 * (depth == 2)]))
        )
        return term(depth) + "".join(steps)

    for _ in range(40):
        text = chain(2)
        assert folded(text) == at_run_time(text) == eval(text.replace("^", "**")), text


def test_constants_are_exact_so_that_levels_add_up():
    program = check(
        "evidence a = binomial(9, alpha / 5)\nevidence b = betting(9, 4 * alpha / 5)", {"alpha": 0.021}
    ).program
    assert program.evidence[1].level + program.evidence[2].level == program.claim.alpha == Fraction(21, 1000)
    assert folded("floor(0.3 / 0.1)") == 3


def test_a_var_widens_everywhere():
    values = final_values(
        "var a = 1\nvar b = 2\nvar xs = []\nvar first = a\n"
        "repeat 2 {\nxs = append(xs, b)\nb = a\na = a / 2\n}"
    )
    assert_same([values[name] for name in ("first", "a", "b", "xs")], [1.0, 0.25, 0.5, [2.0, 1.0]])


def test_inner_names_shadow_without_changing_the_outer():
    values = final_values("var a = 1\nvar b = 0\nfor i in [1, 2] {\nvar a = 10\na += i\nb += a\n}\nvar c = a")
    assert (values["b"], values["c"]) == (23, 1)


def test_functions_see_the_header_and_may_be_their_own_arguments():
    values = final_values(
        "param k = 10\nfn f(a, b) = a * k - b\nfn g(k) = f(k, 1)\nvar one = 1\n"
        "var a = f(f(one, 2), f(3, one))\nvar b = f(0.5, one)\nvar c = f([one], 1)\nvar d = g(one)"
    )
    assert_same([values[name] for name in "abcd"], [51, 4.0, [9], 9])


@pytest.mark.parametrize("length", [3, 16, 17, 40])
def test_a_chain_takes_the_first_branch_that_holds_and_looks_no_further(length):
    # A condition past the first that holds would index out of range.
    conditions = [f"k == range(k + 1)[{position}]" for position in range(length)]
    statement = " else ".join(
        f"if {test} {{\nout = append(out, {i})\n}}" for i, test in enumerate(conditions)
    )
    expression = " else ".join(f"if {test} then {i}" for i, test in enumerate(conditions))
    values = final_values(
        f"var out = []\nfor k in range({length + 2}) {{\n{statement} else {{\nout = append(out, -1)\n}}\n}}\n"
        f"var picked = [{expression} else -1 for k in range(len(out))]"
    )
    assert values["out"] == values["picked"] == [*range(length), -1, -1]


def test_what_depends_on_an_override_follows_it():
    body = "budget { train = 2 * n }\nparam k = floor(given.labeled / (n + 1))\n"
    body += "evidence f = betting(k, alpha / 2)"
    program = check(body, {"n": 99, "given.labeled": "10 * (n + 1)", "alpha": "1 / 30"}).program
    assert (program.resources.train, program.evidence[1].trials) == (198, 10)
    assert program.evidence[1].level == Fraction(1, 60)


@pytest.mark.parametrize(
    ("given", "expected"),
    [(np.int64(3), 3), ("1_000", 1000), ("2^70", 2**70), ("inf", math.inf), ("true", True), ("age", "age"),
     (np.array([1.5, 2]), [1.5, 2.0]), ((1, 2.5), [1.0, 2.5]), ("[1, 2]", [1, 2]), (Fraction(1, 4), 0.25)],
)  # fmt: skip
def test_override_values(given, expected):
    assert_same(check("param k", {"k": given}).values["k"], expected)


@pytest.mark.parametrize(
    ("given", "code"),
    [("ten", "E212"), ("1 / 0", "E212"), ("1\ncertify when true", "E212"), ("uniform()", "E212"),
     (None, "E212"),
     (math.nan, "E212"), ("9^9^9", "E212"), (0, "E207"), (2.5, "E203"), (True, "E203"), ([1], "E203"),
     pytest.param(10**40_000, "E212", id="huge")],
)  # fmt: skip
def test_bad_overrides(given, code):
    assert codes("", {"n": given}) == [code]


def test_defaults():
    resources = check(f"test t\n{CLAIM}\ngiven {{ labeled = 1e3 }}").program.resources
    assert (resources.labeled, resources.unlabeled, resources.models) == (1000, 0, "black_box")
    assert resources.train == resources.eval == resources.x_space == resources.y_space == math.inf


def test_generated_scripts_are_well_typed():
    checked = [check_script(parse_script(scripts.script(seed)), {}) for seed in range(60)]
    assert {found.code for each in checked for found in each.diagnostics} <= {"E102", "E207", "E211"}
    assert sum(each.program is not None for each in checked) > 30
