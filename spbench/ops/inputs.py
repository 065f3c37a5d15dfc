"""Checks on arrays from callers and from SciPy's files. Kernels trust what passes them."""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from spbench.core.casts import changed, may_round
from spbench.core.errors import InputError
from spbench.core.matrix import (
    INT32_MAX,
    Coo,
    Csr,
    Entries,
    Widths,
    checked_shape,
    choose_widths,
    require_in_range,
)
from spbench.core.signature import Rule
from spbench.core.types import TYPES, Array, require_on_host, type_of
from spbench.kernels.cpu.call import handle_for
from spbench.kernels.cpu.check import explain, obeys, require_pointers
from spbench.kernels.cpu.conversion import expand_rows
from spbench.kernels.overflow import summed
from spbench.ops.calls import checked_threads, require_one_length

_VALUE_DTYPES = frozenset(value_type.dtype for value_type in TYPES.values())
_INDEX_DTYPES = frozenset(map(np.dtype, (np.int32, np.int64)))
READABLE = 0x101
"""NumPy's flags of an array that is contiguous and aligned."""


@cache
def scipy_sparse() -> Any:
    """The module `scipy.sparse`, which takes too long to import for commands that need none."""
    from scipy import sparse

    return sparse


@cache
def plain_classes() -> dict[type, str | None]:
    """The classes whose arrays are read directly, each with the side that it compresses."""
    sides = {"csr": "rows", "csc": "cols", "coo": None}
    return {
        getattr(scipy_sparse(), f"{layout}_{kind}"): side
        for layout, side in sides.items()
        for kind in ("array", "matrix")
    }


def _is_ready(given: Any, dtypes: frozenset[np.dtype[Any]]) -> bool:
    if type(given) is not np.ndarray or given.ndim != 1 or given.dtype not in dtypes:
        return False
    return given.flags.num & READABLE == READABLE


def _flat(given: ArrayLike, name: str) -> Array:
    require_on_host(name, given)
    array = np.asarray(given)
    if array.ndim != 1:
        raise InputError(f"{name} must have one dimension, and has {array.ndim}")
    return array


def value_array(given: Any) -> Array:
    if _is_ready(given, _VALUE_DTYPES):
        return given  # type: ignore[no-any-return]
    array = _flat(given, "values")
    return np.require(array, type_of(array.dtype).dtype, ["C", "A"])


def index_array(given: Any, name: str) -> Array:
    """As int32 or int64. An unsigned value beyond those turns negative, and so is refused later."""
    if _is_ready(given, _INDEX_DTYPES):
        return given  # type: ignore[no-any-return]
    array = _flat(given, name)
    if array.size and array.dtype.kind not in "iu":
        raise InputError(f"{name} must hold integers, and holds {array.dtype}")
    is_narrow = np.can_cast(array.dtype, np.int32) or (not array.size and array.dtype != np.int64)
    return np.require(array, np.int32 if is_narrow else np.int64, ["C", "A"])


def pointer_array(given: Any, base: int = 0) -> Array:
    """Checked just far enough that the last pointer can serve as the number of entries."""
    row_ptr = index_array(given, "row_ptr")
    if len(row_ptr) == 0 or row_ptr.item(0) != base:
        raise InputError(f"row_ptr must start with the index base, {base}")
    if row_ptr.item(-1) <= base and (row_ptr != base).any():
        raise explain("row_ptr", Rule.POINTERS, row_ptr, 0, base)
    return row_ptr


def _coo_entries(rows: ArrayLike, cols: ArrayLike, values: ArrayLike, shape: Any) -> Entries:
    shape, values = checked_shape(shape), value_array(values)
    rows, cols = index_array(rows, "rows"), index_array(cols, "cols")
    require_one_length({"rows": rows, "cols": cols, "values": values})
    if rows.itemsize != cols.itemsize or max(shape) > INT32_MAX:
        rows, cols = rows.astype(np.int64, copy=False), cols.astype(np.int64, copy=False)
    return Entries(shape, rows, cols, values, None)


def checked_tuples(rows: ArrayLike, cols: ArrayLike, values: ArrayLike, shape: Any) -> Coo:
    """Tuples of one index width. Their range is not checked yet."""
    return Coo(*_coo_entries(rows, cols, values, shape)[:4])


def widths_of(tuples: Coo) -> Widths:
    return choose_widths(tuples.shape, tuples.count, index=tuples.rows.itemsize)


