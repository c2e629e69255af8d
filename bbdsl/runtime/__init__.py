"""Runs checked programs: the interpreter, its budgets, its back ends and its journal."""

from bbdsl.runtime.fits import RoundError
from bbdsl.runtime.record import Baseline, Comparison, FailedRound, Observation, RoundRecord, RunRecord, Used
from bbdsl.runtime.replay import (
    JournalInfo,
    ReplayedRound,
    UnfinishedJournalError,
    export_rounds,
    read_journal,
    replay_journal,
    replay_round,
)
from bbdsl.runtime.run import run_program
from bbdsl.runtime.store import AlteredJournalError

__all__ = [
    "AlteredJournalError",
    "Baseline",
    "Comparison",
    "FailedRound",
    "JournalInfo",
    "Observation",
    "ReplayedRound",
    "RoundError",
    "RoundRecord",
    "RunRecord",
    "UnfinishedJournalError",
    "Used",
    "export_rounds",
    "read_journal",
    "replay_journal",
    "replay_round",
    "run_program",
]
