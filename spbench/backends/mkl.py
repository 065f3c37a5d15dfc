"""Intel's oneMKL as a peer, through its inspector-executor interface, on our arrays in place."""

import ctypes
import os
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from importlib import metadata
from typing import Any

import numpy as np

from spbench.backends.job import Job, KernelInfo, Settings, fastest, host_timer, restoring_job
from spbench.compiler.library import ffi
from spbench.core.errors import KernelError, UnavailableError, UnsupportedError
from spbench.core.matrix import Coo, Csr, Vector, Widths, rebase
from spbench.core.types import Array
from spbench.ops.build import BuildProblem
from spbench.ops.conversions.bsr2csr import Bsr2csrProblem
from spbench.ops.conversions.coo2csr import Coo2csrProblem
from spbench.ops.conversions.csr2bsr import Csr2bsrProblem
from spbench.ops.conversions.csr2csc import Csr2cscProblem
from spbench.ops.conversions.csrsort import CsrsortProblem
from spbench.ops.csr2coo import Csr2cooProblem
from spbench.ops.reduce import ReduceProblem
from spbench.problems.conversion import Conversion
from spbench.problems.problem import Arrays

_LETTERS = {"float32": "s", "float64": "d", "complex64": "c", "complex128": "z"}
_AS_IT_IS, _TRANSPOSED, _GENERAL, _ROW_MAJOR = 10, 11, 20, 101
_OUT_OF_MEMORY, _NOT_SUPPORTED = 2, 6
_C_TYPES = {"p": "void *", "e": "int", "s": "float", "d": "double"}


@cache
def _library() -> ctypes.CDLL:
    # Its idle threads would otherwise spin for 200 ms, into the next back end's turn.
    os.environ.setdefault("KMP_BLOCKTIME", "5")
    try:
        files = metadata.files("mkl") or ()
        return ctypes.CDLL(str(next(f for f in files if "libmkl_rt.so" in f.name).locate()))
    except (metadata.PackageNotFoundError, StopIteration, OSError):
        raise UnavailableError(
            "oneMKL is not installed; on Linux x86-64, install spbench with its mkl extra: "
            "pip install '.[mkl]'"
        ) from None


def probe(settings: Settings) -> str:
    _library()
    return f"oneMKL {metadata.version('mkl')}"


def _ok(name: str, status: int) -> None:
    if status == _OUT_OF_MEMORY:
        raise MemoryError("oneMKL ran out of memory")
    if status:
        kind = UnsupportedError if status == _NOT_SUPPORTED else KernelError
        raise kind(f"mkl_sparse_{name} returned {status}")


class _Calls:
    """oneMKL's functions for one value type and index width."""

    def __init__(self, values: Array, widths: Widths) -> None:
        if values.dtype.name not in _LETTERS:
            raise UnsupportedError("oneMKL takes float and complex values only")
        if not len(values):
            raise UnsupportedError("oneMKL needs at least one entry")
        self.letter, self.dtype = _LETTERS[values.dtype.name], values.dtype
        self.widths = Widths(widths.ptr, widths.ptr)

    def function(self, name: str, parameters: str) -> Any:
        """In `name`, ? is the type's letter. A parameter is a p(ointer), e(num) or i(ndex)."""
        symbol = f"mkl_sparse_{name.replace('?', self.letter)}{'_64' * (self.widths.ptr == 8)}"
        if not hasattr(_library(), symbol):
            raise UnsupportedError(f"this oneMKL has no {symbol}")
        types = _C_TYPES | {"i": f"int{8 * self.widths.ptr}_t"}
        address = ctypes.cast(_library()[symbol], ctypes.c_void_p).value
        return ffi.cast(f"int(*)({', '.join(types[each] for each in parameters)})", address)

    def making(self, name: str, parameters: str, *arguments: Any) -> Callable[[], Any]:
        """A call that gives a new matrix, which is destroyed with the value returned."""
        function, destroy = self.function(name, parameters), self.function("destroy", "p")
        given = [ffi.from_buffer(x) if isinstance(x, np.ndarray) else x for x in arguments]
        first = "create" in name

        def call() -> Any:
            out = ffi.new("void **")
            _ok(name, function(out, *given) if first else function(*given, out))
            return ffi.gc(out[0], lambda matrix, _inputs=given: destroy(matrix))

        return call

    def csr(self, matrix: Csr) -> Any:
        matrix = matrix.reindexed(self.widths, 0)
        arrays = matrix.row_ptr, matrix.row_ptr[1:], matrix.col_idx, matrix.values
        return self.making("?_create_csr", "peiipppp", 0, *matrix.shape, *arrays)()

    def coo(self, tuples: Coo) -> Any:
        tuples = tuples.reindexed(self.widths.index_dtype, 0)
        sizes, arrays = (*tuples.shape, tuples.count), (tuples.rows, tuples.cols, tuples.values)
        return self.making("?_create_coo", "peiiippp", 0, *sizes, *arrays)()

    def export(self, layout: str, matrix: Any, numbers: int, arrays: int) -> list[Any]:
        """What the function gives: so many numbers, then so many addresses."""
        outs = [ffi.new("int64_t *") for _ in range(numbers + arrays)]
        name = f"?_export_{layout}"
        _ok(name, self.function(name, "p" * (1 + len(outs)))(matrix, *outs))
        return [each[0] for each in outs]

    def copy(self, address: int, count: int, dtype: Any = None) -> Array:
        dtype = dtype or self.widths.ptr_dtype
        memory = ffi.buffer(ffi.cast("char *", address), count * dtype.itemsize)
        return np.frombuffer(memory, dtype).copy()

    def compressed(self, layout: str, matrix: Any) -> Csr:
        """For csc, the CSR of the transpose. For bsr, that of the blocks, with all values."""
        blocked = layout == "bsr"
        *numbers, _, ends, indices, values = self.export(layout, matrix, 3 + 2 * blocked, 4)
        shape = numbers[2:4] if blocked else numbers[1:][:: -1 if layout == "csc" else 1]
        pointers = np.insert(self.copy(ends, shape[0]), 0, 0)
        count = int(pointers[-1])
        data = self.copy(values, count * (numbers[4] ** 2 if blocked else 1), self.dtype)
        return Csr((shape[0], shape[1]), pointers, self.copy(indices, count), data)

    def output_of(self, problem: Conversion, layout: str) -> Callable[[Any], Arrays]:
        return lambda matrix: problem.from_zero_based(
            *self.compressed(layout, matrix).arrays.values()
        )


