"""Checks a request for an audit."""

from __future__ import annotations

import os
from collections.abc import Callable
from numbers import Real
from pathlib import Path

from attrs import evolve

from bbdsl import limits
from bbdsl.api.admission import refuse_endless
from bbdsl.audit.audit import audit_script
from bbdsl.audit.result import Audit as AuditData
from bbdsl.checker.configured import ConfiguredScript
from bbdsl.errors import RequestError
from bbdsl.output_files import anchored
from bbdsl.runtime.externs import Externs
from bbdsl.runtime.run import checked_seed
from bbdsl.views.document import Document
from bbdsl.views.documents.audit import document
from bbdsl.views.shown import Shown


class Audit(Shown, AuditData):
    """What `Test.audit` found. `refuted` is its answer, and `adversaries` has each one's runs."""

    def document(self) -> Document:
        return document(self)


def audit(
    script: ConfiguredScript,
    seed: int,
    effort: float,
    externs: Externs | None,
    witness: str | os.PathLike[str] | None,
    progress: Callable[[float], None] | None,
) -> Audit:
    if not (isinstance(effort, Real) and 0.001 <= effort <= limits.AUDIT_EFFORT):
        raise RequestError(f"The effort must be from 0.001 to {limits.AUDIT_EFFORT:,}, not {effort!r}.")
    if witness is not None and not (isinstance(witness, str | os.PathLike) and _has_a_folder(Path(witness))):
        raise RequestError(f"The witness needs a file name in a folder that exists, not {witness!r}.")
    # An extern may change directory.
    path = None if witness is None else anchored(Path(witness).parent) / Path(witness).name
    seed, analysis = checked_seed(seed), refuse_endless(script)
    found = audit_script(analysis, script.to_script(), seed, float(effort), externs, progress)
    if path is not None and found.refuted:
        found = evolve(found, witness_file=found.write_witness(path))
    return Audit.showing(found)


def _has_a_folder(path: Path) -> bool:
    return os.path.isdir(path.parent) and not os.path.isdir(path)
