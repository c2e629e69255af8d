"""Rows and fits that a certificate costs: the Binomial test, std:betting and the ceiling.

python benchmarks/certificate_cost.py --table bbdsl/data/adult.csv.gz income --plot docs/power.svg
"""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from pathlib import Path

import click
import matplotlib.pyplot as plt
import numpy as np
from cost_banks import ALGORITHMS, Source, collect
from cost_model import ALPHA, POWER, Population, Setting, betting, binomial_power, ceiling, rows_needed
from threadpoolctl import threadpool_limits

import bbdsl

HEADLINE = Setting(n=200, delta=0.1, at=0.05)
HEADLINE_ROWS = (11_800, 14_070, 35_175)
OTHER_SETTINGS = (
    Setting(200, 0.05, 0.025),
    Setting(200, 0.01, 0.005),
    Setting(200, 0.1, 0.02),
    Setting(200, 0.1, 0.07),
    Setting(20, 0.1, 0.05),
    Setting(2000, 0.1, 0.05),
)
# Blocks, pairs and probes that are fitted at each n.
BANKS = {20: (200, 32, 3), 200: (96, 104, 10), 2000: (48, 32, 64)}


def row(*cells: object) -> None:
    click.echo(
        "| " + " | ".join(f"{cell:,}" if isinstance(cell, int) else str(cell) for cell in cells) + " |"
    )


def heading(title: str, *columns: str) -> None:
    click.echo(f"\n{title}\n")
    row(*columns)
    click.echo("|---" * len(columns) + "|")


