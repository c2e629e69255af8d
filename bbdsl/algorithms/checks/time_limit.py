"""Ends a fit that is only an experiment, and may never end by itself."""

from __future__ import annotations

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

_TIMES_THE_FIT, _MORE_SECONDS = 10, 10


class OutOfTime(BaseException):
    """No `except Exception` of the user's catches it."""


def patience(usual_seconds: float) -> float:
    return _TIMES_THE_FIT * usual_seconds + _MORE_SECONDS


@contextmanager
def time_limit(seconds: float) -> Iterator[None]:
    """0 is no limit. Use it in the main thread of a process of bbdsl's own."""

    def give_up(*_: object) -> NoReturn:
        raise OutOfTime

    if not hasattr(signal, "setitimer"):
        yield
        return
    handler = signal.signal(signal.SIGALRM, give_up)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, handler)
