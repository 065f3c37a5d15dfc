"""Sorting and counting of tuples in NumPy, for oracles and for preparing inputs."""

from collections.abc import Iterator

import numpy as np

from spbench.core.matrix import Widths
from spbench.core.types import Array

BLOCK = 1 << 16
"""The temporary arrays of so many tuples stay in cache, and need no fresh memory."""


def blocks(count: int, size: int | None = None) -> Iterator[slice]:
    size = size or BLOCK
    return (slice(begin, min(begin + size, count)) for begin in range(0, count, size))


def _bits(indices: Array) -> int:
    return int(indices.max(initial=0)).bit_length()


def _is_sorted(major: Array, minor: Array, ties: bool) -> bool:
    rises = np.greater_equal if ties else np.greater
    for block in blocks(len(major) - 1):
        earlier, later = major[block], major[1:][block]
        minor_rises = rises(minor[1:][block], minor[block])
        if not ((later > earlier) | ((later == earlier) & minor_rises)).all():
            return False
    return True


def _keys(major: Array, minor: Array, minor_bits: int) -> Array:
    keys = major.astype(np.int64)
    keys <<= minor_bits
    keys |= minor
    return keys


def _counting_order(digits: Array) -> Array:
    """The stable order of 16-bit numbers. NumPy's own takes several times as long on a large
    array as on its blocks, so each block is sorted alone and then dealt out."""
    size = int(digits.max()) + 1
    totals = np.zeros(size, np.int64)
    for block in blocks(len(digits)):
        np.add.at(totals, digits[block], 1)
    next_places = np.cumsum(totals) - totals
    order = np.empty(len(digits), np.int64)
    for block in blocks(len(digits), 4 * BLOCK):  # Each block costs a pass over all the counts.
        counts = np.bincount(digits[block], minlength=size)
        next_places += counts
        places = np.repeat(next_places - np.cumsum(counts), counts)
        places += np.arange(len(places))
        order[places] = digits[block].argsort(kind="stable") + block.start
    return order


def stable_order(major: Array, minor: Array) -> Array:
    """Returns the order that sorts non-negative (major, minor) pairs, keeping ties in order.

    NumPy sorts plain integers many times faster than it finds a permutation, so each round packs
    a slice of the key above the tuple's position.
    """
    count = len(major)
    if _is_sorted(major, minor, ties=True):
        return np.arange(count)
    major_bits, minor_bits = _bits(major), _bits(minor)
    if count > BLOCK and major_bits <= 16 and (minor[1:] >= minor[:-1]).all():
        return _counting_order(major.astype(np.uint16))
    key_bits = major_bits + minor_bits
    if key_bits > 63:
        return np.lexsort((minor, major))
    position_bits = count.bit_length()
    slice_bits = 63 - position_bits
    order = np.empty(0, np.int64)
    for shift in range(0, key_bits, slice_bits):
        items = np.empty(count, np.int64)
        for block in blocks(count):
            chosen = order[block] if shift else block
            keys = _keys(major[chosen], minor[chosen], minor_bits)
            keys >>= shift
            keys &= (1 << slice_bits) - 1
            keys <<= position_bits
            np.bitwise_or(keys, np.arange(block.start, block.stop), out=items[block])
        items.sort()
        items &= (1 << position_bits) - 1
        order = order[items] if shift else items
    return order


def has_duplicates(rows: Array, cols: Array) -> bool:
    """Whether a pair of non-negative indices occurs twice."""
    if _is_sorted(rows, cols, ties=False) or _is_sorted(cols, rows, ties=False):
        return False
    col_bits = _bits(cols)
    key_bits = col_bits + _bits(rows)
    if key_bits > 63:
        order = stable_order(rows, cols)
        return not _is_sorted(rows[order], cols[order], ties=False)
    keys = np.empty(len(rows), np.uint32 if key_bits <= 32 else np.int64)
    for block in blocks(len(rows)):
        keys[block] = _keys(rows[block], cols[block], col_bits)
    keys.sort()
    return bool((keys[1:] == keys[:-1]).any())


def run_starts(*keys: Array) -> Array:
    """Returns the positions at which a run of equal keys begins."""
    is_start = np.zeros(len(keys[0]), bool)
    is_start[:1] = True
    for key in keys:
        is_start[1:] |= key[1:] != key[:-1]
    return np.flatnonzero(is_start)


def lengths(starts: Array, total: int) -> Array:
    return np.diff(starts, append=total)


def count_rows(counts: Array, rows: Array, base: int) -> None:
    """Adds each row's entries to the count after its own, so that the first count stays 0."""
    one = counts.dtype.type(1)  # With any other type, np.add.at is many times slower.
    for block in blocks(len(rows)):
        np.add.at(counts, rows[block] + (1 - base), one)


def pointers_from(counts: Array, base: int) -> Array:
    return np.asarray(np.cumsum(counts, dtype=counts.dtype) + base)


def pointers_of(indices: Array, size: int, base: int, widths: Widths) -> Array:
    """The pointers of `size` rows, given the row of each entry."""
    counts = np.zeros(size + 1, widths.ptr_dtype)
    count_rows(counts, indices, base)
    return pointers_from(counts, base)
