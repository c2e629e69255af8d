"""On a table with two changes, every run of a random script is followed, and set against its proof."""

import os
import random
import re
from contextlib import suppress

import numpy as np
import pytest

import bbdsl
from bbdsl.checker import program as ir
from bbdsl.checker.evaluator import Evaluator, Meter
from bbdsl.prelude import BUILTINS, types
from bbdsl.proof.prove import prove
from bbdsl.rows import Changed

HEADER = """test t
claim { scope = table, change = drop_group, n = 4, epsilon = 0.5, delta = 0.4999, alpha = 0.9 }
given { holdout = 2, groups = 2 }
evidence a = %s
evidence b = %s
var x = 0.0; var p = 1.0; var w = 1.0; var k = 0
var won = false; var flag = false; var old = a; var kept = []
let heads = coin(0.5)
round full { data = table, seed = own_seed, eval = holdout }
"""
STAKED, COUNTER = "staked(4, 0.26)", "binomial(1, 0.51)"
TRIAL = (
    "let c = fresh_change(full); round r { data = c.data, seed = c.seed, eval = holdout }; "
    "let z = unstable(full, r); let ds = distances(full, r)"
)
# Each capital is one of its forms. S is a statement, T a statement in a trial, O an observation of Z with the
# stake K, B a bool and C one in a trial, W a wealth, D a decision, and E one between two counters.
FORMS = {
    "S": "if true { #; O; T; O }|if true { #; T; O }|if true { #; T }|repeat 3 { #; O; T }|"
    "repeat 2 { #; T; T }|if B { S } else { S }|if B { S }|stop when B|won = won or D|flag = B",
    "T": "O|O|x = z|flag = C|stop when C|stop when C|if C { T } else { T }|if C { T }|x += z|old = a|w = W|"
    "w = max(w, W)|p = min(p, 1 / W)|won = won or D|if true { #; T }|if C { k += 1 }|"
    "kept = append(kept, max(ds))|for d in ds { if d > x { x = d } }|"
    "for d in ds { if d > epsilon { k += 1 } }",
    "O": "observe Z into a @|observe Z into b @|observe z into a @; observe z into b @",
    "Z": "z|z|z|z > 0|coin(z)|uniform() < z|min(1, max(ds) / epsilon)|x|flag|if C then z else 1|k / 2",
    "K": "2.0|2.0|2.0|2.0|2 - 2 * x|if flag then 0 else 2|if z > 0 then 0 else 2",
    "B": "heads|not heads|flag|not flag|x > 0|x <= 0|k < 1|a.rejects|not b.rejects|a.total < 1|coin(0.5)",
    "C": "z > 0|z == 0|z == 0|B|B|coin(z)|uniform() < z|max(ds) > epsilon",
    "W": "a.wealth|b.wealth|((a.wealth + b.wealth) / 2)|((W + W) / 2)|(W * W)|(a.wealth * b.wealth)|"
    "old.wealth|w|(0.5 + 0.5 * W)|(if B then W else W)",
    "D": "a.rejects|b.rejects|won|W >= G|1 / W <= 1 / G|p <= 1 / G|log(W) + log(W) >= log(G)|(D or D)|"
    "(B and D)|(if B then D else D)|(flag and k < 1)|(len(kept) >= 2 and max(kept) <= epsilon)",
    "E": "a.rejects or b.rejects|if B then a.rejects else b.rejects|won|"
    "(B and a.rejects) or (B and b.rejects)",
    "G": "1.49|1.99|3.98",
}
# How many of the first forms end the recursion.
PLAIN = {"S": 3, "T": 6, "W": 3, "D": 3}
# The distances at the two points under each change. Half of all are moves.
WORLDS = [([0.0, 0.0], [1.0, 1.0]), ([1.0, 0.0], [0.0, 1.0])]
MOST_RUNS = 600


def text(generator, kind, depth):
    forms = FORMS[kind].split("|")
    form = generator.choice(forms if depth > 0 else forms[: PLAIN.get(kind)])
    return "".join(text(generator, part, depth - 1) if part in FORMS else part for part in form)


def script(generator):
    decision = generator.choice(["W >= 8", "W >= 8", "D", "E", "E"])
    kind = COUNTER if decision == "E" else STAKED
    body = "; ".join(text(generator, "S", 3) for _ in range(generator.choice([1, 1, 2, 3])))
    while "@" in body:
        body = body.replace("@", f"stake {text(generator, 'K', 0)}" if kind == STAKED else "", 1)
    decision = text(generator, decision[0], 2) + decision[1:]
    return (HEADER % (kind, kind) + f"{body.replace('#', TRIAL)}; certify when {decision}\n").replace(
        ";", "\n"
    )


