"""What the user's own functions refer to, read from their bytecode without running them."""

from __future__ import annotations

import dis
import functools
import importlib.util
import inspect
import sys
import sysconfig
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import accumulate, pairwise
from pathlib import Path
from types import CodeType
from typing import Any

import numpy as np

_STANDARD = (sysconfig.get_path("stdlib"), sysconfig.get_path("platstdlib"))
_RECORDING = {"append", "add", "extend"}
_LOGS = (list, set, deque)
_NAMED = ("LOAD_GLOBAL", "LOAD_DEREF")
_MEMBER = ("LOAD_ATTR", "LOAD_METHOD")
_INDIRECT = {"eval", "exec", "getattr", "globals", "vars", "__import__", "__builtins__", "__globals__"}


def is_installed(module_name: str | None) -> bool:
    """Whether a module belongs to a library, whose name and version say what its code is."""
    name = module_name or "__main__"
    if name.partition(".")[0] in ("bbdsl", *sys.builtin_module_names):
        return True
    top = name.partition(".")[0]
    path = getattr(sys.modules.get(top), "__file__", None) or getattr(sys.modules.get(name), "__file__", None)
    return name != "__main__" and isinstance(path, str) and _is_library_file(path)


@functools.cache
def _is_library_file(path: str) -> bool:
    if "-packages" in path or path.startswith(_STANDARD):
        return True
    # pip leaves these records wherever it installs, also with --target.
    folder = Path(path).parent.parent if path.endswith("__init__.py") else Path(path).parent
    return any(folder.glob("*.dist-info"))