def limits(setting: Setting) -> tuple[int, int]:
    """The rows that the ceiling allows and that the Binomial test needs."""
    least = rows_needed(partial(ceiling, setting), setting.n)
    return least, rows_needed(partial(binomial_power, setting), least // 2)


def betting_rows(setting: Setting, population: Population, runs: int) -> int:
    return rows_needed(lambda rows: betting(setting, population, rows, runs).power, limits(setting)[0], 0.004)


def populations(source: Source, setting: Setting, cache: Path) -> dict[str, Population | None]:
    return {
        name: Population.calibrated(collect(source, name, setting.n, BANKS[setting.n], cache), setting.at)
        for name in ALGORITHMS
    }


def headline_table(sources: Iterable[Source], cache: Path, runs: int) -> None:
    least, published = limits(HEADLINE)
    columns = (f"Power (fits) from {rows:,} rows" for rows in HEADLINE_ROWS)
    heading("n = 200, δ = 0.1, δ* = 0.05", "Test", f"Rows for power {POWER}", *columns)
    row("Ceiling", least, *(f"{ceiling(HEADLINE, rows):.2f}" for rows in HEADLINE_ROWS))
    row(
        "Binomial test",
        published,
        *(
            f"{binomial_power(HEADLINE, rows):.2f} ({2 * (rows // (HEADLINE.n + 1))})"
            for rows in HEADLINE_ROWS
        ),
    )
    cases = {
        f"{source.name}, {name}": population
        for source in sources
        for name, population in populations(source, HEADLINE, cache).items()
    }
    for name, population in (cases | {"all-or-nothing": Population.all_or_nothing(HEADLINE.at)}).items():
        if population is None:
            row(f"Betting: {name}", "no ε gives this δ*")
            continue
        outcomes = (betting(HEADLINE, population, rows, 4 * runs) for rows in HEADLINE_ROWS)
        cells = (f"{outcome.power:.2f} ({outcome.fits:,.0f})" for outcome in outcomes)
        row(f"Betting: {name}", round(betting_rows(HEADLINE, population, 2 * runs), -1), *cells)


def settings_table(source: Source, cache: Path, runs: int) -> None:
    heading(
        f"Other settings, on {source.name} data: best to worst of the five algorithms",
        *("n", "δ", "δ*", "Ceiling: rows", "Binomial: rows", "Betting: rows", "Binomial: fits"),
        *("Betting: fits from the Binomial's rows", "Its least power there"),
        "All-or-nothing: blocks ÷ Binomial's",
    )
    for setting in (HEADLINE, *OTHER_SETTINGS):
        least, published = limits(setting)
        blocks = published // (setting.n + 1)
        cases = [case for case in populations(source, setting, cache).values() if case is not None]
        rows = [round(betting_rows(setting, case, runs), -1) for case in cases]
        outcomes = [betting(setting, case, published, runs) for case in cases]
        fits = [round(outcome.fits) for outcome in outcomes]
        erratic = Population.all_or_nothing(setting.at)
        erratic_blocks = betting(setting, erratic, betting_rows(setting, erratic, 4 * runs), 1).planned
        row(
            *(setting.n, setting.delta, setting.at, least, published, f"{min(rows):,} to {max(rows):,}"),
            *(2 * blocks, f"{min(fits):,} to {max(fits):,}", f"{min(o.power for o in outcomes):.2f}"),
            f"{erratic_blocks / blocks:.2f}",
        )


def worst_table(source: Source, cache: Path, runs: int) -> None:
    """The fits at the number of rows that costs most."""
    sizes = [*range(5900, 11_200, 400), *range(11_200, 13_000, 100), 14_000, 17_000, 35_175, 10**6]
    heading("The most fits, on average, at any number of rows", "Algorithm", "Fits")
    cases = {"never moves": Population.all_or_nothing(0), "always moves": Population.all_or_nothing(1)}
    for name, population in (cases | populations(source, HEADLINE, cache)).items():
        if population is not None:
            row(name, round(max(betting(HEADLINE, population, rows, runs).fits for rows in sizes)))


def confirmation_table(source: Source, cache: Path, runs: int, real_runs: int) -> None:
    """Real fits through the interpreter, on new rows for each run, beside the resampled figures."""
    heading(
        f"Ridge on {source.name} data through the interpreter, {real_runs} runs each",
        *("δ*", "Rows", "Certified", "Resampled power", "Fits", "Resampled fits"),
    )
    # Calibrated on many blocks of one pair each: the bank is too small to fix δ* this finely.
    distances = collect(source, "ridge", HEADLINE.n, (20_000, 1, 50), cache)
    bank = collect(source, "ridge", HEADLINE.n, BANKS[HEADLINE.n], cache)
    for at, rows in ((0.05, 14_070), (0.05, 35_175), (0.1, 35_175), (0.3, 35_175)):
        test = bbdsl.load("std:betting", n=HEADLINE.n, epsilon=float(np.quantile(distances, 1 - at)))
        found = test.with_values({"given.labeled": rows}).simulate(
            ALGORITHMS["ridge"], lambda rng, size: source.draw(size, rng), runs=real_runs
        )
        population = Population.calibrated(bank, at)
        assert population is not None
        expected = betting(HEADLINE, population, rows, runs)
        powers = (f"{found.power:.2f}", f"{expected.power:.2f}")
        row(at, rows, *powers, round(found.cost["fits"].mean), round(expected.fits))


def plot(source: Source, cache: Path, runs: int, path: Path) -> None:
    rows = np.unique([*range(6000, 45_001, 1500), *range(10_000, 15_001, 200)]).tolist()
    cases = populations(source, HEADLINE, cache) | {"all-or-nothing": Population.all_or_nothing(HEADLINE.at)}
    figure, axes = plt.subplots(figsize=(8, 4.5), layout="constrained")
    fine = range(0, 45_001, 67)
    highest = [ceiling(HEADLINE, count) for count in fine]
    axes.fill_between(fine, highest, 1, color="0.92", linewidth=0)
    axes.text(1200, 0.9, "No valid test", color="0.35")
    axes.plot(fine, highest, color="black", label="Ceiling")
    for name, color, style in (("ridge", "C0", "-"), ("tree", "C2", "-"), ("all-or-nothing", "C0", ":")):
        if (population := cases[name]) is not None:
            power = [betting(HEADLINE, population, count, runs).power for count in rows]
            axes.plot(rows, power, style, color=color, label=f"std:betting, {name}")
    published = [binomial_power(HEADLINE, count) for count in rows]
    axes.plot(rows, published, "--", color="C1", label="Binomial test (Kim and Barber)")
    axes.axhline(POWER, color="0.6", linewidth=0.6)
    axes.set(xlabel="Labelled rows", ylabel="Chance to certify", xlim=(0, 45_000), ylim=(0, 1.02))
    axes.set_title(f"n = {HEADLINE.n}, δ = {HEADLINE.delta}, δ* = {HEADLINE.at}, α = {ALPHA}")
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(loc="lower right", frameon=False)
    figure.savefig(path)


@click.command(help=__doc__)
@click.option(
    "--table",
    "tables",
    type=(click.Path(exists=True, dir_okay=False, path_type=Path), str),
    multiple=True,
    metavar="CSV TARGET",
    help="A table to measure on, besides synthetic data. Repeatable.",
)
@click.option("--runs", type=click.IntRange(1), default=500, help="Least resampled runs for a figure.")
@click.option("--real-runs", type=click.IntRange(0), default=25, help="Runs through the interpreter.")
@click.option("--cache", type=Path, default=".benchmark_cache", help="Where fitted banks are kept for reuse.")
@click.option("--plot", "picture", type=Path, help="Where to draw power against rows.")
def main(
    tables: tuple[tuple[Path, str], ...], runs: int, real_runs: int, cache: Path, picture: Path | None
) -> None:
    synthetic = Source.gaussian()
    with threadpool_limits(1):
        headline_table([synthetic, *(Source.table(*table) for table in tables)], cache, runs)
        settings_table(synthetic, cache, runs)
        worst_table(synthetic, cache, runs // 2)
        if picture:
            plot(synthetic, cache, runs, picture)
        if real_runs:
            confirmation_table(synthetic, cache, runs, real_runs)


if __name__ == "__main__":
    main()
