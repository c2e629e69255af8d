"""Admits a test to a run, runs it, and has the run judged."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, TypeVar

from attrs import evolve

from bbdsl.algorithms.outputs import differ_beyond_rounding
from bbdsl.api.admission import admit, analysis_for_a_run, refuse_for_output
from bbdsl.api.analysis import Analysis
from bbdsl.api.request import Request
from bbdsl.api.results import Result
from bbdsl.certificates.tested import Judgement
from bbdsl.checker.configured import ConfiguredScript
from bbdsl.checker.program import Program
from bbdsl.checker.sources import standard_scripts
from bbdsl.claims.scope import Scope
from bbdsl.errors import RequestError, RunError
from bbdsl.planning import analysis
from bbdsl.results.holdout import FullFit, Holdout, frame_of, one_for_each_point
from bbdsl.results.provenance import Provenance
from bbdsl.rows import Rows, TableFact
from bbdsl.runtime.backends.confirming import UnconfirmedError
from bbdsl.runtime.fits import model_of
from bbdsl.runtime.journal.replay import recorded_header
from bbdsl.runtime.randomness import own_int_seed, stream
from bbdsl.runtime.record import RunRecord, Used
from bbdsl.runtime.refits import Refit, Refits

if TYPE_CHECKING:
    import pandas as pd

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
    found = admit(
        script, _facts_of_the_table(script, learner.output, dataset.has_text_target), allow_unproved
    )
    program = script.program()
    dataset.check_spaces(program.resources.x_space, program.resources.y_space)
    _segments(request)
    if learner.output_is_settled:
        refuse_for_output(program, learner.output, request.classes)
    return found


def run(
    script: ConfiguredScript,
    request: Request,
    allow_unproved: bool = False,
    any_epsilon: bool = False,
    seeks_epsilon: bool = False,
) -> Result:
    script = script.with_values(request.counts)
    found = admitted(script, request, allow_unproved)
    program, learner = found.program, request.learner
    assert program is not None
    claim = program.claim
    replaces_seeds = claim.scope.draws_rows or claim.change.reseeds
    marks = {"epsilon_found": seeks_epsilon, "any_epsilon": any_epsilon}

    def refuse_once_the_output_is_known() -> None:
        if learner.output_is_settled:
            refuse_for_output(program, learner.output, request.classes)

    uncertified: list[RunRecord] = []

    def needs_confirming(record: RunRecord) -> bool:
        if record.decision or seeks_epsilon:
            return found.proved
        uncertified.append(record)
        # Bounds and exact chances are claims too.
        return found.proved and _made_every_trial(program, record)

    def found_epsilon(record: RunRecord) -> float | None:
        assert found.proof is not None
        return Judgement(
            program, found.proof, record, script.origin, learner.output, seeks_epsilon=True
        ).epsilon

    def says_yes(record: RunRecord) -> bool:
        return found_epsilon(record) is not None if seeks_epsilon else record.decision

    reproducible = None
    try:
        record = request.execute(
            script,
            program,
            found.cost.fits if found.cost else math.inf,
            after_round=None if learner.output_is_settled else refuse_once_the_output_is_known,
            certifies=needs_confirming,
            found_epsilon=found_epsilon if seeks_epsilon else None,
            notes={"origin": script.origin, **request.notes(replaces_seeds), **marks},
            **{name: request.options.get(name) for name in ("journal", "journal_folder", "on_journal")},
        )
    except UnconfirmedError:
        if not uncertified:
            raise
        record, reproducible = uncertified[0], False
    if request.options.get("check_repeat") and reproducible is None:
        reproducible = repeats(request, claim.n)[0]
    # The user's own code has shown that when it was confirmed, where it could.
    checks_constant = request.options.get("check_constant", learner.is_sealed)
    if checks_constant and record.constant is None and says_yes(record):
        record = evolve(record, constant=predicts_a_constant(request, claim.n))
    return judged(
        script,
        evolve(record, shipped_fit=None),
        request.provenance(script.source, replaces_seeds),
        any_epsilon=any_epsilon,
        seeks_epsilon=seeks_epsilon,
        reproducible=reproducible,
        holdout=_holdout(request, record),
    )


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
    judgement = Judgement(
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
    )
    if seeks_epsilon:
        script = script.with_values(epsilon=judgement.claim.epsilon)
        found = analysis_for_a_run(script, facts)
    return Result(script, Analysis.showing(found), judgement, provenance, holdout)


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


def _segments(request: Request) -> dict[str, pd.Series]:
    """Those that the user asked for, by name. Raises if one does not fit the holdout."""
    given, dataset = request.options.get("segments"), request.dataset
    if given is None or (isinstance(given, Mapping) and not given):
        return {}
    if not dataset.is_table:
        raise RequestError("Segments divide this table's holdout. Leave out n, or leave out the segments.")
    if isinstance(given, str):
        given = [given]
    if not isinstance(given, Mapping):
        are_names = isinstance(given, list | tuple) and len(given) < dataset.unlabeled
        given = (
            {str(name): name for name in given}
            if are_names
            else {getattr(given, "name", None) or "segment": given}
        )
    frame, set_aside = frame_of(dataset), dataset.holdout_positions
    return {
        str(name): one_for_each_point(values, frame, dataset.unlabeled, dataset.labeled, set_aside)
        for name, values in given.items()
    }


def _holdout(request: Request, record: RunRecord) -> Holdout | None:
    dataset, learner = request.dataset, request.learner
    if not dataset.is_table:
        return None
    points = Rows.between(dataset.labeled, dataset.labeled + dataset.unlabeled)

    def model() -> object:
        assert record.shipped_fit is not None
        return learner.as_given(model_of(record.shipped_fit, learner))

    return Holdout(dataset, FullFit(model), learner.shipped_predictions(points), _segments(request))


def repeats(request: Request, n: int) -> tuple[bool | None, Used]:
    """Whether two more fits with the same n rows and seed agree (None if one fails), and their cost."""
    with request.backend() as backend:
        refits = Refits(backend, request.seed)
        try:
            first, second = refits.predict([_another_fit(request, n)] * 2)
        except RunError:
            return None, refits.used
    return not differ_beyond_rounding(first, second), refits.used


def predicts_a_constant(request: Request, n: int) -> bool:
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
