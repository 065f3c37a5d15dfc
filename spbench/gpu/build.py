"""build on a GPU: look at the order, sort as far as it needs, and merge duplicates."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from spbench.compiler.encoding import Spec
from spbench.compiler.rtc import THREADS
from spbench.core.algebra import Operator
from spbench.core.matrix import Coo, Csr, Shape, Widths, require_in_range, require_row_pointers
from spbench.core.types import ValueType, type_of
from spbench.gpu.device import Buffer, Device, Transfers
from spbench.gpu.families import (
    BUILD,
    COUNT_THREADS,
    NOT_BY_COL,
    NOT_BY_ROW,
    OUTSIDE,
    RADIX_BITS,
    SCAN_THREADS,
    SORT,
    SORT_TILE,
)
from spbench.gpu.module import NOTHING, BlockValues, Launch, load, parts

_SORT_BLOCKS = 512
"""The most blocks for each multiprocessor. Up to here a block takes one tile. That is fastest,
because blocks that run together then write next to each other."""
_MERGE_BLOCKS = 16  # for each multiprocessor: twice what fits, to even out their lengths


@dataclass(frozen=True)
class DeviceTuples:
    shape: Shape
    rows: Buffer
    cols: Buffer
    values: Buffer
    base: int

    @property
    def count(self) -> int:
        return self.values.size


class GpuSorter:
    """Makes CSR of tuples any number of times. Like a memory pool it keeps its buffers between
    runs, but it keeps nothing that it learnt about the tuples."""

    def __init__(
        self, device: Device, tuples: DeviceTuples, dup: Operator, target: ValueType, widths: Widths
    ) -> None:
        count, source = tuples.count, type_of(tuples.values.dtype)
        self._device, self._tuples = device, tuples
        row_bits, self._col_bits = (max(size - 1, 0).bit_length() for size in tuples.shape)
        self._key_bits = row_bits + self._col_bits
        key_bytes = next(size for size in (4, 8, 16) if self._key_bits <= 8 * size)
        spec = partial(Spec, widths=widths, key_bytes=key_bytes)
        self._sort = load(device, spec(SORT, item_bytes=source.size))
        self.module = load(device, spec(BUILD, dup, source, target))

        buffer = partial(Buffer, device)
        self._findings = buffer(1, np.uint32)
        self._row_ptr = buffer(tuples.shape[0] + 1, widths.ptr_dtype)
        self._col_idx, self._result = buffer(count, widths.index_dtype), buffer(count, target.dtype)
        self._stages = [  # The passes of the sort write to these two in turn.
            (buffer(count, f"V{key_bytes}"), buffer(count, source.dtype)) for _ in range(2)
        ]
        self._tiles = max(1, parts(count, SORT_TILE * _SORT_BLOCKS * device.multiprocessors))
        self._blocks = parts(count, self._tiles * SORT_TILE)
        merge_waves = _MERGE_BLOCKS * device.multiprocessors * THREADS // device.wave
        self._given: BlockValues = {
            "rows": tuples.rows,
            "cols": tuples.cols,
            "values": tuples.values,
            **dict.fromkeys(("keys", "sorted_keys", "sorted_values"), NOTHING),
            **dict.fromkeys(("share", "parts", "shift", "digit_bits"), 0),
            "row_ptr": self._row_ptr,
            "col_idx": self._col_idx,
            "result": self._result,
            "counts": buffer(max(self._blocks << RADIX_BITS, merge_waves), np.int64),
            "totals": buffer(1 << RADIX_BITS, np.int64),
            "findings": self._findings,
            "n_rows": tuples.shape[0],
            "n_cols": tuples.shape[1],
            "base": tuples.base,
            "col_bits": self._col_bits,
        }
        blocks = min(parts(count, THREADS), 8 * device.multiprocessors)
        self._inspect = Launch(self._sort, "inspect", blocks, THREADS, self._given)
        self._plans = {first: self._plan(first) for first in (0, self._col_bits, self._key_bits)}

    def _plan(self, first_bit: int) -> list[Launch]:
        """The launches for tuples that need sorting by the key's bits from `first_bit` up."""
        count, device, given = self._tuples.count, self._device, dict(self._given)
        tiles, blocks = self._tiles, self._blocks
        scan_threads = min(parts(blocks, 4 * device.wave) * device.wave, SCAN_THREADS)
        bits = self._key_bits - first_bit
        passes = parts(bits, RADIX_BITS)
        launches = []
        for k in range(passes):
            shift = first_bit + bits * k // passes
            end = first_bit + bits * (k + 1) // passes
            keys, values = self._stages[k % 2]
            given |= {"share": tiles * SORT_TILE, "parts": blocks}
            given |= {"shift": shift, "digit_bits": end - shift}
            given |= {"sorted_keys": keys, "sorted_values": values}
            launches += [
                Launch(self._sort, "count_digits", blocks, COUNT_THREADS, given),
                Launch(self._sort, "scan", 1 << RADIX_BITS, max(scan_threads, device.wave), given),
                Launch(self._sort, "scatter", blocks, THREADS, given),
            ]
            given |= {"keys": keys, "values": values}
        work = max(count, self._tuples.shape[0] + 1)
        blocks = min(parts(work, THREADS), _MERGE_BLOCKS * device.multiprocessors)
        given |= {"share": parts(count, blocks * THREADS) * device.wave}
        given |= {"parts": blocks * THREADS // device.wave}
        return [
            *launches,
            Launch(self._sort, "count_entries", blocks, THREADS, given),
            Launch(self._sort, "scan", 1, SCAN_THREADS, given),
            Launch(self.module, "merge", blocks, THREADS, given),
        ]

    def inspect(self) -> int:
        self._findings.fill(0)
        self._inspect()
        return int(self._findings.download()[0])

    def sort(self, by_row: bool, by_col: bool) -> None:
        """Tuples that are in row order need no sort. Those in column order are sorted by row."""
        if by_row:
            first_bit = self._key_bits
        elif by_col:
            first_bit = self._col_bits
        else:
            first_bit = 0
        for launch in self._plans[first_bit]:
            launch()

    def result(self) -> Csr:
        row_ptr, base = self._row_ptr.download(), self._tuples.base
        nnz = min(max(int(row_ptr[-1]) - base, 0), self._tuples.count)
        arrays = row_ptr, self._col_idx.download(nnz), self._result.download(nnz)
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
        found = self.inspect()
        if found & OUTSIDE:
            require_in_range(self._on_host)
        self.sort(not found & NOT_BY_ROW, not found & NOT_BY_COL)
