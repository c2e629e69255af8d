"""Finds the algorithm that a command line names."""

from __future__ import annotations

import importlib.util
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from attrs import frozen

from bbdsl.algorithms.copying.references import imported_names
from bbdsl.algorithms.estimators.parts import is_estimator
from bbdsl.algorithms.failures import explain
from bbdsl.algorithms.installed import is_library, is_library_file, package_of
from bbdsl.errors import AlgorithmError
from bbdsl.phrases import did_you_mean, listed

_SAVED = (".joblib", ".pkl", ".pickle")


def load_algorithm(reference: str, modules: dict[str, ModuleType] | None = None) -> Any:
    """The object that `package.module:Name` or `file.py:name` names.

    Runs that module unless it is among `modules`, and adds it to them. A second run would find what the first
    has changed.
    """
    source, _, name = reference.rpartition(":")
    if call := re.fullmatch(r"([^(]+)\(.*\)\s*", reference):
        raise AlgorithmError(
            f"--algorithm takes a name, not a call. Write {call[1]}, and give each parameter as "
            "--param NAME=VALUE."
        )
    if saved := next((path for path in (reference, source) if _is_saved(path, reference)), None):
        raise AlgorithmError(
            f"{saved} is a saved model, which bbdsl does not open. Write a file model.py that loads it, as "
            f"in `import joblib; model = joblib.load({saved!r})`, and give --algorithm model.py:model."
        )
    if reference.endswith(".py") and os.path.isfile(reference):
        raise AlgorithmError(
            f"Name the algorithm in that file, as in {reference}:NAME. {_offer(_loaded(reference))}"
        )
    if not source or not all(part.isidentifier() for part in name.split(".")):
        module, _, last = reference.rpartition(".")
        guess = f"{reference}:NAME" if last == "py" else f"{module}:{last}" if module else "model.py:fit"
        raise AlgorithmError(
            f"{reference!r} does not name an algorithm. Write package.module:Name or file.py:name, "
            f"such as {guess}."
        )
    modules = {} if modules is None else modules
    if (key := source_of(reference)) not in modules:
        modules[key] = _loaded(source)
    value: object = modules[key]
    for part in name.split("."):
        if not hasattr(value, part):
            hint = did_you_mean(part, [known for known in dir(value) if known[0] != "_"]) or _offer(value)
            raise AlgorithmError(f"{source} defines no {part!r}. {hint}")
        value = getattr(value, part)
    return value


def source_of(reference: str) -> str:
    source = reference.rpartition(":")[0]
    return os.path.abspath(source) if source.endswith(".py") else source


def _loaded(source: str) -> ModuleType:
    before = set(sys.modules)
    try:
        module = _run_file(Path(source)) if source.endswith(".py") else _import(source)
    except AlgorithmError:
        raise
    except (Exception, SystemExit) as error:
        hint = _as_a_module(Path(source)) if isinstance(error, ImportError) else ""
        raise AlgorithmError(f"{source} cannot be loaded: {explain(error)}{hint}") from error
    _send_by_value(set(sys.modules) - before)
    return module


def _as_a_module(path: Path) -> str:
    parts = path.with_suffix("").parts
    if path.suffix != ".py" or len(parts) < 2 or not all(map(str.isidentifier, parts)):
        return ""
    return f" If the file is part of a package, name it as {'.'.join(parts)}:NAME."


def _is_saved(path: str, reference: str) -> bool:
    # Before a colon, `models.pickle` may as well be a module.
    return path.lower().endswith(_SAVED) and (path == reference or os.path.isfile(path))


def _offer(holder: object) -> str:
    """The names that could be meant: estimators, and the functions and classes that were made here."""
    home = package_of(getattr(holder, "__name__", ""))
    names = [
        name
        for name, value in getattr(holder, "__dict__", {}).items()
        if not name.startswith("_")
        and (
            is_estimator(value) or (callable(value) and package_of(getattr(value, "__module__", "")) == home)
        )
    ]
    return f"It defines {listed(names)}." if names else "It defines no estimator, class or function."


