"""Makes new functions, classes and modules from their parts. A snapshot's pickle calls these."""

from __future__ import annotations

import builtins
import functools
import importlib
import sys
import threading
import types
from collections.abc import Mapping
from contextvars import ContextVar
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

_HOOK = "__init_subclass__"
# The user's own modules, for as long as copies stand in their place in sys.modules.
displaced: dict[str, ModuleType | None] = {}


class CopiedModule(ModuleType):
    def __getattr__(self, name: str) -> Any:
        """What was not copied is found in the module itself."""
        original = displaced.get(self.__name__, sys.modules.get(self.__name__))
        if original is None or isinstance(original, CopiedModule) or name.startswith("__"):
            raise AttributeError(f"module {self.__name__!r} has no attribute {name!r}")
        return getattr(original, name)


class LoadedArrays(dict[str, object]):
    """Stands for what `np.load` gives for an .npz file, which keeps that file open."""

    @property
    def files(self) -> list[str]:
        return list(self)


def new_module(name: str, header: dict[str, object]) -> ModuleType:
    module = CopiedModule(name)
    vars(module).update(header, __builtins__=vars(builtins))
    return module


def same(value: object) -> Any:
    return value


def fill_members(value: object, members: dict[str, object]) -> None:
    vars(value).update(members)


def fill_lost(value: Any, parts: tuple[object, dict[str, object]]) -> None:
    state, lost = parts
    value.__setstate__(state)
    vars(value).update(lost | vars(value))


def new_view_of(mapping: Mapping[object, object]) -> Mapping[object, object]:
    return types.MappingProxyType(mapping)


def new_object(cls: type) -> Any:
    return object.__new__(cls)


def module_member(module: str, name: str) -> Any:
    return getattr(importlib.import_module(module), name)


def new_function(code: CodeType, module: ModuleType, cells: tuple[CellType, ...] | None) -> FunctionType:
    return FunctionType(code, vars(module), None, None, cells)


def fill_function(function: FunctionType, state: tuple[dict[str, object], dict[str, object], Any]) -> None:
    attributes, named, _imported = state
    function.__globals__.update(named)
    for name, value in attributes.items():
        setattr(function, name, value)


def new_cell() -> CellType:
    return CellType()


def fill_cell(cell: CellType, contents: tuple[Any]) -> None:
    cell.cell_contents = contents[0]


def new_class(
    metaclass: type, name: str, bases: tuple[type, ...], header: dict[str, object], copied: tuple[type, ...]
) -> type:
    """The hooks of its `copied` ancestors do not run again: what they did is copied too."""
    hooks = {cls: vars(cls)[_HOOK] for cls in copied if _HOOK in vars(cls)}
    for cls in hooks:
        type.__delattr__(cls, _HOOK)
    made = types.new_class(name, bases, {"metaclass": metaclass}, lambda members: members.update(header))
    for cls, hook in hooks.items():
        type.__setattr__(cls, _HOOK, hook)
    return made


def fill_class(cls: type, state: tuple[dict[str, object], ModuleType | None, dict[str, object]]) -> None:
    members, module, hints = state
    for name, value in members.items():
        type.__setattr__(cls, name, value)
    if module is not None:
        # pickle finds a class by its name, should a fit save its model.
        setattr(module, cls.__name__, cls)
        fill_members(module, hints)


def note_members(cls: type, state: tuple[list[object], list[object]]) -> None:
    members, noted = state
    noted += members


def new_variable(name: str, options: dict[str, object]) -> ContextVar[Any]:
    return ContextVar(name, **options)


def new_cache(function: Any, maxsize: int | None, typed: bool) -> Any:
    return functools.lru_cache(maxsize, typed)(function)


def new_lock(reentrant: bool) -> Any:
    return threading.RLock() if reentrant else threading.Lock()


def new_view(base: Any, shape: tuple[int, ...], dtype: Any, offset: int, strides: tuple[int, ...]) -> Any:
    return np.ndarray(shape, dtype, base, offset, strides)
