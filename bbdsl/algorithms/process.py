"""State that a whole process shares: the global generators, the thread pools and the environment."""

from __future__ import annotations

import operator
import os
import random
import sys
import threading
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import lru_cache, wraps
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.random import get_bit_generator, set_bit_generator  # type: ignore[attr-defined, unused-ignore]

T = TypeVar("T")
SEED_LIMIT = 2**31 - 1
HASH_SEED = "PYTHONHASHSEED"
# joblib counts no more cores than the first says, and LightGBM asks joblib. With the second,
# scikit-learn asks OpenMP each time, where it would otherwise remember joblib's answer for good.
_ONE_CORE = {"LOKY_MAX_CPU_COUNT": "1", "OMP_NUM_THREADS": "1"}
# On POSIX this dict lies behind os.environ, and is compared in a fiftieth of the time.
_RAW_ENVIRONMENT: Mapping[Any, Any] = getattr(sys.modules.get("posix"), "environ", os.environ)

# Two fits in threads of one process would draw from each other's global generators.
exclusive = threading.RLock()
# What a program gets as OMP_NUM_THREADS.
programs_threads = 1


def derive(seed: int, path: str) -> int:
    """An own seed for each use of randomness, by the SplitMix64 finalizer."""
    value = (seed << 32 | zlib.crc32(path.encode())) * 0x9E3779B97F4A7C15 & 0xFFFFFFFFFFFFFFFF
    value = (value ^ value >> 30) * 0xBF58476D1CE4E5B9 & 0xFFFFFFFFFFFFFFFF
    return (value ^ value >> 27) % SEED_LIMIT


def reseed(generator: Any, seed: int) -> None:
    """One of numpy, `random` or torch, in place."""
    if isinstance(generator, np.random.Generator):
        bits = generator.bit_generator
        bits.state = type(bits)(seed).state
        if isinstance(bits.seed_seq, np.random.SeedSequence):
            # `spawn` makes others from it.
            reseed(bits.seed_seq, seed)
    elif isinstance(generator, np.random.RandomState | random.Random):
        generator.seed(seed)
    elif isinstance(generator, np.random.SeedSequence):
        # It has no setter.
        np.random.SeedSequence.__init__(generator, seed)
    else:
        generator.manual_seed(seed)


def lasting_hash_seed() -> dict[str, str]:
    """For a process that orders sets of texts alike in every run. Runs that agree with it agree together."""
    given = os.environ.get(HASH_SEED, "")
    return {HASH_SEED: given if given.isdigit() else "0"}


def show_two_cores() -> None:
    """Until the next fit of Python code, an `n_jobs` of -1 means more than one."""
    os.environ["LOKY_MAX_CPU_COUNT"] = "2"


@contextmanager
def openmp_threads(count: int) -> Iterator[None]:
    """For the pools of this process, and for the programs that it starts."""
    global programs_threads
    programs_threads = count
    try:
        with _thread_pools(len(sys.modules)).limit(limits=count, user_api="openmp"):
            yield
    finally:
        programs_threads = 1


class Draws(NamedTuple):
    """A number for each global generator, which tells where a fit has left it. 0 if it was left alone."""

    numpy: int = 0
    random: int = 0
    torch: int = 0


NO_DRAWS = Draws()


def draws_since(seed: int) -> Draws:
    """Since `seed_globals` with this seed."""
    now = _next_draws()
    seed_globals(seed)
    return Draws(*map(operator.xor, now, _next_draws()))


def _next_draws() -> Draws:
    of_torch = 0
    if (torch := sys.modules.get("torch")) is not None:
        on_cards = torch.cuda.get_rng_state_all() if torch.cuda.is_initialized() else []
        for state in (torch.get_rng_state(), *on_cards):
            of_torch = zlib.crc32(state.numpy().data, of_torch)
    # Normals are made in pairs, and a generator may hold the second.
    of_numpy = hash((np.random.standard_normal(), np.random.random()))
    of_random = hash((random.gauss(), random.random()))
    return Draws(of_numpy % SEED_LIMIT, of_random % SEED_LIMIT, of_torch)


def seed_globals(seed: int, after: Draws = NO_DRAWS) -> None:
    """Two fits that left a generator in different states do not get the same numbers from it `after`."""
    np.random.seed(seed ^ after.numpy)
    random.seed(seed ^ after.random)
    if (torch := sys.modules.get("torch")) is not None:
        # `manual_seed` would also queue a call, with a traceback, for each kind of device.
        torch.default_generator.manual_seed(seed ^ after.torch)
        if _has_accelerator():
            torch.manual_seed(seed ^ after.torch)


class Generators(NamedTuple):
    """The states of the global generators, which a fit outside bbdsl would start from."""

    # Those of numpy and torch are None unless the user has seeded them. That of `random` does not tell.
    numpy: dict[str, Any] | None
    random: tuple[Any, ...]
    torch: bytes | None

    @classmethod
    def now(cls) -> Generators:
        # `np.random.seed` makes a generator forget the sequence that it began with.
        is_seeded = get_bit_generator().seed_seq is None
        torch = sys.modules.get("torch")
        return cls(
            np.random.get_state(legacy=False) if is_seeded else None,
            random.getstate(),
            # torch seeds itself with 64 random bits.
            torch.get_rng_state().numpy().tobytes() if torch and torch.initial_seed() < 2**32 else None,
        )

    def would_decide(self, draws: Draws) -> bool:
        """Whether these draws may be ones that the user has fixed."""
        return bool((draws.numpy and self.numpy) or draws.random or (draws.torch and self.torch))

    def surely_decide(self, draws: Draws) -> bool:
        return not ((draws.numpy and not self.numpy) or draws.random or (draws.torch and not self.torch))

    def restore(self) -> None:
        if self.numpy is not None:
            np.random.set_state(self.numpy)
        random.setstate(self.random)
        if self.torch is not None and (torch := sys.modules.get("torch")) is not None:
            torch.set_rng_state(torch.frombuffer(bytearray(self.torch), dtype=torch.uint8))


