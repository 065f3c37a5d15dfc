"""What a product with one vector may come to."""

import numpy as np

from spbench.bench.oracles.rounding import Bound
from spbench.core.matrix import Csr
from spbench.core.ordering import pointers_of
from spbench.core.types import Array

_FURTHER_ROUNDINGS = 8
"""Those of a complex product, of alpha and of beta, beside one for each entry of the row."""


def _row_sums(terms: Array, matrix: Csr) -> Array:
    sums = np.zeros(matrix.shape[0], terms.dtype)
    if len(filled := np.flatnonzero(np.diff(matrix.row_ptr))):
        sums[filled] = np.add.reduceat(terms, matrix.row_ptr[filled] - matrix.base)
    return sums


def _finite_sizes(terms: Array) -> Array:
    """A real infinity must come out as such. The parts of a complex one may turn to NaN."""
    sizes: Array = np.abs(terms)
    sizes[~np.isfinite(terms)] = np.inf if terms.dtype.kind == "c" else 0
    return sizes


def product_bound(matrix: Csr, x: Array, y: Array, alpha: complex, beta: complex) -> Bound:
    """It admits any order of additions. Higham's bound is doubled, to cover the oracle's own."""
    info, wide = np.finfo(x.dtype), np.result_type(x, np.float64)
    with np.errstate(all="ignore"):
        terms = x.astype(wide)[matrix.col_idx - matrix.base] * matrix.values
        exact = _row_sums(terms, matrix)
        unscaled_mass = _row_sums(_finite_sizes(terms), matrix)
        exact, mass = exact * alpha, unscaled_mass * abs(alpha)
        if beta:
            start = y[: matrix.shape[0]].astype(wide) * beta
            exact, mass = exact + start, mass + np.abs(start)
        roundings = np.diff(matrix.row_ptr) + _FURTHER_ROUNDINGS
        underflow = float(info.smallest_subnormal) * (1 + abs(alpha))
        error = np.where(np.isfinite(exact), roundings * (float(info.eps) * mass + underflow), 0)
        return Bound(exact, error, ~(np.maximum(mass, unscaled_mass) < info.max))


def transpose_of(matrix: Csr) -> Csr:
    """By NumPy alone, since the kernels' own transposition is among what is checked."""
    tuples = matrix.to_coo().take(np.argsort(matrix.col_idx, kind="stable"))
    row_ptr = pointers_of(tuples.cols, matrix.shape[1], matrix.base, matrix.widths)
    return Csr(matrix.shape[::-1], row_ptr, tuples.rows, tuples.values, matrix.base)
