"""reduce on a GPU: to a scalar, along rows, and across them."""

from functools import cache
from typing import Any

import numpy as np

from spbench.core.algebra import Monoid, reads, set_empty_total
from spbench.core.matrix import Widths
from spbench.core.types import MAX_VALUE_BYTES, Array, type_of
from spbench.kernels.compiler.families import Family
from spbench.kernels.compiler.params import arrays, int32, pointer
from spbench.kernels.compiler.rtc import THREADS, has_atomic, is_float_sum
from spbench.kernels.compiler.spec import Spec
from spbench.kernels.gpu.build import tuples_of
from spbench.kernels.gpu.device import Device
from spbench.kernels.gpu.matrix import DeviceCsr
from spbench.kernels.gpu.memory import Region
from spbench.kernels.gpu.module import Module, blocks_for, load, parts
from spbench.kernels.gpu.queue import FINDING_MACROS, FINDING_MEMBERS, Queue
from spbench.kernels.gpu.results import DeviceVector
from spbench.kernels.gpu.row_sums import ROW_MACROS, ROW_MEMBERS, sum_rows

_SCALAR_THREADS = 512
_SCALAR_RESIDENT = 2  # Few blocks run on a multiprocessor, since each ends with an atomic.
_STATE_BYTES = 128
_SCATTER_TILE = 4 * THREADS
_MOST_PER_SLOT = 4096
"""Atomics on one address take turns. With more entries in the mean column, a sort is faster."""
_FLAG = np.dtype(bool)

_VALUES = arrays("const spb_source", "values")
_ROW_IDX, _COL_IDX = arrays("const spb_index", "row_idx"), arrays("const spb_index", "col_idx")
_VECTOR = arrays("spb_value", "result") + arrays("uint8_t", "present")
REDUCE_ALL = Family(
    "reduce_all",
    _VALUES
    + FINDING_MEMBERS
    + arrays("void", "states")
    + pointer("for_host", "void *")
    + int32("turn"),
    row_members=_ROW_IDX,
    col_members=_COL_IDX,
    macros={
        **FINDING_MACROS,
        "THREADS": _SCALAR_THREADS,
        "RESIDENT": _SCALAR_RESIDENT,
        "STATE_BYTES": _STATE_BYTES,
    },
)
REDUCE_ROWS = Family(
    "reduce_rows",
    ROW_MEMBERS + _VALUES + _VECTOR,
    row_members=_ROW_IDX,
    col_members=_COL_IDX,
    macros=ROW_MACROS,
)
SCATTER_REDUCE = Family(
    "scatter_reduce",
    _VALUES
    + _COL_IDX
    + _VECTOR
    + FINDING_MEMBERS
    + arrays("uint64_t", "totals")
    + arrays("uint32_t", "exponents")
    + int32("base", "word_bits"),
    macros=FINDING_MACROS,
)


@cache
def reduce_module(
    device: Device, family: Family, monoid: Monoid, source: np.dtype[Any], *widths: int
) -> Module:
    spec = Spec(family, monoid, type_of(source), widths=Widths(*widths) if widths else None)
    return load(device, spec)


def positions_of(queue: Queue, matrix: DeviceCsr, monoid: Monoid) -> dict[str, Region]:
    """The indices that a user's map reads, for a valid matrix."""
    positions = {"col_idx": matrix.col_idx} if reads(monoid, "j") else {}
    if reads(monoid, "i"):
        positions["row_idx"] = tuples_of(queue, matrix).rows
    return positions


class ScalarReduction:
    """Reduces aligned values any number of times. `states` has `state_bytes` for it."""

    @staticmethod
    def state_bytes(device: Device) -> int:
        """Two states, and the total of each block."""
        return 2 * _STATE_BYTES + _SCALAR_RESIDENT * device.multiprocessors * MAX_VALUE_BYTES

    def __init__(
        self, queue: Queue, values: Region, monoid: Monoid, states: Region, *widths: int
    ) -> None:
        """The index `widths` are for a monoid that reads positions."""
        device = queue.device
        self.module = reduce_module(device, REDUCE_ALL, monoid, values.dtype, *widths)
        self._monoid, self._values, self._states, self._turn = monoid, values, states, 1
        needed = 1 if monoid.name == "any" else parts(values.nbytes, 16 * _SCALAR_THREADS)
        self._blocks = max(1, min(needed, _SCALAR_RESIDENT * device.multiprocessors))
        queue.kernels(self.module, states=states, turn=0).launch("start", 1, device.wave)

    def run(self, queue: Queue, **positions: Region) -> None:
        self._turn ^= 1
        members = {"values": self._values, "states": self._states, "turn": self._turn, **positions}
        queue.kernels(self.module, **members).launch("reduce", self._blocks, _SCALAR_THREADS)

    def send(self, queue: Queue, number: int = 0) -> None:
        """Queues the report of the last run's total, as the value of that number."""
        address = queue.reports_address + (1 + number) * MAX_VALUE_BYTES
        kernels = queue.kernels(self.module, states=self._states, turn=self._turn, for_host=address)
        kernels.launch("send", 1, queue.device.wave)
        self._number = number

    def total(self, queue: Queue) -> Array:
        """The total as an array of one, once the queue has waited for `send`."""
        total = queue.reported_value(self._number, self._monoid.type.dtype)
        if not self._values.size:
            set_empty_total(total, self._monoid)
        return total