def _search_last(folder: str) -> None:
    """So that a file in it cannot stand in for a library."""
    if folder not in sys.path:
        sys.path.append(folder)


@frozen
class _FolderFinder:
    folder: str

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        return PathFinder.find_spec(name, [self.folder]) if path is None else None


@contextmanager
def _as_a_last_resort(folder: str) -> Iterator[None]:
    """It joins the search path only afterwards, behind any folder that the file has added."""
    sys.meta_path.append(finder := _FolderFinder(folder))
    try:
        yield
    finally:
        sys.meta_path.remove(finder)
        _search_last(folder)


def _import(name: str) -> ModuleType:
    _search_last(os.getcwd())
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        if not f"{name}.".startswith(f"{error.name}."):
            raise
        raise AlgorithmError(
            f"There is no module {error.name!r}. Install it beside bbdsl, or name a file as file.py:name."
        ) from error


def _run_file(path: Path) -> ModuleType:
    if not path.is_file():
        raise AlgorithmError(f"There is no file {path}.")
    # Under its own name, a file called random.py or lightgbm.py would replace that module.
    name = f"_bbdsl_file_{path.stem}".replace(".", "_")
    module = sys.modules[name] = ModuleType(name)
    # As Python does, it keeps the path of a link, but imports from beside the file itself.
    module.__file__ = os.path.abspath(path)
    _search_last(str(path.resolve().parent))
    # Compiled afresh: cached bytecode can miss an edit made within the same second.
    code = compile(path.read_bytes(), module.__file__, "exec", dont_inherit=True)
    _refuse_shadowed(code, path)
    with _as_a_last_resort(os.getcwd()):
        exec(code, vars(module))
    _send_by_value({name})
    return module


def _refuse_shadowed(code: CodeType, path: Path) -> None:
    """Two models' folders may each have a config.py, and a process has only one module of that name."""
    for name, beside in _imported_from_beside(code, path).items():
        found = importlib.util.find_spec(name)
        if (
            found is None
            or found.origin in ("built-in", "frozen")
            or is_library_file(name, found.origin or "")
        ):
            continue
        if not os.path.samefile(_place_of(beside), _place_of(found)):
            raise AlgorithmError(
                f"{path} imports {name}, and would get {_place_of(found)} in place of the one beside it. "
                "Give one of them another name, or test each model in a run of its own, from its own folder."
            )


def _imported_from_beside(code: CodeType, path: Path) -> dict[str, ModuleSpec]:
    """The modules in the file's folder that it imports, and those that they import."""
    pending, seen, found = [code], {path.stem}, {}
    while pending:
        for name in sorted({package_of(name) for name in imported_names(pending.pop(), None)} - seen):
            seen.add(name)
            if (beside := PathFinder.find_spec(name, [str(path.resolve().parent)])) is not None:
                found[name] = beside
                pending += _codes_of(beside)
    return found


def _codes_of(module: ModuleSpec) -> Iterator[CodeType]:
    in_a_package = [
        file for top in module.submodule_search_locations or () for file in Path(top).rglob("*.py")
    ]
    for file in in_a_package or [Path(_place_of(module))]:
        # Its import reports that, if it is ever imported.
        with suppress(OSError, SyntaxError, ValueError):
            yield compile(file.read_bytes(), file, "exec", dont_inherit=True)


def _place_of(module: ModuleSpec) -> str:
    return module.origin or next(iter(module.submodule_search_locations or ()))


def _send_by_value(names: set[str]) -> None:
    """For the classes that fits share, such as an Enum: a worker cannot import them from a loose file."""
    import cloudpickle

    for name in names:
        path = getattr(sys.modules[name], "__file__", None) or ""
        if path.endswith(".py") and not is_library(name) and sys.modules[name].__name__ == name:
            cloudpickle.register_pickle_by_value(sys.modules[name])
