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

from bbdsl.algorithms.copying.references import member_names

# The holder, the attribute's name and its value.
Parked = tuple[Any, str, Any]
_HOLDERS = (ModuleType, type, FunctionType, logging.Logger)


class ParkingPlaces:
    """The shared objects that the user's code can name."""

    def __init__(self, shared: Iterable[object], imports: Iterable[str]) -> None:
        read: set[str] = set()
        self._settable: set[str] = set()
        pending = [*shared, *map(sys.modules.get, imports)]
        for code in [item for item in pending if isinstance(item, CodeType)]:
            names, settable = member_names(code)
            read |= names
            self._settable |= settable
        holders: dict[int, object] = {}
        while pending and self._settable:
            holder = pending.pop()
            if isinstance(holder, _HOLDERS) and id(holder) not in holders:
                holders[id(holder)] = holder
                pending += [vars(holder)[name] for name in read if name in vars(holder)]
        # Each holder, its attributes, and the names that a fit might add to them.
        self._places = [
            (holder, vars(holder), self._settable - vars(holder).keys()) for holder in holders.values()
        ]

    def take(self) -> list[Parked]:
        parked = []
        for holder, members, free in self._places:
            for name in members.keys() & free:
                # A submodule arrives in the same way when it is first imported.
                if not isinstance(value := members[name], ModuleType):
                    with suppress(AttributeError, TypeError):
                        delattr(holder, name)
                        parked.append((holder, name, value))
        return parked


def put_back(parked: list[Parked]) -> None:
    for holder, name, value in parked:
        setattr(holder, name, value)
