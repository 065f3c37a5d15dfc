"""coo2csr: sorted row indices to row pointers."""

from typing import cast

from numpy.typing import ArrayLike

from spbench.core.layer import trace
from spbench.core.signature import NNZ, ROWS, Rule, Signature, indices, pointers
from spbench.core.types import Array, is_on_device
from spbench.ops.calls import checked_base, checked_size
from spbench.ops.conversion import convert
from spbench.ops.inputs import index_array
from spbench.ops.other_backends import on_gpu

SIGNATURE = Signature(
    "coo2csr",
    inputs=(indices("row_idx", "nnz", "rows", Rule.ASCENDING),),
    numbers=(NNZ, ROWS),
    outputs=(pointers("row_ptr", "rows", "nnz"),),
)


def coo2csr(
    row_idx: ArrayLike,
    n_rows: int,
    *,
    base: int = 0,
    out: Array | None = None,
    backend: str = "c",
    threads: int | None = None,
) -> Array:
    """Compress ascending row indices into `n_rows + 1` row pointers.

    Indices and pointers count from `base`. The result is as wide as `row_idx`, unless it is
    written to `out`, which may be int32 or int64.
    """
    trace("coo2csr", **locals())
    rows, base = checked_size(n_rows, "n_rows"), checked_base(base)
    if is_on_device(row_idx):
        return cast(
            Array, on_gpu("conversions").coo2csr(row_idx, rows, base, out, backend, threads)
        )
    row_idx = index_array(row_idx, "row_idx")
    numbers = {"rows": rows, "nnz": len(row_idx)}
    return convert(SIGNATURE, {"row_idx": row_idx}, numbers, backend, threads, base, out)["row_ptr"]
