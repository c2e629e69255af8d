"""Finds libraries' objects that pickle their own parts, so that a copy no longer shares those with others."""

from __future__ import annotations

import io
import pickletools
import re
import sys
import warnings
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from bbdsl.algorithms.installed import is_library

_START_OF_A_PICKLE = re.compile(rb"\x80[\x04\x05]\x95")


def is_of_keras(value: object) -> bool:
    keras = sys.modules.get("keras")
    return keras is not None and isinstance(value, (keras.Layer, keras.Variable, keras.Optimizer))


def share_a_part(of_keras: Iterable[object]) -> bool:
    seen: set[int] = set()
    for value in of_keras:
        parts = set(map(id, _parts(value)))
        if parts & seen:
            return True
        seen |= parts
    return False


def _parts(value: Any) -> Iterator[object]:
    yield from (value, *getattr(value, "variables", ()))
    for inner in (*getattr(value, "layers", ()), getattr(value, "optimizer", None)):
        if is_of_keras(inner):
            yield from _parts(inner)


def has_hooks(weights: Iterable[object]) -> bool:
    """Whether some tensor of torch has a hook on its gradient, which its pickle leaves out."""
    torch = sys.modules.get("torch")
    with warnings.catch_warnings(record=True, action="always") as said:
        for tensor in weights:
            if torch is not None and isinstance(tensor, torch.Tensor):
                torch.utils.hooks.warn_if_has_hooks(tensor)
    return bool(said)


def holds_code_apart(packed: bytes) -> bool:
    """Whether some object has pickled the user's code by itself, as a polars expression does its function."""
    file = io.BytesIO(packed)
    for inner in _START_OF_A_PICKLE.finditer(packed, pos=1):
        file.seek(inner.start())
        # Numbers may look like the start of one by chance.
        with suppress(ValueError, OverflowError, MemoryError):
            texts = (text for _, text, _ in pickletools.genops(file) if isinstance(text, str))
            if any(text in sys.modules and not is_library(text) for text in texts):
                return True
    return False
