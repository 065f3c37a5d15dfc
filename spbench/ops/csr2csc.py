"""csr2csc: CSR to CSC, which is to transpose it."""

from typing import TYPE_CHECKING, Any

from spbench.core.layer import trace
from spbench.core.signature import COLS, CSR, NNZ, ROWS, Signature, indices, pointers, values
from spbench.core.types import has_device_values
from spbench.ops import results
from spbench.ops.conversion import convert
from spbench.ops.inputs import as_csr
from spbench.ops.other_backends import on_gpu

if TYPE_CHECKING:
    from scipy.sparse import csc_array


SIGNATURE = Signature(
    "csr2csc",
    inputs=CSR,
    numbers=(NNZ, ROWS, COLS),
    outputs=(pointers("col_ptr", "cols", "nnz"), indices("row_idx", "nnz", "rows"), values("nnz")),
    vectorised=False,
    note="The columns of a row may be in any order, and duplicates are kept.",
)


def csr2csc(matrix: Any, *, backend: str = "c", threads: int | None = None) -> "csc_array":
    """Convert a SciPy CSR matrix to CSC, with the rows of each column in ascending order.

    The input's columns may be in any order. Its duplicates are kept, as by SciPy's `tocsc`.
    """
    trace("csr2csc", **locals())
    if has_device_values(matrix):
        return on_gpu("conversions").csr2csc(matrix, backend, threads)
    csr = as_csr(matrix, threads, canonical=backend != "c")
    numbers = {"rows": csr.shape[0], "cols": csr.shape[1], "nnz": csr.nnz}
    outputs = convert(SIGNATURE, csr.arrays, numbers, backend, threads)
    return results.compressed("csc", csr.shape, *outputs.values())
