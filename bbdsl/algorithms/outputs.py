"""Turns whatever an algorithm returns into checked float64 predictions."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bbdsl.data.containers import NUMERIC
from bbdsl.data.target import TargetColumn, stray_code
from bbdsl.errors import FitError
from bbdsl.foreign import Table

Predictions = NDArray[np.float64]
ROUNDING = 1e-9


def as_array(raw: Table, count: int) -> NDArray[np.generic]:
    """One row per point: shape (count,) or (count, k) with k > 1."""
    if type(raw) is not np.ndarray:
        if isinstance(raw, tuple) and (len(raw) != count or any(np.ndim(part) for part in raw)):
            raise FitError(
                f"The algorithm returned a tuple of {len(raw)}, such as (mean, std), not one row per point. "
                "Return the part to test, or np.column_stack(parts) to test them all."
            )
        if hasattr(raw, "detach"):
            raw = raw.detach().cpu()
        elif hasattr(raw, "toarray"):
            raw = raw.toarray()
        elif np.ma.is_masked(raw):
            raise FitError("A prediction is masked, so it has no value.")
        raw = np.asarray(raw, dtype=object if isinstance(raw, list | tuple) else None)
    if raw.shape == (count,):
        return raw
    if (raw.ndim == 0 and count != 1) or (raw.ndim and len(raw) != count) or not raw.size:
        what = "None" if raw.ndim == 0 and raw.item() is None else f"an array of shape {raw.shape}"
        raise FitError(f"For {count:,} points the algorithm returned {what}. It must give one row per point.")
    return raw.reshape(count) if raw.size == count else raw.reshape(count, -1)


def holds_text(array: NDArray[np.generic]) -> bool:
    return array.dtype.kind in "UT" or (array.dtype == object and any(isinstance(x, str) for x in array.flat))


def numbers(array: NDArray[np.generic]) -> Predictions:
    if array.dtype.kind not in NUMERIC:
        for cell in array.flat:
            if isinstance(cell, str):
                raise FitError(
                    f"The algorithm predicted the text {str(cell)!r} where a number was expected. For class "
                    'labels use --output labels (output="labels" in Python).'
                )
            is_real = hasattr(cell, "__float__") and not isinstance(cell, np.complexfloating)
            if array.dtype != object or not is_real or np.size(cell) != 1:
                raise FitError(f"The algorithm predicted {cell!r}, which is not a real number.")
    # Always a copy: the algorithm may write its next predictions into the same buffer.
    result = array.astype(np.float64)
    if np.count_nonzero(np.isfinite(result)) != result.size:
        bad = ~np.isfinite(result)
        raise FitError(
            f"{bad.sum():,} of {bad.size:,} predictions are not finite ({result[bad][0]}). Such a "
            "prediction cannot be compared, so it never counts as stable. Make the algorithm give a "
            "number at every point."
        )
    return result if array.dtype.kind == "f" else _told_apart(result)


def _told_apart(whole: Predictions) -> Predictions:
    if np.abs(whole).max(initial=0) >= 2**53:
        raise FitError(
            "Whole numbers of 2^53 or more cannot be told apart from their neighbours, which would hide a "
            "move. If they are labels, give the target as text. Otherwise predict floats, or a larger unit."
        )
    return whole


def labels(array: NDArray[np.generic], targets: list[TargetColumn]) -> Predictions:
    if array.ndim == 2 and array.shape[1] == len(targets):
        return np.column_stack([labels(array[:, i], [target]) for i, target in enumerate(targets)])
    if array.ndim == 1 and targets[0].text and holds_text(array):
        if not all(isinstance(cell, str) for cell in array.tolist()):
            raise FitError("Some of the predicted labels are missing, or are not texts as the others are.")
        return targets[0].numbers(array)
    if holds_text(array):
        return numbers(np.frompyfunc(lambda x: stray_code(x) if isinstance(x, str) else x, 1, 1)(array))
    return _told_apart(numbers(array))


def probabilities(raw: Table, classes: Any, targets: list[TargetColumn], count: int) -> Predictions:
    """One column per class of the table, whichever classes this fit saw. No number is changed."""
    if len(targets) > 1:
        if not isinstance(raw, list):
            return numbers(as_array(raw, count))
        parts = zip(raw, classes, targets, strict=True)
        return np.column_stack([probabilities(part, own, [target], count) for part, own, target in parts])
    given = numbers(as_array(raw, count)).reshape(count, -1)
    codes, seen = targets[0].codes, np.asarray(classes).tolist()
    if len(codes) > 2 and np.asarray(classes).dtype == bool:
        # It was fitted to a condition, such as y > 0. Its classes only happen to equal 0 and 1.
        codes = {False: 0, True: 1}
    if given.shape[1] == len(seen) and all(label in codes for label in seen):
        aligned = np.zeros((count, len(codes)))
        aligned[:, [codes[label] for label in seen]] = given
        given = aligned
    elif given.shape[1] not in (len(seen), len(codes)):
        raise FitError(
            f"The algorithm saw {len(seen)} classes but gave {given.shape[1]} probabilities a point. To "
            "compare them as they are, return a function of X that gives them."
        )
    # Otherwise the columns are the table's classes already, or classes that the algorithm named itself.
    return given[:, 0] if given.shape[1] == 1 else given


def entry_names(raw: Table) -> list[str]:
    """Those of the rows of a pandas series or frame, and of the columns of any frame."""
    rows = getattr(raw, "index", ()) if hasattr(raw, "iloc") else ()
    columns = raw.columns if len(getattr(raw, "shape", ())) == 2 and hasattr(raw, "columns") else ()
    return list(map(str, [*rows, *columns]))


def vector(raw: Table, count: int) -> Predictions:
    """A model's own vector, as the prediction at each of `count` points."""
    if hasattr(raw, "detach"):
        raw = raw.detach().cpu()
    flat = np.ravel(raw.toarray() if hasattr(raw, "toarray") else np.asarray(raw))
    if not flat.size:
        raise FitError("The output function returned no numbers.")
    return numbers(as_array(np.tile(flat, (count, 1)), count))


def differ_beyond_rounding(first: Predictions, second: Predictions) -> bool:
    """Whether two fits on the same rows and seed show randomness that the seed does not control."""
    if first.shape != second.shape:
        return True
    # All predictions may be tiny, in a large unit.
    scale = min(1.0, np.abs(first).max(initial=0.0))
    return not np.allclose(first, second, rtol=ROUNDING, atol=ROUNDING * scale)
