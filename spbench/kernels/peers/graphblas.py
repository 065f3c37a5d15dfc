"""SuiteSparse:GraphBLAS 10 as a peer, through its own cffi interface, on our arrays in place."""

import threading
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from spbench.core.algebra import COUNT
from spbench.core.errors import KernelError, UnavailableError, UnsupportedError
from spbench.core.extras import install_command
from spbench.core.matrix import Csr, Vector
from spbench.core.signature import Arrays
from spbench.core.types import TYPES, Array, ValueType, type_of
from spbench.kernels.backends import Implementation
from spbench.kernels.canonical import count_entries
from spbench.kernels.cpu.reduce import result_length
from spbench.kernels.job import Job, KernelInfo, Settings, fastest, restoring_job, threaded_job
from spbench.kernels.peers import input_matrix
from spbench.kernels.requests import Build, KernelCall, Product, Reduction

try:
    import suitesparse_graphblas as package
    from suitesparse_graphblas import ffi, lib
except ImportError as error:
    raise UnavailableError(
        f"suitesparse-graphblas is not installed: {install_command('graphblas')}"
    ) from error

_STARTING = threading.Lock()
_NOTHING = np.zeros(2)  # an address to lend for an empty array


def _probe(settings: Settings) -> str:
    if lib.GxB_IMPLEMENTATION_MAJOR != 10:
        raise UnavailableError(
            f"GraphBLAS {package.__version__} is not version 10: {install_command('graphblas')}"
        )
    with _STARTING:
        if not package.is_initialized():
            package.initialize()  # with NumPy's allocator, so it gets the same huge pages as we do
    return f"SuiteSparse:GraphBLAS {package.__version__}"


GRAPHBLAS = Implementation(_probe)


def _check(info: int) -> None:
    if info == lib.GrB_OUT_OF_MEMORY:
        raise MemoryError("GraphBLAS ran out of memory")
    if info < 0:
        raise KernelError(f"GraphBLAS returned {info}")


def _named(*names: str) -> Any:
    """The first of these that exists, as standard (GrB) or as an extension (GxB)."""
    spellings = [prefix + name for name in names for prefix in ("GrB_", "GxB_")]
    return next(getattr(lib, name) for name in spellings if hasattr(lib, name))


def _type(value_type: ValueType) -> Any:
    return _named(value_type.name.upper())


def _new(kind: str, value_type: ValueType, *shape: int) -> Any:
    """A pointer to a new Matrix or Vector, which is freed with the pointer."""
    pointer = ffi.gc(ffi.new(f"GrB_{kind} *"), getattr(lib, f"GrB_{kind}_free"))
    _check(getattr(lib, f"GrB_{kind}_new")(pointer, _type(value_type), *shape))
    return pointer


def _lend(vector: Any, array: Array) -> None:
    data = ffi.new("void **", ffi.from_buffer(array if len(array) else _NOTHING))
    grb_type, read_only = _type(type_of(array.dtype)), lib.GxB_IS_READONLY
    _check(
        lib.GxB_Vector_load(vector, data, grb_type, len(array), array.nbytes, read_only, ffi.NULL)
    )


def _unsigned(indices: Array) -> Array:
    return indices.view(f"u{indices.itemsize}")


def _copy_of(vector: Any) -> Array:
    """The values of a full vector."""
    data, grb_type, handling = ffi.new("void **"), ffi.new("GrB_Type *"), ffi.new("int *")
    length, size = ffi.new("uint64_t *"), ffi.new("uint64_t *")
    _check(lib.GxB_Vector_unload(vector, data, grb_type, length, size, handling, ffi.NULL))
    dtype = next(known.dtype for known in TYPES.values() if _type(known) == grb_type[0])
    array = np.frombuffer(ffi.buffer(data[0], length[0] * dtype.itemsize), dtype).copy()
    _check(
        lib.GxB_Vector_load(vector, data, grb_type[0], length[0], size[0], handling[0], ffi.NULL)
    )
    return array


def _tuples_of(kind: str, source: Any) -> list[Array]:
    parts = [_new("Vector", TYPES["bool"], 0) for _ in range(3 if kind == "Matrix" else 2)]
    extract = getattr(lib, f"GxB_{kind}_extractTuples_Vector")
    _check(extract(*(part[0] for part in parts), source, ffi.NULL))
    return [_copy_of(part[0]) for part in parts]


def _box() -> Any:
    pointer = ffi.gc(ffi.new("GxB_Container *"), lib.GxB_Container_free)
    _check(lib.GxB_Container_new(pointer))
    return pointer


