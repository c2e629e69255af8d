"""What a validator files for a claim about this table."""

import html

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import bbdsl
from bbdsl.views.chart import Points, Ranges
from tests.views.support import MARKUP, Page


def loans(size, seed):
    random = np.random.default_rng(seed)
    X = pd.DataFrame({"income": random.normal(size=size), MARKUP: random.integers(2, size=size)})
    return X, np.where(X["income"] + random.normal(size=size) > 0, "$good$", "bad")


X, y = loans(200, 0)
HOLDOUT = loans(300, 1)


def marks(result, kind):
    return [mark for chart in result.document().charts() for mark in chart.marks if isinstance(mark, kind)]


@pytest.fixture(scope="module")
def credit():
    return bbdsl.certify(LogisticRegression(C=3.5), X, y, threshold=0.4, drop=20, holdout=HOLDOUT, jobs=1)


def test_the_report_identifies_the_model_and_says_what_is_not_claimed(credit, tmp_path):
    credit.report(tmp_path / "r.html", title="Loans <2027>", notes="Costs $5 or `$6`.")
    page = Page(tmp_path / "r.html")
    auc = roc_auc_score(HOLDOUT[1] == "bad", credit.model.predict_proba(HOLDOUT[0])[:, 1])
    expected = [
        "Loans <2027>",
        credit.verdict,
        "Costs $5 or `$6`.",
        "The chance of a flip against the score estimate",
        "C=3.5",
        "200 rows by 2 columns",
        credit.facts.hashes["data"],
        "Nothing about the population",
        "The points that move most estimates, with no guarantee",
        "The segments that move most estimates, with no guarantee",
        f"{auc:.3f} ROC AUC",
        "Appendix",
        "wealth for stability",
        "certify when",
    ]
    places = [page.text.find(text) for text in expected]
    assert -1 not in places and places == sorted(places)
    assert MARKUP in page.text and not {"script", "img"} & set(page.tags)


def test_the_listed_points_are_those_that_moved_most(credit):
    listed = credit.to_dict()["holdout"]["points_moving_most"]
    assert [point["moved"] for point in listed] == credit.points["moved"].nlargest(10).tolist()
    assert all(credit.points.loc[point["point"], "moved"] == point["moved"] for point in listed)
    (dots,) = marks(credit, Points)
    assert max(dots.y) == pytest.approx(listed[0]["moved"], abs=0.03)


def test_each_points_range_is_that_of_the_refits():
    groups, target = np.arange(200) % 4, X["income"] ** 2
    result = bbdsl.certify(Ridge(), X, target, groups=groups, holdout=HOLDOUT[0], jobs=1)
    full = Ridge().fit(X, target).predict(HOLDOUT[0])
    changes = [Ridge().fit(X[groups != g], target[groups != g]).predict(HOLDOUT[0]) - full for g in range(4)]
    (ranges,) = marks(result, Ranges)
    assert np.allclose([ranges.x, ranges.low, ranges.high], [full, np.min(changes, 0), np.max(changes, 0)])
    shares = np.mean(np.abs(changes) > result.epsilon, axis=1)
    first = result.to_dict()["holdout"]["groups_moving_most"][0]
    assert (first["group"], first["moved"]) == (shares.argmax(), pytest.approx(shares.max()))


def test_a_large_holdout_gives_a_small_report_that_hides_no_extreme(tmp_path):
    holdout = loans(100_000, 2)[0]
    result = bbdsl.certify(LogisticRegression(), X, y, threshold=0.4, delta=0.4, holdout=holdout, jobs=1)
    result.report(tmp_path / "r.html")
    assert (tmp_path / "r.html").stat().st_size < 250_000
    (ranges,), points = marks(result, Ranges), result.points
    assert max(ranges.high) == (points["high"] - points["prediction"]).max()
    assert min(ranges.low) == (points["low"] - points["prediction"]).min()


def test_a_journal_gives_a_report_with_no_table(tmp_path):
    journal = tmp_path / "run.journal"
    ran = bbdsl.certify(
        LogisticRegression(), X, y, epsilon=0.5, delta=0.4, jobs=1, journal=journal, title="Kept title"
    )
    bbdsl.verify(journal).report(tmp_path / "r.html")
    text = Page(tmp_path / "r.html").text
    assert all(part in text for part in (ran.verdict, "Kept title", "The range of each prediction"))


def test_a_report_names_the_model_the_target_the_groups_and_the_threshold(tmp_path):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"age": rng.normal(size=60), "price": rng.normal(size=60), "shop": np.arange(60) % 6}
    )
    model = make_pipeline(make_column_transformer((StandardScaler(), ["age"])), Ridge(alpha=3))
    options = {"groups": frame["shop"], "source": "sales.csv", "threshold": 0.125, "jobs": 1}
    bbdsl.certify(model, frame[["age"]], frame["price"], **options).report(tmp_path / "report.html")
    page = html.unescape((tmp_path / "report.html").read_text(encoding="utf-8"))
    body, appendix = page.split("All parameters")
    for words in ("['age']", "Ridge(alpha=3)", "sales.csv", ">price<", ">shop<", ">0.125<"):
        assert words in body
    assert "fit_intercept" in appendix
    assert "fit_intercept" not in body
