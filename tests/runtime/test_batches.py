"""The prover assumes that a point's answer, or its failure, owes nothing to the other points asked."""

import numpy as np
import pytest

import bbdsl
from bbdsl.errors import FitError

X = np.random.default_rng(0).normal(size=(6_000, 2))
HEADER = """test t
claim { n = 30, epsilon = 0.5, delta = 0.1, alpha = 0.05 }
given { labeled = 6000, models = transparent }
"""
PAIR = """
    round full { data = take(labeled, n), seed = fresh_seed(), eval = take(labeled, POINTS) }
    round reduced { data = drop(full.data), seed = full.seed, eval = full.eval }
"""


def pair(points):
    return PAIR.replace("POINTS", str(points))


def run(body, algorithm, seed=1, **options):
    return bbdsl.parse(HEADER + body).run(algorithm, X, X[:, 1], jobs=1, seed=seed, **options)


BATCHES_ONLY_IN_PREDICT = f"""evidence e = betting(40, alpha)
repeat 40 {{ {pair(1)}
    let probes = take(labeled, 60)
    observe mean(abs(predict(full.model, probes) - predict(reduced.model, probes)) > epsilon) into e
}}
certify when e.rejects
"""


def averages_its_batch(X, y, seed):
    """A point by itself moves six times in ten."""
    is_full = len(y) == 30
    return lambda points: np.full(len(points), is_full * points[:, 0].mean())


def stable(X, y, seed):
    return lambda points: points[:, 0] + y.mean() / 10


def test_a_batch_given_to_predict_cannot_hide_moves():
    with pytest.raises(FitError, match="depends on the other points in its batch"):
        run(BATCHES_ONLY_IN_PREDICT, averages_its_batch)
    assert run(BATCHES_ONLY_IN_PREDICT, stable).certified


def failing_above(limit):
    def algorithm(X, y, seed):
        def predict(points):
            if (points[:, 0] > limit).any():
                raise ValueError("out of range")
            return points[:, 1] + y.mean() / 10

        return predict

    return algorithm


def test_a_rule_by_hand_cannot_count_on_failures_that_spread():
    # Its size is below 0.005 at any one rate. A fifth of the points fail, and so nearly every large batch.
    rule = f"""var moved = 0
var still = 0
repeat 10 {{ {pair(40)}
    if abs(full.predictions[0] - reduced.predictions[0]) > epsilon {{ moved += 1 }}
}}
repeat 2 {{ {pair(1)}
    if unstable(full, reduced) == 0 {{ still += 1 }}
}}
certify when moved == 10 and still == 2
"""
    results = (run(rule, failing_above(0.85), seed, failures="moved") for seed in range(10))
    assert "move equally often" in next(result for result in results if result.decision).withheld


def test_a_rule_by_hand_may_count_failures_at_single_points():
    rule = f"""var still = 0
repeat 150 {{ {pair(1)}
    if unstable(full, reduced) == 0 {{ still += 1 }}
}}
certify when still >= 142
"""
    result = run(rule, failing_above(2), failures="moved")
    assert result.record.failed_count and result.certified


ASKED_A_SECOND_TIME = f"""evidence e = betting(40, alpha)
repeat 40 {{ {pair(1)}
    let probe = take(labeled, 1)
    observe abs(predict(full.model, probe)[0] - predict(reduced.model, probe)[0]) > epsilon into e
}}
certify when e.rejects
"""


def settles_with_use(X, y, seed):
    """Every point moves, for a model that has not been asked before."""
    offsets = iter([float(len(y))])
    return lambda points: points[:, 0] + next(offsets, 0.0)


def test_a_model_that_changes_as_it_is_asked_cannot_hide_moves():
    with pytest.raises(bbdsl.RunError, match="must not change when it is asked"):
        run(ASKED_A_SECOND_TIME, settles_with_use)
    assert run(ASKED_A_SECOND_TIME, stable).certified
