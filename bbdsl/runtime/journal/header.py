"""What a journal says about its run."""

from __future__ import annotations

import hashlib
import json
import platform
from collections.abc import Mapping
from decimal import Decimal
from fractions import Fraction

from attrs import asdict, evolve, fields_dict, frozen

from bbdsl.algorithms.copying.identity import fingerprint
from bbdsl.algorithms.learner import Learner
from bbdsl.runtime.externs import Externs
from bbdsl.runtime.journal.store import Store
from bbdsl.version import __version__

_HASHED = {"script": "script", "data": "table", "algorithm": "algorithm", "externs": "set of externs"}


@frozen
class JournalHeader:
    source: str
    overrides: Mapping[str, object]
    seed: int
    # Of the "script", "data", "algorithm" and "externs".
    hashes: Mapping[str, str]
    versions: Mapping[str, str]
    # The rows of the two tables, and which of the algorithm's outputs was compared.
    labeled: int
    unlabeled: int
    output: str
    notes: Mapping[str, object]
    # False in journals of the first release, whose hashes of the user's code cannot be made again.
    hashes_whole_algorithm: bool = False

    @classmethod
    def of(
        cls,
        source: str,
        overrides: Mapping[str, object],
        seed: int,
        learner: Learner,
        externs: Externs,
        notes: Mapping[str, object],
    ) -> JournalHeader:
        dataset = learner.dataset
        hashes = {
            "script": hashlib.sha256(source.encode()).hexdigest(),
            "data": dataset.fingerprint(),
            "algorithm": learner.fingerprint(),
            "externs": fingerprint(sorted(externs.items())),
        }
        versions = {"bbdsl": __version__, "python": platform.python_version(), **learner.versions()}
        sizes = dataset.labeled, dataset.unlabeled
        return cls(
            source,
            overrides,
            seed,
            hashes,
            versions,
            *sizes,
            learner.output,
            notes,
            hashes_whole_algorithm=True,
        )

    @property
    def plain_overrides(self) -> dict[str, object]:
        return {name: _encoded(value) for name, value in self.overrides.items()}

    def to_json(self) -> str:
        plain = evolve(self, overrides=self.plain_overrides, notes=dict(self.notes))
        return json.dumps(asdict(plain, recurse=False))

    @classmethod
    def read(cls, store: Store) -> JournalHeader:
        stored = json.loads(store.header)
        header = cls(**{name: stored[name] for name in fields_dict(cls) if name in stored})
        overrides = {name: _decoded(value) for name, value in header.overrides.items()}
        return evolve(header, overrides=overrides, output=store.output() or header.output)

    def other_versions(self, recorded: JournalHeader) -> list[str]:
        """The recorded versions of the algorithm's libraries, where they are not these."""
        return [
            f"{name} {version}"
            for name, version in recorded.versions.items()
            if name != "bbdsl" and self.versions.get(name, version) != version
        ]

    def difference(self, other: JournalHeader) -> str | None:
        """Why this run cannot resume the other's journal."""
        for key, name in _HASHED.items():
            is_comparable = other.hashes_whole_algorithm or key in ("script", "data")
            if is_comparable and self.hashes[key] != other.hashes[key]:
                return f"another {name}"
        if not other.hashes_whole_algorithm and self.other_versions(other):
            return "another algorithm"
        ours, theirs = self.plain_overrides, other.plain_overrides
        if names := sorted(name for name in {*ours, *theirs} if ours.get(name) != theirs.get(name)):
            return f"a script with another value of {', '.join(names)}"
        if bool(self.notes.get("epsilon_found")) != bool(other.notes.get("epsilon_found")):
            return "a script with another value of epsilon"
        return None if self.seed == other.seed else f"another seed ({other.seed})"


def _encoded(value: object) -> object:
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, list | tuple | range):
        return [_encoded(item) for item in value]
    if isinstance(value, Decimal):
        return float(value)
    if isinstance(value, Fraction):
        return {"fraction": [hex(part) for part in value.as_integer_ratio()]}
    # Python refuses to write very long ints in decimal.
    return {"int": hex(value)} if isinstance(value, int) and value.bit_length() > 64 else value


def _decoded(value: object) -> object:
    if isinstance(value, list):
        return [_decoded(item) for item in value]
    if isinstance(value, dict):
        return int(value["int"], 16) if "int" in value else Fraction(*(int(x, 16) for x in value["fraction"]))
    return value
