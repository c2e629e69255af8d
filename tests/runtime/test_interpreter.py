import gc
import random
import weakref
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from scipy.stats import chisquare

from bbdsl import limits
from bbdsl.data.dataset import Dataset
from bbdsl.errors import EvaluationError, LimitError, RequestError
from bbdsl.runtime.fits import RoundError
from bbdsl.runtime.randomness import permutation, stream
from bbdsl.runtime.record import Used
from tests.runtime.support import PAIR, SEQUENTIAL, TRANSPARENT, Line, Spy, generated, run, shifted_mean


def test_a_spy_confirms_budgets_seeds_and_the_dropped_row_on_generated_scripts(tmp_path):
    spy, endings = Spy(tmp_path), Counter()
    for seed in range(120):
        body, budgets = generated(seed)
        spy.forget()
        try:
            record = run(body, spy, budgets, seed=seed)
        except EvaluationError:
            record = None
        fits, predictions = spy.calls(), spy.calls("predict")
        assert spy.total("fit") <= budgets.get("budget.train", np.inf)
        assert spy.total("predict") <= budgets.get("budget.eval", np.inf)
        for full, reduced in zip(fits[::2], fits[1::2], strict=False):
            assert (reduced["rows"], reduced["seed"]) == (full["rows"][:-1], full["seed"])
        assert all(a == b for a, b in zip(predictions[::2], predictions[1::2], strict=False))
        if record is not None:
            used = record.used
            assert (used.fits, used.train, used.eval) == (len(fits), spy.total("fit"), spy.total("predict"))
            assert [(r.seed, r.train) for r in record.rounds] == [(f["seed"], len(f["rows"])) for f in fits]
            assert all(c.dropped == fits[c.first - 1]["rows"][-1] for c in record.comparisons if c.is_pair)
            endings[record.ended_by] += 1
    assert set(endings) == {"end", "stop_rule", "train_budget", "eval_budget", "data"}


def test_takes_are_fresh_shuffled_and_fixed_by_the_seed(tmp_path):
    spy = Spy(tmp_path)
    body = f"repeat {{{PAIR}}}\ncertify when false"
    record = run(body, spy)
    assert (record.ended_by, record.used) == ("data", Used(150, 825, 300, 600, 0))
    taken = [row for kind in ("fit", "predict") for call in spy.calls(kind)[::2] for row in call["rows"]]
    assert sorted(taken) == list(range(600))
    assert abs(np.corrcoef(taken[:450], np.arange(450))[0, 1]) < 0.2
    assert run(body, spy) == record != run(body, spy, seed=1)


@pytest.mark.parametrize(
    ("rule", "train", "points", "ended_by", "fits"),
    [
        ("true", 0, 0, "stop_rule", 0),
        ("false", 5, 0, "train_budget", 0),
        ("false", 6, 1, "eval_budget", 0),
        ("false", 6, 2, "end", 1),
    ],
)
def test_the_stop_rule_comes_first_then_each_budget(rule, train, points, ended_by, fits):
    body = f"round {{ data = take(labeled, n), seed = 0, eval = take(labeled, 2), stop when {rule} }}\n"
    record = run(body + "certify when true", overrides={"budget.train": train, "budget.eval": points})
    assert (record.decision, record.ended_by) == (True, ended_by)
    assert record.used == Used(fits, 6 * fits, 2 * fits, 8, 0)


def test_a_take_past_the_pool_takes_nothing_and_a_pool_as_a_value_uses_all():
    record = run(
        "let a = take(labeled, 7)\nlet b = shuffle(unlabeled)\nlet c = take(labeled, 594)\ncertify when true"
    )
    assert (record.ended_by, record.used) == ("data", Used(labeled=7, unlabeled=50))


def test_seeds_span_the_promised_range(tmp_path):
    spy = Spy(tmp_path)
    run(
        "for s in [0.0, 0.5, 1.0] { round { data = labeled, seed = s, eval = labeled } }\ncertify when true",
        spy,
    )
    assert [call["seed"] for call in spy.calls()] == [0, 2**30 - 1, 2**31 - 2]


