"""SciPy as a peer, and NumPy where that is SciPy's fastest way. Only its files are threaded.

It calls the routines behind SciPy's classes directly, which spares the peer their checks.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import scipy
from scipy.sparse import _sparsetools as tools

from spbench.core.algebra import UFUNCS, empty_total
from spbench.core.casts import cast
from spbench.core.errors import UnsupportedError
from spbench.core.matrix import Csr, Vector, Widths, is_hypersparse, rebase
from spbench.core.ordering import pointers_of
from spbench.core.signature import Arrays
from spbench.core.types import Array
from spbench.kernels.backends import Implementation
from spbench.kernels.job import (
    Job,
    KernelInfo,
    Settings,
    fastest,
    host_timer,
    restoring_job,
    updating_job,
)
from spbench.kernels.peers import shape_in_blocks
from spbench.kernels.peers.scipy_spgemm import on_pattern, sorted_product, term_counts
from spbench.kernels.requests import Build, KernelCall, Product, Reduction

Calls = dict[str, Callable[[], Any]]
"""Ways to do the same thing, by the names that a result gives them."""
Fold = Callable[[Array], Any]
_CALLS_THAT_ALLOCATE = ("searchsorted", "argsort")


SCIPY = Implementation(probe=lambda settings: f"SciPy {scipy.__version__}, NumPy {np.__version__}")


def _job(calls: Calls, convert: Callable[[Any], Any]) -> Job:
    """The fastest of the calls. `convert` makes the output of what that returns."""
    quietly = np.errstate(all="ignore")
    winner = fastest(list(calls), lambda name: quietly(host_timer(calls[name])))
    call = calls[winner]
    return Job(
        quietly(host_timer(call)), quietly(lambda: convert(call())), KernelInfo(winner, "prebuilt")
    )


def _preferred(matrix: Csr) -> Csr:
    """Zero-based, with indices as wide as the pointers."""
    return matrix.reindexed(Widths(matrix.widths.ptr, matrix.widths.ptr), 0)


@SCIPY.implements("build")
def _build(request: Build, settings: Settings) -> Job:
    dup, index = request.dup, request.widths.ptr_dtype
    if dup.name not in ("plus", "lor", "error"):
        raise UnsupportedError("SciPy can only add duplicates")
    tuples = request.tuples.reindexed(index, 0)
    m, n = tuples.shape
    count, rows, cols = tuples.count, tuples.rows, tuples.cols

    def call() -> tuple[Array, Array, Array]:
        values = cast(tuples.values, dup.type) if request.casts else tuples.values
        row_ptr = np.empty(m + 1, index)
        col_idx = np.empty(count, index)
        data = np.empty_like(values)
        tools.coo_tocsr(m, n, count, rows, cols, values, row_ptr, col_idx, data)
        if not tools.csr_has_canonical_format(m, row_ptr, col_idx):
            if not tools.csr_has_sorted_indices(m, row_ptr, col_idx):
                tools.csr_sort_indices(m, row_ptr, col_idx, data)
            tools.csr_sum_duplicates(m, n, row_ptr, col_idx, data)
        return (
            row_ptr,
            col_idx,
            cast(data[: row_ptr[-1]], request.target) if request.casts else data,
        )

    def convert(arrays: tuple[Array, Array, Array]) -> Csr:
        row_ptr, col_idx, data = arrays
        matrix = Csr((m, n), row_ptr, col_idx[: row_ptr[-1]], data[: row_ptr[-1]])
        return matrix.reindexed(request.widths, request.tuples.base)

    return _job({"coo_tocsr": call}, convert)


@SCIPY.implements("rebuild")
def _rebuild(request: Build, settings: Settings) -> Job:
    """SciPy has no plan, so its users save each tuple's entry, and add with NumPy."""
    tuples, values = request.tuples, request.tuples.values
    if request.dup.name not in ("plus", "lor") or request.casts or math.prod(tuples.shape) >= 2**63:
        raise UnsupportedError(
            "NumPy can only add by a saved map, with no cast and 64-bit positions"
        )

    def saved_map() -> tuple[Array, Array]:
        zero_based = tuples.reindexed(np.dtype(np.int64), 0)
        positions = zero_based.rows * tuples.shape[1] + zero_based.cols
        return np.unique(positions, return_inverse=True)

    positions, entries = saved_map()
    out = np.empty(len(positions), values.dtype)

    def add_at() -> Array:
        out.fill(0)
        np.add.at(out, entries, values)
        return out

    calls: Calls = {"add.at": add_at}
    if values.dtype == np.float64 and tuples.count:
        calls["bincount"] = partial(np.bincount, entries, values, len(out))

    def convert(totals: Array) -> Csr:
        rows, cols = np.divmod(positions, max(tuples.shape[1], 1))
        row_ptr = pointers_of(rows, tuples.shape[0], 0, request.widths)
        return Csr(tuples.shape, row_ptr, cols, totals).reindexed(request.widths, tuples.base)

    job = _job(calls, convert)
    build = _build(request, settings).run
    return replace(job, run_conversion=host_timer(saved_map), run_without_plan=build)


