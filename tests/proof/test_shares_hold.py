"""Whatever the prover accepts as an observation is, on actual predictions, at least the share that moved."""

import math
import os
import random

import pytest

import bbdsl
from bbdsl.checker.evaluator import Evaluator, Meter
from bbdsl.proof.prove import prove

EPSILON, POINTS = 0.3, 3
SOURCE = """test t
claim { scope = table, n = 9, epsilon = 0.3, delta = 0.1, alpha = 0.05 }
given { holdout = 3 }
evidence e = betting(9, alpha)
round full { data = table, seed = own_seed, eval = holdout }
let c = fresh_change(full)
round refit { data = c.data, seed = c.seed, eval = holdout }
observe min(1, %s) into e
certify when e.rejects
"""
# N is a number, L a list with an item for each point, B a bool, M a list of bools, K a constant, I an index.
FORMS = {
    "N": "max(L)|max(L)|sum(L)|mean(L)|mean(L)|min(L)|L[I]|mean(M)|mean(M)|sum(M)/3|(N+N)|(N-N)|(N*N)|(N/K)|"
    "(N/epsilon)|(N*K)|(N^2)|(N^K)|(1-N)|min(N,N)|max(N,N)|abs(N)|sqrt(N)|exp(N)|log(1+N)|(1.0*ceil(N))|"
    "(1.0*floor(N))|(if B then N else N)|(if B then 1.0 else N)|sum(L[I:I])|K|unstable(full,refit)",
    "L": "distances(full,refit)|(full.predictions-refit.predictions)|abs(L)|(L^2)|(L*L)|(L/epsilon)|(L*K)|"
    "(L-K)|(L+L)|(-L)|(L*N)|sort(L)|[N for x in L]|[N for x in L]|concat(L[:1],L[1:])",
    "B": "(N>K)|(N>=epsilon)|(N<=epsilon)|(N<N)|(N==K)|(not B)|(B or B)|(B and B)|any(M)|all(M)",
    "M": "(L>epsilon)|(L>K)|(L<=K)|(L>=L)|(L!=0)|(not M)|[B for x in L]",
    "K": "0.0|0.09|0.3|0.5|1.0|2.0|3.0|1e-200|1e200",
    "I": "0|1|3|(if B then 0 else 2)",
}
LEAVES = {
    "N": ["max(distances(full,refit))", "unstable(full,refit)", "0.0"],
    "L": FORMS["L"].split("|")[:2],
    "B": ["(unstable(full,refit)>0)"],
    "M": ["(distances(full,refit)>epsilon)"],
    "K": FORMS["K"].split("|"),
    "I": ["0", "1", "3"],
}
MOVES = [0.0, 0.0, 1e-200, 0.1, EPSILON, math.nextafter(EPSILON, 1), 0.31, 0.6, 1.0, 50.0, 1e150]


def expression(generator, kind, depth, has_item=False):
    if kind == "N" and has_item and generator.random() < 0.5:
        return generator.choice(["x", "(x/epsilon)", "abs(x)"])
    form = generator.choice(FORMS[kind].split("|") if depth > 0 else LEAVES[kind])
    element_end = form.find(" for x")
    return "".join(
        expression(generator, part, depth - 1, has_item or position < element_end) if part in FORMS else part
        for position, part in enumerate(form)
    )


class Pair:
    """A host whose two rounds are their own predictions."""

    def predictions(self, fitted):
        return fitted

    def distances(self, full, refit):
        return [abs(a - b) for a, b in zip(full, refit, strict=True)]

    def unstable(self, full, refit):
        return sum(distance > EPSILON for distance in self.distances(full, refit)) / POINTS


def test_a_proved_observation_is_never_below_the_share_that_moved():
    proved = 0
    for seed in range(int(os.environ.get("BBDSL_EXPRESSIONS", 300))):
        generator = random.Random(seed)
        text = expression(generator, "N", generator.choice([2, 3, 4]))
        program = bbdsl.parse(SOURCE % text).checked.program
        if program is None or not prove(program, thorough=False).proved:
            continue
        proved += 1
        full, _, refit, observe = program.body.statements
        for _ in range(40):
            moves = [generator.choice(MOVES) * generator.choice([1, -1]) for _ in range(POINTS)]
            frame = [None] * program.slots
            frame[full.variable.slot], frame[refit.variable.slot] = moves, [0.0] * POINTS
            try:
                observed = Evaluator(Pair(), Meter()).expression(observe.value)(frame)
            except bbdsl.Error:
                continue
            share = Pair().unstable(moves, [0.0] * POINTS)
            assert observed >= share or observed == pytest.approx(share, rel=1e-12), (text, moves)
    assert proved > 40
