"""Tells a table that was copied from the training rows from one whose rows repeat them by chance."""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import NDArray

from bbdsl.data.containers import Container
from bbdsl.data.hashing import Hashes, row_hashes

Counts = NDArray[np.int64]
# Chances below which a pattern is no accident: the first where it is also far too common, the second if not.
_UNLIKELY, _BEYOND_DOUBT = 1e-4, 1e-7
# A value that is more common than this is in both tables whether or not one is a copy.
_RARE = 5
# So many rows in one order, or values in equal numbers, do not agree by accident.
_MANY, _MANY_SINGLE = 20, 50


def repeats_rows(x: Container, other: Container, labels: tuple[Container, Container] | None = None) -> bool:
    """Whether the tables share rows in a way that two parts of one sample do not."""
    if x.data is other.data:
        return True
    ours, theirs = row_hashes(x), row_hashes(other)
    if _is_copy(ours, theirs) or _shares_labelled_rows(x, other, ours, theirs):
        return True
    # Labels can tell rows apart where the features are few.
    return labels is not None and _is_copy(
        ours * 3 + row_hashes(labels[0]), theirs * 3 + row_hashes(labels[1])
    )


def _is_copy(ours: Hashes, theirs: Hashes) -> bool:
    values, total = np.unique(np.concatenate([ours, theirs]), return_counts=True)
    there = np.bincount(np.searchsorted(values, theirs), minlength=len(values))
    here = total - there
    if not (here * there).any():
        return False
    if here[there > 0].all():
        all_distinct = here.max() == 1 and np.count_nonzero(there) >= 3
        shuffled = len(values) >= _MANY and np.array_equal(here, there)
        # Where many of a holdout's rows are in the table just once, chance would leave some out of it.
        once = np.count_nonzero(there[here == 1]) >= max(_MANY_SINGLE, len(theirs) / 10)
        if all_distinct or shuffled or once or _is_slice(ours, theirs):
            return True
    return _shares_rare_values(here, there)


def _is_slice(ours: Hashes, theirs: Hashes) -> bool:
    whole, part = ours.tobytes(), theirs.tobytes()
    # A pattern that the rows repeat, such as the days of the week, is found more than once.
    return _is_irregular(theirs) and whole.find(part) >= 0 and whole.find(part, whole.find(part) + 1) < 0


def _is_irregular(rows: Hashes) -> bool:
    """Whether most rows differ, or values come back after others as they do not in a sorted table."""
    values, changes = len(np.unique(rows)), int(np.count_nonzero(rows[1:] != rows[:-1]))
    return values >= max(_MANY, len(rows) / 2) or changes >= values + _MANY


def _shares_labelled_rows(x: Container, other: Container, ours: Hashes, theirs: Hashes) -> bool:
    """Whether each index label that both frames use stands for the same row in both."""
    if not (x.kind.startswith("pandas") and other.kind.startswith("pandas")):
        return False
    index, labels = x.data.index, other.data.index
    if labels.nlevels != index.nlevels or np.array_equal(labels, np.arange(len(labels))):
        return False
    if not index.is_unique:
        return False
    places = index.get_indexer(labels)
    shared = theirs[places >= 0]
    return np.array_equal(ours[places[places >= 0]], shared) and _is_irregular(shared)


def _shares_rare_values(here: Counts, there: Counts) -> bool:
    """A value that occurs a few times in all lands in both tables at a rate that their lengths set."""
    rows, others = int(here.sum()), int(there.sum())
    # Where equal rows are common, a holdout from one corner of the table shares more than its part.
    twins_are_rare = np.count_nonzero(here) > 0.95 * rows
    total = here + there
    for times in range(2, _RARE + 1):
        found = total == times
        count, split = np.count_nonzero(found), np.count_nonzero(found & (here > 0) & (there > 0))
        if not split:
            continue
        chance = 1 - (math.comb(rows, times) + math.comb(others, times)) / math.comb(rows + others, times)
        if split <= count * chance:
            continue
        from scipy.special import bdtrc

        tail = bdtrc(split - 1, count, chance)
        # However two independent tables differ, they share at most this part of such values.
        most = max(chance, 1 - 2 ** (1 - times))
        if split > count * (1 + most) / 2 - 1 and tail < _UNLIKELY / (times - 1) ** 2:
            return True
        if twins_are_rare and tail < _BEYOND_DOUBT:
            return True
    return False