def _scalar_calls(request: Reduction, ufunc: np.ufunc) -> dict[str, Fold]:
    name, dtype = request.monoid.name, request.monoid.type.dtype
    start: dict[str, Any] = {} if request.nnz else {"initial": empty_total(request.monoid)}
    calls: dict[str, Fold] = {}
    calls[f"{ufunc.__name__}.reduce"] = partial(ufunc.reduce, dtype=dtype, **start)
    if name == "plus":
        calls["einsum"] = partial(np.einsum, "i->")
    if name in ("min", "max") and request.nnz:
        spreading = np.minimum if name == "min" else np.maximum

        def unless_nan(values: Array) -> Any:
            result = spreading.reduce(values)
            return result if result == result else ufunc.reduce(values)

        calls[f"{spreading.__name__}.reduce"] = unless_nan
    return calls


def _row_calls(request: Reduction, ufunc: np.ufunc) -> dict[str, Fold]:
    matrix = _preferred(request.matrix)
    m, n = matrix.shape
    row_ptr, dtype = matrix.row_ptr, request.monoid.type.dtype
    starts = row_ptr.astype(np.intp)  # the type that reduceat takes
    out = np.zeros(m, dtype)

    def reduceat(values: Array) -> Vector:
        used = starts.searchsorted(len(values))  # empty rows at the end start out of range
        if used:
            ufunc.reduceat(values, starts[:used], dtype=dtype, out=out[:used])
        return Vector(out, row_ptr[1:] != row_ptr[:-1])

    calls: dict[str, Fold] = {f"{ufunc.__name__}.reduceat": reduceat}
    if ufunc is np.add and dtype.kind != "c" and n <= 16 * max(m, matrix.nnz):
        ones = np.ones(n, dtype)

        def matvec(values: Array) -> Vector:
            out.fill(0)
            tools.csr_matvec(m, n, row_ptr, matrix.col_idx, values, ones, out)
            return Vector(out, row_ptr[1:] != row_ptr[:-1])

        calls["csr_matvec"] = matvec
    return calls


def _column_calls(request: Reduction, ufunc: np.ufunc) -> dict[str, Fold]:
    matrix, dtype = _preferred(request.matrix), request.monoid.type.dtype
    (m, n), cols = matrix.shape, matrix.col_idx.astype(np.intp)
    out = Vector(np.zeros(n, dtype), np.zeros(n, bool))

    def at(values: Array) -> Vector:
        out.values.fill(request.monoid.identity)
        ufunc.at(out.values, cols, values)
        out.present.fill(False)
        out.present[cols] = True
        return out

    calls: dict[str, Fold] = {f"{ufunc.__name__}.at": at}
    if ufunc is np.add and dtype.kind != "c":
        ones = np.ones(m, dtype)

        def matvec(values: Array) -> Vector:
            """CSR is the CSC of the transpose. Only a sum of zero leaves open whether the column
            has entries."""
            out.values.fill(0)
            tools.csc_matvec(n, m, matrix.row_ptr, matrix.col_idx, values, ones, out.values)
            if not np.not_equal(out.values, 0, out=out.present).all():
                out.present[cols] = True
            return out

        calls["csc_matvec"] = matvec
    return calls


