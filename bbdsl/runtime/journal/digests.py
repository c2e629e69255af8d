"""Names a script's values in a journal, so this may never change."""

from __future__ import annotations

import hashlib
from typing import cast

from bbdsl.rows import Rows
from bbdsl.runtime.reads import ModelValue


def digest(value: object) -> bytes:
    if isinstance(value, Rows):
        made = [None if cells is None else cells.tolist() for cells in (value.xs, value.ys)]
        text = b"rows" + digest(made) + value.index.astype("<i8", copy=False).tobytes()
    elif isinstance(value, ModelValue):
        text = b"model" + digest(value.name)
    elif isinstance(value, list | tuple):
        text = b"list" + b"".join(map(digest, value))
    elif isinstance(value, float):
        text = b"real" + value.hex().encode()
    elif isinstance(value, str):
        text = b"text" + value.encode(errors="surrogatepass")
    else:
        text = b"none" if value is None else b"int%x" % cast("int", value)
    return hashlib.sha256(text).digest()[:16]
