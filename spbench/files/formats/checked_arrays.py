"""Checks the arrays that come from a file, and gives them as batches of tuples."""

import math
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np

from spbench.core.budget import budget
from spbench.core.matrix import Coo, Csr, Shape
from spbench.core.ordering import blocks
from spbench.core.types import TYPES, Array
from spbench.files.flow.batches import Batches, batch_size, index_dtype
from spbench.files.flow.faults import FormatError
from spbench.files.flow.parallel import in_parallel
from spbench.files.flow.storage import Column
from spbench.kernels.cpu.call import handle_for
from spbench.kernels.cpu.conversion import expand_rows

_BYTES_PER_POINTER = 17
"""As it is in the file, as int64, and its check."""
_DENSE_BLOCK = 1 << 22
_CELLS_PER_ENTRY = 8
"""A guess for a dense matrix, by which its batches get their size."""


def require_vector(array: Column, name: str, length: int) -> None:
    if array.shape != (length,):
        raise FormatError(f"there are {math.prod(array.shape)} {name}; expected {length}")
    if array.dtype.kind not in "iu":
        raise FormatError(f"the {name} are {array.dtype}; expected integers")


def value_dtype(stored: np.dtype[Any]) -> np.dtype[Any]:
    """The type in this machine's byte order. Half precision is widened."""
    dtype = stored.newbyteorder("=")
    if dtype == np.float16:
        dtype = np.dtype(np.float32)
    if all(dtype != known.dtype for known in TYPES.values()):
        raise FormatError(f"the values are {dtype}; expected one of {', '.join(TYPES)}")
    return dtype


def _count_of(values: Column) -> int:
    if len(values.shape) != 1:
        raise FormatError(f"the values have {len(values.shape)} dimensions; expected one")
    return values.shape[0]


def checked_indices(column: Column, block: slice, name: str, size: int, base: int = 0) -> Array:
    """Returns a block of the indices, counted from 0."""
    indices = column[block]
    indices = indices.astype(indices.dtype.newbyteorder("="), copy=False)
    if len(indices) and not base <= int(indices.min()) <= int(indices.max()) < size + base:
        k = int(((indices < base) | (indices >= size + base)).argmax())
        raise FormatError(
            f"number {block.start + k + 1} of the {name} is {indices[k]}, "
            f"outside {base}..{size - 1 + base}"
        )
    return indices - base if base else indices


def _checked_pointers(column: Column, count: int, base: int) -> Array:
    size = column.shape[0]
    budget().claim(size * _BYTES_PER_POINTER, f"the input's {size:,} pointers")
    pointers = column[:]
    if (int(pointers[0]), int(pointers[-1])) != (base, count + base):
        found = f"{pointers[0]} to {pointers[-1]}"
        raise FormatError(f"the pointers go from {found}; expected {base} to {count + base}")
    if (descends := pointers[1:] < pointers[:-1]).any():
        raise FormatError(f"the pointers descend after number {descends.argmax() + 1}")
    return np.subtract(pointers, base, dtype=np.int64, casting="unsafe")


def _rows_of(pointers: Array, block: slice, indices: Array) -> Array:
    """The row of each entry of a block."""
    first = int(pointers.searchsorted(block.start, "right")) - 1
    end = int(pointers.searchsorted(block.stop))
    inner = pointers[first : end + 1].clip(block.start, block.stop) - block.start
    threads = None if budget().total is None else 1
    rows = expand_rows(Csr((end - first, 0), inner, indices, indices), handle_for(threads))
    rows += first
    return rows


def _loaded(
    batch_at: Callable[[slice], Coo], spans: Iterable[slice], columns: list[Column]
) -> Iterator[Coo]:
    """Several batches are read and checked side by side, if their columns allow that."""
    is_shared = all(getattr(column, "is_thread_safe", False) for column in columns)
    return in_parallel(batch_at, spans) if is_shared else map(batch_at, spans)


def _read_compressed(
    shape: Shape, pointers: Column, indices: Column, values: Column, by_col: bool, base: int
) -> Iterator[Coo]:
    count, dtype = _count_of(values), value_dtype(values.dtype)
    starts = _checked_pointers(pointers, count, base)

    def batch_at(block: slice) -> Coo:
        minor = checked_indices(indices, block, "indices", shape[0 if by_col else 1], base)
        minor = minor.astype(index_dtype(shape), copy=False)
        major = _rows_of(starts, block, minor)
        rows, cols = (minor, major) if by_col else (major, minor)
        return Coo(shape, rows, cols, values[block].astype(dtype, copy=False))

    yield from _loaded(batch_at, blocks(count, batch_size(shape, dtype, count)), [indices, values])


def compressed_batches(
    shape: Shape,
    pointers: Column,
    indices: Column,
    values: Column,
    by_col: bool = False,
    base: int = 0,
) -> Batches:
    """Of CSR arrays, or with `by_col` of CSC arrays. Like the two functions below, it reads nothing
    yet, and its result can be pickled."""
    require_vector(indices, "indices", _count_of(values))
    require_vector(pointers, "pointers", shape[1 if by_col else 0] + 1)
    read = partial(_read_compressed, shape, pointers, indices, values, by_col, base)
    return Batches(shape, value_dtype(values.dtype), _count_of(values), read)


def _read_coordinates(shape: Shape, indices: dict[str, Column], values: Column) -> Iterator[Coo]:
    count, dtype = _count_of(values), value_dtype(values.dtype)

    def batch_at(block: slice) -> Coo:
        rows, cols = (
            checked_indices(column, block, name, size)
            for (name, column), size in zip(indices.items(), shape, strict=True)
        )
        return Coo(shape, rows, cols, values[block].astype(dtype, copy=False))

    spans = blocks(count, batch_size(shape, dtype, count))
    yield from _loaded(batch_at, spans, [*indices.values(), values])


def coordinate_batches(shape: Shape, indices: dict[str, Column], values: Column) -> Batches:
    """`indices` has the rows and then the columns, under what the file calls them."""
    for name, column in indices.items():
        require_vector(column, name, _count_of(values))
    read = partial(_read_coordinates, shape, indices, values)
    return Batches(shape, value_dtype(values.dtype), _count_of(values), read)


def _read_dense(shape: Shape, cells: Column, by_col: bool, unit: int) -> Iterator[Coo]:
    dtype, count = value_dtype(cells.dtype), math.prod(shape)
    size = min(batch_size(shape, dtype, count), _DENSE_BLOCK)
    for block in blocks(count, max(size // unit, 1) * unit):
        all_values = cells[block]
        for part in blocks(len(all_values), size):
            values = all_values[part]
            places = np.flatnonzero(values)
            major, minor = np.divmod(places + block.start + part.start, shape[0 if by_col else 1])
            rows, cols = (minor, major) if by_col else (major, minor)
            yield Coo(shape, rows, cols, values[places].astype(dtype, copy=False))


def dense_batches(shape: Shape, cells: Column, by_col: bool = False, unit: int = 1) -> Batches:
    """Of a dense matrix, given row by row or column by column, and read in multiples of `unit`
    cells. Its zeros are not entries, as in Matrix Market's array format."""
    read = partial(_read_dense, shape, cells, by_col, max(unit, 1))
    estimate = math.prod(shape) // _CELLS_PER_ENTRY
    return Batches(shape, value_dtype(cells.dtype), estimate, read, is_counted=False)
