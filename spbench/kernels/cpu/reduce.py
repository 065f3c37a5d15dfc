"""reduce on the CPU."""

from typing import Any

import numpy as np

from spbench.core.algebra import COUNT, Monoid, set_empty_total
from spbench.core.machine import require_memory
from spbench.core.matrix import Csr, Entries, Vector
from spbench.core.signature import Rule
from spbench.core.types import Array, ValueType, type_of
from spbench.kernels.compiler.families import REDUCE
from spbench.kernels.compiler.library import INVALID_VALUE, check, current_isa, ffi, library
from spbench.kernels.compiler.lookup import Kernel, look_up
from spbench.kernels.compiler.spec import Spec
from spbench.kernels.cpu.call import Call
from spbench.kernels.cpu.check import explain, require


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


_PRESENT = np.ones(1, bool)
_UNUSED = {"row_ptr": _PRESENT, "col_idx": _PRESENT, "ptr_bytes": 4, "index_bytes": 4, "base": 0}


class Reducer:
    """Reduces a caller's entries with one monoid. It looks each kernel up once and remembers it."""

    def __init__(self, monoid: Monoid, stored: ValueType) -> None:
        self._monoid, self._stored, self._dtype = monoid, stored, monoid.type.dtype
        self._kernels: dict[tuple[str, Any], Kernel] = {}

    def _kernel(self, family: str, handle: Any) -> Kernel:
        kernel = self._kernels.get((family, handle))
        if kernel is None:
            kernel = look_up(reduce_spec(family, self._monoid, self._stored), current_isa())
            self._kernels[family, handle] = kernel
        return kernel

    def _call(self, family: str, handle: Any, block: dict[str, Any]) -> int:
        kernel = self._kernel(family, handle)
        if kernel.origin == "generic":  # Its block has every array, whether or not it is read.
            block = _UNUSED | block
        status: int = kernel.function(handle, kernel.pack(block))
        return status

    def total(self, values: Array, handle: Any) -> Array:
        """All values reduced, as an array of one."""
        kernel, total = self._kernel("all", handle), np.zeros(1, self._dtype)
        if kernel.origin == "generic":
            status = self._call("all", handle, {"values": values, "result": total})
        else:
            source, target = ffi.from_buffer(values), ffi.from_buffer(total)
            status = library().spb_total(kernel.function, handle, source, len(values), target)
        if status:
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
        if axis == "rows":
            length, positions = entries.shape[0], entries.rows
        else:
            length, positions = entries.shape[1], entries.cols
        require_memory(length * (self._dtype.itemsize + 1), f"a result of {length:,} values")
        has_pointers = entries.compressed == axis
        result = np.empty(length, self._dtype)
        present = np.empty(0 if dense and not has_pointers else length, bool)
        block = {"values": entries.values, "result": result, "present": present, "base": 0}
        # The kernel for rows takes any pointers, and the kernel for columns takes any indices.
        if has_pointers:
            require(handle, "row_ptr", Rule.POINTERS, positions, len(entries.values))
            block |= {"row_ptr": positions, "ptr_bytes": positions.itemsize}
            status = self._call("rows", handle, block)
        else:
            block |= {"col_idx": positions, "index_bytes": positions.itemsize}
            status = self._call("cols", handle, block)
        if status == INVALID_VALUE:
            raise explain(axis, Rule.IN_RANGE, positions, length)
        check(status)
        return Vector(result, present)