class Stopped(Exception):
    pass


class Run(Evaluator):
    """One run, and its own host. Each draw has two equally likely outcomes, which `draws` fixes."""

    def __init__(self, world, draws):
        super().__init__(self, Meter())
        self.world, self.draws, self.drawn, self.fits = world, draws, 0, 0

    def draw(self):
        self.drawn += 1
        if self.drawn > len(self.draws):
            self.draws.append(0)
        return self.draws[self.drawn - 1]

    def table(self):
        return None

    holdout = table

    def fresh_change(self, full):
        return Changed(self.draw(), -1.0)

    def uniform(self):
        return 0.25 + self.draw() / 2

    def coin(self, chance):
        return chance == 1 or (chance > 0 and self.uniform() < chance)

    def distances(self, full, refit):
        return self.world[refit]

    def unstable(self, full, refit):
        return sum(self.world[refit]) / 2

    def expression(self, node):
        if not isinstance(node, ir.Round):
            return super().expression(node)
        self.fits += 1
        return self.expression(node.parts["data"])

    def block(self, block, frame):
        for node in block.statements:
            match node:
                case ir.Assign():
                    frame[node.variable.slot] = self.expression(node.value)(frame)
                case ir.If():
                    self.block(node.then if self.expression(node.condition)(frame) else node.otherwise, frame)
                case ir.Stop() if self.expression(node.condition)(frame):
                    raise Stopped
                case ir.Repeat():
                    for _ in range(node.count.value):
                        self.block(node.body, frame)
                case ir.For():
                    for item in self.expression(node.source)(frame):
                        frame[node.variable.slot] = item
                        self.block(node.body, frame)
                case ir.Observe():
                    parts = [float(self.expression(part)(frame)) for part in (node.value, node.stake) if part]
                    slot = node.evidence.variable.slot
                    frame[slot] = frame[slot].observe(*parts)

    def outcome(self, program, questions):
        """The value of each expression at the end of the run. A run that fails has none."""
        frame = [None] * program.slots
        for each in program.evidence:
            frame[each.variable.slot] = each.kind.start(each.trials, each.level, program.claim.delta)
        try:
            with suppress(Stopped):
                self.block(program.body, frame)
            return [self.expression(question)(frame) for question in questions]
        except (bbdsl.Error, ValueError):
            return [0] * len(questions)


def means(program, world, questions):
    """The mean of each expression over all runs, and the most fits. None if there are too many runs."""
    totals, fits, draws = np.zeros(len(questions)), 0, []
    for _ in range(MOST_RUNS):
        run = Run(world, draws)
        totals += np.array(run.outcome(program, questions)) / 2**run.drawn
        fits = max(fits, run.fits)
        if 0 not in draws:
            return totals, fits
        while draws.pop():
            pass
        draws.append(1)
    return None


def promises(source, program, proof):
    """Expressions, each with the most that the proof allows its mean to be."""
    decision = program.decision
    for bound in (proof.alpha_spent, proof.size, 0.9 if proof.proved else None):
        if bound is not None:
            yield decision, bound
    # A wealth that is read at a moment of the script's choice has a martingale's tail, but not its mean.
    if "stop when" in source:
        return
    is_final_wealth = re.fullmatch(r"([ab]\.wealth|[\d .+*/()])+>= 8\n", source.split("certify when")[1])
    if is_final_wealth and proof.alpha_spent is not None:
        yield decision.arguments[0], max(1, 8 * proof.alpha_spent)
    for each in program.evidence:
        if each.kind.has_wealth and each.variable.name in proof.clean:
            state = ir.Load(decision.span, types.EVIDENCE, each.variable)
            yield ir.Call(decision.span, types.REAL, BUILTINS[".wealth"], (state,)), 1


def test_no_script_does_better_on_a_false_claim_than_its_proof_allows():
    first, tight = int(os.environ.get("BBDSL_FIRST_SCRIPT", 0)), 0
    for seed in range(first, first + int(os.environ.get("BBDSL_SCRIPTS", 100))):
        source = script(random.Random(seed))
        program = bbdsl.parse(source).checked.program
        if program is None:
            continue
        proof = prove(program)
        promised = list(promises(source, program, proof))
        for world in WORLDS if promised else ():
            questions, bounds = zip(*promised, strict=True)
            if found := means(program, world, questions):
                assert (found[0] <= np.array(bounds) + 1e-9).all() and found[1] <= proof.cost.fits, source
                tight += found[0][0] == pytest.approx(bounds[0], rel=0.05)
    assert tight >= 10
