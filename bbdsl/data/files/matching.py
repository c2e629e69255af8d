"""Searching and replacing in Arrow texts, with numpy answers."""

from __future__ import annotations

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

Mask = NDArray[np.bool_]


def matches(texts: Any, pattern: str) -> Mask:
    """Whether each whole text matches."""
    return as_mask(pc.match_substring_regex(texts, f"^(?:{pattern})$"))


def translated(texts: Any, old: str, new: str) -> Any:
    """With each ASCII character of `old` replaced by that of `new`, many times faster than by Arrow."""
    if isinstance(texts, pa.ChunkedArray):
        texts = texts.combine_chunks()
    valid, offsets, content = texts.buffers()
    content = pa.py_buffer(bytes(content or b"").translate(bytes.maketrans(old.encode(), new.encode())))
    return pa.Array.from_buffers(texts.type, len(texts), [valid, offsets, content], offset=texts.offset)


def as_mask(truths: Any) -> Mask:
    return np.asarray(truths.fill_null(False) if truths.null_count else truths, dtype=bool)
