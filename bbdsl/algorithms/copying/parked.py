"""Attributes that a fit adds to what fits share: a library's modules, classes and functions.

They are taken off when the fit ends, and put back only while its own model predicts.
"""

from __future__ import annotations

import logging
import sys
from collections.abc import Iterable
from contextlib import suppress
from types import CodeType, FunctionType, ModuleType
from typing import Any

from bbdsl.algorithms.copying.references import mentions
from bbdsl.algorithms.installed import is_library

# The holder, the attribute's name and its value.
Parked = tuple[Any, str, Any]
_HOLDERS = (ModuleType, type, FunctionType, logging.Logger)


class ParkingPlaces:
    """The shared objects that the user's code can name."""

    def __init__(self, shared: Iterable[object], imports: Iterable[str]) -> None:
        pending = [*shared, *map(sys.modules.get, imports)]
        names = {name for code in pending if isinstance(code, CodeType) for name in mentions(code)}
        holders: dict[int, object] = {}
        while pending:
            holder = pending.pop()
            if isinstance(holder, _HOLDERS) and id(holder) not in holders:
                holders[id(holder)] = holder
                pending += [vars(holder)[name] for name in names & vars(holder).keys()]
        # Each holder, how many attributes it has, and the names that a fit might add to them.
        self._places = [
            (holder, len(vars(holder)), {name for name in names if name not in vars(holder)})
            for holder in holders.values()
        ]

    def take(self) -> list[Parked]:
        parked = []
        for holder, count, free in self._places:
            members = vars(holder)
            for name in members.keys() & free if len(members) != count else ():
                if not _is_the_librarys(name, value := members[name]):
                    with suppress(AttributeError, TypeError):
                        delattr(holder, name)
                        parked.append((holder, name, value))
        return parked


def _is_the_librarys(name: str, value: object) -> bool:
    """A library adds its own submodules, classes and functions when they are first imported."""
    if isinstance(value, type | FunctionType):
        return is_library(value.__module__) and value.__qualname__ == name
    return isinstance(value, ModuleType) or name.startswith("__")


def put_back(parked: list[Parked]) -> None:
    for holder, name, value in parked:
        setattr(holder, name, value)
