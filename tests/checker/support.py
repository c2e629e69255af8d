from bbdsl.checker import program as ir
from bbdsl.checker.evaluator import Evaluator, Meter
from bbdsl.checker.script import check_script
from bbdsl.syntax.parser import parse_script

CLAIM = "claim { n = 20, epsilon = 0.5, delta = 0.1, alpha = 0.05 }"
HEAD = f"test t\n{CLAIM}\ngiven {{ labeled = 4_000 }}\nevidence e = binomial(100, alpha)\n"
ROUND = "round r { data = take(labeled, n), seed = fresh_seed(), eval = take(labeled, 1) }"


def whole(body):
    """The body with the header and the decision that it lacks."""
    source = body if body.startswith("test ") else HEAD + body
    return source if "certify" in source else f"{source}\ncertify when false"


def check(body, overrides=None):
    return check_script(parse_script(whole(body)), overrides or {})


def codes(body, overrides=None):
    return [found.code for found in check(body, overrides).diagnostics]


def final_values(body):
    """Each variable's last value, by a plain reading of the typed program that shares nothing with a run."""
    checked = check(body)
    assert checked.program, checked.diagnostics
    frame, evaluator, values = [None] * checked.program.slots, Evaluator(None, Meter()), {}

    def value(node):
        return evaluator.expression(node)(frame)

    def run(block):
        for statement in block.statements:
            if isinstance(statement, ir.Assign):
                values[statement.variable.name] = frame[statement.variable.slot] = value(statement.value)
            elif isinstance(statement, ir.If):
                run(statement.then if value(statement.condition) else statement.otherwise)
            elif isinstance(statement, ir.For):
                for item in value(statement.source):
                    frame[statement.variable.slot] = item
                    run(statement.body)
            else:
                for _ in range(value(statement.count)):
                    run(statement.body)

    run(checked.program.body)
    return values
