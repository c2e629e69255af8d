"""The globals and modules that a function can name, so that a copy of it takes them along.

cloudpickle and the standard library's module finder say which those are. They only choose what is copied.
A name that they miss is an error in the copy, and a module that they miss is imported anew.
"""

from __future__ import annotations

import functools
import importlib.util
import inspect
import pickle
import re
import sys
from collections.abc import Iterator, Sequence, Set
from contextlib import suppress
from itertools import accumulate
from modulefinder import ModuleFinder
from pathlib import Path
from types import CellType, CodeType, FunctionType, ModuleType

import cloudpickle

from bbdsl.algorithms.installed import INSTALLATIONS, is_library, is_library_file, package_of

_IMPORTERS = {"import_module", "__import__"}
_UNPICKLERS = {"cloudpickle", "dill", "joblib", "pickle", "torch"}
_WORD = re.compile(r"[^\W\d]\w*")
_FORMULA = re.compile(r"~|@\w|\A[\s+*:]*[\w.]+\(")
_LONGEST_FORMULA = 10_000


def global_names(function: FunctionType) -> list[str]:
    return sorted(_pickled_globals(function.__code__) & function.__globals__.keys() - {"__builtins__"})


@functools.lru_cache(maxsize=1024)
def _pickled_globals(code: CodeType) -> set[str]:
    blank = dict.fromkeys(mentions(code)) | {"__name__": "__main__"}
    stand_in = FunctionType(code, blank, closure=tuple(CellType() for _ in code.co_freevars))
    names = set(pickle.loads(cloudpickle.dumps(stand_in)).__globals__) & mentions(code)
    # cloudpickle misses those that the body of a class reads.
    bodies = [part for part in _with_nested(code) if not part.co_flags & inspect.CO_OPTIMIZED]
    return names.union(*(body.co_names for body in bodies))


@functools.lru_cache(maxsize=1024)
def mentions(code: CodeType) -> frozenset[str]:
    """Every name and every text in the code."""
    found = set()
    for part in _with_nested(code):
        constants = [item for held in part.co_consts for item in (held if type(held) is tuple else [held])]
        found |= {*part.co_names, *(text for text in constants if type(text) is str)}
    return frozenset(found)


def possible_names(function: FunctionType, words: Set[str]) -> set[str]:
    """The globals that it may reach through `globals()`, or by evaluating its own texts or these words."""
    known, named = function.__globals__, mentions(function.__code__)
    if "globals" in named:
        return {name for name in known if not name.startswith("_")}
    if known.get("__name__") == "__main__" and "load" in named and named & _UNPICKLERS:
        # A saved model names its class, which another process cannot import from a script or a notebook.
        words = {*words, *(name for name, value in known.items() if isinstance(value, type))}
    return known.keys() & set(words).union(*map(words_in, named))


def words_in(text: str) -> list[str]:
    """Those that may be names, if the text is a formula such as "y ~ np.log(x)", or a term of one."""
    if len(text) > _LONGEST_FORMULA or not _FORMULA.search(text):
        return []
    return [word for word in _WORD.findall(text) if not word.startswith("__")]


def annotated_names(cls: type) -> list[str]:
    """The words of the annotations that are texts, which `typing.get_type_hints` looks up."""
    texts = [text for text in vars(cls).get("__annotations__", {}).values() if isinstance(text, str)]
    return _WORD.findall(" ".join(texts))


def submodules(shared: Sequence[object]) -> list[str]:
    """Those of these modules that this code can name, as `urllib.request` is named through `urllib`."""
    names = {name for code in shared if isinstance(code, CodeType) for name in mentions(code)}
    modules, found = [module for module in shared if isinstance(module, ModuleType)], []
    for module in modules:
        for name in sorted(names & vars(module).keys()):
            member, path = vars(module)[name], f"{module.__name__}.{name}"
            if isinstance(member, ModuleType) and member.__name__ == path:
                modules.append(member)
                found.append(path)
    return found


