"""Small changes to a script's text, of the kinds that an author might make by mistake."""

import re

# A kind of mutation, a pattern, and what may replace one match of it.
REPLACEMENTS = [
    ("slice bound", r"(?<=\[)([^\[\]:]+)(?=:)", [r"\1 + 1", r"\1 - 1", "0"]),
    ("slice bound", r"(?<=:)([^\[\]:]+)(?=\])", [r"\1 + 1", r"\1 - 1", "n"]),
    ("level", r"\balpha(?: / \d)?(?=\))", ["2 * alpha", "alpha", "alpha / 2", "1.5 * alpha", "0.9"]),
    ("number", r"(?<![\w.])\d+(?![\w.])", [r"(\g<0> + 1)", r"(\g<0> - 1)", r"(2 * \g<0>)", "0"]),
    ("number", r"\b0\.\d+", ["0.1", "0.5", "1.0"]),
    ("size", r"(?<![\w.])n\b(?! =)", ["(n + 1)", "(n - 1)", "(2 * n)"]),
    ("threshold", r"> epsilon", ["> 2 * epsilon", "> epsilon / 2", ">= epsilon", "< epsilon"]),
    ("operator", r" (?:<=|>=|==|<|>) ", [" < ", " <= ", " > ", " >= ", " == ", " != "]),
    ("operator", r" [-+*/] ", [" + ", " - ", " * ", " / "]),
    ("operator", r" \+= ", [" = "]),
    ("operator", r" (?:and|or) ", [" and ", " or ", " or not "]),
    ("function", r"\b(?:max|min|mean|sum)\(", ["max(", "min(", "mean(", "sum("]),
    ("function", r"\b(?:any|all)\(", ["any(", "all("]),
    ("function", r"\b(?:abs|drop|shuffle)\(", ["("]),
    (
        "function",
        r"\b(?:\w*binomial|\w*betting|hoeffding|empirical_bernstein|census)\(",
        [f"{kind}(" for kind in ("binomial", "betting", "randomized_binomial", "hoeffding", "census")],
    ),
    ("field", r"\.(?:rejects|decided)", [".rejects", ".decided", ".total > 0", ".count > 2"]),
    ("seed", r"fresh_seed\(\)", ["0.5", "uniform()", "fresh_seed() / 2", "min(fresh_seed(), fresh_seed())"]),
    ("seed", r"(?<=seed = )[\w.]+", ["fresh_seed()", "0.25", r"1 - \g<0>"]),
    (
        "rows",
        r"take\((\w+), ([^()]+)\)",
        [
            r"sample(\1, \2)",
            r"\1[0:\2]",
            r"bootstrap(\g<0>, \2)",
            r"shuffle(\g<0>)",
            r"take(\1, 1 + \2)[0:\2]",
            r"sample(take(\1, 1 + \2), \2)",
            r"take(unlabeled, \2)",
        ],
    ),
    (
        "rows",
        r"(?<=data = )\w+(?=,)|(?<=drop\()\w+(?=\))|(?<=shuffle\()\w+(?=\))",
        [
            r"shuffle(\g<0>)",
            r"bootstrap(\g<0>, len(\g<0>))",
            r"sort_by(\g<0>, labels(\g<0>))",
            r"filter(\g<0>, labels(\g<0>) < 5)",
            r"relabel(\g<0>, 0 * labels(\g<0>))",
        ],
    ),
    (
        "rows",
        r"drop\((\w+)\)",
        [r"\1[1:n]", r"\1[0:n - 1]", r"sample(\1, n - 1)", r"drop(\g<0>)", r"shuffle(\g<0>)"],
    ),
    (
        "points",
        r"(?<=eval = )\w+",
        ["point(0.5)", "take(labeled, 1)", r"\g<0>[0:1]", r"concat(\g<0>, \g<0>)"],
    ),
    ("points", r"(let (?:points|probe) = ).*", [r"\1rows[0:1]", r"\1point(0.5)", r"\1sample(rows, 1)"]),
    (
        "observation",
        r"(?<=observe ).*(?= into)",
        [
            r"(\g<0>) / 2",
            r"1 - (\g<0>)",
            r"(\g<0>)^2",
            r"(\g<0>) > 0.5",
            r"(\g<0>) > 0",
            r"min(1, 2 * (\g<0>))",
        ],
    ),
    ("decision", r"(?<=certify when ).*", [r"\g<0> or coin(0.2)", r"(\g<0>) and coin(0.5)", r"not (\g<0>)"]),
    ("change", r"\b(?:fresh|next)_change\(", ["fresh_change(", "next_change("]),
    ("change", r"\bchange_count\b", ["(change_count - 1)", "floor(change_count / 2)"]),
    (
        "change",
        r"\b(\w+)\.data\b",
        [
            r"drop(\g<0>)",
            r"shuffle(\g<0>)",
            r"\g<0>[1:len(\g<0>)]",
            "table",
            "drop(table)",
            "sample(table, n - 1)",
        ],
    ),
    ("change", r"\b\w+\.seed\b|\bown_seed\b", ["own_seed", "fresh_seed()", "0.5"]),
    ("claim", r"(?<=change = )[\w()]+", ["drop(1)", "drop(2)", "seed", "resample"]),
    ("claim", r"(?<=measure = )[\w().]+", ["absolute", "relative", "threshold(0.25)", "top(3)"]),
    (
        "points",
        r"(?<![\w.])holdout\b(?! =)",
        ["holdout[0:2]", "sample(holdout, 2)", "shuffle(holdout)", "table"],
    ),
    ("comparison", r"\b(unstable|distances)\((\w+), (\w+)\)", [r"\1(\3, \2)", r"\1(\3, \3)"]),
    ("comparison", r"\bdistances\((\w+), (\w+)\)", [r"\g<0>[0:1]", r"abs(\1.predictions - \2.predictions)"]),
    ("coin", r"\bcoin\((.*?)\)(?= into)", [r"coin((\1) / 2)", r"coin((\1)^2)", r"not coin(\1)"]),
    (
        "stake",
        r"(observe (.*) into \w+ stake) .*",
        [r"\1 (if \2 > 0 then 0 else 1.4)", r"\1 (1 - \2)", r"\1 9"],
    ),
    ("wealth", r"\b\w+\.wealth\b", [r"(2 * \g<0>)", r"max(\g<0>, 4)", r"\g<0>^2", r"(\g<0> + 1)"]),
    ("loop", r"repeat \w+ \{", ["repeat 30 {", "repeat {", "repeat 1 {"]),
    (
        "budget",
        r"(?m)^given .*",
        [rf"\g<0>\nbudget {{ {b} }}" for b in ("train = 33", "eval = 15", "train = 48")],
    ),
]
_BINDING = re.compile(r"\b(?:let|var|round|evidence|for) (\w+)")


