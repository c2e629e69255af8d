"""Admits a test to a run, runs it, and has the run judged."""

from __future__ import annotations

from functools import partial
from typing import TypeVar

from attrs import evolve

from bbdsl.algorithms.learner import Learner
from bbdsl.algorithms.outputs import differ_beyond_rounding
from bbdsl.api.admission import admit, analysis_for_a_run
from bbdsl.api.analysis import Analysis
from bbdsl.api.request import Request
from bbdsl.api.results import Result
from bbdsl.certificates.tested import Judgement, empty_claim
from bbdsl.checker.configured import ConfiguredScript
from bbdsl.checker.program import Program
from bbdsl.checker.sources import standard_scripts
from bbdsl.claims.scope import Scope
from bbdsl.errors import RequestError, RunError
from bbdsl.planning import analysis
from bbdsl.results.holdout import FullFit, Holdout, segments_by_name
from bbdsl.results.provenance import Provenance
from bbdsl.rows import Rows, TableFact
from bbdsl.runtime.backends.confirming import UnconfirmedError
from bbdsl.runtime.backends.second_opinions import Findings, Level
from bbdsl.runtime.fits import model_of
from bbdsl.runtime.journal.replay import recorded_header
from bbdsl.runtime.randomness import own_int_seed, stream
from bbdsl.runtime.record import RunRecord, Used
from bbdsl.runtime.refits import Refit, Refits

Script = TypeVar("Script", bound=ConfiguredScript)

_PROBES = 50


def scope_of(script: ConfiguredScript) -> Scope:
    return Scope(script.checked.values.get("claim.scope", Scope.POPULATION))


def as_in_journal(script: Script, request: Request) -> Script:
    """A journal goes on with the standard script of the release that began it."""
    header = recorded_header(request.options.get("journal")) if script.origin in standard_scripts() else None
    if header is None or header.notes.get("origin") != script.origin or header.source == script.source:
        return script
    return script.from_source(header.source, script.origin).with_values(script.overrides)


def admitted(script: ConfiguredScript, request: Request, allow_unproved: bool = False) -> analysis.Analysis:
    """Raises whatever can be known before the first fit. The script must hold the table's counts."""
    dataset, learner = request.dataset, request.learner
    facts = _facts_of_the_table(script, learner.output, dataset.has_text_target)
    found, program = admit(script, facts, allow_unproved), script.program()
    dataset.check_spaces(program.resources.x_space, program.resources.y_space)
    segments_by_name(request.options.get("segments"), dataset)
    _refuse_for_output(program, learner)
    return found


def _refuse_for_output(program: Program, learner: Learner) -> None:
    """What a function gives is known only once it has been fitted."""
    if not learner.output_is_settled:
        return
    claim, output, points = program.claim, learner.output, program.resources.unlabeled
    if problem := claim.measure.output_problem(output, learner.classes) or empty_claim(claim, output, points):
        raise RequestError(problem)


def run(
    script: ConfiguredScript,
    request: Request,
    allow_unproved: bool = False,
    any_epsilon: bool = False,
    seeks_epsilon: bool = False,
) -> Result:
    script = script.with_values(request.counts)
    found = admitted(script, request, allow_unproved)
    program, proof, learner = found.program, found.proof, request.learner
    assert program is not None and proof is not None
    claim = program.claim
    replaces_seeds = claim.scope.draws_rows or claim.change.reseeds
    marks = {"epsilon_found": seeks_epsilon, "any_epsilon": any_epsilon}
    uncertified: list[RunRecord] = []

    def so_far(record: RunRecord) -> Judgement:
        return Judgement(program, proof, record, script.origin, learner.output, seeks_epsilon=seeks_epsilon)

    def findings(record: RunRecord) -> Findings | None:
        has_passed = record.decision or seeks_epsilon
        if not has_passed:
            uncertified.append(record)
        # Bounds and exact chances are claims too.
        if not (found.proved and (has_passed or _made_every_trial(program, record))):
            return None
        judgement = evolve(so_far(record), any_epsilon=any_epsilon)
        return Findings(judgement.epsilon if has_passed else None, partial(_bounds_of, judgement))

    reproducible = None
    try:
        record = request.execute(
            script,
            program,
            proof.cost.fits,
            after_round=None if learner.output_is_settled else lambda: _refuse_for_output(program, learner),
            findings=findings,
            notes={"origin": script.origin, **request.notes(replaces_seeds), **marks},
        )
    except UnconfirmedError:
        if not uncertified:
            raise
        record, reproducible = uncertified[0], False
    if request.options.get("check_repeat") and reproducible is None:
        reproducible = repeats(request, claim.n)[0]
    # The user's own code has shown that when it was confirmed, where it could.
    checks_constant = request.options.get("check_constant", learner.is_sealed)
    if checks_constant and record.constant is None and so_far(record).decision:
        record = evolve(record, constant=_predicts_a_constant(request, claim.n))
    return judged(
        script,
        evolve(record, shipped_fit=None),
        request.provenance(script.source, replaces_seeds),
        any_epsilon=any_epsilon,
        seeks_epsilon=seeks_epsilon,
        reproducible=reproducible,
        holdout=_holdout(request, record),
    )


