"""Processor time to read a file, beside pandas.read_csv, and to prepare a large table for fits.

Run `python benchmarks/reading.py [files|tables]`.
"""

from __future__ import annotations

import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import bbdsl
from bbdsl.data.dataset import Dataset
from bbdsl.data.seeds import default_seed
from bbdsl.rows import Rows

RANDOM = np.random.default_rng(0)


def seconds(work: Callable[[], Any], repeats: int = 5) -> float:
    times = []
    for _ in range(repeats):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def numbers(rows: int, columns: int) -> pd.DataFrame:
    return pd.DataFrame(RANDOM.normal(size=(rows, columns))).add_prefix("x")


def files() -> Iterator[tuple[str, pd.DataFrame]]:
    adult = bbdsl.read_table("std:adult", target="income")[0]
    days = pd.Timestamp("2020") + pd.to_timedelta(RANDOM.integers(1500, size=200_000), "D")
    yield "long, reals", numbers(200_000, 10).round(6)
    yield "long, whole numbers", (numbers(200_000, 10) * 50).astype(int)
    yield "long, 5% missing", numbers(200_000, 10).round(4).mask(RANDOM.random((200_000, 10)) < 0.05)
    yield "long, Adult four times", pd.concat([adult] * 4)
    yield (
        "long, dates and names",
        numbers(200_000, 5).round(4).assign(day=days, name=lambda t: "c" + t.x0.astype(str)),
    )
    yield "wide, reals", numbers(200, 5_000).round(6)
    yield "wide, 20 rows", numbers(20, 20_000).round(6)
    yield "wide, texts", pd.DataFrame(RANDOM.choice(["AA", "AG", "GG"], (500, 2_000))).add_prefix("x")
    yield "wide, codes", pd.DataFrame(RANDOM.choice(["0/0", "0/1", "NA"], (500, 2_000))).add_prefix("x")
    yield "wide, true and false", numbers(500, 2_000) > 0
    yield "long, with quoted cells", pd.concat([adult] * 4).assign(name="Doe, J.")
    prices = [f"${price:,.2f}" for price in RANDOM.lognormal(7, 1, 200_000)]
    yield "long, with amounts", numbers(200_000, 5).round(4).assign(price=prices)


def time_files() -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        for name, frame in files():
            frame.assign(y=1).to_csv(path, index=False)
            readers = (partial(bbdsl.read_table, path, target="y"), partial(pd.read_csv, path))
            # They take turns, so that a busy moment falls on both.
            ours, theirs = np.min([[seconds(reader, 1) for reader in readers] for _ in range(12)], axis=0)
            print(f"{name:24} {frame.shape!s:14} {ours:5.2f} s, pandas {theirs:5.2f} s: {ours / theirs:.1f}x")


def time_table(X: Any, y: Any, holdout: Any) -> str:
    def fingerprint() -> None:
        Dataset.of_table(X, y, seed=0, needs_holdout=False).fingerprint()

    dataset = Dataset.of_table(X, y, holdout, seed=0)
    steps = {
        "seed": lambda: default_seed(X, y),
        "holdout check": lambda: Dataset.of_table(X, y, holdout, seed=0),
        "setting aside": lambda: Dataset.of_table(X, y, seed=0),
        "fingerprint": fingerprint,
        "a refit's rows": lambda: dataset.features(Rows(np.delete(np.arange(len(X)), 17))),
    }
    return ", ".join(f"{name} {seconds(step, 1):.2f} s" for name, step in steps.items())


def time_tables() -> None:
    for rows in (100_000, 1_000_000):
        X, y, holdout = (
            RANDOM.normal(size=(rows, 50)),
            RANDOM.normal(size=rows),
            RANDOM.normal(size=(2000, 50)),
        )
        print(f"numpy  {rows:>9,} x 50: {time_table(X, y, holdout)}")
        print(f"pandas {rows:>9,} x 50: {time_table(pd.DataFrame(X), pd.Series(y), pd.DataFrame(holdout))}")


if __name__ == "__main__":
    for part in sys.argv[1:] or ["files", "tables"]:
        {"files": time_files, "tables": time_tables}[part]()
