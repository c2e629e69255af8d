"""Searching and changing Arrow's large strings. On their bytes, numpy is many times faster than Arrow."""

from __future__ import annotations

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

Mask = NDArray[np.bool_]
Bytes = NDArray[np.uint8]


def stacked(columns: list[pa.ChunkedArray]) -> pa.Array:
    chunks = [chunk for column in columns for chunk in column.chunks]
    return pa.concat_arrays(chunks or [pa.array([], pa.large_string())])


def distinct(texts: pa.Array) -> tuple[pa.Array, NDArray[np.intp]]:
    """The different texts, and the place of each text among them."""
    coded = texts.dictionary_encode(null_encoding="encode")
    return coded.dictionary.fill_null(""), np.asarray(coded.indices, np.intp)


def matches(texts: pa.Array, pattern: str) -> Mask:
    """Whether each whole text matches."""
    return np.asarray(pc.match_substring_regex(texts, f"^(?:{pattern})$").fill_null(False))


def only(texts: pa.Array, mask: Mask) -> pa.Array:
    """Null wherever the mask is false. The texts are no slice."""
    valid = pa.py_buffer(np.packbits(mask, bitorder="little"))
    return pa.Array.from_buffers(texts.type, len(texts), [valid, *texts.buffers()[1:]])


def offsets(texts: pa.Array) -> NDArray[np.int64]:
    """Where in `content` each text starts, and where the last one ends."""
    return np.frombuffer(texts.buffers()[1], np.int64)[texts.offset :][: len(texts) + 1]


def content(texts: pa.Array) -> Bytes:
    return np.frombuffer(texts.buffers()[2] or b"", np.uint8)[: offsets(texts)[-1]]


def with_content(texts: pa.Array, new: Bytes | bytes) -> pa.Array:
    buffers = [*texts.buffers()[:2], pa.py_buffer(new)]
    return pa.Array.from_buffers(texts.type, len(texts), buffers, offset=texts.offset)


def is_digit(characters: Bytes) -> Mask:
    return characters - np.uint8(ord("0")) < 10


def with_digits_up_to(highest: int, texts: pa.Array) -> pa.Array:
    """With this digit in place of each greater one."""
    excess = content(texts) - np.uint8(ord("0") + highest)
    excess *= excess <= 9 - highest
    return with_content(texts, content(texts) - excess)