@SCIPY.implements("reduce")
def _reduce(request: Reduction, settings: Settings) -> Job:
    monoid, values = request.monoid, request.matrix.values
    if monoid.name not in UFUNCS:
        raise UnsupportedError(f"NumPy has no {monoid.name}")
    make = {"all": _scalar_calls, "rows": _row_calls, "cols": _column_calls}[request.axis]

    def bind(function: Fold) -> Callable[[], Any]:
        if values.dtype == monoid.type.dtype:
            return partial(function, values)
        return lambda: function(cast(values, monoid.type))

    def convert(result: Any) -> Vector:
        if isinstance(result, Vector):
            return result
        return Vector(np.array([result]), np.ones(1, bool))

    reductions = make(request, UFUNCS[monoid.name])
    return _job({name: bind(reduction) for name, reduction in reductions.items()}, convert)


def _inputs(request: KernelCall) -> list[Array]:
    """In SciPy's form: zero-based, with indices as wide as the pointers."""
    arguments = request.arguments
    return [
        array if name == "values" else rebase(array, arguments.base, 0, arguments.widths.ptr_dtype)
        for name, array in arguments.inputs.items()
    ]


def _outputs(request: KernelCall) -> list[Array]:
    """Room in SciPy's form, filled so that an element that a call skips is caught."""
    index = request.arguments.widths.ptr_dtype
    return [
        np.ones(slot.size, slot.dtype) if name == "values" else np.full(slot.size, -1, index)
        for name, slot in request.arguments.outputs.items()
    ]


def _conversion_job(request: KernelCall, calls: Calls, outputs: list[Array]) -> Job:
    """A call returns its arrays, or else has filled `outputs`."""
    job = _job(calls, lambda arrays: request.from_zero_based(*(arrays or outputs)))
    return replace(job, allocates=job.kernel.name in _CALLS_THAT_ALLOCATE)


@SCIPY.implements("csr2coo")
def _csr2coo(request: KernelCall, settings: Settings) -> Job:
    outputs = _outputs(request)
    call = partial(tools.expandptr, request.arguments.shape[0], *_inputs(request), *outputs)
    return _conversion_job(request, {"expandptr": call}, outputs)


@SCIPY.implements("coo2csr")
def _coo2csr(request: KernelCall, settings: Settings) -> Job:
    (rows,) = _inputs(request)
    (row_ptr,) = _outputs(request)
    m = request.arguments.shape[0]
    wide_rows = rows.astype(np.intp)
    row_numbers = np.arange(m + 1, dtype=rows.dtype)

    def bincount() -> None:
        row_ptr[0] = 0
        np.cumsum(np.bincount(wide_rows, minlength=m), out=row_ptr[1:])

    def flatnonzero() -> None:
        lasts = np.flatnonzero(rows[1:] != rows[:-1])
        if len(lasts) + 1 == m and len(rows):  # No row is empty.
            row_ptr[0], row_ptr[-1] = 0, len(rows)
            np.add(lasts, 1, out=row_ptr[1:-1], casting="unsafe")
            return
        row_ptr.fill(0)
        row_ptr[1:][rows[lasts]] = lasts + 1
        row_ptr[1:][rows[-1:]] = len(rows)
        np.maximum.accumulate(row_ptr, out=row_ptr)

    calls: Calls = {
        "bincount": bincount,
        "flatnonzero": flatnonzero,
        "searchsorted": lambda: [rows.searchsorted(row_numbers)],
    }
    return _conversion_job(request, calls, [row_ptr])


