"""Cells as bytes that are the same in every process. Journals hold hashes of these, so they never change."""

from __future__ import annotations

import hashlib
import inspect
import sys
from collections.abc import Iterable, Iterator
from typing import cast

import numpy as np
from numpy.typing import NDArray

_DEEPEST = 150
_CLASS_NOISE = {"__dict__", "__weakref__", "__module__", "__doc__", "__annotations__"}


def cell_bytes(cells: NDArray[np.generic]) -> bytes:
    if not cells.dtype.hasobject:
        return cells.tobytes()
    values = cells.ravel().tolist()
    if set(map(type, values)) <= {str, int, float, bool, type(None)}:
        return ascii(values).encode()
    return hashlib.sha256(_encoded(values, 0, {})).hexdigest().encode()


def _encoded(value: object, depth: int, known: dict[int, tuple[bytes, object]]) -> bytes:
    """A pickle will not do, since it depends on which objects are shared and on the order of sets."""
    if value is None or type(value) in (bool, float, complex, str):
        return ascii(value).encode() + b";"
    if type(value) is int:
        return b"%#x;" % value
    if type(value) is bytes:
        return b"b" + hashlib.sha256(value).digest()
    if id(value) not in known:
        # The value is kept, so that its id cannot be given to another.
        known[id(value)] = (b"cycle %d;" % depth, value)
        parts = [_encoded(part, depth + 1, known) for part in _parts(value)] if depth < _DEEPEST else []
        if isinstance(value, set | frozenset):
            parts.sort()
        known[id(value)] = (b"(" + hashlib.sha256(b"".join(parts)).digest(), value)
    return known[id(value)][0]


def _parts(value: object) -> Iterator[object]:
    if type(value) in (list, tuple):
        yield from (type(value).__name__, *cast(Iterable[object], value))
    elif type(value) is dict:
        yield from ("dict", *value.items())
    elif isinstance(value, set | frozenset):
        yield from ("set", *value)
    elif isinstance(value, np.ndarray | np.generic):
        yield from (str(value.dtype), value.shape)
        if value.dtype.names:
            # The padding between fields holds whatever was in memory.
            fields = cast(np.void, value)
            yield from (fields[name] for name in value.dtype.names)
        else:
            yield value.tolist() if value.dtype.hasobject else value.tobytes()
    elif inspect.isclass(value) and value.__module__.startswith("_cython_"):
        # The type of the function that rebuilds a pandas Timestamp is spelled out by its members.
        members = [(name, member) for name, member in vars(value).items() if name not in _CLASS_NOISE]
        yield from (value.__name__, value.__bases__, sorted(members))
    elif inspect.isclass(value):
        yield from (value.__module__, value.__qualname__)
    elif inspect.isfunction(value):
        yield from (value.__module__, value.__qualname__, {})
    elif inspect.ismethod(value):
        yield from (value.__func__, value.__self__)
    elif "torch" in sys.modules and isinstance(value, sys.modules["torch"].Tensor):
        yield from (type(value), value.detach().cpu().double().numpy())
    else:
        yield from (type(value), None, *_state(value))


def _state(value: object) -> list[object]:
    try:
        reduced = value.__reduce_ex__(4)
    except Exception:
        return []  # It cannot be pickled, so its type is all that we know.
    if isinstance(reduced, str):
        return [reduced]
    state = reduced[2] if len(reduced) > 2 else None
    return [*reduced[:2], state, *(list(items or ()) for items in reduced[3:5])]