@lru_cache(maxsize=1)
def _has_accelerator() -> bool:
    torch = sys.modules["torch"]
    return bool(torch.cuda.is_available() or torch.backends.mps.is_available())


class _Surroundings:
    """The environment variables and the working folder, as they were."""

    def __init__(self) -> None:
        self.variables, self._raw, self._folder = dict(os.environ), dict(_RAW_ENVIRONMENT), os.getcwd()

    def restore(self) -> None:
        if self._raw != _RAW_ENVIRONMENT:
            for name in os.environ.keys() - self.variables.keys():
                del os.environ[name]
            os.environ.update(self.variables)
        try:
            moved = os.getcwd() != self._folder
        except FileNotFoundError:
            moved = True
        if moved and os.path.isdir(self._folder):
            os.chdir(self._folder)


class _Sessions:
    """The first session to open saves the state and the last to close restores it, in any thread."""

    def __init__(self) -> None:
        self._open = 0
        self._undo = ExitStack()
        self._resources: dict[Any, Any] = {}
        self._limited: set[str] = set()
        self._modules = 0

    @contextmanager
    def __call__(self) -> Iterator[None]:
        with exclusive:
            if not self._open:
                self._begin()
            self._open += 1
        try:
            yield
        finally:
            with exclusive:
                self._open -= 1
                if not self._open:
                    self._end()

    def _begin(self) -> None:
        self._undo.callback(np.random.set_state, np.random.get_state(legacy=False))
        # Fits seed another one, so the caller's still tells whether it was seeded.
        self._undo.callback(set_bit_generator, get_bit_generator())
        set_bit_generator(np.random.MT19937())
        self._undo.callback(random.setstate, random.getstate())
        self._callers = _Surroundings()
        self._settle_libraries()
        self._callers_pools = set(self._limited)
        os.environ.update(_ONE_CORE)
        self._fits = _Surroundings()

    def _end(self) -> None:
        self._undo.close()
        self._callers.restore()
        self._resources.clear()
        self._limited.clear()
        # A pool that a fit has loaded began with one thread, which the caller never asked for.
        for pool in _thread_pools(len(sys.modules)).lib_controllers:
            if pool.filepath not in self._callers_pools:
                pool.set_num_threads(self.callers_threads())

    def callers_threads(self) -> int:
        """Those that an OpenMP pool has outside a run."""
        asked = self.environment().get("OMP_NUM_THREADS", "")
        return int(asked) if asked.isdigit() else self.cores()

    def before_fit(self) -> None:
        """Undoes what an earlier fit changed, and limits any pool that it has loaded."""
        if self._open:
            self._fits.restore()
            if self._modules != len(sys.modules):
                self._settle_libraries()

    def environment(self) -> dict[str, str]:
        """The caller's environment variables, whatever a run or a fit has set since."""
        with exclusive:
            return dict(self._callers.variables if self._open else os.environ)

    def resource(self, make: Callable[[], AbstractContextManager[T]]) -> T:
        """Made at its first use, and closed with the session, which must be open."""
        with exclusive:
            if make not in self._resources:
                self._resources[make] = self._undo.enter_context(make())
            made: T = self._resources[make]
            return made

    def cores(self) -> int:
        """The cores that the caller may use, even while another run hides them from its fits."""
        from loky import cpu_count

        with exclusive:
            if not self._open:
                return int(cpu_count())
            now = _Surroundings()
            self._callers.restore()
            try:
                return int(cpu_count())
            finally:
                now.restore()

    def _settle_libraries(self) -> None:
        self._limit_threads()
        if "joblib" in sys.modules:
            self.resource(_no_joblib_caches)

    def _limit_threads(self) -> None:
        torch = sys.modules.get("torch")
        if torch is not None and "torch" not in self._limited:
            self._limited.add("torch")
            self._undo.callback(torch.set_rng_state, torch.get_rng_state())
            self._undo.callback(torch.set_num_threads, torch.get_num_threads())
            torch.set_num_threads(1)
        for pool in _thread_pools(len(sys.modules)).lib_controllers:
            if pool.filepath not in self._limited:
                self._limited.add(pool.filepath)
                self._undo.callback(pool.set_num_threads, pool.get_num_threads())
                pool.set_num_threads(1)
        self._modules = len(sys.modules)


@contextmanager
def _no_joblib_caches() -> Iterator[None]:
    """A cache that a fit sets up would carry files from fit to fit, and keep training rows on disk."""
    memory = sys.modules["joblib"].Memory
    set_up = memory.__init__

    @wraps(set_up)
    def with_no_location(
        self: object, location: object = None, *arguments: object, **options: object
    ) -> None:
        set_up(self, None, *arguments, **options)

    memory.__init__ = with_no_location
    try:
        yield
    finally:
        memory.__init__ = set_up


@lru_cache(maxsize=1)
def _thread_pools(modules: int) -> Any:
    """Finding the pools takes milliseconds, and only an import can add one."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


session = _Sessions()