@SCIPY.implements("csr2csc")
def _csr2csc(request: KernelCall, settings: Settings) -> Job:
    inputs, outputs = _inputs(request), _outputs(request)
    if "values" not in request.arguments.inputs:  # SciPy always moves values, so it gets bytes.
        inputs.append(np.ones(request.nnz, np.int8))
        outputs.append(np.ones(request.nnz, np.int8))
    call = partial(tools.csr_tocsc, *request.arguments.shape, *inputs, *outputs)
    return _conversion_job(request, {"csr_tocsc": call}, outputs)


@SCIPY.implements("coosort")
def _coosort(request: KernelCall, settings: Settings) -> Job:
    m, n = request.arguments.shape
    rows, cols = _inputs(request)
    sorted_rows, sorted_cols, permutation = outputs = _outputs(request)
    places = np.arange(len(rows), dtype=rows.dtype)
    col_bits = n.bit_length()

    def by_keys() -> list[Array]:
        if m.bit_length() + col_bits < 64:
            order = np.argsort(rows.astype(np.int64) << col_bits | cols)
        else:
            order = np.lexsort((cols, rows))
        return [rows[order], cols[order], order]

    def through_csr() -> None:
        row_ptr = np.empty(m + 1, rows.dtype)
        tools.coo_tocsr(m, n, len(rows), rows, cols, places, row_ptr, sorted_cols, permutation)
        if not tools.csr_has_sorted_indices(m, row_ptr, sorted_cols):
            tools.csr_sort_indices(m, row_ptr, sorted_cols, permutation)
        tools.expandptr(m, row_ptr, sorted_rows)

    calls: Calls = {"coo_tocsr": through_csr, "argsort": by_keys}
    if is_hypersparse((m, n), len(rows)):
        del calls["coo_tocsr"]
    return _conversion_job(request, calls, outputs)


@SCIPY.implements("csrsort")
def _csrsort(request: KernelCall, settings: Settings) -> Job:
    row_ptr, unsorted = _inputs(request)
    cols, permutation = _outputs(request)

    def restore() -> None:
        cols[:] = unsorted
        permutation[:] = np.arange(request.nnz, dtype=permutation.dtype)

    call = partial(tools.csr_sort_indices, len(row_ptr) - 1, row_ptr, cols, permutation)
    kernel = KernelInfo("csr_sort_indices", "prebuilt")
    return restoring_job(restore, call, lambda: request.from_zero_based(cols, permutation), kernel)


@SCIPY.implements("csr2ell")
def _csr2ell(request: KernelCall, settings: Settings) -> Job:
    """SciPy has no ELL, so this and ell2csr are NumPy's indexing by a mask."""
    arguments = request.arguments
    m, width = arguments.shape[0], arguments.numbers["ell_width"]
    row_ptr, col_idx, values = arguments.inputs.values()
    ell_cols, ell_values = _outputs(request)
    cols_by_row = ell_cols.reshape(width, m).T
    values_by_row = ell_values.reshape(width, m).T

    def call() -> None:
        used = np.arange(width) < np.diff(row_ptr)[:, None]
        ell_cols.fill(-1)
        ell_values.fill(0)
        cols_by_row[used] = col_idx
        values_by_row[used] = values

    return _job({"mask": call}, lambda _: {"col_idx": ell_cols, "values": ell_values})


@SCIPY.implements("ell2csr")
def _ell2csr(request: KernelCall, settings: Settings) -> Job:
    arguments = request.arguments
    m, width = arguments.shape[0], arguments.numbers["ell_width"]
    base, ptr_dtype = arguments.base, arguments.widths.ptr_dtype
    cols = arguments.inputs["col_idx"].reshape(width, m).T
    values = arguments.inputs["values"].reshape(width, m).T

    def call() -> Arrays:
        used = cols >= 0
        steps = np.full(m + 1, base)
        steps[1:] = used.sum(1, ptr_dtype)
        return {"row_ptr": steps.cumsum(), "col_idx": cols[used], "values": values[used]}

    return replace(_job({"mask": call}, lambda arrays: arrays), allocates=True)


