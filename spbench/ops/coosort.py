"""coosort: tuples sorted by row and then by column."""

from typing import NamedTuple

from numpy.typing import ArrayLike

from spbench.core.layer import trace
from spbench.core.matrix import checked_shape
from spbench.core.signature import COLS, COO_INDICES, NNZ, ROWS, Signature, permutation
from spbench.core.types import Array, is_on_device
from spbench.ops.conversion import convert
from spbench.ops.inputs import index_array
from spbench.ops.other_backends import on_gpu

SIGNATURE = Signature(
    "coosort",
    inputs=COO_INDICES,
    numbers=(NNZ, ROWS, COLS),
    outputs=(*COO_INDICES, permutation("nnz")),
)


class SortedTuples(NamedTuple):
    row_idx: Array
    col_idx: Array
    permutation: Array


def coosort(
    row_idx: ArrayLike,
    col_idx: ArrayLike,
    shape: tuple[int, int],
    *,
    backend: str = "c",
    threads: int | None = None,
) -> SortedTuples:
    """Sort zero-based tuples by row and then by column. Duplicates keep their order.

    Returns `(row_idx, col_idx, permutation)`. The sorted values are `values[permutation]`.
    """
    trace("coosort", **locals())
    rows, cols = shape = checked_shape(shape)
    if is_on_device(row_idx):
        return SortedTuples(
            *on_gpu("conversions").coosort(row_idx, col_idx, shape, backend, threads)
        )
    inputs = {
        "row_idx": index_array(row_idx, "row_idx"),
        "col_idx": index_array(col_idx, "col_idx"),
    }
    numbers = {"rows": rows, "cols": cols, "nnz": len(inputs["row_idx"])}
    return SortedTuples(**convert(SIGNATURE, inputs, numbers, backend, threads))