ROUND = "round {{ data = labeled, seed = 0, eval = {} }}".format


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        (f"let z = unstable({ROUND('labeled[0]')}, {ROUND('labeled[1]')})", "same points"),
        (f"let z = unstable({ROUND('labeled[0:k]')}, {ROUND('labeled[0:k]')})", "at least one"),
        ("round { data = labeled, seed = k + 2, eval = labeled }", "seed must be"),
        ("observe k + 1.001 into e", "from 0 to 1"),
        ("observe k + 0.5 into e", "only 0 and 1"),
        ("repeat k - 1 { k += 1 }", "number of repeats"),
        ("let z = labeled[k + 600]", "out of range"),
        ("round { data = rows_from([1], [1]), seed = 0, eval = labeled }", "has 1 values"),
    ],
)
@pytest.mark.parametrize("failures", ["stop", "moved"])
def test_an_error_ends_the_run_and_names_its_line(statement, message, failures):
    with pytest.raises(EvaluationError, match=f"^Line 7: .*{message}"):
        run(f"evidence e = binomial(9, alpha)\nvar k = 0\n{statement}\ncertify when true", failures=failures)


def test_only_rounding_is_clamped():
    record = run("evidence e = binomial(9, alpha)\nvar k = 1.0\nobserve k + 1e-12 into e\ncertify when true")
    assert record.evidence["e"].total == 1


def test_a_loop_with_no_round_is_ended(monkeypatch):
    monkeypatch.setattr(limits, "STEPS_WITHOUT_A_ROUND", 50)
    assert run(f"repeat 60 {{{PAIR}}}\ncertify when true").used.fits == 120
    with pytest.raises(LimitError, match="Line 6"):
        run("var k = 0\nrepeat { let r = take(labeled, k) }\ncertify when true")


BOTH_WAYS = f"""evidence e = betting(30, alpha)
evidence by_hand = betting(30, alpha)
repeat 30 {{{PAIR}
    observe unstable(full, reduced) into e
    observe mean(abs(reduced.predictions - full.predictions) > epsilon) into by_hand
}}
certify when e.rejects
"""


def vector(X, y, seed):
    return lambda P: np.array([[y.mean() * p, 5.0] for p in P[:, 1]])


def label(X, y, seed):
    return lambda P: (P[:, 1] > 3 * y.mean()).astype(int)


@pytest.mark.parametrize(
    ("algorithm", "output", "epsilon"), [(vector, "values", 0.1), (label, "labels", 1e9)]
)
def test_comparing_by_hand_is_the_same_as_unstable(algorithm, output, epsilon):
    record = run(BOTH_WAYS, algorithm, {"epsilon": epsilon}, output=output)
    assert [seen.value for seen in record.observations["e"]] == [
        seen.value for seen in record.observations["by_hand"]
    ]
    assert 0 < record.evidence["e"].total < 30


def test_the_record_holds_the_true_distances():
    dataset = Dataset.of(np.zeros((600, 2)), np.arange(600.0))
    record = run(SEQUENTIAL, lambda X, y, seed: lambda P: np.full(len(P), y.sum()), dataset=dataset)
    assert len(record.observations["e"]) == record.evidence["e"].count > 0
    for seen in record.observations["e"]:
        (comparison,) = seen.comparisons
        assert comparison.distances.tolist() == [comparison.dropped] * 2
        assert seen.value == (comparison.dropped > 0)


def test_details_past_the_cap_are_dropped_and_the_verdict_stands(monkeypatch):
    whole = run(SEQUENTIAL)
    monkeypatch.setattr(limits, "RECORDED_DISTANCES", 6)
    capped = run(SEQUENTIAL)
    assert (whole.complete, capped.complete, capped.evidence) == (True, False, whole.evidence)
    assert [seen.comparisons is None for seen in capped.observations["e"]][:5] == [False] * 3 + [True] * 2


def test_constant_predictions_are_noticed():
    flat = run(SEQUENTIAL, lambda X, y, seed: Line(y.mean(), 0))
    assert flat.constant
    assert not run(SEQUENTIAL).constant


def raising(X, y, seed):
    raise ValueError("no luck")


def test_a_failed_round_names_its_round_seed_and_rows(tmp_path):
    spy = Spy(tmp_path, trouble=lambda rows, seed: 1 / (len(rows) - 5))
    with pytest.raises(RoundError) as caught:
        run(SEQUENTIAL, spy)
    _, last = spy.calls()
    place = f"Round 2 (script line 11, seed {last['seed']}, 5 training rows: {last['rows'][0]}, "
    assert place in str(caught.value)
    assert isinstance(caught.value.__cause__, ZeroDivisionError)


@pytest.mark.parametrize("algorithm", [raising, lambda X, y, seed: Line(np.nan, 0)])
@pytest.mark.parametrize("output", ["values", "labels"])
def test_on_request_a_failed_round_moves_however_it_is_compared(algorithm, output):
    record = run(BOTH_WAYS, algorithm, {"epsilon": 1e50}, output=output, failures="moved")
    assert (record.failed_count, record.evidence["e"].total, record.evidence["by_hand"].total) == (60, 30, 30)