def mutants_by_kind(source):
    """Every text that is one mutation away, well formed or not."""
    lines = [line for line in source.splitlines() if line.strip() and not line.lstrip().startswith("#")]
    found = {}
    for kind, changed in (*_replaced(lines), *_renamed(lines), *_rearranged(lines)):
        found.setdefault(kind, []).append("\n".join(changed) + "\n")
    return found


def _replaced(lines):
    for at, line in enumerate(lines):
        for kind, pattern, templates in REPLACEMENTS:
            if line.startswith(("claim", "given")) and kind not in ("budget", "claim"):
                continue
            for match in re.finditer(pattern, line):
                for new in map(match.expand, templates):
                    if new != match[0]:
                        yield kind, _put(lines, at, line[: match.start()] + new + line[match.end() :])


def _renamed(lines):
    for at, line in enumerate(lines):
        names = dict.fromkeys(_BINDING.findall("\n".join(lines[:at])))
        for match in re.finditer(r"(?<![\w.])\w+\b(?! [={])", line):
            for name in names if match[0] in names else ():
                if name != match[0]:
                    yield "other name", _put(lines, at, line[: match.start()] + name + line[match.end() :])


def _rearranged(lines):
    opened = []
    for at, line in enumerate(lines):
        text = line.strip()
        if text == "}" and opened:
            start = opened.pop()
            yield "sink", [*lines[: at - 1], line, lines[at - 1], *lines[at + 1 :]]
            yield "sink", [*lines[:at], *lines[at + 1 : at + 2], line, *lines[at + 2 :]]
            yield (
                "sink",
                _put([*lines[:start], *lines[start + 1 :]], start - 1, lines[start], lines[start - 1]),
            )
            yield "duplicate", _put(lines, at, line, *lines[start : at + 1])
        elif text.endswith("{"):
            opened.append(at)
        elif opened or text.startswith(("stop", "var", "let")):
            yield from _moved(lines, at, opened)


def _moved(lines, at, opened):
    line, rest = lines[at], [*lines[:at], *lines[at + 1 :]]
    yield "delete", rest
    yield "duplicate", _put(lines, at, line, line)
    for start in opened:
        yield "hoist", _put(rest, start, line, lines[start])
    for other in range(max(0, at - 3), at):
        yield "swap", _put(_put(lines, at, lines[other]), other, line)
    conditions = _conditions(lines[:at])
    for condition in conditions:
        yield "stop", _put(lines, at, f"stop when {condition}", line)
    if bound := re.match(r"\s*let (\w+) = (.*)", line):
        name, value = bound.groups()
        for condition in _conditions([line]):
            yield (
                "redraw",
                _put(lines, at, f"var {name} = {value}", f"if {condition} {{", f"{name} = {value}", "}"),
            )
        for start in opened:
            # Declared before the loop and only sometimes renewed, it carries over between trials.
            renewed = _put(lines, at, "if coin(0.3) {", f"{name} = {value}", "}")
            yield "carry", _put(renewed, start, f"var {name} = {value}", lines[start])
    elif not _BINDING.match(line.strip()):
        yield "duplicate", _put(lines, at, "repeat 3 {", line, "}")
        for condition in conditions:
            yield "conditional", _put(lines, at, f"if {condition} {{", line, "}")
            yield "conditional", _put(lines, at, f"if not ({condition}) {{", line, "}")


def _conditions(earlier):
    """Conditions on what is bound so far. The checker weeds out those of the wrong type."""
    text, found = "\n".join(earlier), ["coin(0.5)"]
    found += [f"{name}.total < 2" for name in re.findall(r"evidence (\w+)", text)]
    found += [f"abs({name}.predictions[0]) < 0.1" for name in re.findall(r"round (\w+)", text)]
    for name, value in re.findall(r"(?:let|var) (\w+) = (.*)", text):
        if "_change(" in value:
            found += [f"sum(labels({name}.data)) % 2 < 1", f"{name}.seed < 0.5"]
            continue
        holds_rows = re.search(r"take|shuffle|concat|:|\.data", value)
        found.append(f"max(labels({name})) > 5" if holds_rows else f"{name} < 0.5")
    return found


def _put(lines, at, *new):
    return [*lines[:at], *new, *lines[at + 1 :]]
