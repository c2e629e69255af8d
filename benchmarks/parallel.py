"""What workers gain, and how a run scales with its table.

python benchmarks/parallel.py [whole] [speed] [schedule] [scale] [--rows 1000000]
"""

from __future__ import annotations

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import click
import numpy as np
import pandas as pd
import psutil
from threadpoolctl import threadpool_limits

import bbdsl

N, BLOCKS = 200, 175


def table(rows: int, columns: int = 5) -> tuple[Any, Any]:
    generator = np.random.default_rng(0)
    X = generator.normal(size=(rows, columns))
    return X, X[:, 0] + generator.normal(size=rows)


def mean(X: Any, y: Any, seed: int) -> Any:
    level = y.mean()
    return lambda points: np.full(len(points), level)


def busy(seconds: float, X: Any, y: Any, seed: int) -> Any:
    """The mean, after this much of the processor's own time."""
    until = time.thread_time() + seconds
    while time.thread_time() < until:
        pass
    return mean(X, y, seed)


def plain_loop(fit: Callable[..., Any], X: Any, y: Any, epsilon: float) -> int:
    generator, moved = np.random.default_rng(0), 0
    for block in generator.permutation(len(y)).reshape(-1, N + 1):
        seed, probe = int(generator.integers(2**31 - 1)), X[block[N:]]
        full, reduced = (fit(X[rows], y[rows], seed)(probe) for rows in (block[:N], block[: N - 1]))
        moved += abs(full - reduced)[0] > epsilon
    return moved


def timed(action: Callable[[], Any], repeats: int = 1) -> float:
    best = float("inf")
    for _ in range(repeats):
        started = time.perf_counter()
        action()
        best = min(best, time.perf_counter() - started)
    return best


def without_warm_workers() -> None:
    from bbdsl.runtime.backends.worker import end_idle_workers

    end_idle_workers()


def logged(model: Any, log: str, X: Any, y: Any, seed: int) -> Any:
    """The model as a function, which appends to the log the seconds spent in the model itself."""
    from sklearn.base import clone

    def clocked(call: Callable[..., Any], *arguments: Any) -> Any:
        started = time.perf_counter()
        result = call(*arguments)
        with open(log, "a") as file:
            print(time.perf_counter() - started, file=file)
        return result

    return partial(clocked, clocked(clone(model).fit, X, y).predict)


def binomial_loop_seconds(model: Any, X: Any, y: Any, holdout: Any) -> float:
    """A full fit and 175 refits that each drop a row, on the model's own threads, from timing a few."""
    from sklearn.base import clone

    def refit(row: int) -> None:
        clone(model).fit(np.delete(X, row, axis=0), np.delete(y, row)).predict(holdout[row : row + 1])

    with threadpool_limits(psutil.cpu_count()):
        refit(0)
        return (BLOCKS + 1) * float(np.mean([timed(partial(refit, row)) for row in range(1, 6)]))


def whole(rows: int) -> None:
    """A claim about a table of 50 columns, with an ε at which nothing moves."""
    from lightgbm import LGBMRegressor
    from sklearn.linear_model import Ridge

    X, y = table(rows + 2_000, 50)
    X, y, holdout = X[:rows], y[:rows], X[rows:]
    certify = partial(bbdsl.certify, X=X, y=y, holdout=holdout, epsilon=1)
    for model in (Ridge(), LGBMRegressor(n_estimators=30, verbose=-1)):
        print(f"{type(model).__name__} on {rows:,} rows by 50 columns")
        with tempfile.TemporaryDirectory() as folder:
            log = str(Path(folder, "seconds"))
            total = timed(partial(certify, partial(logged, model, log), jobs=1))
            fits = np.loadtxt(log).sum()
        print(f"  one job: the fits take {fits:.1f} s, and bbdsl {total / fits - 1:.1%} more")
        loop = binomial_loop_seconds(model, X, y, holdout)
        without_warm_workers()
        started = time.perf_counter()
        record = certify(model).record
        seconds = time.perf_counter() - started
        print(
            f"  by default: {seconds:.1f} s, {record.used.fits} fits and {record.discarded.fits} discarded; "
            f"{loop / seconds:.1f}x sooner than the plain loop's {loop:.0f} s"
        )


