"""csrsort: the columns of each row of CSR, sorted."""

from typing import NamedTuple

from numpy.typing import ArrayLike

from spbench.core.layer import trace
from spbench.core.signature import COLS, CSR, NNZ, ROWS, Signature, indices, permutation
from spbench.core.types import Array, is_on_device
from spbench.ops.calls import checked_size
from spbench.ops.conversion import convert
from spbench.ops.inputs import index_array, pointer_array
from spbench.ops.other_backends import on_gpu

SIGNATURE = Signature(
    "csrsort",
    inputs=CSR[:2],
    numbers=(NNZ, ROWS, COLS),
    outputs=(indices("col_idx", "nnz", "cols"), permutation("nnz")),
    note="Duplicates keep their order.",
)


class SortedRows(NamedTuple):
    col_idx: Array
    permutation: Array


def csrsort(
    row_ptr: ArrayLike, col_idx: ArrayLike, *, backend: str = "c", threads: int | None = None
) -> SortedRows:
    """Sort the columns within each row of zero-based CSR. Duplicates keep their order.

    Returns `(col_idx, permutation)`. The sorted values are `values[permutation]`.
    """
    trace("csrsort", **locals())
    if is_on_device(row_ptr):
        return SortedRows(*on_gpu("conversions").csrsort(row_ptr, col_idx, backend, threads))
    row_ptr, col_idx = pointer_array(row_ptr), index_array(col_idx, "col_idx")
    cols = checked_size(int(col_idx.max(initial=0)) + 1, "the number of columns")
    numbers = {"rows": len(row_ptr) - 1, "cols": cols, "nnz": len(col_idx)}
    inputs = {"row_ptr": row_ptr, "col_idx": col_idx}
    return SortedRows(**convert(SIGNATURE, inputs, numbers, backend, threads))
