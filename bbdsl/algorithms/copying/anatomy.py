"""Takes the user's code apart, into what is copied for each fit and what all fits share.

cloudpickle cannot do this part: within one process it gives back the original of a class, it parts
closures that share a variable, and it takes any importable module for a library.
"""

from __future__ import annotations

import abc
import ctypes
import enum
import functools
import gc
import io
import logging
import operator
import pickle
import random
import sys
import threading
import weakref
from collections.abc import Callable
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from types import (
    CellType,
    CodeType,
    FunctionType,
    GetSetDescriptorType,
    MappingProxyType,
    MemberDescriptorType,
    ModuleType,
)
from typing import Any, NewType, ParamSpec, TypeVar

import cloudpickle
import numpy as np
from attrs import define
from numpy.typing import NDArray

from bbdsl.algorithms.copying import rebuilding, references
from bbdsl.algorithms.copying.handles import Handles, is_shared_memory
from bbdsl.algorithms.installed import is_library
from bbdsl.errors import AlgorithmError

# An array of this size is shared, read-only, since copying it would take longer than a small fit.
LARGE_BYTES = 4 << 20
# What `__reduce__` returns.
Reduction = tuple[Any, ...]

_MODULE_HEADER = ("__package__", "__file__", "__path__")
_CLASS_HEADER = ("__module__", "__slots__", "__orig_bases__")
_FUNCTION_PARTS = ("__defaults__", "__kwdefaults__", "__dict__", "__annotations__")
_FUNCTION_NAMES = ("__name__", "__qualname__", "__module__", "__doc__")
# Python makes these anew for each class, or at the first time that they are asked for.
_CLASS_UPKEEP = {*vars(abc.ABCMeta("Empty", (), {})), "__slotnames__", "__annotate_func__"}
_CLASS_UPKEEP -= {"__doc__", "__abstractmethods__"}
CACHE, _RLOCK = type(functools.cache(len)), type(threading.RLock())
LOCKS = (type(threading.Lock()), _RLOCK)
_PLAIN = (type(None), bool, int, float, complex, str, bytes, list, tuple, dict, set, frozenset)
# It holds a generator, which it does not use when it decorates a function.
_DECORATOR: Any = type(contextmanager(lambda: iter(()))())
_METHODS = (FunctionType, classmethod, staticmethod, property, CACHE)
_WAYS_TO_REMAKE = ("__new__", "__reduce__", "__reduce_ex__")
_WRITERS = (io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom, io.FileIO)


@define(eq=False)
class Namespace:
    """Stands for the globals of some of the user's functions."""

    members: dict[str, Any]

    @property
    def name(self) -> str:
        return str(self.members.get("__name__"))

    @property
    def is_module(self) -> bool:
        return getattr(sys.modules.get(self.name), "__dict__", None) is self.members

    @property
    def can_be_imported(self) -> bool:
        return self.is_module and self.name != "__main__" and bool(self.members.get("__spec__"))


@define(eq=False)
class ModuleMember:
    """Stands for a value that cannot be copied, but that any process can import."""

    module: str
    name: str

    def __reduce__(self) -> Reduction:
        return rebuilding.module_member, (self.module, self.name)


