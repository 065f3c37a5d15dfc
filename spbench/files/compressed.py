"""Checks on compressed rows that come from a file, before anything trusts them."""

import numpy as np

from spbench.core.matrix import Coo, Shape, choose_widths
from spbench.core.types import Array
from spbench.files.stored import FormatError


def _require_vector(array: Array, name: str, length: int) -> None:
    if array.shape != (length,):
        raise FormatError(f"there are {array.size} {name}, where {length} are due")
    if array.dtype.kind not in "iu":
        raise FormatError(f"the {name} are {array.dtype}, and not integers")


def checked_indices(
    indices: Array, name: str, count: int, size: int, shape: Shape, base: int = 0
) -> Array:
    """From 0, in the narrowest width for `shape`."""
    _require_vector(indices, name, count)
    if count and not base <= int(indices.min()) <= int(indices.max()) < size + base:
        k = int(((indices < base) | (indices >= size + base)).argmax())
        raise FormatError(
            f"number {k + 1} of the {name} is {indices[k]}, outside {base}..{size - 1 + base}"
        )
    indices = indices.astype(choose_widths(shape, 0, base=1).index_dtype, copy=False)
    return indices - base if base else indices


def checked_lengths(pointers: Array, majors: int, count: int, base: int = 0) -> Array:
    _require_vector(pointers, "pointers", majors + 1)
    if (int(pointers[0]), int(pointers[-1])) != (base, count + base):
        due = f"{base} to {count + base}"
        raise FormatError(
            f"the pointers go from {pointers[0]} to {pointers[-1]}, where {due} is due"
        )
    if (descends := pointers[1:] < pointers[:-1]).any():
        raise FormatError(f"the pointers descend after number {descends.argmax() + 1}")
    return np.diff(pointers).astype(np.intp, copy=False)


def tuples_of(
    shape: Shape,
    pointers: Array,
    indices: Array,
    values: Array,
    by_col: bool = False,
    base: int = 0,
) -> Coo:
    """From CSR arrays, or CSC ones."""
    majors, minors = shape[::-1] if by_col else shape
    minor = checked_indices(indices, "indices", len(values), minors, shape, base)
    lengths = checked_lengths(pointers, majors, len(values), base)
    major = np.repeat(np.arange(majors, dtype=minor.dtype), lengths)
    return Coo(shape, minor, major, values) if by_col else Coo(shape, major, minor, values)
