"""What holds a script's power back: advice, and errors for an `expect power` that cannot be met."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from bbdsl.checker.program import Program
from bbdsl.diagnostics import Code, Diagnostic
from bbdsl.planning.feasibility import can_certify
from bbdsl.planning.power import Power, PowerCurve
from bbdsl.proof.prove import Proof

# A gap in power below this is not worth advice.
_NOTICEABLE = 0.01


class _Bound(NamedTuple):
    power: float
    # The words before the figure, and the cure.
    whose: str
    hint: str


def unmet_expectations(curve: PowerCurve) -> Iterator[Diagnostic]:
    for expected in curve.program.expectations:
        for bound in _bounds(curve, expected.at):
            if bound.power < expected.power * (1 - 1e-12):
                message = (
                    f"Power {expected.power:g} at δ* = {expected.at:g} cannot be met: "
                    f"{bound.whose} {bound.power:.4g}."
                )
                yield Diagnostic(Code.IMPOSSIBLE_POWER, expected.span, message, bound.hint)
                break


def unconfirmed_expectations(curve: PowerCurve) -> Iterator[str]:
    if curve.is_exact:
        return
    checked = "checked against the ceilings only, " if curve.program.claim.has_ceiling else ""
    for expected in curve.program.expectations:
        yield f"The `expect power` on line {expected.span.line} is {checked}not confirmed."


def advice(power: Power) -> Iterator[str]:
    """What would close the gap between the script's power and the ceiling."""
    program, proof = power.curve.program, power.curve.proof
    for evidence in program.evidence:
        made = proof.most[evidence]
        if 0 < made < evidence.trials and (evidence.kind.binary or evidence.kind.lists_changes):
            cure = "Lift that limit" if evidence.kind.lists_changes else f"Plan {made:,}, or lift that limit"
            yield (
                f"`{evidence.variable.name}` plans {evidence.trials:,} trials, but "
                f"{_first_limit(program, proof)} ends the run after {made:,}, and those never made count "
                f"against it. {cure}."
            )
    if program.claim.scope.draws_rows:
        yield from _on_unused_resources(program, proof, power)


def _bounds(curve: PowerCurve, at: float) -> Iterator[_Bound]:
    """Bounds on the power, the hardest to lift first."""
    program, proof = curve.program, curve.proof
    if at > float(program.claim.delta):
        alpha = float(program.claim.alpha)
        yield _Bound(alpha, "above delta, a valid test has at most", "Name an instability below delta.")
        return
    power = curve.power(at)
    theorem, hint = power.theorem, next(advice(power), "Run more trials, or expect less.")
    if theorem is not None and theorem.theorem is not None:
        cure = f"The `{theorem.binding}` term binds: it takes {theorem.relaxed_by}. Try `bbdsl plan`."
        yield _Bound(theorem.ceiling, f"by Theorem {theorem.theorem}, no valid test can exceed", cure)
    elif theorem is not None:
        yield _Bound(theorem.ceiling, f"with {power.refits:,} refits, no valid test can exceed", hint)
    if power.exact is not None:
        yield _Bound(power.exact, "this test's exact power is", hint)
    elif not can_certify(program, proof):
        yield _Bound(0.0, "with what this script uses, it cannot exceed", hint)
    elif power.declared is not None:
        yield _Bound(power.declared.ceiling, "with what this script uses, it cannot exceed", hint)


def _on_unused_resources(program: Program, proof: Proof, power: Power) -> Iterator[str]:
    theorem, declared, exact = power.theorem, power.declared, power.exact
    if theorem is None or declared is None:
        return
    if theorem.ceiling - (declared.ceiling if exact is None else exact) < _NOTICEABLE:
        return
    resources, n, cost, seeds = program.resources, program.claim.n, proof.cost, proof.most["seeds"]
    if seeds < proof.most["full_fits"] and declared.binding == "compute" and declared.ceiling < 1:
        yield f"Distinct seeds that reach a fit of n rows: {seeds:,}. Draw a `fresh_seed()` for each trial."
    if (spare := resources.labeled - cost.labeled) > n:
        is_blocked = cost.train + 2 * n > resources.train or cost.eval + 2 > resources.eval
        cure = "Raise the budget, which ends the run first" if is_blocked else "Run more trials"
        yield f"{spare:,} of the {resources.labeled:,} labelled rows are never used. {cure}."
    if resources.unlabeled and not cost.unlabeled:
        yield (
            f"The {resources.unlabeled:,} unlabelled rows are never used. They can serve as evaluation "
            "points."
        )
    counts_bits = not program.evidence or any(evidence.kind.binary for evidence in program.evidence)
    if counts_bits and cost.fits and exact is not None and declared.ceiling - exact >= _NOTICEABLE:
        yield (
            "Each block gives one bit. `betting` evidence over several probes and pairs (`std:betting`) "
            "needs fewer rows."
        )


def _first_limit(program: Program, proof: Proof) -> str:
    """The budget or pool that has no room for one more trial."""
    resources, cost = program.resources, proof.cost
    limits = {
        "the training budget": (cost.train, resources.train),
        "the evaluation budget": (cost.eval, resources.eval),
    }
    if program.claim.scope.draws_rows:
        limits["the labelled pool"] = cost.labeled, resources.labeled
        limits["the unlabelled pool"] = cost.unlabeled, resources.unlabeled
    trials = max(proof.most[evidence] for evidence in program.evidence)
    full = (name for name, (used, cap) in limits.items() if used and used + used / trials > cap)
    return next(full, "the script")
