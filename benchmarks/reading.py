"""Processor time to read a file, beside pandas.read_csv, and to prepare a large table for fits.

Run `python benchmarks/reading.py [files [PATTERN] | tables | growth]`.
"""

from __future__ import annotations

import csv
import re
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.dummy import DummyRegressor

import bbdsl
from bbdsl.data.dataset import Dataset
from bbdsl.data.seeds import default_seed
from bbdsl.foreign import Table
from bbdsl.rows import Rows

RANDOM = np.random.default_rng(0)
LONG = 200_000


def seconds(work: Callable[[], object], repeats: int = 5) -> float:
    times = []
    for _ in range(repeats):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def numbers(rows: int, columns: int) -> pd.DataFrame:
    return pd.DataFrame(RANDOM.normal(size=(rows, columns))).add_prefix("x")


def words(choices: list[str], rows: int, columns: int) -> pd.DataFrame:
    return pd.DataFrame(RANDOM.choice(choices, (rows, columns))).add_prefix("x")


def moments(rows: int, columns: int, unit: str, form: str) -> pd.DataFrame:
    steps = RANDOM.integers(pd.Timedelta(days=1500) // pd.Timedelta(1, unit), size=rows * columns)
    cells = (pd.Timestamp("2020") + pd.to_timedelta(steps, unit)).strftime(form)
    return pd.DataFrame(cells.to_numpy().reshape(rows, columns)).add_prefix("t")


def amounts(rows: int, columns: int, form: str, scale: float) -> pd.DataFrame:
    return (np.exp(numbers(rows, columns)) * scale).map(form.format).add_prefix("a")


def read_dates(path: Path, form: str) -> pd.DataFrame:
    frame = pd.read_csv(path)
    return frame.filter(regex="^t").apply(pd.to_datetime, format=form)


def read_amounts(path: Path) -> pd.DataFrame:
    frame = pd.read_csv(path)
    return frame.filter(regex="^a").apply(lambda c: c.str.strip("$%").str.replace(",", "").astype(float))


class Case(NamedTuple):
    name: str
    table: Callable[[], pd.DataFrame]
    # How pandas comes to the same columns, where `read_csv` alone leaves some as text.
    converting: Callable[[Path], pd.DataFrame] | None = None
    # For both `to_csv` and `read_csv`.
    marks: tuple[str, str] = (",", ".")
    quoting: int = csv.QUOTE_MINIMAL


def cases() -> list[Case]:
    adult = bbdsl.read_table("std:adult", target="income")[0]
    reals = numbers(LONG, 5).round(4)
    gaps = RANDOM.random((LONG, 10)) < 0.05
    day, time_of_day = "%d/%m/%Y", "%d/%m/%Y %H:%M:%S"
    iso = "%Y-%m-%d %H:%M:%S"
    return [
        Case("reals", lambda: numbers(LONG, 10).round(6)),
        Case("whole numbers", lambda: (numbers(LONG, 10) * 50).astype(int)),
        Case("reals, 5% empty", lambda: numbers(LONG, 10).round(4).mask(gaps)),
        Case("reals, 5% NA", lambda: numbers(LONG, 10).round(4).astype(str).mask(gaps, "NA")),
        Case("decimal commas", lambda: numbers(LONG, 10).round(4), marks=(";", ",")),
        Case("Adult", lambda: adult),
        Case("Adult four times", lambda: pd.concat([adult] * 4)),
        Case("accented names", lambda: pd.concat([adult] * 4).assign(town="Zürich")),
        Case("a quoted column", lambda: pd.concat([adult] * 4).assign(name="Doe, J.")),
        Case("all texts quoted", lambda: pd.concat([adult] * 4), quoting=csv.QUOTE_NONNUMERIC),
        Case("reals and names", lambda: reals.assign(name="c" + reals.x0.astype(str))),
        Case("reals and hex keys", lambda: reals.assign(key=[RANDOM.bytes(16).hex() for _ in range(LONG)])),
        Case(
            "reals and ISO times",
            lambda: reals.join(moments(LONG, 1, "s", iso)),
            partial(read_dates, form=iso),
        ),
        Case("day-first dates", lambda: moments(LONG, 3, "D", day), partial(read_dates, form=day)),
        Case(
            "day-first times",
            lambda: moments(LONG, 1, "s", time_of_day),
            partial(read_dates, form=time_of_day),
        ),
        Case("reals and dollars", lambda: reals.join(amounts(LONG, 1, "${:,.2f}", 1000)), read_amounts),
        Case("dollars", lambda: amounts(LONG, 3, "${:,.2f}", 1000), read_amounts),
        Case("wide, reals", lambda: numbers(200, 5_000).round(6)),
        Case("wide, 20 rows", lambda: numbers(20, 20_000).round(6)),
        Case("wide, texts", lambda: words(["AA", "AG", "GG"], 500, 2_000)),
        Case("wide, codes", lambda: words(["0/0", "0/1", "NA"], 500, 2_000)),
        Case("wide, true and false", lambda: numbers(500, 2_000) > 0),
        Case("wide, percentages", lambda: amounts(50, 2_000, "{:.1f}%", 10), read_amounts),
        Case("wide, day-first dates", lambda: moments(50, 2_000, "D", day), partial(read_dates, form=day)),
    ]


def time_files(only: str = "") -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        for case in filter(lambda case: re.search(only, case.name), cases()):
            frame, (sep, decimal) = case.table(), case.marks
            frame.assign(y=1).to_csv(path, index=False, sep=sep, decimal=decimal, quoting=case.quoting)
            readers = [partial(bbdsl.read_table, target="y"), partial(pd.read_csv, sep=sep, decimal=decimal)]
            readers += [case.converting] if case.converting else []
            # They take turns, so that a busy moment falls on all.
            times = [[seconds(partial(reader, path), 1) for reader in readers] for _ in range(7)]
            ours, *theirs = np.min(times, axis=0)
            ratios = ", converting ".join(f"{ours / other:.1f}x" for other in theirs)
            print(f"{case.name:24} {frame.shape!s:14} {ours:5.3f} s: {ratios}", flush=True)


def time_table(X: Table, y: Table, holdout: Table) -> str:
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
    return ", ".join(f"{name} {seconds(step, 3):.2f} s" for name, step in steps.items())


def time_tables() -> None:
    for rows in (100_000, 1_000_000):
        X, y, holdout = (
            RANDOM.normal(size=(rows, 50)),
            RANDOM.normal(size=rows),
            RANDOM.normal(size=(2000, 50)),
        )
        print(f"numpy  {rows:>9,} x 50: {time_table(X, y, holdout)}")
        print(f"pandas {rows:>9,} x 50: {time_table(pd.DataFrame(X), pd.Series(y), pd.DataFrame(holdout))}")


def time_growth() -> None:
    """A certificate around a constant model, so that nearly all the time is bbdsl's own."""

    def with_categories(columns: int) -> Callable[[], object]:
        X = words(list("abcde"), 20_000, columns).astype("category")
        return partial(bbdsl.certify, DummyRegressor(), X, RANDOM.normal(size=len(X)), epsilon=0.5, jobs=1)

    def with_rows(rows: int, grouped: bool) -> Callable[[], object]:
        X, y = RANDOM.normal(size=(rows, 4)), RANDOM.normal(size=rows)
        groups = RANDOM.integers(rows // 5, size=rows) if grouped else None
        return partial(bbdsl.certify, DummyRegressor(), X, y, groups=groups, epsilon=0.5, jobs=1)

    for name, run, count in (
        ("category columns", with_categories, 20),
        ("rows", partial(with_rows, grouped=False), 20_000),
        ("rows in groups of five", partial(with_rows, grouped=True), 20_000),
    ):
        times = [seconds(run(count * factor), 3) for factor in (1, 10, 100)]
        print(
            f"{count:,} {name}: {times[0]:.2f} s, then {times[1] / times[0]:.1f}x, {times[2] / times[1]:.1f}x"
        )


if __name__ == "__main__":
    parts: dict[str, Callable[..., None]] = {
        "files": time_files,
        "tables": time_tables,
        "growth": time_growth,
    }
    for part in sys.argv[1:2] or parts:
        parts[part](*sys.argv[2:])
