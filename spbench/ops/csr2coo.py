"""csr2coo: row pointers to row indices."""

from typing import cast

from numpy.typing import ArrayLike

from spbench.core.layer import trace
from spbench.core.signature import NNZ, ROWS, Signature, indices, pointers
from spbench.core.types import Array, is_on_device
from spbench.ops.calls import checked_base
from spbench.ops.conversion import convert
from spbench.ops.inputs import pointer_array
from spbench.ops.other_backends import on_gpu

SIGNATURE = Signature(
    "csr2coo",
    inputs=(pointers("row_ptr", "rows", "nnz"),),
    numbers=(NNZ, ROWS),
    outputs=(indices("row_idx", "nnz", "rows"),),
    nothing_to_do="rows == 0 || nnz == 0",
    note="With no rows or no entries it succeeds, even if the arrays are null.",
)


def csr2coo(
    row_ptr: ArrayLike,
    *,
    base: int = 0,
    out: Array | None = None,
    backend: str = "c",
    threads: int | None = None,
) -> Array:
    """Expand row pointers into one row index for each entry.

    Pointers and indices count from `base`. The result is as wide as `row_ptr`, unless it is
    written to `out`, which may be int32 or int64.
    """
    trace("csr2coo", **locals())
    base = checked_base(base)
    if is_on_device(row_ptr):
        return cast(Array, on_gpu("conversions").csr2coo(row_ptr, base, out, backend, threads))
    row_ptr = pointer_array(row_ptr, base)
    numbers = {"rows": len(row_ptr) - 1, "nnz": int(row_ptr[-1]) - base}
    return convert(SIGNATURE, {"row_ptr": row_ptr}, numbers, backend, threads, base, out)["row_idx"]
