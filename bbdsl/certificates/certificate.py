"""A verdict on a claim, with what it rests on."""

from __future__ import annotations

from typing import ClassVar, Literal

from attrs import frozen

from bbdsl.claims.claim import Claim

Outcome = Literal["certified", "unstable", "undecided"]


@frozen
class Tested:
    """The basis of a verdict from a run. An `exact` one tried every change, and so cannot be wrong."""

    kind: ClassVar[str] = "test"

    script: str
    exact: bool = False


@frozen
class Theorem:
    """The basis of a verdict that needs no run."""

    kind: ClassVar[str] = "theorem"

    name: str
    statement: str


@frozen
class Certificate:
    """Only the outcome "certified" says that the claim holds. Only "unstable" says that it does not."""

    claim: Claim
    outcome: Outcome
    basis: Tested | Theorem
    # What the user owes, and bbdsl cannot check.
    assumptions: tuple[str, ...]

    @property
    def certified(self) -> bool:
        return self.outcome == "certified"

    def __bool__(self) -> bool:
        # Otherwise `assert certificate` would pass for every algorithm.
        return self.certified
