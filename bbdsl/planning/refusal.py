"""Says what would let a test certify that cannot, by analysing the same script with other values."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import NamedTuple

from bbdsl import limits
from bbdsl.checker.configured import ConfiguredScript
from bbdsl.checker.program import Call, EvidenceDeclaration, Program
from bbdsl.claims.scope import Scope
from bbdsl.errors import HopelessError
from bbdsl.phrases import counted, number, roughly
from bbdsl.planning.dry_run import certifies_if_steady
from bbdsl.planning.feasibility import can_certify
from bbdsl.planning.solver import CaseScale
from bbdsl.prelude import rounds
from bbdsl.proof.prove import Proof, prove
from bbdsl.stats.design import USUAL_POWER, USUAL_SLACK, steady_wins

Values = Mapping[str, int]

_LABELED = "given.labeled"
# Unlabelled rows come first, so that they are named only where nothing else would do.
_RESOURCES = {
    "given.unlabeled": "unlabelled rows",
    _LABELED: "labelled rows",
    "budget.train": "training rows in budget.train",
    "budget.eval": "evaluation points in budget.eval",
}
_MOST = 10**13
# Past this much proving, a search settles for the answer that it has, which errs to the easy side.
_MOST_STEPS = 5 * limits.FLOW_STEPS

_OTHER_ROADS = (
    "Each trial needs n fresh rows, since reusing rows can give false certificates. For the whole table:",
    "  - Leave out n, and `bbdsl certify` (bbdsl.certify) certifies this table's own model, from some tens "
    "of refits. That says nothing of another table.",
    "  - bbdsl.StabilizedClassifier and bbdsl.StabilizedRegressor make any estimator stable by "
    "construction, at every n and for every population.",
)
_ESTIMATE = "`bbdsl estimate` (bbdsl.estimate) can still measure the instability, with no guarantee."


class Goal(NamedTuple):
    """What a search asks of a script. A proof is dear, so the script's one evidence is asked first."""

    allowed_by: Callable[[Program, EvidenceDeclaration], bool]
    met_by: Callable[[Program, Proof], bool]


def shortfalls(script: ConfiguredScript) -> dict[str, int]:
    """For each pool or budget that falls short, the least that would do. Nothing where more is no help."""
    values = script.values
    if not {"n", "delta"} <= values.keys():
        return {}
    names = [name for name in _RESOURCES if name in values]
    # In steps, since a script may build lists as long as its number of trials.
    for blocks in (10**3, 10**5, 10**9):
        plenty = min(_MOST, blocks * max(values["n"], values.get("given.holdout", 0)))
        raised = {name: plenty for name in names if values[name] < plenty}
        if _Variants(script).meets(_POSSIBLE, raised):
            break
    else:
        return {}
    for name in list(raised):
        rest = {other: plenty for other in raised if other != name}
        if _Variants(script).meets(_POSSIBLE, rest):
            raised = rest
    for name in raised:
        raised[name] = _least(script, name, _POSSIBLE, raised) or plenty
    return raised


def refusal(script: ConfiguredScript) -> HopelessError:
    """For a script that could never certify, whatever the algorithm and the data."""
    needs, values = shortfalls(script), script.values
    remedies = [
        f"It needs at least {least:,} {_RESOURCES[name]}, and has {values[name]:,}."
        for name, least in reversed(needs.items())
    ]
    largest_n, closing = None, list[str]()
    if Scope(values["claim.scope"]).draws_rows:
        rows = counted(values[_LABELED], "labelled row")
        opening = f"With {rows}, this test could never certify at n = {values['n']:,}"
        largest_n = _largest_n(script, _POSSIBLE)
        remedies += _population_remedies(script, needs, largest_n)
        closing = [*_OTHER_ROADS, _ESTIMATE] if _LABELED in needs else [_ESTIMATE]
    else:
        opening = f"This test could never certify the model of {counted(values['n'], 'training row')}"
    lines = [
        f"{opening}, whatever the algorithm, so nothing was fitted.",
        *(f"  - {line}" for line in remedies or [_no_remedy(script)]),
        *closing,
    ]
    error = HopelessError("\n".join(lines))
    error.needs, error.largest_n = needs, largest_n
    return error