def _import(matrix: Csr, jumbled: bool = False) -> tuple[Any, Csr]:
    """A GraphBLAS matrix, and the arrays that must outlive it.

    If there is one value, it stands for all. A `jumbled` matrix, whose rows are not sorted, gets
    copies of the arrays, since GraphBLAS will sort them.
    """
    matrix = matrix.reindexed(matrix.widths, 0)
    result = _new("Matrix", type_of(matrix.values.dtype), *matrix.shape)
    if count := len(matrix.col_idx):
        pointer = _box()
        box = pointer[0]
        box.nrows, box.ncols = matrix.shape
        box.nvals = count
        box.format, box.orientation = lib.GxB_SPARSE, lib.GrB_ROWMAJOR
        box.jumbled, box.iso = jumbled, len(matrix.values) < count
        members = {
            "p": _unsigned(matrix.row_ptr),
            "i": _unsigned(matrix.col_idx),
            "x": matrix.values,
        }
        for name, array in members.items():
            _lend(getattr(box, name), array)
            if jumbled:
                lent = ffi.gc(ffi.new("GrB_Vector *", getattr(box, name)), lib.GrB_Vector_free)
                _check(lib.GrB_Vector_dup(ffi.addressof(box[0], name), lent[0]))
        _check(lib.GxB_load_Matrix_from_Container(result[0], box, ffi.NULL))
    return result, matrix


def _csr_of(matrix: Any, shape: tuple[int, int]) -> Csr:
    rows, cols, values = _tuples_of("Matrix", matrix[0])
    row_ptr = np.cumsum(np.bincount(rows.astype(np.int64) + 1, minlength=shape[0] + 1))
    if len(values) == 1:
        values = np.broadcast_to(values, cols.shape)
    return Csr(shape, row_ptr, cols, values)


def _use_threads(settings: Settings) -> None:
    _check(lib.GxB_Global_Option_set_INT32(lib.GxB_GLOBAL_NTHREADS, settings.threads))


def _job(
    name: str,
    call: Callable[[], Any],
    convert: Callable[[Any], Any],
    settings: Settings,
    *in_use: Any,
) -> Job:
    """The job keeps alive what is `in_use`: GraphBLAS holds only the addresses."""

    def use_threads(_in_use: Any = in_use) -> None:
        _use_threads(settings)

    return threaded_job(use_threads, call, convert, KernelInfo(name, "prebuilt"))


@GRAPHBLAS.implements("csr2coo")
def _csr2coo(request: KernelCall, settings: Settings) -> Job:
    matrix, arrays = _import(input_matrix(request.arguments, bool))
    rows = _new("Vector", TYPES["uint32"], 0)  # its storage is reused from call to call
    extract = lib.GxB_Matrix_extractTuples_Vector
    call = partial(extract, rows[0], ffi.NULL, ffi.NULL, matrix[0], ffi.NULL)

    def convert(info: int) -> Arrays:
        _check(info)
        return request.from_zero_based(_copy_of(rows[0]))

    return _job("GxB_Matrix_extractTuples_Vector", call, convert, settings, matrix, arrays)


@GRAPHBLAS.implements("reduce")
def _reduce(request: Reduction, settings: Settings) -> Job:
    if request.monoid == COUNT:
        raise UnsupportedError("GraphBLAS has no monoid that counts")
    matrix, arrays = _import(request.matrix)
    value_type = request.monoid.type
    name = "LXNOR" if request.monoid.name == "eq" else request.monoid.name.upper()
    suffix = value_type.name.upper()
    monoid = _named(f"{name}_MONOID_{suffix}", f"{name}_{suffix}_MONOID")
    if request.axis == "all":
        out = Vector(np.zeros(1, value_type.dtype), np.ones(1, bool))
        reduce = _named(f"Matrix_reduce_{suffix}")
        target = ffi.cast(ffi.typeof(reduce).args[0], ffi.from_buffer(out.values))
        call = partial(reduce, target, ffi.NULL, monoid, matrix[0], ffi.NULL)

        def scalar(info: int) -> Vector:
            _check(info)
            return out

        return _job("GrB_Matrix_reduce", call, scalar, settings, matrix, arrays)

    length = result_length(request.matrix, request.axis)
    result = _new("Vector", value_type, length)
    descriptor = lib.GrB_DESC_T0 if request.axis == "cols" else ffi.NULL

    def along_axis() -> None:
        _check(
            lib.GrB_Matrix_reduce_Monoid(
                result[0], ffi.NULL, ffi.NULL, monoid, matrix[0], descriptor
            )
        )
        _check(lib.GrB_Vector_wait(result[0], lib.GrB_MATERIALIZE))

    def vector(_: None) -> Vector:
        slots, values = _tuples_of("Vector", result[0])
        dense = Vector(np.zeros(length, value_type.dtype), np.zeros(length, bool))
        dense.values[slots], dense.present[slots] = values, True
        return dense

    return _job("GrB_Matrix_reduce_Monoid", along_axis, vector, settings, arrays)


