"""Hands a job to the workers of this machine. On Linux they all read one copy of its arrays.

That copy is memory with no name, so it is on no disk and ends with the last process that uses it.
"""

from __future__ import annotations

import mmap
import os
import pickle
from multiprocessing import reduction
from multiprocessing.connection import Connection

from bbdsl.runtime.backends.job import Job

_SMALLEST_SHARED_BYTES = 1 << 16
_ALIGNMENT = 64


class SharedJob:
    def __init__(self, job: Job) -> None:
        arrays: list[memoryview] = []

        def in_band(buffer: pickle.PickleBuffer) -> bool:
            if not hasattr(os, "memfd_create") or buffer.raw().nbytes < _SMALLEST_SHARED_BYTES:
                return True
            arrays.append(buffer.raw())
            return False

        self._pickled = job.pack(in_band)
        self._places: list[slice] = []
        self._memory = os.fdopen(os.memfd_create("bbdsl-table"), "wb") if arrays else None
        if self._memory is not None:
            for array in arrays:
                start = self._memory.seek(-self._memory.tell() % _ALIGNMENT, os.SEEK_CUR)
                self._places.append(slice(start, start + self._memory.write(array)))
            self._memory.flush()

    @property
    def unshared_bytes(self) -> int:
        """What each worker holds a copy of."""
        return len(self._pickled)

    def send(self, connection: Connection, pid: int) -> None:
        connection.send(self._places)
        if self._memory is not None:
            reduction.send_handle(connection, self._memory.fileno(), pid)
        connection.send_bytes(self._pickled)

    @staticmethod
    def receive(connection: Connection) -> Job:
        arrays = []
        if places := connection.recv():
            with os.fdopen(reduction.recv_handle(connection), "rb") as file:
                # A write would go to this process's own copy of the page.
                memory = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY))
            arrays = [memory[place] for place in places]
        return pickle.loads(connection.recv_bytes(), buffers=arrays)

    def close(self) -> None:
        if self._memory is not None:
            self._memory.close()
