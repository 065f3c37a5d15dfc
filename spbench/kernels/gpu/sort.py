"""The stable radix sort on a GPU, of values by ready keys or by their rows and columns."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from spbench.core.matrix import Shape, Widths
from spbench.kernels.compiler.rtc import THREADS
from spbench.kernels.compiler.spec import Spec
from spbench.kernels.gpu.device import Buffer, Device
from spbench.kernels.gpu.families import COUNT_THREADS, RADIX_BITS, SCAN_THREADS, SORT, SORT_TILE
from spbench.kernels.gpu.module import NOTHING, BlockValues, Launch, load, parts

_SORT_BLOCKS = 512
"""The most blocks for each multiprocessor. Up to here a block takes one tile. That is fastest,
because blocks that run together then write next to each other."""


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


@dataclass(frozen=True)
class SortPlan:
    """The launches of one sort, and the buffers that hold its result once they have run."""

    launches: list[Launch]
    keys: Buffer
    values: Buffer

    def run(self) -> None:
        for launch in self.launches:
            launch()


class RadixSort:
    """Sorts values by their keys, and changes neither input. Like a memory pool it keeps its
    buffers between runs. If `keys` is empty, they are made from the rows and columns."""

    def __init__(
        self, tuples: DeviceTuples, keys: Buffer, widths: Widths, col_bits: int = 0
    ) -> None:
        device, count, values = keys.device, tuples.count, tuples.values
        self._keys, self._values = keys, values
        key_bytes, item_bytes = keys.dtype.itemsize, values.dtype.itemsize
        spec = Spec(SORT, widths=widths, key_bytes=key_bytes, item_bytes=item_bytes)
        self.module = load(device, spec)
        buffer = partial(Buffer, device)
        self._stages = [  # The passes write to these two in turn.
            (buffer(count, keys.dtype), buffer(count, values.dtype)) for _ in range(2)
        ]
        tiles = max(1, parts(count, SORT_TILE * _SORT_BLOCKS * device.multiprocessors))
        self._blocks = parts(count, tiles * SORT_TILE)
        self._findings = buffer(1, np.uint32)
        self.arguments: BlockValues = {
            **dict.fromkeys(("sorted_keys", "sorted_values"), NOTHING),
            **dict.fromkeys(("shift", "digit_bits"), 0),
            "rows": tuples.rows,
            "cols": tuples.cols,
            "n_rows": tuples.shape[0],
            "n_cols": tuples.shape[1],
            "base": tuples.base,
            "col_bits": col_bits,
            "findings": self._findings,
            "keys": keys,
            "values": values,
            "counts": buffer(self._blocks << RADIX_BITS, np.int64),
            "totals": buffer(1 << RADIX_BITS, np.int64),
            "share": tiles * SORT_TILE,
            "parts": self._blocks,
        }
        blocks = min(parts(count, THREADS), 8 * device.multiprocessors)
        self._inspect = Launch(self.module, "inspect", blocks, THREADS, self.arguments)

    def inspect(self) -> int:
        """The bits of what a look at the tuples finds. It waits for the device."""
        self._findings.fill(0)
        self._inspect()
        return int(self._findings.download()[0])

    def plan(self, first_bit: int, end_bit: int) -> SortPlan:
        """The sort by these bits of the keys. With no bits, its result is the input."""
        blocks, wave = self._blocks, self.module.device.wave
        scan_threads = min(max(parts(blocks, 4 * wave), 1) * wave, SCAN_THREADS)
        bits = end_bit - first_bit
        passes = parts(bits, RADIX_BITS)
        keys, values = self._keys, self._values
        launches = []
        for k in range(passes):
            shift = first_bit + bits * k // passes
            end = first_bit + bits * (k + 1) // passes
            given = self.arguments | {"keys": keys, "values": values}
            keys, values = self._stages[k % 2]
            given |= {"sorted_keys": keys, "sorted_values": values}
            given |= {"shift": shift, "digit_bits": end - shift}
            launches += [
                Launch(self.module, "count_digits", blocks, COUNT_THREADS, given),
                Launch(self.module, "scan", 1 << RADIX_BITS, scan_threads, given),
                Launch(self.module, "scatter", blocks, THREADS, given),
            ]
        return SortPlan(launches, keys, values)


class TupleSort(RadixSort):
    """Sorts tuples by row and then column, as far as their order needs. It keeps nothing that it
    learnt about them from one run to the next."""

    def __init__(self, device: Device, tuples: DeviceTuples, widths: Widths) -> None:
        row_bits, self._col_bits = (max(size - 1, 0).bit_length() for size in tuples.shape)
        self._key_bits = row_bits + self._col_bits
        # The kernels shift a key by the column's bits, and a shift by its whole width is undefined.
        needed_bits = max(self._key_bits, self._col_bits + 1)
        self.key_bytes = next(size for size in (4, 8, 16) if needed_bits <= 8 * size)
        super().__init__(tuples, Buffer(device, 0, f"V{self.key_bytes}"), widths, self._col_bits)
        self.plans = {
            first_bit: self.plan(first_bit, self._key_bits)
            for first_bit in (0, self._col_bits, self._key_bits)
        }
        """By the lowest bit of the key that needs sorting."""

    def first_bit(self, by_row: bool, by_col: bool) -> int:
        """Tuples that are in row order need no sort. Those in column order are sorted by row."""
        if by_row:
            return self._key_bits
        return self._col_bits if by_col else 0

    def arguments_after(self, plan: SortPlan) -> BlockValues:
        """For a kernel that reads the sorted tuples through csrc/gpu/keys.h."""
        return self.arguments | {"keys": plan.keys, "values": plan.values}
