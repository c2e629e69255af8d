"""Random well-typed scripts, in an untidy layout with comments wherever one may stand."""

import random
import re
from contextlib import contextmanager

# In the templates, <type> is an expression, ~ a place where a line may break, and ; separates fields.
_PURE = {
    "int": [
        "(~<int> ~+ <int> ~- <int>~)", "(<int> * ~<int>)", "(<int> % <int>)", "(<int>)^2", "-(<int>)",
        "floor(~<real>~)", "ceil(<real>)", "abs(<int>)", "len(<reals>)", "len(<rows>)", "sum(<ints>)",
        "sum(<bools>)", "min(<int>, ~<int>,~)", "max(<ints>)", "(<ints>)[~0~]", "(<ints>)[<int>]",
    ],
    "real": [
        "<int>", "(<real> ~+ <real> ~* <real>)", "(<real> / <real>)", "(<real>)^-1", "(<real> % <real>)",
        "((<real>)^(<real>))", "sqrt(abs(<real>))", "log(<real>)", "exp(<real>)", "mean(<reals>)",
        "mean(<bools>)", "max(<real>, <real>)", "sum(<reals>)", "binomial_cdf(<int>, 10, 0.3)",
    ],
    "bool": [
        "(<real> ~< <real>)", "(<int> == <int>)", "(<real> >= ~<int>)", "(<bool> != <bool>)",
        "(<bool> ~and <bool> ~or <bool>)", "(not <bool>)", "any(<bools>)", "all(<bools>)", '("a#" == "é\\"")',
    ],
    "ints": [
        "[~<int>, ~<int>~]", "range(3)", "range(1, 7, 2)", "append(<ints>, <int>)", "concat(<ints>, [~])",
        "(<ints> + <int>)", "(<ints>)[:1]", "(<ints>)[1~:]", "(<ints>)[<int>:<int>]", "floor(<reals>)",
    ],
    "reals": ["<ints>", "[<real>, <int>,~]", "(<reals> / <real>)", "abs(<reals>)", "append([], <real>)"],
    "bools": ["(<reals> > <real>)", "[<bool>]", "(not <bools>)"],
    "rows": [
        "drop(<rows>)", "concat(<rows>, ~<rows>)", "(<rows>)[0:2]", "(<rows>)[<int>]",
        "relabel((<rows>)[0], [<real>])", "sort_by((<rows>)[:2], [<real>, <real>])",
        "filter((<rows>)[:2], [true, <bool>])",
    ],
    "points": ["<rows>", "point([<real>, 1])", "concat(<points>, <points>)"],
}  # fmt: skip
_BODY = {
    "int": ["e.count", "len((<round>).eval)"],
    "real": ["uniform()", "e.total", "(<round>).seed", "unstable(<round>, <round>)", "score(<rows>)"],
    "bool": ["coin(0.5)", "e.decided", "e.rejects"],
    "reals": ["labels(<rows>)", "column(<points>, 0)", "(<round>).predictions"],
    "rows": [
        "take(labeled, n)", "take(labeled, <int>)", "shuffle(<rows>)", "sample(<rows>, 2)",
        "bootstrap(<rows>, n)", "(<round>).data", "labeled[0:4]",
    ],
    "points": ["take(unlabeled, 1)"],
    "round": ["round {~data = <rows>; seed = fresh_seed(); eval = <points>; stop when <bool>~}"],
}  # fmt: skip
_LEAVES = {
    "int": ["0", "1", "2", "3", "1_0", "n", "1", "2"],
    "real": ["0.5", ".25", "2.", "1e-3", "delta", "epsilon"],
    "bool": ["true", "false", "false"],
    "ints": ["[1, 2, 3]", "[~0, ~4~]"],
    "reals": ["[0.5, 1.5]"],
    "bools": ["[true, false]"],
    "rows": ["rows_from([[0, 1], [1, 0], [2, 2]], [0, 1, 2])"],
    "points": ["point([0.5, 2])"],
    "round": ["round { data = take(labeled, 3); seed = 0.5; eval = point([0, 0]) }"],
}
_EXTREMES = {"int": ["inf", "-inf", "2^4096", "-1"], "real": ["1e308", "0.1^400", "-0.0", "log(0)"]}
# A test that can never certify is not run, so most of these toss a coin.
_DECISIONS = [
    "e.rejects",
    "e.rejects and <bool>",
    "coin(alpha)",
    "e.rejects or coin(0.1)",
    "<bool> or coin(0.1)",
]
_TRIAL = [
    "let rows = take(labeled, n)",
    "let probe = take(labeled, 1)",
    "let xi = fresh_seed()",
    "round full {~data = rows; seed = xi; eval = probe~}",
    "round reduced { data = drop(rows); seed = xi; eval = probe }",
    "observe unstable(full, reduced) into e",
]
_TRIAL_NAMES = [("rows", "rows"), ("probe", "rows"), ("xi", "real"), ("full", "round"), ("reduced", "round")]
# What a run of a generated script needs, besides a table with two numeric columns.
EXTERNS = {"score": lambda rows: 0.25}


def script(seed):
    return Generator(random.Random(seed)).script()


