"""A hash of an algorithm that is the same in every process: parameters, own code and the values it reads.

Pickles will not do, since they depend on object identity, file names and the order of sets.
"""

from __future__ import annotations

import dis
import functools
import hashlib
import inspect
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from types import CodeType
from typing import Any

import numpy as np

_RECORDING = {"append", "add", "extend", "put", "write"}
_CLASS_NOISE = {"__dict__", "__weakref__", "__module__", "__doc__", "__slotnames__", "_abc_impl"}
_CLASS_NOISE |= {"__firstlineno__", "__static_attributes__", "__annotations__", "__abstractmethods__"}
_STANDARD = (sysconfig.get_path("stdlib"), sysconfig.get_path("platstdlib"))


def fingerprint(value: Any) -> str:
    return Survey(value).digest


def is_installed(module_name: str | None) -> bool:
    """Whether a module belongs to a library, whose name and version say what its code is."""
    name = module_name or "builtins"
    if name.partition(".")[0] in ("bbdsl", "builtins", *sys.builtin_module_names):
        return True
    path = getattr(sys.modules.get(name), "__file__", None) or ""
    return name != "__main__" and ("-packages" in path or path.startswith(_STANDARD))


class Survey:
    """Walks a value once, for its hash and for the libraries that it uses."""

    def __init__(self, value: Any) -> None:
        self.libraries: set[str] = set()
        self._hash = hashlib.sha256()
        self._definitions: dict[int, tuple[int, Any]] = {}
        self._open: list[int] = []
        self._add(value)
        self.digest = self._hash.hexdigest()

    def _add(self, value: Any) -> None:
        if value is None or type(value) in (bool, int, float, complex, str):
            self._hash.update(ascii(value).encode() + b";")
        elif isinstance(value, bytes):
            self._hash.update(b"%d:" % len(value) + value)
        elif id(value) in self._open:
            self._add(f"cycle {len(self._open) - self._open.index(id(value))}")
        else:
            self._open.append(id(value))
            for part in self._parts(value):
                self._add(part)
            self._hash.update(b")")
            self._open.pop()

    def _parts(self, value: Any) -> Iterator[Any]:
        if type(value) in (list, tuple):
            yield from (type(value).__name__, *value)
        elif type(value) is dict:
            yield from ("dict", *value.items())
        elif isinstance(value, set | frozenset):
            yield from ("set", *sorted(map(fingerprint, value)))
        elif isinstance(value, np.ndarray | np.generic):
            yield from (str(value.dtype), value.shape)
            if value.dtype.names:
                # The padding between fields holds whatever was in memory.
                yield from (value[name] for name in value.dtype.names)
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
        if id(value) in self._definitions:
            yield f"definition {self._definitions[id(value)][0]}"
            return
        self._definitions[id(value)] = (len(self._definitions), value)
        if is_installed(value.__module__):
            self.libraries.add((value.__module__ or "").partition(".")[0])
            yield from (value.__module__, value.__qualname__)
            if inspect.isfunction(value):
                yield _closure(value)
        elif inspect.isclass(value):
            members = {name: member for name, member in vars(value).items() if name not in _CLASS_NOISE}
            # A list or dict on a class is more often a log than a setting, but it may be either.
            yield from (value.__name__, value.__bases__, sorted(members.items()))
        else:
            yield from (value.__code__, value.__defaults__, value.__kwdefaults__, _inputs(value))
            yield getattr(value, "__wrapped__", None)

    def _instance(self, value: Any) -> Iterator[Any]:
        library = type(value).__module__.partition(".")[0]
        yield type(value)
        if library in ("pandas", "polars") and hasattr(value, "to_numpy"):
            yield from (list(getattr(value, "columns", [])), value.to_numpy())
        elif library == "torch" and hasattr(value, "detach"):
            yield value.detach().cpu().double().numpy()
        elif value is np.random.mtrand._rand or library in ("logging", "_io", "_thread"):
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
                yield from (list(part) if isinstance(part, Iterator) else part for part in reduced)


def reachable(function: Any) -> dict[str, Any]:
    """The values outside a function that it, or the user's functions that it calls, read by name."""
    found: dict[str, Any] = {}
    pending, seen = [function], set()
    while pending:
        value = pending.pop()
        if id(value) in seen:
            continue
        seen.add(id(value))
        named: dict[str, Any] = {}
        if isinstance(value, functools.partial):
            named = {"function": value.func, **{f"argument {i}": x for i, x in enumerate(value.args)}}
            named |= value.keywords
        elif inspect.ismethod(value):
            named = {"function": value.__func__, **getattr(value.__self__, "__dict__", {})}
        elif inspect.isfunction(value) and not is_installed(value.__module__):
            named = _inputs(value)
            defaults = inspect.signature(value).parameters.items()
            named |= {name: p.default for name, p in defaults if p.default is not p.empty}
            if any("torch" in code.co_names for code in _codes(value.__code__)):
                named["import torch"] = True
        elif value is function and not inspect.isroutine(value) and not inspect.isclass(value):
            named = {"function": type(value).__call__, **getattr(value, "__dict__", {})}
        for name, item in named.items():
            found[name if found.get(name, item) is item else f"{name} ({len(found)})"] = item
        pending += [item for item in named.values() if callable(item)]
    return found


def _codes(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _codes(constant)


def _closure(function: Any) -> dict[str, Any]:
    cells = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # The variable is not bound yet.
            cells[name] = cell.cell_contents
    return cells


def _inputs(function: Any) -> dict[str, Any]:
    """The globals and closure values that a function reads, less the logs and counters that it writes."""
    values = _closure(function)
    written = set()
    for code in _codes(function.__code__):
        for step, following in pairwise(dis.get_instructions(code)):
            name = step.argval
            if step.opname == "LOAD_GLOBAL" and name in function.__globals__:
                values[name] = value = function.__globals__[name]
                if inspect.ismodule(value) and not is_installed(value.__name__):
                    values |= {f"{name}.{n}": vars(value)[n] for n in code.co_names if n in vars(value)}
            records = step.opname in ("LOAD_GLOBAL", "LOAD_DEREF") and following.opname.startswith("LOAD_")
            if step.opname in ("STORE_GLOBAL", "STORE_DEREF") or (
                records
                and following.opname in ("LOAD_ATTR", "LOAD_METHOD")
                and following.argval in _RECORDING
            ):
                written.add(name)
    return {name: value for name, value in values.items() if name not in written or inspect.ismodule(value)}
