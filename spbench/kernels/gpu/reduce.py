"""reduce on a GPU."""

import numpy as np

from spbench.core.algebra import Monoid, reads, set_empty_total
from spbench.core.matrix import Csr, Vector
from spbench.core.types import type_of
from spbench.kernels.compiler.rtc import THREADS
from spbench.kernels.compiler.spec import Spec
from spbench.kernels.gpu.csr2coo import csr2coo_launch
from spbench.kernels.gpu.device import Buffer, Transfers
from spbench.kernels.gpu.families import (
    MOST_ROW_STEPS,
    REDUCE_ALL,
    REDUCE_RESIDENT,
    REDUCE_ROWS,
    REDUCE_THREADS,
    ROW_THREAD_BYTES,
    STATE_BYTES,
)
from spbench.kernels.gpu.module import NOTHING, BlockValues, Launch, load, parts
from spbench.kernels.gpu.row_tiles import tile_launches


def _entries(transfers: Transfers, matrix: Csr, monoid: Monoid) -> tuple[BlockValues, list[Launch]]:
    """The values and whichever indices the monoid's map reads, with the launches that make them."""
    entries: BlockValues = {"values": transfers.send(matrix.values)}
    if reads(monoid, "j"):
        entries["col_idx"] = transfers.send(matrix.col_idx)
    if not reads(monoid, "i"):
        return entries, []
    device = transfers.device
    row_idx = entries["row_idx"] = Buffer(device, matrix.nnz, matrix.col_idx.dtype)
    return entries, [csr2coo_launch(device, transfers.send(matrix.row_ptr), row_idx, matrix.base)]


class ScalarReduction:
    def __init__(self, transfers: Transfers, matrix: Csr, monoid: Monoid) -> None:
        device, source = transfers.device, type_of(matrix.values.dtype)
        widths = matrix.widths if reads(monoid, "i") or reads(monoid, "j") else None
        self.module = load(device, Spec(REDUCE_ALL, monoid, source, widths=widths))
        self._monoid, self._is_empty = monoid, not matrix.nnz
        self._states = Buffer(device, 2 * STATE_BYTES)
        needed = 1 if monoid.name == "any" else parts(matrix.values.nbytes, 16 * REDUCE_THREADS)
        blocks = max(1, min(needed, REDUCE_RESIDENT * device.multiprocessors))
        partials = Buffer(device, blocks * parts(monoid.type.size, 4), np.uint32)
        block, self._first_steps = _entries(transfers, matrix, monoid)
        block |= {"states": self._states, "partials": partials}
        self._launches = [
            Launch(self.module, "reduce", blocks, REDUCE_THREADS, block | {"turn": turn})
            for turn in (0, 1)
        ]
        self._turn = 1
        Launch(self.module, "start", 1, device.wave, block | {"turn": 0})()

    def run(self) -> None:
        for launch in self._first_steps:
            launch()
        self._turn ^= 1
        self._launches[self._turn]()

    def result(self) -> Vector:
        value = self._states.download(1, self._turn * STATE_BYTES, self._monoid.type.dtype)
        if self._is_empty:
            set_empty_total(value, self._monoid)
        return Vector(value, np.ones(1, bool))


def steps_of(value_bytes: int) -> int:
    """The entries and row ends that a thread takes. An odd number spreads the threads over the
    banks of shared memory."""
    return min(ROW_THREAD_BYTES // value_bytes, MOST_ROW_STEPS) | 1


class LineReduction:
    """Reduces each run of `entries` that `pointers` marks, once `first_steps` have made both."""

    def __init__(
        self,
        matrix: Csr,
        monoid: Monoid,
        pointers: Buffer,
        entries: BlockValues,
        first_steps: list[Launch],
    ) -> None:
        device, lines, dtype = pointers.device, pointers.size - 1, monoid.type.dtype
        spec = Spec(REDUCE_ROWS, monoid, type_of(matrix.values.dtype), widths=matrix.widths)
        self.module = load(device, spec)
        self.values, self.present = Buffer(device, lines, dtype), Buffer(device, lines, bool)
        given: BlockValues = {**entries, "row_ptr": pointers, "base": matrix.base}
        given |= {"result": self.values, "present": self.present}
        if monoid.name == "any":
            given |= dict.fromkeys(("open_rows", "heads", "tails"), NOTHING)
            launches = [Launch(self.module, "take_first", parts(lines, THREADS), THREADS, given)]
        else:
            steps = steps_of(dtype.itemsize)
            launches = tile_launches(self.module, given, lines + matrix.nnz, steps, dtype)
        self._launches = first_steps + launches

    def run(self) -> None:
        for launch in self._launches:
            launch()

    def result(self) -> Vector:
        return Vector(self.values.download(), self.present.download())


class RowReduction(LineReduction):
    def __init__(self, transfers: Transfers, matrix: Csr, monoid: Monoid) -> None:
        row_ptr = transfers.send(matrix.row_ptr)
        super().__init__(matrix, monoid, row_ptr, *_entries(transfers, matrix, monoid))
