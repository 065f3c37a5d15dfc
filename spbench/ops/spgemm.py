"""spgemm: C = A B, where all three are sparse."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from spbench.core.errors import InputError
from spbench.core.layer import BENCH, logs, trace
from spbench.core.matrix import Csr, choose_widths
from spbench.core.signature import (
    COLS,
    CSR,
    NNZ,
    ROWS,
    SECOND,
    Arguments,
    ArraySpec,
    Number,
    Role,
    Rule,
    Signature,
    arguments_for,
    indices,
    pointers,
    values,
)
from spbench.kernels.cpu.call import handle_for
from spbench.kernels.cpu.check import require, require_pointers
from spbench.kernels.cpu.spgemm import count_entries, multiply
from spbench.ops import other_backends, replay, results
from spbench.ops.calls import checked_threads
from spbench.ops.inputs import as_csr, as_factors, scipy_sparse
from spbench.ops.product import product_dtype

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_SIZE = Number("out_nnz", Role.POINTER)
SIGNATURE = Signature(
    "spgemm",
    inputs=(
        *CSR,
        pointers("second_row_ptr", "cols", "second_nnz"),
        indices("second_col_idx", "second_nnz", "second_cols"),
        ArraySpec("second_values", Role.VALUE, "second_nnz"),
    ),
    numbers=(NNZ, ROWS, COLS, Number("second_cols"), Number("second_nnz", Role.POINTER), _SIZE),
    outputs=(
        pointers("row_ptr", "rows", "out_nnz"),
        indices("col_idx", "out_nnz", "second_cols"),
        values("out_nnz"),
    ),
    size=_SIZE,
)


def arguments_of(a: Csr, b: Csr, entries: int) -> Arguments:
    inputs = a.arrays | {SECOND + name: array for name, array in b.arrays.items()}
    numbers = {"second_cols": b.shape[1], "second_nnz": b.nnz, "out_nnz": entries}
    return arguments_for(SIGNATURE, a, inputs, **numbers)


def with_common_widths(a: Csr, b: Csr, entries: int = 0) -> tuple[Csr, Csr]:
    """Wide enough for both, and for a product with so many entries."""
    if not entries and a.row_ptr.dtype is b.row_ptr.dtype and a.col_idx.dtype is b.col_idx.dtype:
        return a, b
    least = choose_widths((max(a.shape), b.shape[1]), entries, a.base)
    index = max(a.widths.index, b.widths.index, least.index)
    widths = replace(least, ptr=max(a.widths.ptr, b.widths.ptr, least.ptr, index), index=index)
    return a.reindexed(widths, a.base), b.reindexed(widths, b.base)


def checked_product(a: Csr, b: Csr, threads: int | None) -> tuple[Csr, bool]:
    """The product of a caller's matrices of one type, and whether it holds a zero."""
    handle = handle_for(checked_threads(threads))
    for matrix in (a,) if b is a else (a, b):
        require_pointers(handle, "row_ptr", matrix.row_ptr, matrix.nnz)
        require(handle, "col_idx", Rule.IN_RANGE, matrix.col_idx, matrix.shape[1])
    return multiply(*with_common_widths(a, b), handle)


def _factor(matrix: Any, dtype: np.dtype[Any], canonical: bool, threads: int | None) -> Csr:
    csr = as_csr(matrix, threads, canonical or matrix.dtype.kind == "b", dtype)
    if csr.values.dtype is dtype:
        return csr
    return replace(csr, values=as_factors(csr.values, dtype, "the matrix"))


def _on_peer(a: Csr, b: Csr, backend: str, threads: int) -> Csr:
    entries, _ = count_entries(*with_common_widths(a, b), handle_for(threads))
    arguments = arguments_of(*with_common_widths(a, b, entries), entries)
    row_ptr, col_idx, sums = other_backends.convert(arguments, backend, threads).values()
    return Csr((a.shape[0], b.shape[1]), row_ptr, col_idx, sums)


def spgemm(a: Any, b: Any, *, backend: str = "c", threads: int | None = None) -> "csr_array":
    """Return `a @ b`, for two SciPy sparse matrices, as CSR with sorted columns.

    Unlike SciPy's product, it keeps an entry whose terms cancel. CSR is read without conversion,
    even if its columns are not sorted. Integers are multiplied as float64.
    """
    trace("spgemm", **locals())
    for matrix in (a, b):
        if not scipy_sparse().issparse(matrix) or len(matrix.shape) != 2:
            raise InputError(
                f"spgemm takes two 2-D SciPy sparse matrices, and got {type(matrix).__name__}; "
                "spmv and spmm multiply by dense arrays"
            )
    if a.shape[1] != b.shape[0]:
        raise InputError(f"shape mismatch: a has {a.shape[1]} columns, and b has {b.shape[0]} rows")
    dtype = product_dtype(a.dtype, b.dtype)
    first = _factor(a, dtype, backend != "c", threads)
    second = first if b is a else _factor(b, dtype, backend != "c", threads)
    if backend == "c":
        c, _ = checked_product(first, second, threads)
    else:
        c = _on_peer(first, second, backend, checked_threads(threads))
    if logs(BENCH):
        times = replay.saved(second.to_coo())
        replay.log_call("spgemm", first.to_coo(), times=times, backend=backend, threads=threads)
    product = results.compressed("csr", c.shape, c.row_ptr, c.col_idx, c.values)
    product.has_canonical_format = True
    return product
