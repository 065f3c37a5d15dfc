"""operator: a matrix that is checked and converted once, for SciPy's solvers."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, cast

import numpy as np
from scipy.sparse.linalg import LinearOperator

from spbench.core.errors import InputError, unknown
from spbench.core.layer import trace
from spbench.core.matrix import Csr
from spbench.core.types import Array, has_device_values
from spbench.kernels.compiler.library import check
from spbench.kernels.cpu.call import handle_for
from spbench.kernels.cpu.plan import are_equal
from spbench.kernels.cpu.product import multiplier
from spbench.kernels.job import fastest, host_timer
from spbench.ops import results, updates
from spbench.ops.calls import checked_threads, require_name
from spbench.ops.inputs import (
    as_csr,
    as_factors,
    entries_of,
    is_canonical,
    scipy_sparse,
    value_array,
)
from spbench.ops.layouts import LAYOUTS, smallest_side, transposed
from spbench.ops.other_backends import on_gpu
from spbench.ops.product import Matrix, as_readable, new_result, product_dtype, scalars
from spbench.ops.spgemm import spgemm

Apply = Callable[[Array], Array]
"""Multiplies by vectors that have the right shape and type, and are contiguous."""
_PROMISING = ("csr", "sell", "bsr")
_MOST_SLOTS_PER_ENTRY = 2
"""A layout with more padding than this cannot win a trial, and so is not made for one."""


def _in_layout(matrix: Csr, name: str, side: int, threads: int) -> Matrix:
    layout = LAYOUTS[name]
    sizes = layout.plan(matrix, side, threads).numbers if layout.numbers else {}
    numbers = {number.name: sizes[number.name] for number in layout.numbers}
    return Matrix(name, matrix.shape, layout.made_from(matrix, side, threads), numbers)


def _bound(op: str, matrix: Matrix, dtype: np.dtype[Any], threads: int) -> Apply:
    arrays, numbers, widths = matrix.fitted(dtype)
    arrays |= scalars(1 + 0j, 0j, dtype)
    _, run = multiplier(op, matrix.layout, arrays, numbers | {"is_prepared": 1}, widths)
    (rows, cols), side = matrix.shape, matrix.numbers.get("block_dim", 1)
    empty, handle = np.empty, handle_for(threads)

    def times_vector(x: Array, length: int = rows) -> Array:
        y = empty(length, dtype)
        if status := run(handle, x, y):
            check(status)
        return y

    def times_padded_vector(x: Array) -> Array:
        """BSR's vectors are whole blocks long."""
        padded = np.concatenate([x, np.zeros(-cols % side, dtype)])
        return times_vector(padded, rows + -rows % side)[:rows]

    def times_block(x: Array) -> Array:
        y = new_result((rows, x.shape[1]), dtype)
        check(run(handle, x, y, x.shape[1]))
        return y

    if op == "spmm":
        return times_block
    return times_padded_vector if rows % side or cols % side else times_vector


def _chosen_layout(matrix: Csr, side: int, threads: int) -> str:
    """The winner of a short trial."""
    dtype = matrix.values.dtype

    def is_promising(name: str) -> bool:
        plan = LAYOUTS[name].plan(matrix, side, threads) if name != "csr" else None
        return not plan or plan.outputs["values"].size <= _MOST_SLOTS_PER_ENTRY * matrix.nnz

    def timer(name: str) -> Callable[[int], float]:
        apply = _bound("spmv", _in_layout(matrix, name, side, threads), dtype, threads)
        return host_timer(partial(apply, np.ones(matrix.shape[1], dtype)))

    return fastest([name for name in _PROMISING if is_promising(name)], timer)


