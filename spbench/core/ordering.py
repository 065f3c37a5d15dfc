"""Stable sorting of tuples in NumPy, for oracles and for preparing inputs."""

import numpy as np

from spbench.core.types import Array


def stable_order(major: Array, minor: Array) -> Array:
    """Returns the order that sorts non-negative (major, minor) pairs, keeping ties in order.

    NumPy sorts plain integers many times faster than it finds a permutation, so each round packs
    a slice of the key above the tuple's position.
    """
    count = len(major)
    minor_bits = int(minor.max(initial=0)).bit_length()
    key_bits = minor_bits + int(major.max(initial=0)).bit_length()
    if key_bits > 63:
        return np.lexsort((minor, major))
    keys = major.astype(np.int64) << minor_bits
    keys |= minor
    order = positions = np.arange(count)
    if (keys[1:] >= keys[:-1]).all():
        return order
    position_bits = count.bit_length()
    slice_bits = 63 - position_bits
    for shift in range(0, key_bits, slice_bits):
        items = (keys[order] if shift else keys) >> shift
        items &= (1 << slice_bits) - 1
        items <<= position_bits
        items |= positions
        items.sort()
        items &= (1 << position_bits) - 1
        order = order[items] if shift else items
    return order


def run_starts(*keys: Array) -> Array:
    """Returns the positions at which a run of equal keys begins."""
    is_start = np.zeros(len(keys[0]), bool)
    is_start[:1] = True
    for key in keys:
        is_start[1:] |= key[1:] != key[:-1]
    return np.flatnonzero(is_start)
