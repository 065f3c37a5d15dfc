"""SuiteSparse:GraphBLAS 10 as a peer, through its own cffi interface, on our arrays in place."""

import threading
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from spbench.backends.job import Job, KernelInfo, Settings, host_timer, restoring_job
from spbench.core.errors import KernelError, UnavailableError
from spbench.core.matrix import Csr, Vector, rebase
from spbench.core.types import TYPES, Array, ValueType, type_of
from spbench.ops.build import BuildProblem
from spbench.ops.conversions.csr2csc import Csr2cscProblem
from spbench.ops.conversions.csrsort import CsrsortProblem
from spbench.ops.csr2coo import Csr2cooProblem
from spbench.ops.reduce import ReduceProblem
from spbench.problems.problem import Arrays

_HOW_TO_GET = "install spbench with its graphblas extra: pip install '.[graphblas]'"
try:
    import suitesparse_graphblas as package
    from suitesparse_graphblas import ffi, lib
except ImportError as error:
    raise UnavailableError(f"suitesparse-graphblas is not installed; {_HOW_TO_GET}") from error

_STARTING = threading.Lock()
_NOTHING = np.zeros(2)  # an address to lend for an empty array


def probe(settings: Settings) -> str:
    if lib.GxB_IMPLEMENTATION_MAJOR != 10:
        raise UnavailableError(f"GraphBLAS {package.__version__} is not version 10; {_HOW_TO_GET}")
    with _STARTING:
        if not package.is_initialized():
            package.initialize()  # with NumPy's allocator, so it gets the same huge pages as we do
    return f"SuiteSparse:GraphBLAS {package.__version__}"


def _ok(info: int) -> None:
    if info == lib.GrB_OUT_OF_MEMORY:
        raise MemoryError("GraphBLAS ran out of memory")
    if info < 0:
        raise KernelError(f"GraphBLAS returned {info}")


def _named(*names: str) -> Any:
    """The first of these that exists, as standard (GrB) or as an extension (GxB)."""
    spellings = [prefix + name for name in names for prefix in ("GrB_", "GxB_")]
    return next(getattr(lib, each) for each in spellings if hasattr(lib, each))


def _new(kind: str, of: ValueType, *shape: int) -> Any:
    """A pointer to a new Matrix or Vector, which is freed with the pointer."""
    pointer = ffi.gc(ffi.new(f"GrB_{kind} *"), getattr(lib, f"GrB_{kind}_free"))
    _ok(getattr(lib, f"GrB_{kind}_new")(pointer, _named(of.name.upper()), *shape))
    return pointer


def _lend(vector: Any, array: Array) -> None:
    data = ffi.new("void **", ffi.from_buffer(array if len(array) else _NOTHING))
    of = _named(type_of(array.dtype).name.upper())
    _ok(
        lib.GxB_Vector_load(
            vector, data, of, len(array), array.nbytes, lib.GxB_IS_READONLY, ffi.NULL
        )
    )


def _unsigned(indices: Array) -> Array:
    return indices.view(f"u{indices.itemsize}")


def _copy_of(vector: Any) -> Array:
    """The values of a full vector."""
    data, of, handling = ffi.new("void **"), ffi.new("GrB_Type *"), ffi.new("int *")
    length, size = ffi.new("uint64_t *"), ffi.new("uint64_t *")
    _ok(lib.GxB_Vector_unload(vector, data, of, length, size, handling, ffi.NULL))
    dtype = next(each.dtype for each in TYPES.values() if _named(each.name.upper()) == of[0])
    array = np.frombuffer(ffi.buffer(data[0], length[0] * dtype.itemsize), dtype).copy()
    _ok(lib.GxB_Vector_load(vector, data, of[0], length[0], size[0], handling[0], ffi.NULL))
    return array


def _tuples_of(kind: str, source: Any) -> list[Array]:
    parts = [_new("Vector", TYPES["bool"], 0) for _ in range(3 if kind == "Matrix" else 2)]
    extract = getattr(lib, f"GxB_{kind}_extractTuples_Vector")
    _ok(extract(*(each[0] for each in parts), source, ffi.NULL))
    return [_copy_of(each[0]) for each in parts]


