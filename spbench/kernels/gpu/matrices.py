"""A caller's indices, values and sparse matrices on a device, checked and put in CSR."""

from dataclasses import dataclass
from typing import Any, NamedTuple, cast

import numpy as np

from spbench.core.algebra import Operator, builtin_monoid
from spbench.core.casts import sum_may_overflow, wider_type_name
from spbench.core.definitions import BUILT_INS
from spbench.core.errors import InputError
from spbench.core.matrix import INT32_MAX, Coo, Csr, Shape, checked_shape, choose_widths
from spbench.core.types import Array, ValueType, type_of
from spbench.kernels.gpu.borrowing import DeviceArray, view
from spbench.kernels.gpu.build import GpuBuilder
from spbench.kernels.gpu.callers import require_indices, require_pointers
from spbench.kernels.gpu.csr2coo import csr2coo_launch
from spbench.kernels.gpu.device import Buffer, Transfers
from spbench.kernels.gpu.reduce import ScalarReduction
from spbench.kernels.overflow import build_overflow

_COMPRESSED = ("indptr", "indices", "data")
_ARRAY_NAMES = {"csr": _COMPRESSED, "csc": _COMPRESSED, "coo": ("row", "col", "data")}


@dataclass(frozen=True)
class DeviceMatrix:
    """CSR or CSC on a device, under the names that SciPy and CuPy give its parts."""

    format: str
    shape: Shape
    indptr: DeviceArray
    indices: DeviceArray
    data: DeviceArray

    def as_csr(self) -> Csr:
        """For the kernels' host code, which asks an array only for its length and its type."""
        arrays = cast(list[Array], [self.indptr, self.indices, self.data])
        return Csr(self.shape, arrays[0], arrays[1], arrays[2])


class DeviceVector(NamedTuple):
    """A slot for each row or column. `values` means something only where `present` is true."""

    values: DeviceArray
    present: DeviceArray


def arrays_of(matrix: Any) -> dict[str, Any]:
    layout = getattr(matrix, "format", None)
    if layout not in _ARRAY_NAMES:
        given = layout or type(matrix).__name__
        raise InputError(f"a matrix on a GPU must be CSR, CSC or COO, and this is {given}")
    return {name: getattr(matrix, name) for name in _ARRAY_NAMES[layout]}


def require_index_type(name: str, array: Buffer, largest: int = 0) -> None:
    if array.dtype not in (np.int32, np.int64):
        raise InputError(f"{name} must hold int32 or int64 on a GPU, and holds {array.dtype}")
    if array.dtype == np.int32 and largest > INT32_MAX:
        raise InputError(f"{name} must be int64 here, because {largest:,} does not fit int32")


def require_tuples(shape: Shape, arrays: dict[str, DeviceArray]) -> None:
    """`arrays` holds the rows, the columns and any values, under the caller's names."""
    (row_name, rows), (col_name, cols) = list(arrays.items())[:2]
    if len({array.size for array in arrays.values()}) > 1:
        sizes = ", ".join(str(array.size) for array in arrays.values())
        raise InputError(f"{', '.join(arrays)} must have one length, and have {sizes}")
    require_index_type(row_name, rows, max(shape))
    if rows.dtype != cols.dtype:
        raise InputError(f"{row_name} and {col_name} must have one type on a GPU")
    require_indices(row_name, rows, shape[0])
    require_indices(col_name, cols, shape[1])


def checked_nnz(name: str, pointers: DeviceArray, base: int = 0) -> int:
    """The number of entries, if the pointers are valid."""
    require_index_type(name, pointers)
    if not pointers.size:
        raise InputError(f"{name} must start with the index base, {base}")
    nnz = max(pointers.element(pointers.size - 1) - base, 0)
    require_pointers(name, pointers, nnz, base)
    return nnz


def require_wide_pointers(name: str, pointers: DeviceArray, indices: DeviceArray) -> None:
    if pointers.itemsize < indices.itemsize:
        raise InputError(f"{name} must be int64 on a GPU, as the indices are")


def built(
    shape: Shape, rows: Buffer, cols: Buffer, values: Buffer, dup: Operator, target: ValueType
) -> DeviceMatrix:
    """CSR of tuples that have been checked."""
    arrays = cast(list[Array], [view(rows), view(cols), view(values)])
    tuples = Coo(shape, arrays[0], arrays[1], arrays[2])
    widths = choose_widths(shape, values.size, index=rows.dtype.itemsize)
    builder = GpuBuilder(Transfers(values.device), tuples, dup, target, widths)
    builder.run()
    row_ptr = view(builder.row_ptr)
    nnz = row_ptr.element(shape[0])
    col_idx, merged = view(builder.col_idx, nnz), view(builder.values, nnz)
    return DeviceMatrix("csr", shape, row_ptr, col_idx, merged)


