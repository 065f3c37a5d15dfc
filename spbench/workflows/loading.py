"""From a source to the problem that an operation makes of it."""

import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from time import perf_counter

from spbench.core.casts import FROM_TYPE, store_as
from spbench.core.errors import InputError
from spbench.core.matrix import Coo
from spbench.core.types import TYPES
from spbench.formats import files
from spbench.formats.canonical import canonical, require_sums_fit
from spbench.formats.generators import generate
from spbench.formats.stored import Reading, Stored
from spbench.measure.result import MatrixInfo
from spbench.ops.problem import Options, Problem
from spbench.ops.read import ReadProblem
from spbench.ops.write import WriteProblem
from spbench.workflows.inputs import Source, digest, in_order


def _suited(op: str, options: Options) -> tuple[Options, bool | None]:
    """Options under which generated values suit the operator, and the bool that they avoid."""
    if op == "reduce":
        monoid = options.definitions.monoid(options.monoid, TYPES["fp64"], options.type)
        if monoid.type.kind == "b" and not monoid.op.user_defined:
            avoid = None if monoid.terminal is None else bool(monoid.terminal)
            return replace(options, type=monoid.type), avoid
        operator = (monoid.parts or (monoid,))[0].op
    else:
        operator, _ = options.definitions.dup(options.dup, TYPES["fp64"], options.type)
    if operator.user_defined and not options.stored:
        options = replace(options, from_type=operator.input)
    return options, None


def _reading(source: Source, options: Options) -> Reading:
    # With --from-type alone, the file's own type is still the operator's.
    narrow = options.type is not None
    return Reading(options.stored, narrow, FROM_TYPE, source.format, source.base)


def _info(source: Source, tuples: Coo, nnz: int, seconds: float) -> MatrixInfo:
    return MatrixInfo(source.name, *tuples.shape, nnz, tuples.count, digest(tuples), seconds)


def _kernel_problem(
    op: str, source: Source, options: Options, seed: int, order: str
) -> tuple[Problem, MatrixInfo]:
    start = perf_counter()
    if source.generated:
        options, avoid = _suited(op, options)
        tuples = generate(source.text, options.stored or TYPES["fp64"], seed, avoid)
    else:
        tuples = files.read_stored(source.text, _reading(source, options)).tuples
    seconds = perf_counter() - start
    ordered = in_order(tuples, order, seed) if op == "build" else tuples
    problem: Problem = import_module(f"spbench.ops.{op}").make(ordered, source.name, options)
    if op != "build" and not source.generated and problem.nnz < tuples.count:
        try:
            require_sums_fit(tuples, "plus", "give a wider --type")
        except InputError as error:
            raise InputError(f"{source.name}: {error}") from None
    return problem, _info(source, tuples, problem.nnz, seconds)


def _as_file(source: Source, options: Options, seed: int, folder: Path) -> Path:
    """A file that can be read again and again."""
    if source.generated:
        files.write(
            folder / "input.mtx", generate(source.text, options.stored or TYPES["fp64"], seed)
        )
        return folder / "input.mtx"
    path = Path(source.text)
    if source.text != "-" and not (path.is_fifo() or path.is_char_device()):
        return path
    with (
        (folder / source.name).open("wb") as copy,
        sys.stdin.buffer if source.text == "-" else path.open("rb") as stream,
    ):
        shutil.copyfileobj(stream, copy)
    return folder / source.name


def _file_problem(
    op: str, source: Source, options: Options, seed: int, order: str, folder: Path
) -> tuple[Problem, MatrixInfo]:
    path, reading, start = (
        _as_file(source, options, seed, folder),
        _reading(source, options),
        perf_counter(),
    )
    stored = files.read_stored(path, reading)
    seconds, tuples = perf_counter() - start, stored.tuples
    info = _info(source, tuples, canonical(tuples).csr.nnz, seconds)
    if op == "read":
        return ReadProblem(path, stored, info.nnz, reading), info
    if options.stored:
        tuples = replace(tuples, values=store_as(tuples.values, options.stored, source.name, ""))
    tuples, path = in_order(tuples, order, seed), folder / "output.mtx"
    files.write(path, tuples)
    return WriteProblem(path, Stored(tuples, format="mtx"), info.nnz, path.stat().st_size), info


@contextmanager
def loaded(
    op: str, source: Source, options: Options, seed: int, order: str
) -> Iterator[tuple[Problem, MatrixInfo]]:
    """The problem's temporary files, if it has any, last as long as the block."""
    if op not in ("read", "write"):
        yield _kernel_problem(op, source, options, seed, order)
        return
    try:
        with tempfile.TemporaryDirectory(prefix="spbench-") as folder:
            yield _file_problem(op, source, options, seed, order, Path(folder))
    except OSError as error:
        raise InputError(
            f"cannot use a temporary file ({error}); set TMPDIR to a folder with room"
        ) from None
