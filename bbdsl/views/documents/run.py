"""A run's result. Its report is laid out for a validator: the findings first, the test in an appendix."""

from __future__ import annotations

from collections.abc import Iterator

from bbdsl.phrases import counted, number, roughly
from bbdsl.results.run import RunResult
from bbdsl.views.document import ESTIMATE_MARK, Block, Document, Section, Text, Verbatim, bulleted
from bbdsl.views.documents import claims, fits, holdout, holdout_charts, moves
from bbdsl.views.documents.analysis import cost_section, script_section
from bbdsl.views.documents.curve import curve
from bbdsl.views.documents.evidence import evidence_charts
from bbdsl.views.documents.power import power_section
from bbdsl.views.documents.verdict import banner, caveats, lesser_caveats, next_steps, remarks, verdict

_ESTIMATES = ESTIMATE_MARK.capitalize()
_ENDED_BY = {
    "end": "the script ran to its end",
    "train_budget": "the training budget ended the run",
    "eval_budget": "the evaluation budget ended the run",
    "data": "the rows ran out",
}


def document(result: RunResult) -> Document:
    table, estimates = result.table, list(_estimate_lines(result))
    if result.moves and result.uses_epsilon:
        estimates += moves.largest_lines(result.moves, result.claim.measure.in_percent, result.is_exact)
    if table:
        estimates += holdout.accuracy_lines(table)
    record = result.record
    resumed = f" ({counted(record.resumed, 'round')} read from it)" if record.resumed else ""
    summary = [
        *map(Text, _ending(result)),
        Text(f"Journal: {record.journal}{resumed}" if record.journal else ""),
        _bounds(result),
        bulleted(_ESTIMATES, estimates),
        *([holdout.segments_section(table)] if table and holdout.has_own_segments(table) else []),
        *_advice(result),
    ]
    return Document(
        f"Stability report: {result.facts.algorithm}",
        banner(result),
        summary,
        lambda: _data(result),
        lambda: _body(result),
        lambda: _appendix(result),
        result.facts.title,
        result.facts.notes,
    )


def _body(result: RunResult) -> Iterator[Block]:
    claim, output, table = result.claim, result.output, result.table
    yield claims.key_figures(claim, result.epsilon, result.is_exact, output)
    yield from _advice(result)
    yield Section("How the predictions moved", _movement(result))
    yield identity(result)
    title = "What is claimed" if result.certified else "What a certificate would have claimed"
    yield claims.meaning(title, claim, result.certificate.assumptions, result.is_exact, output)
    if table:
        yield holdout.entries_section(table) if output == "vector" else holdout.points_section(table)
        yield holdout.segments_section(table)
        yield holdout.groups_section(result)
        yield holdout.accuracy_section(table)


def _movement(result: RunResult) -> Iterator[Block]:
    table = result.table
    if result.claim.measure.has_epsilon:
        yield curve(result)
    elif table:
        yield holdout_charts.flips_chart(table)
    if table and result.output != "labels":
        yield holdout_charts.ranges_chart(table)
    yield _bounds(result)
    yield bulleted(_ESTIMATES, _estimate_lines(result))


def _appendix(result: RunResult) -> Iterator[Block]:
    yield fits.all_parameters(result.facts)
    yield Section("The evidence", [*evidence_charts(result), *map(Text, _ending(result))])
    if result.moves and result.uses_epsilon:
        yield moves.largest_section(result.moves, result.claim.measure.in_percent, result.is_exact)
    yield cost_section(result.analysis, result.used)
    if result.claim.scope.draws_rows:
        yield power_section(result.analysis)
    values = dict(result.values)
    if result.epsilon is None:
        values.pop("epsilon", None)
    yield script_section(result.analysis, values)


def identity(result: RunResult) -> Section:
    return fits.identity(result.facts, _rows(result))


def _rows(result: RunResult) -> Iterator[tuple[str, str]]:
    facts, claim = result.facts, result.claim
    if claim.scope.draws_rows:
        unlabeled = f", and {counted(facts.points, 'unlabelled row')}" if facts.points else ""
        yield "Table", fits.shape(facts.rows, facts) + unlabeled
        return
    groups = f", in {counted(claim.groups, 'group')}" if claim.groups else ""
    yield "Training rows", fits.shape(facts.rows, facts) + groups
    yield "Groups", Verbatim(facts.groups_name or "")
    if facts.output != "vector":
        source = "given" if facts.set_aside is None else "set aside from the table"
        yield "Holdout", f"{counted(facts.points, 'point')}, {source}"