def _import(matrix: Csr, jumbled: bool = False) -> tuple[Any, Csr]:
    """A GraphBLAS matrix, and the arrays that must outlive it. One value stands for all. A matrix
    with unsorted rows gets copies, since it will sort them."""
    matrix = matrix.reindexed(matrix.widths, 0)
    result = _new("Matrix", type_of(matrix.values.dtype), *matrix.shape)
    if count := len(matrix.col_idx):
        pointer = ffi.gc(ffi.new("GxB_Container *"), lib.GxB_Container_free)
        _ok(lib.GxB_Container_new(pointer))
        box = pointer[0]
        (box.nrows, box.ncols), box.nvals = matrix.shape, count
        box.format, box.orientation = lib.GxB_SPARSE, lib.GrB_ROWMAJOR
        box.jumbled, box.iso = jumbled, len(matrix.values) < count
        arrays = _unsigned(matrix.row_ptr), _unsigned(matrix.col_idx), matrix.values
        for name, array in zip("pix", arrays, strict=True):
            _lend(getattr(box, name), array)
            if jumbled:
                lent = ffi.gc(ffi.new("GrB_Vector *", getattr(box, name)), lib.GrB_Vector_free)
                _ok(lib.GrB_Vector_dup(ffi.addressof(box[0], name), lent[0]))
        _ok(lib.GxB_load_Matrix_from_Container(result[0], box, ffi.NULL))
    return result, matrix


def _csr_of(matrix: Any, shape: tuple[int, int]) -> Csr:
    i, j, x = _tuples_of("Matrix", matrix[0])
    row_ptr = np.cumsum(np.bincount(i.astype(np.int64) + 1, minlength=shape[0] + 1))
    return Csr(shape, row_ptr, j, np.broadcast_to(x, j.shape) if len(x) == 1 else x)


def _use_threads(settings: Settings) -> None:
    _ok(lib.GxB_Global_Option_set_INT32(lib.GxB_GLOBAL_NTHREADS, settings.threads))


def _job(
    name: str,
    call: Callable[[], Any],
    convert: Callable[[Any], Any],
    settings: Settings,
    *keep: Any,
) -> Job:
    def with_threads(function: Callable[..., Any], _alive: Any, *arguments: Any) -> Any:
        _use_threads(settings)
        return function(*arguments)

    run, fetch = (
        partial(with_threads, f, keep) for f in (host_timer(call), lambda: convert(call()))
    )
    return Job(run, fetch, KernelInfo(name, "prebuilt"))


def prepare_csr2coo(problem: Csr2cooProblem, settings: Settings) -> Job:
    matrix, arrays = _import(problem.matrix)
    rows = _new("Vector", TYPES["uint32"], 0)  # its storage is reused from call to call
    extract = lib.GxB_Matrix_extractTuples_Vector
    call = partial(extract, rows[0], ffi.NULL, ffi.NULL, matrix[0], ffi.NULL)

    def convert(info: int) -> Array:
        _ok(info)
        return rebase(_copy_of(rows[0]), 0, problem.matrix.base, arrays.col_idx.dtype)

    return _job("GxB_Matrix_extractTuples_Vector", call, convert, settings, matrix, arrays)


