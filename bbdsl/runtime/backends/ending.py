"""Ends processes from outside, which works even where they are stuck in C code."""

from __future__ import annotations

from contextlib import suppress

import psutil

# The guard of a `Command` ends its program and removes its files, so it must outlive the rest.
_GUARD = "bbdsl-guard"


def end_descendants(process: psutil.Process) -> None:
    with suppress(psutil.Error):
        _kill(process.children(recursive=True))


def end_with_descendants(process: psutil.Process) -> None:
    with suppress(psutil.Error):
        _kill([process, *process.children(recursive=True)])


def _kill(processes: list[psutil.Process]) -> None:
    for process in processes:
        with suppress(psutil.Error):
            if _GUARD not in process.cmdline():
                process.kill()


def how_it_ended(status: int) -> str:
    return f"was killed by signal {-status}" if status < 0 else f"ended with status {status}"
