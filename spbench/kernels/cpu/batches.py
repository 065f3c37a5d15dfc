"""Steps on a batch of tuples: csrc/io/batches.c and mirror.c. Arrays must be contiguous."""

from enum import IntEnum

import numpy as np

from spbench.core.matrix import Coo
from spbench.core.types import Array
from spbench.kernels.compiler.library import ffi, library
from spbench.kernels.cpu.call import handle_for

BLOCK_SIDES = (2, 3, 4, 8)


class Disorder(IntEnum):
    """The worst that keeps tuples from being sorted by row and unique."""

    NONE = 0
    ROWS_DESCEND = 1
    COLS_DESCEND = 2
    REPEATS = 4


def disorder(tuples: Coo) -> Disorder:
    rows, cols = map(ffi.from_buffer, (tuples.rows, tuples.cols))
    return Disorder(library().spb_disorder(rows, cols, tuples.count, tuples.rows.itemsize))


def dealt(tuples: Coo, low: int, shift: int, buckets: int) -> tuple[Coo, Array]:
    """Sorts stably by the bucket `(row - low) >> shift`. Also returns where each bucket ends."""
    given = tuples.rows, tuples.cols, tuples.values
    rows, cols, values = map(np.empty_like, given)
    ends = np.zeros(buckets, np.int64)
    library().spb_deal(
        list(map(ffi.from_buffer, given)),
        list(map(ffi.from_buffer, (rows, cols, values))),
        tuples.count,
        low,
        shift,
        ffi.from_buffer(ends),
        buckets,
        rows.itemsize,
        values.itemsize,
    )
    return Coo(tuples.shape, rows, cols, values), ends


def gather(descriptor: int, pieces: Array, out: Array) -> int:
    """Joins pieces of memory and of a file. Each is a row of `pieces`: whether it is in memory, its
    address or offset, its items, the bytes of each, and the least of them if those are fewer than
    in `out`. Returns 0, an errno, or -1 if the file is too short."""
    table, target = ffi.from_buffer(pieces), ffi.from_buffer(out)
    item = out.itemsize, out.dtype.kind == "f"
    return int(library().spb_gather(descriptor, table, len(pieces), *item, target))


def mark_row_ends(rows: Array, before: int, pointers: Array) -> None:
    """For sorted rows that follow `before` entries, sets the int64 pointer after each row."""
    source, target = ffi.from_buffer(rows), ffi.from_buffer(pointers)
    library().spb_mark_row_ends(source, len(rows), rows.itemsize, before, target)


def count_new_blocks(entries: Coo, marks: list[Array]) -> list[int]:
    """For each of BLOCK_SIDES, how many blocks these sorted entries, with int32 indices, are the
    first to touch. Each side's marks are a uint32 for each column of blocks, and start as zeros."""
    rows, cols = map(ffi.from_buffer, (entries.rows, entries.cols))
    counts = ffi.new("int64_t[]", len(BLOCK_SIDES))
    library().spb_count_blocks(rows, cols, entries.count, list(map(ffi.from_buffer, marks)), counts)
    return list(counts)


def count_sides_of(tuples: Coo, threads: int | None) -> tuple[int, int]:
    """How many tuples lie above the diagonal, and how many below it."""
    rows, cols = map(ffi.from_buffer, (tuples.rows, tuples.cols))
    sides, handle = ffi.new("int64_t[2]"), handle_for(threads)
    library().spb_count_sides(handle, rows, cols, tuples.count, tuples.rows.itemsize, sides)
    return sides[0], sides[1]


def append_mirror_images(
    rows: Array, cols: Array, values: Array, count: int, threads: int | None
) -> int:
    """The arrays have room for twice their `count` tuples. Returns the new count."""
    arrays, handle = map(ffi.from_buffer, (rows, cols, values)), handle_for(threads)
    return int(library().spb_mirror(handle, *arrays, count, rows.itemsize, values.itemsize))