def start_total(queue: Queue, values: Region, monoid: Monoid, number: int = 0) -> ScalarReduction:
    """Queues one reduction of the values, and its report."""
    states = queue.scratch(ScalarReduction.state_bytes(queue.device))
    reduction = ScalarReduction(queue, queue.aligned(values), monoid, states)
    reduction.run(queue)
    reduction.send(queue, number)
    return reduction


def _new_vector(queue: Queue, length: int, monoid: Monoid, is_kept: bool) -> DeviceVector:
    """Where the caller will not keep `present`, that is only work space."""
    present = queue.result(length, _FLAG) if is_kept else queue.scratch(length, _FLAG)
    return DeviceVector(queue.result(length, monoid.type.dtype), present)


def rows_module(device: Device, matrix: DeviceCsr, monoid: Monoid) -> Module:
    widths = matrix.row_ptr.itemsize, matrix.col_idx.itemsize
    return reduce_module(device, REDUCE_ROWS, monoid, matrix.values.dtype, *widths)


def reduce_rows(
    queue: Queue, matrix: DeviceCsr, monoid: Monoid, keeps_present: bool = True, **positions: Region
) -> DeviceVector:
    """A wrong pointer is reported. The monoid `any` needs the pointers checked or valid."""
    vector, rows = _new_vector(queue, matrix.shape[0], monoid, keeps_present), matrix.shape[0]
    module = rows_module(queue.device, matrix, monoid)
    members = {
        "row_ptr": matrix.row_ptr,
        "values": matrix.values,
        "nnz": matrix.values.size,
        "base": matrix.base,
        "result": vector.values,
        "present": vector.present,
        **positions,
    }
    if monoid.name == "any":
        queue.kernels(module, **members).launch("take_first", blocks_for(queue.device, rows))
    else:
        sum_rows(queue, module, members, monoid.type.size)
    return vector


def can_scatter(monoid: Monoid, count: int, length: int) -> bool:
    """Whether `scatter_reduce` suits `count` entries that go to `length` slots."""
    is_free_of_order = has_atomic(monoid.op) or is_float_sum(monoid.op)
    return is_free_of_order and not monoid.op.user_defined and count <= _MOST_PER_SLOT * length


def scatter_module(device: Device, slots: Region, values: Region, monoid: Monoid) -> Module:
    width = slots.itemsize
    return reduce_module(device, SCATTER_REDUCE, monoid, values.dtype, width, width)


def scatter_reduce(
    queue: Queue,
    slots: Region,
    values: Region,
    length: int,
    monoid: Monoid,
    keeps_present: bool = True,
    base: int = 0,
) -> DeviceVector:
    """Reduces each value into its slot, with no sort. A wrong slot is reported.

    If NOT_FINITE is reported, the sums mean nothing, and must be made along sorted rows.
    """
    vector, sums_floats = _new_vector(queue, length, monoid, keeps_present), is_float_sum(monoid.op)
    sums = length * (2 if monoid.type.kind == "c" else 1)
    kernels = queue.kernels(
        scatter_module(queue.device, slots, values, monoid),
        col_idx=slots,
        values=values,
        result=vector.values,
        present=vector.present,
        totals=queue.scratch(sums * (16 if sums_floats else 8)),
        exponents=queue.scratch(4 * sums if sums_floats else 0),
        base=base,
        word_bits=62 - values.size.bit_length(),
    )
    for_slots, for_entries = blocks_for(queue.device, length), parts(values.size, _SCATTER_TILE)
    kernels.launch("start", for_slots)
    if sums_floats:
        kernels.launch("find_exponents", for_entries)
    kernels.launch("combine", parts(values.size * (2 if sums_floats else 1), _SCATTER_TILE))
    kernels.launch("finish", for_slots)
    return vector
