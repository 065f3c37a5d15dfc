"""How the reading of a file is measured and verified."""

import io
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from spbench.bench.oracles import oracle
from spbench.bench.problems import Operation
from spbench.bench.problems.problem import Problem
from spbench.core.errors import UnsupportedError, UnverifiableError
from spbench.core.matrix import Coo
from spbench.core.ordering import stable_order
from spbench.core.signature import Arrays, Signature
from spbench.core.types import Array, type_of
from spbench.files.flow.stored import Stored
from spbench.files.formats.matrix_market import read_header
from spbench.files.formats.options import Reading
from spbench.files.formats.recognition import is_zip
from spbench.files.formats.text.numbers import record
from spbench.files.io.codecs import decompressed
from spbench.files.io.streams import Input, is_archive
from spbench.files.read.opening import read_stored
from spbench.kernels.cpu.text import Grammar
from spbench.kernels.job import Job, KernelInfo, Settings, Traffic, host_timer
from spbench.kernels.requests import Prepare

_CHUNK_CHARACTERS = 1 << 22


def _records(grammar: Grammar, lines: list[str]) -> Array:
    """By NumPy where it can read all the lines, and otherwise one by one."""
    number = {"b": "i8", "i": "i8", "u": "u8"}.get(grammar.type.kind, "f8")
    dtype = np.dtype([("at", "i8", (len(grammar.sizes),)), ("value", number, (grammar.numbers,))])
    try:
        if lines[0].split() and not lines[0].lstrip().startswith(("%", "#")):
            found = np.loadtxt(lines, dtype, comments=None, ndmin=1)
            found["at"] -= 1
            return found
    except ValueError:
        pass
    rows = filter(None, (record(grammar, line.rstrip("\n"), 0) for line in lines))
    return np.array([(row[: len(grammar.sizes)], row[len(grammar.sizes) :]) for row in rows], dtype)


def reference_read(path: Path, reading: Reading) -> Coo:
    """A Matrix Market file of coordinates, by code that shares only the header with our parser."""
    with path.open("rb") as file:
        source = decompressed(Input(file))
        if is_archive(source) or is_zip(source):
            raise UnverifiableError("the oracle does not read archives")
        header = read_header(source, reading)
        if len(header.grammar.sizes) != 2:
            raise UnverifiableError("the oracle does not read vectors or the array format")
        text = io.TextIOWrapper(io.BufferedReader(source), "utf-8", "replace")
        chunks = iter(lambda: text.readlines(_CHUNK_CHARACTERS), [])
        records = np.concatenate([_records(header.grammar, lines) for lines in (["\n"], *chunks)])
    numbers = np.ascontiguousarray(records["value"])
    numbers = numbers.view(complex) if header.grammar.numbers == 2 else numbers
    values = numbers[:, 0] if header.grammar.numbers else np.ones(len(records))
    values = values.astype(header.type.dtype)
    rows, cols = records["at"].T
    if header.symmetry != "general":
        mirrors: dict[str, Any] = {"skew-symmetric": np.negative, "hermitian": np.conjugate}
        mirror = mirrors.get(header.symmetry, np.copy)
        off_diagonal = rows != cols
        mirrored_rows, mirrored_cols = cols[off_diagonal], rows[off_diagonal]
        rows = np.concatenate([rows, mirrored_rows])
        cols = np.concatenate([cols, mirrored_cols])
        values = np.concatenate([values, mirror(values[off_diagonal]).astype(values.dtype)])
    return Coo(header.shape, rows, cols, values)


