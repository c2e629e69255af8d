"""What a run's fits have done to files."""

from __future__ import annotations

import time

from attrs import define, field


@define(eq=False)
class FileUse:
    """What one fit did to files, or what several did. It comes back from a worker with the round."""

    # The user's files from before the run that were read.
    inputs: set[str] = field(factory=set)
    # Those that were written other than by adding to their end.
    rewritten: set[str] = field(factory=set)
    # Those that one fit wrote and a later one read.
    passed_on: set[str] = field(factory=set)
    # What the run found in a file, or None where there was no file.
    originals: dict[str, bytes | None] = field(factory=dict)
    # The folders whose files were listed.
    listed: set[str] = field(factory=set)
    # The user's modules that were loaded already, and that were not copied but run again from their files.
    imported_anew: set[str] = field(factory=set)
    has_programs: bool = False
    # Whether it left processes waiting, such as joblib's, which would serve the next fit too.
    has_pool: bool = False

    def add(self, later: FileUse) -> None:
        self.inputs |= later.inputs
        self.rewritten |= later.rewritten
        self.passed_on |= later.passed_on
        self.listed |= later.listed
        self.imported_anew |= later.imported_anew
        self.has_programs |= later.has_programs
        self.has_pool |= later.has_pool
        for path, original in later.originals.items():
            self.originals.setdefault(path, original)


class RunFiles:
    def __init__(self) -> None:
        self.began = time.time()
        # Of the fits in every process.
        self.use = FileUse()
        # The fits of this process are given these files in place of those.
        self.substitutes: dict[str, str] = {}
        # The folder in which experiments list what they do to files.
        self.traces: str | None = None
        # Those for which a round has failed, since it used what an earlier one wrote.
        self.caches: set[str] = set()
        # Those of them that compiled code or a program has made. `use.originals` tells of the others.
        self.new_caches: set[str] = set()
        # The rest is of this process's fits alone.
        self.fits = 0
        # The last fit to write each file.
        self.writers: dict[str, object] = {}
        # Older files that were opened to read and write, as a database is, each with its time stamps then.
        self.opened: dict[str, tuple[int, ...]] = {}
        # The files that a fit has written and read back, each with that fit.
        self._scratch: dict[str, object] = {}
        self._reuses_scratch = False

    def __getstate__(self) -> dict[str, object]:
        return vars(RunFiles()) | {name: vars(self)[name] for name in ("began", "substitutes", "traces")}

    def note_scratch(self, path: str, fit: object) -> None:
        self._reuses_scratch |= self._scratch.setdefault(path, fit) is not fit

    @property
    def may_clash(self) -> bool:
        """Whether fits side by side might use each other's files. One fit alone cannot show that."""
        is_early = self.fits == 1 and bool(self._scratch or self.writers)
        return is_early or self._reuses_scratch or bool(self.use.passed_on)