@SCIPY.implements("csr2bsr")
def _csr2bsr(request: KernelCall, settings: Settings) -> Job:
    m, n = shape_in_blocks(request.arguments)
    side = request.arguments.numbers["block_dim"]
    if n > max(2**24, 16 * request.nnz):
        raise UnsupportedError("SciPy would need a table far larger than the matrix")
    row_ptr, cols, values = _inputs(request)
    row_ptr = np.pad(row_ptr, (0, m * side + 1 - len(row_ptr)), "edge")
    block_ptr, block_cols, block_values = outputs = _outputs(request)

    def call() -> None:
        block_values.fill(0)
        tools.csr_tobsr(m * side, n * side, side, side, row_ptr, cols, values, *outputs)
        if not tools.csr_has_sorted_indices(m, block_ptr, block_cols):
            tools.bsr_sort_indices(m, n, side, side, *outputs)

    return _conversion_job(request, {"csr_tobsr": call}, outputs)


@SCIPY.implements("bsr2csr")
def _bsr2csr(request: KernelCall, settings: Settings) -> Job:
    m, n = shape_in_blocks(request.arguments)
    side = request.arguments.numbers["block_dim"]
    outputs = _outputs(request)
    call = partial(tools.bsr_tocsr, m, n, side, side, *_inputs(request), *outputs)
    return _conversion_job(request, {"bsr_tocsr": call}, outputs)


def _matvec(request: Product) -> tuple[str, Callable[[Array, Array], None]]:
    """The routine's name, and a call that adds the product of x to y."""
    arguments = request.arguments
    arrays = [
        array if name == "values" else rebase(array, arguments.base, 0, arguments.widths.ptr_dtype)
        for name, array in request.matrix_arrays.items()
    ]
    if request.layout in ("csr", "csc"):
        name, nrhs = f"{request.layout}_matvec", (request.nrhs,) if request.op == "spmm" else ()
        name += "s" if nrhs else ""
        return name, partial(getattr(tools, name), *arguments.shape, *nrhs, *arrays)
    if request.layout == "coo":
        return "coo_matvec", partial(tools.coo_matvec, request.nnz, *arrays)
    if request.layout == "bsr":
        side = arguments.numbers["block_dim"]
        sizes = *shape_in_blocks(arguments), side, side
        return "bsr_matvec", partial(tools.bsr_matvec, *sizes, *arrays)
    raise UnsupportedError(f"SciPy has no layout {request.layout}")


@SCIPY.implements("spmv", "spmm")
def _product(request: Product, settings: Settings) -> Job:
    (name, add_product), inputs, y = _matvec(request), request.arguments.inputs, request.fresh_y()
    x, (alpha,), (beta,) = inputs["x"], inputs["alpha"], inputs["beta"]
    scaled_x = np.empty_like(x)

    def call() -> None:
        if beta == 0:
            y.fill(0)
        elif beta != 1:
            np.multiply(y, beta, out=y)
        add_product(x if alpha == 1 else np.multiply(x, alpha, out=scaled_x), y)

    return updating_job(_job({name: call}, lambda _: y), y, request.fresh_y)


@SCIPY.implements("spgemm")
def _spgemm(request: KernelCall, settings: Settings) -> Job:
    """The entries that SciPy drops are put back outside the clock."""
    a, b = map(_preferred, request.factors)

    def convert(product: Csr) -> Arrays:
        is_whole = product.nnz == request.arguments.numbers["out_nnz"]
        pattern = product if is_whole else term_counts(a, b)
        values = on_pattern(product, pattern)
        return request.from_zero_based(pattern.row_ptr, pattern.col_idx, values)

    return replace(_job({"csr_matmat": partial(sorted_product, a, b)}, convert), allocates=True)
