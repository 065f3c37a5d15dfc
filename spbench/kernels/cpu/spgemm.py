"""The product of two sparse matrices on the CPU, in its two steps."""

from functools import cache
from typing import Any

import numpy as np

from spbench.core.errors import InputError
from spbench.core.machine import require_memory, usable_bytes
from spbench.core.matrix import INT32_MAX, Csr, Widths
from spbench.core.types import Array, type_of
from spbench.kernels.compiler.caller import Caller
from spbench.kernels.compiler.families import SPGEMM, SPGEMM_NNZ
from spbench.kernels.compiler.library import INVALID_SIZE, check, current_isa
from spbench.kernels.compiler.lookup import Kernel, look_up
from spbench.kernels.compiler.params import address
from spbench.kernels.compiler.spec import Spec

_PATTERNS = "row_ptr", "col_idx", "second_row_ptr", "second_col_idx"
_VALUES = "values", "second_values", "out_col_idx", "out_values"
_NUMBERS = "rows", "cols", "second_cols", "nnz", "second_nnz", "base", "out_row_ptr", "report"
_SMALL_RESULT = 1 << 24
"""With no more entries than this, a result is counted without asking how much memory there is."""


@cache
def kernel_for(dtype: np.dtype[Any], widths: Widths, isa: str) -> Kernel:
    return look_up(Spec(SPGEMM, source=type_of(dtype), widths=widths), isa)


@cache
def _counter(widths: Widths, isa: str) -> Caller:
    return look_up(Spec(SPGEMM_NNZ, widths=widths), isa).caller(*_PATTERNS, *_NUMBERS, "most")


@cache
def _filler(dtype: np.dtype[Any], widths: Widths, isa: str) -> Caller:
    return kernel_for(dtype, widths, isa).caller(*_PATTERNS, *_NUMBERS, *_VALUES)


def _arguments(a: Csr, b: Csr, row_ptr: Array, report: Array) -> tuple[Any, ...]:
    patterns = a.row_ptr, a.col_idx, b.row_ptr, b.col_idx
    return *patterns, *a.shape, b.shape[1], a.nnz, b.nnz, a.base, address(row_ptr), address(report)


def count_entries(a: Csr, b: Csr, handle: Any) -> tuple[int, Array | None]:
    """The entries of the product, and its pointers unless it needs wider ones than the inputs have.
    A product that cannot fit in memory is refused."""
    entry_bytes, most = a.col_idx.itemsize + a.values.itemsize, _SMALL_RESULT
    if a.shape[0] * b.shape[1] > most:
        most = 2 * usable_bytes() // entry_bytes  # Counting all of a far larger one would be slow.
    row_ptr, report = np.empty(len(a.row_ptr), a.row_ptr.dtype), np.zeros(1, np.int64)
    status = _counter(a.widths, current_isa())(handle, *_arguments(a, b, row_ptr, report), most)
    count = report.item()
    if count > most:
        raise InputError(
            f"the product has over {most:,} entries, which would need over "
            f"{most * entry_bytes:,} bytes, and this process can have {usable_bytes():,}"
        )
    require_memory(count * entry_bytes, f"the product, with {count:,} entries,")
    if status == INVALID_SIZE and count + a.base > INT32_MAX:
        return count, None
    check(status)
    return count, row_ptr


def multiply(a: Csr, b: Csr, handle: Any) -> tuple[Csr, bool]:
    """The product, and whether it holds a zero. The inputs have been checked, and have the same
    widths, base and type. Their columns may be in any order, and may repeat."""
    count, row_ptr = count_entries(a, b, handle)
    if row_ptr is None:
        wide = Widths(8, a.widths.index)
        return multiply(a.reindexed(wide, a.base), b.reindexed(wide, b.base), handle)
    col_idx, values = np.empty(count, a.col_idx.dtype), np.empty(count, a.values.dtype)
    fill, report = _filler(values.dtype, a.widths, current_isa()), np.zeros(1, np.int64)
    check(fill(handle, *_arguments(a, b, row_ptr, report), a.values, b.values, col_idx, values))
    return Csr((a.shape[0], b.shape[1]), row_ptr, col_idx, values, a.base), bool(report.item())
