import numpy as np
import pytest

from bbdsl.claims.measures import Absolute, Relative, Threshold, TopK

INF = np.inf


@pytest.mark.parametrize(
    ("measure", "output", "full", "refit", "distances"),
    [
        (Absolute(), "values", [1, -2], [1.5, 2], [0.5, 4]),
        (Absolute(), "values", [[1, 5]], [[2, 2]], [3]),
        (Absolute(), "labels", [1, 2], [1, 3], [0, INF]),
        (Relative(), "values", [200, -4, 0, 0], [210, -5, 0, 1e-9], [0.05, 0.25, 0, INF]),
        (Threshold(2), "values", [1, 1, 3, 2, 2], [1.9, 3, 1, 2, 2.1], [0, INF, INF, 0, INF]),
        (Threshold(0.2), "probabilities", [[0.9, 0.1], [0.3, 0.7]], [[0.7, 0.3], [0.1, 0.9]], [INF, 0]),
        (TopK(2), "values", [9, 1, 8, 7], [9, 1, 6, 7], [0, INF]),
        (TopK(2), "values", [9, 1, 8, 7], [8, 1, 9, 7], [0, 0]),
    ],
)
def test_distances_worked_by_hand(measure, output, full, refit, distances):
    found = measure.distances(np.array(full, float), np.array(refit, float), output)
    assert found.tolist() == pytest.approx(distances)
    assert len(found) == measure.count(len(full))


def test_the_nearest_single_precision_number_is_a_side_of_its_own():
    cutoff = 2.0**24 + 1
    before, after = np.array([cutoff - 1, cutoff - 1]), np.array([cutoff, cutoff - 2])
    assert (Threshold(cutoff).distances(before, after, "values") > 0).all()
