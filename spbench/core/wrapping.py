"""Tests for sums that do not fit their type. An integer sum then wraps around."""

import numpy as np

from spbench.core.types import Array, ValueType


def sum_may_overflow(values: Array, count: int, value_type: ValueType) -> bool:
    """Whether `count` of these values can add up to more than the type holds. Only their least
    and their largest matter, and there must be one."""
    if values.dtype.kind == "c":
        return any(sum_may_overflow(part, count, value_type) for part in (values.real, values.imag))
    if value_type.kind in "fc":
        high = float(np.finfo(value_type.dtype).max)
        low = -high
    else:
        low, high = value_type.limits
    least, largest = values.min().item(), values.max().item()
    return not (low <= least * count and largest * count <= high)


def differs_by_a_wrap(integers: Array, in_floats: Array) -> Array:
    """Which integer results wrapped, given the same results computed in fp64. A wrapped one is
    off by a multiple of its type's range, which is far more than fp64 rounds."""
    half_range = 2.0 ** (8 * integers.itemsize - 1)
    return np.asarray(np.abs(in_floats - integers) >= half_range)


def wider_type_name(value_type: ValueType) -> str:
    """The type to suggest for a sum that does not fit this one."""
    if value_type.kind == "c":
        return "fc64"
    return "int64" if value_type.kind in "iu" and value_type.size < 8 else "fp64"
