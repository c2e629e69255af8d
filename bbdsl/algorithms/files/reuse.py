"""Tells the files that a program's fits hand on from those that other programs use meanwhile.

Times of reading do not say who read. So a file counts only if it is used in two fits, and not in a pause.
"""

from __future__ import annotations

import os
import time
from collections.abc import Callable
from typing import NamedTuple

from bbdsl.algorithms.files.folder_watch import FolderWatch

_SHORTEST_PAUSE_SECONDS = 0.2


class Reuse(NamedTuple):
    # Read by both fits, and left as they were.
    caches: frozenset[str] = frozenset()
    # Likewise, but each fit read another, as it would numbered checkpoints.
    checkpoints: frozenset[str] = frozenset()
    # Read and changed, or put in the place of one that is gone. They may be logs or scratch files.
    reworked: frozenset[str] = frozenset()


def reuse_since(
    first: FolderWatch, watch: Callable[[], FolderWatch], refit: Callable[[], None], known: set[str]
) -> Reuse:
    """`first` has watched a fit. The `known` files are dealt with already."""
    used, reworked, gone = first.files_used(), first.files_reworked() - known, first.files_gone() - known
    if not (used or reworked or gone):
        return Reuse()
    second, started = watch(), time.monotonic()
    refit()
    used_again, reworked = second.files_used(), reworked & second.files_reworked()
    emptied = _folders(gone) & _folders(second.files_gone())
    if not ((used and used_again) or reworked or emptied):
        return Reuse()
    pause = watch()
    time.sleep(max(time.monotonic() - started, _SHORTEST_PAUSE_SECONDS))
    of_others = pause.files_touched()

    def in_quiet(folders: set[str], paths: set[str]) -> frozenset[str]:
        quiet = folders - _folders(of_others)
        return frozenset(path for path in paths if os.path.dirname(path) in quiet)

    read_in = _folders(used_again) if _folders(used) - _folders(of_others) else set()
    return Reuse(
        caches=frozenset((used & used_again) - of_others),
        checkpoints=in_quiet(read_in, used_again),
        reworked=in_quiet(emptied, pause.files() - second.files() - known) | (reworked - of_others),
    )


def _folders(paths: set[str]) -> set[str]:
    return set(map(os.path.dirname, paths))
