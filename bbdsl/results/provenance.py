"""What was tested."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from attrs import field, fields_dict, frozen

from bbdsl.algorithms.learner import Learner
from bbdsl.rows import Rows
from bbdsl.runtime.journal.header import JournalHeader

# More classes than this are not named in a journal or a report.
_NAMED_CLASSES = 1_000


@frozen(kw_only=True)
class Provenance:
    # What was compared: "values", "probabilities", "labels" or "vector".
    output: str
    seed: int
    versions: Mapping[str, str]
    hashes: Mapping[str, str]
    # The rows that could train, and the unlabelled rows or the holdout.
    rows: int
    points: int
    # The rest is kept among a journal's notes, and an early journal lacks some.
    algorithm: str = "the algorithm"
    parameters: Mapping[str, str] = field(factory=dict)
    # An estimator as it prints itself, with the parameters that differ from their defaults.
    description: str | None = None
    # The algorithm's parameters that were set from each round's seed.
    seeds_set: list[str] = field(factory=list)
    frozen_parts: list[str] = field(factory=list)
    schema: Mapping[str, str] = field(factory=dict)
    # The names that the table came with, where it had any.
    source: str | None = None
    targets: list[str] = field(factory=list)
    groups_name: str | None = None
    # The target's classes, in the order of their codes and of the columns of probabilities.
    classes: list[object] = field(factory=list)
    # Whether the model may have classes of its own, as where a function fits `y == "default"`.
    own_classes: bool = False
    text_target: bool = False
    # Whether the target holds texts or whole numbers, as that of a classifier does.
    discrete_target: bool = False
    date_index: bool = False
    # Whether the table has an index, and the algorithm has code that may read it.
    may_read_index: bool = False
    weighted: bool = False
    # Whether it holds code of the user's, or is a program.
    own_code: bool = False
    # The positions in the user's table of a holdout that was set aside from it.
    set_aside: list[int] | None = field(default=None, repr=False)
    title: str | None = None
    notes: str | None = None

    @property
    def scored_class(self) -> str:
        """The class whose probability is the score, where there are two."""
        if len(self.classes) != 2:
            return "the model's second class"
        otherwise = " (or the model's second class, if it has other classes)" if self.own_classes else ""
        return f"the class {self.classes[1]!r}{otherwise}"

    @classmethod
    def from_header(cls, header: JournalHeader) -> Provenance:
        notes: dict[str, Any] = {
            name: header.notes[name] for name in fields_dict(cls) if name in header.notes
        }
        return cls(
            output=header.output,
            seed=header.seed,
            versions=header.versions,
            hashes={name: header.hashes[name] for name in ("script", "data", "algorithm")},
            rows=header.labeled,
            points=header.unlabeled,
            **notes,
        )


def notes_on(learner: Learner, replaces_seeds: bool) -> dict[str, object]:
    """The provenance that a journal's header does not hold by itself."""
    dataset = learner.dataset
    (target, *others), set_aside = dataset.target_columns, dataset.holdout_positions
    first_labels = dataset.label_matrix(Rows.between(0, min(dataset.labeled, _NAMED_CLASSES)))
    has_classes = not others and (target.text or learner.output == "probabilities")
    return {
        "algorithm": learner.name,
        "parameters": learner.parameters,
        "seeds_set": list(learner.seeds) if replaces_seeds else [],
        "frozen_parts": list(learner.frozen_parts),
        "schema": dataset.schema(),
        "targets": [name for name in dataset.y.names if isinstance(name, str) and name],
        "classes": _plain(target.classes) if has_classes and len(target.classes) <= _NAMED_CLASSES else [],
        "own_classes": learner.output == "probabilities" and not learner.keeps_classes,
        "text_target": dataset.has_text_target,
        "discrete_target": dataset.has_text_target or bool((first_labels % 1 == 0).all()),
        "date_index": dataset.has_date_index,
        "may_read_index": dataset.has_index and not (learner.is_sealed or learner.is_program),
        "own_code": not learner.is_sealed,
        "weighted": dataset.has_weights,
        "set_aside": None if set_aside is None else set_aside.tolist(),
    }


def description_of(algorithm: object) -> str | None:
    if not hasattr(algorithm, "__sklearn_tags__") or isinstance(algorithm, type):
        return None
    try:
        text = repr(algorithm)
    except Exception:  # The user's own class, which need not print itself to be tested.
        return None
    return re.sub(r" at 0x[0-9a-fA-F]+", "", " ".join(text.split()))


def _plain(classes: list[float | str]) -> list[object]:
    return [label if isinstance(label, str | int | float) else str(label) for label in classes]
