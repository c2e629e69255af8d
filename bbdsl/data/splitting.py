"""Sets a holdout aside, where the user gave none."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from bbdsl.data.containers import Index
from bbdsl.errors import DataError
from bbdsl.phrases import counted

MOST_SET_ASIDE = 2_000
# Keeps this draw apart from the run's other draws from the same seed.
_STREAM = 0x686F6C64


def holdout_rows(rows: int) -> int:
    return min(max(1, rows // 10), MOST_SET_ASIDE)


def set_aside(rows: int, groups: Index | None, seed: int) -> NDArray[np.bool_]:
    """Marks a random tenth of the rows, in whole groups, and leaves at least two rows or groups."""
    sizes = np.ones(rows, np.int64) if groups is None else np.bincount(groups)
    if len(sizes) < 3:
        raise DataError(
            f"The table has {counted(len(sizes), 'row' if groups is None else 'group')}, too few to set one "
            "aside and train on two. Give a holdout of other rows (holdout=, or --holdout FILE)."
        )
    wanted = holdout_rows(rows)
    order = np.random.default_rng([seed, _STREAM]).permutation(len(sizes))
    chosen: list[int] = []
    room, smallest = wanted, sizes.min()
    for unit in order[sizes[order] <= wanted]:
        if room < smallest or len(chosen) == len(sizes) - 2:
            break
        if sizes[unit] <= room:
            chosen.append(unit)
            room -= sizes[unit]
    if room > wanted / 2:
        # The groups are large, so one of them must overshoot: the smallest.
        left = order[~np.isin(order, chosen)]
        chosen = [*chosen[: len(sizes) - 3], left[sizes[left].argmin()]]
    is_chosen = np.zeros(len(sizes), bool)
    is_chosen[chosen] = True
    return is_chosen if groups is None else is_chosen[groups]
