"""Claims about this table's model, against spies, plain loops and simulated error rates."""

import copy
import json
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest
from sklearn.base import clone
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

import bbdsl
from tests.api.support import least_squares, table

X, y = table(400)
HOLDOUT, HOLDOUT_Y = table(60, seed=1)
NUMBERED = np.column_stack([np.arange(400.0), X[:, 0]])
POINTS = np.column_stack([-1 - np.arange(20.0), HOLDOUT[:20, 0]])


def certify(algorithm=least_squares, X=X, y=y, **options):
    return bbdsl.certify(algorithm, X, y, **{"holdout": HOLDOUT, "jobs": 1} | options)


def received(**options):
    """The rows and the seed of each fit of a run in which nothing moves."""
    log = []

    def fit(X, y, seed):
        log.append((X[:, 0].astype(int).tolist(), seed))
        return lambda points: points[:, 1]

    result = certify(fit, NUMBERED, holdout=POINTS, epsilon=0.1, **options)
    assert result.certified
    assert len(log) == result.used.fits <= 33
    assert log[0][0] == list(range(400))
    return log


@pytest.mark.parametrize(("drop", "count"), [(None, 1), (10, 10), (0.01, 4)])
def test_refits_lack_random_rows_and_keep_the_order_and_the_seed(drop, count):
    (_, seed), *refits = received(drop=drop)
    assert all(rows == sorted(set(rows)) and len(rows) == 400 - count for rows, _ in refits)
    assert len({tuple(rows) for rows, _ in refits}) > 20
    assert {other for _, other in refits} == {seed}


def test_refits_lack_whole_groups():
    groups = np.arange(400) % 200
    for rows, _ in received(groups=groups)[1:]:
        assert len(set(groups[np.setdiff1d(np.arange(400), rows)])) == 1
        assert len(rows) == 398


def test_reseeding_keeps_the_rows():
    log = received(change="seed")
    assert all(rows == list(range(400)) for rows, _ in log)
    assert len({seed for _, seed in log}) == len(log)