def _no_remedy(script: ConfiguredScript) -> str:
    program = script.checked.program
    if script.values["delta"] > 0:
        return "More rows or budget would not help. Plan more trials, or check the script's decision."
    never = "No number of random trials can show that a move never happens. Use a delta above 0"
    if program is None or (changes := program.claim.change.count(program.claim.extent)) > _MOST:
        return f"{never}."
    return f"{never}, or try each of the {changes:,} changes once, with `census` evidence."


def _population_remedies(script: ConfiguredScript, needs: Values, largest_n: int | None) -> list[str]:
    if not needs and not largest_n:
        return []
    half = number(script.values["delta"] / 2)
    chance = f"an {USUAL_POWER:.0%} chance to certify an algorithm whose true instability is {half}"
    lines = []
    if _LABELED in needs:
        budgets = {name: _MOST for name in needs if name.startswith("budget.")}
        if rows := _least(script, _LABELED, _LIKELY, {**needs, **budgets}, within=0.002):
            lines.append(f"About {roughly(rows)} labelled rows give {chance}.")
            chance = "that chance"
    if not largest_n:
        return [*lines, "No smaller n would work here either."]
    likely_n = _largest_n(script, _LIKELY)
    better = f"; n = {likely_n:,} has {chance}" if likely_n else ""
    return [*lines, f"The largest n that can work here is {largest_n:,}{better}."]


def _least(script: ConfiguredScript, name: str, goal: Goal, others: Values, within: float = 0) -> int | None:
    scale = CaseScale(lambda amount: {**others, name: amount}, _MOST, int(script.values[name]))
    return _Variants(script).hardest(scale, goal, within)


def _largest_n(script: ConfiguredScript, goal: Goal) -> int | None:
    return _Variants(script).hardest(CaseScale(lambda n: {"n": n}, 1, script.values["n"]), goal)


class _Variants:
    """One search's proofs of the script with other values."""

    def __init__(self, script: ConfiguredScript) -> None:
        self._script, self._steps, self._has_answer = script, 0, False

    def hardest(self, scale: CaseScale[dict[str, int]], goal: Goal, within: float = 0) -> int | None:
        first = scale.hardest(lambda values: self._allowed(goal, values) is not None, within)
        if first is None or self.meets(goal, scale.case(first)):
            return first
        return scale.starting_at(first).hardest(lambda values: self.meets(goal, values), within)

    def meets(self, goal: Goal, values: Values) -> bool:
        if self._has_answer and self._steps > _MOST_STEPS:
            return False
        if (program := self._allowed(goal, values)) is None:
            return False
        proof = prove(program, thorough=False)
        self._steps += proof.steps
        is_met = goal.met_by(program, proof)
        self._has_answer |= is_met
        return is_met

    def _allowed(self, goal: Goal, values: Values) -> Program | None:
        """The program, unless it has errors or its header alone rules the goal out."""
        program = self._script.with_values(values).checked.program
        if program is None or len(program.evidence) != 1:
            return program
        rests_on_it = isinstance(program.decision, Call) and program.decision.builtin is rounds.rejects
        return None if rests_on_it and not goal.allowed_by(program, program.evidence[0]) else program


def _can_reject(program: Program, evidence: EvidenceDeclaration) -> bool:
    return evidence.kind.fewest(evidence.trials, evidence.level, program.claim.delta) is not None


def _has_the_trials(program: Program, evidence: EvidenceDeclaration) -> bool:
    """For a good chance at δ* = δ/2."""
    claim, at = program.claim, float(program.claim.delta / 2)
    if (power := evidence.kind.power(evidence.trials, evidence.level, claim.delta, at)) is not None:
        return power >= USUAL_POWER
    trials = min(evidence.trials, program.resources.labeled // claim.n) / USUAL_SLACK
    return steady_wins(trials, float(evidence.level), float(claim.delta), at)


def _is_likely(program: Program, proof: Proof) -> bool:
    """Whether a test that observes one evidence object has a good chance at δ* = δ/2."""
    observed = [evidence for evidence in program.evidence if proof.most[evidence]]
    if len(observed) != 1 or not (can_certify(program, proof) and _has_the_trials(program, observed[0])):
        return False
    return observed[0].kind.binary or certifies_if_steady(program, proof.most, float(program.claim.delta / 2))


_POSSIBLE, _LIKELY = Goal(_can_reject, can_certify), Goal(_has_the_trials, _is_likely)
