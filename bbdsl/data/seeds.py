"""The seed of a run that was given none."""

from __future__ import annotations

import hashlib

from bbdsl.data.containers import container_of
from bbdsl.data.hashing import row_hashes
from bbdsl.foreign import Table


def default_seed(X: Table, y: Table) -> int:
    """A number below 2^31 that depends on the cells and their order, and not on what holds them."""
    digest = hashlib.sha256()
    for table in (container_of(X, "X"), container_of(y, "y")):
        if table.names:
            digest.update(row_hashes(table).astype("<u8", copy=False).data)
    return int.from_bytes(digest.digest()[:4]) >> 1
