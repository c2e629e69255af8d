"""Whether predictions are any better than a constant, judged at points that have labels."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from bbdsl.algorithms.outputs import Predictions
from bbdsl.data.dataset import Dataset
from bbdsl.errors import EvaluationError
from bbdsl.rows import Rows

_MOST_ROUNDS, _ENOUGH_POINTS = 100, 200
# Predictions rank badly only if the area under their ROC curve is surely this close to a half.
_POOR_AUC, _STANDARD_ERRORS = 0.2, 2


class Skill:
    """Gathers predictions over the first rounds of a run."""

    def __init__(self, dataset: Dataset) -> None:
        self._dataset = dataset
        self._given: list[Predictions] = []
        self._truth: list[Predictions] = []
        self._loss = self._constant_loss = 0.0
        self._rounds = self._points = 0

    @property
    def has_enough(self) -> bool:
        return self._rounds >= _MOST_ROUNDS or self._points >= _ENOUGH_POINTS

    def add(self, output: str, train: Rows, points: Rows, predictions: Predictions) -> None:
        self._rounds += 1
        if output == "vector" or not len(train) or not len(points):
            return
        try:
            seen, truth = self._dataset.label_matrix(train), self._labels(points)
        except EvaluationError:
            return
        given, targets = predictions.reshape(len(points), -1), self._dataset.target_columns
        if output == "probabilities" and (len(targets) == 1 or given.shape != truth.shape):
            if given.shape[1] != sum(len(target.classes) for target in targets):
                return
            seen, truth = self._indicators(seen), self._indicators(truth)
        if given.shape != truth.shape or (output == "values" and self._dataset.has_text_target):
            return
        if output == "labels":
            tallies = [np.unique(column, return_counts=True) for column in seen.T]
            commonest = np.array([values[counts.argmax()] for values, counts in tallies])
            self._loss += float((given != truth).sum())
            self._constant_loss += float((commonest != truth).sum())
        else:
            with np.errstate(over="ignore"):
                self._loss += float(((given - truth) ** 2).sum())
                self._constant_loss += float(((seen.mean(axis=0) - truth) ** 2).sum())
        self._given.append(given)
        self._truth.append(truth)
        self._points += len(points)

    def baseline(self) -> tuple[float, float, int] | None:
        """The summed loss of the predictions and of the best constant, and the number of points.

        The loss is squared error, or the number of mistakes for labels. It is poor for a score on another
        scale, such as a class-weighted model's. So there is no answer if the predictions may rank well.
        """
        if not self._points or math.isinf(self._loss + self._constant_loss):
            return None
        given, truth = np.concatenate(self._given), np.concatenate(self._truth)
        if self._loss >= self._constant_loss and any(map(_may_rank_well, given.T, truth.T)):
            return None
        return self._loss, self._constant_loss, self._points

    def _labels(self, points: Rows) -> Predictions:
        dataset = self._dataset
        held = dataset.holdout_targets()
        if held is None or (points.index < dataset.labeled).any():
            return dataset.label_matrix(points)
        cells = np.asarray(held).reshape(dataset.unlabeled, -1)[points.index - dataset.labeled]
        return np.column_stack([c.numbers(cells[:, i]) for i, c in enumerate(dataset.target_columns)])

    def _indicators(self, labels: Predictions) -> Predictions:
        targets = self._dataset.target_columns
        classes = [np.arange(len(t.classes)) if t.text else np.array(t.classes, np.float64) for t in targets]
        return np.column_stack([labels[:, [i]] == own for i, own in enumerate(classes)]).astype(np.float64)


def _may_rank_well(scores: Any, truth: Any) -> bool:
    """Judged by how well the scores tell the larger labels from the smaller ones, in either direction."""
    from scipy.stats import rankdata

    if not np.ptp(scores):
        return False
    middle = np.median(truth)
    is_high = truth > middle if (truth > middle).any() else truth >= middle
    high, low = int(is_high.sum()), int((~is_high).sum())
    if not low:
        return True
    auc = (rankdata(scores)[is_high].mean() - (high + 1) / 2) / low
    standard_error = math.sqrt((high + low + 1) / (12 * high * low))
    return bool(abs(auc - 0.5) + _STANDARD_ERRORS * standard_error > _POOR_AUC)
