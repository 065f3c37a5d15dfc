"""Checks a caller's indices and pointers in C, and explains in NumPy what is wrong with them."""

from typing import Any

import numpy as np

from spbench.core.errors import InputError, UnsortedError
from spbench.core.signature import Rule
from spbench.core.types import Array
from spbench.kernels.compiler.library import ffi, library

_POINTERS = int(Rule.POINTERS)


def obeys(
    handle: Any,
    rule: Rule,
    array: Array,
    limit: int,
    base: int = 0,
    major: Array | None = None,
    rows: int = 0,
) -> bool:
    """`major` holds valid row pointers for SORTED_ROWS, and the major indices for SORTED_TUPLES.
    SORTED_ROWS and PADDED need the number of `rows`."""
    if major is None:
        ptr_bytes, major_buffer = array.itemsize, ffi.NULL
    else:
        ptr_bytes, major_buffer = major.itemsize, ffi.from_buffer(major)
    elements = ffi.from_buffer(array), len(array)
    result: bool = library().spb_obeys(
        handle, rule, ptr_bytes, array.itemsize, *elements, limit, base, major_buffer, rows
    )
    return result


def explain(name: str, rule: Rule, array: Array, limit: int, base: int = 0) -> InputError:
    """The error for an array that does not obey its rule."""
    descends = array[1:] < array[:-1]
    if rule is Rule.POINTERS:
        if array[0] != base:
            return InputError(f"{name} must start with the index base, {base}")
        if not descends.any():
            return InputError(f"{name} ends with {array[-1]}; expected {limit + base}")
    else:
        outside = (array < base) | (array >= limit + base)
        if rule is Rule.PADDED:
            outside &= array != -1
        if outside.any():
            k = int(np.argmax(outside))
            return InputError(f"{name}[{k}] is {array[k]}, outside {base} to {limit + base - 1}")
    if rule is Rule.SORTED_ROWS:
        return UnsortedError(f"{name} must ascend within each row")
    if rule is Rule.PADDED:
        return InputError(f"{name} has an entry after the padding of its row")
    return InputError(f"{name} must not descend, and does after position {descends.argmax()}")


def require(handle: Any, name: str, rule: Rule, array: Array, limit: int, rows: int = 0) -> None:
    if not obeys(handle, rule, array, limit, rows=rows):
        raise explain(name, rule, array, limit)


def require_pointers(handle: Any, name: str, pointers: Array, count: int) -> None:
    """The commonest case of `require`, with less Python."""
    width, elements = pointers.itemsize, ffi.from_buffer(pointers)
    if not library().spb_obeys(
        handle, _POINTERS, width, width, elements, len(pointers), count, 0, elements, 0
    ):
        raise explain(name, Rule.POINTERS, pointers, count)
