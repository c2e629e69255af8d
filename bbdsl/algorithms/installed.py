"""Which modules are libraries, by the records that installers keep. All others are the user's code."""

from __future__ import annotations

import functools
import hashlib
import importlib.machinery
import importlib.metadata
import os
import site
import sys
import sysconfig
from pathlib import Path

# Their estimators keep nothing between fits and answer each point alone, and a version names their code.
KNOWN = frozenset(
    {"bbdsl", "catboost", "imblearn", "lightgbm", "numpy", "pandas", "polars", "scipy", "sklearn", "xgboost"}
)
_STANDARD = tuple(Path(sysconfig.get_path(name)).resolve() for name in ("stdlib", "platstdlib"))
_COMPILED = tuple(importlib.machinery.EXTENSION_SUFFIXES)


def package_of(module_name: str | None) -> str:
    return str(module_name).partition(".")[0]


def is_library(module_name: str | None) -> bool:
    """Whether a loaded module is left as it is, where the user's own code is copied."""
    name = str(module_name)
    package = package_of(name)
    if package == "bbdsl" or package in sys.builtin_module_names:
        return True
    if package == "__main__":
        return False
    while name:
        members = getattr(sys.modules.get(name), "__dict__", {})
        if isinstance(file := members.get("__file__"), str) and os.path.isabs(file):
            return is_library_file(name, file) or _has_compiled_part(package)
        name = name.rpartition(".")[0]
    # A folder with no __init__.py belongs to whoever owns what was loaded from it.
    inside = [name for name in list(sys.modules) if name.startswith(f"{package}.")]
    files = {name: getattr(sys.modules[name], "__file__", None) for name in inside}
    return package in sys.stdlib_module_names or any(is_library_file(n, f) for n, f in files.items() if f)


@functools.cache
def is_library_file(module_name: str, file: str) -> bool:
    """An editable installation records none of its source files, so they are the user's."""
    path, package = Path(file), package_of(module_name)
    if file.endswith(_COMPILED):
        return True
    if package in sys.stdlib_module_names and any(map(path.resolve().is_relative_to, _STANDARD)):
        return True
    depth = module_name.count(".") + (path.stem == "__init__")
    # A package may load a module under a shorter or a longer name than its place gives.
    roots = [*path.parents[depth : depth + 1], *(up.parent for up in path.parents if up.name == package)]
    return any(_is_recorded(root, path.relative_to(root)) for root in roots)


def _is_recorded(root: Path, file: Path) -> bool:
    try:
        records, unrecorded = _records(root, root.stat().st_mtime_ns)
    except OSError:
        return False
    return f"\n{file.as_posix()}," in records or file.parts[0].removesuffix(".py") in unrecorded


@functools.cache
def _records(root: Path, changed: int) -> tuple[str, set[str]]:
    """The files installed in a folder, and the packages there whose installer lists no files."""
    records, unrecorded = [""], set()
    for distribution in importlib.metadata.distributions(path=[str(root)]):
        if (record := distribution.read_text("RECORD")) is not None:
            records.append(record)
        elif str(root) in site.getsitepackages():
            listed = distribution.read_text("top_level.txt") or distribution.name.replace("-", "_").lower()
            unrecorded.update(listed.split())
    return "\n".join(records), unrecorded


def _has_compiled_part(package: str) -> bool:
    """Compiled code cannot be copied, and would not know copies of the classes around it."""
    return package in _compiled_packages(len(sys.modules))


@functools.lru_cache(maxsize=1)
def _compiled_packages(loaded: int) -> set[str]:
    modules = list(sys.modules.items())
    files = {name: getattr(module, "__dict__", {}).get("__file__") for name, module in modules}
    return {package_of(name) for name, file in files.items() if str(file).endswith(_COMPILED)}


def version(package: str) -> str | None:
    found = getattr(sys.modules.get(package), "__dict__", {}).get("__version__")
    return None if found is None else str(found)


def source_digest(package: str) -> str:
    """Of an installed package's code: the user may have installed an edited one under the same version."""
    members = getattr(sys.modules.get(package), "__dict__", {})
    if package in KNOWN or package == "torch" or package in sys.stdlib_module_names:
        return ""
    folders = [Path(folder) for folder in members.get("__path__", ())]
    files = [file for folder in folders for file in sorted(folder.rglob("*"))] or [members.get("__file__")]
    digest = hashlib.sha256()
    for file in files:
        if str(file).endswith((".py", *_COMPILED)) and os.path.isfile(str(file)):
            digest.update(Path(str(file)).read_bytes())
    return digest.hexdigest()