def _compressed_entries(matrix: Any, by_rows: bool) -> Entries:
    shape, pointers = checked_shape(matrix.shape), pointer_array(matrix.indptr)
    indices, values = index_array(matrix.indices, "indices"), value_array(matrix.data)
    nnz = pointers.item(-1)
    if len(pointers) != shape[0 if by_rows else 1] + 1 or nnz > min(len(indices), len(values)):
        raise InputError("the matrix's row pointers do not match its shape and its entries")
    if nnz < len(indices) or nnz < len(values):
        indices, values = indices[:nnz], values[:nnz]
    if indices.itemsize > pointers.itemsize or max(shape) > INT32_MAX:
        pointers, indices = pointers.astype(np.int64), indices.astype(np.int64, copy=False)
    if by_rows:
        return Entries(shape, pointers, indices, values, "rows")
    return Entries(shape, indices, pointers, values, "cols")


def _as_scipy_coo(matrix: Any) -> Any:
    """SciPy's conversions trust their input, so it is checked first."""
    if matrix.format in ("bsr", "csr"):
        matrix = matrix.copy()
        matrix.check_format(full_check=True)
        if matrix.indptr[-1] == 0 and matrix.indptr.any():  # SciPy's check skips this case.
            raise InputError("the matrix's row pointers must not descend")
    elif matrix.format == "dia":
        matrix = scipy_sparse().dia_array((matrix.data, matrix.offsets), matrix.shape)
    elif matrix.format == "lil":
        lengths = [len(row) for row in matrix.rows]
        if len(lengths) != matrix.shape[0] or lengths != [len(row) for row in matrix.data]:
            raise InputError("the matrix's lists of columns and of values do not match")
    return matrix.tocoo(copy=False)


def ready_entries(matrix: Any) -> Entries | None:
    """As `entries_of`, but quicker, for CSR, CSC or COO that needs no conversion."""
    side = plain_classes().get(type(matrix), "")
    if side == "" or len(shape := matrix.shape) != 2 or (not side and len(matrix.coords) != 2):
        return None
    values, (first, second) = (
        matrix.data,
        (matrix.indptr, matrix.indices) if side else matrix.coords,
    )
    if not (
        type(first) is type(second) is type(values) is np.ndarray
        and first.ndim == second.ndim == values.ndim == 1
        and first.dtype is second.dtype
        and first.dtype in _INDEX_DTYPES
        and values.dtype in _VALUE_DTYPES
        and first.flags.num & second.flags.num & values.flags.num & READABLE == READABLE
        and 0 <= shape[0] <= INT32_MAX
        and 0 <= shape[1] <= INT32_MAX
        and 0 < (count := len(values)) == len(second)
    ):
        return None
    if not side:
        return Entries(shape, first, second, values, None) if len(first) == count else None
    if len(first) != shape[side == "cols"] + 1 or first.item(0) or first.item(-1) != count:
        return None
    if side == "rows":
        return Entries(shape, first, second, values, side)
    return Entries(shape, second, first, values, side)


def entries_of(matrix: Any) -> Entries:
    """The arrays of any SciPy sparse matrix. One of one dimension counts as a column.

    Their types and lengths are checked, but not yet the indices that they hold.
    """
    if ready := ready_entries(matrix):
        return ready
    if not scipy_sparse().issparse(matrix) or len(matrix.shape) > 2:
        require_on_host("the matrix", getattr(matrix, "data", None))
        raise InputError(f"expected a SciPy sparse matrix, and got {type(matrix).__name__}")
    layout = matrix.format
    if layout in ("csr", "csc") and len(matrix.shape) == 2:
        return _compressed_entries(matrix, by_rows=layout == "csr")
    coo = matrix if layout == "coo" else _as_scipy_coo(matrix)
    if len(coo.coords) != len(coo.shape):
        raise InputError("the matrix's coordinates do not match its shape")
    if len(coo.shape) == 2:
        return _coo_entries(coo.coords[0], coo.coords[1], coo.data, coo.shape)
    return _coo_entries(coo.coords[0], np.zeros_like(coo.coords[0]), coo.data, (*coo.shape, 1))


def require_format(matrix: Any, layout: str) -> None:
    if not scipy_sparse().issparse(matrix) or matrix.format != layout:
        require_on_host("the matrix", getattr(matrix, "data", None))
        raise InputError(f"expected a SciPy {layout}_array, and got {type(matrix).__name__}")


