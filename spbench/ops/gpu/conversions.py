"""build and the conversions. Each takes the arguments of the public function of its name, which has
checked all but the arrays."""

from typing import Any

import numpy as np

from spbench.core.algebra import builtin_monoid
from spbench.core.errors import InputError
from spbench.core.matrix import INT32_MAX, Shape, choose_widths, require_in_range
from spbench.core.signature import Rule
from spbench.core.types import ValueType, type_of
from spbench.kernels.canonical import refuse_duplicates
from spbench.kernels.gpu.borrowing import borrow
from spbench.kernels.gpu.check import ANY_COUNT, check_pointers
from spbench.kernels.gpu.coo2csr import compress_rows
from spbench.kernels.gpu.csr2coo import expand_rows
from spbench.kernels.gpu.matrix import DeviceTuples
from spbench.kernels.gpu.memory import Region
from spbench.kernels.gpu.queue import BrokenArraysError, Queue
from spbench.kernels.gpu.reduce import start_total
from spbench.kernels.gpu.sort_indices import sort_indices
from spbench.ops.calls import checked_size, operator_and_target, report_overflow, require_in_type
from spbench.ops.gpu import matrices
from spbench.ops.gpu.arguments import (
    INT64,
    require_in_shape,
    require_index_type,
    require_pointer_type,
    require_rule,
    require_tuple_types,
    vendor_for,
)


def _with_out(out: Any, **inputs: Any) -> dict[str, Any]:
    return inputs if out is None else inputs | {"out": out}


def _index_output(
    queue: Queue, out: Region | None, like: Region, size: int, largest: int
) -> Region:
    """The caller's `out`, or else an array that is as wide as `like` and holds `largest`."""
    if out is None:
        return queue.result(size, like.dtype if largest <= INT32_MAX else INT64)
    require_index_type("out", out, largest)
    if out.size != size:
        raise InputError(f"out must be an array of {size} elements")
    return out


def _checked_nnz(queue: Queue, pointers: Region, base: int = 0) -> int:
    """It waits for the check of the pointers, and for whatever was queued before."""
    check_pointers(queue, pointers, ANY_COUNT, base)
    try:
        queue.wait()
    except BrokenArraysError:
        require_rule(queue, "row_ptr", Rule.POINTERS, pointers, max(queue.reported_count, 0), base)
        raise
    return queue.reported_count


def csr2coo(row_ptr: Any, base: int, out: Any, backend: str, threads: int | None) -> Any:
    queue, library, arrays = borrow(vendor_for(backend, threads), _with_out(out, row_ptr=row_ptr))
    with queue:
        pointers = arrays["row_ptr"]
        require_pointer_type("row_ptr", pointers, base)
        nnz = _checked_nnz(queue, pointers, base)
        row_idx = _index_output(queue, arrays.get("out"), pointers, nnz, pointers.size - 1 + base)
        if row_idx.address % 16 == 0:
            expand_rows(queue, pointers, row_idx, base)
        else:  # The kernel stores 16 bytes at once, and a slice may start anywhere.
            queue.copy(
                expand_rows(queue, pointers, queue.scratch(nnz, row_idx.dtype), base), row_idx
            )
        queue.wait()
    return library.array(row_idx) if out is None else out


def coo2csr(row_idx: Any, rows: int, base: int, out: Any, backend: str, threads: int | None) -> Any:
    queue, library, arrays = borrow(vendor_for(backend, threads), _with_out(out, row_idx=row_idx))
    with queue:
        indices = arrays["row_idx"]
        require_index_type("row_idx", indices, rows + base)
        row_ptr = _index_output(queue, arrays.get("out"), indices, rows + 1, indices.size + base)
        compress_rows(queue, indices, row_ptr, base)
        try:
            queue.wait()
        except BrokenArraysError:
            require_rule(queue, "row_idx", Rule.ASCENDING, indices, rows, base)
            raise
    return library.array(row_ptr) if out is None else out


