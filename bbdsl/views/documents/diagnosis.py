"""A diagnosis in plain words, with the advice that follows from its figures."""

from __future__ import annotations

import math
from collections.abc import Iterator

from attrs import asdict, filters

from bbdsl.phrases import counted
from bbdsl.results.diagnosis import Cause, Diagnosis, Influence
from bbdsl.views.chart import Axis, Bars, Chart
from bbdsl.views.document import Banner, Bullets, Document, Section, Tabular, Text, Verbatim, bulleted
from bbdsl.views.documents import claims, fits
from bbdsl.views.documents.moves import three_digits

_NO_GUARANTEE = (
    "A row that is found is a witness, but finding none proves nothing. A diagnosis is no certificate."
)
# A move this small beside that of a dropped row is rounding.
_NEGLIGIBLE = 1e-3
# A cause that moves this much beside a dropped row explains a good part of it.
_COMPARABLE = 0.5


def document(found: Diagnosis) -> Document:
    headline, sentence = _finding(found)
    facts = found.facts
    causes, rows, to_do = _causes(found), _rows(found), bulleted("What to do", advice(found))
    warned = bulleted("Keep in mind", fits.warning_lines(found.warnings))
    cost = [
        Text(f"{fits.usage(found.used)}. Seed {facts.seed}. {_NO_GUARANTEE}", aside=True),
        Text(f"{counted(found.failed, 'refit')} failed, and told nothing." if found.failed else ""),
    ]
    table = [("Training rows", fits.shape(facts.rows, facts)), ("Holdout", counted(facts.points, "point"))]
    return Document(
        f"Why {facts.algorithm} moves",
        Banner("plain", headline, sentence),
        [*cost, rows, causes, to_do, warned],
        lambda: _data(found),
        lambda: [*cost, to_do, warned, rows, causes, *_charts(found), fits.identity(facts, table)],
        lambda: [fits.all_parameters(facts)],
    )


def _unit(found: Diagnosis) -> str:
    return "group" if found.groups else "row"


def _name(influence: Influence) -> str:
    return f"row {influence.row}" if influence.group is None else f"group {influence.group}"


def _finding(found: Diagnosis) -> tuple[str, str]:
    unit, culprits, model = _unit(found), found.culprits, found.facts.algorithm
    if not culprits:
        sentence = (
            f"No {unit} stands out: none that was tried moves {model} further than ordinary {unit}s can."
        )
        if found.rows:
            by = f" by more than {three_digits(found.epsilon)}" if _has_epsilon(found) else ""
            name, moved = _name(found.rows[0]), found.rows[0].moved
            sentence += f" The most influential, {name}, moves {moved:.0%} of the holdout{by}."
        return f"No {unit} stands out", sentence
    first = culprits[0]
    headline = f"One {unit} stands out" if len(culprits) == 1 else f"{counted(len(culprits), unit)} stand out"
    far = f" {_times(first)} times as far as a typical {unit} does"
    if first.times_typical == math.inf:
        far = f", and a typical {unit} does not"
    return headline, f"{headline}: dropping {_name(first)} alone moves {model}{far}."


def _times(influence: Influence) -> str:
    times = influence.times_typical
    return "∞" if times == math.inf else f"{times:,.0f}" if times >= 10 else f"{times:.1f}"


def _has_epsilon(found: Diagnosis) -> bool:
    return found.measure.uses_epsilon(found.facts.output)


def _moved_title(found: Diagnosis) -> str:
    return f"Moved > {three_digits(found.epsilon)}" if _has_epsilon(found) else "Changed"


def _rows(found: Diagnosis) -> Section:
    lines = []
    for each in found.rows:
        name = Verbatim(f"{_name(each)} (stands out)" if each.stands_out else _name(each))
        moves = three_digits(each.move), three_digits(each.largest_move)
        lines.append([name, *moves, f"{each.moved:.1%}", _times(each)])
    header = ["Without", "Move", "Largest", _moved_title(found), "× typical"]
    note = "Rows count from 0. A move is the root mean square over the holdout."
    odd = [
        Verbatim(f"In {_name(each)}, {name} is {cell:.6g}, far outside the rest of its column.")
        for each in found.rows
        for name, cell in each.odd_cells.items()
    ]
    title = f"The most influential {_unit(found)}s found, each confirmed by a refit without it alone"
    return Section(title, [Tabular(header, lines, "lrrrr", note), Bullets(odd)])


def _cause_names(found: Diagnosis) -> dict[str, str]:
    return {
        "drop": f"dropping a random {_unit(found)}",
        "seed": "new seeds",
        "order": "reordering the rows",
        "repeat": "no change at all",
    }


