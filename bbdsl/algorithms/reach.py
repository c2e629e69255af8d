"""What an algorithm's fits can reach beyond their own copy, which decides the checks that it needs."""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence

import psutil
from attrs import field, frozen

from bbdsl.algorithms import installed
from bbdsl.algorithms.estimators.parts import BOOSTERS
from bbdsl.algorithms.files.folder_watch import FolderWatch
from bbdsl.algorithms.files.run_files import RunFiles

_OPEN_FILES_IN_PYTHON = {"numpy", "scipy", "sklearn"}
_OPEN_FILES_UNSEEN = {"concurrent", "ctypes", "dbm", "multiprocessing", "shelve"}
_WELL_KNOWN = {*installed.KNOWN, *sys.stdlib_module_names, "joblib", "torch"}


@frozen(eq=False)
class Reach:
    files: RunFiles
    # With those that it imports as it runs.
    libraries: set[str] = field(factory=set)
    shares_a_global: bool = False
    # What its snapshot is known to lack.
    lacks: Sequence[str] = ()
    programs_folders: Sequence[str] = ()

    @property
    def may_remember(self) -> bool:
        """Whether it uses something that is not copied for each fit, and of which nothing is known."""
        return self.shares_a_global or self.files.use.has_pool or bool(self.libraries - _WELL_KNOWN)

    @property
    def copies_lack(self) -> list[str]:
        """What the code uses, and a copy of it does not have."""
        changes = [
            f"any changes made to the module {name} (add `import {name}` to the fit, so that it is copied)"
            for name in sorted(self.files.use.imported_anew)
        ]
        return [*self.lacks, *changes]

    @property
    def uses_a_booster(self) -> bool:
        return bool(self.libraries & BOOSTERS)

    @property
    def may_use_scikit_learn(self) -> bool:
        return bool(self.libraries & {"sklearn", "imblearn"} or self.libraries - _WELL_KNOWN)

    @property
    def may_use_joblib(self) -> bool:
        return self.may_use_scikit_learn or bool(self.libraries & {"joblib", "loky"})

    @property
    def has_unseen_files(self) -> bool:
        """Whether a program or compiled code may open files for it, which no audit hook hears of."""
        others = self.libraries - _OPEN_FILES_IN_PYTHON - {"bbdsl", *sys.stdlib_module_names}
        has_compiled_code = bool(others | (self.libraries & _OPEN_FILES_UNSEEN))
        return self.files.use.has_programs or self.shares_a_global or has_compiled_code

    def watch_folders(self) -> FolderWatch:
        return FolderWatch(self.folders(), self.files.began)

    def folders(self) -> Sequence[str]:
        """For the files of programs and of compiled code. Those of Python code are watched in every fit."""
        folders = [os.getcwd(), *sorted(self.files.use.listed)] if self.has_unseen_files else []
        if self.shares_a_global:
            # It may be a connection to a database anywhere.
            folders += sorted({os.path.dirname(file.path) for file in psutil.Process().open_files()})
        return self.programs_folders or folders
