"""How numbers, counts, lists and near misses are put into words, for messages at every level."""

from __future__ import annotations

import difflib
import math
from collections.abc import Iterable, Sequence
from typing import SupportsFloat


def number(value: SupportsFloat) -> str:
    """Short, and never rounded so far that it states another claim."""
    return f"{float(value):.12g}"


def roughly(count: float) -> str:
    """Rounded up to three digits."""
    step = 10 ** max(0, len(str(int(count))) - 3)
    return f"{math.ceil(count / step) * step:,}"


def counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def listed(names: Sequence[object], most: int = 20) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(map(repr, names[:most])) + more


def closest(name: str, known: Iterable[str]) -> str | None:
    """The known name that this one is most likely a slip for."""
    return next(iter(difflib.get_close_matches(name, list(known), 1)), None)


def did_you_mean(name: str, known: Iterable[str], otherwise: str = "", quote: str = "'") -> str:
    close = closest(name, known)
    return otherwise if close is None else f"Did you mean {quote}{close}{quote}?"