class Anatomy:
    """Knows how to take apart one algorithm, and notes what it meets on the way."""

    def __init__(
        self,
        copy_classes: bool = True,
        words: frozenset[str] = frozenset(),
        kept: frozenset[type] = frozenset(),
    ) -> None:
        """`words` are those of the formulas among the algorithm's data. `kept` classes are not made again."""
        self._copy_classes, self.words, self._kept = copy_classes, words, kept
        self._namespaces: dict[int, Namespace] = {}
        self._library_members: dict[str, dict[int, str]] = {}
        self._copyable: dict[tuple[int, bool], tuple[Any, Exception | None]] = {}
        self._is_library: Callable[[str | None], bool] = functools.cache(is_library)
        self.handles = Handles(self._is_library, self._has_a_rule)
        self.imports: set[str] = set()
        # Whether the fits of one process share a global that cannot be copied, such as a connection.
        self.shares_a_global = False
        # Of the user's modules that a fit will import, which are not loaded and so cannot be copied.
        self.sources: dict[str, bytes] = {}

    def is_shared(self, value: object) -> bool:
        """Whether all fits use this very object."""
        if type(value) in _PLAIN:
            return False
        if isinstance(value, type):
            is_made_again = self._copy_classes and value not in self._kept and self._can_rebuild(value)
            return self._is_importable(value) or not is_made_again
        if isinstance(value, FunctionType):
            return self._is_importable(value) and self._is_library(value.__globals__.get("__name__"))
        if isinstance(value, ModuleType):
            return self._is_library(value.__name__)
        if isinstance(value, CACHE):
            return self._is_importable(value)
        if isinstance(value, _WRITERS):
            return value.closed or value.writable()
        return isinstance(value, CodeType | logging.Logger) or is_shared_memory(value)

    def _has_a_rule(self, value: object) -> bool:
        is_code = isinstance(value, FunctionType | type | ModuleType)
        return is_code or self.is_shared(value) or self.reduce(value) is not None

    def members_to_copy(self, value: object) -> list[tuple[Any, dict[str, object]]]:
        """For a class of the user's that fits share: its methods and data, and those of an Enum's members."""
        if not isinstance(value, type) or self._is_library(value.__module__) or not self.is_shared(value):
            return []
        members = {
            name: member
            for name, member in vars(value).items()
            # The other names that begin and end so are its metaclass's records.
            if isinstance(member, _METHODS) or not (name[0] == name[-1] == "_" or hasattr(member, "__get__"))
        }
        holders: list[tuple[Any, dict[str, object]]] = [(value, members)]
        if issubclass(value, enum.Enum):
            holders += [(member, vars(member)) for member in value]

        def is_copied(part: object) -> bool:
            return not (self.is_shared(part) or value in type(part).__mro__ or self._problem_in_copying(part))

        return [(holder, {k: v for k, v in parts.items() if is_copied(v)}) for holder, parts in holders]

    def _is_importable(self, value: object) -> bool:
        module = getattr(value, "__module__", None)
        if not self._is_library(module):
            return False
        found: Any = sys.modules.get(str(module))
        for name in getattr(value, "__qualname__", "").split("."):
            found = getattr(found, name, None)
        return found is value

    def _can_rebuild(self, cls: type) -> bool:
        """Compiled classes cannot be, nor those of a library's metaclass, such as an Enum."""
        is_own = "__module__" in vars(cls) and not self._is_library(cls.__module__)
        is_python = is_own or any(isinstance(member, FunctionType) for member in vars(cls).values())
        metaclasses = [meta for meta in type(cls).__mro__ if self._is_library(meta.__module__)]
        plain = all(meta in (abc.ABCMeta, type, object) for meta in metaclasses)
        # The caller's `except` clauses and warning filters must know an exception.
        return is_python and plain and not issubclass(cls, BaseException)

    def reduce(self, value: object) -> Reduction | None:
        """None where pickle's own way is right."""
        if isinstance(value, FunctionType):
            return self._function(value)
        if isinstance(value, type):
            return self._class(value)
        if isinstance(value, ModuleType):
            return self._module(value)
        if isinstance(value, Namespace):
            header = {name: value.members[name] for name in _MODULE_HEADER if name in value.members}
            if "__path__" in header:
                header["__path__"] = list(header["__path__"])
            return rebuilding.new_module, (value.name, header)
        if (member := self._as_library_member(value)) is not None:
            return member.__reduce__()
        if chooses_its_state(value, self._is_library) and self._problem_in_copying(vars(value)) is None:
            return rebuilding.new_object, (type(value),), vars(value), None, None, rebuilding.fill_members
        return reduce_special(value) or self._with_lost_attributes(value)

    def _with_lost_attributes(self, value: Any) -> Reduction | None:
        """A library's `__getstate__`, such as CatBoost's, may know nothing of a subclass's attributes."""
        kind = type(value)
        is_own = not self._is_library(kind.__module__) and hasattr(kind, "__setstate__")
        if not is_own or any(getattr(kind, way) is not getattr(object, way) for way in _WAYS_TO_REMAKE):
            return None
        state = value.__getstate__()
        members = getattr(value, "__dict__", {}) if isinstance(state, dict) else {}
        lost = {
            name: member
            for name, member in members.items()
            if name not in state and name[0] != "_" and self._problem_in_copying(member) is None
        }
        return (
            (rebuilding.new_object, (kind,), (state, lost), None, None, rebuilding.fill_lost)
            if lost
            else None
        )

    def _as_library_member(self, value: object) -> ModuleMember | None:
        """A library's one instance, such as os.environ or numpy's global generator, stays itself."""
        module = type(value).__module__
        if isinstance(value, np.ufunc) and not hasattr(value, "__module__"):
            # pickle would take the first module that holds it, which may be the user's script.
            module = "scipy.special"
        if module not in self._library_members:
            members = getattr(sys.modules.get(module), "__dict__", {}) if self._is_library(module) else {}
            self._library_members[module] = {id(v): name for name, v in members.items() if name != "_"}
        name = self._library_members[module].get(id(value))
        return None if name is None else ModuleMember(module, name)

    def globals_among(self, words: set[str]) -> frozenset[str]:
        """The words that name a global of one of the functions that it has met."""
        return frozenset().union(*(words & found.members.keys() for found in self._namespaces.values()))

    def _namespace(self, members: dict[str, object]) -> Namespace:
        return self._namespaces.setdefault(id(members), Namespace(members))

    def _function(self, function: FunctionType) -> Reduction:
        attributes = {name: getattr(function, name) for name in _FUNCTION_NAMES}
        for name in _FUNCTION_PARTS:
            with suppress(NameError):  # An annotation may name what is not there.
                if part := getattr(function, name):
                    attributes[name] = part
        namespace = self._namespace(function.__globals__)
        home: Namespace | ModuleType = namespace
        named: dict[str, object] = {}
        imported: tuple[ModuleType, ...] = ()
        if namespace.is_module and self._is_library(namespace.name):
            home = sys.modules[namespace.name]
        else:
            names = references.global_names(function)
            possible = sorted(references.possible_names(function, self.words).difference(names))
            names += [name for name in possible if self._problem_in_copying(namespace.members[name]) is None]
            if function.__globals__.get(function.__name__) is function:
                names.append(function.__name__)
            named = {name: self._global(namespace, name, function) for name in names}
            imported = tuple(self._imported_modules(function))
        parts = (function.__code__, home, function.__closure__)
        return (
            rebuilding.new_function,
            parts,
            (attributes, named, imported),
            None,
            None,
            rebuilding.fill_function,
        )

    def _global(self, namespace: Namespace, name: str, function: FunctionType) -> Any:
        value = namespace.members[name]
        if (problem := self._problem_in_copying(value)) is None:
            return value
        if namespace.can_be_imported:
            self.shares_a_global = True
            return ModuleMember(namespace.name, name)
        if (problem := self._problem_in_copying(value, shares_handles=True)) is None:
            return value
        raise uncopyable(f"{function.__name__} uses {name}, which", problem)

    def _imported_modules(self, function: FunctionType) -> list[ModuleType]:
        names, sources = references.imports(function)
        self.imports |= names
        self.sources |= sources
        loaded = [sys.modules.get(name) for name in sorted(names) if not self._is_library(name)]
        return [module for module in loaded if isinstance(module, ModuleType)]

    def _module(self, module: ModuleType) -> Reduction:
        namespace, members = self._namespace(vars(module)), {}
        for name, value in vars(module).items():
            if name in ("__all__", "__getattr__", "__version__") or not name.startswith("__"):
                if self._problem_in_copying(value) is None:
                    members[name] = value
                elif namespace.can_be_imported:
                    self.shares_a_global = True
                    members[name] = ModuleMember(namespace.name, name)
        return rebuilding.same, (namespace,), members, None, None, rebuilding.fill_members

    def _class(self, cls: type) -> Reduction:
        header = {name: vars(cls)[name] for name in _CLASS_HEADER if name in vars(cls)}
        header["__qualname__"] = cls.__qualname__
        members = {
            name: value
            for name, value in vars(cls).items()
            if name not in _CLASS_UPKEEP
            and name not in header
            and not isinstance(value, MemberDescriptorType | GetSetDescriptorType)
            and (name != "__annotations__" or value)
        }
        around = getattr(sys.modules.get(cls.__module__), "__dict__", {})
        is_named = around.get(cls.__name__) is cls and not self._is_library(cls.__module__)
        hinted = [name for name in references.annotated_names(cls) if is_named and name in around]
        hints = {name: around[name] for name in hinted if self._problem_in_copying(around[name]) is None}
        state = members, self._namespace(around) if is_named else None, hints
        copied = tuple(ancestor for ancestor in cls.__mro__[1:] if not self.is_shared(ancestor))
        parts = (type(cls), cls.__name__, cls.__bases__, header, copied)
        return rebuilding.new_class, parts, state, None, None, rebuilding.fill_class

    def _problem_in_copying(self, value: object, shares_handles: bool = False) -> Exception | None:
        key = id(value), shares_handles
        if key not in self._copyable:
            problem = None
            # The value may hold itself.
            self._copyable[key] = value, None
            try:
                _Trial(self, shares_handles).dump(value)
            except Exception as error:
                problem = error
            self._copyable[key] = value, problem
        return self._copyable[key][1]


