"""Times every feature through the command line and through Python, on a usual input and a tenfold one.

python benchmarks/speed.py [features] [ratios]
"""

from __future__ import annotations

import itertools
import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import chdir, closing
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import click
import numpy as np
import pandas as pd
import psutil
from parallel import BLOCKS, N, mean, plain_loop, table, timed
from sklearn.base import clone
from sklearn.linear_model import Ridge
from sklearn.naive_bayes import GaussianNB
from threadpoolctl import threadpool_limits

import bbdsl
from bbdsl.api.editing import formatted
from bbdsl.lsp.document import OpenScript

BBDSL = str(Path(sys.executable).with_name("bbdsl"))
HEADER = "test timed\nclaim { n = 30, epsilon = 0.3, delta = 0.15, alpha = 0.02 }\ngiven { labeled = 10^6 }\n"
TRIAL = """    let block = take(labeled, n + 1)
    let xi = fresh_seed()
    round full { data = block[:n], seed = xi, eval = block[n] }
    round reduced { data = drop(full.data), seed = xi, eval = full.eval }
"""
# Linux counts a child's peak memory from that of its parent, so a small process starts the command.
MEASURE = """import resource, subprocess, sys, time
started = time.perf_counter()
status = subprocess.run(sys.argv[1:], capture_output=True).returncode
print(status, time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"""

Feature = tuple[str, Callable[[], Any], str | None, Callable[[], Any] | None]


def long_script(stages: int) -> str:
    """Seven lines a stage."""
    stage = f"repeat 9 {{\n{TRIAL}    observe unstable(full, reduced) into e\n}}\n"
    return f"{HEADER}evidence e = betting({9 * stages}, alpha)\n{stage * stages}certify when e.rejects\n"


def counting_script(trials: int) -> str:
    rule = "binomial_cdf(moved, seen, delta) <= alpha / 20"
    counts = f"    seen += 1\n    moved += ceil(unstable(full, reduced))\n    stop when {rule}\n"
    return (
        f"{HEADER}var seen = 0\nvar moved = 0\nrepeat {trials} {{\n{TRIAL}{counts}}}\ncertify when {rule}\n"
    )


def halve(journal: str, copy: str) -> None:
    """A copy of a finished journal, as a run that was killed halfway would have left it."""
    shutil.copy(journal, copy)
    with closing(sqlite3.connect(copy)) as database, database:
        database.execute("DELETE FROM rounds WHERE number > (SELECT count(*) / 2 FROM rounds)")
        database.execute("DELETE FROM facts WHERE name = 'ending'")


class Shape(NamedTuple):
    """Of a table and its holdout. With no classes, the target is a number."""

    rows: int = 20_000
    columns: int = 8
    classes: int = 0
    groups: int = 0
    points: int = 2_000

    def __str__(self) -> str:
        return "-".join(map(str, self))

    def written(self) -> tuple[pd.DataFrame, pd.Series, pd.DataFrame, pd.Series | None]:
        """X, y, the holdout and the groups, which are also saved as two CSV files."""
        X, y = table(self.rows + self.points, self.columns)
        frame = pd.DataFrame(X).add_prefix("x")
        training, holdout = frame[: self.rows], frame[self.rows :]
        target = pd.Series(pd.qcut(y, self.classes, labels=False) if self.classes else y)[: self.rows]
        groups = pd.Series(np.arange(self.rows) % self.groups) if self.groups else None
        if not Path(f"{self}.csv").exists():
            more = {} if groups is None else {"group": groups}
            training.assign(y=target, **more).to_csv(f"{self}.csv", index=False)
            holdout.to_csv(f"{self}-holdout.csv", index=False)
        return training, target, holdout, groups