def _advice(result: RunResult) -> list[Block]:
    return [bulleted("Keep in mind", lesser_caveats(result)), bulleted("Next", next_steps(result))]


def _ending(result: RunResult) -> Iterator[str]:
    usage = fits.usage(result.used, in_rows=result.claim.scope.draws_rows)
    # Whoever called `certify` has seen no script, and so no stop rule.
    is_known = result.decision or result.outcome == "unstable"
    stop = "it stopped once the answer was known" if is_known else "it stopped early, with no answer"
    ending = _ENDED_BY.get(result.ended_by, stop)
    yield f"{usage}; {ending}. Seed {result.seed}."
    if discarded := result.record.discarded.fits:
        yield f"Discarded {counted(discarded, 'more fit')}, started ahead of the stop or lost with a worker."


def _bounds(result: RunResult) -> Section:
    found, lines = result.bounds, []
    at = "At this ε, the" if result.uses_epsilon else "The"
    # An exact verdict gives the chance itself.
    if found and not result.is_exact:
        if found.delta_high is not None:
            lines.append(f"{at} chance of a move is at most {number(found.delta_high)}.")
        if found.delta_low:
            lines.append(f"{at} chance of a move is above {number(found.delta_low)}.")
    if found and found.epsilon is not None and result.uses_epsilon:
        lines.append(f"At this δ, the smallest ε that can be certified is {number(found.epsilon)}.")
    return bulleted("Exact bounds" if result.is_exact else "Bounds, each at error level α by itself", lines)


def _estimate_lines(result: RunResult) -> Iterator[str]:
    if result.instability is not None and not result.is_exact:
        trials = counted(len(result.observations), "trial")
        if result.instability:
            yield f"The chance of a move, δ*, is about {result.instability:.2g}, from {trials}."
        else:
            yield f"Nothing counted as a move in {trials}."
    if rows := result.rows_to_decide:
        gave_up = rows <= result.program.resources.labeled and result.ended_by == "stop_rule"
        reason = " This run stopped once it could no longer certify." if gave_up else ""
        yield f"About {roughly(rows)} labelled rows would decide it.{reason}"
    elif result.trials_to_decide and not result.decision:
        yield f"About {roughly(result.trials_to_decide)} refits would decide it."
    elif result.outcome == "undecided" and result.instability == float(result.claim.delta):
        yield "That is δ itself, which no number of trials may decide."
    if result.moves and result.uses_epsilon:
        yield moves.quantiles(result.moves, result.claim.measure.in_percent)


def _data(result: RunResult) -> dict[str, object]:
    record = result.record
    return {
        "certified": result.certified,
        "decision": result.decision,
        "outcome": result.outcome,
        "verdict": verdict(result),
        "remarks": list(remarks(result)),
        "claim": result.claim.to_dict() | {"epsilon": result.epsilon},
        "assumptions": result.certificate.assumptions,
        "exact": result.is_exact,
        "withheld": result.withheld,
        "epsilon_found": result.epsilon_found,
        "used": result.used,
        "ended_by": result.ended_by,
        "evidence": {
            name: {"count": int(state.count), "total": float(state.total), "rejects": bool(state.rejects)}
            for name, state in result.states.items()
        },
        "bounds": result.bounds,
        "estimates": {
            "instability": result.instability,
            "rows_to_decide": result.rows_to_decide,
            "trials_to_decide": result.trials_to_decide,
            "moves": moves.moves_data(result.moves),
        },
        "holdout": result.table and holdout.holdout_data(result, result.table),
        "caveats": caveats(result),
        "next_steps": next_steps(result),
        "warnings": result.warnings,
        "failed_rounds": record.failed_count,
        "constant_predictions": result.constant,
        "reproducible": result.reproducible,
        "script": result.test.origin,
        "validity": result.analysis.validity,
        **fits.provenance_data(result.facts),
        "discarded": record.discarded,
        "resumed": record.resumed,
        "journal": record.journal,
    }
