"""Lists outside the algorithm to which its fits append.

Each fit appends to a copy, and the new items are then handed back to the user's list. They are
remembered, so that a later run of the same code starts from the list as it was without them.
"""

from __future__ import annotations

import logging
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from types import CodeType, ModuleType

from attrs import define, field


@define(eq=False)
class _Handed:
    log: list[object]
    writers: frozenset[CodeType]
    # By their positions in the log.
    items: dict[int, object] = field(factory=dict)

    @property
    def is_intact(self) -> bool:
        return all(at < len(self.log) and self.log[at] is item for at, item in self.items.items())


_handed: dict[int, _Handed] = {}


def lists_in(values: Iterable[object], depth: int = 3) -> Iterator[list[object]]:
    for value in values:
        if type(value) is list:
            yield value
        elif depth and isinstance(value, dict | tuple):
            yield from lists_in(value.values() if isinstance(value, dict) else value, depth - 1)


def is_log(items: list[object]) -> bool:
    """One that the user has put something in may be a setting, which each fit would extend once more."""
    return not items or id(items) in _handed


def hand_back(log: list[object], items: list[object], writers: frozenset[CodeType]) -> None:
    handed = _handed.get(id(log))
    if handed is None or handed.writers != writers:
        handed = _handed[id(log)] = _Handed(log, writers)
    handed.items.update(enumerate(items, len(log)))
    log.extend(items)


def filled_by(logs: Iterable[list[object]], code: frozenset[CodeType]) -> list[list[object]]:
    """The lists that still hold what this code handed back. To other code, those items are input."""
    for key, handed in list(_handed.items()):
        # The two references are the record's own and this call's, so the user has let the list go.
        if sys.getrefcount(handed.log) <= 2 or not handed.is_intact:
            del _handed[key]
    return [log for log in logs if id(log) in _handed and _handed[id(log)].writers <= code]


@contextmanager
def without_handed_items(logs: list[list[object]]) -> Iterator[None]:
    whole = [list(log) for log in logs]
    try:
        for log in logs:
            log[:] = [item for at, item in enumerate(log) if at not in _handed[id(log)].items]
        yield
    finally:
        for log, items in zip(logs, whole, strict=True):
            log[:] = items


def drop_repeated_handlers(module: ModuleType) -> None:
    """A module that each fit imports anew may add a handler each time, to a logger that they all share."""
    loggers = [value for value in vars(module).values() if isinstance(value, logging.Logger)]
    for logger in (logging.root, *loggers):
        seen = set()
        for handler in list(logger.handlers):
            if isinstance(handler, logging.StreamHandler):
                destination = getattr(handler, "baseFilename", None) or id(handler.stream)
                if (key := (type(handler), handler.level, destination)) in seen:
                    logger.removeHandler(handler)
                    handler.close()
                seen.add(key)
