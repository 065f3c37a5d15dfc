"""Folds in NumPy, which share no code with the kernels, and comparison with their results.

A fold works on segments: `starts` gives where each begins in `values`, and none is empty.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from spbench.core.algebra import UFUNCS
from spbench.core.errors import WrongResultError
from spbench.core.ordering import lengths
from spbench.core.types import Array


def fold_in_order(name: str, values: Array, starts: Array) -> Array:
    """Each segment from its first value, strictly left to right."""
    if len(starts) == len(values):
        return values
    counts = lengths(starts, len(values))
    if name in ("second", "any"):
        return np.asarray(values[starts + counts - 1])
    totals: Array = values[starts]
    if name in ("first", "error"):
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
    equal = np.asarray(got == expected)
    if equal.all():
        return equal
    return np.asarray(equal | ((got != got) & (expected != expected)))


Locate = Callable[[int], str]
"""Says where in the matrix the element of this number lies."""


def at_entry(rows: Array, cols: Array) -> Locate:
    return lambda k: f"row {rows[k]}, column {cols[k]}"


def at_line(line: str, base: int) -> Locate:
    """For an array that has an element for each row, column or the like."""
    return lambda k: f"{line} {k + base}"


def at_pointer(line: str, base: int) -> Locate:
    return lambda k: f"the end of {line} {k - 1 + base}" if k else f"the start of {line} {base}"


class Difference(NamedTuple):
    """The first wrong element of an array in words, and the number of wrong ones."""

    first: str
    wrong: int

    def error(self, length: int) -> WrongResultError:
        verb = "differs" if self.wrong == 1 else "differ"
        count = f" ({self.wrong:,} of {length:,} elements {verb})" if length > 1 else ""
        return WrongResultError(self.first + count)


def difference(
    right: Array,
    what: str,
    got: Array,
    expected: Array,
    locate: Locate | None = None,
    offset: int = 0,
) -> Difference | None:
    """The arrays may be the part of `what` that begins at its element `offset`."""
    if right.all():
        return None
    k = int(right.argmin())
    element = f"{what}[{offset + k}]" if locate or len(right) > 1 else what
    place = f", at {locate(k)}" if locate else ""
    wrong = len(right) - int(np.count_nonzero(right))
    return Difference(f"{element} is {got[k]}; expected {expected[k]}{place}", wrong)


def require_all(
    right: Array, what: str, got: Array, expected: Array, locate: Locate | None = None
) -> None:
    if found := difference(right, what, got, expected, locate):
        raise found.error(len(right))


def require_count(what: str, got: Array, count: int) -> None:
    if got.shape != (count,):
        raise WrongResultError(f"{what} has {got.size:,} elements; expected {count:,}")


def require_length(what: str, got: Array, expected: Array) -> None:
    require_count(what, got, len(expected))


def require_equal(what: str, got: Array, expected: Array, locate: Locate | None = None) -> None:
    require_length(what, got, expected)
    require_all(got == expected, what, got, expected, locate)
