"""csr2ell: CSR to ELL, and the layout of ELL."""

from typing import Any, NamedTuple

from spbench.core.layer import trace
from spbench.core.signature import COLS, CSR, NNZ, ROWS, Number, Rule, Signature, indices, values
from spbench.core.types import Array
from spbench.ops.conversion import convert
from spbench.ops.inputs import as_csr, holds_bool

ELL_WIDTH = Number("ell_width")
ELL = indices("col_idx", "rows * ell_width", "cols", Rule.PADDED), values("rows * ell_width")
"""Slot s of row r is element s * rows + r. An empty slot has the column -1 and the value 0."""
SIGNATURE = Signature(
    "csr2ell", inputs=CSR, numbers=(NNZ, ROWS, COLS, ELL_WIDTH), outputs=ELL, size=ELL_WIDTH
)


class Ell(NamedTuple):
    """`col_idx[r, s]` and `values[r, s]` are slot s of row r. Both arrays are in Fortran order."""

    col_idx: Array
    values: Array
    shape: tuple[int, int]


def csr2ell(matrix: Any, *, backend: str = "c", threads: int | None = None) -> Ell:
    """Convert a SciPy CSR matrix to ELL, which pads each row to the length of the longest.

    Returns `(col_idx, values, shape)`. The arrays have a row for each row of the matrix. Padding
    follows a row's entries, with the column -1 and the value 0.
    """
    trace("csr2ell", **locals())
    csr = as_csr(matrix, threads, canonical=holds_bool(matrix))
    numbers = {"rows": csr.shape[0], "cols": csr.shape[1], "nnz": csr.nnz}
    outputs = convert(SIGNATURE, csr.arrays, numbers, backend, threads)
    width = len(outputs["values"]) // max(csr.shape[0], 1)
    col_idx, slots = (array.reshape(width, csr.shape[0]).T for array in outputs.values())
    return Ell(col_idx, slots, csr.shape)