def is_flagged_canonical(matrix: Any) -> bool:
    """SciPy's property would compute a flag that is not set yet, and trusts the arrays then."""
    attributes = getattr(matrix, "__dict__", {})
    return bool(attributes.get("_has_canonical_format") or attributes.get("has_canonical_format"))


def canonical_values(matrix: Any) -> Array | None:
    """The values of a matrix that SciPy has flagged as canonical, if a kernel can read them."""
    if type(matrix) not in plain_classes() or not is_flagged_canonical(matrix):
        return None
    values: Array = matrix.data
    if not _is_ready(values, _VALUE_DTYPES) or len(matrix.shape) > 2:
        return None
    if matrix.format == "coo":
        return values
    pointers = matrix.indptr
    return values if len(pointers) and pointers[-1] == len(values) else None


def is_canonical(entries: Entries, handle: Any) -> bool:
    """Whether the entries are sorted, with no duplicates. A wrong index raises an error."""
    (m, n), rows, cols = entries.shape, entries.rows, entries.cols
    if entries.compressed:
        by_rows = entries.compressed == "rows"
        pointers, indices, limit = (rows, cols, n) if by_rows else (cols, rows, m)
        require_pointers(handle, "row_ptr", pointers, len(indices))
        if obeys(handle, Rule.SORTED_ROWS, indices, limit, 0, pointers, len(pointers) - 1):
            return True
        in_range = obeys(handle, Rule.IN_RANGE, indices, limit)
    else:
        for major, major_limit, minor, minor_limit in ((rows, m, cols, n), (cols, n, rows, m)):
            is_sorted = obeys(handle, Rule.SORTED_TUPLES, minor, minor_limit, 0, major)
            if is_sorted and (not len(major) or 0 <= major[0] <= major[-1] < major_limit):
                return True
        in_range = obeys(handle, Rule.IN_RANGE, rows, m) and obeys(handle, Rule.IN_RANGE, cols, n)
    if not in_range:
        require_in_range(tuples_of(entries, handle))
    return False


def tuples_of(entries: Entries, handle: Any) -> Coo:
    """The entries as tuples. Their range is not checked yet."""
    if not entries.compressed:
        return Coo(*entries[:4])
    if entries.compressed == "cols":
        transposed = Entries(
            entries.shape[::-1], entries.cols, entries.rows, entries.values, "rows"
        )
        return tuples_of(transposed, handle).transposed()
    require_pointers(handle, "row_ptr", entries.rows, len(entries.values))
    rows = expand_rows(Csr(*entries[:4]), handle)
    return Coo(entries.shape, rows, entries.cols, entries.values)


def as_tuples(matrix: Any, threads: int | None = None) -> Coo:
    """Any SciPy sparse matrix as tuples, all of which lie inside it."""
    tuples = tuples_of(entries_of(matrix), handle_for(threads))
    require_in_range(tuples)
    return tuples


def as_csr(
    matrix: Any, threads: int | None, canonical: bool, dtype: np.dtype[Any] | None = None
) -> Csr:
    """CSR without conversion, unless it must be `canonical` and is not. Any other format is
    converted, and its duplicates are summed: in `dtype` if that is given, but bool always as bool.
    """
    entries = entries_of(matrix)
    if entries.compressed == "rows" and not canonical:
        return Csr(*entries[:4])
    handle = handle_for(checked_threads(threads))
    if entries.compressed == "rows" and is_canonical(entries, handle):
        return Csr(*entries[:4])
    if dtype is not None and entries.values.dtype != bool:
        entries = entries._replace(values=as_factors(entries.values, dtype, "the matrix"))
    tuples = tuples_of(entries, handle)
    require_in_range(tuples)
    return summed(tuples, threads, compact=False).csr


def holds_bool(matrix: Any) -> bool:
    """Two true duplicates are true, and a product would count them as 2. So such a matrix is made
    canonical for a product."""
    return bool(scipy_sparse().issparse(matrix) and matrix.dtype.kind == "b")


def as_factors(array: Array, dtype: np.dtype[Any], name: str) -> Array:
    """In the type of a product. That holds all values but the largest of 64-bit integers."""
    converted = array.astype(dtype, copy=False)
    if may_round(array) and (is_lost := changed(array, converted)).any():
        raise InputError(
            f"{name} has the value {array[is_lost].flat[0]}, which a product in {dtype} would "
            f"round; to accept that, convert it with astype({dtype.name!r})"
        )
    return converted