def require_same_tuples(got: Coo, expected: Coo, steps: int = 0) -> None:
    """In any order that keeps duplicates in theirs. Floats may be `steps` neighbours apart."""
    oracle.require_equal("shape", np.array(got.shape), np.array(expected.shape))
    oracle.require_length("values", got.values, expected.values)
    if not (np.array_equal(got.rows, expected.rows) and np.array_equal(got.cols, expected.cols)):
        got, expected = (coo.take(stable_order(coo.rows, coo.cols)) for coo in (got, expected))
    locate = oracle.at_entry(expected.rows, expected.cols)
    oracle.require_equal("rows", got.rows, expected.rows, locate)
    oracle.require_equal("cols", got.cols, expected.cols, locate)
    right = oracle.same(got.values, expected.values)
    if steps and not right.all():
        with np.errstate(all="ignore"):
            right |= np.abs(got.values - expected.values) <= steps * np.spacing(
                np.abs(expected.values)
            )
    oracle.require_all(right, "values", got.values, expected.values, locate)


@dataclass(frozen=True)
class FileProblem(Problem):
    """What read and write have in common. Their output is a Coo, and a path."""

    path: Path
    stored: Stored
    nnz: int

    @property
    def params(self) -> dict[str, Any]:
        return {
            "file_format": self.stored.origin.format,
            "type": type_of(self.stored.tuples.values.dtype).name,
        }

    @property
    def array_bytes(self) -> int:
        tuples = self.stored.tuples
        return tuples.rows.nbytes + tuples.cols.nbytes + tuples.values.nbytes


@dataclass(frozen=True)
class ReadProblem(FileProblem):
    op = "read"

    reading: Reading

    @property
    def own_jobs(self) -> dict[str, Prepare]:
        return {"c": _our_job, "scipy": _scipy_job}

    @property
    def traffic(self) -> Traffic:
        file_bytes = sum(Path(name).stat().st_size for name in self.stored.origin.files)
        return Traffic(file_bytes, self.array_bytes)

    @cached_property
    def expected(self) -> Coo:
        if self.stored.origin.format != "mtx":
            raise UnverifiableError("the oracle reads only Matrix Market")
        return reference_read(self.path, self.reading)

    def check(self, output: Coo, strict: bool) -> None:
        # The oracle rounds a number to fp64 on its way to fp32.
        is_single = type_of(self.expected.values.dtype).name in ("fp32", "fc32")
        require_same_tuples(output, self.expected, steps=2 if is_single else 0)

    def arrays_of(self, output: Coo) -> Arrays:
        return {"row_idx": output.rows, "col_idx": output.cols, "values": output.values}

    def as_matrix(self, output: Coo) -> Coo:
        return output


def _our_job(problem: ReadProblem, settings: Settings) -> Job:
    reading = replace(problem.reading, threads=settings.threads)

    def call() -> Coo:
        return read_stored(problem.path, reading).tuples

    return Job(
        host_timer(call), call, KernelInfo(f"read_{problem.stored.origin.format}", "prebuilt")
    )


def with_scipy_threads(threads: int, function: Callable[[], Any]) -> Callable[[], Any]:
    """SciPy takes the threads for Matrix Market from a variable of a private module."""
    from scipy.io import _fast_matrix_market

    def call() -> Any:
        _fast_matrix_market.PARALLELISM = threads
        return function()

    return call


def _scipy_job(problem: ReadProblem, settings: Settings) -> Job:
    import scipy

    stored, name = problem.stored, problem.path.name
    start = b""
    if stored.trailer().is_plain:  # A folder never is, and could not be opened.
        with problem.path.open("rb") as file:
            start = file.read(2)
    expected_start = {"gz": b"\x1f\x8b", "bz2": b"BZ"}.get(name.rpartition(".")[2], b"%%")
    if start != expected_start or ".tar" in name:
        raise UnsupportedError(
            "SciPy is given only plain Matrix Market coordinates in the field's own type: "
            "it misreads some other files, and crashes on some"
        )
    call = with_scipy_threads(settings.threads, partial(scipy.io.mmread, problem.path))

    def fetch() -> Coo:
        matrix = call()
        return Coo(matrix.shape, matrix.row, matrix.col, matrix.data)

    return Job(host_timer(call), fetch, KernelInfo("mmread", "prebuilt"))


OPERATION = Operation(
    signature=Signature("read"),
    examples=("--mtx matrices/poisson.mtx --backend c,scipy",),
    details="A generated matrix is first written to a temporary Matrix Market file.",
)
