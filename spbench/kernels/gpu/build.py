"""build on a GPU: look at the order, sort as far as it needs, and merge duplicates."""

from functools import partial

import numpy as np

from spbench.core.algebra import Operator
from spbench.core.matrix import Coo, Csr, Widths, require_in_range, require_row_pointers
from spbench.core.types import ValueType, type_of
from spbench.kernels.compiler.rtc import THREADS
from spbench.kernels.compiler.spec import Spec
from spbench.kernels.gpu.device import Buffer, Device, Transfers
from spbench.kernels.gpu.families import BUILD, NOT_BY_COL, NOT_BY_ROW, OUTSIDE, SCAN_THREADS
from spbench.kernels.gpu.module import BlockValues, Launch, load, parts
from spbench.kernels.gpu.sort import DeviceTuples, SortPlan, TupleSort

_MERGE_BLOCKS = 16  # for each multiprocessor: twice what fits, to even out their lengths


class GpuSorter:
    """Makes CSR of tuples any number of times. Like a memory pool it keeps its buffers between
    runs, but it keeps nothing that it learnt about the tuples."""

    def __init__(
        self, device: Device, tuples: DeviceTuples, dup: Operator, target: ValueType, widths: Widths
    ) -> None:
        count, source = tuples.count, type_of(tuples.values.dtype)
        self._tuples = tuples
        self._sort = TupleSort(device, tuples, widths)
        spec = Spec(BUILD, dup, source, target, widths, key_bytes=self._sort.key_bytes)
        self.module = load(device, spec)

        buffer = partial(Buffer, device)
        self.row_ptr = buffer(tuples.shape[0] + 1, widths.ptr_dtype)
        self.col_idx, self.values = buffer(count, widths.index_dtype), buffer(count, target.dtype)
        work = max(count, tuples.shape[0] + 1)
        self._blocks = min(parts(work, THREADS), _MERGE_BLOCKS * device.multiprocessors)
        waves = self._blocks * THREADS // device.wave
        self._given: BlockValues = {
            "row_ptr": self.row_ptr,
            "col_idx": self.col_idx,
            "result": self.values,
            "counts": buffer(waves, np.int64),
            "share": parts(count, self._blocks * THREADS) * device.wave,
            "parts": waves,
        }
        self._plans = {first: self._plan(plan) for first, plan in self._sort.plans.items()}

    def _plan(self, sort_plan: SortPlan) -> list[Launch]:
        """The launches of the sort, and then those that merge its result."""
        given = self._sort.arguments_after(sort_plan) | self._given
        return [
            *sort_plan.launches,
            Launch(self._sort.module, "count_entries", self._blocks, THREADS, given),
            Launch(self._sort.module, "scan", 1, SCAN_THREADS, given),
            Launch(self.module, "merge", self._blocks, THREADS, given),
        ]

    def sort(self, by_row: bool, by_col: bool) -> None:
        for launch in self._plans[self._sort.first_bit(by_row, by_col)]:
            launch()

    def result(self) -> Csr:
        row_ptr, base = self.row_ptr.download(), self._tuples.base
        nnz = min(max(int(row_ptr[-1]) - base, 0), self._tuples.count)
        arrays = row_ptr, self.col_idx.download(nnz), self.values.download(nnz)
        return Csr(self._tuples.shape, *arrays, base)


class GpuBuilder(GpuSorter):
    def __init__(
        self, transfers: Transfers, tuples: Coo, dup: Operator, target: ValueType, widths: Widths
    ) -> None:
        require_row_pointers(tuples.shape, widths)
        rows, cols, values = map(transfers.send, (tuples.rows, tuples.cols, tuples.values))
        sent = DeviceTuples(tuples.shape, rows, cols, values, tuples.base)
        super().__init__(transfers.device, sent, dup, target, widths)
        self._on_host = tuples

    def run(self) -> None:
        found = self._sort.inspect()
        if found & OUTSIDE:
            require_in_range(self._on_host)
        self.sort(not found & NOT_BY_ROW, not found & NOT_BY_COL)
