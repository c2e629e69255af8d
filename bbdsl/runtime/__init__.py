"""Runs checked programs: the interpreter, its budgets, its back ends and its journal."""

from bbdsl.runtime.fits import RoundError
from bbdsl.runtime.record import Baseline, Comparison, FailedRound, Observation, RoundRecord, RunRecord, Used
from bbdsl.runtime.run import run_program

__all__ = [
    "Baseline",
    "Comparison",
    "FailedRound",
    "Observation",
    "RoundError",
    "RoundRecord",
    "RunRecord",
    "Used",
    "run_program",
]
