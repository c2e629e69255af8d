"""A result in plain words."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, SupportsFloat

from bbdsl.prelude import Effect
from bbdsl.stats.binomial import Binomial, RandomizedBinomial

if TYPE_CHECKING:
    from bbdsl.results.moves import Moves
    from bbdsl.results.provenance import Facts
    from bbdsl.results.run import Result
    from bbdsl.runtime.record import RunRecord, Used

_ENDED_BY = {
    "end": "the script ran to its end",
    "stop_rule": "its stop rule ended the run",
    "train_budget": "the training budget ended the run",
    "eval_budget": "the evaluation budget ended the run",
    "data": "the rows ran out",
}
# With fewer points than this, a model that is worse than a constant may only be unlucky.
_BASELINE_POINTS = 30


def number(value: SupportsFloat) -> str:
    """Short, and never rounded so far that it states another claim."""
    return f"{float(value):.12g}"


def roughly(count: float) -> str:
    """Rounded up to three digits."""
    step = 10 ** max(0, len(str(int(count))) - 3)
    return f"{math.ceil(count / step) * step:,}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + "s" * (count != 1)


def event(facts: Facts, epsilon: float | None, ending: str = "s") -> str:
    size = "any one ε" if epsilon is None else f"ε = {number(epsilon)}"
    if facts.output == "labels":
        return f"change{ending} the predicted labels of {facts.algorithm} ({size} plays no part)"
    return f"move{ending} the predicted {facts.output} of {facts.algorithm} by more than {size}"


def verdict(result: Result) -> str:
    claim = result.claim
    bound = "above" if result.outcome == "unstable" else "at most"
    statement = (
        f"dropping the last of n = {claim.n:,} training rows {event(result.facts, result.epsilon)} "
        f"with chance {bound} δ = {number(claim.delta)}, at error level α = {number(claim.alpha)}."
    )
    if result.outcome == "certified":
        return f"Certified: {statement}"
    if result.outcome == "unstable":
        return f"Not certified, and shown to be unstable: {statement}"
    if result.decision:
        return (
            f"Not certified: the script decided yes, but it is not proved, so it cannot show that {statement}"
        )
    return f"Not certified, and undecided: the run did not show that {statement}"


def usage(used: Used) -> str:
    unlabeled = f" and {used.unlabeled:,} unlabelled" if used.unlabeled else ""
    return (
        f"Used {counted(used.labeled, 'labelled row')}{unlabeled} in {counted(used.fits, 'fit')} "
        f"({counted(used.train, 'training row')}, {counted(used.eval, 'evaluation point')})"
    )


def ending(result: Result) -> list[str]:
    record = result.record
    lines = [f"{usage(result.used)}; {_ENDED_BY[result.ended_by]}. Seed {result.seed}."]
    if record.discarded.fits:
        lines.append(f"Discarded {counted(record.discarded.fits, 'more fit')}, started ahead of the stop.")
    return lines


def describe(result: Result) -> str:
    record, lines = result.record, [result.verdict, *ending(result)]
    if record.journal:
        resumed = f" ({counted(record.resumed, 'round')} read from it)" if record.resumed else ""
        lines.append(f"Journal: {record.journal}{resumed}")
    if result.epsilon_found and result.certified:
        lines.append("This ε is the smallest that the run can certify, and the error level allows for that.")
    return "\n".join(
        [
            *lines,
            *section("Bounds, each at error level α by itself:", bound_lines(result)),
            *section("Estimates, with no guarantee:", estimate_lines(result)),
            *section("Keep in mind:", result.caveats),
        ]
    )


def section(title: str, lines: list[str]) -> list[str]:
    return ["", title, *(f"  - {line}" for line in lines)] if lines else []


def bound_lines(result: Result) -> list[str]:
    found, lines = result.bounds, []
    if found and found.delta_high is not None:
        lines.append(f"At this ε, the chance of a move is at most {number(found.delta_high)}.")
    if found and found.delta_low:
        lines.append(f"At this ε, the chance of a move is above {number(found.delta_low)}.")
    if found and found.epsilon is not None:
        lines.append(f"At this δ, the smallest ε that can be certified is {number(found.epsilon)}.")
    return lines


def estimate_lines(result: Result) -> list[str]:
    lines = []
    if result.instability is not None:
        trials = counted(len(result.observations), "trial")
        lines.append(f"The chance of a move, δ*, is about {result.instability:.2g}, from {trials}.")
    if rows := result.rows_to_decide:
        lines.append(f"About {roughly(rows)} labelled rows would decide it.")
        if rows <= result.program.resources.labeled and result.ended_by == "stop_rule":
            lines[-1] += " This run stopped once it could no longer certify."
    elif result.outcome == "undecided" and result.instability == float(result.claim.delta):
        lines.append("That is δ itself, which no number of rows may decide.")
    return lines + sizes(result.moves, result.facts)


def sizes(moves: Moves | None, facts: Facts) -> list[str]:
    if moves is None or not moves.largest:
        return []
    if facts.output == "labels":
        rows = ", ".join(str(move.dropped_row) for move in moves.largest)
        return [f"A label changed when these rows were dropped (counted from 0): {rows}."]
    largest = ", ".join(f"{move.distance:.3g} (row {move.dropped_row})" for move in moves.largest[:3])
    return [
        f"Half of the moves were at most {moves.quantile(0.5):.3g}; 90%, at most {moves.quantile(0.9):.3g}.",
        f"The largest, with the dropped row counted from 0: {largest}.",
    ]


def caveats(result: Result) -> list[str]:
    lines = []
    if not result.analysis.proved:
        lines.append(f"The script is {result.analysis.validity}, so its decision is no certificate.")
    if result.decision and _rests_on_boundary_coin(result):
        lines.append("A coin flip decided this: the same results could as well have gone uncertified.")
    elif result.decision and Effect.TOSSES_COIN in result.program.decision.usage.effects:
        lines.append("The script's decision tosses a coin, so a coin flip may have decided this.")
    if result.decision and any(declared.kind_name == "exhaustive" for declared in result.program.evidence):
        xs, ys = result.program.resources.x_space, result.program.resources.y_space
        lines.append(
            f"This assumes that x and y take only the {len(xs):,} and {len(ys):,} values that are listed."
        )
    if result.certified and result.facts.output == "probabilities" and result.claim.epsilon >= 1:
        lines.append(
            "This certificate is vacuous: no probability can move by more than 1, so every algorithm "
            "passes. Use an ε well below 1, such as 0.05."
        )
    if result.outcome != "undecided" and result.claim.alpha >= 0.5:
        lines.append(
            f"This verdict is weak: α = {number(result.claim.alpha)} is the chance of a false one, not the "
            "confidence. For 95% confidence, use α = 0.05."
        )
    lines += algorithm_caveats(result.facts, result.record, result.reproducible)
    if result.outcome == "undecided":
        lines.append(
            "Not certified does not mean unstable. Trying seeds until one passes voids the error level."
        )
    else:
        lines.append(
            "This assumes i.i.d. rows, and holds for this n only. Shuffling does not make time series or "
            "grouped rows i.i.d."
        )
    return lines


def algorithm_caveats(facts: Facts, record: RunRecord, reproducible: bool | None) -> list[str]:
    lines, baseline = [], record.baseline
    if record.failed_count:
        lines.append(f"{counted(record.failed_count, 'failed round')} counted as moved. {record.failed[0]}")
    if record.constant:
        lines.append("The predictions were constant: the same at every point. That is stable, but useless.")
    elif baseline and baseline.points >= _BASELINE_POINTS and baseline.loss >= baseline.constant_loss:
        lines.append(f"At {baseline.points:,} points, the predictions were no better than a constant.")
    if facts.frozen_parts:
        lines.append(
            f"These parts stayed fitted, and were not tested: {', '.join(facts.frozen_parts)}. "
            "They must not have seen these rows."
        )
    if reproducible is False:
        lines.append(
            "The algorithm is not reproducible: two fits with the same rows and seed differed. "
            "That noise counts as instability. Draw all its randomness from the seed."
        )
    elif facts.unseeded and reproducible is None:
        lines.append(
            f"The algorithm may not be reproducible: {', '.join(facts.unseeded)} makes a generator with no "
            "seed. Noise between equal fits counts as instability. Pass the seed on."
        )
    # A function's own `seed` argument replaces nothing.
    if facts.seeds_set not in ([], ["seed"]):
        lines.append(f"Each fit's seed replaced these parameters: {', '.join(facts.seeds_set)}.")
    return lines


def _rests_on_boundary_coin(result: Result) -> bool:
    for declared in result.program.evidence:
        state = result.record.evidence[declared.variable.name]
        if isinstance(state, RandomizedBinomial) and state.rejects:
            sure = Binomial.boundary(declared.trials, declared.level, result.claim.delta)[0]
            if not Binomial(state.trials, sure, state.count, state.total).rejects:
                return True
    return False
