"""What was tested."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from attrs import asdict, frozen

from bbdsl.runtime.journal.header import Header

if TYPE_CHECKING:
    from bbdsl.algorithms.learner import Learner


@frozen
class Facts:
    algorithm: str
    # What was compared: "values", "probabilities" or "labels".
    output: str
    # The algorithm's parameters that were set from each round's seed.
    seeds_set: list[str]
    frozen_parts: list[str]
    # The user's functions that make a generator with no seed.
    unseeded: list[str]
    schema: Mapping[str, str]
    seed: int
    versions: Mapping[str, str]
    hashes: Mapping[str, str]

    @classmethod
    def of(cls, learner: Learner, source: str, seed: int) -> Facts:
        return cls.from_header(Header.of(source, {}, seed, learner, {}, notes_on(learner)))

    @classmethod
    def from_header(cls, header: Header) -> Facts:
        notes = header.notes
        return cls(
            notes.get("algorithm", "the algorithm"),
            header.output,
            notes.get("seeds_set", []),
            notes.get("frozen_parts", []),
            notes.get("unseeded", []),
            notes.get("schema", {}),
            header.seed,
            header.versions,
            {name: header.hashes[name] for name in ("script", "data", "algorithm")},
        )

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


def notes_on(learner: Learner) -> dict[str, Any]:
    """The facts that a journal's header does not hold by itself."""
    return {
        "algorithm": learner.name,
        "seeds_set": learner.seeds,
        "frozen_parts": learner.frozen_parts,
        "unseeded": learner.unseeded,
        "schema": learner.dataset.schema(),
    }