MODELS = """evidence e = betting(20, alpha)
repeat 20 {
    let rows = take(labeled, n)
    let probe = take(labeled, 2)
    round full { data = rows, seed = 0 }
    round reduced { data = drop(rows), seed = 0 }
    observe mean(abs(predict(full.model, probe) - predict(reduced.model, probe)) > epsilon) into e
}
certify when e.rejects
"""


@pytest.mark.parametrize("algorithm", [raising, lambda X, y, seed: Line(np.nan, 0)])
def test_a_transparent_model_that_fails_is_never_stable(algorithm):
    with pytest.raises(RoundError, match="Round 1 "):
        run(MODELS, algorithm, TRANSPARENT)
    assert run(MODELS, algorithm, TRANSPARENT, failures="moved").evidence["e"].total == 20


@pytest.mark.parametrize(("body", "overrides", "most"), [(SEQUENTIAL, {}, 0), (MODELS, TRANSPARENT, 2)])
def test_models_out_of_reach_are_freed(body, overrides, most):
    models, counts = [], []

    def fit(X, y, seed):
        models.append(weakref.ref(line := shifted_mean(X, y, seed)))
        return line

    gc.disable()
    try:
        run(body, fit, overrides, progress=lambda used: counts.append(sum(bool(model()) for model in models)))
    finally:
        gc.enable()
    assert (max(counts), len(models)) == (most, len(counts))


def test_the_callers_generators_are_left_alone():
    before = np.random.get_state()[1].tolist(), random.getstate()
    run(SEQUENTIAL)
    assert (np.random.get_state()[1].tolist(), random.getstate()) == before


def test_externs_get_copies_in_the_users_containers():
    frame = pd.DataFrame({"id": np.arange(600.0), "x": 1.0})
    dataset, seen = Dataset.of(frame, pd.Series(np.arange(600.0))), []

    def doubled(rows):
        X, y = rows
        X["x"] = 2.0
        return X, 2 * y

    def fit(X, y, seed):
        seen.append((X, y))
        return Line(y.sum(), 0)

    body = """extern doubled(r: rows) -> rows
extern level(m: model) -> list[real]
var ok = false
let rows = take(labeled, n)
round a { data = doubled(rows), seed = 0 }
ok = level(a.model)[0] == 2 * sum(labels(rows))
certify when ok
"""
    externs = {"doubled": doubled, "level": lambda model: model.coef_}
    assert run(body, fit, TRANSPARENT, dataset, externs=externs).decision
    ((X, y),) = seen
    assert (X["x"] == 2).all() and (y == 2 * X["id"]).all() and (frame["x"] == 1).all()


@pytest.mark.parametrize(
    ("type_", "value"),
    [
        ("real", np.nan),
        ("real", "1"),
        ("int", 1.5),
        ("int", True),
        ("bool", 1),
        ("list[real]", 1),
        ("rows", 1),
    ],
)
def test_an_externs_result_is_checked(type_, value):
    with pytest.raises(EvaluationError, match="Line 6: The extern `f` must return"):
        run(f"extern f(k: int) -> {type_}\nlet x = f(1)\ncertify when true", externs={"f": lambda k: value})


@pytest.mark.parametrize(
    "options",
    [{"externs": {}}, {"seed": -1}, {"seed": 0.5}, {"jobs": 0}, {"failures": "skip"}, {"timeout": 0}],
)
def test_a_bad_request_is_refused_before_any_fit(tmp_path, options):
    spy = Spy(tmp_path)
    with pytest.raises(RequestError):
        run("extern f(k: int) -> int\n" + SEQUENTIAL, spy, **{"externs": {"f": abs}, **options})
    assert not spy.calls()


def test_the_decisions_coin_has_its_chance():
    assert 35 <= sum(run("certify when coin(0.3)", seed=seed).decision for seed in range(200)) <= 85


def test_a_few_of_many_rows_are_distinct_and_uniform():
    generator = stream(0, "body")
    draws = np.array([permutation(generator, 2_000, 200) for _ in range(500)])
    assert all(len(set(draw)) == 200 for draw in draws.tolist())
    assert chisquare(np.bincount(draws.ravel(), minlength=2_000)).pvalue > 0.001
    assert chisquare(np.bincount(draws[:, -1] // 200)).pvalue > 0.001
