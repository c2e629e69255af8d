"""Scripts built from one header and one usual trial, so that each test shows only what it is about."""

from pathlib import Path

import bbdsl
from bbdsl.proof.prove import prove

HEADER = """test example
claim { n = 5, epsilon = 0.5, delta = 0.2, alpha = 0.1 }
given { labeled = 5_000, unlabeled = 1_000, models = transparent }
"""
TABLE_HEADER = """test example
claim { scope = table, change = drop_group, n = 100, epsilon = 0.5, delta = 0.2, alpha = 0.1 }
given { holdout = 20, groups = 10 }
"""
TABLE_WORDS = {
    "FULL": "round full { data = table, seed = own_seed, eval = holdout }",
    "PART": "round full { data = table[1:], seed = own_seed, eval = holdout }",
    "MOVED": "unstable(full, refit)",
    "DS": "let ds = distances(full, refit)",
}
DRAW = "let rows = take(labeled, n)\nlet probe = take(labeled, 1)\nlet xi = fresh_seed()\n"
FIT = (
    "round full { data = rows, seed = xi, eval = probe }\n"
    "round reduced { data = drop(rows), seed = xi, eval = probe }\n"
)
WORDS = {
    "TRIAL": "DRAW\nFIT",
    "DRAW": DRAW,
    "FIT": FIT,
    "MOVED": "unstable(full, reduced)",
    "DISTANCE": "abs(full.predictions - reduced.predictions)",
    "BINOMIAL": "evidence e = binomial(40, alpha)",
    "BETTING": "evidence e = betting(40, alpha)",
}

# Valid tests by name, each in a style of its own.
VALID = dict(
    style.split("\n", 1) for style in Path(__file__).with_name("styles.txt").read_text().split("## ")[1:]
)


def expand(body):
    """A whole script. In the body, `;` breaks a line, and the decision is `e.rejects` unless one is given."""
    for word, text in WORDS.items():
        body = body.replace(word, text)
    decision = "" if "certify" in body else "\ncertify when e.rejects"
    return HEADER + body.replace(";", "\n") + decision + "\n"


def check(body, at=None, **values):
    return bbdsl.parse(expand(body)).with_values(values).check(at=at)


def codes(analysis):
    return {diagnostic.code.value for diagnostic in analysis.diagnostics}


def on_table(body):
    """The same for a claim about this table, whose rounds are `full` and `refit`."""
    for word, text in TABLE_WORDS.items():
        body = body.replace(word, text)
    return expand(body).replace(HEADER, TABLE_HEADER)


def proof_of(source, facts=frozenset(), **values):
    return prove(bbdsl.parse(source).with_values(values).program(), facts)


def faults(proof):
    return {flaw.fault for flaw in proof.flaws}
