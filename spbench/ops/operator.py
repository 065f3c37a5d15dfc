"""operator: a matrix that is checked and converted once, for SciPy's solvers."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse.linalg import LinearOperator

from spbench.core.errors import InputError, unknown
from spbench.core.layer import trace
from spbench.core.matrix import Csr
from spbench.core.signature import Rule
from spbench.core.types import Array, has_device_values
from spbench.kernels.compiler.library import check, ffi
from spbench.kernels.cpu.call import handle_of
from spbench.kernels.cpu.check import require
from spbench.kernels.cpu.product import Multiplier
from spbench.kernels.job import fastest, host_timer
from spbench.kernels.overflow import summed
from spbench.ops.calls import checked_threads, require_name
from spbench.ops.inputs import as_csr, value_array
from spbench.ops.layouts import LAYOUTS, smallest_side, transposed
from spbench.ops.other_backends import on_gpu
from spbench.ops.product import Matrix, as_readable, new_result, product_dtype, scalars

Apply = Callable[[Array], Array]
"""Multiplies by vectors that have the right shape and type, and are contiguous."""
_PROMISING = ("csr", "sell", "bsr")
_MOST_SLOTS_PER_ENTRY = 2
"""A layout with more padding than this cannot win a trial, and so is not made for one."""


def _canonical(matrix: Csr, threads: int) -> Csr:
    return summed(matrix.to_coo(), threads, compact=False).csr


def _in_layout(matrix: Csr, name: str, side: int, threads: int) -> Matrix:
    layout = LAYOUTS[name]
    sizes = layout.plan(matrix, side, threads).numbers if layout.numbers else {}
    numbers = {number.name: sizes[number.name] for number in layout.numbers}
    return Matrix(name, matrix.shape, layout.made_from(matrix, side, threads), numbers)


def _bound(op: str, matrix: Matrix, dtype: np.dtype[Any], threads: int) -> Apply:
    arrays, numbers, widths = matrix.fitted(dtype)
    arrays |= scalars(1 + 0j, 0j, dtype)
    run = Multiplier(op, matrix.layout, arrays, numbers | {"is_prepared": 1}, widths, threads).run
    (rows, cols), side = matrix.shape, matrix.numbers.get("block_dim", 1)
    empty, buffer_of = np.empty, ffi.from_buffer

    def times_vector(x: Array, length: int = rows) -> Array:
        y = empty(length, dtype)
        if status := run(buffer_of(x), buffer_of(y), 1):
            check(status)
        return y

    def times_padded_vector(x: Array) -> Array:
        """BSR's vectors are whole blocks long."""
        padded = np.concatenate([x, np.zeros(-cols % side, dtype)])
        return times_vector(padded, rows + -rows % side)[:rows]

    def times_block(x: Array) -> Array:
        y = new_result((rows, x.shape[1]), dtype)
        check(run(buffer_of(x), buffer_of(y), x.shape[1]))
        return y

    if op == "spmm":
        return times_block
    return times_padded_vector if rows % side or cols % side else times_vector


class _Held:
    """The copy of a matrix that an operator shares with its transposes, and what is made of it."""

    def __init__(self, matrix: Csr, layout: str, threads: int | None) -> None:
        self.matrix, self.layout, self.threads = matrix, layout, threads
        self.side = 0
        self.vector_products: dict[tuple[bool, bool], Apply] = {}
        """By whether the matrix is transposed and conjugated, for vectors of its own type."""
        self._products: dict[tuple[str, bool, bool, np.dtype[Any]], Apply] = {}
        self._transpose: Csr | None = None
        if layout in ("auto", "bsr"):
            self._choose_layout()

    def __reduce__(self) -> tuple[Any, ...]:
        return _Held, (self.matrix, self.layout, self.threads)

    def _choose_layout(self) -> None:
        threads = checked_threads(self.threads)
        matrix = _canonical(self.matrix, threads)
        self.side, dtype = smallest_side(matrix, threads), matrix.values.dtype
        if self.layout != "auto":
            return

        def is_promising(name: str) -> bool:
            plan = LAYOUTS[name].plan(matrix, self.side, threads) if name != "csr" else None
            return not plan or plan.outputs["values"].size <= _MOST_SLOTS_PER_ENTRY * matrix.nnz

        def timer(name: str) -> Callable[[int], float]:
            apply = _bound("spmv", _in_layout(matrix, name, self.side, threads), dtype, threads)
            return host_timer(partial(apply, np.ones(matrix.shape[1], dtype)))

        self.layout = fastest([name for name in _PROMISING if is_promising(name)], timer)

    def product(self, op: str, transposes: bool, conjugates: bool, dtype: np.dtype[Any]) -> Apply:
        """Each is made when it is first used. Blocks of vectors are multiplied by CSR."""
        key = op, transposes, conjugates, dtype
        if key not in self._products:
            matrix, threads = self.matrix, checked_threads(self.threads)
            if transposes:
                matrix = self._transpose = self._transpose or transposed(matrix, threads)
            if conjugates:
                matrix = replace(matrix, values=matrix.values.conj())
            layout = self.layout if op == "spmv" else "csr"
            matrix = _canonical(matrix, threads) if layout == "bsr" else matrix
            made = _in_layout(matrix, layout, self.side, threads)
            self._products[key] = _bound(op, made, dtype, threads)
            if op == "spmv" and dtype == matrix.values.dtype:
                self.vector_products[transposes, conjugates] = self._products[key]
        return self._products[key]

    def update(self, values: Array) -> None:
        self.matrix.values[:] = values
        self._transpose = None
        self._products.clear()
        self.vector_products.clear()


