"""Kernels that look at a caller's arrays. Each only queues its work, and reports what it finds."""

import numpy as np

from spbench.core.types import Array
from spbench.kernels.compiler.families import Family
from spbench.kernels.compiler.params import Member, arrays, int32, int64
from spbench.kernels.gpu.matrix import DeviceCsr
from spbench.kernels.gpu.memory import Region
from spbench.kernels.gpu.module import blocks_for, load_for_widths
from spbench.kernels.gpu.queue import FINDING_MACROS, FINDING_MEMBERS, Queue
from spbench.kernels.gpu.row_sums import ROW_MACROS, ROW_MEMBERS, sum_rows

ANY_COUNT = -1
CHECK = Family(
    "check",
    arrays("const spb_ptr", "row_ptr")
    + arrays("const spb_index", "indices")
    + arrays("const uint8_t", "present")
    + arrays("uint8_t", "slots")
    + [Member(name, "uint64_t", "Q") for name in ("filler_low", "filler_high")]
    + FINDING_MEMBERS
    + int64("nnz")
    + int32("base", "filler_bytes"),
    macros=FINDING_MACROS,
    by_widths=True,
    service=True,
)
CHECK_ROWS = Family(
    "check_rows",
    ROW_MEMBERS + arrays("const spb_index", "col_idx") + int64("n_cols"),
    macros=ROW_MACROS,
    by_widths=True,
    service=True,
)


def check_pointers(queue: Queue, row_ptr: Region, nnz: int, base: int = 0) -> None:
    """Reports pointers that do not ascend from `base` to `nnz` entries, and their own count."""
    device, width = queue.device, row_ptr.dtype.itemsize
    module = load_for_widths(device, CHECK, width, width)
    kernels = queue.kernels(module, row_ptr=row_ptr, nnz=nnz, base=base)
    kernels.launch("check_pointers", blocks_for(device, row_ptr.size, resident=4))


def check_rows(queue: Queue, matrix: DeviceCsr) -> None:
    """Reports a column that is out of range, and whether the matrix is not canonical."""
    (_, n_cols), row_ptr, col_idx, _, base = matrix
    module = load_for_widths(queue.device, CHECK_ROWS, row_ptr.itemsize, col_idx.itemsize)
    members = {"row_ptr": row_ptr, "col_idx": col_idx, "n_cols": n_cols, "base": base}
    sum_rows(queue, module, members | {"nnz": col_idx.size}, value_bytes=4)


def compare(queue: Queue, one: Region, other: Region) -> None:
    """Reports as broken two arrays of indices, of one length, that differ."""
    module = load_for_widths(queue.device, CHECK, one.itemsize, other.itemsize)
    kernels = queue.kernels(module, row_ptr=one, indices=other)
    kernels.launch("compare", blocks_for(queue.device, one.size))


def fill_absent(queue: Queue, values: Region, present: Region, filler: Array) -> None:
    """`filler` is one element of the values' type."""
    low, high = np.frombuffer(filler.tobytes().ljust(16, b"\0"), np.uint64).tolist()
    queue.kernels(
        load_for_widths(queue.device, CHECK, 4, 4),
        slots=values,
        present=present,
        filler_low=low,
        filler_high=high,
        filler_bytes=filler.itemsize,
    ).launch("fill_absent", blocks_for(queue.device, present.size))
