"""Takes a program from its first statement to its decision, on any back end."""

from __future__ import annotations

from bbdsl.checker import program as ir
from bbdsl.checker.evaluator import Frame
from bbdsl.errors import EvaluationError
from bbdsl.runtime.externs import Externs
from bbdsl.runtime.host import RunHost
from bbdsl.runtime.interpreter import Interpreter
from bbdsl.runtime.lookahead import Lookahead
from bbdsl.runtime.randomness import stream
from bbdsl.runtime.record import RunRecord


def interpret(host: RunHost, externs: Externs) -> RunRecord:
    program, seed, recorder = host.program, host.seed, host.recorder
    variables = [declared.variable for declared in program.evidence]
    interpreter = (Lookahead if host.backend.runs_ahead else Interpreter)(host, externs)
    frame = _first_frame(program, seed)
    try:
        end = interpreter.run(frame)
        frame = end.frame or frame
        host.meter.steps = 0
        if program.decision.usage.effects:
            # Its own stream, since a parallel run has drawn further in the body's.
            host.random = stream(seed, "decision")
        decision = bool(interpreter.expression(program.decision)(frame))
    except EvaluationError as error:
        if error.span is not None:
            error.args = (f"Line {error.span[0]}: {error}",)
        raise
    return RunRecord(
        decision=decision,
        ended_by=end.reason,
        used=end.used or host.ledger.used(),
        failed=tuple(host.failures.rounds),
        failed_count=host.failures.count,
        evidence={variable.name: interpreter.load(variable)(frame) for variable in variables},
        rounds=recorder.rounds,
        comparisons=recorder.comparisons,
        observations=recorder.observations,
        complete=host.details and recorder.complete,
        # A model's own vector is the same at every point by design.
        constant=False if host.backend.output == "vector" else recorder.constancy.constant,
        score_range=recorder.score_range,
        refits_differ=recorder.refits_differ,
        baseline=recorder.baseline,
        breaches=host.monitor.breaches,
        unclean_comparison=host.monitor.unclean_comparison,
        second_answer=host.answers.second_answer,
        failure_spread=host.failure_spread,
        predict_calls=host.predict_calls.as_rounds(),
        shipped=recorder.shipped,
        shipped_fit=host.shipped,
        warnings=recorder.warnings,
    )


def _first_frame(program: ir.Program, seed: int) -> Frame:
    frame: Frame = [None] * (program.slots + 1)
    for position, declared in enumerate(program.evidence):
        draw = stream(seed, "evidence", position).random_sample()
        state = declared.kind.start(declared.trials, declared.level, program.claim.delta, draw)
        frame[declared.variable.slot] = state
    return frame
