"""A plan on the CPU: the tuples in the order of their entries, so that new values need no sort."""

import numpy as np

from spbench.core.algebra import Operator, builtin_operator
from spbench.core.matrix import (
    Coo,
    Csr,
    Widths,
    require_in_range,
    require_plan_size,
    require_row_pointers,
)
from spbench.core.types import TYPES, Array, ValueType
from spbench.kernels.compiler.caller import Caller
from spbench.kernels.compiler.library import INVALID_VALUE, check, ffi, library
from spbench.kernels.compiler.lookup import Kernel
from spbench.kernels.cpu.build import Builder, build_kernel
from spbench.kernels.cpu.call import handle_for
from spbench.kernels.cpu.conversion import aligned_empty, c_function

_LOOK_AHEAD = 64  # LOOK_AHEAD in csrc/cpu/rebuild.h
_NUMBERS = TYPES["uint32"]


def are_equal(one: Array, other: Array, threads: int) -> bool:
    if one.dtype != other.dtype or one.shape != other.shape or not other.flags.c_contiguous:
        return bool(np.array_equal(one, other))
    arrays = ffi.from_buffer(one), ffi.from_buffer(other)
    return bool(library().spb_equal(handle_for(threads), *arrays, one.nbytes))


def _sorted(tuples: Coo, widths: Widths, threads: int) -> tuple[Array, Array, Array]:
    """The rows and columns in order, and the number of each tuple. Duplicates keep their order."""
    dtypes = widths.index_dtype, widths.index_dtype, widths.ptr_dtype
    rows, cols, numbers = (aligned_empty(tuples.count, dtype) for dtype in dtypes)
    status = c_function("coosort", widths.ptr, widths.index)(
        handle_for(threads),
        *map(ffi.from_buffer, (tuples.rows, tuples.cols)),
        tuples.count,
        *tuples.shape,
        *map(ffi.from_buffer, (rows, cols, numbers)),
        tuples.base,
    )
    if status == INVALID_VALUE:
        require_in_range(tuples)
    check(status)
    return rows, cols, numbers


class TupleOrder:
    """It holds the pattern as CSR, and keeps none of the tuples' arrays."""

    def __init__(self, tuples: Coo, widths: Widths, threads: int) -> None:
        """The values of `tuples` only give their count."""
        require_plan_size(tuples.count)
        require_row_pointers(tuples.shape, widths)
        self.shape, self.base, self.widths = tuples.shape, tuples.base, widths
        self.count = tuples.count
        rows, cols, numbers = _sorted(tuples, widths, threads)
        self._order = np.concatenate(
            [numbers, np.zeros(_LOOK_AHEAD, int)], dtype=np.uint32, casting="unsafe"
        )
        del numbers
        places = Coo(self.shape, rows, cols, np.arange(self.count, dtype=np.uint32), self.base)
        first = builtin_operator("first", _NUMBERS)
        self.row_ptr, self.col_idx, self._starts = Builder(
            places, first, _NUMBERS, widths, threads
        ).run()
        self.nnz = int(self.row_ptr[-1]) - self.base
        self.col_idx.resize(self.nnz, refcheck=False)
        self._starts.resize(self.nnz + 1, refcheck=False)
        self._starts[-1] = self.count

    def matrix(self, values: Array) -> Csr:
        return Csr(self.shape, self.row_ptr, self.col_idx, values, self.base)

    def tuples(self, values: Array) -> Coo:
        """The tuples that it was made of, with these values."""
        entries, places = self.matrix(self.col_idx).to_coo(), np.empty(self.count, np.intp)
        places[self._order[: self.count]] = np.repeat(np.arange(self.nnz), np.diff(self._starts))
        return Coo(self.shape, entries.rows[places], entries.cols[places], values, self.base)

    def folder(
        self,
        dup: Operator,
        source: ValueType,
        target: ValueType,
        jit: str = "on",
        tuples: Coo | None = None,
    ) -> tuple[Kernel, Caller]:
        """A function of a handle, a value for each tuple and room for each entry, which folds the
        ones into the others. Only an operator whose map reads the positions needs the `tuples`."""
        kernel = build_kernel(dup, source, target, jit)
        positions = {"rows": tuples.rows, "cols": tuples.cols} if tuples else {}
        numbers = {"base": self.base, "index_bytes": self.widths.index}
        plan = {"order": self._order, "starts": self._starts}
        return kernel, kernel.caller("values", "result", **plan, **positions, **numbers)
