"""build by buckets, which csrc/gpu/buckets.h describes. It is for rows that are short."""

from math import isqrt
from typing import Any

import numpy as np

from spbench.core.matrix import INT32_MAX
from spbench.core.types import ValueType
from spbench.kernels.compiler.families import Family
from spbench.kernels.compiler.params import arrays, int32, int64
from spbench.kernels.compiler.rtc import THREADS
from spbench.kernels.gpu.matrix import DeviceCsr, DeviceTuples
from spbench.kernels.gpu.memory import Region
from spbench.kernels.gpu.module import Module, load_for_widths, parts
from spbench.kernels.gpu.queue import FINDING_MACROS, FINDING_MEMBERS, Queue
from spbench.kernels.gpu.sort import SCAN_THREADS, bits_below

WINDOW, ROOM = 768, 1024
"""A bucket has about WINDOW tuples, and one block sorts up to ROOM in its shared memory."""
TYPICAL_ROW = ROOM - WINDOW
"""A row of up to so many tuples never makes its bucket too long. The radix sort is faster where
a typical tuple lies in a longer one."""
_LONGEST_ROW = 1 << 15
"""A place in a bucket is 16 bits wide."""
_SPREAD = 8  # words between two buckets' cursors, so that their atomics seldom meet
_IN_FLIGHT = 4  # tuples that a thread has under way
_TILE = THREADS * _IN_FLIGHT
_BLOCKS = 48  # for each multiprocessor, beyond which a block takes several tiles or buckets
_MOST_SHARES = 1024  # of the rows, for the sums of their lengths
_WORD, _HALF_WORD = np.dtype(np.uint32), np.dtype(np.uint16)

BUCKET_MEMBERS = (
    FINDING_MEMBERS
    + arrays("spb_ptr", "row_ptr")
    + arrays("void", "records")
    + arrays("uint32_t", "starts", "entries")
    + int32("base", "col_bits", "place_bits")
)
BUCKET_MACROS = {**FINDING_MACROS, "WINDOW": WINDOW}
FOLD_MEMBERS = (
    BUCKET_MEMBERS
    + arrays("uint16_t", "entry_at_slot", "order")
    + arrays("const spb_index", "spread_col_idx")
    + arrays("const spb_target", "spread_result")
)
FOLD_MACROS = {**BUCKET_MACROS, "ROOM": ROOM, "RUN": 32, "RESIDENT": 5}
BUCKETS = Family(
    "buckets",
    BUCKET_MEMBERS
    + arrays("const spb_index", "rows", "cols")
    + arrays("const spb_item", "values")
    + arrays("uint32_t", "cursors", "share_sums")
    + int64("n_cols", "share", "longest_row"),
    macros={
        **BUCKET_MACROS,
        "GATHERED": 12,
        "SPREAD": _SPREAD,
        "IN_FLIGHT": _IN_FLIGHT,
        "TYPICAL_ROW": TYPICAL_ROW,
        "SCAN_THREADS": SCAN_THREADS,
    },
    service=True,
)


def may_suit(tuples: DeviceTuples) -> bool:
    """By the sizes alone. The kernels can still decline when they have seen the rows."""
    (n_rows, n_cols), count = tuples.shape, tuples.values.size
    has_room_in_key = bits_below(WINDOW) + bits_below(n_cols) + bits_below(count) <= 64
    return has_room_in_key and 0 < count <= TYPICAL_ROW * n_rows and max(count, n_rows) < INT32_MAX


class Buckets:
    """One build. `module` has the kernels that know its operator."""

    def __init__(
        self, queue: Queue, tuples: DeviceTuples, module: Module, row_ptr: Region, target: ValueType
    ) -> None:
        self._queue, self._tuples, self._module = queue, tuples, module
        self._row_ptr, self._target = row_ptr, target
        self._buckets = tuples.values.size // WINDOW + 1

    def start(self) -> None:
        """Queues all the work up to the folded buckets."""
        queue, device, buckets = self._queue, self._queue.device, self._buckets
        (_, n_cols), rows, cols, values, base = self._tuples
        count, row_ptr = values.size, self._row_ptr
        share = _TILE * parts(row_ptr.size, _TILE * _MOST_SHARES)
        shares, most_blocks = parts(row_ptr.size, share), _BLOCKS * device.multiprocessors
        members: dict[str, Any] = {
            "row_ptr": row_ptr,
            "starts": queue.scratch(buckets + 1, _WORD),
            "entries": queue.scratch(buckets + 1, _WORD),
            "entry_at_slot": queue.scratch(count, _HALF_WORD),
            "base": base,
            "col_bits": bits_below(n_cols),
            "place_bits": bits_below(count),
        }
        before_work_space = (
            queue.mark()
        )  # What follows is given back while the device is still at work.
        members["records"] = queue.scratch(count * (16 if values.itemsize <= 8 else 32))
        widths = row_ptr.itemsize, rows.itemsize
        kernels = queue.kernels(
            load_for_widths(device, BUCKETS, *widths, item_bytes=values.itemsize),
            **members,
            rows=rows,
            cols=cols,
            values=values,
            cursors=queue.scratch(buckets * _SPREAD, _WORD),
            share_sums=queue.scratch(shares, _WORD),
            n_cols=n_cols,
            share=share,
            # One block sorts a long bucket, in a time that grows as the square of its length.
            longest_row=min(max(4 * isqrt(count), 4 * ROOM), _LONGEST_ROW),
        )
        clearing_blocks = min(parts(row_ptr.size, 4 * SCAN_THREADS), device.multiprocessors)
        tiles = min(parts(count, _TILE), most_blocks)
        kernels.launch("begin", 1 + clearing_blocks, SCAN_THREADS)
        kernels.launch("count_rows", tiles)
        kernels.launch("sum_lengths", shares)
        kernels.launch("find_buckets", shares)
        kernels.launch("drop_tuples", tiles)
        self._members = members | {
            "order": queue.scratch(count, _HALF_WORD),
            "col_idx": queue.result(count, cols.dtype),
            "result": queue.result(count, self._target.dtype),
        }
        queue.kernels(self._module, **self._members).launch(
            "fold_buckets", min(buckets, most_blocks)
        )
        kernels.launch("place_entries", 1, SCAN_THREADS)
        queue.release(before_work_space)

    def finish(self, has_duplicates: bool) -> DeviceCsr:
        """To be called after a wait that the buckets have not declined."""
        queue, members = self._queue, self._members
        col_idx, values = members["col_idx"], members["result"]
        if has_duplicates:
            members |= {"spread_col_idx": col_idx, "spread_result": values}
            col_idx = members["col_idx"] = queue.result(queue.reported_count, col_idx.dtype)
            values = members["result"] = queue.result(queue.reported_count, values.dtype)
            queue.kernels(self._module, **members).launch("close_gaps", self._buckets)
        return DeviceCsr(self._tuples.shape, self._row_ptr, col_idx, values, self._tuples.base)