def csr2csc(matrix: Any, backend: str, threads: int | None) -> Any:
    layout, given = matrices.arrays_of(matrix)
    if layout == "csc":
        raise InputError("the matrix is CSC already")
    queue, library, arrays = borrow(vendor_for(backend, threads), given)
    with queue:
        entries = matrices.entries_of(layout, matrix.shape, arrays)
        transpose = matrices.naming_faults(
            queue, entries, lambda entries: matrices.canonical_csr(queue, entries.transposed())
        )
        result = library.matrix("csc", entries.shape, *transpose[1:4], like=matrix)
        queue.wait()
    return result


def coosort(row_idx: Any, col_idx: Any, shape: Shape, backend: str, threads: int | None) -> Any:
    given = {"row_idx": row_idx, "col_idx": col_idx}
    queue, library, arrays = borrow(vendor_for(backend, threads), given)
    with queue:
        require_tuple_types(shape, arrays)
        rows, cols = arrays.values()
        ptr_dtype = choose_widths(shape, cols.size, index=cols.itemsize).ptr_dtype
        dtypes = {"row_idx": rows.dtype, "col_idx": cols.dtype, "permutation": ptr_dtype}
        outputs = {name: queue.result(cols.size, dtype) for name, dtype in dtypes.items()}
        try:
            sort_indices(queue, shape, rows, cols, outputs)
        except BrokenArraysError:
            require_in_shape(queue, shape, arrays)
            raise
        queue.wait()
    return map(library.array, outputs.values())


def csrsort(row_ptr: Any, col_idx: Any, backend: str, threads: int | None) -> Any:
    given = {"row_ptr": row_ptr, "col_idx": col_idx}
    queue, library, arrays = borrow(vendor_for(backend, threads), given)
    with queue:
        pointers, cols = arrays.values()
        require_index_type("col_idx", cols, pointers.size - 1)
        require_pointer_type("row_ptr", pointers, 0, cols.itemsize)
        largest = start_total(queue, cols, builtin_monoid("max", type_of(cols.dtype)))
        if (nnz := _checked_nnz(queue, pointers)) != cols.size:
            raise InputError(f"row_ptr ends with {nnz}; expected {cols.size}")
        n_cols = checked_size(max(largest.total(queue).item(), 0) + 1, "the number of columns")
        rows = expand_rows(queue, pointers, queue.scratch(nnz, cols.dtype))
        dtypes = {"col_idx": cols.dtype, "permutation": pointers.dtype}
        outputs = {name: queue.result(nnz, dtype) for name, dtype in dtypes.items()}
        try:
            sort_indices(queue, (pointers.size - 1, n_cols), rows, cols, outputs)
        except BrokenArraysError:
            require_rule(queue, "col_idx", Rule.IN_RANGE, cols, n_cols)
            raise
        queue.wait()
    return map(library.array, outputs.values())


def build(
    given: dict[str, Any],
    shape: Shape,
    dup: str | None,
    chosen: ValueType | None,
    backend: str,
    threads: int | None,
) -> Any:
    """`given` has the rows, the columns and the values."""
    queue, library, arrays = borrow(vendor_for(backend, threads), given)
    with queue:
        tuples = DeviceTuples(shape, arrays["rows"], arrays["cols"], arrays["values"])
        operator, target = operator_and_target(dup, type_of(tuples.values.dtype), chosen)
        require_tuple_types(shape, arrays)
        try:
            matrix, overflow = matrices.built(queue, tuples, operator, target)
        except BrokenArraysError:
            require_in_range(matrices.fetched_tuples(queue, tuples))
            raise
        result = library.matrix("csr", shape, *matrix[1:4])
        queue.wait()
        if operator.name == "error" and matrix.values.size < tuples.values.size:
            refuse_duplicates(matrices.fetched_tuples(queue, tuples))
        if operator.is_checked and not np.can_cast(tuples.values.dtype, target.dtype):
            require_in_type(queue.download(tuples.values), operator, "dup")
        if overflow:
            report_overflow(overflow, operator, "dup")
    return result
