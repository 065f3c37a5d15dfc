"""Intel's oneMKL as a peer, through its inspector-executor interface, on our arrays in place."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from spbench.core.errors import UnsupportedError
from spbench.core.matrix import Coo, Csr, Vector, rebase
from spbench.core.signature import Arrays
from spbench.kernels.backends import Implementation
from spbench.kernels.job import (
    Job,
    KernelInfo,
    Settings,
    fastest,
    host_timer,
    restoring_job,
    threaded_job,
    updating_job,
)
from spbench.kernels.peers import input_matrix, shape_in_blocks
from spbench.kernels.peers.mkl_calls import (
    AS_IT_IS,
    ROW_MAJOR,
    TRANSPOSED,
    Calls,
    Form,
    ffi,
    require_success,
    use_threads,
    version,
)
from spbench.kernels.requests import Build, KernelCall, Product, Reduction

_NARROWEST = np.float32
"""oneMKL moves values even where a conversion has none, so it gets the narrowest that it takes."""

MKL = Implementation(probe=lambda settings: f"oneMKL {version()}")


def _job(
    name: str, call: Callable[[], Any], convert: Callable[[Any], Any], settings: Settings
) -> Job:
    kernel = KernelInfo(f"mkl_sparse_{name}", "prebuilt")
    return threaded_job(lambda: use_threads(settings.threads), call, convert, kernel)


def _conversion_job(
    request: KernelCall, mkl: Calls, layout: str, call: Callable[[], Any], settings: Settings
) -> Job:
    def convert(result: Any) -> Arrays:
        return request.from_zero_based(*mkl.export_compressed(layout, result).arrays.values())

    return replace(_job(f"convert_{layout}", call, convert, settings), allocates=True)


def _sorts_for_long(tuples: Coo) -> bool:
    """Its time grows with the square of the length of a row whose columns arrive out of order."""
    rows, cols = tuples.rows, tuples.cols
    cols_ascend = cols[1:] >= cols[:-1]
    in_row_order = (rows[1:] > rows[:-1]) | ((rows[1:] == rows[:-1]) & cols_ascend)
    if in_row_order.all() or cols_ascend.all():
        return False
    return bool(np.square(np.bincount(rows), dtype=float).sum() > max(1e9, 256 * tuples.count))


@MKL.implements("build")
def _build(request: Build, settings: Settings) -> Job:
    tuples, dup = request.tuples, request.dup
    if dup.name not in ("plus", "error") or request.casts:
        raise UnsupportedError("oneMKL can only add duplicates, with no cast")
    mkl = Calls(tuples.values, request.widths)
    if _sorts_for_long(tuples):
        raise UnsupportedError("oneMKL sorts rows in quadratic time, and these are too long for it")
    call = mkl.converter("csr", mkl.create_coo(tuples), AS_IT_IS)  # This also sorts and sums.

    def convert(result: Any) -> Csr:
        return mkl.export_compressed("csr", result).reindexed(request.widths, tuples.base)

    return _job("convert_csr", call, convert, settings)


@MKL.implements("reduce")
def _reduce(request: Reduction, settings: Settings) -> Job:
    """It sums the rows as a product with a vector of ones."""
    matrix, value_type = request.matrix, request.monoid.type
    is_real = value_type.kind == "f" and matrix.values.dtype == value_type.dtype
    if request.monoid.name != "plus" or request.axis != "rows" or not is_real:
        raise UnsupportedError("oneMKL can only sum each row of real values, with no cast")
    rows, cols = matrix.shape
    if cols > 16 * max(rows, matrix.nnz):
        raise UnsupportedError("oneMKL would need a vector far larger than the matrix")
    mkl, row_ptr = Calls(matrix.values, matrix.widths), matrix.row_ptr
    sums = np.zeros(rows, value_type.dtype)
    multiply = mkl.multiplier(
        mkl.create_csr(matrix), 1, np.ones(cols, value_type.dtype), 0, sums, Form()
    )

    def call() -> Vector:
        multiply()
        return Vector(sums, row_ptr[1:] != row_ptr[:-1])

    return _job("mv", call, lambda result: result, settings)


@MKL.implements("csr2coo")
def _csr2coo(request: KernelCall, settings: Settings) -> Job:
    matrix = input_matrix(request.arguments, _NARROWEST)
    mkl = Calls(matrix.values, matrix.widths)
    call = mkl.converter("coo", mkl.create_csr(matrix), AS_IT_IS)
    job = _job(
        "convert_coo", call, lambda coo: request.from_zero_based(mkl.export_rows(coo)), settings
    )
    return replace(job, allocates=True)


@MKL.implements("coo2csr")
def _coo2csr(request: KernelCall, settings: Settings) -> Job:
    matrix = input_matrix(request.arguments, _NARROWEST)
    mkl = Calls(matrix.values, matrix.widths)
    call = mkl.converter("csr", mkl.create_coo(matrix.to_coo()), AS_IT_IS)
    return _conversion_job(request, mkl, "csr", call, settings)


@MKL.implements("csr2csc")
def _csr2csc(request: KernelCall, settings: Settings) -> Job:
    matrix = input_matrix(request.arguments, _NARROWEST)
    mkl, jobs = Calls(matrix.values, matrix.widths), []
    for layout, operation in (("csc", AS_IT_IS), ("csr", TRANSPOSED)):
        call = mkl.converter(layout, mkl.create_csr(matrix), operation)
        jobs.append(_conversion_job(request, mkl, layout, call, settings))
    return fastest(jobs, lambda job: job.run)


@MKL.implements("csrsort")
def _csrsort(request: KernelCall, settings: Settings) -> Job:
    """The permutation travels as the bits of the values."""
    arguments = request.arguments
    index = arguments.widths.ptr_dtype
    row_ptr = rebase(arguments.inputs["row_ptr"], arguments.base, 0, index)
    unsorted = rebase(arguments.inputs["col_idx"], arguments.base, 0, index)
    cols, permutation = unsorted.copy(), np.zeros(arguments.nnz, index)
    matrix = Csr(arguments.shape, row_ptr, cols, permutation.view(f"f{index.itemsize}"))
    mkl = Calls(matrix.values, arguments.widths)
    order, handle = mkl.function("order"), None

    def restore() -> None:
        nonlocal handle
        use_threads(settings.threads)
        cols[:] = unsorted
        permutation[:] = np.arange(arguments.nnz, dtype=index)
        handle = mkl.create_csr(matrix)

    return restoring_job(
        restore,
        lambda: require_success("order", order(handle)),
        lambda: request.from_zero_based(cols, permutation),
        KernelInfo("mkl_sparse_order", "prebuilt"),
    )


@MKL.implements("csr2bsr")
def _csr2bsr(request: KernelCall, settings: Settings) -> Job:
    arguments = request.arguments
    matrix, side = input_matrix(arguments, _NARROWEST), arguments.numbers["block_dim"]
    rows, cols = (blocks * side for blocks in shape_in_blocks(arguments))
    row_ptr = np.pad(matrix.row_ptr, (0, rows - matrix.shape[0]), "edge")
    mkl = Calls(matrix.values, matrix.widths)
    padded = mkl.create_csr(replace(matrix, shape=(rows, cols), row_ptr=row_ptr))
    convert = mkl.converter("bsr", padded, side, ROW_MAJOR, AS_IT_IS)
    order = mkl.function("order")

    def call() -> Any:
        result = convert()
        require_success("order", order(result))
        return result

    return _conversion_job(request, mkl, "bsr", call, settings)


@MKL.implements("bsr2csr")
def _bsr2csr(request: KernelCall, settings: Settings) -> Job:
    arguments = request.arguments
    blocks = Csr(shape_in_blocks(arguments), **arguments.inputs, base=arguments.base)
    mkl = Calls(blocks.values, arguments.widths)
    call = mkl.converter("csr", mkl.create_bsr(blocks, arguments.numbers["block_dim"]), AS_IT_IS)
    return _conversion_job(request, mkl, "csr", call, settings)


def _matrix_for_product(request: Product, mkl: Calls) -> Any:
    arguments, arrays = request.arguments, request.matrix_arrays
    if request.layout in ("csr", "csc", "optimized"):
        return mkl.create_csr(request.compressed)
    if request.layout == "coo":
        tuples = arrays["row_idx"], arrays["col_idx"], arrays["values"]
        return mkl.create_coo(Coo(arguments.shape, *tuples, arguments.base))
    if request.layout == "bsr":
        blocks = Csr(shape_in_blocks(arguments), **arrays, base=arguments.base)
        return mkl.create_bsr(blocks, arguments.numbers["block_dim"])
    raise UnsupportedError(f"oneMKL has no layout {request.layout}")


@MKL.implements("spmv", "spmm")
def _product(request: Product, settings: Settings) -> Job:
    inputs, y = request.arguments.inputs, request.fresh_y()
    mkl = Calls(inputs["values"], request.arguments.widths)
    matrix, nrhs = _matrix_for_product(request, mkl), request.nrhs if request.op == "spmm" else None
    form = Form(TRANSPOSED if request.is_by_columns else AS_IT_IS, nrhs)
    alpha, beta = inputs["alpha"].item(), inputs["beta"].item()
    call = mkl.multiplier(matrix, alpha, inputs["x"], beta, y, form)
    job = updating_job(_job(form.routine, call, lambda _: y, settings), y, request.fresh_y)
    if request.layout != "optimized":
        return job

    def optimize_afresh() -> float:
        use_threads(settings.threads)
        return host_timer(partial(mkl.optimize, _matrix_for_product(request, mkl), form))(1)

    use_threads(settings.threads)
    mkl.optimize(matrix, form)
    return replace(job, run_conversion=lambda count: sum(optimize_afresh() for _ in range(count)))


@MKL.implements("spgemm")
def _spgemm(request: KernelCall, settings: Settings) -> Job:
    factors = request.factors
    mkl = Calls(factors[0].values, factors[0].widths)
    a, b = map(mkl.create_csr, factors)
    multiply, order, destroy = map(mkl.function, ("spmm", "order", "destroy"))

    def call() -> Any:
        out = ffi.new("matrix *")
        require_success("spmm", multiply(AS_IT_IS, a, b, out))
        product = ffi.gc(out[0], destroy)
        require_success("order", order(product))
        return product

    def convert(product: Any) -> Arrays:
        return request.from_zero_based(*mkl.export_compressed("csr", product).arrays.values())

    return replace(_job("spmm", call, convert, settings), allocates=True)
