"""An algorithm on a table, and how to run it."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from typing import Any

from attrs import field, frozen

from bbdsl.algorithms.learner import Learner
from bbdsl.api.options import Algorithm
from bbdsl.checker.configured import ConfiguredScript
from bbdsl.checker.program import Program
from bbdsl.claims.scope import Scope
from bbdsl.data.dataset import Dataset
from bbdsl.data.seeds import default_seed
from bbdsl.errors import RequestError
from bbdsl.foreign import Table
from bbdsl.results.provenance import Provenance, description_of, notes_on
from bbdsl.runtime.fits import Backend
from bbdsl.runtime.journal.header import JournalHeader
from bbdsl.runtime.journal.replay import recorded_header
from bbdsl.runtime.record import RunRecord, Used
from bbdsl.runtime.run import checked_seed, open_backend, run_program


@frozen
class Request:
    dataset: Dataset
    algorithm: Algorithm
    seed: int
    jobs: int | str | None
    options: Mapping[str, Any]
    learner: Learner = field(init=False)

    @learner.default
    def _learner(self) -> Learner:
        output, params = self.options.get("output", "auto"), self.options.get("params")
        return Learner.of(self.algorithm, self.dataset, output, params)

    @classmethod
    def of(
        cls,
        scope: Scope,
        algorithm: Algorithm,
        X: Table,
        y: Table,
        unlabeled: Table,
        seed: int | None,
        jobs: int | str | None,
        options: Mapping[str, object],
    ) -> Request:
        seed = seed_for(seed, X, y, options)
        return cls(dataset_of(scope, X, y, unlabeled, seed, options), algorithm, seed, jobs, options)

    @property
    def counts(self) -> dict[str, int]:
        """The header values that the table settles."""
        dataset = self.dataset
        if dataset.is_table:
            return {"n": dataset.labeled, "given.holdout": dataset.unlabeled, "given.groups": dataset.groups}
        return {"given.labeled": dataset.labeled, "given.unlabeled": dataset.unlabeled}

    def notes(self, replaces_seeds: bool) -> dict[str, Any]:
        words = {name: self.options.get(name) for name in ("title", "notes", "source")}
        words["description"] = None if self.options.get("params") else description_of(self.algorithm)
        words["groups_name"] = getattr(self.options.get("groups"), "name", None)
        given = {name: str(text) for name, text in words.items() if text}
        return notes_on(self.learner, replaces_seeds) | given

    def provenance(self, source: str, replaces_seeds: bool) -> Provenance:
        header = JournalHeader.of(source, {}, self.seed, self.learner, {}, self.notes(replaces_seeds))
        return Provenance.from_header(header)

    def execute(
        self,
        script: ConfiguredScript,
        program: Program,
        most_fits: float,
        after_round: Callable[[], None] | None = None,
        **more: Any,
    ) -> RunRecord:
        """Runs a script's program, proved or not."""
        users_progress = self.options.get("progress")

        def progress(used: Used) -> None:
            if after_round is not None:
                after_round()
            if users_progress is not None:
                users_progress(used, most_fits)

        return run_program(
            program,
            self.dataset,
            self.learner,
            source=script.source,
            overrides=dict(script.overrides),
            seed=self.seed,
            progress=progress if after_round or users_progress else None,
            **self._places(),
            **self._given("externs", "failures", "journal", "journal_folder", "on_journal"),
            **more,
        )

    def backend(self) -> AbstractContextManager[Backend]:
        """For fits that are no part of a test."""
        return open_backend(self.learner, **self._places())

    def _places(self) -> dict[str, Any]:
        # A table's fits are large, and a population's are small.
        usual = "auto" if self.dataset.is_table else 1
        jobs = usual if self.jobs is None else self.jobs
        return {"jobs": jobs, **self._given("executor", "scheduler", "timeout")}

    def _given(self, *names: str) -> dict[str, Any]:
        return {name: self.options[name] for name in names if name in self.options}


def seed_for(seed: int | None, X: Table, y: Table, options: Mapping[str, Any]) -> int:
    if seed is None and (header := recorded_header(options.get("journal"))):
        seed = header.seed
    return default_seed(X, y) if seed is None else checked_seed(seed)


def dataset_of(
    scope: Scope, X: Table, y: Table, unlabeled: Table, seed: int, options: Mapping[str, object]
) -> Dataset:
    holdout, groups, weights = (options.get(name) for name in ("holdout", "groups", "sample_weight"))
    if scope.draws_rows:
        if groups is not None:
            raise RequestError(
                "A claim about the population needs independent rows, so groups have no meaning there. "
                "Leave out n to certify this table's model against dropping a group."
            )
        if holdout is not None:
            raise RequestError(
                "A claim about the population draws its own points, so it has no holdout. Leave out n to "
                "certify this table's model on the holdout, or give these rows as unlabeled."
            )
        return Dataset.of(X, y, unlabeled, sample_weight=weights)
    if unlabeled is not None:
        raise RequestError(
            "Unlabelled rows serve a claim about the population. For this table's model, give them as the "
            "holdout; or give n."
        )
    asks_at_points = not callable(options.get("output"))
    return Dataset.of_table(
        X, y, holdout, groups=groups, sample_weight=weights, seed=seed, needs_holdout=asks_at_points
    )
