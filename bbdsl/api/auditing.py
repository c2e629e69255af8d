"""Checks a request for an audit."""

from __future__ import annotations

import os
from collections.abc import Callable
from numbers import Real
from pathlib import Path

from attrs import evolve

from bbdsl import limits
from bbdsl.api.refusals import refuse_endless
from bbdsl.api.test import Test
from bbdsl.audit.audit import audit_script
from bbdsl.audit.result import Audit
from bbdsl.errors import RequestError
from bbdsl.runtime.externs import Externs
from bbdsl.runtime.run import checked_seed


def audit(
    test: Test,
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
    seed, analysis = checked_seed(seed), refuse_endless(test)
    found = audit_script(analysis, test.to_script(), seed, float(effort), externs, progress)
    if witness is None or not found.refuted:
        return found
    return evolve(found, witness_file=found.write_witness(witness))


def _has_a_folder(path: Path) -> bool:
    return os.path.isdir(path.parent) and not os.path.isdir(path)
