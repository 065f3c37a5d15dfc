"""Tests for integer sums that wrapped around, because they do not fit their type."""

import numpy as np

from spbench.core.types import Array, ValueType


def sum_may_wrap(least: int, largest: int, count: int, value_type: ValueType) -> bool:
    """Whether `count` integers from `least` to `largest` can add up to more than the type holds."""
    low, high = value_type.limits
    return least * count < low or largest * count > high


def differs_by_a_wrap(integers: Array, in_floats: Array) -> Array:
    """Which integer results wrapped, given the same results computed in fp64. A wrapped one is
    off by a multiple of its type's range, which is far more than fp64 rounds."""
    half_range = 2.0 ** (8 * integers.itemsize - 1)
    return np.asarray(np.abs(in_floats - integers) >= half_range)


def wider_type_name(value_type: ValueType) -> str:
    """The type to suggest for a sum that does not fit this one."""
    return "int64" if value_type.size < 8 else "fp64"
