"""Checks on arrays from callers and from SciPy's files: kernels trust what gets by."""

import operator
from dataclasses import replace
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from spbench.core.errors import InputError
from spbench.core.matrix import (
    LARGEST_SIZE,
    Coo,
    Csr,
    Shape,
    Widths,
    choose_widths,
    require_in_range,
)
from spbench.core.types import Array, type_of


def _flat(given: ArrayLike, name: str) -> Array:
    array = np.asarray(given)
    if array.ndim != 1:
        raise InputError(f"{name} must have one dimension, and has {array.ndim}")
    return array


def value_array(given: ArrayLike) -> Array:
    array = _flat(given, "values")
    return np.require(array, type_of(array.dtype).dtype, ["C", "A"])


def index_array(given: ArrayLike, name: str) -> Array:
    """As int32 or int64. An unsigned value beyond those turns negative, and so is refused later."""
    array = _flat(given, name)
    if array.size and array.dtype.kind not in "iu":
        raise InputError(f"{name} must hold integers, and holds {array.dtype}")
    narrow = np.can_cast(array.dtype, np.int32) or not array.size
    return np.require(
        array, np.int32 if narrow and array.dtype != np.int64 else np.int64, ["C", "A"]
    )


def checked_shape(given: Any) -> Shape:
    try:
        m, n = map(operator.index, given)
    except (TypeError, ValueError):
        raise InputError(f"shape must be two integers, and is {given!r}") from None
    if not (0 <= m <= LARGEST_SIZE and 0 <= n <= LARGEST_SIZE):
        raise InputError(f"shape must be two sizes from 0 to 2^63 - 2, and is {given!r}")
    return m, n


def checked_tuples(rows: ArrayLike, cols: ArrayLike, values: ArrayLike, shape: Any) -> Coo:
    """Tuples of one index width. Their range is not checked yet."""
    tuples = Coo(
        checked_shape(shape),
        index_array(rows, "rows"),
        index_array(cols, "cols"),
        value_array(values),
    )
    if not len(tuples.rows) == len(tuples.cols) == tuples.count:
        sizes = f"{len(tuples.rows)}, {len(tuples.cols)} and {tuples.count}"
        raise InputError(f"rows, cols and values must have one length, and have {sizes}")
    width = max(tuples.rows.itemsize, tuples.cols.itemsize, choose_widths(tuples.shape, 0).index)
    return tuples.reindexed(np.dtype(f"i{width}"), 0)


def widths_of(tuples: Coo) -> Widths:
    return choose_widths(tuples.shape, tuples.count, index=tuples.rows.itemsize)


def checked_row_ptr(given: ArrayLike, base: int) -> Array:
    row_ptr = index_array(given, "row_ptr")
    if len(row_ptr) == 0 or row_ptr[0] != base:
        raise InputError(f"row_ptr must start with the index base, {base}")
    descends = row_ptr[1:] < row_ptr[:-1]
    if descends.any():
        raise InputError(f"row_ptr must not descend, and does after position {descends.argmax()}")
    return row_ptr


def _checked_csr(matrix: Any) -> Csr | Coo:
    """A Csr, or its tuples if they are out of order or repeat. SciPy's flags are not trusted."""
    shape, row_ptr = checked_shape(matrix.shape), checked_row_ptr(matrix.indptr, 0)
    col_idx, values = index_array(matrix.indices, "indices"), value_array(matrix.data)
    nnz = int(row_ptr[-1])
    if len(row_ptr) != shape[0] + 1 or nnz > min(len(col_idx), len(values)):
        raise InputError("the matrix's row pointers do not match its shape and its entries")
    widths = choose_widths(shape, nnz, index=max(col_idx.itemsize, choose_widths(shape, 0).index))
    widths = replace(widths, ptr=max(widths.ptr, row_ptr.itemsize))
    csr = Csr(shape, row_ptr, col_idx[:nnz], values[:nnz]).reindexed(widths, 0)
    if nnz and not 0 <= csr.col_idx.min() <= csr.col_idx.max() < shape[1]:
        require_in_range(csr.to_coo())
    ascends = np.ones(nnz + 1, bool)
    np.greater(csr.col_idx[1:], csr.col_idx[:-1], out=ascends[1:nnz])
    ascends[csr.row_ptr] = True
    return csr if ascends.all() else csr.to_coo()


def checked(matrix: Any) -> Csr | Coo:
    """Any SciPy sparse matrix: a Csr if it already is one, sorted and without duplicates."""
    from scipy import sparse

    if not sparse.issparse(matrix) or matrix.ndim > 2:
        raise InputError(f"expected a SciPy sparse matrix, and got {type(matrix).__name__}")
    if matrix.ndim == 2 and matrix.format == "csr":
        return _checked_csr(matrix)
    if matrix.format == "csc":
        flipped = SimpleNamespace(**vars(matrix), shape=matrix.shape[::-1])
        return _as_tuples(_checked_csr(flipped)).transposed()
    if matrix.format in ("bsr", "csr"):  # SciPy's conversion trusts their pointers
        matrix = matrix.copy()
        matrix.check_format(full_check=True)
    coo = matrix.tocoo(copy=False)
    cols = coo.coords[1] if coo.ndim == 2 else np.zeros_like(coo.coords[0])
    tuples = checked_tuples(coo.coords[0], cols, coo.data, (*coo.shape, 1)[:2])
    require_in_range(tuples)
    return tuples


def _as_tuples(matrix: Csr | Coo) -> Coo:
    return matrix if isinstance(matrix, Coo) else matrix.to_coo()


def as_tuples(matrix: Any) -> Coo:
    """Any SciPy sparse matrix; one of one dimension counts as a column."""
    return _as_tuples(checked(matrix))