def test_a_resample_of_groups_repeats_whole_groups():
    for rows, _ in received(change="resample", groups=np.arange(400) // 2)[1:]:
        copies = np.bincount(rows, minlength=400)
        assert len(rows) == 400
        assert (copies[::2] == copies[1::2]).all()
        assert copies.max() > 1


MONTHS = np.arange(400) % 12
SCALED = make_pipeline(StandardScaler(), Ridge())
WEIGHTS = np.random.default_rng(2).exponential(size=400)


def top(scores):
    return set(np.argsort(-scores)[:10])


@pytest.mark.parametrize(
    ("options", "moved"),
    [
        ({"epsilon": 0.02}, lambda a, b: np.mean(abs(a - b) > 0.02)),
        ({"epsilon": 0.03, "relative": True}, lambda a, b: np.mean(abs(a - b) > 0.03 * abs(a))),
        ({"threshold": 0.2}, lambda a, b: np.mean((a > 0.2) != (b > 0.2))),
        ({"top_k": 10}, lambda a, b: len(top(a) - top(b)) / 10),
        ({"epsilon": 0.02, "sample_weight": WEIGHTS}, lambda a, b: np.mean(abs(a - b) > 0.02)),
    ],
)
def test_with_few_groups_the_instability_is_that_of_a_plain_loop(options, moved):
    def predictions(kept):
        weights = {}
        if "sample_weight" in options:
            weights = {"ridge__sample_weight": WEIGHTS[kept]}
        return clone(model).fit(X[kept], y[kept], **weights).predict(HOLDOUT)

    model = make_pipeline(Ridge()) if "sample_weight" in options else SCALED
    truth = np.mean([moved(predictions(MONTHS >= 0), predictions(month != MONTHS)) for month in range(12)])
    result = certify(model, groups=MONTHS, **options)
    assert result.exact_instability == pytest.approx(truth)
    assert result.outcome == ("certified" if truth <= 0.1 else "unstable")
    assert (result.used.fits, result.certificate.basis.exact) == (13, True)
    assert np.nanmean(result.points["moved"]) == pytest.approx(truth)


def test_a_models_own_vector_needs_no_holdout():
    result = certify(
        LinearRegression(), holdout=None, groups=MONTHS, output=lambda model: model.coef_, delta=0
    )
    full = LinearRegression().fit(X, y).coef_
    largest = max(
        abs(LinearRegression().fit(X[m != MONTHS], y[m != MONTHS]).coef_ - full).max() for m in range(12)
    )
    assert (result.certified, result.claim.n, result.constant) == (True, 400, False)
    assert largest <= result.epsilon <= 1.025 * largest


def test_the_model_is_the_one_that_the_user_would_fit():
    frame = pd.DataFrame(X, columns=["a", "b"], index=np.arange(400)[::-1])
    holdout = pd.DataFrame(HOLDOUT, columns=["a", "b"], index=np.arange(1000, 1060))
    shipped = RandomForestRegressor(3, random_state=7).fit(frame, y)
    result = certify(shipped, frame, holdout=(holdout, HOLDOUT_Y), epsilon=0.01)
    assert (result.claim.scope, result.outcome) == ("table", "unstable")
    assert (result.model.predict(holdout) == shipped.predict(holdout)).all()
    assert result.points["prediction"].tolist() == shipped.predict(holdout).tolist()
    assert result.points.index.equals(holdout.index)
    assert result.table.reproduces.matches
    assert result.table.accuracy["R²"] == pytest.approx(shipped.score(holdout, HOLDOUT_Y))
    other = certify(clone(shipped).fit(frame[:300], y[:300]), frame, holdout=holdout, epsilon=0.01)
    assert not other.table.reproduces.matches


def test_segments_show_where_predictions_move():
    def fit(X, y, seed):
        return lambda points: np.where(points[:, 0] > 0, len(y), points[:, 1])

    side = np.where(HOLDOUT[:, 0] > 0, "right", "left")
    found = certify(fit, epsilon=0.5).by(side)
    assert found["moved"].to_dict() == {"right": 1.0, "left": 0.0}
    assert found["points"].to_dict() == pd.Series(side).value_counts().to_dict()


def test_a_holdout_that_is_set_aside_never_trains_and_rows_keep_their_positions():
    log = []

    def fit(X, y, seed):
        log.append(set(X[:, 0].astype(int).tolist()))
        return lambda points: points[:, 1] + X[:, 0].sum()

    result = certify(fit, NUMBERED, holdout=None, epsilon=1000)
    set_aside = set(result.points.index)
    assert (len(set_aside), result.claim.n) == (40, 360)
    assert log[0] == set(range(400)) - set_aside
    assert all(move.distance == pytest.approx(move.dropped_row) for move in result.moves.largest)
    assert result.by(np.arange(400) < 200)["points"][True] == len(set_aside & set(range(200)))


def test_the_epsilon_that_is_found_is_safe_and_close():
    full = least_squares(X, y, 0)(HOLDOUT)
    refits = (least_squares(np.delete(X, row, 0), np.delete(y, row), 0)(HOLDOUT) for row in range(400))
    moves = np.array([abs(refit - full) for refit in refits])
    results = [certify(seed=seed) for seed in range(8)]
    truths = np.array([np.mean(moves > result.epsilon) for result in results])
    assert all(result.certified and result.used.fits <= 101 for result in results)
    assert (truths > 0.1).sum() <= 1
    assert np.median(truths) > 0.03


def jumps_when(is_hidden):
    def fit(X, y, seed):
        jump = 9.0 * is_hidden(np.bincount(X[:, 0].astype(int), minlength=400), seed)
        return lambda points: points[:, 1] + jump

    return fit


# Each has a δ* just above δ = 0.3, and moves every point or none.
HIDDEN = {
    "rows": ({}, lambda copies, seed: (copies[:121] == 0).any()),
    "batches": ({"drop": 4}, lambda copies, seed: (copies[:35] == 0).any()),
    "many groups": ({"groups": np.arange(400) // 2}, lambda copies, seed: (copies[:122] == 0).any()),
    "some groups": ({"groups": np.arange(400) // 16}, lambda copies, seed: (copies[:128] == 0).any()),
    "few groups": ({"groups": np.arange(400) // 134}, lambda copies, seed: copies[0] == 0),
    "seeds": ({"change": "seed"}, lambda copies, seed: 1000 < seed < 0.301 * 2**31),
    "resamples": ({"change": "resample"}, lambda copies, seed: copies[0] == 0),
}


@pytest.mark.parametrize("name", HIDDEN)
@pytest.mark.usefixtures("unconfirmed")
def test_the_error_level_holds_for_every_change(name):
    (options, is_hidden), runs = HIDDEN[name], 60
    claim = {"epsilon": 1, "delta": 0.3, "alpha": 0.2, "holdout": POINTS[:2], **options}
    false = sum(
        certify(jumps_when(is_hidden), NUMBERED, seed=seed, **claim).certified for seed in range(runs)
    )
    assert binomtest(false, runs, 0.2, alternative="greater").pvalue > 0.005
    assert false == 0 or name != "few groups"


@pytest.mark.parametrize(
    ("options", "fix"),
    [
        ({"n": 5, "holdout": None, "groups": MONTHS}, "Leave out n"),
        ({"n": 5, "holdout": None, "change": "resample"}, "leave out n"),
        ({"n": 5, "holdout": None, "top_k": 3}, "leave out n"),
        ({"n": 5}, "Leave out n"),
        ({"unlabeled": HOLDOUT}, "holdout"),
        ({"threshold": 0.5, "epsilon": 0.1}, "Leave out epsilon"),
        ({"threshold": 0.5, "relative": True}, "one of them"),
        ({"top_k": 60}, "well below 60"),
        ({"drop": 400}, "Drop fewer"),
        ({"drop": 1.5}, "a number of rows, or a share"),
        ({"drop": 3, "change": "seed"}, "Leave out drop"),
        ({"drop": 3, "groups": MONTHS}, "Leave out drop"),
        ({"change": "sead"}, "Did you mean seed"),
        ({"top_k": 1, "holdout": HOLDOUT[:1]}, "at least two holdout points"),
        ({"epsilon": "5%"}, "epsilon=0.05 and relative=True"),
        ({"drop": "1%"}, "give 0.01"),
        ({"stop_early": 0}, "True or False"),
        ({"values": [1]}, "by name"),
        ({"values": {"n": 50}}, "the option n"),
        ({"values": {"scope": "population"}}, "Give n"),
        ({"values": {"claim.measure": "threshold(0.5)"}}, "threshold and top_k"),
        ({"holdout": X[:100]}, "training"),
        ({"algorithm": LogisticRegression(), "y": y > 0, "epsilon": 1}, "vacuous"),
        ({"algorithm": LogisticRegression(), "y": y > 0, "threshold": 20}, "0.2 for 20%"),
        ({"algorithm": LogisticRegression(), "y": MONTHS, "threshold": 0.2}, "12 classes"),
        ({"algorithm": LinearSVC(), "y": y > 0, "relative": True}, "labels are no numbers"),
        (
            {"algorithm": Ridge(), "output": lambda model: model.coef_, "holdout": None, "threshold": 0},
            "epsilon",
        ),
    ],
)
def test_what_has_no_meaning_is_refused_before_any_fit(options, fix):
    rounds = []
    with pytest.raises(bbdsl.RequestError, match=fix):
        certify(progress=lambda used, most: rounds.append(used), **options)
    assert not rounds


@pytest.mark.parametrize(
    "options", [{"groups": MONTHS, "holdout": None}, {"epsilon": 0.05}, {"change": "seed"}]
)
def test_a_journal_verifies_resumes_and_replays(options, tmp_path):
    journal = tmp_path / "run.journal"
    result = certify(Ridge(), journal=journal, **options)
    assert bbdsl.verify(journal).verdict == result.verdict
    assert bbdsl.verify(journal).points.equals(result.points)
    again = certify(Ridge(), journal=journal, **options)
    assert (again.verdict, again.record.resumed) == (result.verdict, result.used.fits)
    assert (again.model.coef_ == result.model.coef_).all()
    given = {"holdout": options.get("holdout", HOLDOUT), "groups": options.get("groups")}
    assert bbdsl.replay(journal, 3, Ridge(), X, y, **given).matches
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["claim"]["scope"] == "table"


def test_workers_give_the_same_run():
    alone, shared = (certify(Ridge(), jobs=jobs, epsilon=0.01) for jobs in (1, 2))
    assert (alone.record, alone.verdict) == (shared.record, shared.verdict)
    assert (alone.model.coef_ == shared.model.coef_).all()


def test_the_printed_script_repeats_the_run():
    result = certify(drop=0.02, relative=True)
    again = bbdsl.parse(result.script).run(least_squares, X, y, holdout=HOLDOUT, jobs=1)
    assert (again.certified, again.claim, again.used) == (True, result.claim, result.used)


@pytest.mark.parametrize("algorithm", [Ridge(), least_squares])
@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda result: pickle.loads(pickle.dumps(result))])
def test_a_result_can_be_saved_with_its_model(algorithm, duplicate):
    result = certify(algorithm, epsilon=np.float64(0.1), relative=np.False_)
    again = duplicate(result)
    assert again.to_dict() == result.to_dict()
    assert (
        getattr(again.model, "predict", again.model)(HOLDOUT).tolist() == result.points["prediction"].tolist()
    )


def test_any_column_can_be_a_segment():
    columns = {"moved": X[:, 0] > 0, "complex": X[:, 0] + 1j, "lists": [[1]] * 400, "x": X[:, 0]}
    frame = pd.DataFrame(columns | {"gaps": pd.array([None, *range(399)], "Int64")})

    def fit(X, y, seed):
        return lambda points: points["x"] + len(X) * points["moved"]

    result = certify(fit, frame[:200], y[:200], holdout=frame[200:], epsilon=0.5)
    assert result.to_dict()["holdout"]["segments"][0]["moved"] == 1
    assert result.by("moved")["moved"].to_dict() == {True: 1, False: 0}
    assert sorted(result.table.segments.loc["gaps"].index) == [
        "199 to 248",
        "249 to 298",
        "299 to 348",
        "349 to 398",
    ]
    with pytest.raises(bbdsl.RequestError, match="not by a list"):
        result.by("lists")


def test_a_function_that_turns_out_to_give_labels_has_no_epsilon_to_find():
    def fit(X, y, seed):
        return lambda points: np.where((points[:, 0] > 0) == (len(X) == 400), "yes", "no")

    result = certify(fit, y=np.where(y > 0, "yes", "no"), groups=MONTHS)
    assert (result.outcome, result.epsilon_found) == ("unstable", False)


def test_a_census_of_a_noisy_algorithm_is_not_exact():
    def noisy(X, y, seed):
        shift = np.random.default_rng().normal()
        return lambda points: points[:, 0] + shift

    assert "rows and seed alone" in certify(groups=MONTHS, epsilon=1e-6).certificate.assumptions[0]
    census = certify(noisy, groups=MONTHS, epsilon=1e-6)
    assert (census.outcome, census.exact_instability, census.bounds) == ("undecided", None, None)
    assert "not reproducible" in repr(census)
    sampled = certify(noisy, epsilon=1e-6, stop_early=False)
    assert (sampled.outcome, sampled.bounds) == ("unstable", None)


@pytest.mark.parametrize("scope", [{}, {"n": 5, "holdout": None}])
def test_a_claim_on_the_wrong_scale_says_so(scope):
    result = certify(Ridge(), threshold=50, **scope)
    assert result.verdict.startswith("Certified, but all scores lie on one side")
    with pytest.raises(AssertionError, match="allow_constant"):
        bbdsl.assert_stable(Ridge(), X, y, threshold=50, jobs=1, **scope)
    assert "Check that ε is on their scale" in repr(certify(Ridge(), epsilon=50, **scope))
    assert "their scale" not in repr(certify(Ridge(), epsilon=2, **scope))


def test_a_relative_epsilon_that_was_meant_as_a_percentage_says_so():
    assert "For 5%, give ε = 0.05" in repr(certify(Ridge(), epsilon=5, relative=True))


def test_a_vector_that_is_not_learned_says_so():
    assert "No refit changed anything" in repr(
        certify(Ridge(), output=lambda model: model.alpha, epsilon=0.1)
    )


def test_the_quantiles_of_very_many_moves_are_close():
    result = certify(holdout=table(30_000, seed=3)[0], groups=np.arange(400) % 20, epsilon=0.1)
    moves = result.moves
    assert len(moves.sample) < len(moves.distances) == moves.count == 600_000
    assert moves.quantile(0.9) == pytest.approx(np.quantile(moves.distances, 0.9), rel=0.01)
    assert moves.quantile(1) == moves.distances.max()


def test_the_default_seed_follows_the_table():
    seeds = [certify(y=y + shift, epsilon=1).seed for shift in (0, 0, 1)]
    assert seeds[0] == seeds[1] != seeds[2]


def test_a_gate_fails_a_constant_unless_told_otherwise():
    def constant(X, y, seed):
        return lambda points: np.full(len(points), y.mean())

    assert bbdsl.assert_stable(least_squares, X, y, epsilon=0.5, jobs=1).claim.scope == "table"
    one_probe = {"script": "std:binomial", "n": 10}
    for options in ({"jobs": 1}, one_probe):
        with pytest.raises(AssertionError, match="allow_constant"):
            bbdsl.assert_stable(constant, X, y, epsilon=5, **options)
        assert bbdsl.assert_stable(constant, X, y, epsilon=5, allow_constant=True, **options).certified
    assert "constant" in certify(constant, epsilon=5).verdict.splitlines()[0]


@pytest.mark.parametrize(
    ("options", "sizes", "same_seed"), [({"drop": 3}, (10, 7), True), ({"change": "seed"}, (10, 10), False)]
)
def test_the_population_has_other_changes_too(options, sizes, same_seed):
    log = []

    def fit(X, y, seed):
        log.append((X[:, 0].tolist(), seed))
        return lambda points: points[:, 1]

    result = bbdsl.certify(fit, *table(1_000), n=10, epsilon=0.1, **options)
    assert (result.certified, result.claim.scope) == (True, "population")
    for (full, seed), (refit, other) in zip(log[::2], log[1::2], strict=True):
        assert ((len(full), len(refit)), refit, seed == other) == (sizes, full[: sizes[1]], same_seed)
