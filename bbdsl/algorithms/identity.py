"""A hash of an algorithm that is the same in every process: parameters, own code and the values it reads.

Pickles will not do, since they depend on object identity, file names and the order of sets.
"""

from __future__ import annotations

import hashlib
import inspect
import random
import sys
from collections.abc import Iterator
from types import CodeType
from typing import Any

import numpy as np

from bbdsl.algorithms import user_code
from bbdsl.data.containers import container_of

_CLASS_NOISE = {"__dict__", "__weakref__", "__module__", "__doc__", "__slotnames__", "_abc_impl"}
_CLASS_NOISE |= {"__firstlineno__", "__static_attributes__", "__annotations__", "__abstractmethods__"}
_CLASS_NOISE |= {"__dataclass_fields__", "__dataclass_params__", "__annotate_func__"}
_DEEPEST = 150
_GLOBAL_GENERATORS = (np.random.rand.__self__, random.random.__self__)  # type: ignore[attr-defined]
_PLUMBING = {"logging", "threading", "_io", "_thread"}


def fingerprint(value: Any) -> str:
    return Survey(value).digest


class Survey:
    """Walks a value once, for its hash, the libraries that it uses and the user's own functions in it."""

    def __init__(self, value: Any) -> None:
        self.libraries: set[str] = set()
        self.functions: list[Any] = []
        # By id. The value is kept, so that its id cannot be given to another.
        self._known: dict[int, tuple[bytes, Any]] = {}
        self.digest = hashlib.sha256(self._encode(value, 0)).hexdigest()

    def _encode(self, value: Any, depth: int) -> bytes:
        if value is None or type(value) in (bool, float, complex, str):
            return ascii(value).encode() + b";"
        if type(value) is int:
            return b"%#x;" % value
        if type(value) is bytes:
            return b"b" + hashlib.sha256(value).digest()
        if id(value) not in self._known:
            self._known[id(value)] = (b"cycle %d;" % depth, value)
            parts = self._parts(value) if depth < _DEEPEST else ()
            encoded = [self._encode(part, depth + 1) for part in parts]
            if isinstance(value, set | frozenset):
                encoded.sort()
            self._known[id(value)] = (b"(" + hashlib.sha256(b"".join(encoded)).digest(), value)
        return self._known[id(value)][0]

    def _parts(self, value: Any) -> Iterator[Any]:
        if type(value) in (list, tuple):
            yield from (type(value).__name__, *value)
        elif type(value) is dict:
            yield from ("dict", *value.items())
        elif isinstance(value, set | frozenset):
            yield from ("set", *value)
        elif isinstance(value, np.ndarray | np.generic):
            yield from (str(value.dtype), value.shape)
            if value.dtype.names:
                # The padding between fields holds whatever was in memory.
                yield from (value[name] for name in value.dtype.names)  # type: ignore[index]
            else:
                yield value.tolist() if value.dtype.hasobject else value.tobytes()
        elif isinstance(value, CodeType):
            yield from (value.co_code, value.co_names, value.co_consts, value.co_argcount)
        elif inspect.ismodule(value):
            self.libraries.add(value.__name__.partition(".")[0])
            yield value.__name__
        elif inspect.isclass(value) or inspect.isfunction(value):
            yield from self._definition(value)
        elif inspect.ismethod(value):
            yield from (value.__func__, value.__self__)
        elif isinstance(value, staticmethod | classmethod):
            yield value.__func__
        elif isinstance(value, property):
            yield value.fget
        else:
            yield from self._instance(value)

    def _definition(self, value: Any) -> Iterator[Any]:
        if user_code.is_installed(value.__module__):
            self.libraries.add((value.__module__ or "").partition(".")[0])
            yield from (value.__module__, value.__qualname__)
            if inspect.isfunction(value):
                yield user_code.closure(value)
        elif inspect.isclass(value):
            members = {
                k: v
                for k, v in user_code.member_settings(value, vars(value)).items()
                if k not in _CLASS_NOISE
            }
            yield from (value.__name__, value.__bases__, sorted(members.items()))
        else:
            self.functions.append(value)
            yield from (value.__code__, value.__defaults__, value.__kwdefaults__, user_code.settings(value))
            yield getattr(value, "__wrapped__", None)
            yield from user_code.imported_sources(value).items()

    def _instance(self, value: Any) -> Iterator[Any]:
        library = type(value).__module__.partition(".")[0]
        yield type(value)
        if library in ("pandas", "polars") and type(value).__name__ in ("DataFrame", "Series"):
            yield container_of(value, "A table").digest()
        elif "torch" in sys.modules and isinstance(value, sys.modules["torch"].Tensor):
            yield value.detach().cpu().double().numpy()
        elif library == "scipy" and hasattr(value, "dist"):
            # A frozen distribution also holds the global generator, in whatever state it was.
            yield from (value.dist.name, value.args, value.kwds)
        elif any(value is generator for generator in _GLOBAL_GENERATORS) or library in _PLUMBING:
            return
        else:
            yield getattr(value, "__wrapped__", None) if callable(value) else None
            try:
                reduced = value.__reduce_ex__(4)
            except Exception:
                # It cannot be pickled (a connection, a module's handle), so its type is all that we know.
                return
            if isinstance(reduced, str):
                yield reduced
            else:
                state = reduced[2] if len(reduced) > 2 else None
                if type(state) is dict and not user_code.is_installed(type(value).__module__):
                    state = user_code.member_settings(type(value), state)
                yield from (*reduced[:2], state, *(list(items or ()) for items in reduced[3:5]))
