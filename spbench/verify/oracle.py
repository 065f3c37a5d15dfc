"""Folds in NumPy, which share no code with the kernels, and comparison with their results.

A fold works on segments: `starts` gives where each begins in `values`, and none is empty.
"""

import numpy as np

from spbench.core.errors import WrongResultError
from spbench.core.matrix import Widths
from spbench.core.types import Array

UFUNCS: dict[str, np.ufunc] = {
    "min": np.fmin,
    "max": np.fmax,
    "plus": np.add,
    "minus": np.subtract,
    "times": np.multiply,
    "lor": np.logical_or,
    "land": np.logical_and,
    "lxor": np.logical_xor,
    "eq": np.equal,
    "bor": np.bitwise_or,
    "band": np.bitwise_and,
    "bxor": np.bitwise_xor,
}


def lengths(starts: Array, total: int) -> Array:
    return np.diff(starts, append=total)


def pointers_of(indices: Array, size: int, base: int, widths: Widths) -> Array:
    """The pointers of `size` rows, given the row of each entry."""
    counts = np.bincount(indices + (1 - base), minlength=size + 1)
    return (np.cumsum(counts) + base).astype(widths.ptr_dtype)


def fold_in_order(name: str, values: Array, starts: Array) -> Array:
    """Each segment from its first value, strictly left to right."""
    counts = lengths(starts, len(values))
    if name in ("second", "any"):
        return np.asarray(values[starts + counts - 1])
    totals: Array = values[starts]
    if name in ("first", "error") or len(starts) == len(values):
        return totals
    later = np.delete(values, starts)
    if name == "bxnor":
        name, later = "bxor", ~later
    with np.errstate(all="ignore"):
        UFUNCS[name].at(totals, np.repeat(np.arange(len(starts)), counts - 1), later)
    return totals


def same(got: Array, expected: Array) -> Array:
    """Equality by which NaN matches NaN, and the two zeros match."""
    if got.dtype.names:
        return np.asarray(np.all([same(got[name], expected[name]) for name in got.dtype.names], 0))
    if got.dtype.kind == "c":
        return np.asarray(same(got.real, expected.real) & same(got.imag, expected.imag))
    return np.asarray((got == expected) | ((got != got) & (expected != expected)))


def require_all(right: Array, what: str, got: Array, expected: Array) -> None:
    if not right.all():
        k = right.argmin()
        place = f"{what}[{k}]" if len(right) > 1 else what
        raise WrongResultError(f"{place} is {got[k]}; expected {expected[k]}")


def require_length(what: str, got: Array, expected: Array) -> None:
    if got.shape != expected.shape:
        raise WrongResultError(f"{what} has {got.size:,} elements; expected {expected.size:,}")


def require_equal(what: str, got: Array, expected: Array) -> None:
    require_length(what, got, expected)
    require_all(got == expected, what, got, expected)
