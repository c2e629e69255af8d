"""What a setting may have held before a fit filled it, and whether the rows decided what it holds now."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from bbdsl.algorithms.checks.fitted import FittedRound
from bbdsl.algorithms.checks.idle_fits import other_labels
from bbdsl.algorithms.copying.identity import fingerprint
from bbdsl.rows import Rows

# From the rows of a fit, and those whose labels it gets, the fingerprint of what it has put in place of a
# blank. None if it has left the blank.
Filling = Callable[[Rows, Rows | None], str | None]
_DROPS = 20


class _AnyWord(str):
    """Passes for whatever the code takes to mean "choose one": "auto", -1, 0 or an empty list."""

    __hash__ = str.__hash__

    def __eq__(self, other: object) -> bool:
        return True

    def __ne__(self, other: object) -> bool:
        return False

    def __lt__(self, other: object) -> bool:
        return True

    def __le__(self, other: object) -> bool:
        return True

    def __gt__(self, other: object) -> bool:
        return False

    def __ge__(self, other: object) -> bool:
        return False

    def __len__(self) -> int:
        return 0


_ANY_WORD = _AnyWord("auto")


def blanks_for(value: object) -> list[object]:
    """A fit may fill one in place, so give it a copy."""
    blanks: list[object] = [_ANY_WORD] if value is None else [None, _ANY_WORD]
    if isinstance(value, bool):
        blanks.append(not value)
    elif type(value) in (dict, list, set) and value:
        blanks.append(type(value)())
    return blanks


def deciding_rows(fitted: FittedRound, blank: object, filling: Filling) -> Rows | None:
    """Rows that show the setting to be learned, if there are any.

    A flag is learned if the fit turns it back, and anything else if it follows the rows.
    """
    rows = fitted.model.rows
    if (first := filling(rows, None)) is None:
        return None
    if isinstance(blank, bool):
        return rows if first == fingerprint(not blank) else None
    # A search may fail on far fewer rows, and a choice among a few is often the same by chance.
    places = np.arange(len(rows))
    others: list[tuple[Rows, Rows | None]] = [(rows[::2], None), (rows[1::3], None)]
    others += [(rows[places != place], None) for place in places[:: len(rows) // _DROPS + 1]]
    others.append((rows, other_labels(fitted.learner, rows).labeled_as))
    return next((some for some, labels in others if filling(some, labels) not in (first, None)), None)
