"""build on the CPU."""

from functools import lru_cache, partial

import numpy as np

from spbench.core.algebra import Operator
from spbench.core.matrix import Coo, Csr, Widths, require_in_range, require_row_pointers
from spbench.core.types import Array, ValueType, type_of
from spbench.kernels.compiler.caller import Caller
from spbench.kernels.compiler.families import BUILD
from spbench.kernels.compiler.library import INVALID_VALUE, check, current_isa
from spbench.kernels.compiler.lookup import Kernel, look_up
from spbench.kernels.compiler.spec import Spec
from spbench.kernels.cpu.call import handle_for

METHODS = ("ordered", "zones", "runs", "scatter", "buckets")
"""In the order of `spb_method` in csrc/cpu/build.h."""

_SPARE = 64  # entries, so that the sort can stage its tuples from a cache line on
_ARRAYS = ("rows", "cols", "values", "row_ptr", "col_idx", "result", "method")


_spec = lru_cache(256)(partial(Spec, BUILD))


def build_kernel(dup: Operator, source: ValueType, target: ValueType, jit: str = "on") -> Kernel:
    return look_up(_spec(dup, source, target), current_isa(), jit)


@lru_cache(256)
def _caller(kernel: Kernel, ptr_bytes: int, index_bytes: int) -> Caller:
    return kernel.caller(*_ARRAYS, "n_cols", "base", ptr_bytes=ptr_bytes, index_bytes=index_bytes)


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
        self._tuples, self._handle, self._method = (
            tuples,
            handle_for(threads),
            np.empty(1, np.int32),
        )
        self._dtypes = widths.ptr_dtype, widths.index_dtype, target.dtype
        self.kernel = build_kernel(dup, type_of(tuples.values.dtype), target, jit)
        self._call = _caller(self.kernel, widths.ptr, widths.index)

    def run(self) -> tuple[Array, Array, Array]:
        """Row pointers, columns and values. The last two have room to spare."""
        tuples, (ptr, index, target) = self._tuples, self._dtypes
        (m, n), room = tuples.shape, len(tuples.values) + _SPARE
        outputs = np.empty(m + 1, ptr), np.empty(room, index), np.empty(room, target)
        inputs = tuples.rows, tuples.cols, tuples.values
        if status := self._call(self._handle, *inputs, *outputs, self._method, n, tuples.base):
            if status == INVALID_VALUE:
                require_in_range(tuples)
            check(status)
        return outputs

    @property
    def method(self) -> str:
        """How the last run sorted the tuples."""
        return METHODS[int(self._method[0]) if self._tuples.count else 0]

    def matrix(self) -> Csr:
        row_ptr, col_idx, result = self.run()
        nnz = row_ptr.item(-1) - self._tuples.base
        col_idx.resize(nnz, refcheck=False)
        result.resize(nnz, refcheck=False)
        return Csr(self._tuples.shape, row_ptr, col_idx, result, self._tuples.base)