def _job(name: str, call: Callable[[], Any], convert: Callable[[Any], Any], threads: int) -> Job:
    def with_threads(function: Callable[..., Any], *arguments: Any) -> Any:
        _library().MKL_Set_Num_Threads(threads)
        return function(*arguments)

    run, fetch = (partial(with_threads, f) for f in (host_timer(call), lambda: convert(call())))
    return Job(run, fetch, KernelInfo(f"mkl_sparse_{name}", "prebuilt"))


def _sorts_for_long(tuples: Coo) -> bool:
    """Its time grows with the square of the length of a row whose columns arrive out of order."""
    rows, cols = tuples.rows, tuples.cols
    by_row = ((rows[1:] > rows[:-1]) | ((rows[1:] == rows[:-1]) & (cols[1:] >= cols[:-1]))).all()
    if by_row or (cols[1:] >= cols[:-1]).all():
        return False
    return bool(np.square(np.bincount(rows), dtype=float).sum() > max(1e9, 256 * tuples.count))


def prepare_build(problem: BuildProblem, settings: Settings) -> Job:
    tuples, dup = problem.tuples, problem.dup
    if (
        dup.name not in ("plus", "error")
        or not tuples.values.dtype == dup.type.dtype == problem.target.dtype
    ):
        raise UnsupportedError("oneMKL can only add duplicates, with no cast")
    mkl = _Calls(tuples.values, problem.widths)
    if _sorts_for_long(tuples):
        raise UnsupportedError("oneMKL sorts rows in quadratic time, and these are too long for it")
    call = mkl.making("convert_csr", "pep", mkl.coo(tuples), _AS_IT_IS)  # which sorts and sums

    def convert(result: Any) -> Csr:
        return mkl.compressed("csr", result).reindexed(problem.widths, tuples.base)

    return _job("convert_csr", call, convert, settings.threads)


def prepare_csr2coo(problem: Csr2cooProblem, settings: Settings) -> Job:
    """It copies columns and values too, so it gets the narrowest values that it takes."""
    matrix = replace(problem.matrix, values=np.ones(problem.nnz, np.float32))
    mkl = _Calls(matrix.values, matrix.widths)

    def convert(result: Any) -> Array:
        *_, count, rows, _, _ = mkl.export("coo", result, 4, 3)
        return rebase(mkl.copy(rows, count), 0, matrix.base, matrix.col_idx.dtype)

    call = mkl.making("convert_coo", "pep", mkl.csr(matrix), _AS_IT_IS)
    return _job("convert_coo", call, convert, settings.threads)