def total(values: Buffer, name: str) -> Array:
    """One monoid over all the values, as an array of one on the host."""
    array = view(values)  # A reduction to a scalar reads nothing of a matrix but its values.
    matrix = DeviceMatrix("csr", (0, 0), array, array, array).as_csr()
    monoid = builtin_monoid(name, type_of(values.dtype))
    reduction = ScalarReduction(Transfers(values.device), matrix, monoid)
    reduction.run()
    return reduction.result().values


def sums_may_wrap(values: Buffer, count: int, value_type: ValueType) -> bool:
    """Whether `count` of the values can add up to more than an integer type holds. Only then need
    they be fetched, for the host to check."""
    if values.dtype.kind == "c":
        return True
    extremes = np.concatenate([total(values, "min"), total(values, "max")])
    return bool(values.size) and sum_may_overflow(extremes, count, value_type)


def duplicates_overflow(
    matrix: DeviceMatrix, rows: Buffer, cols: Buffer, values: Buffer, dup: Operator
) -> str | None:
    """Names an entry of `matrix`, which `dup` built of the tuples, whose integer sum wrapped."""
    longest_run = values.size - matrix.data.size + 1
    if longest_run == 1 or not dup.is_integer_sum:
        return None
    if not sums_may_wrap(values, longest_run, dup.type):
        return None
    tuples = Coo(matrix.shape, rows.download(), cols.download(), values.download())
    return build_overflow(tuples, dup, matrix.data.download())


def _summed(
    shape: Shape, rows: Buffer, cols: Buffer, values: Buffer, in_type: ValueType | None
) -> DeviceMatrix:
    plus, target = BUILT_INS.dup("plus", type_of(values.dtype), in_type)
    matrix = built(shape, rows, cols, values, plus, target)
    if cause := duplicates_overflow(matrix, rows, cols, values, plus):
        raise InputError(f"{cause}; convert the values to {wider_type_name(target)} first")
    return matrix


def _checked_compressed(shape: Shape, arrays: dict[str, DeviceArray]) -> tuple[DeviceMatrix, bool]:
    """The arrays as CSR, and whether its rows are sorted and free of duplicates."""
    pointers, indices, values = (arrays[name] for name in _COMPRESSED)
    nnz = checked_nnz("indptr", pointers)
    if pointers.size != shape[0] + 1 or nnz > min(indices.size, values.size):
        raise InputError("the matrix's row pointers do not match its shape and its entries")
    require_index_type("indices", indices, max(shape))
    require_wide_pointers("indptr", pointers, indices)
    csr = DeviceMatrix("csr", shape, pointers, view(indices, nnz), view(values, nnz))
    return csr, require_indices("indices", csr.indices, shape[1], row_ptr=pointers)


def checked_csr(
    matrix: Any,
    arrays: dict[str, DeviceArray],
    canonical: bool,
    transposed: bool = False,
    in_type: ValueType | None = None,
) -> DeviceMatrix:
    """The matrix or its transpose as CSR. It is used as it lies, unless it must be `canonical` and
    is not. Wherever it is sorted into a copy, its duplicates are summed, `in_type` if that is
    given."""
    shape = checked_shape(matrix.shape)
    wanted_shape = shape[::-1] if transposed else shape
    if matrix.format == "coo":
        require_tuples(shape, arrays)
        rows, cols = (arrays[name] for name in (("col", "row") if transposed else ("row", "col")))
        return _summed(wanted_shape, rows, cols, arrays["data"], in_type)
    by_columns = matrix.format == "csc"
    stored, is_canonical = _checked_compressed(shape[::-1] if by_columns else shape, arrays)
    keeps_direction = by_columns == transposed
    if keeps_direction and (is_canonical or not canonical):
        return stored
    lines = Buffer(stored.indices.device, stored.indices.size, stored.indices.dtype)
    csr2coo_launch(lines.device, stored.indptr, lines, 0)()
    if keeps_direction:
        return _summed(wanted_shape, lines, stored.indices, stored.data, in_type)
    return _summed(wanted_shape, stored.indices, lines, stored.data, in_type)
