"""From a source to the problem that an operation makes of it."""

import shutil
import sys
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from time import perf_counter

from spbench.core.atomic import temporary_folder
from spbench.core.casts import FROM_TYPE, store_as
from spbench.core.errors import InputError
from spbench.core.matrix import Coo
from spbench.core.types import TYPES, type_of
from spbench.files.collection import located
from spbench.files.reading import read_stored
from spbench.files.stored import FormatError, Reading, Stored
from spbench.files.streams import Input
from spbench.files.writing import write_matrix
from spbench.matrices.generators import generate
from spbench.measure.result import MatrixInfo
from spbench.ops import FILE_OPERATIONS, operation
from spbench.ops.build import count_entries
from spbench.ops.read import ReadProblem
from spbench.ops.write import WriteProblem
from spbench.problems.operand import Operand, in_order
from spbench.problems.options import Options
from spbench.problems.problem import Problem
from spbench.workflows.inputs import Source, digest

Loaded = tuple[Problem, MatrixInfo]


def _reading(source: Source, options: Options) -> Reading:
    # With --from-type alone, the file's own type is still the operator's.
    narrow = options.type is not None
    return Reading(
        options.stored,
        narrow,
        FROM_TYPE,
        source.format,
        source.base,
        shape=source.shape,
        columns=source.columns,
    )


def _timed_read(source: Source, reading: Reading) -> tuple[Coo, float]:
    path, start = located(source.text), perf_counter()
    return read_stored(path, reading).tuples, perf_counter() - start


def _info(source: Source, tuples: Coo, seconds: float) -> MatrixInfo:
    return MatrixInfo(source.name, *tuples.shape, 0, tuples.count, digest(tuples), seconds)


def _as_file(source: Source, options: Options, folder: Path) -> Path:
    """A file that can be read again and again."""
    if source.generated:
        tuples = generate(source.text, options.stored or TYPES["fp64"], options.seed)
        write_matrix(folder / "input.mtx", tuples)
        return folder / "input.mtx"
    path = Path(located(source.text))
    if source.text != "-" and not (path.is_fifo() or path.is_char_device()):
        return path
    with (
        (folder / source.name).open("wb") as copy,
        sys.stdin.buffer if source.text == "-" else path.open("rb") as stream,
    ):
        try:
            shutil.copyfileobj(Input(stream), copy)
        except FormatError as error:
            raise error.within("standard input" if source.text == "-" else source.text) from None
    return folder / source.name


def _file_problem(op: str, source: Source, options: Options, folder: Path) -> Loaded:
    path, reading = _as_file(source, options, folder), _reading(source, options)
    start = perf_counter()
    stored = read_stored(path, reading)
    info = _info(source, stored.tuples, perf_counter() - start)
    info = replace(info, nnz=count_entries(stored.tuples))
    if op == "read":
        return ReadProblem(path, stored, info.nnz, reading), info
    if options.stored:
        stored = stored.with_values(store_as(stored.tuples.values, options.stored, source.name, ""))
    tuples, path = in_order(stored.tuples, options.order, options.seed), folder / "output.mtx"
    write_matrix(path, tuples)
    return WriteProblem(path, Stored(tuples, format="mtx"), info.nnz, path.stat().st_size), info


class Loader:
    """Keeps the last matrix. With `for_all_types` a file is read once, in its own type, and then
    converted; without, it is parsed straight into the type that is wanted."""

    def __init__(self, for_all_types: bool = False) -> None:
        self._for_all_types = for_all_types
        self._last: tuple[Hashable, Operand, MatrixInfo] | None = None
        self._file: tuple[Source, Coo | InputError, float] | None = None

    def keep(self, source: Source) -> tuple[Coo | InputError, float]:
        """Reads a file in its own type, unless it is the last one. Also gives the time it took."""
        if not self._file or self._file[0] != source:
            self._file = self._last = None
            try:
                self._file = source, *_timed_read(source, _reading(source, Options()))
            except InputError as error:
                self._file = source, error, 0
        return self._file[1:]

    def _read(self, source: Source, reading: Reading) -> tuple[Coo, float]:
        if not self._for_all_types:
            return _timed_read(source, reading)
        tuples, seconds = self.keep(source)
        if isinstance(tuples, InputError):
            if not reading.wanted:
                raise InputError(str(tuples))
            return _timed_read(source, reading)  # which that type may allow
        of = reading.type_for(type_of(tuples.values.dtype))
        return replace(tuples, values=store_as(tuples.values, of, source.name)), seconds

    def _operand(
        self, source: Source, options: Options, avoid: bool | None
    ) -> tuple[Operand, MatrixInfo]:
        of, reading = options.stored or TYPES["fp64"], _reading(source, options)
        key = (source, of, options.seed, avoid) if source.generated else (source, reading)
        if not self._last or self._last[0] != key or source.text == "-":
            self._last, start = None, perf_counter()
            if source.generated:
                self._file, tuples = None, generate(source.text, of, options.seed, avoid)
                seconds = perf_counter() - start
            else:
                tuples, seconds = self._read(source, reading)
            info = _info(source, tuples, seconds)
            self._last = key, Operand(tuples, source.name, source.generated), info
        return self._last[1:]

    def _kernel_problem(self, op: str, source: Source, options: Options) -> Loaded:
        module, avoid = operation(op), None
        if not hasattr(module, "suited") and options.type and options.type.fields:
            raise InputError(f"{op} applies no operator, so --type cannot be a struct")
        if source.generated and hasattr(module, "suited"):
            options, avoid = module.suited(options)
        operand, info = self._operand(source, options, avoid)
        problem: Problem = module.make(operand, options)
        return problem, replace(info, nnz=problem.nnz)

    @contextmanager
    def problem(self, op: str, source: Source, options: Options) -> Iterator[Loaded]:
        """The problem's temporary files, if it has any, last as long as the block."""
        if op not in FILE_OPERATIONS:
            yield self._kernel_problem(op, source, options)
            return
        try:
            with temporary_folder() as folder:
                yield _file_problem(op, source, options, folder)
        except OSError as error:
            raise InputError(
                f"cannot use a temporary file ({error}); set TMPDIR to a folder with room"
            ) from None