def prepare_reduce(problem: ReduceProblem, settings: Settings) -> Job:
    """As a product with a vector of ones."""
    matrix, of = problem.matrix, problem.monoid.type
    real = of.kind == "f" and matrix.values.dtype == of.dtype
    if (problem.monoid.name, problem.axis, real) != ("plus", "rows", True):
        raise UnsupportedError("oneMKL can only sum each row of real values, with no cast")
    if matrix.shape[1] > 16 * max(matrix.shape[0], matrix.nnz):
        raise UnsupportedError("oneMKL would need a vector far larger than the matrix")
    mkl, row_ptr = _Calls(matrix.values, matrix.widths), matrix.row_ptr
    ones, out = np.ones(matrix.shape[1], of.dtype), np.zeros(matrix.shape[0], of.dtype)
    # The descriptor is a struct of three enums, which x86-64 passes as two integers.
    multiply = mkl.function("?_mv", f"e{mkl.letter}peep{mkl.letter}p")
    given = _AS_IT_IS, 1, mkl.csr(matrix), _GENERAL, 0, ffi.from_buffer(ones), 0

    def call(target: Any = ffi.from_buffer(out)) -> Vector:  # noqa: B008
        _ok("mv", multiply(*given, target))
        return Vector(out, row_ptr[1:] != row_ptr[:-1])

    return _job("mv", call, lambda result: result, settings.threads)


def prepare_coo2csr(problem: Coo2csrProblem, settings: Settings) -> Job:
    tuples = replace(problem.matrix.to_coo(), values=np.ones(problem.nnz, np.float32))
    mkl = _Calls(tuples.values, problem.matrix.widths)
    call = mkl.making("convert_csr", "pep", mkl.coo(tuples), _AS_IT_IS)
    return _job("convert_csr", call, mkl.output_of(problem, "csr"), settings.threads)


def prepare_csr2csc(problem: Csr2cscProblem, settings: Settings) -> Job:
    matrix = problem.matrix
    matrix = matrix if problem.numeric else replace(matrix, values=np.ones(matrix.nnz, np.float32))
    mkl = _Calls(matrix.values, matrix.widths)
    jobs = [
        _job(
            f"convert_{layout}",
            mkl.making(f"convert_{layout}", "pep", mkl.csr(matrix), operation),
            mkl.output_of(problem, layout),
            settings.threads,
        )
        for layout, operation in (("csc", _AS_IT_IS), ("csr", _TRANSPOSED))
    ]
    return fastest(jobs, lambda job: job.run)


def prepare_csrsort(problem: CsrsortProblem, settings: Settings) -> Job:
    """The permutation travels as the bits of the values."""
    matrix, wide = problem.matrix, problem.matrix.row_ptr.dtype
    given = rebase(problem.signature.inputs["col_idx"], matrix.base, 0, wide)
    row_ptr, cols, places = matrix.row_ptr - matrix.base, given.copy(), np.zeros(matrix.nnz, wide)
    unsorted = Csr(matrix.shape, row_ptr, cols, places.view(f"f{wide.itemsize}"))
    mkl, current = _Calls(unsorted.values, matrix.widths), [None]
    order = mkl.function("order", "p")

    def restore() -> None:
        _library().MKL_Set_Num_Threads(settings.threads)
        cols[:], places[:] = given, np.arange(matrix.nnz, dtype=wide)
        current[0] = mkl.csr(unsorted)

    return restoring_job(
        restore,
        lambda: _ok("order", order(current[0])),
        lambda: problem.from_zero_based(cols, places),
        KernelInfo("mkl_sparse_order", "prebuilt"),
    )


def prepare_csr2bsr(problem: Csr2bsrProblem, settings: Settings) -> Job:
    matrix, dim, (m, n) = problem.matrix, problem.dim, problem.block_shape
    row_ptr = np.pad(matrix.row_ptr, (0, m * dim - matrix.shape[0]), "edge")
    mkl = _Calls(matrix.values, matrix.widths)
    padded = mkl.csr(replace(matrix, shape=(m * dim, n * dim), row_ptr=row_ptr))
    convert = mkl.making("convert_bsr", "pieep", padded, dim, _ROW_MAJOR, _AS_IT_IS)
    order = mkl.function("order", "p")

    def call() -> Any:
        _ok("order", order(result := convert()))
        return result

    return _job("convert_bsr", call, mkl.output_of(problem, "bsr"), settings.threads)


def prepare_bsr2csr(problem: Bsr2csrProblem, settings: Settings) -> Job:
    mkl = _Calls(problem.matrix.values, problem.matrix.widths)
    blocks = Csr(problem.block_shape, **problem.bsr, base=problem.matrix.base).reindexed(
        mkl.widths, 0
    )
    arrays = blocks.row_ptr, blocks.row_ptr[1:], blocks.col_idx, blocks.values
    create = mkl.making(
        "?_create_bsr", "peeiiipppp", 0, _ROW_MAJOR, *blocks.shape, problem.dim, *arrays
    )
    call = mkl.making("convert_csr", "pep", create(), _AS_IT_IS)
    return _job("convert_csr", call, mkl.output_of(problem, "csr"), settings.threads)
