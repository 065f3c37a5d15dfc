"""New numbers for the rows and the columns of a square matrix, the same for both."""

import numpy as np

from spbench.core.algebra import builtin_operator
from spbench.core.matrix import Coo, Csr
from spbench.core.types import Array, type_of
from spbench.kernels.cpu.build import Builder
from spbench.kernels.cpu.call import handle_for
from spbench.kernels.cpu.conversion import expand_rows
from spbench.ops.inputs import scipy_sparse

ORDERINGS = ("none", "rcm", "random")


def ordering(name: str, matrix: Csr, seed: int = 0) -> Array:
    """The old place of each new row. The matrix is zero-based, and its values are not read."""
    size = matrix.shape[0]
    if name == "random" or not size:
        return np.random.default_rng(seed % 2**64).permutation(size)
    from scipy.sparse.csgraph import reverse_cuthill_mckee

    # SciPy adds the transpose, in which true values could cancel.
    arrays = np.ones(len(matrix.col_idx), bool), matrix.col_idx, matrix.row_ptr
    pattern = scipy_sparse().csr_array(arrays, matrix.shape)
    return np.ascontiguousarray(reverse_cuthill_mckee(pattern))


def new_places(permutation: Array, dtype: np.dtype) -> Array:
    places = np.empty(len(permutation), dtype)
    places[permutation] = np.arange(len(permutation), dtype=dtype)
    return places


def permuted(matrix: Csr, permutation: Array, threads: int) -> Csr:
    """The matrix is zero-based and canonical, and so is the result."""
    places = new_places(permutation, matrix.col_idx.dtype)
    rows = places.take(expand_rows(matrix, handle_for(threads)))
    tuples = Coo(matrix.shape, rows, places.take(matrix.col_idx), matrix.values)
    value_type = type_of(matrix.values.dtype)
    plus = builtin_operator("plus", value_type)
    return Builder(tuples, plus, value_type, matrix.widths, threads).matrix()
