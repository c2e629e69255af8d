"""The largest files that are read. Each limit is far above real use, and is checked early."""

from bbdsl.errors import DataError

# Of a text file, or of the sheets of a workbook, after decompression.
MOST_BYTES = 4 << 30
# A compressed file may grow to this size, and beyond it to `MOST_GROWTH` times its own.
ALWAYS_UNPACKED_BYTES = 128 << 20
MOST_GROWTH = 200
MOST_CELLS = 500_000_000
# A sheet is held as a rectangle, from its first filled cell to its last.
MOST_SHEET_CELLS = 50_000_000
MOST_COLUMNS = 200_000
LONGEST_LINE = 16 << 20


def check_bytes(unpacked: int, stored: int) -> None:
    if unpacked > MOST_BYTES:
        raise DataError(f"It holds more than the limit of {MOST_BYTES >> 30} GB. Load it in Python instead.")
    if unpacked > max(ALWAYS_UNPACKED_BYTES, MOST_GROWTH * stored):
        raise DataError(
            f"It unpacks to more than {ALWAYS_UNPACKED_BYTES >> 20} MB and {MOST_GROWTH} times its size, "
            "which is the limit. If it is a real table, unpack it or save it as plain CSV."
        )


def check_shape(rows: int, columns: int) -> None:
    if columns > MOST_COLUMNS:
        raise DataError(f"It has {columns:,} columns, and the limit is {MOST_COLUMNS:,}.")
    if rows * columns > MOST_CELLS:
        raise DataError(
            f"It has {rows:,} rows and {columns:,} columns, more than the limit of {MOST_CELLS:,} cells."
        )