@GRAPHBLAS.implements("build")
def _build(request: Build, settings: Settings) -> Job:
    tuples = request.tuples.reindexed(request.widths.index_dtype, 0)
    vectors = [_new("Vector", TYPES["bool"], 0) for _ in range(3)]
    arrays = _unsigned(tuples.rows), _unsigned(tuples.cols), tuples.values
    for vector, array in zip(vectors, arrays, strict=True):
        _lend(vector[0], array)
    name = {"any": "second", "error": "first"}.get(request.dup.name, request.dup.name).upper()
    dup = _named(f"{name}_{request.dup.type.name.upper()}")
    rows, cols, values = (vector[0] for vector in vectors)
    target = _type(request.target)
    m, n = tuples.shape

    def call() -> Any:
        matrix = ffi.gc(ffi.new("GrB_Matrix *"), lib.GrB_Matrix_free)
        _check(lib.GrB_Matrix_new(matrix, target, m, n))
        _check(lib.GxB_Matrix_build_Vector(matrix[0], rows, cols, values, dup, ffi.NULL))
        _check(lib.GrB_Matrix_wait(matrix[0], lib.GrB_MATERIALIZE))
        return matrix

    def convert(matrix: Any) -> Csr:
        return _csr_of(matrix, (m, n)).reindexed(request.widths, request.tuples.base)

    return _job("GxB_Matrix_build_Vector", call, convert, settings, vectors, arrays)


@GRAPHBLAS.implements("csr2csc")
def _csr2csc(request: KernelCall, settings: Settings) -> Job:
    given = input_matrix(request.arguments, bool)
    if "values" not in request.arguments.inputs:
        given = replace(given, values=np.ones(1, bool))
    matrix, arrays = _import(given)
    shape = given.shape[::-1]
    result = _new("Matrix", type_of(arrays.values.dtype), *shape)

    def call() -> None:
        _check(lib.GrB_transpose(result[0], ffi.NULL, ffi.NULL, matrix[0], ffi.NULL))
        _check(lib.GrB_Matrix_wait(result[0], lib.GrB_MATERIALIZE))

    def convert(_: None) -> Arrays:
        return request.from_zero_based(*_csr_of(result, shape).arrays.values())

    return replace(_job("GrB_transpose", call, convert, settings, arrays), allocates=True)


@GRAPHBLAS.implements("csrsort")
def _csrsort(request: KernelCall, settings: Settings) -> Job:
    places = np.arange(request.nnz, dtype=request.arguments.widths.ptr_dtype)
    unsorted = replace(input_matrix(request.arguments, bool), values=places)
    if count_entries(unsorted.to_coo()) < request.nnz:
        raise UnsupportedError("a GraphBLAS matrix cannot hold duplicates")
    matrix: Any = None

    def restore() -> None:
        nonlocal matrix
        _use_threads(settings)
        matrix, _ = _import(unsorted, jumbled=True)

    def call() -> None:
        _check(lib.GrB_Matrix_wait(matrix[0], lib.GrB_MATERIALIZE))

    def output() -> Arrays:
        _rows, cols, permutation = _tuples_of("Matrix", matrix[0])
        return request.from_zero_based(cols, permutation)

    return restoring_job(restore, call, output, KernelInfo("GrB_Matrix_wait", "prebuilt"))


def _full(array: Array, columns: int | None) -> Any:
    """A Vector, or with `columns` a Matrix. GraphBLAS owns it, and so may update it in place."""
    kind, value_type = "Matrix" if columns else "Vector", type_of(array.dtype)
    if columns:
        lent, pointer = _new(kind, value_type, 0, 0), _box()
        box = pointer[0]
        box.nrows, box.ncols, box.nvals = len(array) // columns, columns, len(array)
        box.format, box.orientation, box.iso = lib.GxB_FULL, lib.GrB_ROWMAJOR, False
        _lend(box.x, array)
        _check(lib.GxB_load_Matrix_from_Container(lent[0], box, ffi.NULL))
    else:
        lent = _new(kind, value_type, 0)
        _lend(lent[0], array)
    copy = ffi.gc(ffi.new(f"GrB_{kind} *"), getattr(lib, f"GrB_{kind}_free"))
    _check(getattr(lib, f"GrB_{kind}_dup")(copy, lent[0]))
    return copy


