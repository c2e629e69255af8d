"""What the flow analysis believes of a number, against every value that a run can give it."""

import itertools
import math
import os
import random

import bbdsl
from bbdsl.checker.evaluator import Evaluator, Meter
from bbdsl.proof.flow.walk import Unrolling
from bbdsl.proof.flow.walker import Walker
from tests.proof.scripts import expand

INTS = ["0", "1", "2", "-1", "-3", "7", "2^53", "2^53 + 1", "2^60 - 1", "-(2^60)", "10^70", "inf", "-inf"]
REALS = ["0.0", "1.0", "0.1", "0.3", "-0.5", "1e-300", "1e-17", "1e20", "2.0^60", "1e300", "1.0 * inf"]
FORMS = [
    *(f"(@ {operator} @)" for operator in "++--**/%^"),
    *(f"{name}(@)" for name in ("abs", "floor", "ceil", "sqrt", "log", "exp", "-")),
    *(f"{name}(@, @)" for name in ("min", "max")),
    *(f"(if @ {test} @ then @ else @)" for test in ("<", "<=", "==", "!=")),
    *(f"((1.0 * @)^{power})" for power in (2, 3, 4, 0.5)),
    "sum([@, @])",
    "mean([@, @, @])",
]


class Tosses:
    def __init__(self, outcomes):
        self.outcomes = iter(outcomes)

    def coin(self, chance):
        return next(self.outcomes) < chance


def expression(generator, depth):
    if not depth or generator.random() < 0.2:
        return generator.choice(["a", "a", "b", "b", "c", generator.choice(INTS + REALS).join("()")])
    first, *rest = generator.choice(FORMS).split("@")
    return first + "".join(expression(generator, depth - 1) + part for part in rest)


def values_in_runs(program):
    *bindings, _ = statements = program.body.statements
    for outcomes in itertools.product((0.0, 0.9), repeat=len(bindings)):
        evaluator, frame = Evaluator(Tosses(outcomes), Meter()), [None] * program.slots
        try:
            for statement in statements:
                frame[statement.variable.slot] = value = evaluator.expression(statement.value)(frame)
        except bbdsl.Error:
            continue
        yield value


def test_every_value_lies_within_its_bounds():
    compared = 0
    for seed in range(int(os.environ.get("BBDSL_EXPRESSIONS", 1_500))):
        generator = random.Random(seed)
        choices = (generator.sample(generator.choice([INTS, INTS[:6], REALS, REALS[:5]]), 2) for _ in "abc")
        lets = [
            f"let {name} = if coin(0.5) then {x} else {y}"
            for name, (x, y) in zip("abc", choices, strict=True)
        ]
        body = "; ".join([*lets, f"var result = {expression(generator, generator.choice([1, 2, 3]))}"])
        program = bbdsl.parse(expand(body + "; certify when false")).checked.program
        if program is None:
            continue
        walker = Walker(program, Unrolling(math.inf, math.inf))
        walker.block(program.body)
        believed = walker.values[program.body.statements[-1].variable]
        for value in values_in_runs(program):
            compared += 1
            # A real is the float nearest to its bounds.
            kind = float if type(value) is float else lambda bound: bound
            assert kind(believed.low) <= value <= kind(believed.high), body
            assert believed.known in (None, value), body
            assert not believed.whole or abs(value) == float("inf") or value % 1 == 0, body
    assert compared > 5_000
