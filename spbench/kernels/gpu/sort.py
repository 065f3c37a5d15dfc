"""The stable radix sort of tuples on a GPU."""

from typing import Any

import numpy as np

from spbench.core.matrix import Shape
from spbench.kernels.compiler.families import Family
from spbench.kernels.compiler.params import arrays, int32, int64
from spbench.kernels.gpu.matrix import DeviceTuples
from spbench.kernels.gpu.module import blocks_for, load_for_widths, parts
from spbench.kernels.gpu.queue import FINDING_MACROS, FINDING_MEMBERS, NOT_BY_COL, NOT_BY_ROW, Queue

SCAN_THREADS = 1024
COUNT = np.dtype(np.int64)
_RADIX_BITS = 8
_TILE = 4096
_COUNT_THREADS = 512
_SORT_BLOCKS = 512
"""The most blocks for each multiprocessor. Up to here a block takes one tile. That is fastest,
because blocks that run together then write next to each other."""
_KEY_TYPES = {size: np.dtype(f"V{size}") for size in (4, 8, 16)}

KEY_MEMBERS = (
    arrays("const spb_index", "rows", "cols")
    + arrays("const spb_key", "keys")
    + arrays("int64_t", "counts")
    + int64("share")
    + int32("base", "col_bits")
)
"""What csrc/gpu/keys.h reads, beside the values."""
SORT = Family(
    "sort",
    KEY_MEMBERS
    + FINDING_MEMBERS
    + arrays("const spb_item", "values")
    + arrays("spb_item", "sorted_values")
    + arrays("spb_key", "sorted_keys")
    + arrays("int64_t", "totals")
    + int64("n_rows", "n_cols")
    + int32("shift", "digit_bits", "parts", "follows_buckets"),
    macros={
        **FINDING_MACROS,
        "TILE": _TILE,
        "RESIDENT": 3,
        "COUNT_THREADS": _COUNT_THREADS,
        "SCAN_THREADS": SCAN_THREADS,
    },
    service=True,
)


def bits_below(size: int) -> int:
    return max(size - 1, 0).bit_length()


def key_bytes_of(shape: Shape) -> int:
    """The kernels shift a key by the column's bits, and a shift by its whole width is undefined."""
    bits = max(bits_below(shape[0]), 1) + bits_below(shape[1])
    return 4 if bits <= 32 else 8 if bits <= 64 else 16


class RadixSort:
    """Sorts tuples by row and then column, as far as their order needs, and changes no input."""

    def __init__(self, queue: Queue, tuples: DeviceTuples, ptr_bytes: int) -> None:
        (n_rows, n_cols), rows, cols, values, base = tuples
        self._queue, self._values, self._key_bytes = queue, values, key_bytes_of(tuples.shape)
        self._col_bits = bits_below(n_cols)
        self._key_bits = bits_below(n_rows) + self._col_bits
        sizes = {"key_bytes": self._key_bytes, "item_bytes": values.itemsize}
        self.module = load_for_widths(queue.device, SORT, ptr_bytes, rows.itemsize, **sizes)
        self._members: dict[str, Any] = {
            "rows": rows,
            "cols": cols,
            "values": values,
            "n_rows": n_rows,
            "n_cols": n_cols,
            "base": base,
            "col_bits": self._col_bits,
        }

    def inspect(self, follows_buckets: bool = False) -> None:
        """Queues a look at the tuples' range and order."""
        kernels = self._queue.kernels(self.module, **self._members, follows_buckets=follows_buckets)
        kernels.launch("inspect", blocks_for(self._queue.device, self._values.size, resident=8))

    def sort(self, found: int) -> dict[str, Any]:
        """`found` is what the look has found. Tuples in row order need no sort, and those in column
        order are sorted by row alone. Returns the members by which a kernel reads the result."""
        if not found & NOT_BY_ROW:
            return self._members
        queue, device, count = self._queue, self._queue.device, self._values.size
        first_bit = 0 if found & NOT_BY_COL else self._col_bits
        bits = self._key_bits - first_bit
        passes = parts(bits, _RADIX_BITS)
        share = _TILE * parts(count, _TILE * _SORT_BLOCKS * device.multiprocessors)
        blocks = parts(count, share)
        scan_threads = min(parts(blocks, 4 * device.wave) * device.wave, SCAN_THREADS)
        stages = [  # The passes write to these in turn.
            (
                queue.scratch(count, _KEY_TYPES[self._key_bytes]),
                queue.scratch(count, self._values.dtype),
            )
            for _ in range(min(passes, 2))
        ]
        books = {
            "counts": queue.scratch(blocks << _RADIX_BITS, COUNT),
            "totals": queue.scratch(1 << _RADIX_BITS, COUNT),
            "share": share,
            "parts": blocks,
        }
        members = self._members
        for number in range(passes):
            shift = first_bit + bits * number // passes
            end = first_bit + bits * (number + 1) // passes
            keys, values = stages[number % 2]
            digit = {"shift": shift, "digit_bits": end - shift}
            kernels = queue.kernels(
                self.module, **members, **books, **digit, sorted_keys=keys, sorted_values=values
            )
            kernels.launch("count_digits", blocks, _COUNT_THREADS)
            kernels.launch("scan", 1 << _RADIX_BITS, scan_threads)
            kernels.launch("scatter", blocks)
            members = members | {"keys": keys, "values": values}
        return members
