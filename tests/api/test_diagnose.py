import json

import numpy as np
import pytest
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LinearRegression

import bbdsl
from tests.api.support import Spy, least_squares, table

HOLDOUT = table(200, seed=9)[0]


def diagnose(algorithm, X, y, **options):
    return bbdsl.diagnose(algorithm, X, y, **{"holdout": HOLDOUT, "jobs": 1} | options)


def test_a_mistyped_row_is_found_and_confirmed():
    X, y = table(3_000)
    y[1_234] = 900
    spy = Spy()
    found = diagnose(spy.fit_function, X, y)
    moves = least_squares(X, y, 0)(HOLDOUT) - least_squares(np.delete(X, 1_234, 0), np.delete(y, 1_234), 0)(
        HOLDOUT
    )
    assert [each.row for each in found.culprits] == [1_234]
    assert found.rows[0].move == pytest.approx(np.sqrt(np.mean(moves**2)))
    assert found.rows[0].odd_cells == {"the target": 900}
    assert len(spy.sizes) == found.used.fits <= 150
    assert "row 1234" in found.advice[0]


def test_rows_whose_cells_look_ordinary_are_found_by_the_search():
    X, y = table(4_000)
    hidden = {17: 5.0, 2_500: 3.0, 3_999: 2.0}
    marks = {X[row, 1]: weight for row, weight in hidden.items()}

    def fit(X, y, seed):
        level = y.mean() + sum(weight for mark, weight in marks.items() if mark in X[:, 1])
        return lambda points: points[:, 0] + level

    for holdout in (HOLDOUT, None):
        found = diagnose(fit, X, y, holdout=holdout, seed=1)
        trained = [row for row in hidden if row not in (found.facts.set_aside or ())]
        assert [each.row for each in found.culprits] == trained


@pytest.mark.parametrize("seed", range(3))
def test_no_row_stands_out_of_a_clean_table(seed):
    found = diagnose(least_squares, *table(3_000, seed))
    assert found.rows
    assert not found.culprits
    assert found.causes["seed"].move == found.causes["repeat"].move == 0
    assert "No row" in repr(found)


def test_a_shifted_group_is_named():
    X, y = table(1_200)
    shops = np.array([f"shop {row % 40}" for row in range(1_200)])
    found = diagnose(LinearRegression(), X, y + 20 * (shops == "shop 7"), groups=shops)
    assert [(each.group, each.row) for each in found.culprits] == [("shop 7", 7)]


def test_a_forests_own_randomness_is_told_apart(tmp_path):
    found = diagnose(RandomForestRegressor(3, random_state=0), *table(300), max_fits=30, epsilon=0.1)
    assert found.used.fits <= 30
    assert found.causes["repeat"].move == 0 < found.causes["seed"].move
    assert any("New seeds alone" in line for line in found.advice)
    assert json.loads(json.dumps(found.to_dict(), allow_nan=False))["advice"] == found.advice
    found.report(tmp_path / "why.html")
    assert "<svg" in (tmp_path / "why.html").read_text(encoding="utf-8")


def test_an_algorithm_that_ignores_its_seed_is_called_irreproducible():
    def noisy(X, y, seed):
        return lambda points, shift=np.random.default_rng().normal(): points[:, 0] + shift  # noqa: B008

    assert any("not reproducible" in line for line in diagnose(noisy, *table(300), max_fits=20).advice)
