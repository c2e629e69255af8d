"""The user's algorithm as it stood when the run began, from which each fit gets a fresh copy."""

from __future__ import annotations

import functools
import importlib
import io
import os
import pickle
import random
import sys
import zlib
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from types import BuiltinMethodType, CellType, CodeType, FunctionType, ModuleType, SimpleNamespace
from typing import Any, Generic, TypeVar

import cloudpickle
import numpy as np
from attrs import define

from bbdsl.algorithms.copying import logs, parked, rebuilding, references, self_saving
from bbdsl.algorithms.copying.anatomy import (
    CACHE,
    LARGE_BYTES,
    LOCKS,
    Anatomy,
    ModuleMember,
    Namespace,
    own_classes_in,
    reduce_special,
    uncopyable,
)
from bbdsl.algorithms.copying.handles import StandIn, is_only_shown, is_shared_memory
from bbdsl.algorithms.copying.identity import Survey, fingerprint
from bbdsl.algorithms.installed import is_library, package_of
from bbdsl.algorithms.process import derive, reseed
from bbdsl.errors import AlgorithmError

T = TypeVar("T")
# Gives the object that should stand for a function or a class, or None to copy it.
Substitute = Callable[[Any], Any]
_MANY_CELLS, _PLAIN_CELLS = 1_000, {type(None), bool, int, float, str}


class Copy(Generic[T]):
    """One fit's own copy. While it is entered, its modules stand in sys.modules for the user's."""

    def __init__(
        self,
        value: T,
        modules: list[ModuleType],
        generators: list[Any],
        members: list[tuple[Any, dict[str, object]]],
        places: parked.ParkingPlaces,
        hidden: Sequence[str] = (),
    ) -> None:
        """`members` are this copy's own, for those of the user's classes that cannot be made again.

        The `hidden` modules are the user's other ones. A fit that looks one up by its name imports it anew.
        """
        self._places, self._members, self._hidden = places, members, hidden
        self._parked: list[parked.Parked] = []
        self.value, self._generators = value, generators
        self._modules = {module.__name__: module for module in modules}
        # For each log: the user's list, this copy of it, and how much of the copy is not new.
        self.logs: list[tuple[list[object], list[object], int]] = []
        self.writers: frozenset[CodeType] = frozenset()
        # Hidden modules that it has imported. They lack whatever the user had changed in them.
        self.imported_anew: set[str] = set()

    def reseed(self, seed: int) -> None:
        """A generator made outside the fit would otherwise give the same draws for every seed."""
        for place, generator in enumerate(self._generators):
            reseed(generator, derive(seed, f"generator {place}"))

    def __enter__(self) -> None:
        self._around = dict(rebuilding.displaced)
        self._displaced = {name: sys.modules.get(name) for name in self._modules}
        self._displaced |= {name: sys.modules.pop(name, None) for name in self._hidden}
        rebuilding.displaced.update(self._displaced)
        sys.modules.update(self._modules)
        parked.put_back(self._parked)
        self._swap_members()
        self._loaded, self._newest = len(sys.modules), next(reversed(sys.modules))

    def __exit__(self, *_: object) -> None:
        self._swap_members()
        self._parked = self._places.take()
        if len(sys.modules) != self._loaded:
            self._take_imported()
        for name, module in self._displaced.items():
            if module is None:
                sys.modules.pop(name, None)
            else:
                sys.modules[name] = module
        rebuilding.displaced.clear()
        rebuilding.displaced.update(self._around)
        for place, (original, own, known) in enumerate(self.logs):
            if len(own) > known:
                logs.hand_back(original, own[known:], self.writers)
                self.logs[place] = original, own, len(own)

    def _swap_members(self) -> None:
        for holder, members in self._members:
            plain: Any = type if isinstance(holder, type) else object
            with suppress(TypeError):  # A compiled class takes none.
                for name, member in members.items():
                    members[name] = vars(holder).get(name)
                    plain.__setattr__(holder, name, member)

    def _take_imported(self) -> None:
        """The user's modules that this fit imported are its own, so the next fit imports them anew."""
        names = list(sys.modules)
        for name in names[names.index(self._newest) + 1 :] if self._newest in sys.modules else ():
            members = getattr(sys.modules[name], "__dict__", {})
            is_own = members.get("__name__") == name and members.get("__spec__") and not is_library(name)
            if is_own and name not in self._modules:
                self._modules[name] = sys.modules[name]
                package, _, last = name.rpartition(".")
                original = self._displaced.setdefault(name, None)
                logs.drop_repeated_handlers(sys.modules[name])
                if original is not None:
                    self.imported_anew.add(name)
                if original is not None and package in sys.modules.keys() - self._modules.keys():
                    # The import has put the new module into the user's own package.
                    setattr(sys.modules[package], last, original)