def prepare_reduce(problem: ReduceProblem, settings: Settings) -> Job:
    matrix, arrays = _import(problem.matrix)
    name, of = problem.monoid.name.upper(), problem.monoid.type
    name, suffix = "LXNOR" if name == "EQ" else name, of.name.upper()
    monoid = _named(f"{name}_MONOID_{suffix}", f"{name}_{suffix}_MONOID")
    if problem.axis == "all":
        out = Vector(np.zeros(1, of.dtype), np.ones(1, bool))
        reduce = _named(f"Matrix_reduce_{suffix}")
        target = ffi.cast(ffi.typeof(reduce).args[0], ffi.from_buffer(out.values))
        call = partial(reduce, target, ffi.NULL, monoid, matrix[0], ffi.NULL)

        def scalar(info: int) -> Vector:
            _ok(info)
            return out

        return _job("GrB_Matrix_reduce", call, scalar, settings, matrix, arrays)

    length = arrays.shape[problem.axis == "cols"]
    result = _new("Vector", of, length)
    descriptor = lib.GrB_DESC_T0 if problem.axis == "cols" else ffi.NULL

    def along_axis() -> None:
        _ok(
            lib.GrB_Matrix_reduce_Monoid(
                result[0], ffi.NULL, ffi.NULL, monoid, matrix[0], descriptor
            )
        )
        _ok(lib.GrB_Vector_wait(result[0], lib.GrB_MATERIALIZE))

    def vector(_: None) -> Vector:
        slots, values = _tuples_of("Vector", result[0])
        dense = Vector(np.zeros(length, of.dtype), np.zeros(length, bool))
        dense.values[slots], dense.present[slots] = values, True
        return dense

    return _job("GrB_Matrix_reduce_Monoid", along_axis, vector, settings, arrays)


def prepare_build(problem: BuildProblem, settings: Settings) -> Job:
    tuples = problem.tuples.reindexed(problem.widths.index_dtype, 0)
    vectors = [_new("Vector", TYPES["bool"], 0) for _ in range(3)]
    arrays = _unsigned(tuples.rows), _unsigned(tuples.cols), tuples.values
    for vector, array in zip(vectors, arrays, strict=True):
        _lend(vector[0], array)
    name = {"any": "second", "error": "first"}.get(problem.dup.name, problem.dup.name).upper()
    dup = _named(f"{name}_{problem.dup.type.name.upper()}")
    rows, cols, values = (each[0] for each in vectors)
    target, (m, n) = _named(problem.target.name.upper()), tuples.shape

    def call() -> Any:
        matrix = ffi.gc(ffi.new("GrB_Matrix *"), lib.GrB_Matrix_free)
        _ok(lib.GrB_Matrix_new(matrix, target, m, n))
        _ok(lib.GxB_Matrix_build_Vector(matrix[0], rows, cols, values, dup, ffi.NULL))
        _ok(lib.GrB_Matrix_wait(matrix[0], lib.GrB_MATERIALIZE))
        return matrix

    def convert(matrix: Any) -> Csr:
        return _csr_of(matrix, (m, n)).reindexed(problem.widths, problem.tuples.base)

    return _job("GxB_Matrix_build_Vector", call, convert, settings, vectors, arrays)


def prepare_csr2csc(problem: Csr2cscProblem, settings: Settings) -> Job:
    given = problem.matrix
    matrix, arrays = _import(given if problem.numeric else replace(given, values=np.ones(1, bool)))
    shape = given.shape[::-1]
    result = _new("Matrix", type_of(arrays.values.dtype), *shape)

    def call() -> None:
        _ok(lib.GrB_transpose(result[0], ffi.NULL, ffi.NULL, matrix[0], ffi.NULL))
        _ok(lib.GrB_Matrix_wait(result[0], lib.GrB_MATERIALIZE))

    def convert(_: None) -> Arrays:
        return problem.from_transpose(_csr_of(result, shape))

    return _job("GrB_transpose", call, convert, settings, arrays)


def prepare_csrsort(problem: CsrsortProblem, settings: Settings) -> Job:
    places = np.arange(problem.nnz, dtype=problem.matrix.row_ptr.dtype)
    shuffled = replace(problem.matrix, col_idx=problem.signature.inputs["col_idx"], values=places)
    current: list[Any] = [None]

    def restore() -> None:
        _use_threads(settings)
        current[0] = _import(shuffled, jumbled=True)[0]

    def call() -> None:
        _ok(lib.GrB_Matrix_wait(current[0][0], lib.GrB_MATERIALIZE))

    def output() -> Arrays:
        return problem.from_zero_based(*_tuples_of("Matrix", current[0][0])[1:])

    return restoring_job(restore, call, output, KernelInfo("GrB_Matrix_wait", "prebuilt"))
