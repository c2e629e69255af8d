"""Which modules are libraries, by the records that installers keep. All others are copied for each fit."""

from __future__ import annotations

import functools
import hashlib
import importlib.machinery
import os
import re
import site
import sys
import sysconfig
from importlib.metadata import Distribution, distributions
from pathlib import Path

# Their estimators keep nothing between fits and answer each point alone, and a version names their code.
KNOWN = frozenset(
    {"bbdsl", "catboost", "imblearn", "lightgbm", "numpy", "pandas", "polars", "scipy", "sklearn", "xgboost"}
)
_MOST_FILES_TO_COPY = 40
_STANDARD = tuple(Path(sysconfig.get_path(name)).resolve() for name in ("stdlib", "platstdlib"))
INSTALLATIONS = tuple(sysconfig.get_path(name) + os.sep for name in ("stdlib", "purelib", "platlib"))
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
    if package in sys.stdlib_module_names or package not in sys.modules:
        return package in sys.stdlib_module_names
    # A folder with no __init__.py belongs to whoever owns what was loaded from it.
    inside = [name for name in list(sys.modules) if name.startswith(f"{package}.")]
    files = {name: getattr(sys.modules[name], "__file__", None) for name in inside}
    return any(is_library_file(n, f) for n, f in files.items() if f)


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
        installed = _installed_in(root, root.stat().st_mtime_ns)
    except OSError:
        return False
    package = file.parts[0].removesuffix(".py")
    for distribution, record in installed:
        if record is None:
            # Debian lists no files. In a project's own folder, such an entry is an editable installation.
            listed = distribution.read_text("top_level.txt") or _normalized(distribution.name)
            if str(root) in site.getsitepackages() and package.lower() in listed.lower().split():
                return True
        elif f"\n{file.as_posix()}," in record:
            return package in KNOWN or not _is_copied(distribution)
    return False


@functools.cache
def _installed_in(root: Path, changed: int) -> list[tuple[Distribution, str | None]]:
    records = [(found, found.read_text("RECORD")) for found in distributions(path=[str(root)])]
    return [(found, None if record is None else f"\n{record}") for found, record in records]


@functools.cache
def _is_copied(distribution: Distribution) -> bool:
    """The user's own code may be installed too. Copying is the safer way, wherever it can do no harm.

    That is so for a package that no other builds on, if it is small or was installed from a folder.
    """
    record, origin = distribution.read_text("RECORD") or "", distribution.read_text("direct_url.json") or ""
    from_folder = "dir_info" in origin and "conda" not in (distribution.read_text("INSTALLER") or "")
    if not from_folder and record.count(".py,") > _MOST_FILES_TO_COPY:
        return False
    return _normalized(distribution.name) not in _required()


@functools.cache
def _required() -> set[str]:
    requirements = (line for found in distributions() for line in found.requires or ())
    return {_normalized(re.split(r"[^\w.-]", line)[0]) for line in requirements}


def _normalized(name: str | None) -> str:
    return re.sub(r"[-_.]+", "_", name or "").lower()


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
    files = [file for folder in folders for file in sorted(folder.rglob("*"))]
    digest = hashlib.sha256()
    for file in files or [Path(members.get("__file__") or "")]:
        if file.name.endswith((".py", *_COMPILED)) and file.is_file():
            digest.update(file.read_bytes())
    return digest.hexdigest()
