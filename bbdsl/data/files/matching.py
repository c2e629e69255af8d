"""Regular expressions on Arrow texts, with numpy answers."""

from __future__ import annotations

from typing import Any

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

Mask = NDArray[np.bool_]


def matches(texts: Any, pattern: str) -> Mask:
    """Whether each whole text matches."""
    return as_mask(pc.match_substring_regex(texts, f"^(?:{pattern})$"))


def as_mask(truths: Any) -> Mask:
    return np.asarray(truths.fill_null(False) if truths.null_count else truths, dtype=bool)