def _codes(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _codes(constant)


def _steps(function: Any) -> list[dis.Instruction]:
    return _steps_of(function.__code__)


@functools.lru_cache(maxsize=256)
def _steps_of(outer: CodeType) -> list[dis.Instruction]:
    steps = (step for code in _codes(outer) for step in dis.get_instructions(code))
    return [step for step in steps if step.opname not in ("PUSH_NULL", "PRECALL", "EXTENDED_ARG")]


def names(function: Any) -> set[str]:
    return {name for code in _codes(function.__code__) for name in code.co_names}


def closure(function: Any) -> dict[str, Any]:
    cells = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # The variable is not bound yet.
            cells[name] = cell.cell_contents
    return cells


def _outside(function: Any) -> dict[str, Any]:
    """The globals and closure values that a function names."""
    values, steps = closure(function), _steps(function)
    members = [step.argval for step in steps if step.opname in _MEMBER]
    for name in (step.argval for step in steps if step.opname == "LOAD_GLOBAL"):
        if name in function.__globals__:
            values[name] = function.__globals__[name]
    pending, seen = list(values.items()), set()
    while pending:
        name, value = pending.pop()
        if inspect.ismodule(value) and value.__name__ not in seen and not is_installed(value.__name__):
            seen.add(value.__name__)
            inside = {f"{name}.{member}": vars(value)[member] for member in members if member in vars(value)}
            values |= inside
            pending += inside.items()
    return values


def settings(function: Any) -> dict[str, Any]:
    """What a function reads from outside, less the logs and counters that it keeps there."""
    values, steps = _outside(function), _steps(function)
    for step, second, third in zip(steps, steps[1:], steps[2:], strict=False):
        if step.opname not in (*_NAMED, "STORE_GLOBAL", "STORE_DEREF") or step.argval not in values:
            continue
        value = values[step.argval]
        if step.opname not in _NAMED or (isinstance(value, _LOGS) and _records(second)):
            del values[step.argval]
        elif third.opname == "COPY" and isinstance(value, dict | list):  # value[key] += ...
            items = value.items() if isinstance(value, dict) else enumerate(value)
            values[step.argval] = {key: item for key, item in items if key != second.argval}
    return values


def member_settings(cls: type, members: Mapping[str, Any]) -> dict[str, Any]:
    """The members of a class or its instance, less the logs and counters that fits keep there."""
    kept = dict(members)
    for method in (getattr(cls, name, None) for name in ("fit", "predict", "__call__")):
        for first, second in pairwise(_steps(method) if inspect.isfunction(method) else ()):
            if first.opname in _MEMBER and isinstance(kept.get(first.argval), _LOGS) and _records(second):
                del kept[first.argval]
            elif (
                first.opname == "COPY"
                and second.opname == "LOAD_ATTR"
                and type(kept.get(second.argval)) is int
            ):
                del kept[second.argval]  # self.name += ...
    return kept


def assigned(method: Any) -> set[str]:
    steps = _steps(method) if inspect.isfunction(method) else []
    return {step.argval for step in steps if step.opname == "STORE_ATTR"}


def _records(step: dis.Instruction) -> bool:
    return step.opname in _MEMBER and step.argval in _RECORDING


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
            defaults = inspect.signature(value, follow_wrapped=False).parameters.items()
            named = _outside(value) | {name: p.default for name, p in defaults if p.default is not p.empty}
        elif value is function and not inspect.isroutine(value) and not inspect.isclass(value):
            named = {"function": type(value).__call__, **getattr(value, "__dict__", {})}
        for name, item in named.items():
            found[name if found.get(name, item) is item else f"{name} ({len(found)})"] = item
        pending += [item for item in named.values() if callable(item)]
    return found


def imports(function: Any) -> set[str]:
    """The packages that a function imports only when it runs."""
    return {step.argval.partition(".")[0] for step in _steps(function) if step.opname == "IMPORT_NAME"}


def imported_sources(function: Any) -> dict[str, bytes]:
    """The source of the user's modules that a function imports when it runs, directly or not."""
    sources: dict[str, bytes] = {}
    pending = list(_imported(function.__code__, function.__globals__.get("__package__")))
    while pending:
        name = pending.pop()
        if name not in sources and (path := _own_file(name)) is not None:
            sources[name] = path.read_bytes()
            package = name if path.name == "__init__.py" else name.rpartition(".")[0]
            with suppress(SyntaxError, ValueError):  # The fit reports these.
                pending += _imported(compile(sources[name], path, "exec"), package)
    return dict(sorted(sources.items()))


def _imported(code: CodeType, package: str | None) -> Iterator[str]:
    """Every name that the code's imports may load as a module."""
    steps = _steps_of(code)
    for level, members, step in zip(steps, steps[1:], steps[2:], strict=False):
        if step.opname == "IMPORT_NAME":
            with suppress(ImportError):
                name = importlib.util.resolve_name("." * level.argval + step.argval, package)
                yield from accumulate(name.split("."), "{}.{}".format)
                yield from (f"{name}.{member}" for member in members.argval or ())


def _own_file(name: str) -> Path | None:
    """Where a module of the user's lies, found without importing it."""
    top, *rest = name.split(".")
    try:
        spec = None if top == "bbdsl" else importlib.util.find_spec(top)
    except (ImportError, ValueError):
        return None
    if spec is None or (spec.has_location and _is_library_file(spec.origin)):
        return None
    places = [Path(folder, *rest) for folder in spec.submodule_search_locations or ()]
    files = [place / "__init__.py" for place in places] + [
        place.with_suffix(".py") for place in places if rest
    ]
    files += [Path(str(spec.origin))] * (spec.has_location and not rest)
    return next((file for file in files if file.is_file() and not _is_library_file(str(file))), None)


def draws_unseeded(function: Any) -> bool:
    """Whether a function makes a generator from the operating system's entropy."""
    return any(
        first.argval in ("default_rng", "RandomState", "Random", "SystemRandom", "SeedSequence")
        and first.opname in (*_NAMED, *_MEMBER)
        and (second.opname, second.arg) == ("CALL", 0)
        for first, second in pairwise(_steps(function))
    )


def uses_only_numpy(function: Any) -> bool:
    """True only where no code but numpy's, math's and the user's plain functions can run."""
    return inspect.isfunction(function) and all(map(_is_numpy, [function, *reachable(function).values()]))


def _is_numpy(value: Any) -> bool:
    if isinstance(value, np.ndarray | np.generic):
        return type(value).__module__ == "numpy" and not value.dtype.hasobject
    if type(value) in (list, tuple, dict):
        cells = value.values() if isinstance(value, dict) else value
        return all(type(cell) in (bool, int, float, str) for cell in cells)
    if inspect.isfunction(value) and not is_installed(value.__module__):
        return not (vars(value) or names(value) & _INDIRECT or imports(value) - {"numpy", "math"})
    if inspect.ismodule(value) or callable(value):
        home = value.__name__ if inspect.ismodule(value) else getattr(value, "__module__", None)
        return str(home).partition(".")[0] in ("numpy", "math") and not isinstance(value, np.vectorize)
    return value is None or type(value) in (bool, int, float, str)
