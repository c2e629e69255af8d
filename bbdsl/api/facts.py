"""What was tested, in a form that a journal can hold."""

from __future__ import annotations

import hashlib
import platform
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from attrs import asdict, frozen

from bbdsl.version import __version__

if TYPE_CHECKING:
    from bbdsl.adapters.learner import Learner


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
        return cls(
            learner.name,
            learner.output,
            learner.seeds,
            learner.frozen_parts,
            learner.unseeded,
            learner.dataset.schema(),
            seed,
            {"bbdsl": __version__, "python": platform.python_version(), **learner.versions()},
            {
                "script": digest(source),
                "data": learner.dataset.fingerprint(),
                "algorithm": learner.fingerprint(),
            },
        )

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()
