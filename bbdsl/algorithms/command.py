"""Any program as the algorithm: files and a seed in, a file of predictions out."""

from __future__ import annotations

import csv
import datetime
import hashlib
import math
import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
from attrs import field, frozen

from bbdsl.algorithms import guard, process
from bbdsl.algorithms.kinds import OUTPUTS, Model, OutsideKind
from bbdsl.data.containers import Container
from bbdsl.data.dataset import Dataset
from bbdsl.errors import AlgorithmError, FitError
from bbdsl.foreign import Table
from bbdsl.rows import Rows

_PLACES = ("{train}", "{eval}", "{seed}", "{predictions}")
_ONE_THREAD = dict.fromkeys(("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


def _arguments(argv: Sequence[str | os.PathLike[str]]) -> tuple[str, ...]:
    if (
        not isinstance(argv, list | tuple)
        or not argv
        or not all(isinstance(x, str | os.PathLike) for x in argv)
    ):
        raise AlgorithmError('A command is a list of texts, such as ["Rscript", "fit.R"]. No shell reads it.')
    return tuple(map(os.fspath, argv))


@frozen
class Command:
    """A program that is run once per round, as `argv TRAIN EVAL SEED PREDICTIONS`.

    TRAIN and EVAL are CSV files with a header; TRAIN has the target last. The program writes one line
    per row of EVAL to PREDICTIONS. Where `argv` holds {train}, {eval}, {seed} or {predictions}, those
    are replaced and nothing is appended. After `timeout` seconds the program and its children are
    ended and the round has failed.
    """

    argv: tuple[str, ...] = field(converter=_arguments)
    timeout: float | None = field(default=None)
    output: str = field(default="auto")

    @timeout.validator
    def _check_timeout(self, _: object, timeout: object) -> None:
        if timeout is not None and not (isinstance(timeout, int | float) and 0 < timeout < math.inf):
            raise AlgorithmError(f"The time-out must be a positive number of seconds, not {timeout!r}.")

    @output.validator
    def _check_output(self, _: object, output: str) -> None:
        if output not in OUTPUTS:
            raise AlgorithmError(f"The output {output!r} is not one of {', '.join(OUTPUTS)}.")


class CommandKind(OutsideKind):
    def __init__(self, command: Command, dataset: Dataset, output: str) -> None:
        if (program := shutil.which(command.argv[0])) is None:
            raise AlgorithmError(f"The program {command.argv[0]!r} was not found, or is not executable.")
        self._command, self._dataset = command, dataset
        self._folder = os.getcwd()
        self._text = output in ("auto", "labels") and dataset.has_text_target
        self.name = " ".join(command.argv)
        # With the content of the arguments that are files: an edited script is another algorithm.
        words = [
            program,
            *command.argv[1:],
            *(word.partition("=")[2] for word in command.argv if "=" in word),
        ]
        paths = [Path(self._folder, word) for word in words]
        named = [path if os.path.isdir(path) else path.parent for path in paths]
        self.folders = tuple(
            dict.fromkeys(os.path.realpath(folder) for folder in (Path(self._folder), *named))
        )
        absent = tuple(place for place in _PLACES if not any(place in word for word in command.argv))
        self.not_given = () if absent == _PLACES else absent
        self.identity = command.argv, [_file_hash(path) for path in paths if os.path.isfile(path)]

    def parameters(self) -> dict[str, str]:
        return {"command": self.name}

    def fit(self, X: Table, y: Table, rows: Rows, seed: int) -> Model:
        # The program keeps no model, so it runs when the evaluation points are known.
        return Model((X, y), seed, rows)

    def predict(self, model: Model, X: Table, probabilities: bool) -> Table:
        x, y = self._dataset.x, self._dataset.y
        with process.session(), _guarded_folder() as (folder, watch):
            train, points, answer = (Path(folder, f"{name}.csv") for name in ("train", "eval", "predictions"))
            _write(train, [(x, model.fitted[0], "x"), (y, model.fitted[1], "y")])
            _write(points, [(x, X, "x")])
            values = dict(zip(_PLACES, map(str, (train, points, model.seed, answer)), strict=True))
            self._run(_fill(self._command.argv, values), Path(folder, "log"), watch)
            if not answer.exists():
                raise FitError(f"{self.name} ended without writing its predictions file, the last argument.")
            with answer.open(newline="", encoding="utf-8-sig") as file:
                lines = [line for line in csv.reader(file) if line]
        if len({len(line) for line in lines}) > 1:
            raise FitError(f"The lines that {self.name} wrote do not all hold the same number of values.")
        if self._text and lines:
            targets = self._dataset.target_columns
            if self._command.output != "labels" and not all(
                any(x in t.codes for t in targets) for x in lines[0]
            ):
                with suppress(ValueError):
                    return np.array(lines, dtype=np.float64)
            return np.array(lines, dtype=object)
        try:
            return np.array([[_number(cell) for cell in line] for line in lines])
        except ValueError as error:
            raise FitError(f"{self.name} must write only numbers, with no header line: {error}.") from error

    def _run(self, argv: list[str], log: Path, watch: guard.Guard) -> None:
        timeout = self._command.timeout
        threads = _ONE_THREAD | {"OMP_NUM_THREADS": str(process.programs_threads)}
        # A file, unlike a pipe, cannot be held open by a child that outlives the program.
        with log.open("wb") as output:
            child = subprocess.Popen(
                argv,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                cwd=self._folder,
                env=os.environ | threads | {guard.MARK: str(log.parent)},
                start_new_session=True,
            )
            try:
                watch.started(child.pid)
                status = child.wait(timeout)
            except subprocess.TimeoutExpired:
                raise FitError(f"{self.name} timed out after {timeout:g} s and was ended.") from None
            finally:
                if child.poll() is None:
                    guard.end_marked(str(log.parent), [child.pid])
                guard.end_group(child.pid)
                child.kill()
                child.wait()
                watch.ended(child.pid)
        if status:
            how = f"was killed by signal {-status}" if status < 0 else f"ended with status {status}"
            with log.open("rb") as output_file:
                output_file.seek(max(0, log.stat().st_size - 1000))
                said = output_file.read().decode(errors="replace").strip()
            raise FitError(f"{self.name} {how}." + (f" Its last output:\n{said}" if said else ""))


@contextmanager
def _guarded_folder() -> Iterator[tuple[str, guard.Guard]]:
    watch = process.session.resource(guard.Guard)
    with tempfile.TemporaryDirectory(dir=watch.folder) as folder:
        yield folder, watch


def _fill(argv: Sequence[str], values: dict[str, str]) -> list[str]:
    filled = list(argv)
    for place, value in values.items():
        filled = [argument.replace(place, value) for argument in filled]
    return filled if filled != list(argv) else [*argv, *values.values()]


def _write(path: Path, tables: list[tuple[Container, Any, str]]) -> None:
    header, columns = [], []
    for table, piece, letter in tables:
        for position, (name, dtype) in enumerate(zip(table.names, table.dtypes(), strict=True)):
            plain = letter if len(table.names) == 1 else f"{letter}{position + 1}"
            header.append(name if isinstance(name, str) else plain)
            # One blank makes floats of a column. A program may compare its cells as texts.
            is_whole = position in table.widened_columns or dtype.lower().startswith(("int", "uint", "bool"))
            columns.append([_cell(cell, is_whole) for cell in table.column(piece, position).tolist()])
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, lineterminator="\n").writerows([header, *zip(*columns, strict=True)])


def _cell(value: object, is_whole: bool) -> Any:
    if value != value:
        return None
    if isinstance(value, datetime.date):
        return value.isoformat()
    if isinstance(value, bool) or (is_whole and isinstance(value, float) and value.is_integer()):
        return int(value)
    return value


def _number(cell: str) -> float:
    special = {"true": 1.0, "false": 0.0, "na": math.nan, "": math.nan}
    return special[word] if (word := cell.strip().lower()) in special else float(cell)


def _file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