def features(scale: int) -> Iterator[Feature]:
    """Each with its call in Python, its command if it has one, and what to do before either."""
    long, counting = long_script(20 * scale), counting_script(200 * scale)
    Path("long.bbt").write_text(long)
    Path("counting.bbt").write_text(counting)
    X, y = table(20_000 * scale, 8)
    frame = pd.DataFrame(X).add_prefix("x")
    frame.assign(y=y).to_csv("table.csv", index=False)
    frame, y = bbdsl.read_table("table.csv", target="y")
    data = "--algorithm sklearn.linear_model:Ridge --data table.csv --target y --jobs 1"
    claim = "std:kim_barber --set n=120 --set epsilon=0.2"

    def run(**options: Any) -> Any:
        # The values are texts, as `--set` gives them, so that both interfaces share one journal.
        return bbdsl.load("std:kim_barber", n="120", epsilon="0.2").run(Ridge, frame, y, **options)

    yield "parse", partial(bbdsl.parse, long), None, None
    yield "check", lambda: bbdsl.parse(long).check(), "check long.bbt", None
    yield "exact size", lambda: bbdsl.parse(counting).check(), "check counting.bbt", None
    yield "fmt", lambda: formatted(bbdsl.parse(long)), "fmt --check long.bbt", None
    yield "editor diagnostics", lambda: OpenScript(long, "long.bbt", {}).analysis, None, None
    # Plans are cached, so each call asks for another n.
    sizes, delta = itertools.count(300), 0.08 / scale
    yield "plan", lambda: bbdsl.plan(n=next(sizes), delta=delta), f"plan -n 300 --delta {delta}", None
    audited = counting_script(40 * scale).replace("alpha / 20", "alpha")
    Path("audited.bbt").write_text(audited)
    yield "audit", bbdsl.parse(audited).audit, "audit audited.bbt", None
    yield "run", run, f"run {claim} {data} --no-journal", None
    certify = partial(bbdsl.certify, Ridge, frame, y, n=120, epsilon=0.2)
    yield "certify", certify, f"certify -n 120 --epsilon 0.2 {data} --no-journal", None
    result = run(journal="whole.journal")
    before = partial(halve, "whole.journal", "half.journal")
    yield "resume", partial(run, journal="half.journal"), f"run {claim} {data} --journal half.journal", before
    yield "verify", partial(bbdsl.verify, "whole.journal"), "verify whole.journal", None
    reporting = f"run {claim} {data} --journal whole.journal --report page.html"
    yield "report", partial(result.report, "page.html"), reporting, None
    yield (
        "estimate",
        partial(bbdsl.estimate, Ridge, frame, y, trials=20),
        f"estimate --trials 20 {data}",
        None,
    )
    yield from table_features(scale)


def table_features(scale: int) -> Iterator[Feature]:
    """Each of this table's features on more rows, and its certificate on more of everything else."""

    def feature(name: str, function: Callable[..., Any], words: str, shape: Shape, **options: Any) -> Feature:
        X, y, holdout, groups = shape.written()
        files = f"--data {shape}.csv --target y --holdout {shape}-holdout.csv --jobs 1"
        model, named = (
            (GaussianNB, "naive_bayes:GaussianNB") if shape.classes else (Ridge, "linear_model:Ridge")
        )
        if groups is not None:
            files, options = f"{files} --groups group", options | {"groups": groups}
        call = partial(function, model(), X, y, holdout=holdout, jobs=1, **options)
        return name, call, f"{words} --algorithm sklearn.{named} {files}", None

    def reported(*arguments: Any, **options: Any) -> None:
        bbdsl.certify(*arguments, **options).report("table.html")

    usual, certify = Shape(), "certify --no-journal --epsilon 0.5"
    rows = usual._replace(rows=usual.rows * scale)
    for name, shape in {
        "rows": rows,
        "columns": usual._replace(columns=usual.columns * scale),
        "classes": usual._replace(classes=3 * scale),
        "groups": usual._replace(groups=500 * scale),
    }.items():
        yield feature(f"this table: {name}", bbdsl.certify, certify, shape, epsilon=0.5)
    points = usual._replace(points=usual.points * scale)
    yield feature("its ε and report: holdout", reported, "certify --no-journal --report table.html", points)
    yield feature("diagnose", bbdsl.diagnose, "diagnose", rows)
    comparing = "compare --epsilon 0.5 --grid alpha=1,100"
    yield feature("compare", bbdsl.compare, comparing, rows, epsilon=0.5, grid={"alpha": [1, 100]})
    X, y, _, _ = rows.written()
    stabilize = partial(bbdsl.StabilizedRegressor(Ridge(), epsilon=1, bounds=(-10, 10)).fit, X, y)
    words = f"stabilize --algorithm sklearn.linear_model:Ridge --data {rows}.csv --target y"
    yield "stabilize", stabilize, f"{words} --epsilon 1 --bounds -10 10", None


