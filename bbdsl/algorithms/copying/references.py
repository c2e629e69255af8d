"""The globals and modules that a function can name, so that a copy of it takes them along.

This only chooses what is copied. A name that it misses is an error in the copy, and a module that it
misses is shared between fits, which the refit in a new process then finds.
"""

from __future__ import annotations

import dis
import functools
import importlib.util
import re
import sys
from collections.abc import Iterator, Sequence, Set
from contextlib import suppress
from itertools import accumulate
from pathlib import Path
from types import CodeType, FunctionType, ModuleType

from bbdsl.algorithms.installed import is_library_file

_GLOBAL = {"LOAD_GLOBAL", "STORE_GLOBAL", "DELETE_GLOBAL", "LOAD_NAME"}
_UNPICKLERS = {"cloudpickle", "dill", "joblib", "pickle", "torch"}
_WORD = re.compile(r"[^\W\d]\w*")
_FORMULA = re.compile(r"~|@\w|\A[\s+*:]*[\w.]+\(")
_LONGEST_FORMULA = 10_000


def global_names(function: FunctionType) -> list[str]:
    names = {step.argval for step in _steps(function.__code__) if step.opname in _GLOBAL}
    return sorted(names & function.__globals__.keys() - {"__builtins__"})


def possible_names(function: FunctionType, words: Set[str]) -> set[str]:
    """The globals that it may reach through `globals()`, or by evaluating its own texts or these words."""
    known, steps = function.__globals__, _steps(function.__code__)
    if any(step.opname in _GLOBAL and step.argval == "globals" for step in steps):
        return {name for name in known if not name.startswith("_")}
    named = {step.argval for step in steps if isinstance(step.argval, str)}
    if known.get("__name__") == "__main__" and "load" in named and named & _UNPICKLERS:
        # A saved model names its class, which another process cannot import from a script or a notebook.
        words = {*words, *(name for name, value in known.items() if isinstance(value, type))}
    constants = [step.argval for step in steps if step.opname == "LOAD_CONST"]
    texts = [text for found in constants for text in (found if type(found) is tuple else [found])]
    return known.keys() & set(words).union(*(words_in(text) for text in texts if type(text) is str))


def words_in(text: str) -> list[str]:
    """Those that may be names, if the text is a formula such as "y ~ np.log(x)", or a term of one."""
    if len(text) > _LONGEST_FORMULA or not _FORMULA.search(text):
        return []
    return [word for word in _WORD.findall(text) if not word.startswith("__")]


def member_names(code: CodeType) -> tuple[set[str], set[str]]:
    """The attributes that the code may read, and those that it may set."""
    steps = _steps(code)
    texts = {step.argval for step in steps if step.opname == "LOAD_CONST" and isinstance(step.argval, str)}
    read = {step.argval for step in steps if step.opname in ("LOAD_ATTR", "LOAD_METHOD", "IMPORT_FROM")}
    return read | texts, texts | {step.argval for step in steps if step.opname == "STORE_ATTR"}


def submodules(shared: Sequence[object]) -> list[str]:
    """Those of these modules that this code can name, as `urllib.request` is named through `urllib`."""
    names = {name for code in shared if isinstance(code, CodeType) for name in member_names(code)[0]}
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
    steps = _steps(code)
    for level, members, step in zip(steps, steps[1:], steps[2:], strict=False):
        if step.opname == "IMPORT_NAME":
            with suppress(ImportError):
                name = importlib.util.resolve_name("." * level.argval + step.argval, package)
                yield from accumulate(name.split("."), "{}.{}".format)
                yield from (f"{name}.{member}" for member in members.argval or ())
        elif members.argval in ("import_module", "__import__") and isinstance(step.argval, str):
            yield from accumulate(step.argval.split("."), "{}.{}".format)


def imports(function: FunctionType) -> tuple[set[str], dict[str, bytes]]:
    """What a function imports, directly or not: all names, and the source of the user's unloaded modules."""
    names: set[str] = set()
    sources: dict[str, bytes] = {}
    pending = list(imported_names(function.__code__, function.__globals__.get("__package__")))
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


@functools.lru_cache(maxsize=1024)
def _steps(code: CodeType) -> list[dis.Instruction]:
    padding = ("PUSH_NULL", "EXTENDED_ARG")
    steps = [step for step in dis.get_instructions(code) if step.opname not in padding]
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            steps += _steps(constant)
    return steps