class _Held:
    """Canonical CSR, and the products that have been made of it. Its values never change: an
    update makes another, so that no product can be left with the old ones."""

    def __init__(self, matrix: Csr, layout: str, side: int, threads: int | None) -> None:
        self.matrix, self.layout, self.side, self.threads = matrix, layout, side, threads
        self.vector_products: dict[tuple[bool, bool], Apply] = {}
        """By whether the matrix is transposed and conjugated, for vectors of its own type."""
        self._products: dict[tuple[str, bool, bool, np.dtype[Any]], Apply] = {}
        self._transpose: Csr | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return _Held, (self.matrix, self.layout, self.side, self.threads)

    def with_values(self, values: Array) -> "_Held":
        return _Held(replace(self.matrix, values=values), self.layout, self.side, self.threads)

    def product(self, op: str, transposes: bool, conjugates: bool, dtype: np.dtype[Any]) -> Apply:
        """Each is made when it is first used. Blocks of vectors are multiplied by CSR."""
        key = op, transposes, conjugates, dtype
        if key not in self._products:
            matrix, threads = self.matrix, checked_threads(self.threads)
            if transposes:
                matrix = self._transpose = self._transpose or transposed(matrix, threads)
            if conjugates:
                matrix = replace(matrix, values=matrix.values.conj())
            made = _in_layout(matrix, self.layout if op == "spmv" else "csr", self.side, threads)
            self._products[key] = _bound(op, made, dtype, threads)
            if op == "spmv" and dtype == matrix.values.dtype:
                self.vector_products[transposes, conjugates] = self._products[key]
        return self._products[key]


@dataclass
class _Shared:
    """What an operator shares with its transposes."""

    held: _Held
    takes_arrays: bool
    """Whether it was made from canonical CSR, so that an array of values has only one order."""


class Operator(LinearOperator):  # type: ignore[misc]
    """What `spbench.operator` returns."""

    def __init__(self, shared: _Shared, transposes: bool = False, conjugates: bool = False) -> None:
        matrix = shared.held.matrix
        super().__init__(matrix.values.dtype, matrix.shape[::-1] if transposes else matrix.shape)
        self._shared, self._form = shared, (transposes, conjugates and self.dtype.kind == "c")
        self._vector_shape = self.shape[1:]
        self._transposes: dict[bool, Operator] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Operator, (self._shared, *self._form)

    @property
    def layout(self) -> str:
        """The layout that multiplies single vectors, which "auto" has chosen."""
        return self._shared.held.layout

    def update(self, values: Any) -> None:
        """Takes a sparse matrix with this operator's pattern. Its transposes get the values too.

        An array of values is taken only if the operator was made from CSR with sorted columns and
        no duplicates, and is no transpose. It then has the order of that matrix's `data`.
        """
        held, (transposes, conjugates) = self._shared.held, self._form
        if scipy_sparse().issparse(values):
            new = self._values_of(values, held)
        else:
            updates.require_one_order(self._shared.takes_arrays, transposes)
            new = value_array(values)
            updates.require_count(len(new), held.matrix.nnz)
            self._require_fitting(new.dtype)
        new = as_factors(new, self.dtype, "the matrix")
        self._shared.held = held.with_values(new.conj() if conjugates else new.copy())

    def _require_fitting(self, dtype: np.dtype[Any]) -> None:
        if product_dtype(dtype, self.dtype) != self.dtype:
            raise InputError(f"the operator holds {self.dtype}, and values are {dtype}")

    def _values_of(self, matrix: Any, held: _Held) -> Array:
        self._require_fitting(matrix.dtype)
        own, threads = held.matrix, checked_threads(held.threads)
        new = as_csr(matrix, threads, canonical=True, dtype=self.dtype)
        updates.require_shape(new.shape, self.shape)
        new = transposed(new, threads) if self._form[0] else new
        patterns = (own.row_ptr, new.row_ptr), (own.col_idx, new.col_idx)
        if not all(are_equal(*pair, threads) for pair in patterns):
            raise updates.another_pattern(new.nnz, own.nnz)
        return new.values

    def _is_usual(self, x: Any) -> bool:
        """Whether it is a solver's usual call. SciPy's checks take as long as a small product."""
        return type(x) is np.ndarray and x.dtype is self.dtype and x.shape == self._vector_shape

    def matvec(self, x: Any) -> Any:
        apply = self._shared.held.vector_products.get(self._form)
        if apply and self._is_usual(x) and x.flags.carray:
            return apply(x)
        return super().matvec(x)

    def __matmul__(self, x: Any) -> Any:
        apply = self._shared.held.vector_products.get(self._form)
        if apply and self._is_usual(x) and x.flags.carray:
            return apply(x)
        return super().__matmul__(x)

    def rmatvec(self, x: Any) -> Any:
        return self._adjoint().matvec(x)

    def _apply(self, op: str, x: Array) -> Array:
        dtype = product_dtype(self.dtype, x.dtype)
        return self._shared.held.product(op, *self._form, dtype)(as_readable(x, dtype))

    def _matvec(self, x: Array) -> Array:
        return self._apply("spmv", np.asarray(x).reshape(self._vector_shape))

    def _matmat(self, x: Any) -> Any:
        if scipy_sparse().issparse(x):
            held, (transposes, conjugates) = self._shared.held, self._form
            own = held.matrix
            matrix = results.compressed("csr", own.shape, own.row_ptr, own.col_idx, own.values)
            matrix = matrix.T if transposes else matrix
            return spgemm(matrix.conj() if conjugates else matrix, x, threads=held.threads)
        if not isinstance(x, np.ndarray) or x.ndim != 2:
            raise InputError("an operator multiplies a vector, a 2-D array or a sparse matrix")
        return self._apply("spmm", x)

    def _rmatvec(self, x: Array) -> Array:
        return self._adjoint()._matvec(x)

    def _rmatmat(self, x: Any) -> Any:
        return self._adjoint()._matmat(x)

    def _transposed(self, conjugates: bool) -> "Operator":
        if conjugates not in self._transposes:
            transposed_now, conjugated_now = self._form
            form = not transposed_now, conjugated_now != conjugates
            self._transposes[conjugates] = Operator(self._shared, *form)
        return self._transposes[conjugates]

    def _transpose(self) -> "Operator":
        return self._transposed(False)

    def _adjoint(self) -> "Operator":
        return self._transposed(True)