def command(*words: str) -> tuple[float, float]:
    """Seconds, and megabytes at the peak."""
    measured = subprocess.run([sys.executable, "-c", MEASURE, *words], capture_output=True, text=True)
    status, seconds, kilobytes = measured.stdout.split()
    if int(status) > 1:
        raise click.ClickException(f"`{' '.join(words)}` ended with status {status}.")
    return float(seconds), int(kilobytes) / 1024


def measure(feature: Feature) -> tuple[float, ...]:
    name, call, words, before = feature
    python, shell = [], []
    for _ in range(1 if name == "audit" else 3):
        for attempts, action in (
            (python, partial(timed, call)),
            (shell, words and partial(command, BBDSL, *words.split())),
        ):
            if action:
                (before or tuple)()
                attempts.append(action())
    return min(python), *min(shell, default=())


def all_features() -> None:
    measured: dict[str, list[tuple[float, ...]]] = {}
    for scale in (1, 10):
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            for feature in features(scale):
                measured.setdefault(feature[0], []).append(measure(feature))
    print(
        "| Feature | Python, s | Tenfold | Command, s | Tenfold | Command, MB | Tenfold |\n"
        + "|---" * 7
        + "|"
    )
    for name, (usual, large) in measured.items():
        cells = [f"{small:.3g} | {big / small:.1f}×" for small, big in zip(usual, large, strict=True)]
        print(f"| {name} | {' | '.join(cells + [' | '] * (3 - len(cells)))} |")


def ridge_loop(frame: pd.DataFrame, y: pd.Series, epsilon: float) -> int:
    ridge, moved = Ridge(), 0
    for block in np.random.default_rng(0).permutation(len(y)).reshape(-1, N + 1):
        probe = frame.iloc[block[N:]]
        fits = (clone(ridge).fit(frame.iloc[rows], y.iloc[rows]) for rows in (block[:N], block[: N - 1]))
        full, reduced = (fit.predict(probe) for fit in fits)
        moved += abs(full - reduced)[0] > epsilon
    return moved


def side_by_side(ours: Callable[[], float], plain: Callable[[], float], repeats: int) -> str:
    best, base = np.min([(ours(), plain()) for _ in range(repeats)], axis=0)
    return f"{best / base:.2f}× ({best * 1e3:,.1f} ms against {base * 1e3:,.1f})"


def ratios() -> None:
    for blocks in (BLOCKS, 10 * BLOCKS):
        X, y = table(blocks * (N + 1))
        frame, target = pd.DataFrame(X).add_prefix("x"), pd.Series(y)
        run = bbdsl.load("std:kim_barber", n=N, epsilon=0.02).run
        trivial = partial(run, mean, X, y), partial(plain_loop, mean, X, y, 0.02)
        ridge = partial(run, Ridge(), frame, target), partial(ridge_loop, frame, target, 0.02)
        for name, pair, repeats in (("a numpy mean", trivial, 30), ("a ridge on pandas", ridge, 3)):
            ours, plain = (partial(timed, action) for action in pair)
            print(
                f"{2 * blocks:,} fits of {name}, against a plain loop: {side_by_side(ours, plain, repeats)}"
            )
    checks = [
        f"check std:{name} --set n=200 --set epsilon=0.5" for name in ("binomial", "kim_barber", "betting")
    ]
    for words in ("--help", *checks):
        ratio = side_by_side(
            lambda words=words: command(BBDSL, *words.split())[0],
            lambda: command(sys.executable, "-c", "import numpy")[0],
            9,
        )
        print(f"bbdsl {words}, against `import numpy`: {ratio}")


PARTS = {"features": all_features, "ratios": ratios}


@click.command(help=__doc__)
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
def main(parts: tuple[str, ...]) -> None:
    print(f"{os.cpu_count()} cores, {psutil.cpu_percent(1):.0f}% busy before the start")
    with threadpool_limits(1):
        for part in parts or PARTS:
            PARTS[part]()


if __name__ == "__main__":
    main()
