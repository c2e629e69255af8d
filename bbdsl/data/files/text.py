"""A file's bytes as UTF-8 text."""

from __future__ import annotations

import bz2
import codecs
import gzip
import io
import lzma
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO

import pyarrow as pa

from bbdsl.data.files import limits
from bbdsl.errors import DataError

_UNPACKERS = {".gz": gzip, ".bz2": bz2, ".xz": lzma}
# A file that unpacks to more is measured first, so that a refusal costs little memory.
_KEPT_BYTES = 128 << 20


def read_text(path: Path, encoding: str | None) -> bytes:
    content = _content(path)
    if encoding is None and content.isascii():
        # It is UTF-8 as it stands, and decoding would copy it twice.
        return content
    if encoding is None:
        from bs4.dammit import UnicodeDammit

        decoded = UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"])
        is_a_guess = not str(decoded.original_encoding).startswith(("utf-", "windows-1252"))
        if decoded.unicode_markup is None or decoded.contains_replacement_characters or is_a_guess:
            raise DataError(
                "It is not UTF-8, UTF-16 or Windows-1252 text. Name its encoding with --encoding."
            )
        return decoded.markup if decoded.original_encoding == "utf-8" else decoded.unicode_markup.encode()
    try:
        return content.decode(encoding).removeprefix("\ufeff").encode()
    except UnicodeError as error:
        raise DataError(f"It is not {encoding} text. Name another encoding with --encoding.") from error
    except LookupError as error:
        raise DataError(f"--encoding {encoding} is not a known text encoding.") from error


def mixes_encodings(path: Path) -> bool:
    """Whether some lines that are not ASCII are UTF-8, while others are not."""
    content = _content(path)
    if content.isascii() or content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return False
    lines = (line for line in content.splitlines() if not line.isascii())
    return len({line.decode(errors="ignore").encode() == line for line in lines}) > 1


def _content(path: Path) -> bytes:
    kept, size = io.BytesIO(), 0
    for block in _blocks(path):
        size += len(block)
        # A pipe can be read only once.
        if size <= _KEPT_BYTES or not path.is_file():
            kept.write(block)
    if kept.tell() == size:
        return kept.getvalue()
    kept.close()
    with _open(path) as file:
        return file.read(size)


def _blocks(path: Path) -> Iterator[bytes]:
    stored = path.stat().st_size if path.is_file() else limits.MOST_BYTES
    limits.check_bytes(stored, stored)
    size = line = 0
    with _open(path) as file:
        while block := file.read(min(1 << 20, limits.LONGEST_LINE)):
            size += len(block)
            limits.check_bytes(size, stored)
            ending = b"\n" if b"\n" in block else b"\r"
            first = block.find(ending)
            if line + (len(block) if first < 0 else first) > limits.LONGEST_LINE:
                raise DataError(f"It has a line longer than the limit of {limits.LONGEST_LINE >> 20} MB.")
            line = line + len(block) if first < 0 else len(block) - block.rfind(ending) - 1
            yield block


def _open(path: Path) -> IO[bytes]:
    suffix = path.suffix.lower()
    if suffix == ".zip":
        with zipfile.ZipFile(path) as archive:
            names = [n for n in archive.namelist() if not n.endswith("/") and not n.startswith("__MACOSX/")]
            if len(names) != 1:
                raise DataError(f"The archive holds {len(names)} files. Unpack it and name one.")
            return archive.open(names[0])
    if suffix == ".zst":
        return pa.input_stream(str(path), compression="zstd")
    return _UNPACKERS.get(suffix, io).open(path, "rb")
