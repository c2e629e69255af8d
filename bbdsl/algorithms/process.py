"""State that a whole process shares: the global random generators and the thread pools."""

from __future__ import annotations

import os
import random
import sys
import threading
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from typing import Any

import numpy as np

SEED_LIMIT = 2**31 - 1
# joblib counts no more cores than this says, and LightGBM and scikit-learn ask joblib.
_MOST_CORES = "LOKY_MAX_CPU_COUNT"

# Two fits in threads of one process would draw from each other's global generators.
exclusive = threading.RLock()


def derive(seed: int, path: str) -> int:
    """An own seed for each use of randomness, by the SplitMix64 finalizer."""
    value = (seed << 32 | zlib.crc32(path.encode())) * 0x9E3779B97F4A7C15 & 0xFFFFFFFFFFFFFFFF
    value = (value ^ value >> 30) * 0xBF58476D1CE4E5B9 & 0xFFFFFFFFFFFFFFFF
    return (value ^ value >> 27) % SEED_LIMIT


def seed_globals(seed: int, only_numpy: bool = False) -> None:
    np.random.seed(seed)
    if not only_numpy:
        random.seed(seed)
        if "torch" in sys.modules:
            sys.modules["torch"].manual_seed(seed)


class _Sessions:
    """The first session to open saves the state and the last to close restores it, in any thread."""

    def __init__(self) -> None:
        self._open = 0
        self._undo = ExitStack()
        self._callers_cores: str | None = None
        self.modules = 0

    @contextmanager
    def __call__(self) -> Iterator[None]:
        with exclusive:
            self._open += 1
            if self._open == 1:
                self._undo.callback(np.random.set_state, np.random.get_state(legacy=False))
                self._undo.callback(random.setstate, random.getstate())
                self._callers_cores = os.environ.get(_MOST_CORES)
                self._undo.callback(_limit_cores, self._callers_cores)
                _limit_cores("1")
            self.limit_threads()
        try:
            yield
        finally:
            with exclusive:
                self._open -= 1
                if not self._open:
                    self._undo.close()

    def cores(self) -> int:
        """The cores that the caller may use, even while another run hides them from its fits."""
        from loky import cpu_count

        with exclusive:
            if not self._open:
                return int(cpu_count())
            _limit_cores(self._callers_cores)
            try:
                return int(cpu_count())
            finally:
                _limit_cores("1")

    def limit_threads(self) -> None:
        """Called again after a fit has imported something, which may have brought its own pool."""
        if self._open:
            if torch := sys.modules.get("torch"):
                self._undo.callback(torch.set_rng_state, torch.get_rng_state())
                self._undo.callback(torch.set_num_threads, torch.get_num_threads())
                torch.set_num_threads(1)
            self._undo.enter_context(_thread_pools(len(sys.modules)).limit(limits=1))
        self.modules = len(sys.modules)


def _limit_cores(most: str | None) -> None:
    if most is None:
        os.environ.pop(_MOST_CORES, None)
    else:
        os.environ[_MOST_CORES] = most
    # scikit-learn remembers the first count that it gets, which would leave the caller with one thread.
    getattr(sys.modules.get("sklearn.utils._openmp_helpers"), "_CPU_COUNTS", {}).clear()


@lru_cache(maxsize=1)
def _thread_pools(modules: int) -> Any:
    """Finding the pools takes milliseconds, and only an import can add one."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


session = _Sessions()
