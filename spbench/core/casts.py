"""Conversion between value types in NumPy, by the rules in docs/semantics.md."""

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


def changed(values: Array, converted: Array) -> Array:
    """Which values a cast altered."""
    kinds = values.dtype.kind + converted.dtype.kind
    if "f" in kinds or "c" in kinds:
        # NumPy would compare a 64-bit integer with a float after rounding it.
        wide = np.clongdouble if "c" in kinds else np.longdouble
        values, converted = values.astype(wide), converted.astype(wide)
    return np.asarray((values != converted) & ((values == values) | (converted == converted)))


def store_as(values: Array, target: ValueType, name: str, advice: str = FROM_TYPE) -> Array:
    """Convert without loss, except that floats round and anything goes to bool."""
    converted = cast(values, target)
    if converted is values or target.kind == "b":
        return converted
    if target.kind in "iu":
        lost = changed(values, converted)
    else:
        lost = np.isfinite(values) & ~np.isfinite(converted)
        if target.kind == "f":
            lost |= values.imag != 0
    if lost.any():
        cause = f"the value {values[lost.argmax()]} does not fit {target.name}"
        raise InputError(f"{name}: {cause}{advice and '; '}{advice}")
    return converted