def speed() -> None:
    from sklearn.base import clone
    from sklearn.ensemble import RandomForestRegressor

    X, y = table(BLOCKS * (N + 1))
    test = bbdsl.load("std:kim_barber", n=N, epsilon=0.02)
    for seconds, repeats in ((0.001, 3), (0.05, 1)):
        run = partial(test.run, partial(busy, seconds), X, y)
        one = timed(partial(run, jobs=1), repeats)
        without_warm_workers()
        cold, warm = timed(partial(run, jobs=2)), timed(partial(run, jobs=2), repeats)
        without_warm_workers()
        auto = timed(partial(run, jobs="auto"), repeats)
        print(
            f"{seconds * 1e3:g} ms fits: one job {one:.2f} s; two new workers {one / cold:.2f}x, "
            f"two waiting workers {one / warm:.2f}x, auto {one / auto:.2f}x"
        )

    forest = RandomForestRegressor(80)

    def fit(X: Any, y: Any, seed: int) -> Any:
        return clone(forest).set_params(random_state=seed).fit(X, y).predict

    # The ε at which one move in twenty is too large, which is the instability that the test plans for.
    moves = []
    for seed, block in enumerate(np.arange(100 * (N + 100)).reshape(100, -1)):
        full, reduced = (fit(X[block[:size]], y[block[:size]], seed)(X[block[N:]]) for size in (N, N - 1))
        moves.append(abs(full - reduced))
    epsilon = float(np.quantile(moves, 0.95))
    loop = timed(partial(plain_loop, fit, X, y, epsilon))
    print(f"A forest, {loop / (2 * BLOCKS) * 1e3:.0f} ms a fit: the Binomial loop takes {loop:.1f} s")
    for seed in range(3):
        without_warm_workers()
        started = time.perf_counter()
        result = bbdsl.certify(forest, X, y, n=N, epsilon=epsilon, seed=seed, jobs=2)
        verdict = "certified" if result.certified else "not certified"
        ratio = loop / (time.perf_counter() - started)
        print(f"  certify, two new workers: {ratio:.2f}x, {result.used.fits} fits, {verdict}")


def schedule() -> None:
    """Fits that sleep need no core, so this shows what the schedule alone allows."""

    def sleepy(X: Any, y: Any, seed: int) -> Any:
        time.sleep(0.05)
        return mean(X, y, seed)

    X, y = table(BLOCKS * (N + 1))
    for script in ("std:binomial", "std:betting"):
        for jobs in (2, 8):
            run = partial(bbdsl.load(script, n=N, epsilon=0.014).run, X=X, y=y, jobs=jobs)
            run(mean)
            started = time.perf_counter()
            gain = 0.05 * run(sleepy).used.fits / (time.perf_counter() - started)
            print(f"{script}, fits that sleep 50 ms, {jobs} workers: {gain:.2f}x")


def scale() -> None:
    test = bbdsl.load("std:kim_barber", n=N, epsilon=0.02)
    for rows, trials in ((100_000, 400), (10_000_000, 400), (10_000_000, 40_000)):
        times: list[float] = []

        def note(*_: Any, times: list[float] = times) -> None:
            times.append(time.perf_counter())

        test.with_values({"trials": trials}).run(mean, *table(rows), progress=note)
        last = (times[-1] - times[-501]) / 500
        print(f"{rows:,} rows, {len(times):,} rounds: the last 500 take {last * 1e6:.0f} µs each")
    with tempfile.TemporaryDirectory() as folder:
        X, y = table(10_000_000, 9)
        frame, path = pd.DataFrame(X).add_prefix("x").assign(y=y), Path(folder, "table.parquet")
        frame.to_parquet(path)
        size = frame.memory_usage().sum()
        del X, y, frame
        for jobs in ("auto", "2"):
            arguments = f"certify --algorithm sklearn.linear_model:Ridge --target y -n {N} --epsilon 0.1"
            peak = peak_memory([*arguments.split(), "--no-journal", "--data", str(path), "--jobs", jobs])
            print(f"A Parquet table of {size / 1e6:.0f} MB, --jobs {jobs}: {peak / size:.2f}x its memory")


def peak_memory(arguments: list[str]) -> int:
    """Of the command with its workers, counting each shared page once."""
    command = [sys.executable, "-c", "from bbdsl.cli import main; main()", *arguments]
    process, peak = psutil.Popen(command, stdout=subprocess.DEVNULL), 0
    while process.poll() is None:
        try:
            family = [member.memory_full_info() for member in (process, *process.children(recursive=True))]
        except psutil.Error:
            continue
        peak = max(peak, sum(getattr(memory, "pss", memory.rss) for memory in family))
        time.sleep(0.02)
    if process.returncode not in (0, 1):
        raise click.ClickException(f"The run ended with status {process.returncode}.")
    return peak


@click.command(help=__doc__)
@click.argument("names", nargs=-1, type=click.Choice(["whole", "speed", "schedule", "scale"]))
@click.option("--rows", default=1_000_000, help="The rows of the table in the part `whole`.")
def main(names: tuple[str, ...], rows: int) -> None:
    parts = {"whole": partial(whole, rows), "speed": speed, "schedule": schedule, "scale": scale}
    print(f"{psutil.cpu_count()} cores, {psutil.cpu_percent(1):.0f}% busy before the start")
    with threadpool_limits(1):
        for name in names or parts:
            parts[name]()


if __name__ == "__main__":
    main()