class Snapshot(Generic[T]):
    """A pickle of a value with all of the user's code that it reaches, beside what its copies share."""

    def __init__(
        self,
        value: T,
        of_a_model: bool = False,
        substitute: Substitute | None = None,
        table: object = None,
    ) -> None:
        """The snapshot of a fitted model shares no arrays, and has no identity and no logs.

        The classes of the objects in `table` are not made again, or a copy would not know those objects.
        """
        try:
            packer = _packed(value, of_a_model, substitute, table)
            self._code = frozenset(item for item in packer.shared if isinstance(item, CodeType))
            filled = [] if of_a_model else logs.filled_by(packer.logs, self._code)
            with logs.without_handed_items(filled):
                packer = _packed(value, of_a_model, substitute, table) if filled else packer
                survey = Survey(None if of_a_model else value, packer.anatomy.words)
        except AlgorithmError:
            raise
        except Exception as error:
            raise uncopyable("The algorithm holds something that", error) from error
        self._pickle, self._shared = packer.file.getvalue(), packer.shared
        self._logs = [] if of_a_model else packer.logs
        self.digest, self.libraries = survey.digest, survey.libraries
        self.has_own_code, self.has_network = survey.has_own_code, bool(survey.weights)
        # Weights that were loaded have no gradients.
        self.has_trained_network = any(
            getattr(part, "is_leaf", False) and part.grad is not None for part in survey.weights
        )
        self.imports = packer.anatomy.imports
        own = packer.anatomy.sources.keys() | {
            name for name in self.imports if name in sys.modules and not is_library(name)
        }
        self.imported_libraries = set(map(package_of, self.imports)) - set(map(package_of, own))
        # The user's own functions and classes, in the process that took the snapshot.
        self.definitions = packer.definitions
        self.instances = packer.instances
        self.handles = packer.handles
        # What the code uses and a copy is known to lack.
        self.lacks = [] if of_a_model else _lacks(packer, self._code, survey)
        has_shared_memory = any(map(is_shared_memory, self._shared))
        self.shares_a_global = packer.anatomy.shares_a_global
        has_links = not all(is_only_shown(self._shared[place]) for place in self.handles)
        self.reaches_outside = has_links or has_shared_memory or self.shares_a_global
        named = {module.name for module in packer.modules} | {_home(item) for item in self._shared}
        self._hidden = references.own_modules_besides(named) if self.has_own_code else []
        self._original = None if of_a_model else (value, packer.generators)
        self._loads_original = False
        self._checksums = self._array_checksums()

    def load(self) -> Copy[T]:
        if self._loads_original and self._original is not None:
            return Copy(self._original[0], [], self._original[1], [], self._parking_places)
        value, modules, generators, lists, members = _unpacked(self._pickle, self._shared)
        copy = Copy(value, modules, generators, members, self._parking_places, self._hidden)
        if self._logs:
            copy.logs = [
                (log, own, len(own)) for log, own in zip(self._logs, lists, strict=True) if logs.is_log(log)
            ]
            copy.writers = self._code
        return copy

    @contextmanager
    def uncopied(self) -> Iterator[None]:
        """Meanwhile `load` gives the user's own objects. Only a process that will soon end may use them."""
        self._loads_original = True
        with logs.without_handed_items(logs.filled_by(self._logs, self._code)):
            yield
        self._loads_original = False

    def cut_off(self) -> Snapshot:
        """A twin that sends its shared memory to other processes as it does its handles: as stand-ins."""
        twin = object.__new__(Snapshot)
        linked = [place for place, item in enumerate(self._shared) if is_shared_memory(item)]
        vars(twin).update(vars(self), handles=[*self.handles, *linked])
        return twin

    def handle_names(self) -> list[str]:
        return [type(self._shared[place]).__name__ for place in self.handles]

    def arrays_are_intact(self) -> bool:
        return self._array_checksums() == self._checksums

    def _array_checksums(self) -> list[int]:
        arrays = [item for item in self._shared if type(item) is np.ndarray]
        return [zlib.crc32(array.ravel("K").view(np.uint8).data) for array in arrays]

    @functools.cached_property
    def _parking_places(self) -> parked.ParkingPlaces:
        return parked.ParkingPlaces(self._shared, self.imports)

    @property
    def holds_an_open_file(self) -> bool:
        names = (getattr(item, "name", None) for item in self._shared if isinstance(item, io.IOBase))
        return any(isinstance(name, str) and os.path.isfile(name) for name in names)

    def __getstate__(self) -> dict[str, object]:
        shared = [_Reopened(item) if isinstance(item, io.IOBase) else item for item in self._shared]
        # pickle would make another NaN, and code may ask `is np.nan`.
        shared = [ModuleMember("numpy", "nan") if item is np.nan else item for item in shared]
        for place in self.handles:
            shared[place] = StandIn(type(shared[place]).__name__)
        own: dict[str, object] = {"_logs": [], "_code": frozenset(), "definitions": [], "instances": []}
        own |= {"_original": None, "_submodules": references.submodules(self._shared)}
        state = {name: value for name, value in vars(self).items() if name != "_parking_places"}
        try:
            _SharedPacker(file := io.BytesIO(), pickle.HIGHEST_PROTOCOL).dump(shared)
        except Exception as error:
            raise uncopyable("A class of the algorithm holds something that", error) from error
        return state | own | {"_shared": file.getvalue()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _shared=pickle.loads(state["_shared"]))
        for name in state["_submodules"]:
            with suppress(ImportError):  # The fit reports that, if it does use the module.
                importlib.import_module(name)


