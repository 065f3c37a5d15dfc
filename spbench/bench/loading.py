"""From a source to the problem that an operation makes of it."""

import shutil
import sys
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from time import perf_counter
from typing import NamedTuple

from spbench.bench.problems import operation
from spbench.bench.problems.operand import Operand, in_order
from spbench.bench.problems.options import Options
from spbench.bench.problems.problem import Problem
from spbench.bench.problems.read import ReadProblem
from spbench.bench.problems.write import WriteProblem
from spbench.bench.timing.result import MatrixInfo
from spbench.core.atomic import temporary_folder
from spbench.core.casts import FROM_TYPE, store_as
from spbench.core.errors import InputError
from spbench.core.matrix import Coo
from spbench.core.operations import OPERATIONS, Kind
from spbench.core.types import TYPES, type_of
from spbench.files.flow.batches import batches_of
from spbench.files.flow.faults import FormatError
from spbench.files.flow.stored import Origin, Stored
from spbench.files.formats.options import Reading
from spbench.files.io.collection import located
from spbench.files.io.streams import Input
from spbench.files.read.generators import generate
from spbench.files.read.inputs import Source
from spbench.files.read.opening import read_stored
from spbench.files.write.writing import write_matrix
from spbench.kernels.canonical import count_entries
from spbench.ops.replay import digest


class Loaded(NamedTuple):
    problem: Problem
    info: MatrixInfo
    read: Stored | None
    """All that the file holds. A generated matrix has none."""


def reading_for(source: Source, options: Options) -> Reading:
    # With --from-type alone, the file's own type is still the operator's.
    narrow = options.type is not None
    return replace(source.reading, wanted=options.stored, narrow=narrow, advice=FROM_TYPE)


def _timed_read(source: Source, reading: Reading) -> tuple[Stored, float]:
    path, start = located(source.text), perf_counter()
    return read_stored(path, reading), perf_counter() - start


def _info(source: Source, tuples: Coo, seconds: float) -> MatrixInfo:
    return MatrixInfo(source.name, *tuples.shape, 0, tuples.count, digest(tuples), seconds)


def _as_file(source: Source, options: Options, folder: Path) -> Path:
    """A file that can be read many times. A generated matrix or a stream is written to one."""
    if source.generated:
        tuples = generate(source.text, options.stored or TYPES["fp64"], options.seed)
        write_matrix(folder / "input.mtx", tuples)
        return folder / "input.mtx"
    path = Path(located(source.text))
    if source.text != "-" and not (path.is_fifo() or path.is_char_device()):
        return path
    with (
        (folder / source.file_name).open("wb") as copy,
        sys.stdin.buffer if source.text == "-" else path.open("rb") as stream,
    ):
        try:
            shutil.copyfileobj(Input(stream), copy)
        except FormatError as error:
            raise error.within("standard input" if source.text == "-" else source.text) from None
    return folder / source.file_name


def _file_problem(op: str, source: Source, options: Options, folder: Path) -> Loaded:
    path, reading = _as_file(source, options, folder), reading_for(source, options)
    start = perf_counter()
    stored = read_stored(path, reading)
    info = _info(source, stored.tuples, perf_counter() - start)
    info = replace(info, nnz=count_entries(stored.tuples))
    if op == "read":
        return Loaded(ReadProblem(path, stored, info.nnz, reading), info, stored)
    if options.stored:
        stored = stored.with_values(store_as(stored.tuples.values, options.stored, source.name, ""))
    tuples = in_order(stored.tuples, options.order, options.seed)
    path = folder / "output.mtx"
    write_matrix(path, tuples)
    problem = WriteProblem(
        path, Stored(batches_of(tuples), origin=Origin("mtx")), info.nnz, path.stat().st_size
    )
    return Loaded(problem, info, stored)


class _KeptFile(NamedTuple):
    source: Source
    content: Stored | InputError
    read_seconds: float


class _KeptOperand(NamedTuple):
    key: Hashable
    operand: Operand
    info: MatrixInfo
    read: Stored | None


class Loader:
    """Makes problems, and keeps the last matrix for the next one.

    With `for_all_types`, a file is read once in its own type and then converted for each problem.
    Without it, the file is parsed straight into the type that is wanted.
    """

    def __init__(self, for_all_types: bool = False) -> None:
        self._for_all_types = for_all_types
        self._file: _KeptFile | None = None
        self._operand: _KeptOperand | None = None

    def keep(self, source: Source) -> _KeptFile:
        """Reads a file in its own type, unless it is the one that is already kept."""
        if not self._file or self._file.source != source:
            self._file = self._operand = None  # The old matrix is freed before the new is read.
            try:
                self._file = _KeptFile(source, *_timed_read(source, reading_for(source, Options())))
            except InputError as error:
                self._file = _KeptFile(source, error, 0)
        return self._file

    def _read(self, source: Source, reading: Reading) -> tuple[Stored, float]:
        if not self._for_all_types:
            return _timed_read(source, reading)
        _, content, seconds = self.keep(source)
        if isinstance(content, InputError):
            if not reading.wanted:
                raise InputError(str(content))
            # A number that does not fit the file's own type may fit the wanted one.
            return _timed_read(source, reading)
        values = content.tuples.values
        value_type = reading.type_for(type_of(values.dtype))
        return content.with_values(store_as(values, value_type, source.name)), seconds

    def _load(self, source: Source, options: Options, terminal_value: bool | None) -> _KeptOperand:
        value_type, reading = options.stored or TYPES["fp64"], reading_for(source, options)
        key: Hashable = source, reading
        if source.generated:
            key = source, value_type, options.seed, terminal_value
        if not self._operand or self._operand.key != key or source.text == "-":
            self._operand = read = None
            if source.generated:
                self._file, start = None, perf_counter()
                tuples = generate(source.text, value_type, options.seed, terminal_value)
                seconds = perf_counter() - start
            else:
                read, seconds = self._read(source, reading)
                tuples = read.tuples
            operand = Operand(tuples, source.name, source.generated)
            self._operand = _KeptOperand(key, operand, _info(source, tuples, seconds), read)
        return self._operand

    def _kernel_problem(self, op: str, source: Source, options: Options) -> Loaded:
        declared, terminal_value = operation(op), None
        if not declared.applies_operator and options.type and options.type.fields:
            raise InputError(f"{op} applies no operator, so --type cannot be a struct")
        if source.generated and declared.generator_options:
            options, terminal_value = declared.generator_options(options)
        _, operand, info, read = self._load(source, options, terminal_value)
        assert declared.make, "only an operation on a file has no make"
        problem = declared.make(operand, options)
        return Loaded(problem, replace(info, nnz=problem.nnz), read)

    @contextmanager
    def problem(self, op: str, source: Source, options: Options) -> Iterator[Loaded]:
        """The problem's temporary files, if it has any, last as long as the block."""
        if OPERATIONS[op] is not Kind.FILE:
            yield self._kernel_problem(op, source, options)
            return
        try:
            with temporary_folder() as folder:
                yield _file_problem(op, source, options, folder)
        except OSError as error:
            raise InputError(
                f"cannot use a temporary file ({error}); set TMPDIR to a folder with room"
            ) from None
