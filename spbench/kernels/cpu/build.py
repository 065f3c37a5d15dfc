"""build on the CPU."""

import numpy as np

from spbench.core.algebra import Operator
from spbench.core.matrix import Coo, Csr, Widths, require_in_range, require_row_pointers
from spbench.core.types import Array, ValueType, type_of
from spbench.kernels.compiler.families import BUILD
from spbench.kernels.compiler.library import INVALID_VALUE, check, ffi
from spbench.kernels.compiler.params import ABSENT, Span
from spbench.kernels.compiler.spec import Spec
from spbench.kernels.cpu.call import Call

METHODS = ("ordered", "zones", "runs", "scatter", "buckets")
"""In the order of `spb_method` in csrc/cpu/build.h."""
_SPARE = 64  # entries, so that the sort can stage its tuples from a cache line on


class Builder:
    """Builds one matrix any number of times, into fresh arrays each time."""

    def __init__(
        self,
        tuples: Coo,
        dup: Operator,
        target: ValueType,
        widths: Widths,
        threads: int,
        jit: str = "on",
    ) -> None:
        require_row_pointers(tuples.shape, widths)
        self._tuples = tuples
        self._method = np.zeros(1, np.int32)
        self._outputs = (
            (tuples.shape[0] + 1, widths.ptr_dtype),
            (tuples.count + _SPARE, widths.index_dtype),
            (tuples.count + _SPARE, target.dtype),
        )
        # Each run puts the addresses of its own arrays in the block.
        row_ptr, col_idx, result = (Span(0, size, size) for size, _ in self._outputs)
        self.call = Call(
            Spec(BUILD, dup, type_of(tuples.values.dtype), target),
            threads,
            jit,
            rows=tuples.rows,
            cols=tuples.cols,
            values=tuples.values,
            row_ptr=row_ptr,
            col_idx=col_idx,
            result=result,
            method=self._method,
            slots=ABSENT,
            reaches=ABSENT,
            n_cols=tuples.shape[1],
            base=tuples.base,
            ptr_bytes=widths.ptr,
            index_bytes=widths.index,
        )
        self._slots = [self.call.slot(name) for name in ("row_ptr", "col_idx", "result")]

    def run(self) -> tuple[Array, Array, Array]:
        """Row pointers, columns and values. The last two have room to spare."""
        # Written out, since a loop here would be a tenth of the time of a small build.
        row_ptr_room, col_idx_room, result_room = self._outputs
        row_ptr_slot, col_idx_slot, result_slot = self._slots
        row_ptr = np.empty(*row_ptr_room)
        col_idx = np.empty(*col_idx_room)
        result = np.empty(*result_room)
        pointers = self.call.pointers
        pointers[row_ptr_slot] = ffi.from_buffer(row_ptr)
        pointers[col_idx_slot] = ffi.from_buffer(col_idx)
        pointers[result_slot] = ffi.from_buffer(result)
        if status := self.call.unchecked():
            if status == INVALID_VALUE:
                require_in_range(self._tuples)
            check(status)
        return row_ptr, col_idx, result

    @property
    def method(self) -> str:
        """How the last run sorted the tuples."""
        return METHODS[int(self._method[0])]

    def matrix(self) -> Csr:
        row_ptr, col_idx, result = self.run()
        nnz = int(row_ptr[-1]) - self._tuples.base
        col_idx.resize(nnz, refcheck=False)
        result.resize(nnz, refcheck=False)
        return Csr(self._tuples.shape, row_ptr, col_idx, result, self._tuples.base)
