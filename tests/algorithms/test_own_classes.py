"""A function may make classes of its own from the target."""

import pytest
from sklearn.naive_bayes import GaussianNB

import bbdsl
from tests.algorithms.support import regression

X, y = regression(400)


def test_a_threshold_applies_where_the_function_makes_two_classes():
    assert bbdsl.certify(lambda X, y, seed: GaussianNB().fit(X, y > 0), X, y, threshold=0.5).certified


def test_a_threshold_is_refused_where_it_makes_three():
    with pytest.raises(bbdsl.Error, match="one score"):
        bbdsl.certify(lambda X, y, seed: GaussianNB().fit(X, y.clip(-1, 1).round()), X, y, threshold=0.5)
