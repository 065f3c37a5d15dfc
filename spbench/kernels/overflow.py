"""Finds duplicates whose sum, difference or product does not fit their type."""

from dataclasses import replace

import numpy as np

from spbench.core.algebra import Operator
from spbench.core.casts import cast, differs_by_a_wrap, sum_may_overflow, wider_type_name
from spbench.core.errors import InputError
from spbench.core.matrix import Coo
from spbench.core.types import Array, type_of
from spbench.kernels.canonical import Canonical, canonical

_ARITHMETIC = {"plus": "sum", "minus": "difference", "times": "product"}


def no_sum_wrapped(values: Array, sums: Array) -> bool:
    """A quick test, which settles most matrices without a second sort."""
    extremes = np.array([values.min(), values.max()])
    if not sum_may_overflow(extremes, len(values) - len(sums) + 1, type_of(values.dtype)):
        return True
    if extremes[0] < 0 or int(extremes[1]) * len(values) >= 2**63:
        return False
    # With no negative value, every wrap lowers the grand total.
    return bool(values.sum(dtype=np.int64) == sums.sum(dtype=np.int64))


def _first_overflow(tuples: Coo, dup: str, merged: Array, threads: int | None = None) -> int | None:
    """The first entry that overflowed, where `merged` holds what `dup` made of the tuples."""
    values, value_type = tuples.values, type_of(tuples.values.dtype)
    if dup not in _ARITHMETIC or value_type.kind == "b" or len(merged) == tuples.count:
        return None
    if value_type.kind in "fc":
        if np.isfinite(merged).all():
            return None
        infinities = replace(tuples, values=~np.isfinite(values))
        had_infinity = canonical(infinities, "lor", threads).csr.values
        overflowed = ~np.isfinite(merged) & ~had_infinity
    else:
        if dup == "plus" and no_sum_wrapped(values, merged):
            return None
        floats = replace(tuples, values=values.astype(np.float64))
        overflowed = differs_by_a_wrap(merged, canonical(floats, dup, threads).csr.values)
    return int(overflowed.argmax()) if overflowed.any() else None


def overflow_in(tuples: Coo, dup: str, merged: Canonical, transposed: bool = False) -> str | None:
    """Names the first entry of `merged` whose duplicates combine to more than their type holds.
    If `transposed`, the user knows the matrix the other way round."""
    entry = _first_overflow(tuples, dup, merged.csr.values, merged.threads)
    if entry is None:
        return None
    entries = merged.to_coo().transposed() if transposed else merged.to_coo()
    place = f"({entries.rows[entry] + 1}, {entries.cols[entry] + 1}), counted from 1,"
    type_name = type_of(tuples.values.dtype).name
    return f"the {_ARITHMETIC[dup]} of the duplicates at {place} does not fit {type_name}"


def build_overflow(
    tuples: Coo, dup: Operator, built: Array | None = None, threads: int | None = None
) -> str | None:
    """The same for a build with this operator. Its values, `built`, may spare a second sort."""
    if dup.name not in _ARITHMETIC or dup.type.kind == "b":
        return None
    tuples = replace(tuples, values=cast(tuples.values, dup.type))
    is_known = built is not None and built.dtype == dup.type.dtype
    if built is not None and is_known and _first_overflow(tuples, dup.name, built, threads) is None:
        return None
    return overflow_in(tuples, dup.name, canonical(tuples, dup.name, threads))


def summed(
    tuples: Coo, threads: int | None = None, compact: bool = True, advice: str = ""
) -> Canonical:
    """Like `canonical`, and refuses a sum that does not fit."""
    merged = canonical(tuples, "plus", threads, compact)
    if cause := overflow_in(tuples, "plus", merged):
        wider = wider_type_name(type_of(tuples.values.dtype))
        raise InputError(f"{cause}; {advice or f'convert the values to {wider} first'}")
    return merged
