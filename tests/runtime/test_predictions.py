"""What a script computes from predictions of several entries, from classes and from failures."""

import numpy as np
import pytest

from bbdsl.prelude import BUILTINS, types
from bbdsl.runtime.predictions import Holds, Prediction, body_for_predictions
from tests.runtime.support import PAIR, run

READ = "let a = full.predictions[0]\nlet b = reduced.predictions[0]"
DIFFERENCES = ["a - b", "a + -b", "-b + a", "-(b - a)", "-b - -a", "append([b], a)[1] - b"]


def three_entries(X, y, seed):
    entries = [0.0, 5.0, 1.0] if len(X) == 6 else [3.0, 1.0, 1.0]
    return lambda points: np.tile(entries, (len(points), 1))


def failing(X, y, seed):
    raise ValueError("always")


def values_of(expressions, algorithm=three_entries, **options):
    seen = []
    body = f"extern note(xs: list[real]) -> bool\n{PAIR}{READ}"
    body += f"\nlet noted = note([{', '.join(expressions)}])\ncertify when false"
    run(body, algorithm, externs={"note": lambda xs: seen.extend(xs) or True}, **options)
    return seen


def test_a_difference_is_one_number_however_it_is_written():
    assert values_of(DIFFERENCES, output="values") == [4] * len(DIFFERENCES)
    assert values_of(DIFFERENCES, output="labels") == [-1e150] * len(DIFFERENCES)
    (failed,) = set(values_of(DIFFERENCES, failing, failures="moved"))
    assert failed > 1e100


def test_sums_and_multiples_keep_all_the_entries():
    doubled = ["2 * a - b * 2", "sum([a, a]) - (b + b)", "-2 * b + 2 * a", "4 * (a / 2 - mean([b, b]) / 2)"]
    assert values_of([*doubled, "2 * ((1 - b) - (1 - a))"], output="values") == [8] * 5


def test_all_else_sees_the_last_entry():
    others = ["a", "a * b", "abs(a) - b + 1", "max(a, 0) - min([b]) + 1", "sort([a, b])[0]", "a^2", "1 / a"]
    assert values_of(others, output="values") == [1] * len(others)
    assert values_of(["a * 1e308 * 0", "if a == b then 1 else 0", "if a == 1 then 0 else 1"]) == [0, 0, 0]


def test_a_prediction_may_be_a_seed_a_label_and_a_point():
    body = f"""var same = false{PAIR}{READ}
    round again {{ data = relabel(probe, [a, b]), seed = a, eval = point([a, b]) }}
    same = again.seed == 1 and labels(again.data)[0] == 1 and column(again.eval, 1)[0] == 1
    certify when same"""
    assert run(body, three_entries, output="values").decision


def takes_only_reals(signature):
    return bool(signature.parameters) and all(wanted == types.REAL for wanted in signature.parameters)


@pytest.mark.parametrize(
    "name", [name for name, each in BUILTINS.items() if each.elementwise and name != "not"]
)
def test_a_prediction_of_one_entry_is_its_number_to_every_operator(name):
    builtin = BUILTINS[name]
    for signature in filter(takes_only_reals, builtin.signatures):
        numbers = [0.75, 2.0][: len(signature.parameters)]
        found = body_for_predictions(builtin)(*(Prediction(Holds.VALUES, (number,)) for number in numbers))
        assert float(found) == builtin.body(*numbers)
