"""Sparse matrices as plain, contiguous arrays."""

import operator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from spbench.core.errors import InputError
from spbench.core.machine import require_memory
from spbench.core.types import Array

Shape = tuple[int, int]
INT32_MAX = 2**31 - 1
LARGEST_SIZE = 2**63 - 2  # so that one-based indices fit too
_INTEGERS: dict[int, np.dtype[Any]] = {4: np.dtype(np.int32), 8: np.dtype(np.int64)}


@dataclass(frozen=True)
class Widths:
    """Bytes in a row pointer and in an index."""

    ptr: int
    index: int

    @property
    def ptr_dtype(self) -> np.dtype[Any]:
        return _INTEGERS[self.ptr]

    @property
    def index_dtype(self) -> np.dtype[Any]:
        return _INTEGERS[self.index]


WIDTH_PAIRS = (Widths(4, 4), Widths(8, 4), Widths(8, 8))


def choose_widths(
    shape: Shape, count: int, base: int = 0, ptr: int | None = None, index: int | None = None
) -> Widths:
    """The widths asked for, or else the narrowest that hold `count` entries in `shape`."""
    least_index = 4 if max(shape) + base <= INT32_MAX else 8
    index = index or least_index
    least_ptr = max(index, 4 if count + base <= INT32_MAX else 8)
    ptr = ptr or least_ptr
    if index < least_index:
        raise InputError(f"a {shape[0]:,} by {shape[1]:,} matrix needs --index i64")
    if ptr < least_ptr:
        cause = "i64 indices" if index == 8 else f"{count:,} entries"
        raise InputError(f"{cause} need --ptr i64")
    return Widths(ptr, index)


@dataclass(frozen=True)
class Coo:
    """Tuples in any order, duplicates allowed."""

    shape: Shape
    rows: Array
    cols: Array
    values: Array
    base: int = 0

    @property
    def count(self) -> int:
        return len(self.values)

    def take(self, order: Array | slice) -> "Coo":
        return Coo(self.shape, self.rows[order], self.cols[order], self.values[order], self.base)

    def transposed(self) -> "Coo":
        return Coo(self.shape[::-1], self.cols, self.rows, self.values, self.base)

    def as_structure(self) -> "Coo":
        """The same positions with true for every value, which is the least to sort."""
        return Coo(self.shape, self.rows, self.cols, np.ones(self.count, bool), self.base)

    def contiguous(self) -> "Coo":
        rows, cols, values = map(np.ascontiguousarray, (self.rows, self.cols, self.values))
        return Coo(self.shape, rows, cols, values, self.base)

    def reindexed(self, dtype: np.dtype[Any], base: int) -> "Coo":
        rows, cols = (rebase(indices, self.base, base, dtype) for indices in (self.rows, self.cols))
        return Coo(self.shape, rows, cols, self.values, base)


@dataclass(frozen=True)
class Csr:
    """Compressed rows with sorted columns and no duplicates."""

    shape: Shape
    row_ptr: Array
    col_idx: Array
    values: Array
    base: int = 0

    @property
    def nnz(self) -> int:
        return len(self.values)

    @property
    def widths(self) -> Widths:
        return Widths(self.row_ptr.itemsize, self.col_idx.itemsize)

    @property
    def arrays(self) -> dict[str, Array]:
        return {"row_ptr": self.row_ptr, "col_idx": self.col_idx, "values": self.values}

    def reindexed(self, widths: Widths, base: int) -> "Csr":
        row_ptr = rebase(self.row_ptr, self.base, base, widths.ptr_dtype)
        col_idx = rebase(self.col_idx, self.base, base, widths.index_dtype)
        return Csr(self.shape, row_ptr, col_idx, self.values, base)

    def to_coo(self) -> Coo:
        numbers = np.arange(self.base, self.shape[0] + self.base, dtype=self.col_idx.dtype)
        rows = np.repeat(numbers, np.diff(self.row_ptr))
        return Coo(self.shape, rows, self.col_idx, self.values, self.base)


class Entries(NamedTuple):
    """Zero-based CSR, CSC or COO as a caller gave it, in any order and with any duplicates."""

    shape: Shape
    rows: Array
    cols: Array
    values: Array
    compressed: str | None
    """Which of "rows" and "cols" holds pointers rather than indices."""


@dataclass(frozen=True)
class Vector:
    """A slot for each row or column. `values` means something only where `present` is true."""

    values: Array
    present: Array


def rebase(indices: Array, old: int, new: int, dtype: np.dtype[Any]) -> Array:
    """`indices` in another base and width; the same array where nothing changes."""
    indices = indices.astype(dtype, copy=False)
    return indices if old == new else indices + (new - old)


def is_hypersparse(shape: Shape, count: int) -> bool:
    """Whether row pointers would be large, and nearly all of them for empty rows."""
    return shape[0] > max(2**24, 16 * count)


def compact_rows(tuples: Coo) -> tuple[Coo, Array | None]:
    """A hypersparse matrix without its empty rows, and which rows are left. Any other as it is."""
    if not is_hypersparse(tuples.shape, tuples.count):
        return tuples, None
    numbers, ranks = np.unique(tuples.rows, return_inverse=True)
    rows = (ranks + tuples.base).astype(tuples.rows.dtype)
    return Coo(
        (len(numbers), tuples.shape[1]), rows, tuples.cols, tuples.values, tuples.base
    ), numbers


def require_row_pointers(shape: Shape, widths: Widths) -> None:
    require_memory((shape[0] + 1) * widths.ptr, f"the row pointers of {shape[0]:,} rows")


def require_plan_size(count: int) -> None:
    if count > INT32_MAX:
        raise InputError(f"a plan takes at most {INT32_MAX:,} tuples, and not {count:,}")


def require_in_range(tuples: Coo) -> None:
    """Refuse the first tuple that lies outside the matrix."""
    (m, n), rows, cols, base = tuples.shape, tuples.rows, tuples.cols, tuples.base
    outside = (rows < base) | (rows >= m + base) | (cols < base) | (cols >= n + base)
    if outside.any():
        k = outside.argmax()
        raise InputError(
            f"tuple {k} is at ({rows[k]}, {cols[k]}), outside the {m} by {n} matrix "
            f"(indices start at {base})"
        )


def checked_shape(given: Any) -> Shape:
    try:
        m, n = map(operator.index, given)
    except (TypeError, ValueError):
        raise InputError(f"shape must be two integers, and is {given!r}") from None
    if not (0 <= m <= LARGEST_SIZE and 0 <= n <= LARGEST_SIZE):
        raise InputError(f"shape must be two sizes from 0 to 2^63 - 2, and is {given!r}")
    return m, n
