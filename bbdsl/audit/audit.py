"""The whole audit of one analysed script."""

from __future__ import annotations

from collections.abc import Callable

from bbdsl import limits
from bbdsl.audit.arena import Arena, Contest
from bbdsl.audit.catalogue import adversaries_for
from bbdsl.audit.result import AdversaryScore, Audit
from bbdsl.audit.tournament import Tournament
from bbdsl.audit.witness import witness_source
from bbdsl.errors import RequestError
from bbdsl.planning.analysis import Analysis
from bbdsl.runtime.externs import Externs


def audit_script(
    analysis: Analysis,
    script: str,
    seed: int,
    effort: float,
    externs: Externs | None,
    progress: Callable[[float], None] | None,
) -> Audit:
    """`script` is the text that a witness file will hold."""
    program, work = analysis.program, effort * limits.AUDIT_ROUNDS
    assert program is not None and analysis.cost is not None
    arena = Arena(program, analysis.cost, externs, seed, max(work, limits.AUDIT_ROUNDS) / 8)
    adversaries = adversaries_for(arena, analysis.size_at)
    if not adversaries:
        raise RequestError(
            "An audit has no algorithm that exceeds so large a delta under this claim. Audit the script "
            "with a smaller one (--set delta=0.1, or with_values in Python)."
        )
    contests = [Contest(arena, adversary, (1, place)) for place, adversary in enumerate(adversaries)]
    tournament = Tournament(contests, float(program.claim.alpha), work, progress)
    best = tournament.run()
    scores = {contest: _score(contest, *tournament.interval(contest)) for contest in contests if contest.runs}
    if all(contest.failed == contest.runs for contest in scores):
        raise RequestError(f"Every run of the audit ended in an error. {contests[0].failure}")
    return Audit(
        analysis,
        program.claim,
        seed,
        adversaries=tuple(sorted(scores.values(), key=lambda score: (-score.low, -score.runs))),
        untried=tuple(contest.name for contest in contests if not contest.runs),
        rounds=sum(contest.rounds for contest in contests),
        witness=scores[best] if best else None,
        witness_source=witness_source(best.adversary, program, script, best.runs) if best else None,
    )


def _score(contest: Contest, low: float, high: float) -> AdversaryScore:
    adversary = contest.adversary
    return AdversaryScore(
        adversary.name,
        adversary.description,
        adversary.instability,
        contest.runs,
        contest.certified,
        contest.rate,
        low,
        high,
        contest.failed,
        str(contest.failure) if contest.failure else None,
    )
