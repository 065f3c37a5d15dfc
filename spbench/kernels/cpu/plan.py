"""A plan on the CPU: which entry each tuple goes to, so that new values need no sort."""

from dataclasses import replace

import numpy as np

from spbench.core.algebra import Operator, builtin_operator
from spbench.core.matrix import INT32_MAX, Coo, Csr, Widths, require_plan_size
from spbench.core.types import TYPES, Array, ValueType, type_of
from spbench.kernels.compiler.families import BUILD, PLAN
from spbench.kernels.compiler.library import ffi, library
from spbench.kernels.compiler.params import ABSENT
from spbench.kernels.compiler.spec import Spec
from spbench.kernels.cpu.build import Builder
from spbench.kernels.cpu.call import Call, handle_for

_BLOCK = 512  # SPB_PLAN_BLOCK in csrc/cpu/plan.h
_WINDOW = 16  # WINDOW in csrc/cpu/plan.c
_NUMBERS = TYPES["uint32"]


def are_equal(one: Array, other: Array, threads: int) -> bool:
    if one.dtype != other.dtype or one.shape != other.shape or not other.flags.c_contiguous:
        return bool(np.array_equal(one, other))
    arrays = ffi.from_buffer(one), ffi.from_buffer(other)
    return bool(library().spb_equal(handle_for(threads), *arrays, one.nbytes))


class Slots:
    """It holds the pattern as CSR, and keeps none of the tuples' arrays."""

    def __init__(self, tuples: Coo, widths: Widths, threads: int) -> None:
        """The values of `tuples` only give their count."""
        require_plan_size(tuples.count)
        self.shape, self.base, self.widths = tuples.shape, tuples.base, widths
        self._slots = np.arange(tuples.count, dtype=np.uint32)
        self._reaches = np.empty(2 * -(-tuples.count // _BLOCK), np.uint32)
        first, numbered = builtin_operator("first", _NUMBERS), replace(tuples, values=self._slots)
        self.row_ptr, col_idx, firsts = Builder(numbered, first, _NUMBERS, widths, threads).run()
        self.nnz = int(self.row_ptr[-1]) - self.base
        col_idx.resize(self.nnz + _WINDOW, refcheck=False)
        self.col_idx = col_idx[: self.nnz]
        Call(
            Spec(PLAN, widths=widths),
            threads,
            rows=tuples.rows,
            cols=tuples.cols,
            row_ptr=self.row_ptr,
            col_idx=col_idx,
            firsts=firsts[: self.nnz],
            slots=self._slots,
            reaches=self._reaches,
            base=self.base,
        )()

    @property
    def count(self) -> int:
        return len(self._slots)

    def matrix(self, values: Array) -> Csr:
        return Csr(self.shape, self.row_ptr, self.col_idx, values, self.base)

    def tuples(self, values: Array) -> Coo:
        """The tuples that it was made of, with these values."""
        entries, places = self.matrix(self.col_idx).to_coo(), self._slots & INT32_MAX
        return Coo(self.shape, entries.rows[places], entries.cols[places], values, self.base)

    def call(
        self,
        values: Array,
        out: Array,
        dup: Operator,
        target: ValueType,
        threads: int,
        jit: str = "on",
        tuples: Coo | None = None,
    ) -> Call:
        """Folds a value for each tuple into one for each entry. Only an operator whose map reads
        the positions needs the `tuples`."""
        return Call(
            Spec(BUILD, dup, type_of(values.dtype), target),
            threads,
            jit,
            values=values,
            result=out,
            slots=self._slots,
            reaches=self._reaches,
            rows=tuples.rows if tuples else ABSENT,
            cols=tuples.cols if tuples else ABSENT,
            **dict.fromkeys(("row_ptr", "col_idx", "method"), ABSENT),
            n_cols=self.shape[1],
            base=self.base,
            ptr_bytes=self.widths.ptr,
            index_bytes=self.widths.index,
        )
