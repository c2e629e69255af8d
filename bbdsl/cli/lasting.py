"""Makes the estimator of `bbdsl stabilize`. The guarantee compares two runs, so both must make the same."""

from __future__ import annotations

import contextlib
import os

from loky import BrokenProcessPool, ProcessPoolExecutor

from bbdsl.algorithms import process
from bbdsl.algorithms.copying.identity import Survey, fingerprint
from bbdsl.algorithms.estimators.kind import made_estimator
from bbdsl.algorithms.estimators.parts import is_estimator
from bbdsl.algorithms.installed import KNOWN, package_of
from bbdsl.algorithms.loading import load_algorithm
from bbdsl.cli.inputs import Inputs
from bbdsl.errors import RequestError


def lasting_estimator(reference: str, inputs: Inputs, seed: int) -> object:
    estimator, digest = _made(inputs.algorithm, inputs.params, seed)
    source = reference.rpartition(":")[0]
    is_known = package_of(source) in KNOWN and not source.endswith(".py")
    if not is_known and digest != _digest_elsewhere(reference, inputs, seed):
        raise RequestError(
            f"{reference} is another estimator each time that it is loaded, so another run would change "
            "every model. Sort any set of names, seed what it draws, and keep the time and temporary "
            "folders out of it."
        )
    if not (is_estimator(inputs.algorithm) or Survey(inputs.algorithm).weights):
        # The certificate asks whether the generators from which it was made are seeded.
        process.seed_globals(seed % process.SEED_LIMIT)
    return estimator


def _made(algorithm: object, params: dict[str, object], seed: int) -> tuple[object, str]:
    def made() -> object:
        with process.session():
            process.seed_globals(process.derive(seed, "making"))
            return made_estimator(algorithm, params)

    # The first may import a library, whose generator is seeded only from then on.
    _, estimator, again = made(), made(), made()
    if (digest := fingerprint(estimator)) != fingerprint(again):
        raise RequestError(
            f"Each new {type(estimator).__name__} differs from the last, so another run would change every "
            "model. Let it draw its numbers in `fit`, from its `random_state`."
        )
    return estimator, digest


def _digest_elsewhere(reference: str, inputs: Inputs, seed: int) -> str:
    with (
        contextlib.chdir(inputs.folder),
        ProcessPoolExecutor(1, env=process.lasting_hash_seed()) as elsewhere,
    ):
        try:
            return str(elsewhere.submit(_load_quietly, reference, inputs.params, seed).result())
        except BrokenProcessPool as error:
            raise RequestError(f"{reference} ended the second process in which it was loaded.") from error


def _load_quietly(reference: str, params: dict[str, object], seed: int) -> str:
    nowhere = os.open(os.devnull, os.O_WRONLY)
    os.dup2(nowhere, 1)
    os.dup2(nowhere, 2)
    return _made(load_algorithm(reference), params, seed)[1]