def _causes(found: Diagnosis) -> Section:
    lines = [["Change", "Refits", "Move", _moved_title(found), f"Move that {found.delta:.0%} exceed"]]
    for name, cause in found.causes.items():
        moves = three_digits(cause.move), f"{cause.moved:.1%}", three_digits(cause.epsilon_at_delta)
        lines.append([_cause_names(found)[name], f"{cause.refits:,}", *moves])
    header, *rows = lines if _has_epsilon(found) else [line[:-1] for line in lines]
    table = Tabular(header, rows, "l" + "r" * (len(header) - 1))
    return Section("What moves the predictions", [table], estimate=True)


def _charts(found: Diagnosis) -> Iterator[Chart]:
    unit, axis, how_far = _unit(found), Axis("move", low=0), "How far the holdout's predictions moved"
    if found.rows:
        bars = Bars("", [_name(each) for each in found.rows], [each.move for each in found.rows])
        caption = f"{how_far} in a refit without that {unit} alone."
        yield Chart(f"The most influential {unit}s", caption, axis, marks=[bars])
    names = [_cause_names(found)[name] for name in found.causes]
    bars = Bars("", names, [cause.move for cause in found.causes.values()])
    yield Chart("The move by its cause", f"{how_far} under each change.", axis, marks=[bars], estimate=True)


def advice(found: Diagnosis) -> list[str]:
    drop = found.causes.get("drop")
    if drop is None:
        return [f"Every refit without a random {_unit(found)} failed. Run `certify` to see why."]
    return [*_about_culprits(found), *_about_retraining(found, drop), _about_the_rest(found, drop)]


def _about_culprits(found: Diagnosis) -> Iterator[str]:
    if found.culprits:
        yield Verbatim(
            f"Check {', '.join(map(_name, found.culprits))} for a mistake. Mend or remove what is wrong; "
            "if all is right, use a robust loss or transform the extreme column. A certificate speaks of a "
            f"random {_unit(found)}, and can hold although one of them moves everything."
        )


def _about_retraining(found: Diagnosis, drop: Cause) -> Iterator[str]:
    def beside_a_drop(name: str) -> float:
        move = found.causes[name].move if name in found.causes else 0.0
        return move / drop.move if drop.move else math.inf if move else 0.0

    def how_far(name: str) -> str:
        ratio = beside_a_drop(name)
        if ratio == math.inf:
            return f"although dropping a {_unit(found)} does not"
        return f"{ratio:.2g} times as far as dropping a {_unit(found)} does"

    if beside_a_drop("repeat") > _NEGLIGIBLE:
        yield (
            f"A refit with no change at all moves the predictions {how_far('repeat')}, so the algorithm is "
            "not reproducible. Draw all its randomness from its seed, and diagnose it again."
        )
        return
    if beside_a_drop("seed") >= _COMPARABLE:
        yield (
            f"New seeds alone move the predictions {how_far('seed')}, so much of the instability is the "
            "algorithm's own randomness. Average more of it: more trees, several seeds, or less subsampling."
        )
    if beside_a_drop("order") >= _COMPARABLE:
        yield (
            f"Reordering the rows alone moves the predictions {how_far('order')}. Dropping a row shifts all "
            "later ones, which acts as a reshuffle. Average several fits, or fit until convergence."
        )


def _about_the_rest(found: Diagnosis, drop: Cause) -> str:
    dropping = f"Dropping a random {_unit(found)}"
    cure = (
        "regularize it (shallower trees, larger leaves, a stronger penalty) and choose with `compare`, or "
        f"use {claims.STABILIZE}"
    )
    if _has_epsilon(found) and not found.epsilon_given:
        return (
            f"{dropping} moves {found.delta:.0%} of predictions by more than about "
            f"{three_digits(found.epsilon)}, so `certify` should find an ε a little above that. If that is "
            f"too large, {cure}."
        )
    share = f"{dropping} moved {drop.moved:.1%} of predictions"
    if drop.moved > found.delta:
        return f"{share}, which is more than δ = {found.delta:g}. To lower that, {cure}."
    return f"{share}, which is within δ = {found.delta:g}. Run `certify` for a guarantee."


def _data(found: Diagnosis) -> dict[str, object]:
    return {
        **fits.provenance_data(found.facts),
        "training_rows": found.facts.rows,
        "guarantee": None,
        "rows": [
            asdict(each) | {"group": None if each.group is None else str(each.group)} for each in found.rows
        ],
        "causes": {
            name: asdict(cause, filter=filters.exclude("distances")) for name, cause in found.causes.items()
        },
        "epsilon": found.epsilon,
        "delta": found.delta,
        "measure": str(found.measure),
        "advice": advice(found),
        "warnings": found.warnings,
        "failed_rounds": found.failed,
        "used": found.used,
    }
