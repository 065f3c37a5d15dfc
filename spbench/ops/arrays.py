"""SciPy's csr_array and csc_array, with spbench's kernels behind their products and conversions.

Only public methods are overridden, and nothing is kept between calls. Whatever our kernels lack, or
would be slower at, is left to SciPy.
"""

from typing import Any

import numpy as np
from scipy import sparse

from spbench.core.matrix import Csr
from spbench.ops import csr2csc, results
from spbench.ops.conversion import convert
from spbench.ops.inputs import plain_classes, ready_entries
from spbench.ops.product import usual_product
from spbench.ops.reduce import reduce
from spbench.ops.spgemm import checked_product

_FLOATS = frozenset(map(np.dtype, "fdFD"))
_LEAST_TERMS = 250_000
"""A product with dense vectors, or a sum, needs so many terms. With fewer, a second thread costs a
program more than it saves: it takes a core from BLAS, and leaves results in that core's cache."""
_LEAST_SHARED_BLOCK_TERMS = 50_000_000
"""A product with a block is mostly followed by a dense factorisation, whose threads lose far more
time to ours than a short product gains. On one thread it is still faster than SciPy's."""
_LEAST_ENTRIES = 500
"""The same for a conversion, and for a product of two sparse matrices."""


def _stored(matrix: Any) -> Csr | None:
    """The arrays of CSR, or those of CSC as the CSR of the transpose, if a kernel can read them."""
    if not (found := ready_entries(matrix)) or not found.compressed:
        return None
    shape = found.shape if found.compressed == "rows" else found.shape[::-1]
    return Csr(shape, matrix.indptr, matrix.indices, matrix.data)


def _made(layout: str, stored: Csr) -> Any:
    shape = stored.shape if layout == "csr" else stored.shape[::-1]
    kind = csr_array if layout == "csr" else csc_array
    return results.compressed(layout, shape, stored.row_ptr, stored.col_idx, stored.values, kind)


def _times_dense(matrix: Any, x: Any) -> Any:
    if not 0 < x.ndim < 3 or not x.size or not {matrix.dtype, x.dtype} <= _FLOATS:
        return None
    if np.result_type(matrix.dtype, x.dtype) != matrix.dtype:
        return None
    x = np.ascontiguousarray(x, matrix.dtype)
    if x.size > len(x):
        is_long = matrix.data.size * x.shape[1] >= _LEAST_SHARED_BLOCK_TERMS
        return usual_product("spmm", matrix, x, 1, 0, None, None if is_long else 1)
    y = usual_product("spmv", matrix, x.ravel(), 1, 0, None, None)
    return y if y is None or x.ndim == 1 else y[:, None]  # SciPy's solvers pass one column.


def _times_sparse(left: Any, right: Any) -> Any:
    """As in SciPy, the product has the format of its left factor, and holds no zeros."""
    if left.ndim != 2 or right.ndim != 2 or left.shape[1] != right.shape[0]:
        return None
    if left.dtype != right.dtype or left.dtype not in _FLOATS or not (a := _stored(left)):
        return None
    if a.nnz + right.nnz < _LEAST_ENTRIES:
        return None
    if right.format != left.format:
        right = (_adopted(right) if right.format in ("csr", "csc") else right).asformat(left.format)
    if not (b := _stored(right)):
        return None
    stored, has_zeros = checked_product(*((a, b) if left.format == "csr" else (b, a)), None)
    product = _made(left.format, stored)
    if has_zeros:
        product.eliminate_zeros()
    product.has_canonical_format = True
    return product


class _Accelerated:
    format: str
    shape: tuple[int, ...]
    data: Any

    def __matmul__(self, other: Any) -> Any:
        product = None
        if type(other) is np.ndarray:
            if self.data.size * (other.shape[1] if other.ndim == 2 else 1) >= _LEAST_TERMS:
                product = _times_dense(self, other)
        elif sparse.issparse(other):
            product = _times_sparse(self, other)
        return super().__matmul__(other) if product is None else product  # type: ignore[misc]

    def __rmatmul__(self, other: Any) -> Any:
        if (
            type(other) is np.ndarray
            and 0 < other.ndim < 3
            and len(self.shape) == 2
            and other.shape[-1] == self.shape[0]
        ):
            return (self.transpose() @ other.T).T
        if not sparse.issparse(other):
            return super().__rmatmul__(other)  # type: ignore[misc]
        product = _times_sparse(other, self) if isinstance(other, sparse.sparray) else None
        # Python asks a subclass first, and then the left factor itself.
        return NotImplemented if product is None else product

    def transpose(self, axes: Any = None, copy: bool = False) -> Any:
        if axes is None and not copy and (stored := _stored(self)):
            return _made("csc" if self.format == "csr" else "csr", stored)
        return _adopted(super().transpose(axes, copy))  # type: ignore[misc]

    def _converted(self, layout: str, copy: bool) -> Any:
        stored = _stored(self) if layout != self.format else None
        if not stored or stored.nnz < _LEAST_ENTRIES:
            return _adopted(getattr(super(), f"to{layout}")(copy))
        numbers = {"rows": stored.shape[0], "cols": stored.shape[1], "nnz": stored.nnz}
        arrays = convert(csr2csc.SIGNATURE, stored.arrays, numbers, "c", None)
        pointers, indices, values = arrays.values()
        matrix = _made(layout, Csr(stored.shape[::-1], pointers, indices, values))
        matrix.has_sorted_indices = True
        return matrix

    def tocsr(self, copy: bool = False) -> Any:
        return self._converted("csr", copy)

    def tocsc(self, copy: bool = False) -> Any:
        return self._converted("csc", copy)

    def sum(self, axis: Any = None, dtype: Any = None, out: Any = None) -> Any:
        # Along the other axis, SciPy's product with a vector of ones is as fast as we are.
        compressed = (1, -1) if self.format == "csr" else (0, -2)
        is_plain = type(axis) is int and axis in compressed and dtype is None and out is None
        is_worth_it = self.data.size >= _LEAST_TERMS and self.data.dtype in _FLOATS
        if is_plain and is_worth_it and _stored(self):
            return reduce(self, "plus", axis=axis, fill=0)
        return super().sum(axis, dtype, out)  # type: ignore[misc]


class csr_array(_Accelerated, sparse.csr_array):  # type: ignore[misc]
    """SciPy's csr_array, whose products, conversions and sums run on spbench's threads."""


class csc_array(_Accelerated, sparse.csc_array):  # type: ignore[misc]
    """SciPy's csc_array, whose products, conversions and sums run on spbench's threads."""


def _adopted(matrix: Any) -> Any:
    """SciPy's CSR or CSC as one of ours, with the same arrays."""
    kind = csr_array if matrix.format == "csr" else csc_array
    return matrix if isinstance(matrix, kind) else kind(matrix)


plain_classes().update({csr_array: "rows", csc_array: "cols"})