class Operator(LinearOperator):  # type: ignore[misc]
    """What `spbench.operator` returns."""

    def __init__(self, held: _Held, transposes: bool = False, conjugates: bool = False) -> None:
        matrix = held.matrix
        super().__init__(matrix.values.dtype, matrix.shape[::-1] if transposes else matrix.shape)
        self._held, self._form = held, (transposes, conjugates and self.dtype.kind == "c")
        self._vector_shape, self._quick = self.shape[1:], held.vector_products
        self._turned: dict[bool, Operator] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Operator, (self._held, *self._form)

    @property
    def layout(self) -> str:
        """The layout that multiplies single vectors, which "auto" has chosen."""
        return self._held.layout

    def update(self, values: ArrayLike) -> None:
        """Takes new values for the same pattern, in the order of `matrix.tocsr().data`.

        The operator's transposes get them too.
        """
        values, count = value_array(values), self._held.matrix.nnz
        if len(values) != count:
            raise InputError(f"the operator has {count:,} entries, and values has {len(values):,}")
        if product_dtype(values.dtype, self.dtype) != self.dtype:
            raise InputError(f"the operator holds {self.dtype}, and values are {values.dtype}")
        self._held.update(values)

    def _is_usual(self, x: Any) -> bool:
        """Whether it is a solver's usual call. SciPy's checks take as long as a small product."""
        return type(x) is np.ndarray and x.dtype is self.dtype and x.shape == self._vector_shape

    def matvec(self, x: Any) -> Any:
        if (apply := self._quick.get(self._form)) and self._is_usual(x) and x.flags.carray:
            return apply(x)
        return super().matvec(x)

    def __matmul__(self, x: Any) -> Any:
        if (apply := self._quick.get(self._form)) and self._is_usual(x) and x.flags.carray:
            return apply(x)
        return super().__matmul__(x)

    def rmatvec(self, x: Any) -> Any:
        return self._adjoint().matvec(x)

    def _apply(self, op: str, x: Array) -> Array:
        dtype = product_dtype(self.dtype, x.dtype)
        return self._held.product(op, *self._form, dtype)(as_readable(x, dtype))

    def _matvec(self, x: Array) -> Array:
        return self._apply("spmv", np.asarray(x).reshape(self._vector_shape))

    def _matmat(self, x: Array) -> Array:
        if not isinstance(x, np.ndarray) or x.ndim != 2:
            raise InputError("an operator multiplies a dense vector, or a dense 2-D block of them")
        return self._apply("spmm", x)

    def _rmatvec(self, x: Array) -> Array:
        return self._adjoint()._matvec(x)

    def _rmatmat(self, x: Array) -> Array:
        return self._adjoint()._matmat(x)

    def _turn(self, conjugates: bool) -> "Operator":
        if conjugates not in self._turned:
            transposed_now, conjugated_now = self._form
            form = not transposed_now, conjugated_now != conjugates
            self._turned[conjugates] = Operator(self._held, *form)
        return self._turned[conjugates]

    def _transpose(self) -> "Operator":
        return self._turn(False)

    def _adjoint(self) -> "Operator":
        return self._turn(True)


def operator(matrix: Any, *, layout: str = "csr", threads: int | None = None) -> Operator:
    """Prepare a SciPy sparse matrix for many products, as in `cg(spbench.operator(matrix), b)`.

    The result is a SciPy LinearOperator. It holds its own copy, so later changes to `matrix` do not
    reach it; its `update(values)` takes new values. The first product with its transpose makes a
    second copy. `layout` is one of spmv's, or "auto" for the winner of a short trial.
    """
    trace("operator", **locals())
    require_name("layout", layout)
    if (layout := layout.lower()) not in (*LAYOUTS, "auto"):
        raise unknown("layout", layout, [*LAYOUTS, "auto"])
    if has_device_values(matrix):
        return cast(Operator, on_gpu("product").operator(matrix, layout, threads))
    thread_count = checked_threads(threads)
    csr = as_csr(matrix, thread_count, canonical=False)
    own = partial(np.array, copy=True if matrix.format == "csr" else None)
    values = own(csr.values, product_dtype(csr.values.dtype))
    csr, handle = (
        Csr(csr.shape, own(csr.row_ptr), own(csr.col_idx), values),
        handle_of(thread_count),
    )
    require(handle, "row_ptr", Rule.POINTERS, csr.row_ptr, csr.nnz)
    require(handle, "col_idx", Rule.IN_RANGE, csr.col_idx, csr.shape[1])
    held = _Held(csr, layout, threads)
    held.product("spmv", False, False, values.dtype)
    return Operator(held)