def _plus_times(value_type: ValueType) -> Any:
    suffix = value_type.name.upper()
    return _named(f"PLUS_TIMES_SEMIRING_{suffix}", f"PLUS_TIMES_{suffix}")


@GRAPHBLAS.implements("spmv", "spmm")
def _product(request: Product, settings: Settings) -> Job:
    """Adding the product to a full y is GraphBLAS's fastest way, and a short trial shows whether
    it beats the making of a new, sparse one."""
    arguments, inputs = request.arguments, request.arguments.inputs
    (alpha,), (beta,), value_type = inputs["alpha"], inputs["beta"], type_of(inputs["x"].dtype)
    if request.layout not in ("csr", "csc"):
        raise UnsupportedError(f"GraphBLAS has no layout {request.layout}")
    if alpha != 1 or beta not in (0, 1):
        raise UnsupportedError("GraphBLAS multiplies with an alpha of 1, and a beta of 0 or 1")
    (matrix, arrays), rows = _import(request.compressed), arguments.shape[0]
    columns = request.nrhs if request.op == "spmm" else None
    kind, routine = ("Matrix", "GrB_mxm") if columns else ("Vector", "GrB_mxv")
    multiply, assign, wait = (
        getattr(lib, name) for name in (routine, f"GrB_{kind}_assign", f"GrB_{kind}_wait")
    )
    everything = (lib.GrB_ALL, rows, *((lib.GrB_ALL, columns) if columns else ()), ffi.NULL)
    descriptor = lib.GrB_DESC_T0 if request.is_by_columns else ffi.NULL
    x, suffix = _full(inputs["x"], columns), value_type.name.upper()
    semiring = _plus_times(value_type)
    start = inputs.get("y", np.zeros(rows * request.nrhs, value_type.dtype))
    first_y = _full(start, columns)

    def job_for(adds: bool) -> Job:
        y, add = _full(start, columns), _named(f"PLUS_{suffix}") if adds else ffi.NULL

        def restore() -> None:
            _check(assign(y[0], ffi.NULL, ffi.NULL, first_y[0], *everything))

        def call() -> None:
            if adds and not beta:
                restore()
            _check(multiply(y[0], ffi.NULL, add, semiring, matrix[0], x[0], descriptor))
            _check(wait(y[0], lib.GrB_MATERIALIZE))

        def output(_: None) -> Arrays:
            restore()
            call()
            *places, sums = _tuples_of(kind, y[0])
            dense = np.zeros_like(start)
            dense.reshape((rows, columns) if columns else rows)[tuple(places)] = sums
            return {"y": dense}

        return _job(routine, call, output, settings, arrays)

    return fastest(
        [job_for(True)] if beta else [job_for(True), job_for(False)], lambda job: job.run
    )


@GRAPHBLAS.implements("spgemm")
def _spgemm(request: KernelCall, settings: Settings) -> Job:
    """GraphBLAS sorts the rows while it multiplies, or afterwards, whichever is faster."""
    (a, a_arrays), (b, b_arrays) = map(_import, request.factors)
    shape, value_type = (a_arrays.shape[0], b_arrays.shape[1]), type_of(a_arrays.values.dtype)

    def job_for(sorts_at_once: bool) -> Job:
        descriptor = ffi.gc(ffi.new("GrB_Descriptor *"), lib.GrB_Descriptor_free)
        _check(lib.GrB_Descriptor_new(descriptor))
        _check(lib.GrB_Descriptor_set_INT32(descriptor[0], sorts_at_once, lib.GxB_SORT))
        semiring = _plus_times(value_type)

        def call() -> Any:
            c = _new("Matrix", value_type, *shape)
            _check(lib.GrB_mxm(c[0], ffi.NULL, ffi.NULL, semiring, a[0], b[0], descriptor[0]))
            _check(lib.GrB_Matrix_wait(c[0], lib.GrB_MATERIALIZE))
            return c

        def convert(c: Any) -> Arrays:
            return request.from_zero_based(*_csr_of(c, shape).arrays.values())

        return replace(_job("GrB_mxm", call, convert, settings, a_arrays, b_arrays), allocates=True)

    return fastest([job_for(False), job_for(True)], lambda job: job.run)
