"""How to read a data file. Each field is an option of the command line, which the messages name."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping
from typing import TypeVar

from attrs import evolve, field, frozen

from bbdsl.errors import DataError

T = TypeVar("T")
COLUMN_TYPES = ("number", "int", "float", "bool", "date", "text", "category")
DATE_ORDERS = ("dmy", "mdy", "ymd")
_TYPE_ALIASES = {"str": "text", "string": "text", "integer": "int", "real": "float", "boolean": "bool"}
_TYPE_ALIASES |= {"datetime": "date"}
_NUMBER = r"(?ia)[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf|infinity)"
_MARK_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";", "pipe": "|"}


class Evident(DataError):
    """The file can be read in one way only, with these options. It stands if the user chose otherwise."""

    def __init__(self, message: str, **options: str | int | None) -> None:
        super().__init__(message)
        self._options = options

    def changes(self, given: ReadOptions) -> dict[str, str | int]:
        changes = {name: new for name, new in self._options.items() if new and new != getattr(given, name)}
        return {} if any(getattr(given, name) for name in changes) else changes


def clean_name(name: str) -> str:
    return unicodedata.normalize("NFC", name.strip().strip("\ufeff\u200b"))


def settled(attempt: Callable[[ReadOptions], T], options: ReadOptions) -> tuple[T, ReadOptions]:
    """Fills in each option that the user left out and that the file leaves no doubt about."""
    try:
        return attempt(options), options
    except Evident as evident:
        changes = evident.changes(options)
        if not changes:
            raise
    return settled(attempt, evolve(options, **changes))  # type: ignore[arg-type]


def as_names(value: str | Iterable[str] | None) -> tuple[str, ...]:
    return () if value is None else (value,) if isinstance(value, str) else tuple(value)


def _mark(value: str | None) -> str | None:
    return value and _MARK_NAMES.get(value, value)


def _lower(value: str | None) -> str | None:
    return value and value.lower()


def _types(value: Mapping[str, str] | None) -> dict[str, str]:
    return {name: _TYPE_ALIASES.get(kind, kind) for name, kind in dict(value or {}).items()}


@frozen(kw_only=True)
class ReadOptions:
    # None: the one that the first lines show.
    separator: str | None = field(default=None, converter=_mark)
    # None: a point, but a column that may as well have points between its thousands is refused.
    decimal: str | None = field(default=None, converter=_mark)
    thousands: str | None = field(default=None, converter=_mark)
    # None: the only one that all the dates of a column allow.
    date_order: str | None = field(default=None, converter=_lower)
    encoding: str | None = None
    skip_rows: int = 0
    sheet: str | None = None
    missing: tuple[str, ...] = field(default=(), converter=as_names)
    column_types: dict[str, str] = field(factory=dict, converter=_types)
    columns: tuple[str, ...] = field(default=(), converter=as_names)
    exclude: tuple[str, ...] = field(default=(), converter=as_names)

    def __attrs_post_init__(self) -> None:
        for name in ("separator", "decimal", "thousands"):
            mark = getattr(self, name)
            if mark is not None and (len(mark) != 1 or mark.isalnum() or mark in '"\r\n'):
                raise DataError(f"--{name} takes one punctuation mark, or 'tab' or 'space', not {mark!r}.")
        if not self.decimal_mark.isascii():
            raise DataError(f"--decimal takes an ASCII mark such as ',', not {self.decimal!r}.")
        if self.thousands == self.decimal_mark:
            raise DataError("--decimal and --thousands must differ.")
        if self.date_order not in (None, *DATE_ORDERS):
            raise DataError(f"--date-order takes dmy, mdy or ymd, not {self.date_order!r}.")
        if self.skip_rows < 0:
            raise DataError("--skip-rows cannot be negative.")
        for name, kind in self.column_types.items():
            if kind not in COLUMN_TYPES:
                raise DataError(f"--column-type {name}={kind}: the types are {', '.join(COLUMN_TYPES)}.")

    @property
    def decimal_mark(self) -> str:
        return self.decimal or ("," if self.thousands == "." else ".")

    @property
    def missing_numbers(self) -> list[float]:
        """The marks that are numbers. They stand for a value, however a cell spells it."""
        # 00000 is a code, and does not speak of the number 0.
        marks = [mark.strip() for mark in self.missing if not re.match(r"\s*0\d", mark)]
        if self.decimal_mark != ".":
            # Here -99.9 can only be a fraction, but 9.999 may be a whole number.
            marks = [mark.replace(self.decimal_mark, ".") for mark in marks if mark[-4:-3] != "."]
        return [float(mark) for mark in marks if re.fullmatch(_NUMBER, mark)]
