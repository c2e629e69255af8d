"""The whole audit of one analysed script."""

from __future__ import annotations

from collections.abc import Callable

from attrs import evolve

from bbdsl import limits
from bbdsl.algorithms.process import session
from bbdsl.audit.arena import Arena, Contest
from bbdsl.audit.catalogue import Catalogue
from bbdsl.audit.habits import Habits
from bbdsl.audit.laws import Laws
from bbdsl.audit.result import Attempt, Audit
from bbdsl.audit.search import Search
from bbdsl.audit.witness import witness_source
from bbdsl.errors import RequestError
from bbdsl.planning.analysis import Analysis
from bbdsl.runtime.externs import Externs

# The numbers of columns to try, where the script makes points or picks columns as it runs.
_WIDTHS = range(1, 17)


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
    with session():
        return _audit(analysis, arena, script, work, progress)


def _audit(
    analysis: Analysis, arena: Arena, script: str, work: float, progress: Callable[[float], None] | None
) -> Audit:
    program, seed = arena.program, arena.seed
    adversaries = tuned_catalogue(arena).all(analysis.size_at)
    if not adversaries:
        raise RequestError("delta is too near to 1 for an audit to build an algorithm that exceeds it.")
    contests = [Contest(arena, adversary, (1, place)) for place, adversary in enumerate(adversaries)]
    search = Search(contests, float(program.claim.alpha), work, progress)
    best = search.run()
    attempts = {contest: _attempt(contest, *search.interval(contest)) for contest in contests if contest.runs}
    if all(contest.failed == contest.runs for contest in attempts):
        raise RequestError(f"Every run of the audit ended in an error. {contests[0].failure}")
    return Audit(
        analysis,
        program.claim,
        seed,
        adversaries=tuple(sorted(attempts.values(), key=lambda attempt: (-attempt.low, -attempt.runs))),
        untried=tuple(contest.name for contest in contests if not contest.runs),
        rounds=sum(contest.rounds for contest in contests),
        witness=attempts[best] if best else None,
        witness_source=witness_source(best.adversary, program, script, best.runs) if best else None,
    )


def tuned_catalogue(arena: Arena) -> Catalogue:
    """Learns from pilot runs which table the script can run on, and which seeds it always uses."""
    program, habits = arena.program, Habits.of(arena.program)
    tried = []
    for width in _WIDTHS if habits.makes_points or habits.reads_rows else _WIDTHS[:1]:
        laws = Laws(program, habits, width)
        # An algorithm that never moves takes the path to a certificate.
        stable = evolve(Catalogue(program.claim, habits, laws, frozenset()).plain(), heights=(0, 0, 0, 0))
        pilot = Contest(arena, stable, (0, width))
        first, second = _seeds_of_a_run(pilot), _seeds_of_a_run(pilot)
        tried.append(Catalogue(program.claim, habits, laws, first & second))
        if not pilot.failed:
            return tried[-1]
    return tried[0]


def _seeds_of_a_run(pilot: Contest) -> frozenset[int]:
    pilot.seeds_seen = seen = set[int]()
    pilot.play()
    return frozenset(seen)


def _attempt(contest: Contest, low: float, high: float) -> Attempt:
    adversary = contest.adversary
    return Attempt(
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
        adversary,
    )
