"""What --save writes: the first right result, and every wrong one."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from spbench.bench.case import Case
from spbench.bench.problems import operation
from spbench.bench.problems.problem import Problem
from spbench.bench.timing.result import Result
from spbench.core.errors import InputError
from spbench.core.loss import lose
from spbench.core.matrix import Coo, require_in_range
from spbench.core.notes import note
from spbench.core.operations import OPERATIONS, Kind
from spbench.core.signature import Role
from spbench.core.types import field_of
from spbench.files.flow.batches import batches_of
from spbench.files.flow.stored import Stored
from spbench.files.write.arranging import Writing
from spbench.files.write.outputs import replacing, require_not_an_input
from spbench.files.write.target import checked_target
from spbench.files.write.writing import write_stored


def _saves_its_input(case: Case) -> bool:
    """Whether the result is the matrix itself, in another layout."""
    computes = case.op == "reduce" or OPERATIONS[case.op] is Kind.PRODUCT
    return not computes and case.options.own.get("action") != "symbolic"


def require_no_loss(path: Path, case: Case, inputs: Sequence[str]) -> None:
    """Refuses to save over an input. The matrix itself may be, if the writer finds nothing lost."""
    require_not_an_input(path, case.code_files if _saves_its_input(case) else inputs)


def _path_with(path: Path, words: Sequence[str], ending: str = "") -> Path:
    """For out.mtx.gz and the word `low`, this is out.low.mtx.gz, unless `ending` is given."""
    compression = checked_target(path, Writing()).codec or ""
    stem, _, extension = path.name[: len(path.name) - len(compression)].rpartition(".")
    return path.with_name(".".join([stem, *words, ending or extension + compression]))


def _write(path: Path, stored: Stored, inputs: Sequence[str], fields: tuple[str, ...] = ()) -> None:
    """No format holds a struct, so each field gets a file of its own."""
    values = field_of(stored.tuples.values, fields)
    if values.dtype.names:
        for name in values.dtype.names:
            _write(path, stored, inputs, (*fields, name))
        return
    if fields:
        path = _path_with(path, fields)
        require_not_an_input(path, inputs)
    write_stored(path, stored.with_values(np.ascontiguousarray(values)), Writing())
    if fields:
        note(f"saved the field {'.'.join(fields)} as {path}")


def _matrix_in_wrong_output(problem: Problem, output: Any) -> Coo | None:
    """None if the arrays stand for no matrix, as when a pointer or an index is out of range."""
    arrays = problem.arrays_of(output)
    most_entries = max(problem.nnz, *map(len, arrays.values()))
    for spec in operation(problem.op).signature.outputs:
        if spec.role is Role.POINTER:
            steps = np.diff(arrays[spec.name].astype(np.float64))
            if (steps < 0).any() or steps.sum() > most_entries:
                return None
    try:
        matrix = problem.as_matrix(output)
        require_in_range(matrix)
    except (InputError, IndexError, ValueError):
        return None
    return matrix if len(matrix.rows) == len(matrix.cols) == matrix.count else None


@dataclass
class Saver:
    """A wrong result takes `path` itself only where it can displace no right one."""

    path: Path
    case: Case
    read: Stored | None
    """What the input file holds, whose names and comments go with the result."""
    is_one_back_end: bool
    _has_saved: bool = False

    def save(self, problem: Problem, result: Result, output: Any) -> None:
        if result.status == "wrong":
            self._save_wrong(problem, result.backend, output)
        elif not self._has_saved:
            if cause := problem.loss:
                lose(f"cannot save {self.path}: {cause}", "give a wider --type")
            self._write(self.path, problem.as_matrix(output))
            self._has_saved = True

    def _write(self, path: Path, matrix: Coo) -> None:
        stored = Stored(batches_of(matrix))
        if self.read and _saves_its_input(self.case):
            stored = replace(self.read, batches=stored.batches, pattern=False)
        _write(path, stored, self.case.input_files)

    def _save_wrong(self, problem: Problem, backend: str, output: Any) -> None:
        if matrix := _matrix_in_wrong_output(problem, output):
            takes_the_name = self.is_one_back_end and not self.path.exists()
            path = self.path if takes_the_name else _path_with(self.path, [backend, "wrong"])
            require_not_an_input(path, self.case.input_files)
            self._write(path, matrix)
            note(f"saved the wrong result of {backend} as {path}")
            return
        path = _path_with(self.path, [backend, "wrong"], "npz")
        require_not_an_input(path, self.case.input_files)
        with replacing(path) as file:
            np.savez(file, allow_pickle=False, **problem.arrays_of(output))
        note(f"the wrong result of {backend} is no matrix; saved its arrays as {path}")