class Generator:
    """A script may still have no value somewhere (E211), be out of range (E207) or pass a limit (E102)."""

    def __init__(self, source):
        self.random = source
        self.names, self.functions = [], []
        self.count = 0
        self.in_body = False

    def script(self):
        lines = [
            "test generated",
            "claim {~n = 4; epsilon = 0.5; delta = 0.3; alpha = 0.2~}",
            "given { labeled = 200; unlabeled = 20 }",
            self.random.choice(["budget { train = 400; eval = 100 }", "budget {~}", ""]),
            f"evidence e = {self.random.choice(['binomial', 'randomized_binomial', 'betting'])}(~8, ~alpha~)",
            "extern score(~of: rows~) -> real",
            self.random.choice(["expect power >= (0~) at 0.1", ""]),
        ]
        lines += [self.declaration() for _ in range(self.random.randrange(4))]
        lines += [self.binding("var") for _ in range(self.random.randrange(3))]
        decision = self.fill(self.random.choice(_DECISIONS), 2)
        self.in_body = True
        lines += [self.statement(2) for _ in range(self.random.randrange(1, 5))]
        return self.untidy("\n".join([*lines, f"certify when {decision}"]))

    def name(self):
        self.count += 1
        return self.random.choice(["v", "größe", "a_rather_long_name_", "at", "𝜀"]) + str(self.count)

    @contextmanager
    def scope(self, *names):
        before = self.names
        self.names = before + [(name, type_, False) for name, type_ in names]
        yield
        self.names = before

    def fill(self, template, depth):
        return re.sub(r"<([a-z]+)>", lambda found: self.expression(found[1], depth), template)

    def expression(self, type_, depth):
        choose, roll = self.random.choice, self.random.random()
        if depth <= 0 or roll < 0.3:
            named = [name for name, its_type, _ in self.names if its_type == type_]
            if type_ in _EXTREMES and self.random.random() > 0.97:
                return f"({choose(_EXTREMES[type_])})"
            return choose(named if named and self.random.random() < 0.7 else _LEAVES[type_])
        if roll < 0.38:
            cases = f"if <bool> ~then <{type_}> ~else " * choose([1, 1, 1, 2, 18])
            return self.fill(f"({cases}<{type_}>)", 0 if len(cases) > 200 else depth - 1)
        if roll < 0.5 and type_ in ("ints", "reals", "bools"):
            source, name = self.expression("ints", depth - 1), self.name()
            with self.scope((name, "int")):
                return f"[~{self.expression(type_[:-1], depth - 1)} ~for {name} in ~{source}~]"
        templates = _PURE.get(type_, []) + (_BODY.get(type_, []) * 2 if self.in_body else [])
        templates += [call for call, result in self.functions if result == type_]
        return self.fill(choose(templates), depth - 1)

    def declaration(self):
        name, type_ = self.name(), self.random.choice(["int", "real", "bool", "reals"])
        if self.random.random() < 0.5:
            text = f"param {name} = {self.expression(type_, 2)}"
            self.names.append((name, type_, False))
            return text
        with self.scope(("a", "int"), ("b", "reals")):
            text = f"fn {name}(~a: int, ~b~) = {self.expression(type_, 2)}"
        self.functions.append((f"{name}(<int>, ~<reals>)", type_))
        return text

    def binding(self, keyword):
        type_ = self.random.choice([each for each in _LEAVES if self.in_body or each != "round"])
        name, value = self.name(), self.expression(type_, 3)
        self.names.append((name, type_, keyword == "var"))
        return f"{keyword} {name} = {value}"

    def block(self, depth, *names):
        with self.scope(*names):
            lines = [self.statement(depth - 1) for _ in range(self.random.randrange(3))]
        return "{~" + "\n".join(lines) + "~}"

    def trial(self):
        lines = []
        with self.scope():
            for position, line in enumerate(_TRIAL):
                lines += [self.statement(0), line] if self.random.random() < 0.2 else [line]
                self.names += [(*name, False) for name in _TRIAL_NAMES[position : position + 1]]
        return "repeat 8 {\n" + "\n".join(lines) + "\n}"

    def statement(self, depth):
        kind = self.random.randrange(11 if depth > 0 else 6)
        mutable = [(name, type_) for name, type_, is_var in self.names if is_var]
        if kind in (0, 1) and mutable:
            name, type_ = self.random.choice(mutable)
            return self.fill(f"{name} {'+=' if kind and type_ in ('int', 'real') else '='} <{type_}>", 2)
        if kind == 2:
            return self.fill(self.random.choice(["stop when <bool>", "observe <bool> into e"]), 2)
        if kind < 6:
            return self.binding(self.random.choice(["let", "var"]))
        if kind == 6:
            return self.fill("repeat min(<int>, 3) ", 1) + self.block(depth)
        if kind == 7:
            name = self.name()
            return self.fill(f"for {name} in <ints> ", 1) + self.block(depth, (name, "int"))
        if kind == 8:
            count = self.random.choice([1, 1, 2, 18])
            cases = [self.fill("if <bool> ", 1) + self.block(depth if count < 3 else 0) for _ in range(count)]
            return " ~else ".join(cases + [self.block(depth)] * self.random.randrange(2))
        return self.trial()

    def untidy(self, text):
        mess = self.random.choice([0, 0.05, 0.5])

        def replace(found):
            mark, rough = found[0], self.random.random() < mess
            if not rough:
                return {"~": "", ";": ","}.get(mark, mark)
            self.count += 1
            comment = f"# note {self.count} }}é"
            breaks = ["\n", "\n\n\n", f" {comment}\n", f"\n{comment}\n\n", f"{comment}\n\t{comment}  \r\n"]
            return self.random.choice(["  ", "\t"] if mark == " " else breaks)

        return re.sub(r"[~;\n ]", replace, f"\n{text}\n")