@define(eq=False)
class WithItsCode:
    """Unpickles as a copy of the value."""

    value: object

    def __reduce__(self) -> tuple[object, ...]:
        return _loaded, (Snapshot(self.value, of_a_model=True),)


def _loaded(snapshot: Snapshot[T]) -> T:
    return snapshot.load().value


def with_originals(value: object, copy: Copy, originals: list[type | FunctionType]) -> Any:
    """A value that a copy made, with the user's own classes and functions where the copy's are unchanged."""
    by_print = {(original.__qualname__, fingerprint(original)): original for original in originals}
    names = {name for name, _ in by_print}

    @functools.cache
    def original(copied: Any) -> Any:
        return (
            by_print.get((copied.__qualname__, fingerprint(copied))) if copied.__qualname__ in names else None
        )

    try:
        with copy:
            snapshot = Snapshot(value, of_a_model=True, substitute=original)
        return snapshot.load().value
    except AlgorithmError:
        return value


def _packed(value: object, of_a_model: bool, substitute: Substitute | None, table: object) -> _Packer:
    packer = _Packer(value, Anatomy(), not of_a_model, substitute)
    has_classes = any(isinstance(definition, type) for definition in packer.definitions)
    words = packer.anatomy.globals_among(packer.words)
    kept = own_classes_in(table) if has_classes else frozenset()
    if words or kept:
        packer = _Packer(value, Anatomy(words=words, kept=kept), not of_a_model, substitute)
    try:
        if has_classes:
            _unpacked(packer.file.getvalue(), packer.shared)
    except Exception:
        # A class that cannot be made again is shared. The refit in a new process answers for its state.
        return _Packer(value, Anatomy(copy_classes=False, words=words), not of_a_model, substitute)
    return packer