def operator(matrix: Any, *, layout: str = "csr", threads: int | None = None) -> Operator:
    """Prepare a SciPy sparse matrix for many products, as in `cg(spbench.operator(matrix), b)`.

    The result is a SciPy LinearOperator. It holds its own copy, so later changes to `matrix` do not
    reach it; its `update(matrix)` takes new values. The first product with its transpose makes a
    second copy. `layout` is one of spmv's, or "auto" for the winner of a short trial.
    """
    trace("operator", **locals())
    require_name("layout", layout)
    if (layout := layout.lower()) not in (*LAYOUTS, "auto"):
        raise unknown("layout", layout, [*LAYOUTS, "auto"])
    if has_device_values(matrix):
        return cast(Operator, on_gpu("product").operator(matrix, layout, threads))
    thread_count = checked_threads(threads)
    entries = entries_of(matrix)
    dtype = product_dtype(entries.values.dtype)
    was_canonical = entries.compressed == "rows" and is_canonical(entries, handle_for(thread_count))
    if was_canonical:
        csr = Csr(entries.shape, entries.rows.copy(), entries.cols.copy(), entries.values.copy())
    else:
        csr = as_csr(matrix, thread_count, canonical=True, dtype=dtype)
    csr = replace(csr, values=as_factors(csr.values, dtype, "the matrix"))
    side = smallest_side(csr, thread_count) if layout in ("auto", "bsr") else 0
    layout = _chosen_layout(csr, side, thread_count) if layout == "auto" else layout
    held = _Held(csr, layout, side, threads)
    held.product("spmv", False, False, dtype)
    return Operator(_Shared(held, takes_arrays=was_canonical))