class _Trial(cloudpickle.Pickler):
    """Pickles a value's data alone, into nothing."""

    def __init__(self, anatomy: Anatomy, shares_handles: bool) -> None:
        super().__init__(_Nowhere(), pickle.HIGHEST_PROTOCOL, buffer_callback=lambda _: None)
        self._anatomy, self._shares_handles = anatomy, shares_handles

    def reducer_override(self, value: object) -> Any:
        if self._anatomy.handles.includes(value):
            if not self._shares_handles:
                raise TypeError(f"it holds a {type(value).__name__}")
            return tuple, ()
        return self._anatomy.reduce(value) or NotImplemented

    def persistent_id(self, value: object) -> int | None:
        is_code = isinstance(value, FunctionType | type | ModuleType)
        return 0 if is_code or self._anatomy.is_shared(value) else None


def own_classes_in(table: object) -> frozenset[type]:
    """The user's classes of which the table holds an object, at any depth."""
    found: set[type] = set()

    class Finder(cloudpickle.Pickler):
        def reducer_override(self, value: object) -> Any:
            found.add(type(value))
            return (
                (tuple, ())
                if isinstance(value, FunctionType | type) and value is not tuple
                else NotImplemented
            )

    with suppress(Exception):  # With one job, a table need not be one that pickle can take.
        Finder(_Nowhere(), pickle.HIGHEST_PROTOCOL, buffer_callback=lambda _: None).dump(table)
    return frozenset(cls for kind in found for cls in kind.__mro__ if not is_library(cls.__module__))