def _lacks(packer: _Packer, codes: frozenset[CodeType], survey: Survey) -> list[str]:
    lacks = [
        f"what {name} has cached (call {name}.cache_clear() if that is the same)"
        for name in packer.filled_caches
    ]
    if self_saving.share_a_part(packer.of_keras):
        lacks.append("the links between Keras objects that share a layer (make them inside the fit)")
    if self_saving.holds_code_apart(packer.file.getvalue()):
        lacks.append("the link to your function in a polars expression or the like (make it inside the fit)")
    if self_saving.has_hooks(survey.weights):
        lacks.append("the hooks on its tensors (register them inside the fit)")
    if packer.has_processes:
        lacks.append("the processes of its pool (make the pool inside the fit)")
    if any("__subclasses__" in references.mentions(code) for code in codes):
        lacks.append("the subclasses that the code searches for (list them instead)")
    return lacks


def _unpacked(packed: bytes, shared: list[object]) -> Any:
    unpacker = _Unpacker(io.BytesIO(packed))
    unpacker.shared = [item.cells.copy() if type(item) is _PlainCells else item for item in shared]
    return unpacker.load()


class _Unpacker(pickle.Unpickler):
    shared: list[object]

    def persistent_load(self, place: int) -> Any:
        return self.shared[place]


@define(eq=False)
class _AsItIs:
    value: Any


@define(eq=False)
class _PlainCells:
    """A long collection of numbers and texts, of which a shallow copy is as good as any."""

    cells: Any


def _holds_many_plain_cells(value: Any) -> bool:
    if type(value) is np.ndarray and value.dtype == object and value.size >= _MANY_CELLS:
        return set(map(type, value.flat)) <= _PLAIN_CELLS
    if type(value) in (list, set, dict) and len(value) >= _MANY_CELLS:
        return {*map(type, value), *map(type, value.values() if type(value) is dict else ())} <= _PLAIN_CELLS
    return False


