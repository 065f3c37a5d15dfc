"""Casts between value types by the rules in docs/semantics.md, and tests for what does not fit."""

import numpy as np

from spbench.core.errors import InputError
from spbench.core.types import Array, ValueType

FROM_TYPE = "to have the kernel cast it, give the stored type as --from-type"


def cast(values: Array, target: ValueType) -> Array:
    """Floats truncate and saturate, integers wrap, and anything but zero is true."""
    if values.dtype == target.dtype:
        return values
    if target.kind == "b":
        return np.asarray(values != 0)
    if values.dtype.kind == "c" and target.kind != "c":
        values = values.real
    with np.errstate(all="ignore"):
        converted = values.astype(target.dtype)
        if values.dtype.kind == "f" and target.kind in "iu":
            low, high = target.limits
            wide = values.astype(np.float64, copy=False)
            converted[wide <= low] = low
            converted[wide >= high] = high
            converted[np.isnan(wide)] = 0
    return converted


def as_doubles(values: Array) -> tuple[Array, Array | float]:
    """The nearest doubles, and what each value has beyond its double, which only a 64-bit integer
    can. A long double would hold those on Linux, but is a mere double on Apple's processors."""
    if values.dtype.kind not in "iu" or values.itemsize < 8:
        return values.astype(np.result_type(values, np.float64), copy=False), 0.0
    last_bits = values & 2047
    first_bits, nearest = (values - last_bits).astype(np.float64), values.astype(np.float64)
    return nearest, last_bits - (nearest - first_bits)


def may_round(values: Array) -> bool:
    """Whether these are integers of which a double may not hold every one."""
    is_wide = values.dtype.kind in "iu" and values.itemsize == 8 and values.size > 0
    return is_wide and max(-int(values.min()), int(values.max())) > 2**53


def changed(values: Array, converted: Array) -> Array:
    """Which values a cast altered."""
    if not {values.dtype.kind, converted.dtype.kind} & {"f", "c"}:
        return np.asarray(values != converted)
    # NumPy would compare a 64-bit integer with a float after rounding it.
    (before, rest_before), (after, rest_after) = as_doubles(values), as_doubles(converted)
    are_unequal = (before != after) | (rest_before != rest_after)
    return np.asarray(are_unequal & ((before == before) | (after == after)))


def out_of_range(values: Array, converted: Array) -> Array:
    """Which values a cast wrapped, saturated, or turned into an infinity or a zero. Rounding, and
    dropping a fraction or an imaginary part, are not among these."""
    if converted.dtype.kind == "c":
        return out_of_range(values.real, converted.real) | out_of_range(values.imag, converted.imag)
    real = values.real
    if converted.dtype.kind == "f":
        overflows = np.isfinite(real) & ~np.isfinite(converted)
        return np.asarray(overflows | ((converted == 0) & (real != 0)))
    return changed(np.trunc(real) if real.dtype.kind == "f" else real, converted)


def _misfit(values: Array, is_lost: Array, target: ValueType) -> str | None:
    if not is_lost.any():
        return None
    return f"the value {values[is_lost.argmax()]} does not fit {target.name}"


def range_fault(values: Array, target: ValueType) -> str | None:
    """Names the first value that is out of the range of `target`."""
    if target.kind in "bV" or np.can_cast(values.dtype, target.dtype):
        return None
    return _misfit(values, out_of_range(values, cast(values, target)), target)


def store_as(values: Array, target: ValueType, name: str, advice: str = FROM_TYPE) -> Array:
    """Converts without loss, except that floats round and anything goes to bool."""
    converted = cast(values, target)
    if target.kind == "b" or np.can_cast(values.dtype, target.dtype):
        return converted
    if target.kind in "iu":
        is_lost = changed(values, converted)
    else:
        is_lost = out_of_range(values, converted)
        if target.kind == "f":
            is_lost |= values.imag != 0
    if cause := _misfit(values, is_lost, target):
        raise InputError(f"{name}: {cause}{advice and '; '}{advice}")
    return converted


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
