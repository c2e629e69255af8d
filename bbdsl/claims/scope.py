"""Whose model a claim is about."""

from __future__ import annotations

from enum import StrEnum


class Scope(StrEnum):
    # A model fitted to n fresh rows and a random seed, and asked at a fresh point: Definition 1.
    POPULATION = "population"
    # The model fitted to the user's rows, in their order and with their seeds, and asked at a holdout.
    TABLE = "table"

    @property
    def draws_rows(self) -> bool:
        """Whether a trial needs fresh rows. If not, the change is all that is random."""
        return self is Scope.POPULATION

    @property
    def phrase(self) -> str:
        return "the population" if self.draws_rows else "this table"

    @property
    def assumptions(self) -> tuple[str, ...]:
        return ("The rows are independent draws from one distribution.",) if self.draws_rows else ()
