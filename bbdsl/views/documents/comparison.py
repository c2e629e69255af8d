"""Several models' verdicts side by side."""

from __future__ import annotations

import math
from collections.abc import Iterator

from bbdsl.phrases import counted, number
from bbdsl.results.comparison import Comparison
from bbdsl.results.run import RunResult
from bbdsl.views.chart import Axis, Chart, Line, Mark, Points, Rule
from bbdsl.views.document import Banner, Document, Facts, Section, Tabular, Text, Tone, Verbatim, bulleted
from bbdsl.views.documents import claims, fits, run
from bbdsl.views.documents.verdict import emptiness, for_which_class, verdict


def document(found: Comparison) -> Document:
    first = next(iter(found.values()))
    certified = sum(result.certified for result in found.values())
    sentence = f"{certified:,} of {counted(len(found), 'model')} certified. {_claim(found, first)}"
    buts = [
        Verbatim(f"{name} is certified, but {reason}.")
        for name, result in found.items()
        for reason in list(emptiness(result))[:1]
    ]
    tone: Tone = "certified" if certified > len(buts) else "open"
    buts += [
        Verbatim(f"The full fit of {name} does not reproduce your fitted model.")
        for name, result in found.items()
        if result.table and result.table.reproduces and not result.table.reproduces.matches
    ]
    cost = Text(f"{fits.usage(found.used)}. Seed {first.seed}.", aside=True)
    summary = cost, _table(found), bulleted("To choose among them", _remarks(found))
    verdicts = Facts([(Verbatim(name), verdict(result)) for name, result in found.items()])
    return Document(
        f"The stability of {counted(len(found), 'model')}",
        Banner(tone, "Compared under one error level", sentence, buts),
        summary,
        lambda: _data(found),
        lambda: [*summary, _chart(found), Section("The verdicts", [verdicts])],
        lambda: [_details(name, result) for name, result in found.items()],
    )


def _details(name: str, result: RunResult) -> Section:
    blocks = [*run.document(result).summary, run.identity(result), fits.all_parameters(result.facts)]
    return Section(Verbatim(name), blocks)


def _data(found: Comparison) -> dict[str, object]:
    return {
        "alpha": found.alpha,
        "certified": bool(found),
        "frontier": found.frontier,
        "table": found.table.reset_index().to_dict("records"),
        "scoring": _score_name(found),
        "used": found.used,
        "models": {name: run.document(result).data() for name, result in found.items()},
    }


def _claim(found: Comparison, first: RunResult) -> str:
    claim, output = first.claim, first.output
    compared = "its own vector" if output == "vector" else f"its predicted {output}{for_which_class(first)}"
    event = claims.event(claim.measure, compared, output, "its ε" if first.epsilon_found else claim.epsilon)
    return (
        f"A certificate is about {claim.scope.phrase}, and says of a model that {claim.change_phrase} "
        f"{event} with chance at most δ = {number(claim.delta)}. All hold together at "
        f"error level α = {number(found.alpha)}, so the one that you pick keeps its guarantee."
    )


def _score_name(found: Comparison) -> str:
    return next(iter(found.scores.values())).name


def _figure(value: float, digits: int) -> str:
    return "–" if math.isnan(value) else f"{value:.{digits}g}"


def _table(found: Comparison) -> Tabular:
    lines = []
    for row in found.table.itertuples():
        outcome = f"{row.outcome}, but constant" if row.constant else row.outcome
        figures = _figure(row.epsilon, 12), _figure(row.score, 4), _figure(row.instability, 2)
        lines.append([Verbatim(row.Index), outcome, *figures, f"{row.fits:,}"])
    header = ["Model", "Outcome", "Certified ε", _score_name(found), "δ*", "Fits"]
    return Tabular(header, lines, "llrrrr", "The score and δ* are estimates, with no guarantee.")


def _remarks(found: Comparison) -> Iterator[str]:
    frontier = found.frontier
    # The frontier leaves those out, although they may well have the smallest ε.
    has_constant = any(result.certified and result.constant for result in found.values())
    aside = ", leaving aside constant ones" if has_constant else ""
    if not frontier:
        yield (
            "No useful model is certified. Leave out ε to find each one's smallest, ask `diagnose` why they "
            f"move, or use {claims.STABILIZE}."
        )
    elif not found[frontier[0]].epsilon_found:
        # All were tested against one claim, which says nothing of the more stable among those that meet it.
        if not math.isnan(found.scores[frontier[0]].value):
            yield Verbatim(f"No certified model scores better than {frontier[0]}{aside}.")
    elif len(frontier) > 1:
        ends = f"{frontier[0]} has the smallest ε and {frontier[-1]} the best score"
        yield Verbatim(f"Of the certified, {ends}{aside}.")
    else:
        yield Verbatim(f"No certified model has a smaller ε than {frontier[0]}, or a better score{aside}.")
    for name, score in found.scores.items():
        if score.problem:
            yield Verbatim(f"{name} has no score: {score.problem}")


def _chart(found: Comparison) -> Chart:
    table, first = found.table, next(iter(found.values()))
    title, column = "ε against the score", "epsilon"
    if not first.epsilon_found:
        title, column = "Instability against the score", "instability"
    table = table.dropna(subset=[column, "score"])
    if table.empty:
        return Chart(title, "No model has both figures. A score needs a holdout with labels.")
    marks: list[Mark] = [
        Points(label, part[column], part["score"], filled=filled, names=list(part.index))
        for label, filled in (("certified", True), ("not certified", False))
        if len(part := table[table["certified"] == filled])
    ]
    if first.epsilon_found:
        best = table.loc[[name for name in found.frontier if name in table.index]]
        marks.append(Line("", best[column], best["score"], "aside", "dashed"))
        wide = 0 < 30 * table[column].min() < table[column].max()
        x = Axis("certified ε", low=None if wide else 0, log=wide)
    else:
        marks.append(Rule(f"δ = {number(first.claim.delta)}", float(first.claim.delta), upright=True))
        x = Axis("estimated chance of a move", low=0)
    return Chart(title, "A better model lies further up and to the left.", x, Axis(_score_name(found)), marks)