class _Packer(cloudpickle.Pickler):
    def __init__(
        self, value: object, anatomy: Anatomy, share_arrays: bool, substitute: Substitute | None
    ) -> None:
        self.file = io.BytesIO()
        super().__init__(self.file, pickle.HIGHEST_PROTOCOL)
        self.anatomy, self._share_arrays, self._substitute = anatomy, share_arrays, substitute
        self.shared: list[object] = []
        self.definitions: list[type | FunctionType] = []
        # The objects with a `fit` method that are copied.
        self.instances: list[object] = []
        self.logs: list[list[object]] = []
        self.filled_caches: list[str] = []
        # A copy has threads in their place, which share what their jobs are given.
        self.has_processes = False
        self.of_keras: list[object] = []
        # Those of the texts that may be formulas.
        self.words: set[str] = set()
        # Their places among the shared objects.
        self.handles: list[int] = []
        # It fills as a copy is loaded.
        self._members: list[object] = []
        self.modules: list[Namespace] = []
        self.generators: list[object] = []
        # By id. Each value is kept, so that its id cannot be given to another.
        self._places: dict[int, tuple[int, Any]] = {}
        self._noted: set[int] = set()
        self._note_logs([value])
        # The three lists fill while the value is pickled, and are pickled after it.
        self.dump((value, self.modules, self.generators, self.logs, self._members))

    def persistent_id(self, value: object) -> int | None:
        if type(value) is str:
            self.words.update(references.words_in(value))
            return None
        if id(value) not in self._places:
            if (shared := self._shared_form(value)) is None:
                return None
            self._share(value, shared)
        return self._places[id(value)][0]

    def _share(self, value: object, shared: object) -> int:
        self._places[id(value)] = len(self.shared), value
        self.shared.append(shared)
        return len(self.shared) - 1

    def _shared_form(self, value: Any) -> Any:
        if type(value) is _AsItIs:
            return value.value
        if value is np.nan:
            return value
        if self.anatomy.is_shared(value):
            return None if self.anatomy.members_to_copy(value) else value
        if self._substitute is not None and isinstance(value, type | FunctionType):
            return self._substitute(value)
        is_array = type(value) in (np.ndarray, np.memmap) and not value.dtype.hasobject
        if self._share_arrays and is_array and value.nbytes >= LARGE_BYTES:
            view = np.asarray(value).view()
            view.flags.writeable = False
            return view
        if self._share_arrays and _holds_many_plain_cells(value):
            return _PlainCells(value.copy())
        return None

    def reducer_override(self, value: object) -> Any:
        if self.anatomy.handles.includes(value):
            self.handles.append(self._share(value, value))
            return rebuilding.same, (value,)
        if members := self.anatomy.members_to_copy(value):
            self._note_logs(members)
            state = members, self._members
            return rebuilding.same, (_AsItIs(value),), state, None, None, rebuilding.note_members
        reduction = self.anatomy.reduce(value)
        if isinstance(value, Namespace):
            if value.is_module:
                self.modules.append(value)
        elif isinstance(value, FunctionType | type | ModuleType | CellType) and reduction is not None:
            self._note_logs(reduction[2:3])
            if isinstance(value, FunctionType | type):
                self.definitions.append(value)
        elif isinstance(value, CACHE) and value.cache_info().currsize:
            self.filled_caches.append(getattr(value, "__qualname__", "a function"))
        elif isinstance(value, Executor):
            self.has_processes |= not isinstance(value, ThreadPoolExecutor)
        elif reduction is None:
            self._note_instance(value)
        return reduction or NotImplemented

    def _note_instance(self, value: Any) -> None:
        kind = type(value)
        if self_saving.is_of_keras(value):
            self.of_keras.append(value)
        if _is_generator(value):
            self.generators.append(value)
        elif isinstance(value, functools.partial):
            self._note_logs([value.args, value.keywords])
        elif kind is BuiltinMethodType and value.__name__ == "append":
            self._note_logs([value.__self__])
        elif hasattr(kind, "fit") and any(
            hasattr(kind, name) for name in ("predict", "predict_proba", "transform")
        ):
            # An estimator's lists are its model, which the user's own must not gain.
            self.instances.append(value)
        elif kind is SimpleNamespace or not self.anatomy.is_shared(kind):
            self._note_logs([getattr(value, "__dict__", None)])

    def _note_logs(self, values: Any) -> None:
        for log in logs.lists_in(values):
            if id(log) not in self._noted:
                self._noted.add(id(log))
                self.logs.append(log)


class _SharedPacker(cloudpickle.Pickler):
    """For another process. A class that fits share may hold a lock, as every cached_property does."""

    def reducer_override(self, value: object) -> Any:
        is_lock = isinstance(value, LOCKS)
        return reduce_special(value) if is_lock else super().reducer_override(value)


def _home(value: object) -> str:
    return str((value if isinstance(value, type) else type(value)).__module__)


def _is_generator(value: object) -> bool:
    if "torch" in sys.modules and isinstance(value, sys.modules["torch"].Generator):
        return True
    return isinstance(
        value, np.random.Generator | np.random.RandomState | np.random.SeedSequence | random.Random
    )


class _Reopened:
    """A file that is open for writing, such as a log. Another process appends to it."""

    def __init__(self, file: Any) -> None:
        self._file = file

    def __reduce__(self) -> tuple[object, ...]:
        file, name = self._file, getattr(self._file, "name", None)
        is_text = isinstance(file, io.TextIOBase)
        if isinstance(name, str) and os.path.isfile(name):
            arguments = ("a", 1, file.encoding) if is_text else ("ab", 0)
            return open, (os.path.abspath(name), *arguments)
        return (getattr, (sys, "stderr")) if is_text else (open, (os.devnull, "wb"))
