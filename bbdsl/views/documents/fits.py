"""What was fitted, on what, and what went wrong on the way. Runs and estimates say it alike."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping

from bbdsl.phrases import counted
from bbdsl.results.provenance import Provenance
from bbdsl.runtime.record import RunRecord, Used
from bbdsl.views.document import Facts, Section, Text, Verbatim, cut

# With fewer points than this, a model that is worse than a constant may only be unlucky.
_BASELINE_POINTS = 30
_MOST_WARNINGS = 5
_MOST_COLUMNS = 100
_LONGEST_WARNING = 300


def usage(used: Used, in_rows: bool = False) -> str:
    if not in_rows:
        return f"Made {counted(used.fits, 'fit')}"
    unlabeled = f" and {used.unlabeled:,} unlabelled" if used.unlabeled else ""
    return (
        f"Used {counted(used.labeled, 'labelled row')}{unlabeled} in {counted(used.fits, 'fit')} "
        f"({counted(used.train, 'training row')}, {counted(used.eval, 'evaluation point')})"
    )


def fit_caveats(facts: Provenance, record: RunRecord, reproducible: bool | None) -> Iterator[str]:
    baseline = record.baseline
    if record.failed_count:
        yield f"{counted(record.failed_count, 'failed round')} counted as moved. {record.failed[0]}"
    if record.constant:
        yield "The predictions were constant: the same at every point. That is stable, but useless."
    elif baseline and baseline.points >= _BASELINE_POINTS and baseline.loss >= baseline.constant_loss:
        yield f"At {baseline.points:,} points, the predictions were no better than a constant."
    if facts.frozen_parts:
        yield (
            f"These parts stayed fitted, and were not tested: {', '.join(facts.frozen_parts)}. "
            "They must not have seen these rows."
        )
    if reproducible is False:
        yield (
            "The algorithm is not reproducible: two fits with the same rows and seed differed. "
            "That noise counts as instability. Draw all its randomness from the seed."
        )
    if record.bounds_are_doubted:
        yield (
            "There are no bounds. The trials moved more often when they were made as you may run them "
            "yourself: with a seed that you set beforehand, on several threads, or with other labels in the "
            "index or other types."
        )
    # A function's own `seed` argument replaces nothing.
    if facts.seeds_set not in ([], ["seed"]):
        yield f"Each fit's seed replaced these parameters: {', '.join(facts.seeds_set)}."


def warning_lines(warnings: Mapping[str, int]) -> Iterator[str]:
    """Warnings that differ only in their numbers are one, shown by its first form."""
    first, counts = dict[str, str](), Counter[str]()
    for warning, rounds in warnings.items():
        counts[first.setdefault(re.sub(r"-?\d[\d.e+-]*", "0", warning), warning)] += rounds
    for warning, rounds in counts.most_common(_MOST_WARNINGS):
        text = cut(" ".join(warning.split()), _LONGEST_WARNING)
        if rounds == warnings[warning]:
            yield Verbatim(f"In {counted(rounds, 'fit')}, the algorithm warned: {text}")
        else:
            yield Verbatim(f"The algorithm warned {rounds:,} times, with varying numbers: {text}")
    if len(counts) > _MOST_WARNINGS:
        yield f"It gave {counted(len(counts) - _MOST_WARNINGS, 'other warning')}, which the JSON lists."


def identity(facts: Provenance, rows: Iterable[tuple[str, str]]) -> Section:
    """Enough to tell later whether a model and a table are these. `rows` says how the table was used."""
    compared = "a vector of the fitted model" if facts.output == "vector" else f"predicted {facts.output}"
    entries = [
        ("Algorithm", Verbatim(facts.description or facts.algorithm)),
        ("Parameters", "" if facts.description else _parameters(facts)),
        ("Data", Verbatim(facts.source or "")),
        ("Target", Verbatim(", ".join(facts.targets))),
        ("Compared", compared),
        *rows,
        ("Weights", "each row has a sample weight" if facts.weighted else ""),
        ("Columns", Verbatim(_columns(facts.schema))),
        ("Seed of the test", str(facts.seed)),
        *((f"{name.capitalize()} hash", f"`{digest}`") for name, digest in facts.hashes.items()),
        ("Versions", ", ".join(f"{name} {version}" for name, version in facts.versions.items())),
    ]
    return Section("The model and the data", [Facts([(name, text) for name, text in entries if text])])


def all_parameters(facts: Provenance) -> Section:
    """For an appendix. The `identity` of an estimator shows only those that differ from their defaults."""
    return Section("All parameters", [Text(_parameters(facts))] if facts.description else [])


def _parameters(facts: Provenance) -> Verbatim:
    return Verbatim(", ".join(f"{name}={value}" for name, value in facts.parameters.items()))


def shape(rows: int, facts: Provenance) -> str:
    columns = f" by {counted(len(facts.schema), 'column')}" if facts.schema else ""
    return f"{counted(rows, 'row')}{columns}"


def _columns(schema: Mapping[str, str]) -> str:
    named = [f"{name} ({kind})" for name, kind in schema.items()]
    more = f" and {len(named) - _MOST_COLUMNS:,} more" if len(named) > _MOST_COLUMNS else ""
    return ", ".join(named[:_MOST_COLUMNS]) + more


def provenance_data(facts: Provenance) -> dict[str, object]:
    of_the_model = ("algorithm", "description", "parameters", "output", "seeds_set", "frozen_parts")
    of_the_table = ("source", "schema", "rows", "targets", "groups_name", "weighted")
    of_the_run = ("seed", "versions", "hashes", "title", "notes")
    return {name: getattr(facts, name) for name in (*of_the_model, *of_the_table, *of_the_run)}