def imported_names(code: CodeType, package: str | None) -> Iterator[str]:
    """Every name that the code may import as a module when it runs."""
    for part in _with_nested(code):
        for kind, found in ModuleFinder().scan_opcodes(part):
            if kind != "store":
                *level, members, relative = found
                with suppress(ImportError):
                    name = importlib.util.resolve_name("." * sum(level) + relative, package)
                    yield from _with_parents(name)
                    yield from (f"{name}.{member}" for member in members or ())
        if _IMPORTERS & set(part.co_names):
            for text in part.co_consts:
                if type(text) is str and all(map(str.isidentifier, text.split("."))):
                    yield from _with_parents(text)


def _with_parents(name: str) -> Iterator[str]:
    return accumulate(name.split("."), "{}.{}".format)


def imports(function: FunctionType) -> tuple[set[str], dict[str, bytes]]:
    """What a function imports, directly or not: all names, and the source of the user's unloaded modules."""
    names: set[str] = set()
    sources: dict[str, bytes] = {}
    pending = list(imported_names(function.__code__, function.__globals__.get("__package__")))
    if _IMPORTERS & mentions(function.__code__):
        pending += _homes_of_globals(function)
    while pending:
        name = pending.pop()
        if name in names:
            continue
        names.add(name)
        if name not in sys.modules and (path := _own_file(name)) is not None:
            sources[name] = path.read_bytes()
            package = name if path.stem == "__init__" else name.rpartition(".")[0]
            with suppress(SyntaxError, ValueError):  # The fit reports these.
                pending += imported_names(compile(sources[name], path, "exec"), package)
    return names, sources


def _homes_of_globals(function: FunctionType) -> Iterator[str]:
    """The other modules of its package that its globals come from. A plugin may register itself there."""
    own = str(function.__globals__.get("__name__"))
    others = [name for name in list(sys.modules) if name.startswith(f"{package_of(own)}.") and name != own]
    for name in global_names(function):
        value = function.__globals__[name]
        if isinstance(value, dict | list | set):
            yield from (other for other in others if vars(sys.modules[other]).get(name) is value)
        elif (home := getattr(value, "__module__", None)) in others:
            yield home


def own_modules_besides(names: Set[str]) -> list[str]:
    """The user's loaded modules that an import could find again, other than these and their packages."""
    kept = {"__main__", *(parent for name in names for parent in _with_parents(name))}
    loaded = sys.modules.copy()
    return [name for name in _own_modules(tuple(loaded), tuple(map(id, loaded.values()))) if name not in kept]


@functools.lru_cache(maxsize=1)
def _own_modules(names: tuple[str, ...], ids: tuple[int, ...]) -> list[str]:
    """The search takes milliseconds, so it is made again only when the loaded modules are others."""
    found = []
    for name in names:
        module = sys.modules.get(name)
        spec = vars(module).get("__spec__") if type(module) is ModuleType else None
        is_loose = spec and spec.has_location and not spec.origin.startswith(INSTALLATIONS)
        if spec and is_loose and spec.name == name:
            found.append(name)
    return [name for name in found if not is_library(name)]


def _own_file(name: str) -> Path | None:
    """Where a module of the user's lies, found without importing it or its parents."""
    top, *rest = name.split(".")
    try:
        spec = None if top == "bbdsl" else importlib.util.find_spec(top)
    except (ImportError, ValueError):
        spec = None
    folders = getattr(sys.modules.get(top), "__path__", None) or (spec and spec.submodule_search_locations)
    places = [Path(folder, *rest) for folder in folders or ()]
    files = [place / "__init__.py" for place in places]
    if rest:
        files += [place.with_suffix(".py") for place in places]
    elif spec is not None and spec.has_location:
        files.append(Path(str(spec.origin)))
    file = next((file for file in files if file.is_file()), None)
    if file is None or is_library_file(name, str(file)):
        return None
    return file


def _with_nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _with_nested(constant)
