"""The public results: each is its data, with the ways to show it."""

from __future__ import annotations

from bbdsl.results import comparison, diagnosis, estimate, replay, run, simulation
from bbdsl.views.document import Document
from bbdsl.views.documents import comparison as comparison_view
from bbdsl.views.documents import diagnosis as diagnosis_view
from bbdsl.views.documents import estimate as estimate_view
from bbdsl.views.documents import replay as replay_view
from bbdsl.views.documents import run as run_view
from bbdsl.views.documents import simulation as simulation_view
from bbdsl.views.documents import verdict as verdict_view
from bbdsl.views.shown import Shown


class Result(Shown, run.RunResult):
    """What a run found. It is true in an `if` or an `assert` only when it is certified."""

    def document(self) -> Document:
        return run_view.document(self)

    @property
    def verdict(self) -> str:
        return verdict_view.verdict(self)

    @property
    def caveats(self) -> list[str]:
        return verdict_view.caveats(self)


class Estimate(Shown, estimate.Estimate):
    """`estimate[n]` holds the estimates at that n. Nothing here is a certificate."""

    def document(self) -> Document:
        return estimate_view.document(self)

    @property
    def caveats(self) -> list[str]:
        return estimate_view.caveats(self)


class Diagnosis(Shown, diagnosis.Diagnosis):
    """Why a model moves. Nothing here is a certificate."""

    def document(self) -> Document:
        return diagnosis_view.document(self)

    @property
    def advice(self) -> list[str]:
        return diagnosis_view.advice(self)


class Comparison(Shown, comparison.Comparison):
    """`comparison[name]` is that model's `Result`. All of them hold together at level α."""

    def document(self) -> Document:
        return comparison_view.document(self)


class Simulation(Shown, simulation.Simulation):
    """The power and the cost of a test for one algorithm."""

    def document(self) -> Document:
        return simulation_view.document(self)


class Replay(Shown, replay.Replay):
    """One round of a journal, fitted again."""

    def document(self) -> Document:
        return replay_view.document(self)
