"""A hash of an algorithm that is the same in every process: its parameters, its code and all that it reads.

It walks the same parts that a snapshot copies. The pickle itself will not do, since it depends on
object identity, file names and the order of sets. What cannot be read counts as different each time.
"""

from __future__ import annotations

import hashlib
import io
import logging
import os
import sys
from collections.abc import Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle
import numpy as np
from numpy.typing import NDArray

from bbdsl.algorithms.copying.anatomy import Anatomy, Namespace
from bbdsl.algorithms.copying.handles import is_shared_memory
from bbdsl.algorithms.installed import is_library, package_of
from bbdsl.errors import AlgorithmError
from bbdsl.foreign import Table

_CODE_PARTS = ("co_code", "co_consts", "co_names", "co_varnames", "co_freevars", "co_exceptiontable")
_CODE_PARTS += ("co_argcount", "co_posonlyargcount", "co_kwonlyargcount", "co_flags")  # type: ignore[assignment]
# A new comment would change a class's line, and attrs writes a hash that differs in each process.
_NO_PART_OF_A_CLASS = {"__firstlineno__", "__hash__"}


def fingerprint(value: object) -> str:
    return Survey(value).digest


class Survey:
    """Walks a value once, for its hash and for the libraries that it uses."""

    def __init__(self, value: object, words: frozenset[str] = frozenset()) -> None:
        self.libraries: set[str] = set()
        self.has_own_code = False
        # The tensors of torch, and the variables of Keras, that training would change.
        self.weights: list[Any] = []
        self._anatomy = Anatomy(words=words)
        # By id. The value is kept, so that its id cannot be given to another.
        self._known: dict[int, tuple[bytes, Any]] = {}
        try:
            encoded = self._encode(value, 0) + self._encode(sorted(self._anatomy.sources.items()), 0)
        except (RecursionError, AlgorithmError):
            encoded, self.has_own_code = os.urandom(32), True
        self.digest = hashlib.sha256(encoded).hexdigest()

    def holds(self, part: object) -> bool:
        return id(part) in self._known

    def library_models(self, with_transformers: bool = False) -> list[object]:
        """The estimators and networks in the value that are wholly a library's."""
        found = [
            value
            for _, value in self._known.values()
            if is_model_class(type(value)) or (with_transformers and _is_transformer(type(value)))
        ]
        return [model for model in found if not Survey(model).has_own_code]

    @property
    def estimators(self) -> list[Any]:
        """With the fitted copies that a library's wrapper has made of its parts."""
        return [value for _, value in self._known.values() if hasattr(type(value), "fit")]

    @property
    def arrays(self) -> list[Table]:
        """Those of numpy, and the columns that pandas keeps in Arrow."""
        arrow = getattr(sys.modules.get("pandas.arrays"), "ArrowExtensionArray", np.ndarray)
        return [value for _, value in self._known.values() if isinstance(value, np.ndarray | arrow)]

    @property
    def most_items(self) -> int:
        """Of any one array, list, dict or polars table in the value."""
        polars = sys.modules.get("polars")
        sized = (list, dict, polars.DataFrame, polars.Series) if polars else (list, dict)
        lengths = [len(value) for _, value in self._known.values() if type(value) in sized]
        return max([*lengths, *(array.size for array in self.arrays)], default=0)

    def _encode(self, value: Any, depth: int) -> bytes:
        if value is None or type(value) in (bool, float, complex, str):
            return ascii(value).encode() + b";"
        if type(value) is int:
            return b"%#x;" % value
        if type(value) in (bytes, bytearray, memoryview):
            return b"b" + hashlib.sha256(value).digest()
        if id(value) not in self._known:
            self._known[id(value)] = (b"cycle %d;" % depth, value)
            encoded = []
            for part in self._parts(value):
                encoded.append(self._encode(part, depth + 1))
            if isinstance(value, set | frozenset):
                encoded.sort()
            self._known[id(value)] = (b"(" + hashlib.sha256(b"".join(encoded)).digest(), value)
        return self._known[id(value)][0]

    def _parts(self, value: Any) -> Iterator[object]:
        if type(value) in (list, tuple):
            yield from (type(value).__name__, *value)
        elif type(value) is dict:
            yield from ("dict", *(part for item in value.items() for part in item))
        elif isinstance(value, set | frozenset):
            yield from (type(value), getattr(value, "__dict__", None), *value)
        elif type(value) in (np.ndarray, np.memmap) or isinstance(value, np.generic):
            yield from _array_parts(np.asarray(value))
        elif isinstance(value, CodeType):
            yield from (getattr(value, name) for name in _CODE_PARTS)
        elif isinstance(value, Namespace):
            # Where its file lies is no part of the algorithm.
            self.has_own_code = True
        elif is_shared_memory(value):
            yield "shared memory"
        elif isinstance(value, io.IOBase | logging.Logger) and self._anatomy.is_shared(value):
            yield "a log"
        elif "torch" in sys.modules and isinstance(value, sys.modules["torch"].Tensor):
            if value.requires_grad:
                self.weights.append(value)
            # Its pickle holds a memory address.
            tensor = value.detach().cpu().to_dense()
            yield from (type(value), str(value.dtype), value.requires_grad)
            yield (tensor if tensor.is_complex() else tensor.double()).numpy()
        elif _is_distribution(value):
            # It holds a copy of the global generator, in whatever state that was.
            state = value.__getstate__().items()
            yield from (type(value), {k: v for k, v in state if not isinstance(v, np.random.RandomState)})
        elif self._anatomy.is_shared(value):
            yield from self._shared_parts(value)
        else:
            if "keras" in sys.modules and isinstance(value, sys.modules["keras"].layers.Layer):
                self.weights += value.trainable_weights
            self.has_own_code |= isinstance(value, FunctionType | type)
            yield from self._reduced_parts(value)

    def _shared_parts(self, value: Any) -> Iterator[object]:
        module = value.__name__ if isinstance(value, ModuleType) else value.__module__
        yield from (module, getattr(value, "__qualname__", None))
        if is_library(module):
            self.libraries.add(package_of(module))
        else:
            # A class of the user's that is not copied, such as an Enum.
            self.has_own_code = True
            # Its metaclass keeps records of its own under private names, which differ between processes.
            kept = (FunctionType, int, float, str)
            members = {k: v for k, v in vars(value).items() if isinstance(v, kept) or not k.startswith("_")}
            members.pop("__firstlineno__", None)
            yield from (value.__bases__, members)
            yield [copied for holder, copied in self._anatomy.members_to_copy(value) if holder is value]
            if isinstance(value, type) and hasattr(value, "__members__"):
                yield {name: member.value for name, member in value.__members__.items()}

    def _reduced_parts(self, value: object) -> Iterator[object]:
        reducer = cloudpickle.Pickler.dispatch_table.get(type(value))
        try:
            reduced = self._anatomy.reduce(value) or (reducer(value) if reducer else value.__reduce_ex__(4))
        except AlgorithmError:
            raise
        except Exception:
            yield os.urandom(32)
            return
        if isinstance(reduced, str):
            module = getattr(value, "__module__", None) or type(value).__module__
            self.libraries.add(package_of(module))
            yield from (module, reduced)
        elif isinstance(value, type):
            members, _, hints = reduced[2]
            yield from (
                reduced[1],
                {name: members[name] for name in sorted(members.keys() - _NO_PART_OF_A_CLASS)},
                *hints.values(),
            )
        else:
            yield from (*reduced[:3], *(list(items or ()) for items in reduced[3:5]))


def is_model_class(kind: object) -> bool:
    return any(hasattr(kind, name) for name in ("predict", "predict_proba", "state_dict"))


def _is_transformer(kind: type) -> bool:
    return hasattr(kind, "fit_transform") or hasattr(kind, "fit_resample")


def _is_distribution(value: object) -> bool:
    stats = sys.modules.get("scipy.stats")
    return stats is not None and isinstance(value, stats.rv_continuous | stats.rv_discrete)


def _array_parts(array: NDArray[Any]) -> Iterator[object]:
    yield from (str(array.dtype), array.shape)
    if array.dtype.names:
        # The padding between fields holds whatever was in memory.
        yield from (array[name] for name in array.dtype.names)
    elif array.dtype.hasobject:
        yield array.tolist()
    else:
        yield np.ascontiguousarray(array).reshape(-1).view(np.uint8).data