def _bounds_of(judgement: Judgement) -> list[Level]:
    bounds, claim = judgement.bounds, judgement.claim
    # A bound is as tight as the run's own trials allow, so other trials often exceed it by chance.
    pairs = [(claim.epsilon, bounds.delta_high), (bounds.epsilon, float(claim.delta))] if bounds else []
    return [
        Level(epsilon, delta, needs_plain_excess=True)
        for epsilon, delta in pairs
        if epsilon is not None and delta is not None
    ]


def _made_every_trial(program: Program, record: RunRecord) -> bool:
    return any(len(record.observations[each.variable.name]) == each.trials for each in program.evidence)


def judged(
    script: ConfiguredScript,
    record: RunRecord,
    provenance: Provenance,
    *,
    any_epsilon: bool,
    seeks_epsilon: bool,
    reproducible: bool | None = None,
    holdout: Holdout | None = None,
) -> Result:
    if provenance.output == "labels":
        # A function's output is known only after the run has begun. Labels leave no ε to seek.
        any_epsilon = seeks_epsilon = False
    facts = _facts_of_the_table(script, provenance.output, provenance.text_target)
    found = analysis_for_a_run(script, facts)
    assert found.program is not None and found.proof is not None
    result = Result(
        found.program,
        found.proof,
        record,
        script.origin,
        provenance.output,
        provenance.frozen_parts,
        provenance.date_index,
        any_epsilon,
        seeks_epsilon,
        reproducible,
        provenance.discrete_target,
        provenance.own_code,
        provenance.may_read_index,
        test=script,
        analysis=Analysis.showing(found),
        facts=provenance,
        holdout=holdout,
    )
    if not seeks_epsilon:
        return result
    script = script.with_values(epsilon=result.claim.epsilon)
    return evolve(result, test=script, analysis=Analysis.showing(analysis_for_a_run(script, facts)))


def _facts_of_the_table(script: ConfiguredScript, output: str, text_target: bool) -> frozenset[TableFact]:
    """What a script could read that comes from rows which it has not taken."""
    if not scope_of(script).draws_rows or isinstance(script.checked.values.get("given.y_space"), list):
        return frozenset()
    facts = set()
    if text_target:
        facts.add(TableFact.CLASS_CODES)
    if output == "probabilities" or (output == "labels" and text_target):
        facts.add(TableFact.PREDICTED_CLASSES)
    return frozenset(facts)


def _holdout(request: Request, record: RunRecord) -> Holdout | None:
    dataset, learner = request.dataset, request.learner
    if not dataset.is_table:
        return None
    points = Rows.between(dataset.labeled, dataset.labeled + dataset.unlabeled)

    def model() -> object:
        assert record.shipped_fit is not None
        return learner.as_given(model_of(record.shipped_fit, learner))

    segments = segments_by_name(request.options.get("segments"), dataset)
    return Holdout(dataset, FullFit(model), learner.shipped_predictions(points), segments)


def repeats(request: Request, n: int) -> tuple[bool | None, Used]:
    """Whether two more fits with the same n rows and seed agree (None if one fails), and their cost."""
    with request.backend() as backend:
        refits = Refits(backend, request.seed)
        try:
            first, second = refits.predict([_another_fit(request, n)] * 2)
        except RunError:
            return None, refits.used
    return not differ_beyond_rounding(first, second), refits.used


def _predicts_a_constant(request: Request, n: int) -> bool:
    """For a run that never asked one fit at two points. It takes one more fit."""
    with request.backend() as backend:
        (predictions,) = Refits(backend, request.seed).predict([_another_fit(request, n)])
    return len(predictions) > 1 and bool((predictions == predictions[0]).all())


def _another_fit(request: Request, n: int) -> Refit:
    dataset = request.dataset
    if dataset.is_table:
        points = Rows.between(n, n + dataset.unlabeled)
        return Refit(Rows.between(0, n), points if len(points) > 1 else Rows.between(0, min(n, _PROBES)))
    order = Rows(stream(request.seed, "labeled").permutation(dataset.labeled))
    return Refit(order[:n], order[-_PROBES:], seed=own_int_seed(request.seed))
