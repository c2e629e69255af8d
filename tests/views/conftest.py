from functools import cache

import pytest

import bbdsl
from tests.api.support import jumper, least_squares, mean, table
from tests.views.support import EXAMPLES, fails_at_times, labeller

X, y = table(1_500)
CLAIM = {"n": 20, "delta": 0.2}
OWN_RULE = """test own
claim { n = 9, epsilon = 50, delta = 0.2, alpha = 0.05 }
given { labeled = 200 }
var steady = 0
repeat 14 {
    let rows = take(labeled, n)
    let probe = take(labeled, 1)
    let xi = fresh_seed()
    round full { data = rows, seed = xi, eval = probe }
    round reduced { data = drop(rows), seed = xi, eval = probe }
    if unstable(full, reduced) == 0 { steady += 1 }
}
certify when steady == 14
"""


def run_example(name, **more):
    return bbdsl.load(EXAMPLES / f"{name}.bbt", n=8, epsilon=50).run(least_squares, X, y, **more)


RUNS = {
    "certified": lambda: bbdsl.certify(least_squares, X, y, epsilon=0.5, **CLAIM),
    "found": lambda: bbdsl.certify(least_squares, X, y, **CLAIM, values={"pairs": 2}),
    "none found": lambda: bbdsl.certify(fails_at_times, X, y, **CLAIM, failures="moved", values={"pairs": 1}),
    "unstable": lambda: bbdsl.certify(jumper(20, 0.9), X, y, epsilon=0.5, **CLAIM),
    "undecided": lambda: bbdsl.load("std:binomial", epsilon=0.5, **CLAIM).run(jumper(20, 0.2), X, y),
    "still": lambda: bbdsl.load("std:kim_barber", epsilon=0, **CLAIM).run(jumper(20, 0), X, y),
    "labels": lambda: bbdsl.certify(labeller, X, y > 0, **CLAIM, output="labels"),
    "unproved": lambda: run_example("invalid_bootstrap", allow_unproved=True),
    "own rule": lambda: bbdsl.parse(OWN_RULE).run(least_squares, X, y),
    "exhaustive": lambda: bbdsl.load("std:exhaustive", n=2, epsilon=1, delta=0.5).run(
        mean, (X[:50, :1] > 0).astype(int), (y[:50] > 0).astype(int)
    ),
    "sequential": lambda: run_example("sequential"),
}


@pytest.fixture(scope="session")
def run():
    return cache(lambda name: RUNS[name]())


@pytest.fixture(scope="session")
def report(run, tmp_path_factory):
    @cache
    def path(name):
        found = tmp_path_factory.mktemp("reports") / "report.html"
        run(name).report(found)
        return found

    return path
