"""reduce on the CPU."""

from typing import Any

import numpy as np

from spbench.core.algebra import COUNT, Monoid, set_empty_total
from spbench.core.machine import require_memory
from spbench.core.matrix import Csr, Entries, Vector
from spbench.core.signature import Rule
from spbench.core.types import Array, ValueType, type_of
from spbench.kernels.compiler.caller import Caller
from spbench.kernels.compiler.families import REDUCE
from spbench.kernels.compiler.library import INVALID_VALUE, check, current_isa
from spbench.kernels.compiler.lookup import look_up
from spbench.kernels.compiler.spec import Spec
from spbench.kernels.cpu.call import Call
from spbench.kernels.cpu.check import explain, require_pointers


def result_length(matrix: Csr, axis: str) -> int:
    return {"all": 1, "rows": matrix.shape[0], "cols": matrix.shape[1]}[axis]


def empty_result(length: int, monoid: Monoid) -> Vector:
    """A scalar is a vector of one slot, which is always present."""
    require_memory(length * (monoid.type.size + 1), f"a result of {length:,} values")
    return Vector(np.zeros(length, monoid.type.dtype), np.ones(length, bool))


def reduce_spec(axis: str, monoid: Monoid, stored: ValueType) -> Spec:
    """`count` reads no value, so one kernel serves every type."""
    return Spec(REDUCE[axis], monoid, COUNT.op.input if monoid == COUNT else stored)


def reduce_call(
    matrix: Csr, monoid: Monoid, axis: str, out: Vector, threads: int, jit: str
) -> Call:
    return Call(
        reduce_spec(axis, monoid, type_of(matrix.values.dtype)),
        threads,
        jit,
        values=matrix.values,
        row_ptr=matrix.row_ptr,
        col_idx=matrix.col_idx,
        ptr_bytes=matrix.row_ptr.itemsize,
        index_bytes=matrix.col_idx.itemsize,
        base=matrix.base,
        result=out.values,
        present=out.present,
    )


_PRESENT, _NO_FLAGS = np.ones(1, bool), np.empty(0, bool)
_SHORT = 1 << 16
_BLOCKS = {
    "all": ("values", "result"),
    "rows": ("values", "result", "present", "row_ptr", "ptr_bytes"),
    "cols": ("values", "result", "present", "col_idx", "index_bytes"),
}


class Reducer:
    """Reduces a caller's entries with one monoid. It looks each kernel up once and remembers it."""

    def __init__(self, monoid: Monoid, stored: ValueType) -> None:
        self._monoid, self._stored, self._dtype = monoid, stored, monoid.type.dtype
        self._callers: dict[tuple[str, Any], Caller] = {}

    def _new_caller(self, family: str, handle: Any) -> Caller:
        """A handle stands for its instruction set."""
        kernel = look_up(reduce_spec(family, self._monoid, self._stored), current_isa())
        made = self._callers[family, handle] = kernel.caller(
            *_BLOCKS[family], ptr_bytes=4, index_bytes=4
        )
        return made

    def total(self, values: Array, handle: Any) -> Array:
        """All values reduced, as an array of one."""
        call = self._callers.get(("all", handle)) or self._new_caller("all", handle)
        if status := call(handle, values, total := np.zeros(1, self._dtype)):
            check(status)
        if not len(values):
            set_empty_total(total, self._monoid)
        return total

    def run(self, entries: Entries, axis: str, handle: Any, dense: bool = False) -> Vector:
        """Only the pointers or indices along `axis` are read, and those are checked.

        A caller who wants a `dense` result needs no `present`, which may then be empty.
        """
        if axis == "all":
            return Vector(self.total(entries.values, handle), _PRESENT)
        (m, n), rows, cols, values, compressed = entries
        length, positions = (m, rows) if axis == "rows" else (n, cols)
        if length > _SHORT:
            require_memory(length * (self._dtype.itemsize + 1), f"a result of {length:,} values")
        # The kernel for rows takes any pointers, and the kernel for columns takes any indices.
        family = "rows" if compressed == axis else "cols"
        if family == "rows":
            require_pointers(handle, "row_ptr", positions, len(values))
        result = np.empty(length, self._dtype)
        present = _NO_FLAGS if dense and family == "cols" else np.empty(length, bool)
        call = self._callers.get((family, handle)) or self._new_caller(family, handle)
        if status := call(handle, values, result, present, positions, positions.itemsize):
            if status == INVALID_VALUE:
                raise explain(axis, Rule.IN_RANGE, positions, length)
            check(status)
        return Vector(result, present)
