"""How much memory is free, and how much a fit takes."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

_SAMPLE_SECONDS = 0.02
# By the controller's name, which version 2 leaves empty: the limit, the use, and the cache in it.
_CGROUP_FILES = {
    "": ("memory.max", "memory.current", "inactive_file"),
    "memory": ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
}


def available(root: Path = Path("/")) -> int:
    """The bytes that new processes can have, in a container too."""
    return min([psutil.virtual_memory().available, *_room_in_cgroups(root)])


def _room_in_cgroups(root: Path) -> Iterator[int]:
    try:
        memberships = [line.split(":", 2) for line in (root / "proc/self/cgroup").read_text().splitlines()]
    except OSError:
        return
    for _, controller, group in memberships:
        if controller not in _CGROUP_FILES:
            continue
        limit, used, cache = _CGROUP_FILES[controller]
        own = Path(group.lstrip("/"))
        for level in (own, *own.parents):
            folder = root / "sys/fs/cgroup" / controller / level
            # A level may be hidden from this container, or have the limit "max".
            with suppress(OSError, ValueError):
                room = int((folder / limit).read_text()) - int((folder / used).read_text())
                counts = dict(line.split() for line in (folder / "memory.stat").read_text().splitlines())
                yield room + int(counts.get(cache, 0))


class Growth:
    """`peak` is the most that this process and its children were seen to grow by within the block."""

    def __enter__(self) -> Growth:
        self.peak = 0
        self._process = psutil.Process()
        self._before = self._resident()
        self._done = threading.Event()
        self._sampler = threading.Thread(target=self._sample, daemon=True)
        self._sampler.start()
        return self

    def _resident(self) -> dict[int, int]:
        sizes = {}
        for member in (self._process, *self._process.children(recursive=True)):
            with suppress(psutil.Error):
                sizes[member.pid] = member.memory_info().rss
        return sizes

    def _sample(self) -> None:
        pause = _SAMPLE_SECONDS
        while not self._done.wait(pause):
            grown = (size - self._before.get(pid, 0) for pid, size in self._resident().items())
            self.peak = max(self.peak, sum(max(0, size) for size in grown))
            pause = min(1.05 * pause, 0.25)

    def __exit__(self, *_: object) -> None:
        self._done.set()
        self._sampler.join()