class _Nowhere:
    def write(self, data: object) -> None:
        pass


def chooses_its_state(value: object, is_library: Callable[[str | None], bool] = is_library) -> bool:
    """Whether it is its attributes alone, of which the user's `__getstate__` could leave some out.

    So too where the user's `__getattr__` would be asked for `__setstate__` before it has any attribute.
    """
    kind = type(value)
    ways = (getattr(kind, name, None) for name in ("__getstate__", "__getattr__"))
    if not any(isinstance(way, FunctionType) and not is_library(way.__module__) for way in ways):
        return False
    is_plain = all(getattr(kind, way) is getattr(object, way) for way in ("__new__", "__reduce__"))
    # What a finalizer frees must not be shared between copies.
    holds_more = hasattr(kind, "__del__") or any(vars(cls).get("__slots__") for cls in kind.__mro__)
    return is_plain and not holds_more and hasattr(value, "__dict__")


def uncopyable(subject: str, problem: Exception) -> AlgorithmError:
    return AlgorithmError(
        f"{subject} cannot be copied ({type(problem).__name__}: {problem}). Each fit gets its own copy of "
        "all that the algorithm refers to, so that no fit sees what another left. Make that object inside "
        "the fit."
    )


def reduce_special(value: Any) -> Reduction | None:
    """Values that pickle refuses, or would change."""
    if isinstance(value, CellType):
        try:
            return rebuilding.new_cell, (), (value.cell_contents,), None, None, rebuilding.fill_cell
        except ValueError:  # The variable is not bound yet.
            return rebuilding.new_cell, ()
    if isinstance(value, CACHE):
        limits = value.cache_parameters()
        return rebuilding.new_cache, (value.__wrapped__, limits["maxsize"], limits["typed"]), vars(value)
    if isinstance(value, LOCKS):
        return rebuilding.new_lock, (isinstance(value, _RLOCK),)
    if type(value) is threading.local:
        return threading.local, (), vars(value), None, None, rebuilding.fill_members
    if type(value) in (weakref.WeakKeyDictionary, weakref.WeakValueDictionary):
        return type(value), (), None, None, iter(list(value.items()))
    if type(value) is MappingProxyType:
        # It shows what a fit puts into the dict behind it.
        return rebuilding.new_view_of, tuple(gc.get_referents(value))
    if type(value) is ctypes.c_void_p and value.value:
        # pickle would copy the address, and each copy would free what lies there.
        raise TypeError("it points into the memory of compiled code")
    if isinstance(value, enum.Enum) and value.name in type(value).__members__:
        # pickle may look a member up by a copy of its value, which need not equal it.
        return operator.getitem, (type(value), value.name)
    if type(value) is _DECORATOR:
        return _DECORATOR, (value.func, value.args, value.kwds)
    if isinstance(value, Executor):
        return ThreadPoolExecutor, ()
    if type(value) is ContextVar:
        try:
            return rebuilding.new_variable, (value.name, {"default": value.get()})
        except LookupError:
            return rebuilding.new_variable, (value.name, {})
    joblib = sys.modules.get("joblib.memory")
    if joblib is not None and isinstance(value, joblib.MemorizedFunc):
        # Its cache would carry files from fit to fit, and keep training rows on disk.
        return joblib.NotMemorizedFunc, (value.func,)
    if joblib is not None and isinstance(value, joblib.Memory):
        return joblib.Memory, (None,)
    if isinstance(value, TypeVar | ParamSpec):
        # pickle would look it up in a script that other processes lack. Its bounds are for type checkers.
        return type(value), (value.__name__,)
    if isinstance(value, NewType):
        return NewType, (vars(value)["__name__"], value.__supertype__)
    if type(value) is np.lib.npyio.NpzFile:
        return rebuilding.LoadedArrays, (dict(value),)
    if type(value) is random.SystemRandom:
        return random.SystemRandom, ()
    if type(value) is np.ndarray and type(base := value.base) is np.ndarray and _can_be_viewed(base):
        # A network's layers may be views of one vector, which its optimizer changes.
        offset = value.ctypes.data - base.ctypes.data
        return rebuilding.new_view, (base, value.shape, value.dtype, offset, value.strides)
    return None


def _can_be_viewed(base: NDArray[np.generic]) -> bool:
    return base.flags.c_contiguous and 0 < base.nbytes < LARGE_BYTES and not base.dtype.hasobject
