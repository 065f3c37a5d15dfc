"""A plan on a GPU: the sorted order of the tuples, so that new values need no sort."""

from functools import cache
from typing import Any

import numpy as np

from spbench.core.algebra import Operator
from spbench.core.matrix import Coo, Csr, Shape, Widths
from spbench.core.types import Array, ValueType, type_of
from spbench.kernels.compiler.families import Family
from spbench.kernels.compiler.params import arrays, int32
from spbench.kernels.compiler.rtc import THREADS
from spbench.kernels.compiler.spec import Spec
from spbench.kernels.gpu.build import build, moving
from spbench.kernels.gpu.device import Device
from spbench.kernels.gpu.matrix import DeviceTuples
from spbench.kernels.gpu.memory import Region
from spbench.kernels.gpu.module import Module, load, parts
from spbench.kernels.gpu.queue import Queue
from spbench.kernels.gpu.sort_indices import number, sort_indices

_THREAD_ENTRIES = 4
"""Where entries have few duplicates, a thread takes several, to have more loads under way."""
REBUILD = Family(
    "rebuild",
    arrays("const spb_source", "values")
    + arrays("const int32_t", "order", "firsts")
    + arrays("const spb_ptr", "row_ptr")
    + arrays("const spb_index", "col_idx")
    + arrays("spb_ptr", "out_row_ptr")
    + arrays("spb_index", "out_col_idx")
    + arrays("spb_target", "result")
    + int32("thread_entries"),
    macros={"THREAD_ENTRIES": _THREAD_ENTRIES},
)
_PLACE = np.dtype(np.int32)


@cache
def _module(
    device: Device, dup: Operator, source: np.dtype[Any], target: ValueType, widths: Widths
) -> Module:
    return load(device, Spec(REBUILD, dup, type_of(source), target, widths))


class DevicePlan:
    """It holds the pattern as CSR, and keeps none of the tuples' arrays."""

    def __init__(
        self, queue: Queue, shape: Shape, rows: Region, cols: Region, widths: Widths, base: int = 0
    ) -> None:
        """There are at most 2^31 - 1 tuples. Its last kernel is left queued."""
        self.device, self.shape, self.count = queue.device, shape, rows.size
        self._widths = widths
        self.order = queue.result(self.count, _PLACE)
        rows_in_order, cols_in_order = (queue.scratch(self.count, rows.dtype) for _ in range(2))
        outputs = {"row_idx": rows_in_order, "col_idx": cols_in_order, "permutation": self.order}
        sort_indices(queue, shape, rows, cols, outputs, base)
        places = number(queue, shape, queue.scratch(self.count, _PLACE), rows.itemsize)
        in_order = DeviceTuples(shape, rows_in_order, cols_in_order, places, base)
        _, self.row_ptr, self.col_idx, self.firsts, _ = build(
            queue, in_order, *moving(_PLACE), widths
        )
        self.nnz = self.col_idx.size
        thread_entries = _THREAD_ENTRIES if self.count < 2 * self.nnz else 1
        self._blocks = parts(max(self.nnz // thread_entries, self.row_ptr.size // 8) + 1, THREADS)
        self._members = {
            "order": self.order,
            "firsts": self.firsts,
            "row_ptr": self.row_ptr,
            "col_idx": self.col_idx,
            "thread_entries": thread_entries,
        }

    def fetched_tuples(self, queue: Queue, values: Array) -> Coo:
        """The tuples that it was made of, on the host, with these values."""
        row_ptr, col_idx = queue.download(self.row_ptr), queue.download(self.col_idx)
        entries = Csr(self.shape, row_ptr, col_idx, col_idx).to_coo()
        runs = np.diff(queue.download(self.firsts), append=self.count)
        entry_of = np.empty(self.count, _PLACE)
        entry_of[queue.download(self.order)] = np.repeat(np.arange(self.nnz), runs)
        return Coo(self.shape, entries.rows[entry_of], entries.cols[entry_of], values)

    def module(self, values: Region, dup: Operator, target: ValueType) -> Module:
        return _module(self.device, dup, values.dtype, target, self._widths)

    def fold(
        self,
        queue: Queue,
        values: Region,
        dup: Operator,
        target: ValueType,
        result: Region,
        **pattern: Region,
    ) -> None:
        """Folds a value for each tuple into one for each entry. The pattern is copied to
        `out_row_ptr` and `out_col_idx`, if those are given."""
        members = {**self._members, **pattern, "values": values, "result": result}
        queue.kernels(self.module(values, dup, target), members).launch("rebuild", self._blocks)
