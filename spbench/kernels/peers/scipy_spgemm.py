"""SciPy's product of two sparse matrices, and the way to put back the zeros that it drops."""

from dataclasses import replace

import numpy as np
from scipy.sparse import _sparsetools as tools

from spbench.core.machine import require_memory
from spbench.core.matrix import INT32_MAX, Csr, Widths
from spbench.core.types import Array


def sorted_product(a: Csr, b: Csr) -> Csr:
    """What `a @ b` and `sort_indices` do, without their checks. It counts from 0."""
    require_memory(b.shape[1] * (a.widths.ptr + a.values.itemsize), "SciPy's work space")
    widths = Widths(a.widths.ptr, a.widths.ptr)
    a, b, shape = a.reindexed(widths, 0), b.reindexed(widths, 0), (a.shape[0], b.shape[1])
    count = tools.csr_matmat_maxnnz(*shape, a.row_ptr, a.col_idx, b.row_ptr, b.col_idx)
    if count > INT32_MAX and widths.ptr == 4:
        return sorted_product(a.reindexed(Widths(8, 8), 0), b)
    row_ptr, col_idx = np.empty_like(a.row_ptr), np.empty(count, a.col_idx.dtype)
    values = np.empty(count, a.values.dtype)
    tools.csr_matmat(*shape, *a.arrays.values(), *b.arrays.values(), row_ptr, col_idx, values)
    tools.csr_sort_indices(shape[0], row_ptr, col_idx, values)
    return Csr(shape, row_ptr, col_idx[: row_ptr[-1]], values[: row_ptr[-1]])


def term_counts(a: Csr, b: Csr) -> Csr:
    """For each entry of the product, the number of its terms."""
    return sorted_product(*(replace(matrix, values=np.ones(matrix.nnz)) for matrix in (a, b)))


def on_pattern(matrix: Csr, pattern: Csr) -> Array:
    """The matrix's values at the entries of a pattern that contains its own."""
    if matrix.nnz == pattern.nnz:
        return matrix.values
    values, own = np.zeros(pattern.nnz, matrix.values.dtype), pattern.to_coo()
    index = matrix.row_ptr.dtype
    places = own.count, own.rows.astype(index), own.cols.astype(index)
    tools.csr_sample_values(*matrix.shape, *matrix.arrays.values(), *places, values)
    return values
